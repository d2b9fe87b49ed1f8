package broker

import (
	"strings"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// A pendingGet is a GET that has not been answered.
type pendingGet struct {
	request    request // a copy, since the connection may run other requests meanwhile
	consumer   *consumer
	blocking   bool          // the connection's later requests wait for it
	overdue    bool          // its wait is over
	ackTimeout time.Duration // in place of its subscription's
	deadline   container.Timer
	inConsumer container.Node[pendingGet]
}

// get runs GET.
func (b *Broker) get(req *request, r *protocol.Request, rule *rule) *protocol.Error {
	c := req.conn
	from, err := b.consumerForGet(req, r, rule)
	if err != nil {
		return err
	}
	g := &pendingGet{request: *req, consumer: from, blocking: r.Wait == 0 || r.RequestID == "", ackTimeout: r.AckTimeout}
	c.suspended = g.blocking
	c.gets++
	from.gets.PushBack(&g.inConsumer, g)
	if r.Wait == 0 || c.finishing {
		b.stopWaiting(g)
	} else {
		g.deadline.Fire = func() {
			b.stopWaiting(g)
			b.answerOverdueGets(from)
		}
		b.steady.After(r.Wait, &g.deadline)
	}
	b.serveGets(from)
	return nil
}

// consumerForGet returns the subscription that a GET polls, or a new consumer for that GET alone.
func (b *Broker) consumerForGet(req *request, r *protocol.Request, rule *rule) (*consumer, *protocol.Error) {
	c := req.conn
	if r.Subscription != "" {
		if r.Key != "" || r.MessageID != "" {
			return nil, protocol.Errorf(protocol.BadHeader, "a GET from a subscription takes its next message, so no key or message-id")
		}
		if limit := b.config.Limits.MaxSubscriptions; c.gets >= limit {
			return nil, protocol.Errorf(protocol.TooLarge, "this connection has as many waiting GETs as max-subscriptions, %d", limit)
		}
		return c.subscriber(r.Subscription)
	}
	from, err := b.newConsumer(c, r, rule)
	if err != nil {
		return nil, err
	}
	from.filter, from.messageID = b.newFilter(r.Key, r.MessageID, r.Classic), strings.Clone(r.MessageID)
	if recorded := b.startOnNamedQueues(from); recorded {
		req.awaitRecords()
	}
	return from, nil
}

// serveGets looks for messages for a consumer's GETs, and answers those that wait no longer.
func (b *Broker) serveGets(c *consumer) {
	b.unpark(c)
	if c.isGet() && c.gets.Len() > 0 {
		b.followWildcards(c)
	}
	b.answerOverdueGets(c)
	c.announce()
}

// followWildcards binds a GET to no more queues than it needs. That is usually the first queue that has a ready message.
func (b *Broker) followWildcards(c *consumer) {
	for q := range c.unboundMatches(true) {
		if q.messages.Count(backlog.Ready) > 0 {
			c.bind(q)
			break
		}
	}
	b.unpark(c)
	if g := c.gets.Front(); g != nil {
		for q := range c.unboundMatches(g.overdue) {
			c.bind(q)
		}
		b.unpark(c)
	}
}

func (b *Broker) stopWaiting(g *pendingGet) {
	g.overdue = true
	if g.consumer.isGet() {
		g.consumer.horizon = b.ids.Next()
	}
}

// answerOverdueGets answers the GETs whose wait is over, unless a job or a later step may still find them a message.
func (b *Broker) answerOverdueGets(c *consumer) {
	if c.evaluations > 0 || c.postponed > 0 || c.gets.Len() == 0 {
		return
	}
	for _, g := range c.gets.Items() {
		if g.overdue {
			b.answerEmpty(g)
		}
	}
}

func (b *Broker) answerEmpty(g *pendingGet) {
	o := g.request.output(protocol.StatusEmpty)
	if b.stopping {
		o.status, o.reply = protocol.StatusError, &protocol.Reply{Err: errShuttingDown}
	}
	b.answerGet(g, &o)
}

func (b *Broker) answerGet(g *pendingGet, o *Output) {
	c := g.consumer.conn
	c.send(o)
	g.inConsumer.Remove()
	b.steady.Stop(&g.deadline)
	c.gets--
	g.consumer.announce()
	if g.blocking {
		c.resume()
	}
	if g.consumer.isGet() {
		b.endConsumer(g.consumer)
	}
}
