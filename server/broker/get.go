package broker

import (
	"time"

	"github.com/wompmq/womp/protocol"
)

// A poll is a GET that has not been answered.
type poll struct {
	ask      ask
	consumer *consumer
	blocking bool          // the connection's later requests wait for it
	due      bool          // its wait is over
	timeout  time.Duration // its ack-timeout, in place of its subscription's
	deadline timer
	place    link[poll]
}

func (b *Broker) get(c *Conn, r *protocol.Request, rule *rule) *protocol.Error {
	from, err := b.consumerForGet(c, r, rule)
	if err != nil {
		return err
	}
	p := &poll{ask: c.ask, consumer: from, blocking: r.Wait == 0 || r.RequestID == "", timeout: r.AckTimeout}
	c.suspended = p.blocking
	c.polls++
	from.polls.push(&p.place, p)
	if r.Wait == 0 || c.finishing {
		b.stopWaiting(p)
	} else {
		p.deadline.fire = func() {
			b.stopWaiting(p)
			b.concludePolls(from)
		}
		b.after(r.Wait, &p.deadline)
	}
	b.servePolls(from)
	return nil
}

// servePolls looks for messages for a consumer's GETs, and answers those that wait no longer.
func (b *Broker) servePolls(c *consumer) {
	b.unpark(c)
	if c.isGet() {
		b.followWildcards(c)
	}
	b.concludePolls(c)
	b.noteDemand(c)
}

// followWildcards attaches a GET to no more queues than it needs: mostly the first that has a message ready.
func (b *Broker) followWildcards(c *consumer) {
	if c.polls.len == 0 {
		return
	}
	for q := range b.unattached(c, true) {
		if q.counts[ready] > 0 {
			b.attach(c, q)
			break
		}
	}
	b.unpark(c)
	if p := c.polls.front(); p != nil {
		for q := range b.unattached(c, p.due) {
			b.attach(c, q)
		}
		b.unpark(c)
	}
}

func (b *Broker) consumerForGet(c *Conn, r *protocol.Request, rule *rule) (*consumer, *protocol.Error) {
	if r.Subscription != "" {
		if r.Key != "" || r.MessageID != "" {
			return nil, protocol.Errorf(protocol.BadHeader, "a GET from a subscription takes its next message, so no key or message-id")
		}
		if limit := b.config.Limits.MaxSubscriptions; c.polls >= limit {
			return nil, protocol.Errorf(protocol.TooLarge, "this connection has as many waiting GETs as max-subscriptions, %d", limit)
		}
		return c.subscription(r.Subscription)
	}
	from, err := b.newConsumer(c, r, rule)
	if err != nil {
		return nil, err
	}
	from.pick = b.pickOf(r)
	b.openNamed(from)
	return from, nil
}

func (b *Broker) stopWaiting(p *poll) {
	p.due = true
	if p.consumer.isGet() {
		p.consumer.horizon = b.ids.next
	}
}

// concludePolls answers the GETs whose wait is over, once no scan can still find them a message.
func (b *Broker) concludePolls(c *consumer) {
	if c.scans > 0 || c.polls.len == 0 {
		return
	}
	for _, p := range c.polls.items() {
		if p.due {
			b.answerEmpty(p)
		}
	}
}

func (b *Broker) answerEmpty(p *poll) {
	o := p.ask.output(protocol.StatusEmpty)
	if b.stopping {
		o.status, o.reply = protocol.StatusError, &protocol.Reply{Err: errShuttingDown}
	}
	b.answer(p, &o)
}

// answer ends a GET.
func (b *Broker) answer(p *poll, o *Output) {
	c := p.consumer.conn
	b.send(c, o)
	p.place.unlink()
	b.steady.stop(&p.deadline)
	c.polls--
	b.noteDemand(p.consumer)
	if p.blocking {
		b.resume(c)
	}
	if p.consumer.isGet() {
		b.end(p.consumer)
	}
}
