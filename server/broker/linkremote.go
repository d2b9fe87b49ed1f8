package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/internal/record"
)

// These methods of federation.Host let a link bring another broker's messages to a client's consumer.

func (h *linkHost) NewRemoteQueue(c federation.Consumer, d protocol.Destination, owner *federation.RemoteQueue) federation.Queue {
	q := h.broker.newQueue(d)
	q.remote = owner
	consumerOf(c).bind(q)
	return q.linkHandle()
}

func (h *linkHost) AddRemote(to federation.Queue, m *protocol.Message, content string) uint64 {
	b := h.broker
	// All the entries have one priority, so that their order is the home broker's.
	e := backlog.Entry{
		ID: b.ids.Take(), Message: b.ids.MessageNumber(m.MessageID), Timestamp: m.Timestamp, Expires: expiryOf(m),
		Size: uint32(len(content)), Deliveries: uint16(max(m.DeliveryCount, 1) - 1),
	}
	if cache := &b.backlogs.Cache; cache.Admits(len(content), b.config.MemoryBytes, true) || b.journal.ScratchRoom() < record.ContentPrice(len(content), "", "") {
		e.Body = cache.Add(content, 1)
	} else {
		e.Flags = backlog.Spilled
		b.journal.Spill.Put(e.ID, record.SpilledMeta(content, e.Message), content, []uint32{0})
	}
	queueOf(to).add(&e, "", backlog.DeathOf(m), "", 0)
	return e.ID
}

func (*linkHost) ReturnReady(from federation.Queue) {
	q := queueOf(from)
	for e := range q.messages.All {
		if q.messages.Count(backlog.Ready) == 0 {
			return
		}
		if e.State() == backlog.Ready {
			q.returnHome(e, backlog.Outcome{})
		}
	}
}

func (*linkHost) DiscardRemote(of federation.Consumer, from federation.Queue) {
	c, q := consumerOf(of), queueOf(from)
	for _, d := range slices.Concat(c.staged.Items(), c.unacknowledged.Items()) {
		if d.queue == q {
			c.conn.lastDiscarded = max(c.conn.lastDiscarded, d.serial)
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
