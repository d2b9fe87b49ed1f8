package broker_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/broker/internal/quantum"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/rules"
	"github.com/wompmq/womp/store/vfs"
)

// A harness drives a broker as the server does, but on one goroutine, with the
// clock, the syncs, the jobs and the ends of writes all in the test's hands.
type harness struct {
	t      testing.TB
	seed   byte
	config *config.Config
	rules  *rules.Directory
	now    broker.Time
	disk   *disk
	broker *broker.Broker

	renderer broker.Renderer
	jobs     []*broker.Job
	writing  []*client
	reads    int // of contents from disk

	validations int

	work, mostWork int // of all steps, and of the longest
	afterStep      func(work int)
	quantum        int      // 0 for the usual one
	storedEdits    []string // pairs of texts that a start replaces in the stored values, to make what an older version wrote
	manualTicks    bool     // a step does not run what is due or postponed
	overQuantum    bool     // the test expects a step to do more than its quantum
}

// newHarness starts a broker with these elements of config.xml.
func newHarness(t testing.TB, settings string) *harness { return newSeededHarness(t, 0, settings) }

// newSeededHarness is for brokers that need names of their own.
func newSeededHarness(t testing.TB, seed byte, settings string) *harness {
	cfg, err := config.Parse("config.xml", []byte("<config>"+settings+"</config>"))
	if err != nil {
		t.Fatal(err)
	}
	r := &harness{t: t, seed: seed, config: cfg, rules: rules.Open("testdata"), now: broker.Time{Wall: 1_800_000_000_000}}
	r.start(vfs.NewMemory())
	t.Cleanup(func() { r.disk.losePower(0) })
	return r
}

type editedState struct {
	broker.State
	edits []string
}

func (s editedState) Values(visit func(key, value string) error) error {
	replacer := strings.NewReplacer(s.edits...)
	return s.State.Values(func(key, value string) error { return visit(key, replacer.Replace(value)) })
}

func (r *harness) start(fs *vfs.Memory) {
	r.disk, r.jobs, r.writing = openDisk(r.t, fs), nil, nil
	var err error
	r.broker, err = broker.Load(editedState{r.disk.journal, r.storedEdits}, broker.Options{
		Config: r.config, Users: auth.NewUsers(r.config.Users), Log: r.disk, Scratch: r.disk.scratch, Logger: slog.New(slog.DiscardHandler),
		Seed: [32]byte{r.seed},
	}, r.now)
	if err != nil {
		r.t.Fatal(err)
	}
	r.broker.SetQuantum(r.quantum)
	r.step(r.broker.Tick)
	r.settle()
}

// setQuantum makes steps smaller, also after a restart, so that a few messages take the paths that otherwise need thousands.
func (r *harness) setQuantum(size int) {
	r.quantum = size
	r.broker.SetQuantum(size)
}

// step gives the broker an input, and then runs the timers that are due.
func (r *harness) step(input func()) {
	for ticks := 0; ; ticks, input = ticks+1, r.broker.Tick {
		if ticks == 200_000 {
			r.t.Fatal("the postponed work does not end")
		}
		var effects broker.Effects
		r.broker.Begin(r.now)
		input()
		r.broker.End(&effects)
		if work := r.broker.Work(); work > quantum.Size && !r.overQuantum {
			r.t.Fatalf("a step did %d units of work, and its quantum is %d", work, quantum.Size)
		}
		r.work, r.mostWork = r.work+r.broker.Work(), max(r.mostWork, r.broker.Work())
		if r.afterStep != nil {
			r.afterStep(r.broker.Work())
		}
		r.jobs = append(r.jobs, effects.Jobs...)
		for _, w := range effects.Writes {
			c := w.Conn.Owner.(*client)
			r.writing = append(r.writing, c)
			for i := range w.Outputs {
				reply := *r.renderer.Render(&w.Outputs[i], r.broker.Name())
				reply.XHeaders = slices.Clone(reply.XHeaders)
				c.receive(&reply)
			}
		}
		for _, c := range effects.Closed {
			c.Owner.(*client).closed = true
		}
		if r.manualTicks || r.broker.Deadline() > r.now.Steady {
			return
		}
	}
}

func (r *harness) runJob(i int) {
	job := r.jobs[i]
	r.jobs = slices.Delete(r.jobs, i, i+1)
	if err := job.Run(r); err != nil {
		r.t.Fatal(err)
	}
	r.step(func() { r.broker.Done(job) })
}

func (r *harness) endWrite(i int, ok bool) {
	c := r.writing[i]
	r.writing = slices.Delete(r.writing, i, i+1)
	r.step(func() { r.broker.Written(c.conn, ok) })
}

// commit syncs the first n held batches, and tells the broker.
func (r *harness) commit(n int) {
	r.disk.store(n)
	r.disk.committed = r.disk.stored
	r.step(func() {})
}

// flow does all that needs no sync, and reports whether there was anything.
func (r *harness) flow() (moved bool) {
	for ; ; moved = true {
		if i := slices.IndexFunc(r.writing, func(c *client) bool { return !c.notReading }); i >= 0 {
			r.endWrite(i, true)
		} else if len(r.jobs) > 0 {
			r.runJob(0)
		} else if r.broker.Deadline() <= r.now.Steady && !r.manualTicks {
			r.step(r.broker.Tick)
		} else {
			return moved
		}
	}
}

// settle runs until nothing more happens. It syncs only when the broker asks for that.
func (r *harness) settle() {
	for r.flow(); r.disk.committed < r.disk.urgent; r.flow() {
		r.commit(len(r.disk.held))
	}
}

// pass moves both clocks on, which is also time enough for the journal's lazy sync.
func (r *harness) pass(d time.Duration) {
	r.now.Steady += d.Milliseconds()
	r.setWall(d)
	r.commit(len(r.disk.held))
	r.settle()
}

// setWall moves the wall clock alone, either way.
func (r *harness) setWall(by time.Duration) {
	r.now.Wall += by.Milliseconds()
	r.step(r.broker.Tick)
}

// crash loses power and starts again.
func (r *harness) crash() { r.start(r.disk.losePower(0)) }

// restart stops cleanly and starts again.
func (r *harness) restart() {
	r.step(r.broker.Shutdown)
	r.settle()
	r.start(r.disk.close())
}

// The harness is its jobs' broker.Env.

func (r *harness) Read(id uint64, scratch bool) (string, bool, error) {
	r.reads++
	return r.disk.read(id, scratch)
}

func (r *harness) Rule(name string) (*rules.Rule, *protocol.Error) { return r.rules.Load(name) }

func (r *harness) Apply(rule *rules.Rule, m *protocol.Message, params []protocol.Param) *protocol.Error {
	return rule.Apply(context.Background(), m, params, rules.Limits{Time: time.Hour})
}

func (r *harness) Validate(rule *rules.Rule, m *protocol.Message) *protocol.Error {
	r.validations++
	return rule.Validate(context.Background(), m, rules.Limits{Time: time.Hour})
}

func (r *harness) Login(users *auth.Users, login, passcode string) (*auth.User, error) {
	return users.Login(context.Background(), "127.0.0.1:1", login, passcode)
}

func (r *harness) Overdue() bool   { return false }
func (r *harness) Abandoned() bool { return false }

func (r *harness) Backup(string) (*protocol.Reply, *protocol.Error) { return &protocol.Reply{}, nil }
