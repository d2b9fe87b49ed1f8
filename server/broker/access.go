package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// These functions look up what a permission depends on. Package access makes the decisions.

func (c *Conn) checkReceive(d protocol.Destination) *protocol.Error {
	return access.CheckReceive(c.user, d, c.broker.config.VirtualTopics)
}

// checkRight checks a right on the messages of a queue or of a durable subscription.
func (b *Broker) checkRight(c *Conn, right auth.Right, d protocol.Destination) *protocol.Error {
	switch {
	case dest.IsTemporary(d):
		if b.ownerOf(d) == nil {
			return nil // it is as empty as any absent queue
		}
		return b.checkOwner(c, d)
	case d.Kind == protocol.Subscription:
		if q := b.findQueue(d); q != nil {
			return q.permissions().Check(c.user, right)
		}
		return nil
	case right == auth.Receive:
		return c.checkReceive(d)
	}
	return access.Check(c.user, right, d)
}

// maySee reports whether STATS shows a destination to a connection. With a nil connection, it shows all.
func (b *Broker) maySee(c *Conn, d protocol.Destination) bool {
	switch {
	case c == nil || c.user.MayAll(auth.Admin):
		return true
	case dest.IsTemporary(d):
		return b.ownerOf(d) == c
	case d.Kind == protocol.Subscription:
		return b.checkRight(c, auth.Receive, d) == nil || b.checkRight(c, auth.Admin, d) == nil
	}
	return access.HasAnyRight(c.user, d)
}

// permissions describes the queue of a subscription for package access.
func (q *queue) permissions() access.Subscription {
	s := q.subscription
	return access.Subscription{Name: q.name, Owner: s.owner, Topics: s.topics, Shared: s.shared}
}
