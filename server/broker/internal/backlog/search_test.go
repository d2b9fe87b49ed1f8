package backlog_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// settle repeats a call, each time with a new and tiny quantum, until its result is settled.
func (m *model) settle(call func() (*backlog.Entry, bool)) *backlog.Entry {
	for range 100_000 {
		m.pool.Meter.Start()
		e, settled := call()
		if settled {
			return e
		}
		if e != nil || !m.pool.Meter.Exhausted() {
			m.t.Fatalf("got %+v unsettled, after %d units of work", e, m.pool.Meter.Used())
		}
	}
	m.t.Fatal("a call makes no progress")
	return nil
}

// indexKey is what the model's index files an entry under. An entry with the key 0 is not filed.
func indexKey(e *backlog.Entry) uint64 { return uint64(e.Size % 7) }

func (m *model) completeIndex() {
	if m.index == nil {
		m.index = m.backlog.NewIndex(nil)
	}
	for m.index.Unfiled(0) != nil {
		for _, ref := range m.index.UnfiledRun(50) {
			if e := m.backlog.Find(ref); !m.index.IsNext(e) {
				m.t.Fatalf("%v is unfiled, and is not next", ref)
			} else if indexKey(e) == 0 {
				m.index.Pass(e)
			} else {
				m.index.File(e, indexKey(e))
			}
		}
	}
}

// A search is a backlog's search, and what the model says that it names.
type search struct {
	backlog.Search
	names func(*message) bool
}

func (m *model) searches() []search {
	m.completeIndex()
	key, number := fmt.Sprint("key", m.random.IntN(7)), uint64(1)
	if len(m.messages) > 0 {
		number = m.messages[m.random.IntN(len(m.messages))].template.Message
	}
	hasKey := func(x *message) bool { return x.key == key }
	hasNumber := func(x *message) bool { return x.template.Message == number }
	either := hasNumber
	if m.first(hasKey) != nil {
		either = hasKey
	}
	lookups := []backlog.Lookup{{Index: m.index, Keys: []uint64{1, 3}}, {Index: m.index, Keys: []uint64{3, 4}}}
	return []search{
		{backlog.Search{}, func(*message) bool { return true }},
		{backlog.Search{Lookups: lookups}, func(x *message) bool { return slices.Contains([]uint64{1, 3, 4}, indexKey(&x.template)) }},
		{backlog.Search{Filter: backlog.Filter{Key: key}}, hasKey},
		{backlog.Search{Filter: backlog.Filter{Message: number}}, hasNumber},
		{backlog.Search{Filter: backlog.Filter{Key: key, Message: number}}, func(x *message) bool { return hasKey(x) && hasNumber(x) }},
		{backlog.Search{Filter: backlog.Filter{Key: key, Message: number, Either: true}}, either},
	}
}

func (m *model) checkSearches() {
	for _, s := range m.searches() {
		var delivery, arrival []backlog.Ref
		horizon, position, id := m.lastID+1-m.random.Uint64N(m.lastID/4+1), backlog.Start, uint64(0)
		after := func() (*backlog.Entry, bool) { return m.backlog.FindAfter(&s.Search, position, horizon) }
		for e := m.settle(after); e != nil; e = m.settle(after) {
			delivery, position = append(delivery, e.Ref()), e.Ref()
		}
		m.expectRefs(fmt.Sprintf("FindAfter(%+v)", s.Search), delivery, m.refs(func(x *message) bool { return s.names(x) && x.template.ID < horizon }))
		arrivedAfter := func() (*backlog.Entry, bool) { return m.backlog.FindArrivedAfter(&s.Search, id) }
		for e := m.settle(arrivedAfter); e != nil; e = m.settle(arrivedAfter) {
			arrival, id = append(arrival, e.Ref()), e.ID
		}
		m.expectRefs(fmt.Sprintf("FindArrivedAfter(%+v)", s.Search), arrival, slices.SortedFunc(slices.Values(m.refs(s.names)), backlog.ByArrival))
	}
}

type selection struct {
	*backlog.Selection
	names   func(*message) bool
	horizon uint64
}

// advanceSelection has one of the selections pass a few entries. Two of them scan, one has lookups, and one has a key.
func (m *model) advanceSelection() {
	i := m.random.IntN(len(m.selections))
	m.completeIndex()
	if m.selections[i] == nil || m.random.IntN(50) == 0 {
		if m.selections[i] != nil {
			m.selections[i].Close()
		}
		s := m.searches()[i%3]
		m.selections[i] = &selection{m.backlog.Select(s.Search), s.names, m.random.Uint64N(2) * m.random.Uint64N(m.lastID+200)}
	}
	s := m.selections[i]
	for range m.random.IntN(60) {
		want := m.first(func(x *message) bool {
			return x.state == backlog.Ready && s.names(x) && !x.passed[s] && (s.horizon == 0 || x.template.ID < s.horizon)
		})
		got := m.settle(func() (*backlog.Entry, bool) { return s.NextReady(s.horizon) })
		m.expectEntry("Selection.NextReady", got, want)
		if got == nil {
			return
		}
		s.Pass(got)
		want.passed[s] = true
	}
}

func TestFindingAnEntryBehindManyOthersTakesLittleWork(t *testing.T) {
	const others = 50_000
	pool := backlog.NewPool(&container.Timers{})
	var b backlog.Backlog
	b.Init(pool, nil, false)
	for id := uint64(1); id <= others+1; id++ {
		e := b.Add(&backlog.Entry{ID: id, Message: id, Priority: uint8(4 + id%2*5)}, "k", nil)
		b.SetState(e, backlog.InFlight)
	}
	b.MakeReady(b.Find(backlog.Ref{ID: others, Priority: 4}))
	for _, filter := range []backlog.Filter{{Key: "k"}, {Message: others}} {
		b.Select(backlog.Search{Filter: filter}).NextReady(0) // which may build an index
		before := pool.Meter.Used()
		e, _ := b.Select(backlog.Search{Filter: filter}).NextReady(0)
		if work := pool.Meter.Used() - before; e == nil || e.ID != others || work > 50 {
			t.Errorf("%+v found %+v with %d units of work", filter, e, work)
		}
	}
}
