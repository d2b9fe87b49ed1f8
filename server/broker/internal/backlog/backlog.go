// Package backlog holds one queue's messages: their priorities, states, delays, expiry and indexes.
//
// It keeps these invariants:
//
//   - Within a priority, entries are in order of arrival. An entry keeps its
//     place whatever its state, so a message that is requeued is in order again.
//   - The counts and sizes agree with the entries' states.
//   - NextReady finds every Ready entry, in delivery order, in amortised constant time.
//   - The keys, the indexes and the selections agree with the entries' states.
//   - An entry has a timer if and only if Delay has been called and the delay has not ended.
//
// A call that may pass over many entries charges the pool's meter, and stops when that is exhausted.
//
// A pointer to an Entry is valid only until its backlog next gains or loses an entry.
package backlog

import (
	"math/bits"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/quantum"
)

// Priorities is the number of priority levels.
const Priorities = 10

// A Pool is what all the backlogs of a broker share.
type Pool struct {
	Cache Cache
	Meter quantum.Meter // is charged for each change of an entry's state

	wall         *container.Timers
	spareChunks  []*chunk
	firstChunks  int // how many levels have been given a first chunk
	countedBytes int64
	filedEntries int
}

// NewPool returns a pool whose delays and expiry follow the wall clock.
func NewPool(wall *container.Timers) *Pool { return &Pool{wall: wall} }

// CountedBytes returns the total of Bytes for the backlogs that were initialised as counted, with their Uncommitted entries.
func (p *Pool) CountedBytes() int64 { return p.countedBytes }

// A Listener is told what the clock does to a backlog's entries.
type Listener interface {
	// Expired is called for a Waiting entry whose time-to-live has passed. It must remove the entry, or clear its Expires.
	Expired(e *Entry)
	// DelayEnded is called for a Delayed entry whose time has come. It must give the entry another state.
	DelayEnded(e *Entry)
}

// Backlog is the entries of one queue. The zero value can be read, and is empty. It must not be copied after Init.
type Backlog struct {
	pool     *Pool
	listener Listener
	counted  bool

	levels   [Priorities]level
	unpassed uint16 // a bit for each level that may have a Ready entry past its cursor
	returned Offers // the entries that became Ready behind their level's cursor
	extras   container.Map[uint64, extra]

	keys    container.Map[string, *keyEntries]
	indexes []*Index
	numbers *numberIndex // nil unless a message number has been searched for lately
	scans   *scans       // nil unless a selection names all entries
	stamps  stamp        // how many have been given out

	counts      [stateCount]int
	length      int
	bytes       int64
	cachedBytes int64
}

// extra is what few entries have.
type extra struct {
	key   *keyEntries
	delay *container.Timer
	death *Death
}

// Init readies a backlog to take entries.
func (b *Backlog) Init(pool *Pool, listener Listener, counted bool) {
	b.pool, b.listener, b.counted = pool, listener, counted
}

// Len returns the number of Visible entries.
func (b *Backlog) Len() int { return b.length }

// IsEmpty reports whether the backlog has no entries other than Uncommitted ones.
func (b *Backlog) IsEmpty() bool { return b.length+b.counts[Held]+b.counts[Sent] == 0 }

// Bytes returns the total size of the Visible entries.
func (b *Backlog) Bytes() int64 { return b.bytes }

// Count returns the number of entries in a state.
func (b *Backlog) Count(s State) int { return b.counts[s] }

// Find returns an entry, or nil if it has been removed.
func (b *Backlog) Find(r Ref) *Entry { return b.levels[r.Priority].find(r.ID) }

// Add appends a Blocked copy of an entry, whose id must be the highest so far.
// The new entry takes over one of the references to its body.
func (b *Backlog) Add(template *Entry, key string, death *Death) *Entry {
	c, e := b.append(template, key, death)
	b.watchExpiry(c, e.Expires)
	return e
}

