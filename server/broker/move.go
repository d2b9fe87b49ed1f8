package broker

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
)

// move leaves a message that is in flight, or has nowhere to go, where it is.
// It fails only if it moved none, so a failure changes nothing.
func (b *Broker) move(c *Conn, r *protocol.Request) *protocol.Error {
	sources, err := parseNames(nil, r.Destination, b.config)
	if err != nil {
		return err
	}
	for _, d := range sources {
		if err := b.mayUse(c, auth.Receive, d); err != nil {
			return err
		}
	}
	var to protocol.Destination
	if r.To != "" {
		if to, err = b.moveTarget(c, strings.Clone(r.To)); err != nil {
			return err
		}
	}
	w, err := b.newWalk(c, r, sources)
	if err != nil {
		return err
	}
	var obstacle *protocol.Error
	w.visit = func(q *queue, e *entry) bool {
		if !e.state.waiting() {
			return true
		}
		if e.expired(b.now.Wall) {
			b.expire(q, e)
			return true
		}
		err := b.moveOne(c, q, e, to)
		if err == nil {
			w.count++
			return true
		}
		obstacle = err
		return err.Code != protocol.QueueFull && err.Code != protocol.StoreFull // going on past it could break the order
	}
	w.done = func() *protocol.Error {
		if w.count == 0 && obstacle != nil {
			return obstacle
		}
		b.reply(c, &protocol.Reply{Count: protocol.Some(w.count)}, 0)
		return nil
	}
	return b.step(w)
}

func (b *Broker) moveTarget(c *Conn, s string) (protocol.Destination, *protocol.Error) {
	ds, err := parseNames(nil, s, b.config)
	if err != nil {
		return protocol.Destination{}, err
	}
	if len(ds) > 1 {
		return ds[0], protocol.Errorf(protocol.BadDestination, "MOVE takes one queue as to, not a composite")
	}
	if err := b.mayUse(c, auth.Send, ds[0]); err == nil && b.router.aliases[ds[0]] != nil {
		return ds[0], protocol.Errorf(protocol.BadDestination, "%s is an alias, which keeps no messages; give MOVE a queue as to", ds[0])
	}
	return ds[0], b.mayMoveTo(c, ds[0])
}

func (b *Broker) mayMoveTo(c *Conn, d protocol.Destination) *protocol.Error {
	if d.Kind != protocol.Queue && d.Kind != protocol.Subscription {
		return protocol.Errorf(protocol.BadDestination, "messages cannot be moved to %s; give MOVE a queue or a durable subscription as to", d)
	}
	if err := b.mayUse(c, auth.Send, d); err != nil || b.lookUp(d) != nil {
		return err
	}
	if d.Kind == protocol.Subscription {
		return protocol.Errorf(protocol.NotFound, "%s does not exist; give MOVE a queue as to", d)
	}
	return b.mayCreate(c, d, 0)
}

// moveOne moves an entry to a destination, or with none, back to where it died.
func (b *Broker) moveOne(c *Conn, from *queue, e *entry, to protocol.Destination) *protocol.Error {
	x := from.extra(e)
	if to.Kind == 0 {
		if x.death == nil {
			return protocol.Errorf(protocol.BadHeader, "the messages in %s are not dead letters, so MOVE needs the header to", from.name)
		}
		to = x.death.place()
	}
	if err := b.mayMoveTo(c, to); err != nil {
		return err
	}
	if err := b.journal.checkPrice(fromHeadroom, b.movePrice(from, e, to)); err != nil {
		return err
	}
	q := b.lookUp(to)
	if q == nil {
		q = b.ensureQueue(c, to)
	}
	if q == from {
		return protocol.Errorf(protocol.BadDestination, "the messages are in %s already", q.name)
	}
	if q.policy.MaxMessages > 0 && q.length >= q.policy.MaxMessages {
		return queueFull(q)
	}
	b.writeDeferredLetter(from, e)
	if origin, standIn := b.standIn(x.death, e.priority); origin == q {
		b.release(q, standIn)
		b.writeState(q, standIn)
	} else {
		var d *death
		if x.death != nil && q.isDeadLetterQueue() {
			d = &death{origin: x.death.origin, reason: x.death.reason}
		}
		due := x.dueTime()
		if e.failures > 0 {
			due = 0 // a retry delay belongs to the queue that it leaves
		}
		b.recordCopy(q, b.copyTo(q, from, e, d, due), e.id)
	}
	b.remove(from, e)
	return nil
}

// movePrice is the price of moveOne.
func (b *Broker) movePrice(from *queue, e *entry, to protocol.Destination) int64 {
	textBytes := from.extra(e).death.textBytes()
	if to.Kind == protocol.Subscription {
		q := b.lookUp(to)
		textBytes += len(b.topicOfReturn(q, from, e).name)
	}
	price := b.deferredLetterPrice(from, e) + b.copyPrice(to, from, e, textBytes)
	if origin, standIn := b.standIn(from.extra(e).death, e.priority); standIn != nil {
		price += statePrice(b.stateTextBytes(origin, standIn))
	}
	return price
}
