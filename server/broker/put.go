package broker

import (
	"math"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/broker/internal/dedup"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/broker/internal/route"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/record"
)

// A PUT is accepted, routed, and then stored or kept for its transaction. Routing and
// storing may each wait for a job, which runs rules or evaluates slow selectors.

// put runs PUT.
func (b *Broker) put(req *request, r *protocol.Request, content string) *protocol.Error {
	if r.Flags.Has(extension.FlagVerifySend) {
		return b.verifySend(req, r)
	}
	tx, err := req.conn.transaction(r.Transaction)
	if err != nil {
		return err
	}
	sequence := dedup.Sequence{Producer: r.ProducerID, Number: r.Sequence, Gaps: r.Flags.Has(extension.FlagSequenceGaps)}
	if tx != nil && sequence.Producer != "" {
		return protocol.Errorf(protocol.BadHeader, "in a transaction, producer-id and sequence go on the COMMIT")
	}
	if answered, err := b.checkSequence(req, sequence); answered || err != nil {
		return err
	}
	m, err := b.accept(req, r, content)
	if err != nil {
		return err
	}
	if r.Schedule != nil {
		return b.putSchedule(req, r, m, sequence, tx)
	}
	return b.route(req, m, sequence, tx)
}

// verifySend runs a PUT that has extension.FlagVerifySend.
func (b *Broker) verifySend(req *request, r *protocol.Request) *protocol.Error {
	limits := &b.config.Limits.Limits
	to, err := protocol.ParseDestinations(nil, r.Destination, limits)
	if err != nil {
		return err
	}
	if err := access.CheckSend(req.conn.user, to, "", limits); err != nil {
		return err
	}
	req.ok()
	return nil
}

// accept checks a PUT against its sender's rights, and gives the message its id.
func (b *Broker) accept(req *request, r *protocol.Request, content string) (*message, *protocol.Error) {
	c, limits := req.conn, &b.config.Limits.Limits
	to, err := b.buffers.targets.Parse(r.Destination, limits)
	if err != nil {
		return nil, err
	}
	replyTo, autoReply := r.ReplyTo, r.ReplyTo == replyToAuto
	if autoReply {
		replyTo = ""
	}
	if err := access.CheckSend(c.user, to, replyTo, limits); err != nil {
		return nil, err
	}
	m := b.newMessage(r, b.ids.Take(), b.wall.Now(), to, content)
	m.relayed = c.link != nil && dest.IsTopic(to[0])
	if r.TimeToLive > 0 {
		m.expires = m.timestamp + max(r.TimeToLive.Milliseconds(), 1)
	}
	if r.Delay.Value > 0 {
		m.due = m.timestamp + r.Delay.Value.Milliseconds()
	}
	if r.State == extension.StateExpired {
		m.expires, m.due = m.timestamp, 0
	}
	if r.DuplicateID != "" {
		m.duplicateKey = dedup.Key(to, r.DuplicateID)
		b.scopeDuplicateKey(m, c, to)
	}
	if autoReply {
		m.replyTo, err = b.ensureReplyConsumer(req)
		if err != nil {
			return nil, err
		}
		r.ReplyTo = c.replyQueue.name
		m.copies[0].Content = record.EncodeContent(&r.Message)
	}
	return m, nil
}

func (b *Broker) route(req *request, m *message, sequence dedup.Sequence, tx *transaction) *protocol.Error {
	router, name := b.router, b.Name()
	if !router.Concerns(m.copies[0].To) {
		return b.store(req, m, sequence, tx)
	}
	if copies, err := router.Route(m.copies[0], messageViewer{m, name}, nil); err != route.ErrSlow {
		m.copies = copies
		return b.store(req, m, sequence, tx)
	}
	return b.routeInJob(req, m.retain(), sequence.Clone(), tx)
}

func (b *Broker) routeInJob(req *request, m *message, sequence dedup.Sequence, tx *transaction) *protocol.Error {
	router, name := b.router, b.Name()
	var err *protocol.Error
	req.await(heavyJob, func(env Env) error {
		m.copies, err = router.Route(m.copies[0], messageViewer{m, name}, jobRules{env})
		return nil
	}, func() *protocol.Error {
		switch {
		case err == nil:
			return b.storeAfterJob(req, m, sequence, tx)
		case m.arrival != nil && err.Code == protocol.TooLarge:
			// A selector reached a limit, and would do so again if the other broker sent the message again.
			m.arrival.Refuse(err, true)
			return nil
		}
		return err
	})
	return nil
}

// storeAfterJob checks the sequence number again, because a resend on another connection may have taken it meanwhile.
func (b *Broker) storeAfterJob(req *request, m *message, sequence dedup.Sequence, tx *transaction) *protocol.Error {
	if answered, err := b.checkSequence(req, sequence); answered || err != nil {
		return err
	}
	req.conn.noteLog()
	return b.store(req, m, sequence, tx)
}

// storeAfterThrottle stores a message once the log has caught up. Its routed copies count against the memory budget meanwhile.
func (b *Broker) storeAfterThrottle(req *request, retained *message, sequence dedup.Sequence) {
	bytes := 0
	for _, routed := range retained.copies {
		bytes += len(routed.Content)
	}
	req.conn.transit.runningBytes = bytes
	req.awaitLog(func() *protocol.Error { return b.storeAfterJob(req, retained, sequence, nil) })
}

