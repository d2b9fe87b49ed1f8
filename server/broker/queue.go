package broker

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

// A queue holds messages until they are settled. A topic subscription keeps its
// messages in one too.
type queue struct {
	destination  protocol.Destination
	name         string // as the server writes it
	number       uint32 // in the log; 0 for a queue that ends with the process
	policy       config.Policy
	subscription *subscription // where it is a topic subscription's
	owner        *Conn         // where it is temporary
	loans        *loans        // where its messages are another broker's
	born         uint64        // the first id after its making; 0 if that was before the start
	retired      bool          // it has been removed; what returns to it is dropped
	order        link[queue]

	undefined       bool // the log does not know of it yet
	deferredLetters int  // that died here, and that the log still has here

	lanes    [priorities]lane
	unpassed uint16 // a bit for each lane that may have a ready entry past its cursor
	returned offers
	extras   map[uint64]extra
	keys     map[string]*fifo[ref] // in delivery order
	groups   map[string]*group

	counts [stateCount]int
	length int // of the visible entries
	bytes  int64
	totals totals

	taps       list[tap]
	hungry     list[tap] // in turn; those without credit leave when their turn comes
	selecting  []*tap
	pickers    map[pick][]*tap
	exclusives []*tap // the first has the queue
	dirty      bool

	planned planned
}

type totals struct {
	received, settled, redelivered, expired, dead int64
}

const deadLetterPrefix = "DLQ."

func (q *queue) isDeadLetterQueue() bool {
	return q.destination.Kind == protocol.Queue && strings.HasPrefix(q.destination.Name, deadLetterPrefix)
}

// isPlainSubscription reports whether max-backlog bounds q, in place of --max-store.
func (q *queue) isPlainSubscription() bool { return q.subscription != nil && !q.subscription.durable }

func (q *queue) find(r ref) *entry { return q.lanes[r.priority].find(r.id) }

func (b *Broker) setState(q *queue, e *entry, s state) {
	if was := e.state.visible(); was != s.visible() {
		change := 1
		if was {
			change = -1
		}
		bytes := int64(change) * int64(e.size)
		q.length += change
		q.bytes += bytes
		if !q.isPlainSubscription() {
			b.queuedBytes += bytes
		}
	}
	q.counts[e.state]--
	q.counts[s]++
	e.state = s
}

// admit puts a new entry at the end of q. Its handle on a body is already counted.
func (b *Broker) admit(q *queue, template *entry, x extra, group string, due int64) *entry {
	c, e := b.extend(&q.lanes[template.priority], template)
	b.furnish(q, e, x, group)
	if x.key != "" {
		q.indexKey(e)
	}
	b.watchExpiry(q, c, e.expires)
	q.totals.received++
	b.totals.received++
	b.enter(q, e, due)
	return e
}

// furnish gives an entry what it keeps outside its chunk.
func (b *Broker) furnish(q *queue, e *entry, x extra, group string) {
	if x != (extra{}) {
		x.key = strings.Clone(x.key)
		q.setExtra(e, x)
	}
	if group != "" {
		e.group = b.join(q, group)
	}
	if e.topic != 0 {
		b.topics.handles.items[e.topic].entries++
	}
}

// enter makes a new or returned entry wait in q: until due, if that is yet to come.
func (b *Broker) enter(q *queue, e *entry, due int64) {
	if e.group != 0 {
		b.groupOf(e).wait(e.ref())
	}
	if due <= b.now.Wall {
		b.release(q, e)
		return
	}
	b.setState(q, e, delayed)
	r, x := e.ref(), q.extra(e)
	x.due = &timer{fire: func() {
		e := q.find(r)
		x := q.extra(e)
		x.due = nil
		q.setExtra(e, x)
		b.release(q, e)
	}}
	q.setExtra(e, x)
	b.wall.set(x.due, due)
	if e.group != 0 {
		b.promote(b.groupOf(e))
	}
}

// release ends whatever kept an entry from consumers, but for its group.
func (b *Broker) release(q *queue, e *entry) {
	if e.group == 0 {
		b.offer(q, e)
		return
	}
	b.setState(q, e, behind)
	b.promote(b.groupOf(e))
}

// offer makes an entry ready, and tells every cursor that has passed it.
func (b *Broker) offer(q *queue, e *entry) {
	b.setState(q, e, ready)
	if e.id > q.lanes[e.priority].cursor {
		q.unpassed |= 1 << e.priority
	} else {
		q.returned.add(q, offer{ref: e.ref()})
	}
	for _, t := range q.selecting {
		if e.id <= t.cursors[e.priority] {
			t.offers.add(q, offer{ref: e.ref()})
		}
	}
	if len(q.pickers) > 0 {
		b.callPickers(q, e)
	}
	b.stir(q)
}

// remove takes an entry out of its queue and out of the log.
func (b *Broker) remove(q *queue, e *entry) {
	old, x := *e, q.extra(e)
	q.setExtra(e, extra{})
	b.setState(q, e, gone)
	b.vacate(&q.lanes[old.priority], old.id)

	switch {
	case old.flags&stored != 0:
		b.journal.batch.Remove(old.loggedID(x.death))
	case old.flags&spilled != 0:
		b.journal.spill.Remove(old.id)
	}
	if old.flags&letterDeferred != 0 {
		x.death.endDeferral()
	}
	b.cache.release(old.body)
	if old.topic != 0 {
		b.topics.handles.items[old.topic].entries--
	}
	if x.key != "" {
		q.unindexKey(x.key, old.ref())
	}
	if x.due != nil {
		b.wall.stop(x.due)
	}
	if old.group != 0 {
		b.leave(b.groupOf(&old), old.ref())
	}
	if origin, standIn := b.standIn(x.death, old.priority); standIn != nil {
		b.remove(origin, standIn)
	}
}

func (q *queue) extra(e *entry) extra {
	if e.flags&hasExtra == 0 {
		return extra{}
	}
	return q.extras[e.id]
}

func (q *queue) setExtra(e *entry, x extra) {
	switch {
	case x != (extra{}):
		if q.extras == nil {
			q.extras = map[uint64]extra{}
		}
		q.extras[e.id] = x
		e.flags |= hasExtra
	case e.flags&hasExtra != 0:
		delete(q.extras, e.id)
		e.flags &^= hasExtra
	}
}

func (x extra) dueTime() int64 {
	if x.due == nil {
		return 0
	}
	return x.due.at
}

func (q *queue) indexKey(e *entry) {
	key := q.extra(e).key
	refs := q.keys[key]
	if refs == nil {
		if q.keys == nil {
			q.keys = map[string]*fifo[ref]{}
		}
		refs = &fifo[ref]{}
		q.keys[key] = refs
	}
	i, _ := slices.BinarySearchFunc(refs.items(), e.ref(), byDelivery)
	refs.insert(i, e.ref())
}

func (q *queue) unindexKey(key string, r ref) {
	refs := q.keys[key]
	i, _ := slices.BinarySearchFunc(refs.items(), r, byDelivery)
	if refs.delete(i); refs.len() == 0 {
		delete(q.keys, key)
	}
}
