package broker

import (
	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dedup"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/record"
)

// maxCommitEntries bounds the memory that one request can add to the queues, to about 400 MB.
const maxCommitEntries = 5_000_000

// A largeCommit is a COMMIT, or a PUT to very many subscribers, that is too much work for one step. It is a task
// with four stages, and stays atomic for other clients and in a crash:
//
//  1. Check. It plans everything and keeps nothing, to refuse what cannot succeed before anything is written.
//  2. Write. It plans again and applies the plan in parts. The entries are Uncommitted, so nobody sees them.
//     A part can still fail, because other clients go on, and the earlier parts are then undone.
//  3. Commit. One small record commits the transaction (see record.CommitKey).
//  4. Publish. Once that record is synced, it locks the queues, and unlocks each when its entries are visible.
//
// It reaches the subscriptions that existed when it began. If its connection closes before stage 3, it is undone.
//
// An XA prepare of any size is the first two stages. The branch then keeps the largeCommit, and a later task does the rest.
type largeCommit struct {
	*task
	request     *request
	transaction *transaction // which is not among its connection's if the request is a PUT
	sequence    dedup.Sequence
	id          uint64 // queues whose firstID is above it are newer
	inTable     container.Node[largeCommit]
	preparing   bool // the request is an XA prepare

	uncountedBytes int64 // of a prepare: see xa_limits.go

	plan      plan
	writing   bool
	entries   int // that the check has counted
	shares    map[*queue]*commitShare
	queues    []*queue // those that have a share, in order
	published map[*topic]int64

	changedRelays container.OrderedSet[*queue] // see addChangedRelays

	recorded      bool // the check has found something to store
	opened        bool // the log has its CommitKey
	parts         int
	duplicateKeys map[string]bool  // of its messages
	addedKeys     []string         // those of the duplicate keys that it has added
	unselectable  []uint64         // the entries of the current part on which a selector has failed
	duplicateOf   *record.Original // of the last message that it left out as a duplicate
}

// A commitShare is what a large commit does to one queue.
type commitShare struct {
	planned      plannedShare
	added        []uncommittedEntry         // in order of their ids
	failures     map[uint64]*protocol.Error // of the subscription's selector, by entry id
	acknowledged []*delivery
	overrun      bool // its subscribers have fallen too far behind
}

type uncommittedEntry struct {
	backlog.Ref
	due int64
}

// add takes a nil failure unless the subscription's selector has failed on the entry.
func (s *commitShare) add(e uncommittedEntry, failure *protocol.Error) {
	s.added = append(s.added, e)
	if failure != nil {
		if s.failures == nil {
			s.failures = map[uint64]*protocol.Error{}
		}
		s.failures[e.ID] = failure
	}
}

// These results of a plan or a large commit are not for the client.
var (
	errNeedsSteps   = protocol.Errorf(protocol.TooLarge, "the request is too much work for one step")
	errNeedsOneStep = protocol.Errorf(protocol.InUse, "the log cannot take the request in parts")
	errNeedsJob     = protocol.Errorf(protocol.InUse, "a job must first evaluate selectors")
	errThrottled    = protocol.Errorf(protocol.InUse, "the log must first catch up")
	errSequenceUsed = protocol.Errorf(protocol.InUse, "another connection has used the producer-id meanwhile")
)

// commitInSteps commits a transaction as a task. The function then gets the outcome, which may be any of the
// errors above but the first. After any error the transaction is as it was, unless its connection has closed.
func (b *Broker) commitInSteps(req *request, tx *transaction, s dedup.Sequence, then func(*largeCommit, *protocol.Error) *protocol.Error) {
	c := newLargeCommit(req, tx)
	c.sequence = s
	c.start(func(err *protocol.Error) *protocol.Error { return then(c, err) })
}

func newLargeCommit(req *request, tx *transaction) *largeCommit {
	return &largeCommit{request: req, transaction: tx, shares: map[*queue]*commitShare{}, published: map[*topic]int64{}}
}

func (c *largeCommit) start(then func(*protocol.Error) *protocol.Error) {
	var err *protocol.Error
	c.request.awaitTask(func(t *task) {
		c.task = t
		err = c.run()
	}, func() *protocol.Error { return then(err) })
}

// isPut reports whether the transaction stands for one message to very many subscribers.
func (c *largeCommit) isPut() bool { return c.transaction.conn == nil }

