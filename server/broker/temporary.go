package broker

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
)

// createTemporary gives d a secret name if it has none.
func (b *Broker) createTemporary(c *Conn, d protocol.Destination) protocol.Destination {
	d.Name = strings.Clone(d.Name)
	if d.Name == "" {
		// The broker's name tells a linked broker where to send a reply.
		d.Name = b.Name() + "-" + b.ids.Secret()
	}
	c.temporaries.Add(d)
	if d.Kind == protocol.TempTopic {
		b.topic(d).owner = c
		b.topic(d).creator = c.account
		c.account.AddDestinations(1)
		b.topics.temporaries++
	} else {
		q := b.newQueue(d)
		q.owner, q.creator = c, c.account
		b.createQueue(q)
	}
	b.adviseCreation(d)
	return d
}

// isClientNamed reports whether a temporary destination has a name as extension.FlagClientNamed describes.
func (b *Broker) isClientNamed(d protocol.Destination) bool {
	return strings.HasPrefix(d.Name, b.Name()+"-") && strings.Contains(d.Name, ":")
}

// checkTemporaryName checks the name that a CREATE gives. A client that reconnects may find its old connection still letting go of it.
func (b *Broker) checkTemporaryName(c *Conn, d protocol.Destination, flags protocol.Flags) *protocol.Error {
	switch owner := b.ownerOf(d); {
	case !flags.Has(extension.FlagClientNamed):
		return protocol.Errorf(protocol.BadDestination, "the server names a temporary destination: CREATE %s with no name", protocol.Destination{Kind: d.Kind})
	case !b.isClientNamed(d):
		return protocol.Errorf(protocol.BadDestination, "%s is no name that a client may give a temporary destination", d)
	case owner != nil && owner != c && !owner.released:
		return protocol.Errorf(protocol.InUse, "%s belongs to another connection", d)
	}
	return nil
}

// ensureTemporary is createTemporary for a destination that has passed checkTemporaryName.
func (b *Broker) ensureTemporary(c *Conn, d protocol.Destination) protocol.Destination {
	owner := b.ownerOf(d)
	if owner == c {
		return d
	}
	if owner != nil {
		b.removeTemporary(owner, d)
	}
	return b.createTemporary(c, d)
}

func (b *Broker) removeTemporary(c *Conn, d protocol.Destination) {
	c.temporaries.Remove(d)
	b.adviseRemoval(d)
	if d.Kind == protocol.TempTopic {
		b.topics.byName.Get(d).owner = nil
		b.topics.byName.Get(d).creator.AddDestinations(-1)
		b.topics.temporaries--
	} else {
		b.removeQueue(b.queues.byName.Get(d))
	}
}

// ownerOf returns nil for a temporary destination that is gone.
func (b *Broker) ownerOf(d protocol.Destination) *Conn {
	if t := b.topics.byName.Get(d); t != nil {
		return t.owner
	}
	if q := b.queues.byName.Get(d); q != nil {
		return q.owner
	}
	return nil
}

func (b *Broker) checkOwner(c *Conn, d protocol.Destination) *protocol.Error {
	switch b.ownerOf(d) {
	case c:
		return nil
	case nil:
		return temporaryGone(d)
	}
	return protocol.Errorf(protocol.Forbidden, "%s belongs to another connection; only that one may receive from it", d)
}

func temporaryGone(d protocol.Destination) *protocol.Error {
	return protocol.Errorf(protocol.NotFound, "%s does not exist: a temporary destination goes with the connection that made it", d)
}

// checkUnused refuses to remove a temporary destination that has a consumer.
func (c *Conn) checkUnused(d protocol.Destination) *protocol.Error {
	for consumer := range c.consumersOf(d) {
		if slices.Contains(consumer.sources, d) {
			return protocol.Errorf(protocol.InUse, "%s has a consumer; UNSUBSCRIBE first", d)
		}
	}
	return nil
}

// ensureReplyConsumer returns the subscription behind reply-to auto. If it makes one, the request's failure undoes that.
func (b *Broker) ensureReplyConsumer(req *request) (*consumer, *protocol.Error) {
	c := req.conn
	if c.replyConsumer != nil && !c.replyConsumer.ended {
		return c.replyConsumer, nil
	}
	if err := b.checkConsumerLimit(); err != nil {
		return nil, err
	}
	fresh := c.replyQueue == nil || c.replyQueue.removed
	if fresh {
		if err := b.checkCreate(c, protocol.Destination{Kind: protocol.TempQueue}, 0); err != nil {
			return nil, err
		}
		c.replyQueue = b.queues.byName.Get(b.createTemporary(c, protocol.Destination{Kind: protocol.TempQueue}))
	}
	replies := &consumer{
		conn: c, id: c.newSubscriptionID(), sources: []protocol.Destination{c.replyQueue.destination},
		classic: req.classic, tag: req.tag, prefetch: defaultPrefetch, groupPrefetch: 1,
	}
	c.replyConsumer = replies
	b.startSubscriber(replies)
	req.undo = func() {
		b.endConsumer(replies)
		if fresh && !c.replyQueue.removed {
			b.removeTemporary(c, c.replyQueue.destination)
		}
	}
	return replies, nil
}
