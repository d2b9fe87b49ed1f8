package broker

import "github.com/wompmq/womp/protocol"

// maxReasonBytes bounds what each dead letter keeps in memory.
const maxReasonBytes = 2048

// temporaryDeadLetters takes what dies on temporary destinations, whose names are secrets.
const temporaryDeadLetters = deadLetterPrefix + "temporary"

// A death says where and why a dead letter died. Only loggedIn changes, which no job reads.
type death struct {
	origin  string
	reason  string
	standIn uint64 // the held entry that it left there, if any

	// If the dead letter's record was deferred, the log had it under this id, in this queue.
	loggedID uint64
	loggedIn *queue
}

func deadLetterQueueOf(source protocol.Destination) protocol.Destination {
	if isTemporary(source) {
		return protocol.Destination{Kind: protocol.Queue, Name: temporaryDeadLetters}
	}
	return protocol.Destination{Kind: protocol.Queue, Name: deadLetterPrefix + source.Name}
}

// planDeath returns the dead-letter queue of an entry, and the death that it would have there.
func (b *Broker) planDeath(q *queue, e *entry, reason string) (protocol.Destination, *death) {
	d := &death{origin: q.name, reason: abridge(reason, maxReasonBytes)}
	source := q.destination
	if e.topic != 0 && q.subscription != nil {
		t := b.topics.handles.items[e.topic]
		source = t.destination
		if q.isPlainSubscription() {
			d.origin = t.name
		}
	}
	if e.group != 0 && q.policy.HoldGroupOnDead && q.number != 0 && !q.retired {
		d.standIn = e.id
	}
	return deadLetterQueueOf(source), d
}

// bury moves an entry to its dead-letter queue. If the fund cannot pay for the record of that, the record is deferred.
func (b *Broker) bury(q *queue, e *entry, reason string, f fund) {
	destination, d := b.planDeath(q, e, reason)
	paid := b.journal.affords(f, b.deadLetterPrice(q, e, destination, d))
	q.totals.dead++
	b.totals.dead++
	unexpiring := *e
	unexpiring.expires = 0
	to := b.ensureQueue(nil, destination)
	letter := b.copyTo(to, q, &unexpiring, d, 0)
	if paid {
		b.recordCopy(to, letter, e.id)
	} else {
		b.deferLetter(to, letter, q, e)
	}
	if d.standIn == 0 {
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
	b.writeState(q, e)
}

// burySelectorFailure dead-letters a message that a consumer's selector could not be evaluated on.
func (b *Broker) burySelectorFailure(q *queue, e *entry, failure *protocol.Error, f fund) {
	b.logger.Warn("dead-lettering a message on which a selector cannot be evaluated", "destination", q.name, "cause", failure.Text)
	b.bury(q, e, failure.Error(), f)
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

// copyTo gives a queue a new entry for the message of e, with a clean record. In the same
// step the caller records the copy and removes e, which makes the move atomic.
func (b *Broker) copyTo(to, from *queue, e *entry, d *death, due int64) *entry {
	moved := entry{
		id: b.ids.take(), message: e.message, timestamp: e.timestamp, expires: e.expires,
		size: e.size, body: e.body, priority: e.priority, flags: e.flags&(persistent|stored|spilled) | fenced,
	}
	if to.subscription != nil {
		moved.topic = b.topicOfReturn(to, from, e).handle
	}
	b.cache.share(e.body)
	if e.flags&spilled != 0 {
		b.journal.spill.Link(moved.id, e.id, 0, nil)
	}
	return b.admit(to, &moved, extra{key: from.extra(e).key, death: d}, b.groupName(e), due)
}

// recordCopy tells the log of an entry that copyTo made from the entry sourceID.
func (b *Broker) recordCopy(q *queue, e *entry, sourceID uint64) {
	if e.flags&persistent == 0 {
		return
	}
	b.define(q)
	if e.flags&stored != 0 {
		b.journal.batch.Link(e.id, sourceID, q.number, nil)
	} else {
		// It comes from a queue that was not stored, and from here on it is.
		e.flags |= stored
		b.record = appendMeta(b.record[:0], e, q.extra(e).key, b.groupName(e), 0)
		b.journal.batch.Put(e.id, b.record, b.cache.content(e), []uint32{q.number})
	}
	b.journal.promise()
	b.writeState(q, e)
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
