package broker

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
)

// Every permission is checked here, for every transport. Where the server has
// no users a connection's user is nil, and may do anything.

func forbidden(c *Conn, right auth.Right, d protocol.Destination) *protocol.Error {
	return protocol.Errorf(protocol.Forbidden, "user %q has no %s permission on %s", c.user.Name(), right, d)
}

func may(c *Conn, right auth.Right, d protocol.Destination) *protocol.Error {
	if c.user == nil || c.user.May(right, d) {
		return nil
	}
	return forbidden(c, right, d)
}

// mayReceive admits a wildcard that can yield anything. What it must not yield is left out as it matches.
func mayReceive(c *Conn, d protocol.Destination) *protocol.Error {
	if c.user != nil && d.IsPattern() && c.user.Overlaps(auth.Receive, d) {
		return nil
	}
	if c.user != nil && d.IsPattern() {
		return forbidden(c, auth.Receive, d)
	}
	return may(c, auth.Receive, d)
}

func hasAnyRight(user *auth.User, d protocol.Destination) bool {
	return user == nil || user.May(auth.Send, d) || user.May(auth.Receive, d) || user.May(auth.Admin, d)
}

// maySendAll checks a PUT. Its reply-to must be the sender's business too, or
// a responder with more rights would write there on the sender's behalf.
func (b *Broker) maySendAll(c *Conn, to []protocol.Destination, replyTo string) *protocol.Error {
	if c.user == nil {
		return nil
	}
	for _, d := range to {
		if err := may(c, auth.Send, d); err != nil {
			return err
		}
	}
	if replyTo == "" || replyTo == replyToAuto {
		return nil
	}
	replies, err := parseTargets(nil, replyTo, b.config)
	for _, d := range replies {
		if !hasAnyRight(c.user, d) {
			return protocol.Errorf(protocol.Forbidden, "reply-to is %s, on which user %q has no permission", d, c.user.Name())
		}
	}
	return err
}

// mayTapVirtualTopics keeps a user from reading a virtual topic by making a
// queue whose name ends in the topic's. That takes receive on the topic, or a
// permission that names the queue's virtual part and not just its prefix.
func mayTapVirtualTopics(c *Conn, queue protocol.Destination) *protocol.Error {
	if c.user == nil {
		return nil
	}
	for _, topic := range namedFeeders(queue) {
		sibling := queue
		sibling.Name = strings.TrimSuffix(queue.Name, topic.Name) + "\x00" + topic.Name[len(virtualTopicPrefix)-1:]
		if named := c.user.May(auth.Receive, queue) && !c.user.May(auth.Receive, sibling); !named && !c.user.May(auth.Receive, topic) {
			return protocol.Errorf(protocol.Forbidden, "%s would be fed by %s, on which user %q has no receive permission", queue, topic, c.user.Name())
		}
	}
	return nil
}

// ownerMayReceive keeps from a wildcard subscription the topics that its user may not see.
func (b *Broker) ownerMayReceive(s *subscription, topic protocol.Destination) bool {
	if s.owner == "" || !b.users.Required() || slices.Contains(s.topics, topic) {
		return true
	}
	owner := b.users.Find(s.owner)
	return owner != nil && owner.May(auth.Receive, topic)
}

// mayAttach guards a named subscription from other users. They may join a shared
// one, unless a wildcard could have put topics in it that only its owner may see.
func mayAttach(c *Conn, q *queue, sharing bool) *protocol.Error {
	s := q.subscription
	if c.user == nil || s.owner == c.user.Name() || c.user.MayAll(auth.Admin) {
		return nil
	}
	for _, d := range s.topics {
		if d.IsPattern() || !c.user.May(auth.Admin, d) && (!sharing && s.owner != "" || !c.user.May(auth.Receive, d)) {
			return protocol.Errorf(protocol.Forbidden, "%s is not a subscription of user %q", q.name, c.user.Name())
		}
	}
	return nil
}

// mayUse checks a right on a queue's messages, or on a durable subscription's, whose topics count for it.
func (b *Broker) mayUse(c *Conn, right auth.Right, d protocol.Destination) *protocol.Error {
	if isTemporary(d) {
		if b.ownerOf(d) == nil {
			return nil // it is as empty as any absent queue
		}
		return b.checkOwner(c, d)
	}
	if d.Kind != protocol.Subscription {
		return may(c, right, d)
	}
	q := b.lookUp(d)
	if q == nil || c.user.MayAll(right) && c.user.MayAll(auth.Admin) {
		return nil
	}
	if err := mayAttach(c, q, q.subscription.shared); err != nil {
		return err
	}
	for _, topic := range q.subscription.topics {
		if right == auth.Receive && mayReceive(c, topic) == nil || !topic.IsPattern() && c.user.May(right, topic) {
			continue
		}
		return forbidden(c, right, topic)
	}
	return nil
}

// mayBackUp asks for what a backup gives: every message, and every user's subscriptions.
func mayBackUp(c *Conn) *protocol.Error {
	if c.user.MayAll(auth.Admin) && c.user.MayAll(auth.Receive) {
		return nil
	}
	return protocol.Errorf(protocol.Forbidden, `BACKUP needs admin=">" and receive=">", which user %q lacks`, c.user.Name())
}

// maySee reports whether STATS shows a user a destination.
func (b *Broker) maySee(c *Conn, d protocol.Destination) bool {
	switch {
	case c == nil || c.user.MayAll(auth.Admin):
		return true
	case isTemporary(d):
		return b.ownerOf(d) == c
	case d.Kind == protocol.Subscription:
		return b.mayUse(c, auth.Receive, d) == nil || b.mayUse(c, auth.Admin, d) == nil
	}
	return hasAnyRight(c.user, d)
}

// reauthorize applies new users to a connection that is open.
func (b *Broker) reauthorize(c *Conn) {
	switch {
	case !b.users.Required():
		c.user = nil
		if !c.Trusted() {
			c.trusted.Store(true)
			b.steady.stop(&c.watchdog)
		}
		return
	case !c.Trusted():
		return
	case c.user == nil || b.users.Find(c.user.Name()) == nil:
		b.evict(c, protocol.Errorf(protocol.Unauthenticated, "the server's users have changed; log in again"), "")
		return
	}
	c.user = b.users.Find(c.user.Name())
	for _, consumer := range c.consumers.items() {
		sources := slices.Clone(consumer.sources)
		for t := range consumer.taps.all {
			if t.queue.subscription == nil {
				sources = append(sources, t.queue.destination)
			}
		}
		for _, d := range sources {
			if err := mayReceive(c, d); err != nil && !consumer.ended {
				b.evict(c, err, consumer.id)
			}
		}
	}
}
