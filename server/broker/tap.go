package broker

import "math/bits"

// A tap is one consumer's hold on one queue.
type tap struct {
	consumer *consumer
	queue    *queue
	offers   offers
	groups   list[group]
	nudged   bool

	// With a selector:
	cursors  [priorities]uint64 // the last id judged in each lane
	verdicts map[uint64]offer   // in their place, for a GET by key or id
	scanning bool

	inQueue    link[tap]
	inConsumer link[tap]
	turn       link[tap] // among its queue's hungry taps, or its consumer's parked ones
}

func (t *tap) attached() bool { return t.inQueue.list != nil }

// selects reports whether t's selector has yet to judge its queue's messages.
// Those of a topic subscription were chosen on their way in.
func (t *tap) selects() bool { return t.consumer.selector != nil && t.queue != t.consumer.topicQueue }

// excludes reports whether another tap has the whole queue.
func (q *queue) excludes(t *tap) bool { return len(q.exclusives) > 0 && q.exclusives[0] != t }

func (b *Broker) attach(c *consumer, q *queue) {
	t := &tap{consumer: c, queue: q}
	q.taps.push(&t.inQueue, t)
	c.taps.push(&t.inConsumer, t)
	c.parked.push(&t.turn, t)
	if t.picks() {
		q.addPicker(t)
	} else if t.selects() {
		q.selecting = append(q.selecting, t)
	}
	if c.exclusive {
		q.exclusives = append(q.exclusives, t)
		for other := range q.taps.all {
			for _, g := range other.groups.items() {
				b.promote(g)
			}
		}
	}
	for _, g := range c.conn.orphans.items() {
		if g.queue == q && g.party == c.party {
			b.adopt(t, g)
		}
	}
	b.wake(c)
}

func (b *Broker) detach(t *tap) {
	q := t.queue
	t.inQueue.unlink()
	t.inConsumer.unlink()
	t.turn.unlink()
	if t.picks() {
		q.removePicker(t)
	} else if t.selects() {
		q.selecting = without(q.selecting, t)
	}
	if t.consumer.exclusive {
		q.exclusives = without(q.exclusives, t)
		b.stir(q)
		for other := range q.taps.all {
			if other.picks() {
				b.nudge(other)
			}
		}
	}
	for g := t.groups.front(); g != nil; g = t.groups.front() {
		b.disown(g)
		b.promote(g)
	}
}

// next returns the entry that t is to get, or nil if there is none or a scan must find it first.
func (b *Broker) next(t *tap) *entry {
	for !t.scanning {
		var e *entry
		switch {
		case t.queue.loans != nil, t.queue.subscription != nil && t.queue.subscription.relays:
			e = b.nextInOrder(t) // it was chosen on its way in
		case t.picks():
			e = b.nextPicked(t)
		case t.selects():
			e = b.nextSelected(t)
		default:
			e = b.nextInOrder(t)
		}
		if e == nil || !e.expired(b.now.Wall) {
			return e
		}
		b.expire(t.queue, e)
	}
	return nil
}

func (b *Broker) nextInOrder(t *tap) *entry {
	q := t.queue
	var e *entry
	for e == nil && q.unpassed != 0 {
		priority := bits.Len16(q.unpassed) - 1
		l := &q.lanes[priority]
		if e = l.nextReady(&l.cursor); e == nil {
			q.unpassed &^= 1 << priority
		}
	}
	return first(e, first(b.top(&q.returned, t), b.top(&t.offers, t)))
}

// first returns whichever entry comes first in delivery order. Either may be nil.
func first(a, b *entry) *entry {
	if a == nil || b != nil && byDelivery(b.ref(), a.ref()) < 0 {
		return b
	}
	return a
}

// judgedUnderLock bounds the selector work of one turn; a scan does the rest.
const judgedUnderLock = 64

func (b *Broker) nextSelected(t *tap) *entry {
	for judged := 0; ; judged++ {
		e, matched := b.candidate(t)
		switch {
		case e == nil || matched:
			return e
		case t.consumer.pledges != nil && e.message&foreignID == 0:
			return e // it has left no broker yet
		case judged == judgedUnderLock || !canJudge(t, e):
			b.scan(t, b.gather(t))
			return nil
		}
		t.pass(e)
		if b.judge(t, e) {
			return e
		}
		b.refuseGroup(t, e)
	}
}

