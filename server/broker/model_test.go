package broker_test

import (
	"cmp"
	"slices"
	"strings"
)

// The model is the simulator's idea of the messaging rules. It shares no code
// with the broker, and keeps every message in one plain list.

const (
	modelMaxFailures  = 3
	modelRetryDelayMs = 1000
)

type status int

const (
	waiting  status = iota
	held            // by a client, unsettled
	promised        // acknowledged in an open transaction
	prepared        // acknowledged in a prepared XA transaction
	leaving         // acknowledged automatically, and being written
)

// An item is one message in one place.
type item struct {
	id          int // in order of arrival
	place, body string
	origin      string // of a dead letter
	group       string
	colour      string // the x-header that selectors look at
	priority    int
	persistent  bool
	expires     int64
	due         int64
	failures    int

	status  status
	delayed bool
	since   int    // the moment of its last change of status
	sync    uint64 // the batch that stored it
}

func (i *item) ready() bool { return i.status == waiting && !i.delayed }

func byDelivery(a, b *item) int { return cmp.Or(b.priority-a.priority, a.id-b.id) }

type model struct {
	items    []*item
	branches []*modelBranch
	arrivals int
	sequence int // of the one numbered producer
	now      int64
	moment   int
}

// durable returns what must be there after a restart.
func (m *model) durable() model {
	kept := model{arrivals: m.arrivals, sequence: m.sequence}
	for _, i := range m.items {
		if i.persistent {
			restored := *i
			restored.status, restored.since, restored.sync = waiting, 0, 0
			kept.items = append(kept.items, &restored)
		}
	}
	for _, br := range m.branches {
		kept.keepBranch(br)
	}
	return kept
}

// in returns a place's items in delivery order.
func (m *model) in(place string) []*item {
	items := slices.DeleteFunc(slices.Clone(m.items), func(i *item) bool { return i.place != place })
	slices.SortFunc(items, byDelivery)
	return items
}

func (m *model) has(i *item) bool { return slices.Contains(m.items, i) }

func (m *model) add(i item, place string) *item {
	m.arrivals++
	i.id, i.place, i.since, i.delayed = m.arrivals, place, m.moment, i.due > m.now
	m.items = append(m.items, &i)
	return &i
}

func (m *model) remove(i *item) {
	m.items = slices.DeleteFunc(m.items, func(other *item) bool { return other == i })
}

// move gives a message a fresh start in another place.
func (m *model) move(i *item, to string) {
	m.remove(i)
	moved := *i
	moved.origin, moved.status, moved.failures, moved.due, moved.expires = i.place, waiting, 0, 0, 0
	m.add(moved, to)
}

func (m *model) deadLetter(i *item) {
	name := strings.TrimPrefix(i.place, "queue://")
	if i.place == simSubscription {
		name = strings.TrimPrefix(simTopic, "topic://")
	}
	m.move(i, "queue://DLQ."+name)
}

// requeue returns a delivery. A failure waits from the second on.
func (m *model) requeue(i *item, failed bool) {
	if !m.has(i) {
		return
	}
	i.status, i.since, i.due = waiting, m.moment, 0
	if !failed {
		return
	}
	if i.failures++; i.failures == modelMaxFailures {
		m.deadLetter(i)
	} else if i.failures == 2 {
		i.due, i.delayed = m.now+modelRetryDelayMs, true
	}
}

// age does what the clock does: it ends delays, and drops expired messages that nobody holds.
func (m *model) age() {
	m.items = slices.DeleteFunc(m.items, func(i *item) bool {
		if i.delayed && i.due <= m.now {
			i.delayed, i.since = false, m.moment
		}
		return i.status == waiting && i.expires != 0 && i.expires <= m.now
	})
}

// olderInGroup returns the older messages of an item's group.
func (m *model) olderInGroup(i *item) []*item {
	return slices.DeleteFunc(m.in(i.place), func(other *item) bool {
		return i.group == "" || other.group != i.group || other.id >= i.id
	})
}