func (b *Backlog) append(template *Entry, key string, death *Death) (*chunk, *Entry) {
	c, e := b.levels[template.Priority].append(b.pool, template)
	e.state, e.places = Blocked, 0
	b.recount(removed, Blocked, template.Size)
	if e.Body != 0 {
		b.cachedBytes += int64(e.Size)
	}
	if key != "" || death != nil {
		b.setExtra(e, extra{key: b.joinKey(key, e.Ref()), death: death})
	}
	return c, e
}

// Remove removes an entry, and releases its body.
func (b *Backlog) Remove(e *Entry) {
	ref, x := e.Ref(), b.extra(e)
	b.SetState(e, removed)
	b.setExtra(e, extra{})
	b.releaseBody(e)
	b.levels[ref.Priority].vacate(b.pool, ref.ID, b.indexes)
	if x.delay != nil {
		b.pool.wall.Stop(x.delay)
	}
	if (b.numbers != nil || cap(b.returned) > entriesPerChunk) && b.IsEmpty() {
		b.closeNumberIndex()
		b.returned = nil
	}
}

// SetState sets any state but Ready and Delayed, which MakeReady and Delay set.
func (b *Backlog) SetState(e *Entry, s State) {
	was := e.state
	b.recount(was, s, e.Size)
	e.state = s
	tracked := e.places&inExtras != 0 || len(b.indexes) > 0 || b.scans != nil
	if tracked && (s == removed || (was == Ready) != (s == Ready)) {
		b.restamp(e, was)
	}
}

// recount counts an entry of that size out of one state and into another.
func (b *Backlog) recount(from, to State, size uint32) {
	if from.Visible() != to.Visible() {
		change := 1
		if from.Visible() {
			change = -1
		}
		b.length += change
		b.bytes += int64(change) * int64(size)
	}
	if b.counted && from.takesSpace() != to.takesSpace() {
		if from.takesSpace() {
			b.pool.countedBytes -= int64(size)
		} else {
			b.pool.countedBytes += int64(size)
		}
	}
	b.pool.Meter.Charge(1)
	b.counts[from]--
	b.counts[to]++
}

// MakeReady lets NextReady return an entry.
func (b *Backlog) MakeReady(e *Entry) {
	b.SetState(e, Ready)
	if e.ID > b.levels[e.Priority].cursor {
		b.unpassed |= 1 << e.Priority
	} else if e.places&inReturned == 0 {
		e.places |= inReturned
		b.returned.Add(b, Offer{Ref: e.Ref()})
	}
}

// NextReady returns the first Ready entry in delivery order, or nil. The result is not settled if the meter was exhausted first.
func (b *Backlog) NextReady() (e *Entry, settled bool) {
	for e == nil && b.unpassed != 0 {
		priority := bits.Len16(b.unpassed) - 1
		l := &b.levels[priority]
		e, settled = l.nextReady(b.pool, &l.cursor)
		if !settled {
			return nil, false
		}
		if e == nil {
			b.unpassed &^= 1 << priority
		}
	}
	if len(b.returned) == 0 {
		return e, true
	}
	return b.returned.FirstWith(b, e, func(e *Entry) bool {
		if e.state != Ready {
			e.places &^= inReturned
		}
		return e.state == Ready
	})
}

// Key returns an entry's key, or "".
func (b *Backlog) Key(e *Entry) string {
	if k := b.extra(e).key; k != nil {
		return k.key
	}
	return ""
}

// Death returns the death of a dead letter, or nil.
func (b *Backlog) Death(e *Entry) *Death { return b.extra(e).death }

func (b *Backlog) extra(e *Entry) extra {
	if e.places&inExtras == 0 {
		return extra{}
	}
	return b.extras.Get(e.ID)
}

func (b *Backlog) setExtra(e *Entry, x extra) {
	switch {
	case x != (extra{}):
		b.extras.Set(e.ID, x)
		e.places |= inExtras
	case e.places&inExtras != 0:
		b.extras.Delete(e.ID)
		e.places &^= inExtras
	}
}
