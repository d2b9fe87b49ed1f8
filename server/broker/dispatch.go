package broker

// Dispatch meets messages and credit. Whatever brings either notes it with
// stir, nudge or wake, and the step ends by working through those notes. A tap
// that is found without credit is parked with its consumer, so neither idle
// consumers nor idle queues cost a message anything.

// stir notes that a queue has ready messages.
func (b *Broker) stir(q *queue) {
	if !q.dirty && q.taps.len > 0 {
		q.dirty = true
		b.dirty.push(q)
	}
}

// nudge notes that a tap has been offered a message that only it may take.
func (b *Broker) nudge(t *tap) {
	if !t.nudged {
		t.nudged = true
		b.nudged.push(t)
	}
}

// wake notes that a consumer may have credit again.
func (b *Broker) wake(c *consumer) {
	if !c.woken && c.parked.len > 0 {
		c.woken = true
		b.woken.push(c)
	}
}

func (b *Broker) dispatchAll() {
	for {
		if c, ok := b.woken.pop(); ok {
			c.woken = false
			b.unpark(c)
		} else if call, ok := b.called.pop(); ok {
			b.serveCall(call)
		} else if q, ok := b.dirty.pop(); ok {
			q.dirty = false
			b.dispatch(q)
		} else if t, ok := b.nudged.pop(); ok {
			t.nudged = false
			b.serve(t)
		} else {
			return
		}
	}
}

// unpark goes through a consumer's queues for as long as its credit lasts. The
// queue that uses it up goes to the back, so that none starves.
func (b *Broker) unpark(c *consumer) {
	for t := c.parked.front(); t != nil && b.hasCredit(c); t = c.parked.front() {
		if t.picks() {
			t.turn.unlink()
		} else {
			t.queue.hungry.push(&t.turn, t)
			b.dispatch(t.queue)
		}
		b.serve(t)
	}
}

// dispatch hands a queue's ready messages to its consumers in turn.
func (b *Broker) dispatch(q *queue) {
	if len(q.exclusives) > 0 {
		b.serve(q.exclusives[0])
		return
	}
	for misses := 0; q.counts[ready] > 0 && misses < q.hungry.len; {
		t := q.hungry.front()
		if !b.hasCredit(t.consumer) {
			t.consumer.parked.push(&t.turn, t)
			continue
		}
		q.hungry.push(&t.turn, t)
		if e := b.next(t); e != nil {
			b.deliver(t, e)
			misses = 0
		} else {
			misses++
		}
	}
}

// serve gives one tap all that it can take.
func (b *Broker) serve(t *tap) {
	for t.attached() && !t.queue.excludes(t) {
		if !b.hasCredit(t.consumer) {
			if t.turn.list != &t.consumer.parked {
				t.consumer.parked.push(&t.turn, t)
			}
			return
		}
		e := b.next(t)
		if e == nil {
			return
		}
		b.deliver(t, e)
	}
}

func (b *Broker) hasCredit(c *consumer) bool {
	conn, p := c.conn, c.polls.front()
	switch {
	case c.stopped || c.awaitsHeadroom || c.stagedBytes >= maxOutboxBytes:
		return false
	case p != nil && p.blocking:
		return true
	case p == nil && (c.counted >= c.prefetch && c.credit == 0 || conn.finishing):
		return false
	case conn.congested():
		conn.starved.push(&c.starving, c)
		return false
	}
	return true
}
