package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/route"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
)

// These functions give the most that a change costs on disk. Package journal says how a price is paid.

// statePrice is the price of recording the present state of e, with the label of a transfer if there is one.
func (q *queue) statePrice(e *backlog.Entry, label string) int64 {
	textBytes := q.messages.Death(e).TextBytes() + len(label)
	if e.Topic != 0 {
		textBytes += len(q.broker.topics.of(e).name)
	}
	return record.StatePrice(textBytes)
}

// copyPrice is the price of giving a queue a new entry for the message of e, with that much text in its state.
func (b *Broker) copyPrice(to protocol.Destination, from *queue, e *backlog.Entry, textBytes int) int64 {
	if !e.Has(backlog.Persistent) {
		return 0
	}
	price := b.definitionPrice(to) + record.StatePrice(textBytes)
	if e.Has(backlog.Stored) {
		return price + store.LinkPrice
	}
	return price + record.ContentPrice(int(e.Size), from.messages.Key(e), from.groupName(e)) + store.EntryPrice +
		record.SenderPrice(b.quotas.Sender(e.ID).User())
}

// deadLetterPrice is the price of dead-lettering e. It includes the state of a placeholder.
func (b *Broker) deadLetterPrice(q *queue, e *backlog.Entry, to protocol.Destination, death *backlog.Death) int64 {
	price := b.copyPrice(to, q, e, death.TextBytes())
	if death.Placeholder != 0 && e.Has(backlog.Stored) {
		price += q.statePrice(e, "")
	}
	return price
}

// placeholderPrice is the price of recording the state of a dead letter's placeholder, if it has one.
func (b *Broker) placeholderPrice(q *queue, letter *backlog.Entry) int64 {
	if origin, placeholder := b.placeholderOf(q.messages.Death(letter), letter.Priority); placeholder != nil {
		return origin.statePrice(placeholder, "")
	}
	return 0
}

// deferredLetterPrice is the price of writeDeferredLetter.
func (b *Broker) deferredLetterPrice(q *queue, e *backlog.Entry) int64 {
	if !e.Has(backlog.LetterDeferred) {
		return 0
	}
	return b.copyPrice(q.destination, q, e, q.messages.Death(e).TextBytes()) + b.placeholderPrice(q, e)
}

// movePrice is the price of moveEntry.
func (b *Broker) movePrice(from *queue, e *backlog.Entry, to protocol.Destination) int64 {
	textBytes := from.messages.Death(e).TextBytes()
	if to.Kind == protocol.Subscription {
		textBytes += len(b.topicAfterMove(b.findQueue(to), from, e).name)
	}
	return b.deferredLetterPrice(from, e) + b.copyPrice(to, from, e, textBytes) + b.placeholderPrice(from, e)
}

// rejectionPrice is the price of dead-lettering a delivery. A consumer that asks for
// that is told OK only once it is recorded, so those records cannot be deferred.
func (b *Broker) rejectionPrice(d *delivery, reason string) int64 {
	q, e := d.queue, d.findEntry()
	if e == nil || q.remote != nil || q.isDeadLetterQueue() {
		return 0
	}
	to, death := b.planDeath(q, e, reason)
	return b.deadLetterPrice(q, e, to, death)
}

// definitionPrice is the price of recording that a queue exists. It is 0 once that is recorded.
func (b *Broker) definitionPrice(d protocol.Destination) int64 {
	if q := b.queues.byName.Get(d); d.Kind != protocol.Queue || q != nil && !q.undefined {
		return 0
	}
	return record.QueuePrice(d.Name) + record.CreatorPrice(b.quotas.CreatorBytes())
}

// fedQueuesPrice is the price of the records that a consumer of these sources must wait for. A queue that
// a virtual topic feeds must outlive a crash even while it is empty, or it would miss later publications.
func (b *Broker) fedQueuesPrice(sources []protocol.Destination) (price int64) {
	fed := false
	for _, d := range sources {
		if definition := b.definitionPrice(d); definition > 0 && !d.IsPattern() {
			price += definition
			fed = fed || route.VirtualTopics(b.config.VirtualTopics).MayBeFed(d)
		}
	}
	if !fed {
		return 0
	}
	return price
}

// price is the price of recording a subscription, be it new or changed.
func (s *subscription) price() int64 {
	if !s.durable {
		return 0
	}
	return s.stored().Price()
}
