package broker

import (
	"strconv"

	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/record"
)

// These functions tell the log of queues and entries. Package record defines the stored form.
// A function named write takes its record to be paid for. One named save pays, or defers the record.

// key returns the key of the value that defines a queue or a durable subscription.
func (q *queue) key() string {
	if q.subscription != nil {
		return record.KeySubscription + strconv.FormatUint(uint64(q.number), 10)
	}
	return record.KeyQueue + strconv.FormatUint(uint64(q.number), 10)
}

// define writes that a queue exists, unless the log knows that already.
func (b *Broker) define(q *queue) {
	if q.undefined {
		q.undefined = false
		b.writeQueueNumber()
		b.journal.Batch.Set(q.key(), record.Queue{Name: q.destination.Name, Creator: q.creator.User()}.Encode())
	}
}

// writeQueueNumber sees to it that no recorded number is used twice, so that the
// entries of a removed queue can be cleared away at leisure.
func (b *Broker) writeQueueNumber() {
	b.journal.Batch.Set(record.KeyQueueNumber, strconv.FormatUint(uint64(b.queues.lastNumber), 10))
}

func (b *Broker) writeSubscription(q *queue) {
	if q.subscription.durable {
		b.journal.Batch.Set(q.key(), q.subscription.stored().Encode())
	}
}

func (s *subscription) stored() *record.Subscription {
	return &record.Subscription{
		ClientID: s.clientID, Name: s.name, Topics: dest.Strings(s.topics), Selector: s.selectorText, NoLocal: s.noLocal, Shared: s.shared, Owner: s.owner,
	}
}

// writeMessage stores a content for entries like e, one in each of the queues, with ids that run up from firstID.
// It completes the meta with what e says.
func (b *Broker) writeMessage(firstID uint64, e *backlog.Entry, meta *record.Meta, content string, queues []uint32) {
	meta.Message, meta.Timestamp, meta.Expires, meta.Priority = e.Message, e.Timestamp, e.Expires, e.Priority
	meta.Headers = record.ChecksumHeaders(content, e.Message)
	b.buffers.record = meta.Append(b.buffers.record[:0])
	b.journal.Batch.Put(firstID, b.buffers.record, content, queues)
	b.meter.ChargeBytes(len(content))
}

// metaOf returns the meta for writeMessage, for an entry that has had no record so far.
func (q *queue) metaOf(e *backlog.Entry) *record.Meta {
	return &record.Meta{Key: q.messages.Key(e), Group: q.groupName(e), Sender: q.broker.quotas.Sender(e.ID).User()}
}

// writeCopy tells the log of an entry that copyEntry made from the entry sourceID.
func (b *Broker) writeCopy(q *queue, e *backlog.Entry, sourceID uint64) {
	if !e.Has(backlog.Persistent) {
		return
	}
	b.define(q)
	if e.Has(backlog.Stored) {
		b.journal.Batch.Link(e.ID, sourceID, q.number, nil)
	} else {
		// The message comes from a queue that is not stored. From here on, it is stored.
		e.Flags |= backlog.Stored
		b.writeMessage(e.ID, e, q.metaOf(e), b.backlogs.Cache.Content(e), []uint32{q.number})
	}
	b.journal.RequestSync()
	b.writeState(q, e)
}

func (b *Broker) saveState(q *queue, e *backlog.Entry) {
	switch {
	case !e.Has(backlog.Stored) || e.Has(backlog.LetterDeferred):
	case b.journal.Affords(journal.Headroom, q.statePrice(e, "")):
		b.writeState(q, e)
	default:
		b.deferEntry(q, e, backlog.StateDeferred)
	}
}

func (b *Broker) writeState(q *queue, e *backlog.Entry) { b.writeTransferState(q, e, "", 0) }

// writeTransferState is writeState for an entry that is in doubt with another broker, unless the label is empty.
func (b *Broker) writeTransferState(q *queue, e *backlog.Entry, label string, ticket uint64) {
	e.Flags &^= backlog.StateDeferred | backlog.InDoubt
	if !e.Has(backlog.Stored) {
		return
	}
	if label != "" {
		e.Flags |= backlog.InDoubt
	}
	b.mark(q, e, record.State{Due: q.messages.Due(e), Transfer: label, Ticket: ticket})
}

// writeFirstState is writeState for a new, stored entry, whose delay may not have begun yet.
func (b *Broker) writeFirstState(q *queue, e *backlog.Entry, due int64) {
	b.mark(q, e, record.State{Due: due})
}

// mark completes a state with what the entry says, and writes it.
func (b *Broker) mark(q *queue, e *backlog.Entry, state record.State) {
	state.Deliveries, state.Failures, state.Expires, state.Held = e.Deliveries, e.Failures, e.Expires, e.State() == backlog.Held
	if e.Topic != 0 {
		state.Topic = b.topics.of(e).name
	}
	if death := q.messages.Death(e); death != nil {
		state.Origin, state.Reason, state.Placeholder = death.Origin, death.Reason, death.Placeholder
	}
	b.buffers.record = state.Append(b.buffers.record[:0])
	b.journal.Batch.Mark(e.ID, b.buffers.record)
	b.meter.Charge(stateWork)
}
