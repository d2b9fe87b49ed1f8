package broker

import (
	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/journal"
)

// Some changes cannot be refused: a message expires, or a consumer's connection
// closes. When the disk has no space for the record of such a change, the change
// takes effect in memory, and its record is deferred until there is room. A crash
// before then undoes the change and loses no message:
//
//   - An entry's state falls back to the last one recorded, so it may forget failures or a retry delay.
//   - A dead letter is back in the queue where it died. Until its record is written,
//     the dead letter uses the log's entry of the message that died.
//   - A new queue is forgotten. It is recorded before its first persistent message is.

// deferredRecords lists what may have a deferred record. The flags of each queue and entry say whether it still has.
type deferredRecords struct {
	queues  container.FIFO[*queue]
	entries container.FIFO[queuedEntry]
	letters map[uint32]int // how many deferred dead letters the log has under each queue's number
	retry   container.Timer
}

type queuedEntry struct {
	queue *queue
	entry backlog.Ref
}

func (b *Broker) deferDefinition(q *queue) {
	b.deferred.queues.Push(q)
	b.retryDeferredLater()
}

// deferEntry sets one of the flags StateDeferred and LetterDeferred.
func (b *Broker) deferEntry(q *queue, e *backlog.Entry, flag backlog.Flags) {
	if !e.Has(backlog.StateDeferred | backlog.LetterDeferred) {
		b.deferred.entries.Push(queuedEntry{q, e.Ref()})
		b.retryDeferredLater()
	}
	e.Flags |= flag
}

// deferLetter hands the log's entry of the message that died over to its dead letter.
func (b *Broker) deferLetter(to *queue, letter *backlog.Entry, from *queue, died *backlog.Entry) {
	if died.Has(backlog.Stored) {
		death := to.messages.Death(letter)
		death.LoggedID, death.LoggedQueue = died.ID, from.number
		died.Flags &^= backlog.Stored
		b.deferred.countLetter(death)
	}
	b.deferEntry(to, letter, backlog.LetterDeferred)
}

// loggedID returns the id under which the log has a stored entry, which has that death.
func loggedID(e *backlog.Entry, death *backlog.Death) uint64 {
	if e.Has(backlog.LetterDeferred) {
		return death.LoggedID
	}
	return e.ID
}

func (d *deferredRecords) countLetter(death *backlog.Death) {
	if death.LoggedQueue == 0 {
		return // a start clears the entry away in any case
	}
	if d.letters == nil {
		d.letters = map[uint32]int{}
	}
	d.letters[death.LoggedQueue]++
}

// forgetLetter follows the writing or the removal of a deferred dead letter.
func (d *deferredRecords) forgetLetter(death *backlog.Death) {
	if d.letters[death.LoggedQueue] > 1 {
		d.letters[death.LoggedQueue]--
	} else {
		delete(d.letters, death.LoggedQueue)
	}
}

// checkRemovable refuses to remove a queue that the log still has some dead letters in.
// A start clears away the entries of a removed queue, so a crash would lose those.
func (d *deferredRecords) checkRemovable(q *queue) *protocol.Error {
	if d.letters[q.number] == 0 {
		return nil
	}
	return protocol.Errorf(protocol.StoreFull, "%s cannot be removed yet: the disk has had no room to record that %d of its messages "+
		"were dead-lettered; consume or delete those, or free some space", q.name, d.letters[q.number])
}

func (b *Broker) retryDeferredLater() {
	if !b.deferred.retry.IsSet() {
		b.steady.After(journal.RetryDelay, &b.deferred.retry)
	}
}

// writeDeferred writes a bounded number of deferred records, as far as there is room.
func (b *Broker) writeDeferred() {
	d := &b.deferred
	for range entriesPerStep {
		var written bool
		switch {
		case d.queues.Len() > 0:
			written = b.writeFirstDeferredDefinition()
		case d.entries.Len() > 0:
			written = b.writeFirstDeferredEntry()
		default:
			return
		}
		if !written {
			b.retryDeferredLater()
			return
		}
	}
	b.steady.After(0, &d.retry)
}

func (b *Broker) writeFirstDeferredDefinition() bool {
	if q := b.deferred.queues.Items()[0]; !q.removed {
		if !b.journal.Affords(journal.Room, b.definitionPrice(q.destination)) {
			return false
		}
		b.define(q)
	}
	b.deferred.queues.Drop(1)
	return true
}

func (b *Broker) writeFirstDeferredEntry() bool {
	first := b.deferred.entries.Items()[0]
	switch q, e := first.queue, first.queue.messages.Find(first.entry); {
	case e == nil:
	case e.Has(backlog.LetterDeferred):
		if !b.journal.Affords(journal.Room, b.deferredLetterPrice(q, e)) {
			return false
		}
		b.writeDeferredLetter(q, e)
	case e.Has(backlog.StateDeferred):
		if !b.journal.Affords(journal.Room, q.statePrice(e, "")) {
			return false
		}
		b.writeState(q, e)
	}
	b.deferred.entries.Drop(1)
	return true
}

// writeDeferredLetter records a dead letter, if its record is deferred.
func (b *Broker) writeDeferredLetter(q *queue, e *backlog.Entry) {
	if !e.Has(backlog.LetterDeferred) {
		return
	}
	death, wasStored := q.messages.Death(e), e.Has(backlog.Stored)
	e.Flags &^= backlog.LetterDeferred
	b.deferred.forgetLetter(death)
	b.writeCopy(q, e, death.LoggedID)
	if !wasStored {
		return
	}
	if origin, placeholder := b.placeholderOf(death, e.Priority); placeholder != nil {
		placeholder.Flags |= backlog.Stored
		b.writeState(origin, placeholder)
	} else {
		b.journal.Batch.Remove(death.LoggedID)
	}
}