// candidate returns the first entry that a tap's selector has not refused.
func (b *Broker) candidate(t *tap) (e *entry, matched bool) {
	for priority := priorities - 1; priority >= 0 && e == nil; priority-- {
		if l := &t.queue.lanes[priority]; len(l.chunks) > 0 {
			if e = l.nextReady(&t.cursors[priority]); e != nil && t.consumer.beyondHorizon(e) {
				e = nil
			}
		}
	}
	if offered := b.top(&t.offers, t); offered != nil && first(offered, e) == offered {
		return offered, t.offers[0].matched && t.offers[0].holdsFor(offered)
	}
	return e, false
}

// pass moves on from the entry that candidate returned.
func (t *tap) pass(e *entry) {
	if len(t.offers) > 0 && t.offers[0].id == e.id {
		t.offers.pop()
	} else {
		t.cursors[e.priority] = e.id
	}
}

// gather passes the next candidates, and returns them for a scan to judge.
func (b *Broker) gather(t *tap) []ref {
	var batch batchLimit
	var refs []ref
	for e, matched := b.candidate(t); e != nil && !matched && batch.takes(e); e, matched = b.candidate(t) {
		t.pass(e)
		refs = append(refs, e.ref())
	}
	return refs
}

func (b *Broker) nextPicked(t *tap) *entry {
	var batch batchLimit
	var unjudged []ref
	for _, r := range t.queue.picked(t.consumer.pick) {
		e := t.queue.find(r)
		if !b.mayTake(t, e) {
			continue
		}
		verdict, judged := t.verdicts[e.id]
		judged = judged && verdict.holdsFor(e)
		if t.consumer.selector == nil || judged && verdict.matched && unjudged == nil {
			return e
		}
		if !judged && batch.takes(e) {
			unjudged = append(unjudged, r)
		}
	}
	if unjudged != nil {
		b.scan(t, unjudged)
	}
	return nil
}

func canJudge(t *tap, e *entry) bool { return e.body != 0 && t.consumer.selector.Cheap() }

func (b *Broker) judge(t *tap, e *entry) bool {
	l := b.likeness(t.queue, e)
	l.showWithID(&b.view, b.ids.prefix)
	return t.consumer.selector.Match(&b.view)
}

// refuseGroup lets another consumer have a group whose oldest message t does not select.
func (b *Broker) refuseGroup(t *tap, e *entry) {
	if e.state == bound && b.groupOf(e).owner == t {
		g := b.groupOf(e)
		g.refused = true
		b.promote(g)
	}
}

// scan judges entries outside the lock. The tap gets nothing meanwhile, so that order holds.
func (b *Broker) scan(t *tap, refs []ref) {
	c, q := t.consumer, t.queue
	j := b.newJudging(q, refs, c.selector)
	t.scanning = true
	c.scans++
	b.start(c.conn, !c.selector.Cheap(), j.run, func() {
		t.scanning = false
		c.scans--
		for i, r := range refs {
			e := q.find(r)
			if e == nil || !t.attached() {
				continue
			}
			// A message that the tap cannot take just now is evaluated again when it can.
			if failure := j.failures[i]; failure != nil && b.mayTake(t, e) {
				if !q.isDeadLetterQueue() {
					b.burySelectorFailure(q, e, failure, fromHeadroom)
					continue
				}
				b.logger.Warn("a consumer passes over a dead letter on which its selector cannot be evaluated", "destination", q.name, "cause", failure.Text)
			}
			b.recordVerdict(t, e, offer{r, j.matched[i], j.subjects[i].deliveries})
		}
		b.serve(t)
		b.concludePolls(c)
	})
}

func (b *Broker) recordVerdict(t *tap, e *entry, verdict offer) {
	switch {
	case t.consumer.pick != (pick{}):
		if t.verdicts == nil {
			t.verdicts = map[uint64]offer{}
		}
		t.verdicts[e.id] = verdict
	case verdict.matched:
		t.offers.add(t.queue, verdict)
	default:
		b.refuseGroup(t, e)
	}
}