// store puts a routed message in its queues, or keeps it for its transaction.
func (b *Broker) store(req *request, m *message, sequence dedup.Sequence, tx *transaction) *protocol.Error {
	for _, routed := range m.copies {
		b.scopeDuplicateKey(m, req.conn, routed.To)
	}
	if tx != nil {
		return b.putInTransaction(req, tx, m)
	}
	return b.storeWithin(b.maxStepWork(), req, m, sequence)
}

// storeWithin stores a message in this step, unless that is more than maxWork.
func (b *Broker) storeWithin(maxWork int, req *request, m *message, sequence dedup.Sequence) *protocol.Error {
	if b.isUndecided(m.duplicateKey) {
		b.storeInSteps(req, m.retain(), sequence.Clone())
		return nil
	}
	if err := req.conn.scheduler.check(); err != nil {
		return err
	}
	sequencePrice := sequence.Price(req.conn.user.Name())
	if original, found := b.duplicates.Find(m.duplicateKey); found {
		if err := b.journal.CheckPrice(journal.Headroom, sequencePrice); err != nil {
			return err
		}
		b.recordSequence(req, sequence)
		req.confirmDuplicate(m, original)
		return nil
	}
	p := b.newPlan(req.conn, maxWork)
	if err := p.addMessage(m, false); err == errNeedsSteps {
		b.storeInSteps(req, m.retain(), sequence.Clone())
		return nil
	} else if err != nil {
		return err
	}
	if len(p.evaluations) > 0 {
		b.storeWhenEvaluated(req, p, m.retain(), sequence.Clone())
		return nil
	}
	if err := p.checkPrice(sequencePrice + m.arrival.Price() + req.conn.scheduler.price()); err != nil {
		return err
	}
	if req.conn.mustWait(p.price()) {
		b.storeAfterThrottle(req, m.retain(), sequence.Clone())
		return nil
	}
	req.conn.scheduler.recordProgress()
	p.apply(req)
	b.recordSequence(req, sequence)
	if m.arrival != nil {
		m.arrival.Stored()
	}
	req.confirmPut(m)
	return nil
}

// storeInSteps commits a transaction of one message.
func (b *Broker) storeInSteps(req *request, m *message, sequence dedup.Sequence) {
	tx := &transaction{}
	tx.addMessage(m)
	b.commitInSteps(req, tx, sequence, func(c *largeCommit, err *protocol.Error) *protocol.Error {
		switch {
		case err == errNeedsJob:
			b.storeWhenEvaluated(req, &c.plan, m, sequence)
		case err == errThrottled:
			b.storeAfterThrottle(req, m, sequence)
		case err == errSequenceUsed:
			return b.storeAfterJob(req, m, sequence, nil)
		case err == errNeedsOneStep:
			if answered, err := b.checkSequence(req, sequence); answered || err != nil {
				return err
			}
			return b.storeWithin(math.MaxInt, req, m, sequence)
		case err != nil:
			return err
		case c.duplicateOf != nil:
			req.confirmDuplicate(m, *c.duplicateOf)
		default:
			req.confirmPut(m)
		}
		return nil
	})
}

func (b *Broker) storeWhenEvaluated(req *request, p *plan, retained *message, sequence dedup.Sequence) {
	for i := range p.evaluations {
		p.evaluations[i].message = retained
	}
	p.awaitEvaluations(req, func() *protocol.Error { return b.storeAfterJob(req, retained, sequence, nil) })
}

// checkSequence refuses a sequence number that leaves a gap, and answers a request whose number is already recorded.
func (b *Broker) checkSequence(req *request, s dedup.Sequence) (answered bool, err *protocol.Error) {
	repeated, err := b.isRepeated(req.conn, s)
	if repeated {
		req.confirmDuplicate(nil, record.Original{})
	}
	return repeated, err
}

func (b *Broker) isRepeated(c *Conn, s dedup.Sequence) (bool, *protocol.Error) {
	if s.Producer == "" {
		return false, nil
	}
	if c.user != nil {
		if err := access.CheckProducer(c.user, b.users.Find(b.producers.Owner(s.Producer)), s.Producer); err != nil {
			return false, err
		}
	}
	return b.producers.Check(s)
}

// recordSequence records a sequence number in the same batch as its message. The number
// of a non-persistent message is synced too, because losing it would leave a gap.
func (b *Broker) recordSequence(req *request, s dedup.Sequence) {
	if s.Producer != "" {
		b.producers.Record(s, req.conn.user.Name())
		req.awaitRecords()
	}
}

func (req *request) confirmPut(m *message) {
	if req.conn.scheduler != nil {
		req.conn.scheduler.finish()
		return
	}
	if req.quiet {
		req.ok()
		return
	}
	o := req.output(protocol.StatusOK)
	o.nameReplyQueue(m)
	o.message, o.timestamp = m.number, m.timestamp
	req.confirm(&o)
}

// confirmDuplicate waits for the sync of the original message, which may have come on another connection. m may be nil.
func (req *request) confirmDuplicate(m *message, original record.Original) {
	req.awaitAllRecords()
	o := req.output(protocol.StatusOK)
	o.nameReplyQueue(m)
	if o.reply == nil {
		o.reply = &protocol.Reply{}
	}
	o.reply.Duplicate = true
	o.message, o.timestamp = original.Message, original.Timestamp
	req.confirm(&o)
}

// nameReplyQueue tells the sender of m, which may be nil, what its reply-to auto stands for.
func (o *Output) nameReplyQueue(m *message) {
	if m != nil && m.replyTo != nil {
		o.subscription = m.replyTo.id
		o.reply = &protocol.Reply{Message: protocol.Message{ReplyTo: m.replyTo.sources[0].String()}}
	}
}
