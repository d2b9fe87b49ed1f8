package broker_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

const (
	simTopic        = "topic://VirtualTopic.t"
	simVirtualQueue = "queue://x.VirtualTopic.t"
	simSubscription = "subscription://d"
)

var (
	simQueues      = []string{"queue://a", "queue://b", simVirtualQueue}
	simPlaces      = append(slices.Clone(simQueues), simSubscription)
	simDeadLetters = []string{"queue://DLQ.a", "queue://DLQ.b", "queue://DLQ.x.VirtualTopic.t", "queue://DLQ.VirtualTopic.t"}
)

// TestSimulation drives the broker and the journal with random commands, XA
// transactions, crashes and clock jumps. A failing seed replays: -run TestSimulation/seed-N$.
func TestSimulation(t *testing.T) {
	eachSeed(t, 25, 5000, func(t *testing.T, seed uint64) {
		s := newSimulation(t, seed)
		for range 200 {
			s.burst()
		}
		s.settleAndCheck()
		s.audit()
	})
}

// eachSeed runs a test with that many seeds: few, or under `make soak` many.
func eachSeed(t *testing.T, few, many int, test func(t *testing.T, seed uint64)) {
	seeds := few
	if os.Getenv("WOMP_SOAK") != "" {
		seeds = many
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			t.Parallel()
			test(t, uint64(seed))
		})
	}
}

// A simulation goes in bursts: a few commands, with syncs, jobs and writes
// finishing at random between them, and then either a quiet spell or a crash.
type simulation struct {
	*harness
	model  model
	random *rand.Rand
	actors []*actor
	serial int
	events []string

	messageIDs map[string]string // by body

	burstStart int
	unchecked  []observation
	deleted    []*item // in this burst, so that a reply that holds one may be on its way
	snapshots  []snapshot
}

// A snapshot is what a restart must find if the log has kept up to this batch.
type snapshot struct {
	sequence uint64
	model    model
}

func newSimulation(t *testing.T, seed uint64) *simulation {
	policy := fmt.Sprintf(`max-failures="%d" retry-delay="%d"`, modelMaxFailures, modelRetryDelayMs)
	settings := `<queues><queue name=">" ` + policy + `/><queue name="topic://>" ` + policy + `/></queues>`
	s := &simulation{harness: newHarness(t, settings), random: rand.New(rand.NewPCG(seed, 0)), messageIDs: map[string]string{}}
	s.config.MemoryBytes = pick(s, []int64{0, 1 << 10, 1 << 20})
	c := s.connect()
	c.ok("CREATE", "destination="+simVirtualQueue)
	c.ok("CREATE", "destination=a")
	c.ok("CREATE", "destination=b")
	c.subscribe(simTopic, "durable", "shared", "name=d")
	c.hangUp()
	s.note("start")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log("the last events:\n" + strings.Join(s.events[max(0, len(s.events)-300):], "\n"))
		}
	})
	return s
}

func pick[T any](s *simulation, from []T) T { return from[s.random.IntN(len(from))] }

func (s *simulation) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *simulation) logEvent(format string, args ...any) {
	s.events = append(s.events, fmt.Sprintf("%5d ", s.model.moment)+fmt.Sprintf(format, args...))
}

// note ends a moment, in which the model and the broker have had the same input.
func (s *simulation) note(event string) {
	s.model.now = s.now.Wall
	s.model.age()
	for _, i := range s.model.items {
		if i.persistent && i.id > s.lastArrival() {
			i.sync = s.snapshots[len(s.snapshots)-1].sequence + 1
		}
	}
	s.snapshots = append(s.snapshots, snapshot{s.disk.sequence(), s.model.durable()})
	s.logEvent("%s (log at %d, committed %d)", event, s.disk.sequence(), s.disk.committed)
	s.model.moment++
}

func (s *simulation) lastArrival() int {
	if len(s.snapshots) == 0 {
		return s.model.arrivals
	}
	return s.snapshots[len(s.snapshots)-1].model.arrivals
}

