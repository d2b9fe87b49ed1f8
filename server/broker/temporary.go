package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
)

const temporaryNameLength = 26 // 130 bits of chance

func (b *Broker) createTemporary(c *Conn, kind protocol.Kind) protocol.Destination {
	// The broker's name tells a linked one where to send a reply.
	d := protocol.Destination{Kind: kind, Name: b.Name() + "-" + b.randomName(temporaryNameLength)}
	c.temporaries = append(c.temporaries, d)
	if kind == protocol.TempTopic {
		b.topic(d).owner = c
		b.temporaryTopics++
	} else {
		q := b.newQueue(d)
		q.owner = c
		b.register(q)
	}
	return d
}

func (b *Broker) removeTemporary(c *Conn, d protocol.Destination) {
	c.temporaries = without(c.temporaries, d)
	if d.Kind == protocol.TempTopic {
		b.topics.byName[d].owner = nil
		b.temporaryTopics--
	} else {
		b.retire(b.queues[d])
	}
}

// ownerOf returns nil for a temporary destination that is gone.
func (b *Broker) ownerOf(d protocol.Destination) *Conn {
	if t := b.topics.byName[d]; t != nil {
		return t.owner
	}
	if q := b.queues[d]; q != nil {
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
	for consumer := range c.consumers.all {
		if !consumer.ended && slices.Contains(consumer.sources, d) {
			return protocol.Errorf(protocol.InUse, "%s has a consumer; UNSUBSCRIBE first", d)
		}
	}
	return nil
}

// replyConsumer returns the subscription behind reply-to auto, making it on first use.
func (b *Broker) replyConsumer(c *Conn, r *protocol.Request) (*consumer, *protocol.Error) {
	if c.replyConsumer != nil && !c.replyConsumer.ended {
		return c.replyConsumer, nil
	}
	if err := b.roomForConsumer(); err != nil {
		return nil, err
	}
	fresh := c.replyQueue == nil || c.replyQueue.retired
	if fresh {
		if err := b.mayCreate(c, protocol.Destination{Kind: protocol.TempQueue}, 0); err != nil {
			return nil, err
		}
		c.replyQueue = b.queues[b.createTemporary(c, protocol.TempQueue)]
	}
	c.replyConsumer = &consumer{
		conn: c, id: c.newSubscriptionID(), sources: []protocol.Destination{c.replyQueue.destination},
		classic: r.Classic, tag: r.Tag, prefetch: defaultPrefetch, groupPrefetch: 1,
	}
	b.openSubscription(c.replyConsumer)
	consumer := c.replyConsumer
	c.ask.undo = func() {
		if b.end(consumer); fresh && !c.replyQueue.retired {
			b.removeTemporary(c, c.replyQueue.destination)
		}
	}
	return consumer, nil
}
