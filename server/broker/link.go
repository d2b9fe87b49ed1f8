package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dedup"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// These functions tell package federation of a link's connection, frames and deliveries, and of
// the broker's consumers and subscriptions. linkhost.go has what that package may do in return.

// OpenLink admits the connection of a configured link. It gets no output before it has
// submitted the target's Hello, in a request whose Version is the one that the target agreed to.
func (b *Broker) OpenLink(key config.LinkKey, remote string) (*Conn, *protocol.Error) {
	if err := b.links.CheckOpen(key); err != nil {
		return nil, err
	}
	c, err := b.Open("link", remote)
	if err != nil {
		return nil, err
	}
	b.trust(c)
	c.link = b.links.Open(key, c.linkHandle())
	return c, nil
}

// LinkFailed records why a link could not be made, or was lost.
func (b *Broker) LinkFailed(key config.LinkKey, why error) {
	if !b.stopping {
		b.links.Failed(key, why)
	}
}

// acceptLink runs LINK.
func (b *Broker) acceptLink(req *request, r *protocol.Request) *protocol.Error {
	c := req.conn
	switch {
	case c.transport != "womp" || r.Tag != 0:
		return protocol.Errorf(protocol.UnknownCommand, "LINK opens an exchange between brokers, on WOMP's own port")
	case c.consumers.Len() > 0 || len(c.transactions) > 0:
		return protocol.Errorf(protocol.InUse, "LINK needs a connection with no subscription, GET or transaction")
	}
	c.transport, c.link = "link", b.links.Accept(c.linkHandle(), c.user, r.Version)
	req.reply(&protocol.Reply{Version: c.link.Version()}, 0)
	c.link.Greet(c.heartbeat)
	return nil
}

func (b *Broker) receiveFrame(req *request, verb linkwire.Verb, r *protocol.Request, content string) {
	req.quiet = true // a link answers with frames of its own
	if b.stopping {
		return
	}
	arrival, err := req.conn.link.Receive(verb, r, content)
	switch {
	case err != nil:
		b.evict(req.conn, err, "")
	case arrival != nil:
		b.storeArrival(req, r, arrival)
	}
}

// storeArrival puts a message from another broker into this broker's queues.
func (b *Broker) storeArrival(req *request, r *protocol.Request, a *federation.Arrival) {
	m := b.newMessage(r, b.ids.MessageNumber(r.MessageID), r.Timestamp, a.To, a.Content)
	m.expires, m.relayed, m.arrival, req.arrival = expiryOf(&r.Message), dest.IsTopic(a.To[0]), a, a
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

// prepareForLink finishes a delivery to a proxy. It reports false if the link has requeued the message instead.
func (b *Broker) prepareForLink(d *delivery, e *backlog.Entry, o *Output) bool {
	c := d.consumer
	outgoing := federation.Outgoing{
		Delivery: d.linkID(), Verb: linkwire.Verb(c.tag), ProxyID: c.id, Content: o.content, Destination: o.destination, Death: o.death,
	}
	if c.transfers && d.queue.subscription != nil && e.Topic != 0 {
		for q := range b.fedQueues(b.topics.of(e)).All {
			if q.firstID <= e.ID {
				outgoing.Fed = append(outgoing.Fed, q.destination)
			}
		}
	}
	frame, ok := c.conn.link.Prepare(outgoing)
	o.content, o.subscription, o.requiredSequence = frame.Content, frame.Subscription, max(o.requiredSequence, frame.RequiredSequence)
	return ok
}

func (c *consumer) linkState() federation.ConsumerState {
	return federation.ConsumerState{
		Consumer: c.linkHandle(), User: c.conn.user,
		Selection: federation.Selection{
			Sources: c.sources, Selector: c.selector, Key: c.filter.Key, MessageID: c.messageID, Classic: c.filter.Either,
			Exclusive: c.exclusive, Party: c.conn.number, GroupPrefetch: c.groupPrefetch,
		},
		Credit: federation.Credit{Prefetch: c.prefetch, Gets: c.gets.Len(), Stopped: c.stopped},
		Waits:  !c.ended && (!c.isGet() || c.gets.Len() > 0 && c.horizon == 0),
		Ended:  c.ended,
	}
}

// linkState describes the subscription whose messages q holds.
func (q *queue) linkState() federation.SubscriptionState {
	s := q.subscription
	return federation.SubscriptionState{
		Queue: q.linkHandle(), Topics: s.topics, Selector: s.selectorText, Durable: s.durable, Relay: s.relay, Removed: q.removed,
	}
}

// reloadUser gives an open connection the new form of its user, and tells the links.
func (b *Broker) reloadUser(t *task, c *Conn, user *auth.User) {
	c.user = user
	if c.link != nil {
		c.link.SetUser(user)
		return
	}
	for consumer := range paced(t, 1, c.consumers.Walk) {
		b.links.UserChanged(consumer.linkHandle(), user)
	}
}