func (s *simulation) burst() {
	s.burstStart, s.deleted = s.model.moment, nil
	if s.oneIn(6) {
		s.jumpClock()
	}
	for range s.random.IntN(8) {
		s.command()
		for s.oneIn(2) && s.progress() {
		}
	}
	switch {
	case s.oneIn(12):
		s.losePower()
	case s.oneIn(50):
		s.settleAndCheck()
		s.commit(len(s.disk.held))
		s.step(s.broker.Shutdown)
		s.settle()
		s.resume(s.model.durable(), func() { s.start(s.disk.close()) })
	default:
		s.settleAndCheck()
	}
}

func (s *simulation) jumpClock() {
	by := time.Duration(s.random.IntN(3000)) * time.Millisecond
	switch {
	case s.oneIn(4):
		by = -by
	case s.oneIn(10):
		by *= 100
	default:
		s.now.Steady += by.Milliseconds()
	}
	s.model.now += by.Milliseconds()
	s.model.age()
	s.setWall(by)
	s.note(fmt.Sprint("the clock moves by ", by))
}

// progress lets one thing finish, and reports whether there was any.
func (s *simulation) progress() bool {
	var choices []func()
	if len(s.jobs) > 0 {
		choices = append(choices, func() { s.runJob(s.random.IntN(len(s.jobs))); s.note("a job ends") })
	}
	if len(s.writing) > 0 {
		choices = append(choices, func() { s.actorOf(pick(s, s.writing)).endWrite(true) })
	}
	if s.disk.committed < s.disk.urgent {
		choices = append(choices, func() { s.sync(s.random.IntN(len(s.disk.held) + 1)) })
	}
	if len(choices) > 0 {
		pick(s, choices)()
	}
	return len(choices) > 0
}

// sync syncs the first n held batches.
func (s *simulation) sync(n int) {
	s.applyOutcomes(s.disk.stored + uint64(n))
	s.commit(n)
	s.note("a sync ends")
}

func (s *simulation) settleAndCheck() {
	for s.progress() {
	}
	s.checkOrder()
	s.checkNothingIsStuck()
	if s.oneIn(5) {
		s.audit()
	}
}

// losePower keeps a random number of the unsynced batches. What is found must
// be the model as it was at that batch: any other state has lost a message,
// brought a settled one back, or torn a transaction.
func (s *simulation) losePower() {
	s.disk.store(s.random.IntN(len(s.disk.held) + 1))
	kept := s.disk.stored
	s.logEvent("power is lost with %d batches stored", kept)
	last := slices.IndexFunc(s.snapshots, func(snap snapshot) bool { return snap.sequence > kept })
	if last < 0 {
		last = len(s.snapshots)
	}
	if before := s.snapshots[last-1]; before.sequence < kept {
		// One input made several batches. The simulator cannot logEvent which one mattered, so they all survive.
		s.disk.store(int(s.snapshots[last].sequence - kept))
		for last < len(s.snapshots) && s.snapshots[last].sequence == s.disk.stored {
			last++
		}
	}
	s.resume(s.snapshots[last-1].model, func() { s.start(s.disk.losePower(s.random.Uint64())) })
}

func (s *simulation) resume(kept model, restart func()) {
	kept.moment, kept.now = s.model.moment, s.now.Wall
	s.model, s.actors, s.unchecked, s.snapshots = kept, nil, nil, nil
	restart()
	s.commit(len(s.disk.held))
	s.model.age()
	s.model.resumeBranches()
	// A delay that had ended may begin again if the clock has gone back since.
	for _, place := range simPlaces {
		for _, m := range s.browse(place) {
			if i := s.find(place, m.Body); i != nil && m.State == protocol.StateDelayed && i.due > s.now.Wall {
				i.delayed = true
			}
		}
	}
	s.audit()
	s.note("restarted")
}

