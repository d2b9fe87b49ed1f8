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
func (b *Broker) mayReceive(c *Conn, d protocol.Destination) *protocol.Error {
	switch {
	case c.user == nil:
		return nil
	case !c.user.Overlaps(auth.Receive, d):
		return forbidden(c, auth.Receive, d)
	case d.Kind == protocol.Queue && !d.IsPattern():
		return b.mayTapVirtualTopics(c, d)
	}
	return nil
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

// mayTapVirtualTopics keeps a user from reading a virtual topic through a queue
// that happens to lie within a wide permission. Making or reading such a queue
// takes receive on the topic, or a permission that names what makes the queue a fed one.
func (b *Broker) mayTapVirtualTopics(c *Conn, queue protocol.Destination) *protocol.Error {
	if c.user == nil {
		return nil
	}
	for _, f := range b.feeders(queue) {
		named := c.user.May(auth.Receive, queue) && !c.user.May(auth.Receive, f.sibling)
		if !named && !c.user.Covers(auth.Receive, f.topic) {
			return protocol.Errorf(protocol.Forbidden, "%s is fed by %s, on which user %q has no receive permission", queue, f.topic, c.user.Name())
		}
	}
	return nil
}

// A feeder is a virtual topic, or a pattern of them, that feeds some queue.
type feeder struct {
	topic protocol.Destination
	// sibling is that queue with the parts changed which make it a fed one.
	// A permission that covers the sibling too was not written with the topic in mind.
	sibling protocol.Destination
}

func (b *Broker) feeders(queue protocol.Destination) (found []feeder) {
	const unnamable = "\x00"
	if strings.HasPrefix(queue.Name, deadLetterPrefix) {
		return nil
	}
	add := func(topic protocol.Destination, sibling string) {
		found = append(found, feeder{topic, protocol.Destination{Kind: protocol.Queue, Name: sibling}})
	}
	for rest, more := queue.Name, true; more; {
		if _, rest, more = strings.Cut(rest, "."); strings.HasPrefix(rest, virtualTopicPrefix) {
			add(protocol.Destination{Kind: protocol.Topic, Name: rest}, strings.TrimSuffix(queue.Name, rest)+unnamable+rest[len(virtualTopicPrefix)-1:])
		}
	}
	for _, configured := range b.config.VirtualTopics {
		for _, pattern := range configured.Queues {
			if !pattern.IsPattern() || !pattern.Matches(queue) {
				continue // a queue that the configuration names in full is no user's choice
			}
			parts := strings.Split(queue.Name, ".")
			for i, part := range strings.Split(pattern.Name, ".") {
				if part != "*" && part != ">" {
					parts[i] = unnamable
				}
			}
			add(configured.Topic, strings.Join(parts, "."))
		}
	}
	return found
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

// mayReadBacklog is for another user's wildcard subscription, which holds what its owner may see.
func mayReadBacklog(c *Conn, q *queue) *protocol.Error {
	for _, d := range q.subscription.topics {
		if q.subscription.owner != c.user.Name() && !c.user.Covers(auth.Receive, d) {
			return forbidden(c, auth.Receive, d)
		}
	}
	return nil
}

// mayNumber keeps a user from taking the next numbers of another's producer,
// whose own messages would then be confirmed as duplicates and not stored.
func (b *Broker) mayNumber(c *Conn, p *producer) *protocol.Error {
	if c.user == nil || p.owner == c.user.Name() || b.users.Find(p.owner) == nil {
		return nil
	}
	return protocol.Errorf(protocol.Forbidden, "producer-id %q is another user's", p.id())
}

// mayUse checks a right on a queue's messages, or on a durable subscription's, whose topics count for it.
func (b *Broker) mayUse(c *Conn, right auth.Right, d protocol.Destination) *protocol.Error {
	if isTemporary(d) {
		if b.ownerOf(d) == nil {
			return nil // it is as empty as any absent queue
		}
		return b.checkOwner(c, d)
	}
	if d.Kind != protocol.Subscription && right == auth.Receive {
		return b.mayReceive(c, d)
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
		if !c.user.Covers(right, topic) && (right != auth.Receive || !c.user.Overlaps(right, topic)) {
			return forbidden(c, right, topic)
		}
	}
	if right == auth.Receive {
		return mayReadBacklog(c, q)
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
	case c.isHome():
		return
	case !b.users.Required():
		c.user = nil
		if !c.Trusted() {
			b.trust(c)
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
			if err := b.mayReceive(c, d); err != nil && !consumer.ended {
				b.evict(c, err, consumer.id)
			}
		}
	}
}
