package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
)

func (b *Broker) createTemporary(c *Conn, kind protocol.Kind) protocol.Destination {
	// The broker's name tells a linked broker where to send a reply.
	d := protocol.Destination{Kind: kind, Name: b.Name() + "-" + b.ids.Secret()}
	c.temporaries.Add(d)
	if kind == protocol.TempTopic {
		b.topic(d).owner = c
		b.topic(d).creator = c.account
		c.account.AddDestinations(1)
		b.topics.temporaries++
	} else {
		q := b.newQueue(d)
		q.owner, q.creator = c, c.account
		b.createQueue(q)
	}
	return d
}

func (b *Broker) removeTemporary(c *Conn, d protocol.Destination) {
	c.temporaries.Remove(d)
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
		c.replyQueue = b.queues.byName.Get(b.createTemporary(c, protocol.TempQueue))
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
