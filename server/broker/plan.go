package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/selector"
	"github.com/wompmq/womp/store"
)

// A plan lists every entry that a PUT or a COMMIT will make. Making it changes
// nothing and may fail; enacting it cannot. That is what makes a composite, a
// virtual topic and a transaction all or nothing.
type plan struct {
	serial    uint64
	steps     []planStep
	targets   []target
	topics    []*topic
	fresh     []*queue // to be created
	freshBy   map[protocol.Destination]*queue
	overrun   []*queue // plain subscriptions past max-backlog
	questions []question
	bytes     int64 // of its entries
	groups    int
	durable   bool // it stores a message that outlives a restart
	transient bool // it has a non-persistent message
	numbers   []uint32

	messagePrice int64 // of its contents and entries, if none of them can stay in memory
	valuePrice   int64 // of its other records
	cacheBytes   int   // that its contents take in memory
}

// A planStep is one parcel's run of targets.
type planStep struct {
	message    *message
	content    string
	start, end int
}

type target struct {
	queue   *queue
	topic   uint32
	failure *protocol.Error // of its subscription's selector, for which the entry is dead-lettered at once
}

// planned is a queue's share of the plan with that serial.
type planned struct {
	serial  uint64
	entries int
	step    int // the last that named it, from 1
}

// A question is a selector that is too slow to try on a parcel under the lock.
type question struct {
	message  *message
	parcel   int
	selector *selector.Selector
}

type verdicts map[*selector.Selector]verdict

type verdict struct {
	matched bool
	failure *protocol.Error
}

func (p *plan) reset() {
	clear(p.steps)
	*p = plan{serial: p.serial + 1, steps: p.steps[:0], targets: p.targets[:0], topics: p.topics[:0], numbers: p.numbers}
}

// planMessage adds a message to the plan. A lenient one skips temporary destinations that are gone.
func (b *Broker) planMessage(c *Conn, m *message, lenient bool) *protocol.Error {
	p := &b.plan
	p.valuePrice += duplicateIDPrice(m)
	for i := range m.parcels {
		p.steps = append(p.steps, planStep{message: m, content: m.parcels[i].content, start: len(p.targets)})
		for _, d := range m.parcels[i].to {
			var err *protocol.Error
			switch {
			case isTemporary(d) && b.ownerOf(d) == nil:
				err = b.planReply(c, d, lenient)
			case isTopic(d):
				err = b.planTopic(c, b.topic(d), i)
			default:
				err = b.planQueue(c, d)
			}
			if err != nil {
				return err
			}
		}
		step := &p.steps[len(p.steps)-1]
		step.end = len(p.targets)
		if step.end > step.start {
			p.messagePrice += contentPrice(len(step.content), m.key, m.group)
			p.cacheBytes += len(step.content) + bodyOverheadBytes
			p.transient = p.transient || !m.persistent
		}
	}
	return nil
}

// checkPlanPrice refuses a plan that the disk cannot take.
func (b *Broker) checkPlanPrice() *protocol.Error {
	p, j := &b.plan, &b.journal
	cached := len(p.targets) == 0 || b.cache.admits(p.cacheBytes, b.config.MemoryBytes, false)
	if cached && !p.durable {
		return j.checkPrice(fromHeadroom, p.valuePrice)
	}
	price, room := p.messagePrice+p.valuePrice, j.available(fromRoom)
	if p.transient && !cached {
		room = j.scratchRoom()
	}
	switch {
	case price > maxRequestPrice:
		return protocol.Errorf(protocol.TooLarge, "the request needs %d bytes of disk for its messages and every queue's copy; the limit is %d", price, maxRequestPrice)
	case price > room:
		return diskFull(price, room)
	}
	return nil
}

func (b *Broker) planQueue(c *Conn, d protocol.Destination) *protocol.Error {
	p, q := &b.plan, b.queues[d]
	if q == nil {
		q = p.freshBy[d]
	}
	if q == nil {
		if err := b.mayCreate(c, d, len(p.fresh)); err != nil {
			return err
		}
		if p.freshBy == nil {
			p.freshBy = map[protocol.Destination]*queue{}
		}
		q = b.newQueue(d)
		q.undefined = true
		p.fresh, p.freshBy[d] = append(p.fresh, q), q
	}
	return b.planTarget(c, q, nil)
}

