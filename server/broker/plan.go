package broker

import (
	"cmp"
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dedup"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/server/selector"
	"github.com/wompmq/womp/store"
)

// A plan lists every entry that a PUT or a COMMIT will make, and their price. Making a plan
// changes nothing, and may fail. Applying it cannot fail. That is what makes a composite,
// a virtual topic and a transaction all or nothing.
type plan struct {
	broker *Broker
	sender *Conn
	serial uint64
	commit *largeCommit // nil unless the plan is made and applied in parts

	maxWork   int // the most work that one step applies
	copyCount int // of all its parts

	copies  []plannedCopy
	targets []target
	topics  []*topic
	planTotals

	queueNumbers []uint32 // a buffer for apply
}

// planTotals is what a plan has gathered besides its entries.
type planTotals struct {
	work int // of making and applying the plan, in the units of package quantum

	newQueues   []*queue
	newByName   map[protocol.Destination]*queue
	overrun     []*queue            // non-durable subscriptions that are past max-backlog
	evaluations []pendingEvaluation // that a job must do before the plan is complete

	storedBytes int64 // what its entries count against --max-store
	newGroups   int
	durable     bool // it stores a message that outlives a restart
	transient   bool // it has a non-persistent message

	schedules int // that it stores, as max-schedules counts them

	messagePrice int64 // of its contents and entries, if none of them can stay in memory
	valuePrice   int64 // of its other records
	cacheBytes   int   // that its contents take in memory
}

// A plannedCopy is one copy of a message, and its run of the plan's targets.
type plannedCopy struct {
	message    *message
	index      int // among the message's copies
	content    string
	start, end int

	// A large commit may spread a copy's targets over several parts. The later ones share the first one's record.
	continued           bool
	priced              bool // the check, which writes nothing, has paid for the content in an earlier part
	loggedID, spilledID uint64
}

func (c *plannedCopy) addsDuplicateKey() bool {
	return c.message.duplicateKey != "" && c.index == 0 && !c.continued
}

// isRecorded reports whether an earlier part has stored the content where this one would.
func (c *plannedCopy) isRecorded() bool {
	if c.message.persistent {
		return c.priced || c.loggedID != 0
	}
	return c.priced || c.spilledID != 0
}

// A target is a queue that gets an entry.
type target struct {
	queue   *queue
	topic   uint32
	failure *protocol.Error // of the subscription's selector, for which the entry is dead-lettered at once
}

// A plannedShare is a queue's share of the plan with that serial.
type plannedShare struct {
	serial   uint64
	entries  int
	lastCopy int // the last of the plan's copies that the queue gets, from 1
}

// A pendingEvaluation is a selector that is too slow to evaluate under the lock.
type pendingEvaluation struct {
	message *message
	copySelector
}

// newPlan returns an empty plan, which is valid until the next call.
func (b *Broker) newPlan(sender *Conn, maxWork int) *plan {
	p := &b.buffers.plan
	clear(p.copies)
	p.broker, p.sender, p.maxWork = b, sender, maxWork
	p.serial++
	p.copyCount = 0
	p.clear()
	return p
}

// clear empties the plan, and keeps its buffers.
func (p *plan) clear() {
	p.planTotals = planTotals{}
	p.copies, p.targets, p.topics = p.copies[:0], p.targets[:0], p.topics[:0]
}

// current returns the copy whose targets are being added.
func (p *plan) current() *plannedCopy { return &p.copies[len(p.copies)-1] }

// addMessage adds a message's entries. With skipGone, a temporary destination that no longer exists is no error.
func (p *plan) addMessage(m *message, skipGone bool) *protocol.Error {
	b := p.broker
	if m.duplicateKey != "" {
		p.valuePrice += dedup.Price(m.duplicateKey, m.persistent)
		p.spend(duplicateKeyWork)
	}
	if m.schedule != nil {
		return p.addSchedule(m, skipGone)
	}
	for i := range m.copies {
		p.copyCount++
		p.copies = append(p.copies, plannedCopy{message: m, index: i, content: m.copies[i].Content, start: len(p.targets)})
		for _, d := range m.copies[i].To {
			err := p.checkWorkInCopy(nil)
			switch {
			case err != nil:
			case dest.IsTemporary(d) && b.ownerOf(d) == nil:
				err = p.addRemoteTemporary(d, skipGone)
			case dest.IsTopic(d):
				err = p.addTopic(b.topic(d))
			default:
				err = p.addQueue(d)
			}
			if err != nil {
				return err
			}
		}
		p.endCopy()
	}
	return nil
}

