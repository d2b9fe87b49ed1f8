package broker

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
)

// These functions write the records that keep a large commit atomic in a crash, and read them at the next start.

// open marks the transaction in the log as not yet committed.
func (c *largeCommit) open() *protocol.Error {
	if c.opened {
		return nil
	}
	w := c.broker.journal
	if err := w.CheckPrice(c.fund(), record.CommitPrice()); err != nil {
		return err
	}
	if err := w.RequireFormat(store.SkippableFieldsFormat, "a prepared or very large transaction"); err != nil {
		return err
	}
	w.Batch.Set(record.CommitKey(c.id), "open")
	c.opened = true
	return nil
}

// eachAcknowledgedPart lists, in parts, the log's entries that go when the transaction's deliveries are acknowledged.
func (c *largeCommit) eachAcknowledgedPart(visit func(*record.CommitPart) *protocol.Error) *protocol.Error {
	b, acked := c.broker, c.transaction.acked
	for len(acked) > 0 {
		var part record.CommitPart
		n := min(len(acked), b.meter.Piece())
		for _, d := range acked[:n] {
			part.Acknowledged = d.appendLoggedIDs(part.Acknowledged)
		}
		acked = acked[n:]
		b.meter.Charge(n)
		if len(part.Acknowledged) > 0 {
			if err := visit(&part); err != nil {
				return err
			}
		}
		if err := c.goOn(); err != nil {
			return err
		}
	}
	return nil
}

// appendLoggedIDs appends every id under which the log has the delivery's message, or may come to have it.
func (d *delivery) appendLoggedIDs(ids []uint64) []uint64 {
	e := d.findEntry()
	if e == nil || !e.Has(backlog.Persistent) || d.queue.number == 0 {
		return ids
	}
	death := d.queue.messages.Death(e)
	if e.Has(backlog.LetterDeferred) && death.LoggedID != 0 {
		ids = append(ids, death.LoggedID)
	}
	if _, placeholder := d.queue.broker.placeholderOf(death, e.Priority); placeholder != nil {
		ids = append(ids, placeholder.ID)
	}
	return append(ids, e.ID)
}

func (c *largeCommit) recordPart(part *record.CommitPart) {
	c.broker.journal.Batch.Set(record.CommitPartKey(c.id, c.parts), part.Encode())
	c.parts++
}

func (c *largeCommit) forgetParts() {
	for part := range c.parts {
		c.spend(4)
		c.broker.journal.Batch.Unset(record.CommitPartKey(c.id, part))
	}
}

// interruptedCommits is the large commits that were under way when the broker last stopped.
type interruptedCommits struct {
	open  map[string]bool              // the ids of those that had not committed
	parts map[string]record.CommitPart // by ID/NUMBER

	uncommitted  []record.CommitPart // in order of their entries' ids
	acknowledged map[uint64]bool
}

func (ic *interruptedCommits) restoreOpen(id string) {
	if ic.open == nil {
		ic.open = map[string]bool{}
	}
	ic.open[id] = true
}

func (ic *interruptedCommits) restorePart(name, value string) (err error) {
	if ic.parts == nil {
		ic.parts = map[string]record.CommitPart{}
	}
	ic.parts[name], err = record.DecodeCommitPart(value)
	return err
}

// finishRestore follows the last value. It undoes or finishes the commits, except for their entries, in the batch of the start.
func (ic *interruptedCommits) finishRestore(b *Broker) {
	ic.acknowledged = map[uint64]bool{}
	for _, name := range slices.Sorted(maps.Keys(ic.parts)) {
		part := ic.parts[name]
		b.journal.Batch.Unset(record.KeyCommitPart + name)
		if id, _, _ := strings.Cut(name, "/"); !ic.open[id] {
			for _, entry := range part.Acknowledged {
				ic.acknowledged[entry] = true
			}
			continue
		}
		if part.EndID > part.FirstID {
			ic.uncommitted = append(ic.uncommitted, part)
		}
		for _, key := range part.DuplicateKeys {
			b.duplicates.Remove(key)
		}
	}
	slices.SortFunc(ic.uncommitted, func(x, y record.CommitPart) int { return cmp.Compare(x.EndID, y.EndID) })
	for _, id := range slices.Sorted(maps.Keys(ic.open)) {
		b.journal.Batch.Unset(record.KeyCommit + id)
	}
}

// removes reports whether a stored entry was never committed, or was acknowledged by a transaction that was.
func (ic *interruptedCommits) removes(id uint64) bool {
	i, _ := slices.BinarySearchFunc(ic.uncommitted, id+1, func(p record.CommitPart, end uint64) int { return cmp.Compare(p.EndID, end) })
	return i < len(ic.uncommitted) && ic.uncommitted[i].FirstID <= id || ic.acknowledged[id]
}