func (b *Broker) planTopic(c *Conn, t *topic, parcel int) *protocol.Error {
	p := &b.plan
	p.topics = append(p.topics, t)
	for _, q := range t.virtualQueues {
		if c.peer != nil && c.peer.spares(q) {
			continue
		}
		if err := b.planTarget(c, q, nil); err != nil {
			return err
		}
	}
	m, shown := p.steps[len(p.steps)-1].message, false
	for _, q := range b.subscribers(t) {
		if q.subscription.noLocal && q.isLocal(c) {
			continue
		}
		var v verdict
		if s := q.subscription.selector; s != nil {
			var judged bool
			v, judged = m.parcels[parcel].verdicts[s]
			switch {
			case s.Cheap():
				if !shown {
					m.show(parcel, &b.view, b.ids.prefix)
					shown = true
				}
				v.matched = s.Match(&b.view)
			case !judged:
				p.questions = append(p.questions, question{m, parcel, s})
			}
			if !v.matched && v.failure == nil {
				continue
			}
		}
		if q.subscription.relays {
			if q = b.relay(q, m, t); q == nil {
				continue
			}
			v.failure = nil // the other broker evaluates the selector again
		}
		planned := len(p.targets)
		if err := b.planTarget(c, q, t); err != nil {
			return err
		}
		if v.failure != nil && len(p.targets) > planned {
			b.planDeadLetter(&p.targets[planned], t, v.failure)
		}
	}
	return nil
}

// planDeadLetter deals with a subscription whose selector reached a limit. Its copy is dead-lettered,
// because refusing the send would let one subscriber keep a message from all the others.
func (b *Broker) planDeadLetter(target *target, t *topic, failure *protocol.Error) {
	p := &b.plan
	step := &p.steps[len(p.steps)-1]
	target.failure = failure
	if m := step.message; m.persistent {
		p.durable = true
		p.valuePrice += b.definitionPrice(deadLetterQueueOf(t.destination))
		p.messagePrice += contentPrice(len(step.content), m.key, m.group) + store.LinkPrice +
			2*statePrice(len(t.name)+len(target.queue.name)+len(failure.Error()))
	}
}

// show fills in a parcel as selectors and rules see it.
func (m *message) show(parcel int, view *protocol.Message, prefix string) {
	l := likeness{content: m.parcels[parcel].content, message: m.number, timestamp: m.timestamp, expires: m.expires, deliveries: 1}
	l.showWithID(view, prefix)
}

// planTarget adds an entry in q. t is its topic if q is a subscription's, and otherwise nil.
func (b *Broker) planTarget(c *Conn, q *queue, t *topic) *protocol.Error {
	p, limits := &b.plan, &b.config.Limits
	step := &p.steps[len(p.steps)-1]
	size := int64(len(step.content))
	if q.planned.serial != p.serial {
		q.planned = planned{serial: p.serial}
	}
	if q.planned.step == len(p.steps) && t == nil {
		return nil // named twice
	}
	if q.isPlainSubscription() {
		if q.length > 0 && q.bytes+size > limits.MaxBacklogBytes {
			p.overrun = append(p.overrun, q)
			return nil
		}
	} else {
		if limit := q.policy.MaxMessages; limit > 0 && q.length+q.planned.entries >= limit {
			return queueFull(q)
		}
		p.bytes += size
		if limit := b.config.MaxStoreBytes; limit > 0 && b.queuedBytes+p.bytes > limit {
			return protocol.Errorf(protocol.StoreFull, "the store holds %d bytes of messages, and --max-store is %d", b.queuedBytes, limit)
		}
	}
	if name := step.message.group; name != "" && q.groups[name] == nil {
		if p.groups++; b.groups.count-b.groups.idle.len+p.groups > limits.MaxGroups {
			return protocol.Errorf(protocol.TooLarge, "the server has its max-groups of %d groups with messages", limits.MaxGroups)
		}
	}
	added := target{queue: q}
	if t != nil {
		added.topic = t.handle
	}
	p.messagePrice += store.EntryPrice
	if step.message.persistent && q.keepsMessages() {
		p.durable = true
		if d := c.arrivingDeath(); needsFirstState(q, d) {
			textBytes := d.textBytes()
			if t != nil {
				textBytes += len(t.name)
			}
			p.messagePrice += statePrice(textBytes)
		}
	}
	if q.undefined && q.planned.entries == 0 {
		p.valuePrice += b.definitionPrice(q.destination)
	}
	q.planned.entries++
	q.planned.step = len(p.steps)
	p.targets = append(p.targets, added)
	return nil
}

// needsFirstState reports whether a new entry's state says more than its message's meta does.
func needsFirstState(q *queue, d *death) bool {
	return d != nil || q.subscription != nil && !q.subscription.hasOneTopic()
}

// arrivingDeath returns the death of the message at hand, if a link brings it from a dead-letter queue.
func (c *Conn) arrivingDeath() *death {
	if c.peer == nil {
		return nil
	}
	return c.peer.death
}