func (c *largeCommit) run() *protocol.Error {
	b := c.broker
	if len(c.transaction.duplicates) > 0 {
		// One at a time, so that two never wait for each other's duplicate ids.
		for b.transactions.deduplicating != nil {
			c.awaitEnd(b.transactions.deduplicating.task)
		}
		b.transactions.deduplicating, c.duplicateKeys = c, map[string]bool{}
		defer func() { b.transactions.deduplicating = nil }()
	}
	c.id = b.ids.Take()
	b.transactions.committing.PushBack(&c.inTable, c)
	defer c.inTable.Remove()
	if err := c.check(); err != nil {
		return err
	}
	c.request.conn.countStored(c.plan.price()) // all at once, so that no other request is let through between the parts
	err := c.write()
	if err == nil && c.preparing {
		err = c.prepare()
	} else if err == nil {
		err = c.commit()
	}
	if err != nil {
		c.undo()
		if err.Code == protocol.StoreFull && c.entries == 0 && !c.preparing {
			return errNeedsOneStep // the disk has filled since the check, and acknowledgements must still succeed
		}
		return err
	}
	if !c.preparing {
		c.publishWhenSynced()
	}
	return nil
}

func (c *largeCommit) publishWhenSynced() {
	log := c.broker.journal
	if sequence := c.request.requiredSequence; sequence > log.Committed() {
		c.awaitSync(sequence)
		if sequence > log.Committed() {
			c.leaveToNextStart() // the broker is stopping
			return
		}
	}
	c.publish()
}

// isUndecided reports whether a large commit or a prepared branch has a message with this duplicate key, and may yet be
// undone. A request with that key becomes a large commit too, which waits for the first, or is refused because of the branch.
func (b *Broker) isUndecided(duplicateKey string) bool {
	if duplicateKey == "" {
		return false
	}
	c := b.transactions.deduplicating
	return c != nil && c.duplicateKeys[duplicateKey] || b.branches.duplicateKeys.Get(duplicateKey) != nil
}

// goOn pauses if the meter is exhausted, and reports why the commit cannot go on.
func (c *largeCommit) goOn() *protocol.Error {
	c.pause()
	if c.request.conn.released {
		return protocol.Errorf(protocol.ShuttingDown, "the connection is being closed")
	}
	if tx := c.transaction; tx.ended && tx.failure == nil {
		return notOpen(tx.id) // another connection has rolled its branch back
	}
	return c.transaction.failure
}

func (c *largeCommit) share(q *queue) *commitShare {
	s := c.shares[q]
	if s == nil {
		s = &commitShare{}
		c.shares[q], c.queues = s, append(c.queues, q)
	}
	return s
}

// planAll plans every message. The plan calls endPart whenever it has a part's worth of targets.
func (c *largeCommit) planAll() *protocol.Error {
	b, p := c.broker, &c.plan
	*p = plan{broker: b, sender: c.request.conn, serial: p.serial + 1, commit: c, maxWork: b.meter.BackgroundShare()}
	for _, m := range c.transaction.messages {
		if err := p.checkWork(); err != nil {
			return err
		}
		if err := b.branches.checkNotInDoubt(m.duplicateKey); err != nil {
			return err
		}
		if original, found := b.duplicates.Find(m.duplicateKey); found {
			c.duplicateOf = &original
			p.spend(1)
			continue
		}
		if c.writing && m.duplicateKey != "" {
			c.duplicateKeys[m.duplicateKey] = true
		}
		if err := p.addMessage(m, !c.isPut()); err != nil {
			return err
		}
	}
	return c.endPart()
}

// endPart checks or writes what the plan has, empties the plan, and may pause.
func (c *largeCommit) endPart() *protocol.Error {
	b, p := c.broker, &c.plan
	part := record.CommitPart{}
	for _, planned := range p.copies {
		if m := planned.message; planned.addsDuplicateKey() && m.persistent {
			part.DuplicateKeys = append(part.DuplicateKeys, m.duplicateKey)
		}
	}
	recorded := p.durable || len(part.DuplicateKeys) > 0
	if recorded {
		c.recorded = true
		p.valuePrice += part.Price()
	}
	if c.writing {
		if err := c.writePart(&part, recorded); err != nil {
			return err
		}
	} else {
		c.entries += len(p.targets)
		if c.entries > maxCommitEntries {
			return protocol.Errorf(protocol.TooLarge, "it would put more than %d messages in queues, counting each subscription's; commit more often", maxCommitEntries)
		}
		b.meter.Charge(len(p.targets))
	}
	p.startPart(c.writing)
	return c.goOn()
}

