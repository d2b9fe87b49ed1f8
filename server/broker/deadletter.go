package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/journal"
)

// planDeath returns the dead-letter queue of an entry, and the death that the entry would have there.
func (b *Broker) planDeath(q *queue, e *backlog.Entry, reason string) (protocol.Destination, *backlog.Death) {
	death := &backlog.Death{Origin: q.name, Reason: backlog.ShortenReason(reason)}
	source := q.destination
	if e.Topic != 0 && q.subscription != nil {
		t := b.topics.of(e)
		source = t.destination
		if !q.subscription.durable {
			death.Origin = t.name
		}
	}
	if e.Group != 0 && q.policy.HoldGroupOnDead && q.number != 0 && !q.removed {
		death.Placeholder = e.ID
	}
	return dest.DeadLetterQueue(source), death
}

// deadLetter moves an entry to its dead-letter queue. If the fund cannot pay for the record of that, the record is deferred.
func (b *Broker) deadLetter(q *queue, e *backlog.Entry, reason string, fund journal.Fund) {
	destination, death := b.planDeath(q, e, reason)
	paid := b.journal.Affords(fund, b.deadLetterPrice(q, e, destination, death))
	q.totals.dead++
	b.usage.totals.dead++
	unexpiring := *e
	unexpiring.Expires = 0
	to, _ := b.ensureQueue(destination, nil)
	letter := b.copyEntry(to, q, &unexpiring, death, 0)
	if paid {
		b.writeCopy(to, letter, e.ID)
	} else {
		b.deferLetter(to, letter, q, e)
	}
	if death.Placeholder == 0 {
		q.remove(e)
		return
	}
	// The entry stays behind as a placeholder, which holds up its group until the dead letter is moved back or removed.
	q.messages.CancelDelay(e)
	e.Expires, e.Deliveries, e.Failures = 0, 0, 0
	q.messages.SetState(e, backlog.Held)
	q.updateCharge(e)
	g := q.groupOf(e)
	g.addWaiting(e.Ref())
	g.update()
	b.writeState(q, e)
	q.endRedelivery(e.ID)
}

// deadLetterUnselectable dead-letters a message on which a consumer's selector could not be evaluated.
func (b *Broker) deadLetterUnselectable(q *queue, e *backlog.Entry, failure *protocol.Error, fund journal.Fund) {
	if viewer := q.viewer(); viewer != nil {
		viewer.reportUnselectable(q, e, failure)
		return
	}
	b.logger.Warn("dead-lettering a message on which a selector cannot be evaluated", "destination", q.name, "cause", failure.Text)
	b.deadLetter(q, e, failure.Error(), fund)
}

// copyEntry gives a queue a new entry for the message of e, with no deliveries or failures.
// In the same step the caller records the copy and removes e, which makes the move atomic.
func (b *Broker) copyEntry(to, from *queue, e *backlog.Entry, death *backlog.Death, due int64) *backlog.Entry {
	copied := backlog.Entry{
		ID: b.ids.Take(), Message: e.Message, Timestamp: e.Timestamp, Expires: e.Expires, Size: e.Size, Body: e.Body, Priority: e.Priority,
		Flags: e.Flags&(backlog.Persistent|backlog.Stored|backlog.Spilled) | backlog.Fenced,
	}
	if to.subscription != nil {
		copied.Topic = b.topicAfterMove(to, from, e).handle
	}
	b.backlogs.Cache.Share(e.Body)
	if e.Has(backlog.Spilled) {
		b.journal.Spill.Link(copied.ID, e.ID, 0, nil)
	}
	to.charge(&copied, b.quotas.Sender(e.ID))
	return to.add(&copied, from.messages.Key(e), death, from.groupName(e), due)
}

// topicAfterMove returns the topic that a message is delivered from once it is moved into a subscription.
func (b *Broker) topicAfterMove(to, from *queue, e *backlog.Entry) *topic {
	if e.Topic != 0 {
		return b.topics.of(e)
	}
	if from.isDeadLetterQueue() {
		d := protocol.Destination{Kind: protocol.Topic, Name: from.destination.Name[len(dest.DeadLetterPrefix):]}
		if to.subscription.covers(d) {
			return b.topic(d)
		}
	}
	return b.topic(to.subscription.topics[0])
}

// placeholderOf returns the entry that holds up a dead letter's group, if it is still there. The death may be nil.
func (b *Broker) placeholderOf(death *backlog.Death, priority uint8) (*queue, *backlog.Entry) {
	if death == nil || death.Placeholder == 0 {
		return nil, nil
	}
	if q := b.findQueue(dest.ParseStored(death.Origin)); q != nil {
		if e := q.messages.Find(backlog.Ref{ID: death.Placeholder, Priority: priority}); e != nil && e.State() == backlog.Held {
			return q, e
		}
	}
	return nil, nil
}
