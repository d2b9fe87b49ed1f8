package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/internal/record"
)

// Each type here implements the interface in package federation that it is named after.
// They let a link bring another broker's messages to a client's consumer.

type linkConsumer consumer

func (l *linkConsumer) Stopped() bool { return l.stopped }
func (l *linkConsumer) Ended() bool   { return l.ended }

func (l *linkConsumer) Selection() federation.Selection {
	return federation.Selection{
		Sources: l.sources, Selector: l.selector, Key: l.filter.Key, MessageID: l.messageID, Classic: l.filter.Either,
		Exclusive: l.exclusive, Party: l.conn.number, Prefetch: l.prefetch, GroupPrefetch: l.groupPrefetch, Gets: l.gets.Len(),
	}
}

func (l *linkConsumer) Waits() bool {
	return !l.ended && (!(*consumer)(l).isGet() || l.gets.Len() > 0 && l.horizon == 0)
}

func (l *linkConsumer) MayReceive(d protocol.Destination) bool { return l.conn.checkReceive(d) == nil }

func (l *linkConsumer) NewRemoteBacklog(d protocol.Destination, owner *federation.RemoteQueue) federation.RemoteBacklog {
	c, q := (*consumer)(l), l.conn.broker.newQueue(d)
	q.remote = owner
	c.bind(q)
	return &linkRemoteBacklog{q, c}
}

type linkRemoteBacklog struct {
	queue    *queue
	consumer *consumer
}

func (l *linkRemoteBacklog) Ready() int { return l.queue.messages.Count(backlog.Ready) }

func (l *linkRemoteBacklog) Add(m *protocol.Message, content string) uint64 {
	b := l.queue.broker
	// All the entries have one priority, so that their order is the home broker's.
	e := backlog.Entry{
		ID: b.ids.Take(), Message: b.ids.MessageNumber(m.MessageID), Timestamp: m.Timestamp, Expires: expiryOf(m),
		Size: uint32(len(content)), Deliveries: uint16(max(m.DeliveryCount, 1) - 1),
	}
	if cache := &b.backlogs.Cache; cache.Admits(len(content), b.config.MemoryBytes, true) || b.journal.ScratchRoom() < record.ContentPrice(len(content), "", "") {
		e.Body = cache.Add(content, 1)
	} else {
		e.Flags = backlog.Spilled
		b.journal.Spill.Put(e.ID, nil, content, []uint32{0})
	}
	l.queue.add(&e, "", backlog.DeathOf(m), "", 0)
	return e.ID
}

func (l *linkRemoteBacklog) ReturnReady() {
	for e := range l.queue.messages.All {
		if l.Ready() == 0 {
			return
		}
		if e.State() == backlog.Ready {
			l.queue.returnHome(e, backlog.Outcome{})
		}
	}
}

func (l *linkRemoteBacklog) Discard() {
	c, q := l.consumer, l.queue
	for _, d := range slices.Concat(c.staged.Items(), c.unacknowledged.Items()) {
		if d.queue == q {
			q.broker.endDelivery(d)
		}
	}
	for _, tx := range c.conn.transactions {
		if slices.ContainsFunc(tx.acked, func(d *delivery) bool { return d.queue == q }) {
			tx.fail(protocol.Errorf(protocol.StaleAck, "a message that it acknowledged went back to its own broker, as the link to that was lost"))
		}
	}
	for e := range q.messages.All {
		q.remove(e)
	}
}

func (l *linkRemoteBacklog) Detach() {
	if bound := l.queue.bindings.Front(); bound != nil {
		bound.unbind()
	}
}
