package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/selector"
)

// linkHost implements federation.Host. Its methods for remote queues are in linkremote.go.
type linkHost struct{ broker *Broker }

func (c *Conn) linkHandle() federation.Conn {
	return federation.Conn{Handle: c, ID: c.id, Remote: c.remote}
}

func (q *queue) linkHandle() federation.Queue       { return federation.Queue{Handle: q} }
func (c *consumer) linkHandle() federation.Consumer { return federation.Consumer{Handle: c} }

func (d *delivery) linkID() federation.DeliveryID {
	return federation.DeliveryID{Serial: d.serial, Handle: d.handle}
}

// connOf, queueOf and consumerOf are the inverses of linkHandle. Each returns nil for the zero value.

func connOf(of federation.Conn) *Conn {
	c, _ := of.Handle.(*Conn)
	return c
}

func queueOf(of federation.Queue) *queue {
	q, _ := of.Handle.(*queue)
	return q
}

func consumerOf(of federation.Consumer) *consumer {
	c, _ := of.Handle.(*consumer)
	return c
}

// deliveryOf returns nil once the delivery has ended.
func (h *linkHost) deliveryOf(id federation.DeliveryID) *delivery {
	return h.broker.deliveries.lookUp(id.Serial, id.Handle)
}

func (*linkHost) Send(to federation.Conn, f *linkwire.Control, requiredSequence uint64) {
	c := connOf(to)
	if f.Verb == linkwire.Beat && c.outbox.outputs.Len() > 0 {
		return
	}
	frame := &protocol.Reply{Message: protocol.Message{Body: f.Encode()}}
	c.send(&Output{requiredSequence: requiredSequence, command: protocol.Link, tag: uint64(f.Verb), reply: frame, bytes: len(frame.Body)})
}

func (h *linkHost) Close(c federation.Conn) { h.broker.Close(connOf(c)) }

// linkItemUnits is the work that a link does for one consumer or subscription, with the frame that announces it.
const linkItemUnits = 8

func (h *linkHost) InSteps(work func(spend func())) {
	h.broker.startTask(func(t *task) {
		work(func() {
			h.broker.meter.Charge(linkItemUnits)
			t.pause()
		})
	})
}

func (h *linkHost) Subscribers(consumer func(federation.ConsumerState), subscription func(federation.SubscriptionState)) {
	for q := range h.broker.topics.named.Walk {
		subscription(q.linkState())
	}
	for conn := range h.broker.conns.order.Walk {
		if conn.link != nil {
			continue
		}
		for c := range conn.consumers.Walk {
			consumer(c.linkState())
			if q := c.topicQueue; q != nil && q.subscription.name == "" {
				subscription(q.linkState())
			}
		}
	}
}

func (h *linkHost) CheckConsumerLimit() *protocol.Error { return h.broker.checkConsumerLimit() }

func (h *linkHost) StartProxy(on federation.Conn, o federation.ProxyOptions) federation.Consumer {
	b, conn := h.broker, connOf(on)
	c := &consumer{
		conn: conn, id: o.ID, tag: uint64(o.Verb), transfers: o.Verb == linkwire.Transfer, needsAcks: !o.AutoAck,
		sources: o.Sources, topicQueue: queueOf(o.Subscription), selector: o.Selector, filter: b.newFilter(o.Key, o.MessageID, o.Classic),
		exclusive: o.Exclusive, party: o.Party, groupPrefetch: o.GroupPrefetch, prefetch: o.Prefetch, remoteGets: o.Gets, stopped: o.Stopped,
	}
	if o.OnlyAllowed {
		fresh := 0
		c.sources = slices.DeleteFunc(c.sources, func(d protocol.Destination) bool {
			if d.IsPattern() || b.queues.byName.Get(d) != nil {
				return false
			}
			fresh++
			return len(d.Name) > b.config.Limits.MaxNameBytes || b.checkCreate(conn, d, fresh-1) != nil
		})
	}
	b.startConsumer(c)
	return c.linkHandle()
}

