package backlog

import (
	"cmp"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
)

// An Entry is one message's place in one queue. It holds no pointers, so a
// backlog of millions costs the garbage collector nothing.
//
// ID, Message, Size and Priority do not change once the entry is added.
type Entry struct {
	ID        uint64 // unique, and in order of arrival
	Message   uint64 // the number in the message's id, which all its entries share
	Timestamp int64
	Expires   int64 // 0 for never
	Size      uint32

	// Handles; 0 for none.
	Body  uint32 // in the pool's Cache
	Group uint32
	Topic uint32

	Deliveries uint16
	Failures   uint16
	Priority   uint8
	Flags      Flags

	state  State
	places places
}

// places say which of its backlog's structures have an entry.
type places uint8

const (
	inExtras places = 1 << iota
	inReturned
)

// State says who may take an entry.
type State uint8

// The states.
const (
	removed     State = iota // a hole in a chunk
	Held                     // a placeholder for a dead letter, which holds up its group
	Sent                     // acknowledged automatically, and being written to its consumer
	Uncommitted              // of a transaction that is prepared, or is being committed in steps
	Ready                    // any consumer may take it
	Assigned                 // only the consumer that has its group may take it
	Blocked                  // waits for its turn in its group
	Delayed                  // waits for its time
	InFlight                 // delivered and not yet acknowledged
	stateCount
)

// Visible reports whether STATS, BROWSE and DEL count an entry in this state.
func (s State) Visible() bool { return s >= Ready }

// takesSpace reports whether an entry in this state counts towards the limit on stored bytes.
func (s State) takesSpace() bool { return s >= Uncommitted }

// Waiting reports whether an entry in this state can expire or be moved.
func (s State) Waiting() bool { return s >= Ready && s <= Delayed }

// Flags say where an entry is stored. The backlog does not look at them.
type Flags uint8

// The flags.
const (
	Persistent     Flags = 1 << iota // its producer asked for that
	Stored                           // it is in the log
	Spilled                          // it is in the scratch log
	Fenced                           // no consumer may see it before the sync that was requested when it was made
	InDoubt                          // its recorded state names a transfer to another broker
	StateDeferred                    // its state has changed since it was recorded
	LetterDeferred                   // it is a dead letter, and the log does not say so yet
)

// Has reports whether any of the flags is set.
func (e *Entry) Has(flags Flags) bool { return e.Flags&flags != 0 }

// State returns the entry's state, which only its Backlog changes.
func (e *Entry) State() State { return e.state }

// Expired reports whether the entry's time-to-live has passed.
func (e *Entry) Expired(now int64) bool { return e.Expires != 0 && e.Expires <= now }

// Ref returns a reference to the entry.
func (e *Entry) Ref() Ref { return Ref{e.ID, e.Priority} }

// Increment adds one to a count of deliveries or failures, which stops at its highest value.
func Increment(n uint16) uint16 { return max(n, n+1) }

// A Ref finds an entry in its backlog. Unlike a pointer, it stays valid when the backlog gains or loses entries.
type Ref struct {
	ID       uint64
	Priority uint8
}

// ByDelivery orders refs by priority, and within a priority by arrival.
func ByDelivery(a, b Ref) int {
	if a.Priority != b.Priority {
		return cmp.Compare(b.Priority, a.Priority)
	}
	return ByArrival(a, b)
}

// ByArrival orders refs by arrival.
func ByArrival(a, b Ref) int { return cmp.Compare(a.ID, b.ID) }

// First returns whichever entry comes first in delivery order. Either may be nil.
func First(a, b *Entry) *Entry {
	if a == nil || b != nil && ByDelivery(b.Ref(), a.Ref()) < 0 {
		return b
	}
	return a
}

// An Outcome is how a delivery came back to its queue. With the zero value, it counts as a delivery but not as a failure.
type Outcome struct {
	Unseen bool // it does not count as a delivery
	Failed bool
	Dead   bool
	Delay  protocol.Optional[time.Duration] // in place of the queue's retry delay
	Reason string
	// RolledBack says that the failure is a rollback's, so the consumer waits for as long as the message does.
	RolledBack bool
}

// A Death says where and why a message was dead-lettered. It does not change after the step that made it.
type Death struct {
	Origin      string
	Reason      string
	Placeholder uint64 // the id of the Held entry that it left at its origin, if any

	// While the dead letter is LetterDeferred, the log has it under this id, in the queue with this number.
	LoggedID    uint64
	LoggedQueue uint32
}

// DeathOf returns the death of a dead letter that comes from another broker, or nil for any other message.
func DeathOf(m *protocol.Message) *Death {
	if m.OriginalDestination == "" {
		return nil
	}
	return &Death{Origin: strings.Clone(m.OriginalDestination), Reason: strings.Clone(m.DeadReason)}
}

// TextBytes returns the length of the texts of d, which may be nil.
func (d *Death) TextBytes() int {
	if d == nil {
		return 0
	}
	return len(d.Origin) + len(d.Reason)
}

// maxReasonBytes bounds what each dead letter keeps in memory.
const maxReasonBytes = 2048

// ShortenReason cuts a reason to the length that a dead letter keeps, between two characters.
func ShortenReason(reason string) string {
	for i := range reason {
		if i > maxReasonBytes {
			return reason[:i] + "…"
		}
	}
	return reason
}
