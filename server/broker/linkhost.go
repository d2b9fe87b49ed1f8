package broker

import (
	"iter"
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dedup"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/selector"
)

// Each type here implements the interface in package federation that it is named after.
// Together they are all that a link can do to the broker.

type linkHost Broker

func (h *linkHost) Queues() iter.Seq[federation.Queue] {
	return func(yield func(federation.Queue) bool) {
		h.queues.order.All(func(q *queue) bool { return yield((*linkQueue)(q)) })
	}
}

func (h *linkHost) Subscriptions() iter.Seq[federation.Queue] {
	return func(yield func(federation.Queue) bool) {
		for _, q := range h.topics.subscriptions {
			if q.subscription.durable && !yield((*linkQueue)(q)) {
				return
			}
		}
		for c := range h.clientConsumers {
			if q := c.topicQueue; q != nil && q.isNonDurableSubscription() && !yield((*linkQueue)(q)) {
				return
			}
		}
	}
}

func (h *linkHost) Consumers() iter.Seq[federation.Consumer] {
	return func(yield func(federation.Consumer) bool) {
		h.clientConsumers(func(c *consumer) bool { return yield((*linkConsumer)(c)) })
	}
}

func (h *linkHost) clientConsumers(yield func(*consumer) bool) {
	for conn := range h.conns.order.All {
		for c := range conn.consumers.All {
			if conn.link == nil && !yield(c) {
				return
			}
		}
	}
}

func (h *linkHost) CheckConsumerLimit() *protocol.Error { return (*Broker)(h).checkConsumerLimit() }

func (h *linkHost) Subscribe(relay *federation.Relay, id federation.RelayID, topics []protocol.Destination, s *selector.Selector) federation.Queue {
	return (*linkQueue)((*Broker)(h).createSubscription(&subscription{
		subscriptionID: subscriptionID{id.ClientID, id.Name}, durable: id != federation.RelayID{}, topics: topics, selector: s, relay: relay,
	}))
}

type linkConn Conn

func (l *linkConn) ID() string       { return l.id }
func (l *linkConn) Remote() string   { return l.remote }
func (l *linkConn) User() *auth.User { return l.user }
func (l *linkConn) Idle() bool       { return l.outbox.outputs.Len() == 0 }
func (l *linkConn) InFlight() int64  { return (*Conn)(l).describe().InFlight }
func (l *linkConn) Close()           { l.broker.Close((*Conn)(l)) }

func (l *linkConn) Send(f *linkwire.Control, requiredSequence uint64) {
	frame := &protocol.Reply{Message: protocol.Message{Body: f.Encode()}}
	(*Conn)(l).send(&Output{requiredSequence: requiredSequence, command: protocol.Link, tag: uint64(f.Verb), reply: frame, bytes: len(frame.Body)})
}

func (l *linkConn) Put(a *federation.Arrival, r *protocol.Request, to []protocol.Destination, content string) {
	b, req := l.broker, &l.current
	m := b.newMessage(r, b.ids.MessageNumber(r.MessageID), r.Timestamp, to, content)
	m.expires, m.relayed, m.arrival, req.arrival = expiryOf(&r.Message), dest.IsTopic(to[0]), a, a
	var err *protocol.Error
	if a.IsTransfer() {
		err = b.route(req, m, dedup.Sequence{}, nil)
	} else {
		err = b.store(req, m, dedup.Sequence{}, nil)
	}
	if err != nil {
		req.refuse(err)
	}
}

// expiryOf returns when a message from another broker expires, or 0.
func expiryOf(m *protocol.Message) int64 {
	if m.TimeToLive == 0 {
		return 0
	}
	return m.Timestamp + m.TimeToLive.Milliseconds()
}

func (l *linkConn) Consume(o federation.ProxyOptions) federation.Proxy {
	b, conn := l.broker, (*Conn)(l)
	c := &consumer{
		conn: conn, id: o.ID, tag: uint64(o.Verb), transfers: o.Verb == linkwire.Transfer, needsAcks: !o.AutoAck,
		sources: o.Sources, topicQueue: queueOf(o.Subscription), selector: o.Selector, filter: b.newFilter(o.Key, o.MessageID, o.Classic),
		exclusive: o.Exclusive, party: o.Party, prefetch: o.Prefetch, groupPrefetch: o.GroupPrefetch, remoteGets: o.Gets,
	}
	if o.OnlyAllowed {
		fresh := 0
		c.sources = slices.DeleteFunc(c.sources, func(d protocol.Destination) bool {
			if d.IsPattern() || b.queues.byName[d] != nil {
				return false
			}
			fresh++
			return len(d.Name) > b.config.Limits.MaxNameBytes || b.checkCreate(conn, d, fresh-1) != nil
		})
	}
	b.startConsumer(c)
	return (*linkProxy)(c)
}

