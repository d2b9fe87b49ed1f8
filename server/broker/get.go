package broker

import (
	"strings"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
)

// A pendingGet is a GET that has not been answered.
type pendingGet struct {
	request               request // a copy, since the connection may run other requests meanwhile
	consumer              *consumer
	blocking              bool          // the connection's later requests wait for it
	overdue               bool          // its wait is over
	ackTimeout            time.Duration // in place of its subscription's
	deadline              container.Timer
	inConsumer, inOverdue container.Node[pendingGet]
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
	g.overdue = r.Wait == 0
	from.addGet(g)
	from.searchAgainIfBehind()
	if !g.overdue {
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
	if recorded := b.startConsumer(from); recorded {
		req.awaitRecords()
	}
	return from, nil
}

// serveGets looks for messages for a consumer's GETs, and answers those that wait no longer.
func (b *Broker) serveGets(c *consumer) {
	b.unpark(c)
	if c.search != nil {
		b.searchWildcard(c)
	}
	b.answerOverdueGets(c)
	c.announce()
}

// addGet lists a new GET, or one whose message went before it could be sent.
func (c *consumer) addGet(g *pendingGet) {
	c.gets.PushBack(&g.inConsumer, g)
	if g.overdue || c.conn.finishing || c.conn.outputLost {
		c.conn.broker.stopWaiting(g)
	}
}

// stopAllWaiting ends the wait of each of a connection's GETs.
func (b *Broker) stopAllWaiting(conn *Conn) {
	if conn.gets == 0 {
		return
	}
	b.startTask(func(t *task) {
		for c := range paced(t, 1, conn.consumers.Walk) {
			for g := range paced(t, 1, c.gets.Walk) {
				b.stopWaiting(g)
			}
			b.answerOverdueGets(c)
		}
	})
}

func (b *Broker) stopWaiting(g *pendingGet) {
	c := g.consumer
	g.overdue = true
	c.overdueGets.PushBack(&g.inOverdue, g)
	if c.isGet() && c.horizon == 0 {
		c.horizon = b.ids.Next()
	}
}

// answerOverdueGets answers the GETs whose wait is over, unless a job or a later step may still find them a message.
func (b *Broker) answerOverdueGets(c *consumer) {
	if c.evaluations > 0 || c.postponed > 0 || c.gets.Len() == 0 {
		return
	}
	for n := 0; c.overdueGets.Len() > 0; n++ {
		if n >= itemsAtOnce && b.meter.Exhausted() {
			b.postponeConsumer(c)
			return
		}
		b.meter.Charge(1)
		g := c.overdueGets.Front()
		g.inOverdue.Remove()
		if g.inConsumer.List() != nil { // or else it has a staged delivery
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
	g.inOverdue.Remove()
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
