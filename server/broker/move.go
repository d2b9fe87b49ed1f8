package broker

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/journal"
)

// move runs MOVE. It leaves a message that is in flight, or has nowhere to go, where it is.
// Such a message fails the request only if no message was moved, or if the request is quiet and so has no other way to tell.
func (b *Broker) move(req *request, r *protocol.Request) *protocol.Error {
	c := req.conn
	sources, err := dest.ParseNames(nil, r.Destination, &b.config.Limits.Limits)
	if err != nil {
		return err
	}
	for _, d := range sources {
		if err := b.checkRight(c, auth.Receive, d); err != nil {
			return err
		}
	}
	var to protocol.Destination
	if r.To != "" {
		to, err = b.parseMoveTarget(c, strings.Clone(r.To))
		if err != nil {
			return err
		}
	}
	op, err := b.newBulkOperation(req, r, sources)
	if err != nil {
		return err
	}
	var obstacle *protocol.Error
	op.visit = func(q *queue, e *backlog.Entry) bool {
		if !e.State().Waiting() {
			return true
		}
		if e.Expired(b.wall.Now()) {
			b.expire(q, e)
			return true
		}
		err := b.moveEntry(c, q, e, to)
		if err == nil {
			op.count++
			return true
		}
		obstacle = err
		return err.Code != protocol.QueueFull && err.Code != protocol.StoreFull // going on past these could break the order
	}
	op.finish = func() *protocol.Error {
		switch {
		case obstacle != nil && op.count == 0:
			return obstacle
		case obstacle != nil && req.quiet:
			return protocol.Errorf(obstacle.Code, "MOVE moved %d, and left others behind: %s", op.count, obstacle.Text)
		}
		req.reply(&protocol.Reply{Count: protocol.Some(op.count), Incomplete: obstacle}, 0)
		return nil
	}
	return op.proceed()
}

func (b *Broker) parseMoveTarget(c *Conn, s string) (protocol.Destination, *protocol.Error) {
	ds, err := dest.ParseNames(nil, s, &b.config.Limits.Limits)
	if err != nil {
		return protocol.Destination{}, err
	}
	if len(ds) > 1 {
		return ds[0], protocol.Errorf(protocol.BadDestination, "MOVE takes one queue as to, not a composite")
	}
	if err := b.checkRight(c, auth.Send, ds[0]); err == nil && b.router.IsAlias(ds[0]) {
		return ds[0], protocol.Errorf(protocol.BadDestination, "%s is an alias, which keeps no messages; give MOVE a queue as to", ds[0])
	}
	return ds[0], b.checkMoveTo(c, ds[0])
}

func (b *Broker) checkMoveTo(c *Conn, d protocol.Destination) *protocol.Error {
	if d.Kind != protocol.Queue && d.Kind != protocol.Subscription {
		return protocol.Errorf(protocol.BadDestination, "messages cannot be moved to %s; give MOVE a queue or a durable subscription as to", d)
	}
	if err := b.checkRight(c, auth.Send, d); err != nil || b.findQueue(d) != nil {
		return err
	}
	if d.Kind == protocol.Subscription {
		return protocol.Errorf(protocol.NotFound, "%s does not exist; give MOVE a queue as to", d)
	}
	return b.checkCreate(c, d, 0)
}

// moveEntry moves an entry to a destination. With no destination, it moves a dead letter back to its origin.
func (b *Broker) moveEntry(c *Conn, from *queue, e *backlog.Entry, to protocol.Destination) *protocol.Error {
	death := from.messages.Death(e)
	if to.Kind == 0 {
		if death == nil {
			return protocol.Errorf(protocol.BadHeader, "the messages in %s are not dead letters, so MOVE needs the header to", from.name)
		}
		to = dest.ParseStored(death.Origin)
	}
	if err := b.checkMoveTo(c, to); err != nil {
		return err
	}
	if err := b.journal.CheckPrice(journal.Headroom, b.movePrice(from, e, to)); err != nil {
		return err
	}
	q := b.findQueue(to)
	if q == nil {
		q, _ = b.ensureQueue(to, c.account) // the operation's reply waits for all records
	}
	if q == from {
		return protocol.Errorf(protocol.BadDestination, "the messages are in %s already", q.name)
	}
	if q.policy.MaxMessages > 0 && q.lenWithUncommitted() >= q.policy.MaxMessages {
		return queueFull(q)
	}
	b.writeDeferredLetter(from, e)
	if origin, placeholder := b.placeholderOf(death, e.Priority); origin == q {
		q.makeAvailable(placeholder) // the message takes its old place in its group
		q.updateCharge(placeholder)
		b.writeState(q, placeholder)
	} else {
		var kept *backlog.Death
		if death != nil && q.isDeadLetterQueue() {
			kept = &backlog.Death{Origin: death.Origin, Reason: death.Reason}
		}
		due := from.messages.Due(e)
		if e.Failures > 0 {
			due = 0 // a retry delay belongs to the queue that the message leaves
		}
		b.writeCopy(q, b.copyEntry(q, from, e, kept, due), e.ID)
	}
	from.remove(e)
	return nil
}
