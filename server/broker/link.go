package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// These functions bring a link's connection, frames and deliveries to package federation.
// linkhost.go has what that package may do to the broker in return.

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
	c.link = b.links.Open(key, (*linkConn)(c))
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
	c.transport, c.link = "link", b.links.Accept((*linkConn)(c), r.Version)
	req.reply(&protocol.Reply{Version: c.link.Version()}, 0)
	c.link.Greet(c.heartbeat)
	return nil
}

func (b *Broker) receiveFrame(req *request, verb linkwire.Verb, r *protocol.Request, content string) {
	req.quiet = true // a link answers with frames of its own
	if b.stopping {
		return
	}
	if err := req.conn.link.Receive(verb, r, content); err != nil {
		b.evict(req.conn, err, "")
	}
}

// prepareForLink finishes a delivery to a proxy. It reports false if the link has requeued the message instead.
func (b *Broker) prepareForLink(d *delivery, e *backlog.Entry, o *Output) bool {
	c := d.consumer
	outgoing := federation.Outgoing{Delivery: linkDelivery(d.ref()), ProxyID: c.id, Content: o.content, Destination: o.destination, Death: o.death}
	if c.transfers && d.queue.subscription != nil && e.Topic != 0 {
		for _, q := range b.topics.of(e).fedQueues {
			if q.firstID <= e.ID {
				outgoing.Fed = append(outgoing.Fed, q.destination)
			}
		}
	}
	frame, ok := c.conn.link.Prepare(outgoing)
	o.content, o.subscription, o.requiredSequence = frame.Content, frame.Subscription, max(o.requiredSequence, frame.RequiredSequence)
	return ok
}
