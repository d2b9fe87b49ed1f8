package broker

import (
	"maps"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// del runs DEL.
func (b *Broker) del(req *request, r *protocol.Request) *protocol.Error {
	c, remove := req.conn, r.Flags.Has(protocol.FlagRemove)
	ds, err := dest.ParseNames(nil, strings.Clone(r.Destination), &b.config.Limits.Limits)
	if err != nil {
		return err
	}
	for _, d := range ds {
		if err := b.checkDelete(c, d, remove); err != nil {
			return err
		}
	}
	if remove {
		if err := b.checkNoDeferredLetters(ds); err != nil {
			return err
		}
	}
	op, err := b.newBulkOperation(req, r, ds)
	if err != nil {
		return err
	}
	if remove && !op.takesAll() {
		return protocol.Errorf(protocol.BadHeader, "remove deletes the whole queue, so it takes no key, message-id or selector")
	}
	inFlight := map[uint64]queuedEntry{}
	op.visit = func(q *queue, e *backlog.Entry) bool {
		switch s := e.State(); {
		case s == backlog.Uncommitted:
		case s == backlog.InFlight:
			inFlight[e.ID] = queuedEntry{q, e.Ref()}
		case s != backlog.Held || op.takesAll():
			op.count += q.delete(e)
		}
		return true
	}
	reply := func() *protocol.Error {
		if remove {
			// Messages may have been dead-lettered during the purge.
			if err := b.checkNoDeferredLetters(ds); err != nil {
				return err
			}
			for _, d := range ds {
				b.removePurged(c, d)
			}
		}
		req.awaitAllRecords()
		req.reply(&protocol.Reply{Count: protocol.Some(op.count)}, 0)
		return nil
	}
	op.finish = func() *protocol.Error {
		req.awaitTask(func(t *task) { op.count += t.deleteInFlight(inFlight) }, reply)
		return nil
	}
	return op.proceed()
}

// delete removes an entry, and returns 1 if DEL counts it.
func (q *queue) delete(e *backlog.Entry) (count int) {
	if e.State().Visible() {
		count = 1
	}
	q.remove(e)
	return count
}

// deleteInFlight deletes entries that were in flight, ends their deliveries, and returns how many were still there.
// A delivery that a transaction has acknowledged stays until the transaction ends, and then does nothing.
// A prepared branch keeps its messages too.
func (t *task) deleteInFlight(entries map[uint64]queuedEntry) (count int) {
	b := t.broker
	for _, in := range entries {
		t.spend(1)
		t.lock(in.queue) // so that none of them gets a new delivery
	}
	for _, d := range b.deliveries.all.Slots() {
		if len(entries) == 0 {
			break
		}
		if d.serial != 0 && entries[d.entry.ID].queue == d.queue {
			delete(entries, d.entry.ID)
			if e := d.findEntry(); e != nil && !d.isInDoubt() {
				count += d.queue.delete(e)
			}
			if d.transaction == nil {
				b.endDelivery(d)
			}
		}
		t.spend(1)
	}
	for _, id := range slices.Sorted(maps.Keys(entries)) { // their deliveries ended meanwhile
		t.spend(1)
		if in := entries[id]; in.queue.messages.Find(in.entry) != nil {
			count += in.queue.delete(in.queue.messages.Find(in.entry))
		}
	}
	return count
}

func (b *Broker) checkDelete(c *Conn, d protocol.Destination, remove bool) *protocol.Error {
	if err := b.checkRight(c, auth.Admin, d); err != nil || !remove {
		return err
	}
	if dest.IsTemporary(d) {
		return c.checkUnused(d)
	}
	switch q := b.findQueue(d); {
	case q == nil:
	case q.subscription != nil && (q.bindings.Len() > 0 || q.subscription.relay.InUse()):
		return protocol.Errorf(protocol.InUse, "%s has a consumer, so it cannot be removed", d)
	case q.subscription == nil && q.branches > 0:
		return protocol.Errorf(protocol.InUse, "%s has messages of a prepared XA transaction, so it cannot be removed; womp transactions lists those", d)
	}
	return nil
}

func (b *Broker) checkNoDeferredLetters(ds []protocol.Destination) *protocol.Error {
	for _, d := range ds {
		if q := b.findQueue(d); q != nil {
			if err := b.deferred.checkRemovable(q); err != nil {
				return err
			}
		}
	}
	return nil
}

// removePurged removes a destination after its purge. A queue stays if it has been sent
// to meanwhile, or if a consumer names it, because it would be created again at once.
func (b *Broker) removePurged(c *Conn, d protocol.Destination) {
	if dest.IsTemporary(d) {
		if b.ownerOf(d) == c {
			b.removeTemporary(c, d)
		}
		return
	}
	q := b.findQueue(d)
	if q == nil || q.subscription == nil && q.lenWithUncommitted() > 0 {
		return
	}
	for bound := range q.bindings.All {
		if q.subscription != nil || slices.Contains(bound.consumer.sources, d) {
			return
		}
	}
	b.removeQueue(q)
}