func (l *linkConn) Delivery(ticket string) federation.Delivery {
	if d := l.broker.deliveries.find((*Conn)(l), ticket); d != nil {
		return linkDelivery(d.ref())
	}
	return nil
}

type linkQueue queue

// queueOf is the inverse of the conversion to *linkQueue. q may be nil.
func queueOf(q federation.Queue) *queue {
	converted, _ := q.(*linkQueue)
	return (*queue)(converted)
}

func (l *linkQueue) Destination() protocol.Destination { return l.destination }
func (l *linkQueue) Stats() protocol.DestinationStats  { return (*queue)(l).describe() }
func (l *linkQueue) Removed() bool                     { return l.removed }
func (l *linkQueue) Remove()                           { l.broker.removeQueue((*queue)(l)) }

func (l *linkQueue) Empty() bool {
	return l.messages.Len() == 0 && l.broker.deferred.checkRemovable((*queue)(l)) == nil
}

func (l *linkQueue) Subscription() federation.Subscription {
	s := l.subscription
	if s == nil {
		return federation.Subscription{}
	}
	return federation.Subscription{Topics: s.topics, Selector: s.selectorText, Durable: s.durable, Relay: s.relay}
}

func (l *linkQueue) SetTopics(topics []protocol.Destination) {
	b, q := l.broker, (*queue)(l)
	b.disconnectTopics(q)
	q.subscription.topics = topics
	b.connectTopics(q)
	b.writeSubscription(q)
}

type linkProxy consumer

func (l *linkProxy) SetStopped(stopped bool) { l.conn.broker.setStopped((*consumer)(l), stopped) }
func (l *linkProxy) End()                    { l.conn.broker.endConsumer((*consumer)(l)) }

func (l *linkProxy) SetCredit(prefetch, gets int) {
	l.prefetch, l.remoteGets = prefetch, gets
	(*consumer)(l).markCredited()
}

func (l *linkProxy) Attach(to federation.Queue) {
	if c, q := (*consumer)(l), queueOf(to); !q.removed && c.bindingOn(q) == nil {
		c.bind(q)
	}
}

func (l *linkProxy) Detach(from federation.Queue) {
	if bound := (*consumer)(l).bindingOn(queueOf(from)); bound != nil {
		bound.unbind()
	}
}

func (l *linkProxy) PassesOver(from federation.Queue) bool {
	q := queueOf(from)
	bound := (*consumer)(l).bindingOn(q)
	return bound != nil && bound.inTurn.List() == &q.rotation && !bound.evaluating && q.messages.Count(backlog.Ready) > 0 && len(q.exclusives) == 0
}

type linkDelivery deliveryRef

func (l linkDelivery) Serial() uint64          { return l.serial }
func (l linkDelivery) Ended() bool             { return deliveryRef(l).resolve() == nil }
func (l linkDelivery) Written() bool           { return l.delivery.written }
func (l linkDelivery) Verb() linkwire.Verb     { return linkwire.Verb(l.delivery.consumer.tag) }
func (l linkDelivery) Proxy() federation.Proxy { return (*linkProxy)(l.delivery.consumer) }
func (l linkDelivery) Queue() federation.Queue { return (*linkQueue)(l.delivery.queue) }
func (l linkDelivery) Acknowledge()            { l.delivery.queue.broker.acknowledge(l.delivery) }
func (l linkDelivery) Requeue(o backlog.Outcome) {
	l.delivery.queue.broker.requeueDelivery(l.delivery, o)
}
func (l linkDelivery) MarkTaken() { l.delivery.markTaken() }

func (l linkDelivery) InDoubtPrice(label string) int64 {
	q, e := l.delivery.queue, l.delivery.findEntry()
	if !e.Has(backlog.Persistent) {
		return 0
	}
	return q.broker.deferredLetterPrice(q, e) + 2*q.statePrice(e, label)
}

func (l linkDelivery) HoldInDoubt(label string) {
	d := l.delivery
	b, e := d.queue.broker, d.findEntry()
	b.writeDeferredLetter(d.queue, e)
	d.inConsumer.Remove() // so that the end of the connection does not requeue it
	b.writeTransferState(d.queue, e, label, d.serial)
}
