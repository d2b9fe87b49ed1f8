package broker

import (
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
	deletedInFlight := false
	op.visit = func(q *queue, e *backlog.Entry) bool {
		if e.State().Visible() {
			op.count++
		}
		if e.State() != backlog.Held || op.takesAll() {
			deletedInFlight = deletedInFlight || e.State() == backlog.InFlight
			q.remove(e)
		}
		return true
	}
	op.afterRun = func(q *queue) {
		if deletedInFlight {
			b.endDeletedDeliveries(q)
			deletedInFlight = false
		}
	}
	op.finish = func() *protocol.Error {
		if remove {
			// Messages may have been dead-lettered during the purge.
			if err := b.checkNoDeferredLetters(ds); err != nil {
				return err
			}
			for _, d := range ds {
				b.removePurged(c, d)
			}
			req.awaitAllRecords()
		}
		req.reply(&protocol.Reply{Count: protocol.Some(op.count)}, 0)
		return nil
	}
	return op.proceed()
}

func (b *Broker) checkDelete(c *Conn, d protocol.Destination, remove bool) *protocol.Error {
	if err := b.checkRight(c, auth.Admin, d); err != nil || !remove {
		return err
	}
	if dest.IsTemporary(d) {
		return c.checkUnused(d)
	}
	if q := b.findQueue(d); q != nil && q.subscription != nil && (q.bindings.Len() > 0 || q.subscription.relay.InUse()) {
		return protocol.Errorf(protocol.InUse, "%s has a consumer, so it cannot be removed", d)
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
	if q == nil || q.subscription == nil && q.messages.Len() > 0 {
		return
	}
	for bound := range q.bindings.All {
		if q.subscription != nil || slices.Contains(bound.consumer.sources, d) {
			return
		}
	}
	b.removeQueue(q)
}