// endCopy follows the last target of the current copy.
func (p *plan) endCopy() {
	c := p.current()
	c.end = len(p.targets)
	if c.end == c.start {
		p.spend(1)
		return
	}
	m := c.message
	if c.isRecorded() {
		p.messagePrice += int64(c.end-c.start) * (store.LinkPrice - store.EntryPrice)
	} else {
		p.messagePrice += record.ContentPrice(len(c.content), m.key, m.group) + record.SenderPrice(p.payer().User())
		p.work += p.broker.meter.UnitsOfBytes(len(c.content))
	}
	p.cacheBytes += len(c.content) + backlog.BodyOverheadBytes
	p.transient = p.transient || !m.persistent
}

// addRemoteTemporary sends a reply over the link to the broker that has its temporary destination.
func (p *plan) addRemoteTemporary(d protocol.Destination, skipGone bool) *protocol.Error {
	if outflow, remote := p.broker.links.ReplyRoute(d); queueOf(outflow) != nil && p.sender.link == nil {
		return p.addTarget(queueOf(outflow), p.broker.topic(remote))
	}
	if skipGone {
		return nil
	}
	return temporaryGone(d)
}

func (p *plan) addQueue(d protocol.Destination) *protocol.Error {
	b := p.broker
	q := b.queues.findTarget(d)
	if q == nil {
		q = p.newByName[d]
	}
	if q == nil {
		if err := b.checkCreate(p.sender, d, len(p.newQueues)); err != nil {
			return err
		}
		if p.newByName == nil {
			p.newByName = map[protocol.Destination]*queue{}
		}
		p.spend(newQueueWork)
		q = b.newQueue(d)
		q.undefined, q.creator = true, p.sender.account.AsCreator()
		p.newQueues, p.newByName[d] = append(p.newQueues, q), q
	}
	return p.addTarget(q, nil)
}

func (p *plan) addTopic(t *topic) *protocol.Error {
	b, m := p.broker, p.current().message
	p.topics = append(p.topics, t)
	for q := range b.fedQueues(t).All {
		if err := p.checkWorkInCopy(t); err != nil {
			return err
		}
		if !p.reaches(q) || m.arrival.Skips(q.destination) {
			p.spend(1)
			continue
		}
		if err := p.addTarget(q, nil); err != nil {
			return err
		}
	}
	return p.addSubscribers(t)
}

// addSubscribers adds the queues of a topic's subscriptions that want the current copy.
func (p *plan) addSubscribers(t *topic) *protocol.Error {
	b, m := p.broker, p.current().message
	var view *protocol.Message // made for the first selector that needs it
	var relayedTo []*queue
	for q := range b.candidateSubscribers(t, m, p.current().content).All {
		if p.work >= p.maxWork {
			view = nil // another request may use its memory during a pause
		}
		if err := p.checkWorkInCopy(t); err != nil {
			return err
		}
		s, result := q.subscription, selectorResult{matched: true}
		if s.selector != nil || s.relay != nil {
			p.spend(1)
		}
		switch {
		case !p.reaches(q) || s.noLocal && q.isLocal(cmp.Or(m.sentOn, p.sender)):
			p.spend(1)
			continue
		case s.selector == nil:
		case s.selector.Cheap():
			if view == nil {
				view = &b.buffers.view
				messageViewer{m, b.Name()}.View(p.current().content, t.name, view)
			}
			result.matched = s.selector.Match(view)
		default:
			result = p.slowResult(s.selector, t)
		}
		if !result.matched && result.failure == nil {
			continue
		}
		if s.relay != nil {
			q = queueOf(s.relay.Target(t.destination))
			if q == nil || m.relayed || slices.Contains(relayedTo, q) {
				continue
			}
			relayedTo = append(relayedTo, q)
			result.failure = nil // the other broker evaluates the selector again
		}
		planned := len(p.targets)
		if err := p.addTarget(q, t); err != nil {
			return err
		}
		if result.failure != nil && len(p.targets) > planned {
			p.addDeadLetter(&p.targets[planned], t, result.failure)
		}
	}
	return p.addChangedRelays(t, relayedTo)
}

// slowResult returns a selector's result for the current copy. If no job has evaluated that yet, it asks for one and returns no match.
func (p *plan) slowResult(s *selector.Selector, t *topic) selectorResult {
	c := p.current()
	key := copySelector{c.index, t.name, s}
	result, evaluated := c.message.results[key]
	if !evaluated {
		p.evaluations = append(p.evaluations, pendingEvaluation{c.message, key})
	}
	return result
}

// awaitEvaluations has a job do the plan's pending evaluations. The function then makes the plan again.
func (p *plan) awaitEvaluations(req *request, then func() *protocol.Error) {
	evaluations, name := p.evaluations, p.broker.Name()
	req.await(heavyJob, func(env Env) error {
		var view protocol.Message
		for i := 0; i < len(evaluations) && !env.Abandoned(); i++ {
			e := evaluations[i]
			if e.message.results == nil {
				e.message.results = map[copySelector]selectorResult{}
			}
			messageViewer{e.message, name}.View(e.message.copies[e.copyIndex].Content, e.topic, &view)
			if granted := reserveTree(env, len(view.Body)); !granted {
				break
			}
			matched, failure := e.selector.Evaluate(&view)
			e.message.results[e.copySelector] = selectorResult{matched, failure}
		}
		return nil
	}, then)
}

