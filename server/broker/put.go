package broker

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

// A message is a PUT that has been accepted and not yet stored.
type message struct {
	number     uint64
	timestamp  int64
	expires    int64
	due        int64
	priority   uint8
	persistent bool
	relayed    bool // it was published on another broker
	key, group string
	mark       string // its duplicate-id, with its destination
	replyTo    *consumer
	parcels    []parcel
}

// A parcel is a content and where it goes. A route with a rule makes a second one.
type parcel struct {
	content  string
	to       []protocol.Destination
	verdicts verdicts
}

// keep copies a message out of the broker's and the request's buffers.
func (m *message) keep() *message {
	kept := *m
	kept.key, kept.group = strings.Clone(m.key), strings.Clone(m.group)
	kept.parcels = slices.Clone(m.parcels)
	for i := range kept.parcels {
		to := slices.Clone(kept.parcels[i].to)
		for j := range to {
			to[j].Name = strings.Clone(to[j].Name)
		}
		kept.parcels[i].to = to
	}
	return &kept
}

func (b *Broker) put(c *Conn, r *protocol.Request, content string) *protocol.Error {
	tx, err := c.transaction(r.Transaction)
	if err != nil {
		return err
	}
	n := numbering{r.ProducerID, r.Sequence}
	if tx != nil && n.producer != "" {
		return protocol.Errorf(protocol.BadHeader, "in a transaction, producer-id and sequence go on the COMMIT")
	}
	if repeated, err := b.checkNumber(c, n); repeated || err != nil {
		return err
	}
	m := &b.incoming
	if err := b.accept(c, r, content, m); err != nil {
		return err
	}
	return b.routeAndPlace(c, m, n, tx)
}

func (b *Broker) routeAndPlace(c *Conn, m *message, n numbering, tx *transaction) *protocol.Error {
	if b.router.idle() {
		return b.place(c, m, n, tx)
	}
	router, prefix := b.router, b.ids.prefix
	if parcels, err := router.route(nil, m, prefix); err != errNeedsJob {
		m.parcels = parcels
		return b.place(c, m, n, tx)
	}
	m, n = m.keep(), n.keep()
	var routingErr *protocol.Error
	b.await(c, true, func(env Env) error {
		m.parcels, routingErr = router.route(env, m, prefix)
		return nil
	}, func() *protocol.Error {
		switch {
		case routingErr == nil:
			return b.placeAfterJob(c, m, n, tx)
		case c.peer != nil && routingErr.Code == protocol.TooLarge:
			// A selector reached a limit, and would do so again if home sent the message again.
			b.refuseArrival(c.peer, routingErr, true)
			return nil
		}
		return routingErr
	})
	return nil
}

// placeAfterJob checks the number again: a resend on another connection may have taken it meanwhile.
func (b *Broker) placeAfterJob(c *Conn, m *message, n numbering, tx *transaction) *protocol.Error {
	if repeated, err := b.checkNumber(c, n); repeated || err != nil {
		return err
	}
	return b.place(c, m, n, tx)
}

// parsedTargets remembers the last PUT's destination, which is usually the next one's.
type parsedTargets struct {
	text   string
	config *config.Config
	to     []protocol.Destination
}

func (p *parsedTargets) targets(text string, cfg *config.Config) (to []protocol.Destination, err *protocol.Error) {
	if text == p.text && cfg == p.config {
		return p.to, nil
	}
	to, err = parseTargets(p.to[:0], text, cfg)
	if *p = (parsedTargets{text, cfg, to}); err != nil {
		p.config = nil
	}
	return to, err
}

// accept checks a PUT against its sender's rights, and gives it its id.
func (b *Broker) accept(c *Conn, r *protocol.Request, content string, m *message) *protocol.Error {
	to, err := b.parsed.targets(r.Destination, b.config)
	if err != nil {
		return err
	}
	if err := b.maySendAll(c, to, r.ReplyTo); err != nil {
		return err
	}
	*m = message{
		number: b.ids.take(), timestamp: b.now.Wall, priority: uint8(r.Priority.Or(protocol.DefaultPriority)),
		persistent: r.DeliveryMode != protocol.NonPersistent, key: r.Key, group: r.Group, parcels: m.parcels[:0],
	}
	m.relayed = c.peer != nil && isTopic(to[0])
	if r.TimeToLive > 0 {
		m.expires = m.timestamp + max(r.TimeToLive.Milliseconds(), 1)
	}
	if r.Delay.Value > 0 {
		m.due = m.timestamp + r.Delay.Value.Milliseconds()
	}
	if r.DuplicateID != "" {
		m.mark = markKey(to, r.DuplicateID)
	}
	if r.ReplyTo == replyToAuto {
		if m.replyTo, err = b.replyConsumer(c, r); err != nil {
			return err
		}
		r.ReplyTo = c.replyQueue.name
		content = encodeContent(&r.Message)
	}
	m.parcels = append(m.parcels, parcel{content: content, to: to})
	return nil
}

// place stores a routed message, or keeps it for its transaction.
func (b *Broker) place(c *Conn, m *message, n numbering, tx *transaction) *protocol.Error {
	if tx != nil {
		return b.putIn(c, tx, m)
	}
	if first, found := b.findMark(m.mark); found {
		if err := b.journal.checkPrice(fromHeadroom, sequencePrice(c, n)); err != nil {
			return err
		}
		b.takeNumber(c, n)
		b.confirmDuplicate(c, m, first)
		return nil
	}
	b.plan.reset()
	if err := b.planMessage(c, m, false); err != nil {
		return err
	}
	if len(b.plan.questions) > 0 {
		b.placeWhenJudged(c, m, n.keep())
		return nil
	}
	b.plan.valuePrice += sequencePrice(c, n)
	if p := c.peer; p != nil && p.transfer {
		b.plan.valuePrice += channelPrice(p, p.channel.key, p.ticket)
	}
	if err := b.checkPlanPrice(); err != nil {
		return err
	}
	b.enact(c)
	b.takeNumber(c, n)
	if c.peer != nil {
		b.arrived(c.peer)
	}
	b.confirmPut(c, m)
	return nil
}

func (b *Broker) placeWhenJudged(c *Conn, m *message, n numbering) {
	if m == &b.incoming {
		m = m.keep()
		for i := range b.plan.questions {
			b.plan.questions[i].message = m
		}
	}
	b.awaitVerdicts(c, func() *protocol.Error { return b.placeAfterJob(c, m, n, nil) })
}

func (b *Broker) confirmPut(c *Conn, m *message) {
	o := putOutput(c, m)
	o.message, o.timestamp = m.number, m.timestamp
	b.confirm(c, &o)
}

// confirmDuplicate waits for the sync of the first message, which may be another connection's.
func (b *Broker) confirmDuplicate(c *Conn, m *message, first *mark) {
	c.ask.need = b.journal.barrier()
	o := putOutput(c, m)
	if o.reply == nil {
		o.reply = &protocol.Reply{}
	}
	o.reply.Duplicate = true
	if first != nil {
		o.message, o.timestamp = first.message, first.timestamp
	}
	b.confirm(c, &o)
}

func putOutput(c *Conn, m *message) Output {
	o := c.ask.output(protocol.StatusOK)
	if m != nil && m.replyTo != nil {
		o.subscription = m.replyTo.id
		o.reply = &protocol.Reply{Message: protocol.Message{ReplyTo: m.replyTo.sources[0].String()}}
	}
	return o
}