func (h *linkHost) SetCredit(proxy federation.Consumer, credit federation.Credit) {
	c := consumerOf(proxy)
	c.prefetch, c.remoteGets = credit.Prefetch, credit.Gets
	h.broker.setStopped(c, credit.Stopped)
}

func (h *linkHost) EndProxy(proxy federation.Consumer) { h.broker.endConsumer(consumerOf(proxy)) }

func (*linkHost) Attach(who federation.Consumer, to federation.Queue) {
	if c, q := consumerOf(who), queueOf(to); !q.removed && c.bindingOn(q) == nil {
		c.bind(q)
	}
}

func (*linkHost) Detach(c federation.Consumer, from federation.Queue) {
	if bound := consumerOf(c).bindingOn(queueOf(from)); bound != nil {
		bound.unbind()
	}
}

func (h *linkHost) Subscribe(relay *federation.Relay, id federation.RelayID, topics []protocol.Destination, s *selector.Selector) federation.Queue {
	b, name := h.broker, subscriptionID{id.ClientID, id.Name}
	q := b.topics.durableSubscription(name)
	if q == nil {
		q = b.createSubscription(&subscription{subscriptionID: name, durable: id != federation.RelayID{}, topics: topics, selector: s, relay: relay})
	} else {
		b.disconnectTopics(q)
		q.subscription.topics = topics
		b.connectTopics(q)
		b.writeSubscription(q)
	}
	if q.subscription.durable {
		for c := range b.transactions.committing.All {
			c.changedRelays.Add(q)
		}
	}
	return q.linkHandle()
}

func (h *linkHost) RemoveIfEmpty(which federation.Queue) {
	if b, q := h.broker, queueOf(which); !q.removed && q.lenWithUncommitted() == 0 && b.deferred.checkRemovable(q) == nil {
		b.removeQueue(q)
	}
}

func (*linkHost) Stats(of federation.Queue) protocol.DestinationStats {
	q := queueOf(of)
	if q.removed {
		return protocol.DestinationStats{Name: q.name}
	}
	return q.describe()
}

func (h *linkHost) FindDelivery(id federation.DeliveryID) (federation.Delivery, bool) {
	d := h.deliveryOf(id)
	if d == nil {
		return federation.Delivery{}, false
	}
	c, q := d.consumer, d.queue
	found := federation.Delivery{Link: c.conn.link, Proxy: c.linkHandle(), Verb: linkwire.Verb(c.tag), Queue: q.linkHandle(), Written: d.written}
	if q.subscription != nil {
		found.Relay = q.subscription.relay
	}
	return found, true
}

func (h *linkHost) Acknowledge(id federation.DeliveryID) { h.broker.acknowledge(h.deliveryOf(id)) }
func (h *linkHost) MarkTaken(id federation.DeliveryID)   { h.deliveryOf(id).markTaken() }

func (h *linkHost) Requeue(id federation.DeliveryID, o backlog.Outcome) {
	if o.RolledBack {
		h.broker.requeueRolledBack(h.deliveryOf(id), o)
	} else {
		h.broker.requeueDelivery(h.deliveryOf(id), o)
	}
}

func (h *linkHost) HoldInDoubt(id federation.DeliveryID, label string) (price int64, held bool) {
	b, d := h.broker, h.deliveryOf(id)
	q, e := d.queue, d.findEntry()
	if e.Has(backlog.Persistent) {
		price = b.deferredLetterPrice(q, e) + 2*q.statePrice(e, label)
	}
	if !b.journal.Affords(journal.SettlementRoom, price) {
		return price, false
	}
	b.writeDeferredLetter(q, e)
	d.inConsumer.Remove() // so that the end of the connection does not requeue it
	b.writeTransferState(q, e, label, d.serial)
	return price, true
}
