package broker

import "cmp"

// An entry is one message's place in one queue. It holds no pointers, so a
// backlog of millions costs the garbage collector nothing.
type entry struct {
	id        uint64 // unique, and in order of arrival
	message   uint64 // see messageNumber
	timestamp int64
	expires   int64 // 0 for never
	size      uint32

	// Handles; 0 for none.
	body  uint32
	group uint32
	topic uint32

	deliveries uint16
	failures   uint16
	priority   uint8
	state      state
	flags      entryFlags
}

type state uint8

const (
	gone     state = iota // a hole in its chunk
	held                  // stands in for a dead letter, to hold its group up
	sent                  // acknowledged automatically, and being written
	ready                 // any consumer may take it
	bound                 // only the consumer that has its group may
	behind                // waits its turn in its group
	delayed               // waits for its time
	inFlight              // delivered and not settled
	stateCount
)

// visible states are those that STATS, BROWSE and DEL count.
func (s state) visible() bool { return s >= ready }

// waiting states are those in which a message can expire or be moved.
func (s state) waiting() bool { return s >= ready && s <= delayed }

type entryFlags uint8

const (
	persistent entryFlags = 1 << iota // its producer asked for that
	stored                            // it is in the log
	spilled                           // it is in the scratch log
	fenced                            // see journal.need
	hasExtra
	pledged        // its recorded state names a transfer
	stateDeferred  // its state has changed since it was recorded; see deferred.go
	letterDeferred // it is a dead letter, and the log does not say so yet
)

// extra is what few entries have.
type extra struct {
	key   string
	due   *timer // set while the entry is delayed
	death *death
}

// A ref finds an entry in its queue. A pointer to an entry is good only until
// that queue next gains or loses one.
type ref struct {
	id       uint64
	priority uint8
}

func (e *entry) ref() ref { return ref{e.id, e.priority} }

func (e *entry) expired(now int64) bool { return e.expires != 0 && e.expires <= now }

// byDelivery orders refs by priority, and by arrival within one.
func byDelivery(a, b ref) int {
	if a.priority != b.priority {
		return cmp.Compare(b.priority, a.priority)
	}
	return byArrival(a, b)
}

func byArrival(a, b ref) int { return cmp.Compare(a.id, b.id) }
