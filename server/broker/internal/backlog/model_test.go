package backlog_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// A message is what the model knows of one entry.
type message struct {
	template backlog.Entry
	key      string
	death    *backlog.Death
	content  string
	state    backlog.State
	due      int64
	passed   map[*selection]bool // since it last became ready
}

func (m *message) ref() backlog.Ref { return m.template.Ref() }

// A model makes each change both to a backlog and to a sorted slice.
type model struct {
	t          *testing.T
	random     *rand.Rand
	wall       container.Timers
	pool       *backlog.Pool
	backlog    backlog.Backlog
	messages   []*message // in delivery order
	index      *backlog.Index
	selections [4]*selection
	lastID     uint64
}

func newModel(t *testing.T, seed uint64) *model {
	m := &model{t: t, random: rand.New(rand.NewPCG(seed, 0))}
	m.wall.SetNow(1000)
	m.pool = backlog.NewPool(&m.wall)
	m.pool.Meter.Resize(40)
	m.backlog.Init(m.pool, m, true)
	return m
}

func (m *model) position(ref backlog.Ref) int {
	i, _ := slices.BinarySearchFunc(m.messages, ref, func(x *message, ref backlog.Ref) int {
		return cmp.Or(int(ref.Priority)-int(x.template.Priority), cmp.Compare(x.template.ID, ref.ID))
	})
	return i
}

func (m *model) newMessage() *message {
	m.lastID += 1 + m.random.Uint64N(3)
	x := &message{state: backlog.Blocked, template: backlog.Entry{
		ID: m.lastID, Message: 1 + m.lastID/4 + m.random.Uint64N(20), Timestamp: 1 + m.random.Int64N(1000),
		Size: m.random.Uint32N(500), Priority: []uint8{0, 4, 4, 4, 4, 4, 4, 9}[m.random.IntN(8)],
	}}
	if m.random.IntN(20) == 0 {
		x.template.Message |= 1 << 63
	}
	if m.random.IntN(4) == 0 {
		x.template.Expires = m.wall.Now() + 1 + m.random.Int64N(300)
	}
	if m.random.IntN(4) == 0 {
		x.key = fmt.Sprint("key", m.random.IntN(5))
	}
	if m.random.IntN(8) == 0 {
		x.death = &backlog.Death{Reason: "rejected"}
	}
	if m.random.IntN(2) == 0 {
		x.content = fmt.Sprint("content", m.lastID)
		x.template.Body = m.pool.Cache.Add(x.content, 1)
	}
	m.messages = slices.Insert(m.messages, m.position(x.ref()), x)
	return x
}

func (m *model) remove(x *message) {
	i := m.position(x.ref())
	m.messages = slices.Delete(m.messages, i, i+1)
	m.backlog.Remove(m.backlog.Find(x.ref()))
	if m.backlog.Find(x.ref()) != nil {
		m.t.Fatalf("%v is still found after Remove", x.ref())
	}
}

// setState removes a message that expired while it was not waiting, as whoever requeues an entry must.
func (m *model) setState(x *message, state backlog.State) {
	if x.template.Expired(m.wall.Now()) && !x.state.Waiting() {
		m.remove(x)
		return
	}
	e := m.backlog.Find(x.ref())
	if state != backlog.Delayed {
		m.backlog.CancelDelay(e)
	}
	if x.state != backlog.Ready {
		x.passed = map[*selection]bool{}
	}
	x.state, x.due = state, 0
	switch state {
	case backlog.Ready:
		m.backlog.MakeReady(e)
	case backlog.Delayed:
		x.due = m.wall.Now() + 1 + m.random.Int64N(100)
		m.backlog.Delay(e, x.due)
	default:
		m.backlog.SetState(e, state)
	}
}

func (m *model) Expired(e *backlog.Entry) {
	x := m.messages[m.position(e.Ref())]
	if !x.state.Waiting() || x.template.Expires == 0 || x.template.Expires > m.wall.Now() {
		m.t.Fatalf("%+v expired at %d", x, m.wall.Now())
	}
	m.remove(x)
}

func (m *model) DelayEnded(e *backlog.Entry) {
	x := m.messages[m.position(e.Ref())]
	if x.state != backlog.Delayed || x.due > m.wall.Now() || m.backlog.Due(e) != 0 {
		m.t.Fatalf("the delay of %+v ended at %d, and Due is %d", x, m.wall.Now(), m.backlog.Due(e))
	}
	m.setState(x, backlog.Ready)
}

func (m *model) refs(keep func(*message) bool) (refs []backlog.Ref) {
	for _, x := range m.messages {
		if keep(x) {
			refs = append(refs, x.ref())
		}
	}
	return refs
}

// first returns the first message that keep accepts, or nil.
func (m *model) first(keep func(*message) bool) *message {
	if i := slices.IndexFunc(m.messages, keep); i >= 0 {
		return m.messages[i]
	}
	return nil
}

func (m *model) expectEntry(call string, got *backlog.Entry, want *message) {
	if (got == nil) != (want == nil) || got != nil && got.Ref() != want.ref() {
		m.t.Fatalf("%s returned %+v, want %+v", call, got, want)
	}
}

func (m *model) expectRefs(call string, got, want []backlog.Ref) {
	if !slices.Equal(got, want) {
		m.t.Fatalf("%s gave %v, want %v", call, got, want)
	}
}