// check refuses a commit that would fail as things stand.
func (c *largeCommit) check() *protocol.Error {
	b, p, tx := c.broker, &c.plan, c.transaction
	for {
		if err := c.goOn(); err != nil {
			return err
		}
		if len(tx.heldAcks) == 0 {
			break
		}
		b.releaseHeldAcks(tx, entriesPerStep)
	}
	if err := c.planAll(); err != nil {
		return err
	}
	if len(p.evaluations) > 0 {
		return errNeedsJob
	}
	price := c.finalPrice() + record.CommitPrice()
	err := c.eachAcknowledgedPart(func(part *record.CommitPart) *protocol.Error {
		c.recorded, price = true, price+part.Price()
		return nil
	})
	switch {
	case err != nil:
		return err
	case c.entries > 0 && p.sender.mustWait(p.price()):
		return errThrottled
	case c.preparing:
		return c.checkPrepare(price)
	case !c.recorded:
		return p.checkPrice(c.finalPrice())
	}
	err = p.checkPrice(price)
	if err != nil && c.entries > 0 {
		return err
	}
	if err == nil {
		err = c.open()
	}
	if err != nil {
		// Acknowledgements must succeed on a full disk, and so must any commit in a cluster whose older nodes cannot read parts.
		return errNeedsOneStep
	}
	return nil
}

// finalPrice is the price of the records of stage 3.
func (c *largeCommit) finalPrice() int64 {
	return c.sequence.Price(c.request.conn.user.Name()) + c.request.arrival.Price() + c.request.conn.scheduler.price()
}

func (c *largeCommit) write() *protocol.Error {
	c.writing, c.duplicateOf, c.queues = true, nil, nil
	c.shares = map[*queue]*commitShare{}
	if err := c.planAll(); err != nil {
		return err
	}
	return c.eachAcknowledgedPart(func(part *record.CommitPart) *protocol.Error {
		if err := c.open(); err != nil {
			return err
		}
		if err := c.broker.journal.CheckPrice(c.fund(), part.Price()); err != nil {
			return err
		}
		c.recordPart(part)
		return nil
	})
}

// writePart applies the plan. It records the part if the part stores anything.
func (c *largeCommit) writePart(part *record.CommitPart, recorded bool) *protocol.Error {
	b, p := c.broker, &c.plan
	if len(p.evaluations) > 0 {
		return errNeedsJob // the check took a message for a duplicate, and its duplicate id has been forgotten since
	}
	if recorded {
		if err := c.open(); err != nil {
			return err
		}
	}
	if err := p.checkPrice(0); err != nil {
		return err
	}
	if c.preparing {
		c.uncountedBytes += p.uncountedBytes()
	}
	part.FirstID = b.ids.Next()
	p.store(c.request)
	part.EndID = b.ids.Next()
	part.Unselectable, c.unselectable = c.unselectable, nil
	if recorded {
		c.recordPart(part)
	}
	for _, planned := range p.copies {
		if planned.addsDuplicateKey() {
			c.addedKeys = append(c.addedKeys, planned.message.duplicateKey)
		}
	}
	for _, t := range p.topics {
		c.published[t]++
	}
	for _, q := range p.overrun {
		c.share(q).overrun = true
	}
	return nil
}

// add gives a queue an entry that nobody sees yet.
func (c *largeCommit) add(t target, template *backlog.Entry, m *message, death *backlog.Death) *backlog.Entry {
	q, s := t.queue, c.share(t.queue)
	e := q.messages.Add(template, m.key, death)
	q.messages.SetState(e, backlog.Uncommitted)
	q.joinGroupAndTopic(e, m.group)
	s.add(uncommittedEntry{e.Ref(), m.due}, t.failure)
	if t.failure != nil && c.preparing && m.persistent {
		c.unselectable = append(c.unselectable, e.ID)
	}
	return e
}

// commit ends with the one step after which the transaction has taken effect.
func (c *largeCommit) commit() *protocol.Error {
	b, req := c.broker, c.request
	if c.sequence.Producer != "" {
		// Once the sequence number is recorded, the producer may send its next message on another connection.
		c.lockQueues()
		if err := c.goOn(); err != nil {
			return err
		}
	}
	if repeated, err := b.isRepeated(req.conn, c.sequence); repeated || err != nil {
		return errSequenceUsed
	}
	if err := b.journal.CheckPrice(journal.Headroom, c.finalPrice()); err != nil {
		return err
	}
	if err := req.conn.scheduler.check(); err != nil {
		return err
	}
	req.conn.scheduler.recordProgress()
	if !c.isPut() {
		b.endTransaction(req.conn, c.transaction)
	}
	b.recordSequence(req, c.sequence)
	if req.arrival != nil {
		req.arrival.Stored()
	}
	if c.opened {
		b.journal.Batch.Unset(record.CommitKey(c.id))
	}
	if c.opened || c.duplicateOf != nil {
		req.awaitAllRecords()
	}
	return nil
}
