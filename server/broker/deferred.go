package broker

import (
	"time"

	"github.com/wompmq/womp/protocol"
)

// Some changes cannot be refused: a message expires, a consumer's connection
// closes. When the disk has no space for the record of such a change, the change
// takes effect in memory, and its record is deferred until there is room. A crash
// before then undoes the change and loses no message:
//
//   - An entry's state falls back to the last one recorded, so it may forget failures or a retry delay.
//   - A dead letter is back in the queue where it died. Until its record is written,
//     the dead letter uses the log's entry of the message that died.
//   - A new queue is forgotten. It is recorded before its first persistent message is.

// roomRetryDelay is how often whatever waits for disk space looks for it.
const roomRetryDelay = 100 * time.Millisecond

// deferredRecords lists what may have a deferred record. The flags of each queue and entry say whether it still has.
type deferredRecords struct {
	queues  fifo[*queue]
	entries fifo[queuedEntry]
	retry   timer
}

type queuedEntry struct {
	queue *queue
	entry ref
}

func (b *Broker) deferDefinition(q *queue) {
	b.deferred.queues.push(q)
	b.retryDeferredLater()
}

// deferEntry sets one of the flags stateDeferred and letterDeferred.
func (b *Broker) deferEntry(q *queue, e *entry, flag entryFlags) {
	if e.flags&(stateDeferred|letterDeferred) == 0 {
		b.deferred.entries.push(queuedEntry{q, e.ref()})
		b.retryDeferredLater()
	}
	e.flags |= flag
}

func (b *Broker) retryDeferredLater() {
	if !b.deferred.retry.isSet() {
		b.after(roomRetryDelay, &b.deferred.retry)
	}
}

// writeDeferred writes a bounded number of deferred records, as far as there is room.
func (b *Broker) writeDeferred() {
	d := &b.deferred
	for range entriesPerStep {
		var written bool
		switch {
		case d.queues.len() > 0:
			written = b.writeFirstDeferredDefinition()
		case d.entries.len() > 0:
			written = b.writeFirstDeferredEntry()
		default:
			return
		}
		if !written {
			b.retryDeferredLater()
			return
		}
	}
	b.after(0, &d.retry)
}

func (b *Broker) writeFirstDeferredDefinition() bool {
	if q := b.deferred.queues.items()[0]; !q.retired {
		if !b.journal.affords(fromRoom, b.definitionPrice(q.destination)) {
			return false
		}
		b.define(q)
	}
	b.deferred.queues.drop(1)
	return true
}

func (b *Broker) writeFirstDeferredEntry() bool {
	first := b.deferred.entries.items()[0]
	q := first.queue
	switch e := q.find(first.entry); {
	case e == nil:
	case e.flags&letterDeferred != 0:
		if !b.journal.affords(fromRoom, b.deferredLetterPrice(q, e)) {
			return false
		}
		b.writeDeferredLetter(q, e)
	case e.flags&stateDeferred != 0:
		if !b.journal.affords(fromRoom, statePrice(b.stateTextBytes(q, e))) {
			return false
		}
		b.writeState(q, e)
	}
	b.deferred.entries.drop(1)
	return true
}

// deferLetter hands the log's entry of the message that died over to its dead letter.
func (b *Broker) deferLetter(to *queue, letter *entry, from *queue, died *entry) {
	if died.flags&stored != 0 {
		d := to.extra(letter).death
		d.loggedID, d.loggedIn = died.id, from
		from.deferredLetters++
		died.flags &^= stored
	}
	b.deferEntry(to, letter, letterDeferred)
}

// loggedID returns the id under which the log has a stored entry, which has that death.
func (e *entry) loggedID(d *death) uint64 {
	if e.flags&letterDeferred != 0 {
		return d.loggedID
	}
	return e.id
}

// endDeferral follows the writing or the removal of a dead letter whose record was deferred.
func (d *death) endDeferral() {
	if d.loggedIn != nil {
		d.loggedIn.deferredLetters--
		d.loggedIn = nil
	}
}

// deferredLetterPrice is the price of writeDeferredLetter.
func (b *Broker) deferredLetterPrice(q *queue, e *entry) int64 {
	if e.flags&letterDeferred == 0 {
		return 0
	}
	d := q.extra(e).death
	price := b.copyPrice(q.destination, q, e, d.textBytes())
	if origin, standIn := b.standIn(d, e.priority); standIn != nil {
		price += statePrice(b.stateTextBytes(origin, standIn))
	}
	return price
}

// writeDeferredLetter records a dead letter, if its record is deferred.
func (b *Broker) writeDeferredLetter(q *queue, e *entry) {
	if e.flags&letterDeferred == 0 {
		return
	}
	d, wasStored := q.extra(e).death, e.flags&stored != 0
	e.flags &^= letterDeferred
	d.endDeferral()
	b.recordCopy(q, e, d.loggedID)
	if !wasStored {
		return
	}
	if origin, standIn := b.standIn(d, e.priority); standIn != nil {
		standIn.flags |= stored
		b.writeState(origin, standIn)
	} else {
		b.journal.batch.Remove(d.loggedID)
	}
}

// checkNoDeferredLetters refuses to remove a queue that the log still has some dead letters in.
// A start clears away the entries of a removed queue, so a crash would lose those.
func (q *queue) checkNoDeferredLetters() *protocol.Error {
	if q.deferredLetters == 0 {
		return nil
	}
	return protocol.Errorf(protocol.StoreFull, "%s cannot be removed yet: the disk has had no room to record that %d of its messages "+
		"were dead-lettered; consume or delete those, or free some space", q.name, q.deferredLetters)
}