// audit holds every queue against the model.
func (s *simulation) audit() {
	equal(s.t, "the XA transactions", s.recover(), s.model.listBranches())
	for _, place := range slices.Concat(simPlaces, simDeadLetters) {
		var got, want []string
		for _, m := range s.browse(place) {
			got = append(got, m.Body+":"+string(m.State))
		}
		for _, i := range s.model.in(place) {
			state := protocol.StateInFlight
			if i.delayed {
				state = protocol.StateDelayed
			} else if i.ready() {
				state = protocol.StateReady
			}
			want = append(want, i.body+":"+string(state))
		}
		if slices.Contains(simDeadLetters, place) {
			// The contract gives no order to the deaths that one lost connection causes.
			slices.Sort(got)
			slices.Sort(want)
		}
		equal(s.t, place, got, want)
	}
}

func (s *simulation) find(place, body string) *item {
	items := slices.Concat(s.model.items, s.deleted)
	if at := slices.IndexFunc(items, func(i *item) bool { return i.place == place && i.body == body }); at >= 0 {
		return items[at]
	}
	return nil
}

// An observation is a delivery, or an EMPTY. The broker chose it at some moment from notBefore on.
type observation struct {
	modelConsumer *modelConsumer
	item          *item
	notBefore     int
	passed        []*item // were ready ahead of it all that time
}

func (s *simulation) recordObservation(t *modelConsumer, i *item) {
	seen := observation{modelConsumer: t, item: i, notBefore: max(s.burstStart, t.since)}
	places := t.places
	if i != nil {
		seen.notBefore, places = max(seen.notBefore, i.since), []string{i.place}
		for _, elder := range s.model.olderInGroup(i) {
			if elder.status <= held && elder.since <= seen.notBefore {
				s.t.Fatalf("%s came before %s, which is older in its group", i.body, elder.body)
			}
		}
	}
	for _, place := range places {
		for _, other := range s.model.in(place) {
			ahead := i == nil || byDelivery(other, i) < 0
			if ahead && other.ready() && other.group == "" && t.wants(other) && other.since < seen.notBefore {
				seen.passed = append(seen.passed, other)
			}
		}
	}
	s.unchecked = append(s.unchecked, seen)
}

// checkOrder runs when nothing is under way, when it is known that what was passed over had not gone to another consumer.
func (s *simulation) checkOrder() {
	for n, seen := range s.unchecked {
		for _, passed := range seen.passed {
			stillThere := s.model.has(passed) && passed.ready() && passed.since < seen.notBefore
			cameLater := slices.ContainsFunc(s.unchecked[n+1:], func(later observation) bool {
				return later.item == passed && later.modelConsumer == seen.modelConsumer && later.notBefore <= seen.notBefore
			})
			if stillThere || cameLater {
				s.t.Fatalf("%s passed over %s in %s for %+v", seen.modelConsumer.name, passed.body, passed.place, seen.item)
			}
		}
	}
	s.unchecked = nil
}

func (s *simulation) checkNothingIsStuck() {
	var consumers []*modelConsumer
	for _, a := range s.actors {
		if len(a.expected) > 0 {
			s.t.Fatalf("%s has %d requests unanswered", a.name, len(a.expected))
		}
		a.consumers = slices.DeleteFunc(a.consumers, func(t *modelConsumer) bool { return t.ended && len(t.holding) == 0 })
		consumers = append(consumers, a.consumers...)
	}
	for _, i := range s.model.items {
		var able, unable int
		for _, t := range consumers {
			if !t.ended && slices.Contains(t.places, i.place) {
				if t.wants(i) && len(t.holding) < t.prefetch && !t.pausedBy(&s.model, s.model.moment) {
					able++
				} else {
					unable++
				}
			}
		}
		busyGroup := slices.ContainsFunc(s.model.in(i.place), func(other *item) bool {
			return other.group == i.group && (other.id < i.id || other.status != waiting)
		})
		// A group may be waiting for the one consumer that has it.
		if i.ready() && able > 0 && (i.group == "" || unable == 0 && !busyGroup && !s.anyTransaction()) {
			s.t.Fatalf("%s waits in %s, though a consumer could take it", i.body, i.place)
		}
	}
}

func (s *simulation) anyTransaction() bool {
	return slices.ContainsFunc(s.actors, func(a *actor) bool { return a.transaction != nil && len(a.transaction.acked) > 0 }) ||
		slices.ContainsFunc(s.model.branches, func(br *modelBranch) bool { return len(br.acked) > 0 })
}