func queueFull(q *queue) *protocol.Error {
	return protocol.Errorf(protocol.QueueFull, "%s holds its max-messages of %d", q.name, q.policy.MaxMessages)
}

// keepsMessages reports whether q's persistent messages outlive a restart.
func (q *queue) keepsMessages() bool { return q.owner == nil && !q.isPlainSubscription() }

// awaitVerdicts has the plan's questions answered. The caller then plans again.
func (b *Broker) awaitVerdicts(c *Conn, then func() *protocol.Error) {
	questions, prefix := b.plan.questions, b.ids.prefix
	b.await(c, true, func(env Env) error {
		var view protocol.Message
		for i := 0; i < len(questions) && !env.Abandoned(); i++ {
			q := questions[i]
			p := &q.message.parcels[q.parcel]
			if p.verdicts == nil {
				p.verdicts = verdicts{}
			}
			q.message.show(q.parcel, &view, prefix)
			matched, failure := q.selector.Evaluate(&view)
			p.verdicts[q.selector] = verdict{matched, failure}
		}
		return nil
	}, then)
}

// enact carries the plan out.
func (b *Broker) enact(c *Conn) {
	p := &b.plan
	for _, q := range p.fresh {
		b.register(q)
	}
	for _, t := range p.targets {
		if t.queue.undefined {
			b.define(t.queue)
			b.confirmRecords(c)
		}
	}
	if p.durable {
		c.fence = b.journal.promise()
		c.ask.need = c.fence
	}
	for i := range p.steps {
		step := &p.steps[i]
		if step.message.mark != "" && (i == 0 || p.steps[i-1].message != step.message) {
			b.addMark(c, step.message)
		}
		if step.end > step.start {
			b.enqueue(c, step, p.targets[step.start:step.end])
		}
	}
	for _, t := range p.topics {
		t.published++
	}
	for _, q := range p.overrun {
		b.evictSubscribers(q)
	}
}

// enqueue makes a parcel's entries. Those that are stored share one record, and so do those that spill.
func (b *Broker) enqueue(c *Conn, step *planStep, targets []target) {
	m, p := step.message, &b.plan
	e := entry{message: m.number, timestamp: m.timestamp, expires: m.expires, size: uint32(len(step.content)), priority: m.priority}
	if m.persistent {
		e.flags = persistent
	}
	if c.fence > b.journal.committed {
		e.flags |= fenced
	}
	x := extra{key: m.key, death: c.arrivingDeath()}
	c.countMoved()
	wanted := false
	for _, t := range targets {
		wanted = wanted || t.queue.taps.len > 0 && t.queue.bytes < b.config.MemoryBytes/4
	}
	if b.cache.admits(len(step.content), b.config.MemoryBytes, wanted) {
		e.body = b.cache.add(step.content, len(targets))
	}
	// A persistent message never spills: it may yet be moved or dead-lettered, and must then outlive a restart.
	// Where its queue does not, it has the queue number 0, and a start clears it away.
	logs := func(q *queue) bool { return m.persistent && (e.body == 0 || q.keepsMessages()) }
	for _, durable := range [...]bool{true, false} {
		p.numbers = p.numbers[:0]
		for _, t := range targets {
			if logs(t.queue) == durable {
				p.numbers = append(p.numbers, t.queue.number)
			}
		}
		e := e
		switch {
		case len(p.numbers) == 0:
			continue
		case durable:
			e.flags |= stored
			b.journal.promise() // also if nobody waits for it, or producers would wait for a lazy sync
			b.record = appendMeta(b.record[:0], &e, m.key, m.group, m.due)
			b.journal.batch.Put(b.ids.next, b.record, step.content, p.numbers)
		case e.body == 0:
			e.flags |= spilled
			b.journal.spill.Put(b.ids.next, nil, step.content, p.numbers)
		}
		firstID := b.ids.next
		for _, t := range targets {
			if q := t.queue; logs(q) == durable {
				e.id, e.topic = b.ids.take(), t.topic
				added := b.admit(q, &e, x, m.group, m.due)
				if durable && q.number != 0 && needsFirstState(q, x.death) {
					b.writeState(q, added)
				}
			}
		}
		// Dead letters take ids too, so they come after all the entries of the record.
		id := firstID
		for _, t := range targets {
			if logs(t.queue) != durable {
				continue
			}
			if t.failure != nil {
				b.burySelectorFailure(t.queue, t.queue.find(ref{id, m.priority}), t.failure, prepaid)
			}
			id++
		}
	}
}
