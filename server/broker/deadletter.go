package broker

import "github.com/wompmq/womp/protocol"

// maxReasonBytes bounds what each dead letter keeps in memory.
const maxReasonBytes = 2048

// temporaryDeadLetters takes what dies on temporary destinations, whose names are secrets.
const temporaryDeadLetters = deadLetterPrefix + "temporary"

// A death says where and why a dead letter died. It does not change.
type death struct {
	origin  string
	reason  string
	standIn uint64 // the held entry that it left there, if any
}

// bury moves an entry to its dead-letter queue.
func (b *Broker) bury(q *queue, e *entry, reason string) {
	d := &death{origin: q.name, reason: abridge(reason, maxReasonBytes)}
	source := q.destination
	if e.topic != 0 && q.subscription != nil {
		t := b.topics.handles.items[e.topic]
		source = t.destination
		if q.isPlainSubscription() {
			d.origin = t.name
		}
	}
	name := deadLetterPrefix + source.Name
	if isTemporary(source) {
		name = temporaryDeadLetters
	}
	hold := e.group != 0 && q.policy.HoldGroupOnDead && q.number != 0 && !q.retired
	if hold {
		d.standIn = e.id
	}
	q.totals.dead++
	b.totals.dead++
	letter := *e
	letter.expires = 0
	b.copyTo(b.ensureQueue(nil, protocol.Destination{Kind: protocol.Queue, Name: name}), q, &letter, d, 0)
	if !hold {
		b.remove(q, e)
		return
	}
	if x := q.extra(e); x.due != nil {
		b.wall.stop(x.due)
		x.due = nil
		q.setExtra(e, x)
	}
	e.expires, e.deliveries, e.failures = 0, 0, 0
	b.setState(q, e, held)
	b.groupOf(e).wait(e.ref())
	b.promote(b.groupOf(e))
	b.save(q, e)
}

// abridge cuts a text at a character's edge.
func abridge(s string, maxBytes int) string {
	for i := range s {
		if i > maxBytes {
			return s[:i] + "…"
		}
	}
	return s
}

// copyTo gives a queue a new entry for the message of e, with a clean record.
// The caller removes e in the same step, which makes the move atomic.
func (b *Broker) copyTo(to, from *queue, e *entry, d *death, due int64) {
	x, group := extra{key: from.extra(e).key, death: d}, ""
	if e.group != 0 {
		group = b.groupOf(e).name
	}
	moved := entry{
		id: b.ids.take(), message: e.message, timestamp: e.timestamp, expires: e.expires,
		size: e.size, body: e.body, priority: e.priority, flags: e.flags&^hasExtra | fenced,
	}
	if to.subscription != nil {
		moved.topic = b.topicOfReturn(to, from, e).handle
	}
	b.cache.share(e.body)
	switch {
	case e.flags&stored != 0:
		b.journal.batch.Link(moved.id, e.id, to.number, nil)
	case e.flags&spilled != 0:
		b.journal.spill.Link(moved.id, e.id, 0, nil)
	case e.flags&persistent != 0:
		// It comes from a queue that was not stored, and from here on it is.
		moved.flags |= stored
		b.record = appendMeta(b.record[:0], &moved, x.key, group, 0)
		b.journal.batch.Put(moved.id, b.record, b.cache.content(e), []uint32{to.number})
	}
	if moved.flags&stored != 0 {
		b.journal.promise()
	}
	b.save(to, b.admit(to, &moved, x, group, due))
}

// topicOfReturn names the topic that a message moved into a subscription is delivered from.
func (b *Broker) topicOfReturn(to, from *queue, e *entry) *topic {
	if e.topic != 0 {
		return b.topics.handles.items[e.topic]
	}
	if from.isDeadLetterQueue() {
		d := protocol.Destination{Kind: protocol.Topic, Name: from.destination.Name[len(deadLetterPrefix):]}
		if to.subscription.covers(d) {
			return b.topic(d)
		}
	}
	return b.topic(to.subscription.topics[0])
}

// standIn returns the entry that holds a dead letter's group up, if it is still there.
func (b *Broker) standIn(d *death, priority uint8) (*queue, *entry) {
	if d == nil || d.standIn == 0 {
		return nil, nil
	}
	if q := b.lookUp(d.place()); q != nil {
		if e := q.find(ref{d.standIn, priority}); e != nil && e.state == held {
			return q, e
		}
	}
	return nil, nil
}

func (d *death) place() protocol.Destination { return parseStored(d.origin) }