func (m *model) deliver() bool {
	next := m.first(func(x *message) bool { return x.state == backlog.Ready })
	m.expectEntry("NextReady", m.settle(m.backlog.NextReady), next)
	if next != nil {
		m.setState(next, backlog.InFlight)
	}
	return next != nil
}

func (m *model) advanceClock() {
	now := m.wall.Now() + m.random.Int64N(10)
	m.wall.SetNow(now)
	m.wall.RunDue(math.MaxInt)
	overdue := func(x *message) bool {
		return x.state.Waiting() && x.template.Expired(now) || x.due != 0 && x.due <= now
	}
	if x := m.first(overdue); x != nil {
		m.t.Fatalf("%+v is still waiting at %d", x, now)
	}
}

var states = []backlog.State{backlog.Held, backlog.Sent, backlog.Ready, backlog.Assigned, backlog.Blocked, backlog.Delayed, backlog.InFlight}

func (m *model) step() {
	switch n := m.random.IntN(1000); {
	case n < 50 || len(m.messages) == 0:
		for range 1 + m.random.IntN(30) {
			x := m.newMessage()
			m.expectEntry("Add", m.backlog.Add(&x.template, x.key, x.death), x)
			if m.random.IntN(8) > 0 {
				m.setState(x, backlog.Ready)
			}
		}
	case n < 52: // leaves few survivors in a long run of entries
		from := m.random.IntN(len(m.messages))
		for _, x := range slices.Clone(m.messages[from:min(from+500, len(m.messages))]) {
			if m.random.IntN(20) > 0 {
				m.remove(x)
			}
		}
	case n < 300:
		m.deliver()
	case n < 500:
		m.advanceSelection()
	case n < 550:
		m.advanceClock()
	case n < 650:
		m.remove(m.messages[m.random.IntN(len(m.messages))])
	default:
		m.setState(m.messages[m.random.IntN(len(m.messages))], states[m.random.IntN(len(states))])
	}
}

func (m *model) checkEntries() {
	b := &m.backlog
	counts, length, bytes := map[backlog.State]int{}, 0, int64(0)
	var cached int64
	var firstTimestamps []int64
	var seen [backlog.Priorities]bool
	for _, x := range m.messages {
		e := b.Find(x.ref())
		m.expectEntry("Find", e, x)
		if e.State() != x.state || e.Size != x.template.Size || b.Key(e) != x.key || b.Death(e) != x.death || b.Due(e) != x.due || m.pool.Cache.Content(e) != x.content {
			m.t.Fatalf("got %+v with the key %q and the due time %d, want %+v", e, b.Key(e), b.Due(e), x)
		}
		counts[x.state]++
		if x.content != "" {
			cached += int64(len(x.content)) + backlog.BodyOverheadBytes
		}
		if x.state != backlog.Held && x.state != backlog.Sent {
			length, bytes = length+1, bytes+int64(e.Size)
			if !seen[e.Priority] {
				seen[e.Priority], firstTimestamps = true, append(firstTimestamps, e.Timestamp)
			}
		}
	}
	for _, state := range states {
		if b.Count(state) != counts[state] {
			m.t.Fatalf("Count(%d) is %d, want %d", state, b.Count(state), counts[state])
		}
	}
	if b.Len() != length || b.Bytes() != bytes || m.pool.CountedBytes() != bytes {
		m.t.Fatalf("Len, Bytes and CountedBytes are %d, %d and %d, want %d entries of %d bytes", b.Len(), b.Bytes(), m.pool.CountedBytes(), length, bytes)
	}
	if length > 0 && b.OldestTimestamp() != slices.Min(firstTimestamps) {
		m.t.Fatalf("OldestTimestamp is %d, want the lowest of %v", b.OldestTimestamp(), firstTimestamps)
	}
	expectCachedBytes(m.t, &m.pool.Cache, cached)
}

// run takes random steps, delivers what is ready, and removes everything.
func (m *model) run(steps int) {
	for i := range steps {
		if i%100 == 0 {
			m.checkEntries()
			m.checkSearches()
		}
		m.step()
	}
	for m.deliver() {
	}
	for e := range m.backlog.All {
		m.remove(m.messages[m.position(e.Ref())])
	}
	if len(m.messages) > 0 || m.pool.FiledEntries() > 0 || m.wall.UntilNext() != math.MaxInt64 {
		m.t.Fatalf("All left out %d entries, and a timer is due in %d ms", len(m.messages), m.wall.UntilNext())
	}
	m.checkEntries()
}

func TestABacklogAgreesWithASortedSlice(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := newModel(t, seed)
			m.run(4000)
			m.run(500) // with recycled chunks
		})
	}
}

func TestEntriesRestoredInAnyOrderBehaveAsIfAdded(t *testing.T) {
	for _, count := range []int{0, 1, 1500} {
		m := newModel(t, uint64(count))
		for range count {
			m.newMessage()
		}
		for _, i := range m.random.Perm(count) {
			x := m.messages[i]
			m.backlog.Restore(&x.template, x.key, x.death)
		}
		var visited []backlog.Ref
		m.backlog.FinishRestore(func(e *backlog.Entry) {
			visited = append(visited, e.Ref())
			m.setState(m.messages[m.position(e.Ref())], backlog.Ready)
		})
		m.expectRefs("FinishRestore", visited, m.refs(func(*message) bool { return true }))
		m.run(1500)
	}
}
