package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
)

func (b *Broker) del(c *Conn, r *protocol.Request) *protocol.Error {
	ds, err := parseNames(nil, cloneRequest(r).Destination, b.config)
	if err != nil {
		return err
	}
	remove := r.Flags.Has(protocol.FlagRemove)
	for _, d := range ds {
		if err := b.mayDelete(c, d, remove); err != nil {
			return err
		}
	}
	if remove {
		if err := b.checkRemovable(ds); err != nil {
			return err
		}
	}
	w, err := b.newWalk(c, r, ds)
	if err != nil {
		return err
	}
	if remove && !w.takesAll() {
		return protocol.Errorf(protocol.BadHeader, "remove deletes the whole queue, so it takes no key, message-id or selector")
	}
	inFlightDeleted := false
	w.visit = func(q *queue, e *entry) bool {
		if e.state.visible() {
			w.count++
		}
		if e.state != held || w.takesAll() {
			inFlightDeleted = inFlightDeleted || e.state == inFlight
			b.remove(q, e)
		}
		return true
	}
	w.stepped = func(q *queue) {
		if inFlightDeleted {
			b.dropDeliveries(q)
			inFlightDeleted = false
		}
	}
	w.done = func() *protocol.Error {
		if remove {
			if err := b.checkRemovable(ds); err != nil {
				return err
			}
			for _, d := range ds {
				b.removeDestination(c, d)
			}
			c.ask.need = b.journal.barrier()
		}
		b.reply(c, &protocol.Reply{Count: protocol.Some(w.count)}, 0)
		return nil
	}
	return b.step(w)
}

func (b *Broker) mayDelete(c *Conn, d protocol.Destination, remove bool) *protocol.Error {
	if err := b.mayUse(c, auth.Admin, d); err != nil || !remove {
		return err
	}
	if isTemporary(d) {
		return c.checkUnused(d)
	}
	if q := b.lookUp(d); q != nil && q.subscription != nil && (q.taps.len > 0 || q.subscription.clientID == outletClientID && !q.subscription.muted) {
		return protocol.Errorf(protocol.InUse, "%s has a consumer, so it cannot be removed", d)
	}
	return nil
}

// checkRemovable comes both before a purge and after it, because messages may die meanwhile.
func (b *Broker) checkRemovable(ds []protocol.Destination) *protocol.Error {
	for _, d := range ds {
		if q := b.lookUp(d); q != nil && q.number != 0 {
			if err := q.checkNoDeferredLetters(); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeDestination follows a purge. A queue that has been sent to meanwhile, or
// that a consumer names, would come into being again at once, and so it stays.
func (b *Broker) removeDestination(c *Conn, d protocol.Destination) {
	if isTemporary(d) {
		if b.ownerOf(d) == c {
			b.removeTemporary(c, d)
		}
		return
	}
	q := b.lookUp(d)
	if q == nil || q.subscription == nil && q.length > 0 {
		return
	}
	for t := range q.taps.all {
		if q.subscription != nil || slices.Contains(t.consumer.sources, d) {
			return
		}
	}
	b.retire(q)
}
