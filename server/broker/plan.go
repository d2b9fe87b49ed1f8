package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/selector"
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
	contents  int   // the bytes of its records, where entries share a content
	groups    int
	durable   bool
	numbers   []uint32
}

// recordBytes is about what a message costs the log beyond its content and names.
const recordBytes = 64

// A planStep is one parcel's run of targets.
type planStep struct {
	message    *message
	content    string
	start, end int
}

type target struct {
	queue *queue
	topic uint32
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

type verdicts map[*selector.Selector]bool

func (p *plan) reset() {
	clear(p.steps)
	*p = plan{serial: p.serial + 1, steps: p.steps[:0], targets: p.targets[:0], topics: p.topics[:0], numbers: p.numbers}
}

// planMessage adds a message to the plan. A lenient one skips temporary destinations that are gone.
func (b *Broker) planMessage(c *Conn, m *message, lenient bool) *protocol.Error {
	p := &b.plan
	for i := range m.parcels {
		p.steps = append(p.steps, planStep{message: m, content: m.parcels[i].content, start: len(p.targets)})
		p.contents += len(m.parcels[i].content) + len(m.key) + len(m.group) + len(m.mark) + recordBytes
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
		p.steps[len(p.steps)-1].end = len(p.targets)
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
		p.fresh, p.freshBy[d] = append(p.fresh, q), q
	}
	return b.planTarget(q, 0)
}

func (b *Broker) planTopic(c *Conn, t *topic, parcel int) *protocol.Error {
	p := &b.plan
	p.topics = append(p.topics, t)
	for _, q := range t.virtualQueues {
		if c.peer != nil && c.peer.spares(q) {
			continue
		}
		if err := b.planTarget(q, 0); err != nil {
			return err
		}
	}
	m, shown := p.steps[len(p.steps)-1].message, false
	for _, q := range b.subscribers(t) {
		if q.subscription.noLocal && q.isLocal(c) {
			continue
		}
		if s := q.subscription.selector; s != nil {
			matched, judged := m.parcels[parcel].verdicts[s]
			switch {
			case s.Cheap():
				if !shown {
					m.show(parcel, &b.view, b.ids.prefix)
					shown = true
				}
				matched = s.Match(&b.view)
			case !judged:
				p.questions = append(p.questions, question{m, parcel, s})
			}
			if !matched {
				continue
			}
		}
		if q.subscription.relays {
			if q = b.relay(q, m, t); q == nil {
				continue
			}
		}
		if err := b.planTarget(q, t.handle); err != nil {
			return err
		}
	}
	return nil
}

// show fills in a parcel as selectors and rules see it.
func (m *message) show(parcel int, view *protocol.Message, prefix string) {
	l := likeness{content: m.parcels[parcel].content, message: m.number, timestamp: m.timestamp, expires: m.expires, deliveries: 1}
	l.showWithID(view, prefix)
}

func (b *Broker) planTarget(q *queue, topic uint32) *protocol.Error {
	p, limits := &b.plan, &b.config.Limits
	step := &p.steps[len(p.steps)-1]
	size := int64(len(step.content))
	if q.planned.serial != p.serial {
		q.planned = planned{serial: p.serial}
	}
	if q.planned.step == len(p.steps) && topic == 0 {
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
	durable := step.message.persistent && q.keepsMessages()
	if int64(p.contents) > b.journal.room(durable) && (durable || !b.cache.admits(p.contents, b.config.MemoryBytes, false)) {
		return protocol.Errorf(protocol.StoreFull, "the server's disk is nearly full; consuming still works, and makes room")
	}
	if name := step.message.group; name != "" && q.groups[name] == nil {
		if p.groups++; b.groups.count-b.groups.idle.len+p.groups > limits.MaxGroups {
			return protocol.Errorf(protocol.TooLarge, "the server has its max-groups of %d groups with messages", limits.MaxGroups)
		}
	}
	p.durable = p.durable || durable
	q.planned.entries++
	q.planned.step = len(p.steps)
	p.targets = append(p.targets, target{q, topic})
	return nil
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
			p.verdicts[q.selector] = q.selector.Match(&view)
		}
		return nil
	}, then)
}

// enact carries the plan out.
func (b *Broker) enact(c *Conn) {
	p := &b.plan
	for _, q := range p.fresh {
		b.register(q)
		b.confirmRecords(c)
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
	x := extra{key: m.key}
	if c.peer != nil {
		x.death = c.peer.death
		c.countMoved()
	}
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
		for _, t := range targets {
			if q := t.queue; logs(q) == durable {
				e.id, e.topic = b.ids.take(), t.topic
				added := b.admit(q, &e, x, m.group, m.due)
				if durable && q.number != 0 && (x.death != nil || t.topic != 0 && !q.subscription.hasOneTopic()) {
					b.save(q, added)
				}
			}
		}
	}
}