// addDeadLetter deals with a subscription whose selector reached a limit. The subscription's copy is
// dead-lettered, because refusing the send would let one subscriber keep a message from all the others.
func (p *plan) addDeadLetter(target *target, t *topic, failure *protocol.Error) {
	target.failure = failure
	p.work += newQueueWork
	if c := p.current(); c.message.persistent {
		p.durable = true
		p.valuePrice += p.broker.definitionPrice(dest.DeadLetterQueue(t.destination)) + record.UnselectablePrice()
		p.messagePrice += record.ContentPrice(len(c.content), c.message.key, c.message.group) + record.SenderPrice(p.payer().User()) + store.LinkPrice +
			2*record.StatePrice(len(t.name)+len(target.queue.name)+len(failure.Error()))
	}
}

// addTarget adds an entry in q for the current copy. t is the entry's topic if q is a subscription's queue, and otherwise nil.
func (p *plan) addTarget(q *queue, t *topic) *protocol.Error {
	b, limits, c := p.broker, &p.broker.config.Limits, p.current()
	m, size := c.message, int64(len(c.content))
	share := p.share(q)
	if share.lastCopy == p.copyCount && t == nil {
		return nil // the queue is named twice
	}
	credit := p.sender.scheduler.creditBytes()
	if q.isNonDurableSubscription() {
		if q.messages.Len() > 0 && q.messages.Bytes()+size > limits.MaxBacklogBytes {
			p.overrun = append(p.overrun, q)
			p.spend(entryWork)
			return nil
		}
	} else {
		if limit := q.policy.MaxMessages; limit > 0 && q.lenWithUncommitted()+share.entries >= limit {
			return queueFull(q)
		}
		p.storedBytes += size
		if err := b.checkMaxStore(p.storedBytes - credit); err != nil {
			return err
		}
	}
	if err := p.payer().CheckStore(p.storedBytes - credit); err != nil {
		return err
	}
	if m.group != "" && q.groups.Get(m.group) == nil {
		p.newGroups++
		if b.groups.active()+p.newGroups > limits.MaxGroups {
			return protocol.Errorf(protocol.TooLarge, "the server has its max-groups of %d groups with messages", limits.MaxGroups)
		}
	}

	added, topicBytes := target{queue: q}, 0
	if t != nil {
		added.topic, topicBytes = t.handle, len(t.name)
	}
	p.messagePrice += store.EntryPrice
	p.work += entryWork + q.messages.TrackingWork(m.key != "")
	if m.persistent && q.isDurable() {
		p.durable = true
		if death := m.arrival.Death(); needsFirstState(q, death) {
			p.messagePrice += record.StatePrice(topicBytes + death.TextBytes())
			p.work += stateWork
		}
	}
	if q.undefined && share.entries == 0 {
		p.valuePrice += b.definitionPrice(q.destination)
	}
	share.entries++
	share.lastCopy = p.copyCount
	p.targets = append(p.targets, added)
	return nil
}

// storedBytes returns what --max-store bounds.
func (b *Broker) storedBytes() int64 { return b.backlogs.CountedBytes() + b.branches.uncountedBytes }

// checkMaxStore refuses that many more bytes of messages if they would pass --max-store.
func (b *Broker) checkMaxStore(bytes int64) *protocol.Error {
	if limit, stored := b.config.MaxStoreBytes, b.storedBytes(); limit > 0 && stored+bytes > limit {
		return protocol.Errorf(protocol.StoreFull, "the store holds %d bytes of messages, and --max-store is %d", stored, limit)
	}
	return nil
}

// needsFirstState reports whether a new entry's state says more than its message's meta does.
func needsFirstState(q *queue, death *backlog.Death) bool {
	return death != nil || q.subscription != nil && !q.subscription.hasOneTopic()
}

func queueFull(q *queue) *protocol.Error {
	return protocol.Errorf(protocol.QueueFull, "%s holds its max-messages of %d", q.name, q.policy.MaxMessages)
}

// checkPrice refuses a plan that the disk cannot take, together with the request's other records of that price.
func (p *plan) checkPrice(otherPrice int64) *protocol.Error {
	b, valuePrice := p.broker, p.valuePrice+otherPrice
	cached := p.cacheBytes == 0 || b.backlogs.Cache.Admits(p.cacheBytes, b.config.MemoryBytes, false)
	var err *protocol.Error
	if cached && !p.durable {
		err = b.journal.CheckPrice(journal.Headroom, valuePrice)
	} else {
		err = b.journal.CheckMessagePrice(p.messagePrice+valuePrice, p.transient && !cached)
	}
	if err != nil {
		return err
	}
	if err := p.requireScheduleFormat(); err != nil {
		return err
	}
	return p.requireSenderFormat()
}
