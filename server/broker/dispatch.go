package broker

import (
	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// maxStagedDeliveries is as many as one step can requeue when their consumer stops.
const maxStagedDeliveries = 2 * entriesPerStep

// Dispatch matches messages with credit. Whatever brings either notes that on one of these
// lists. A binding that is found without credit is parked with its consumer, so neither idle
// consumers nor idle queues add to the cost of a message.
type dispatchLists struct {
	unbound  container.FIFO[*match]       // have a ready message, and perhaps consumers to bind
	credited container.FIFO[*consumer]    // may have credit again
	awaited  container.FIFO[awaitedEntry] // are ready, and a GET waits for their key or id
	dirty    container.FIFO[*queue]       // have ready messages
	offered  container.FIFO[*binding]     // have been offered a message that only they may take
	waiting  container.FIFO[*match]       // may have ready messages left for their wildcard's waiting GETs
}

func (c *consumer) markCredited() {
	if !c.credited && c.parked.Len() > 0 {
		c.credited = true
		c.conn.broker.work.dispatch.credited.Push(c)
	}
}

func (q *queue) markDirty() {
	if !q.dirty && q.bindings.Len() > 0 {
		q.dirty = true
		q.broker.work.dispatch.dirty.Push(q)
	}
}

func (bound *binding) markOffered() {
	if !bound.offered {
		bound.offered = true
		bound.queue.broker.work.dispatch.offered.Push(bound)
	}
}

// dispatchAll works through the lists. New bindings and consumers with new credit come first, so that they have their
// turns in what follows. A GET that waits for one message comes before the consumers that would take any.
// It leaves on the lists what the quantum has no room for.
func (b *Broker) dispatchAll() {
	for lists := &b.work.dispatch; !b.meter.Exhausted(); {
		if m, ok := lists.unbound.Pop(); ok {
			b.bindFollowers(m)
		} else if c, ok := lists.credited.Pop(); ok {
			c.credited = false
			b.unpark(c)
		} else if awaited, ok := lists.awaited.Pop(); ok {
			b.serveAwaited(awaited)
		} else if q, ok := lists.dirty.Pop(); ok {
			q.dirty = false
			b.dispatch(q)
		} else if bound, ok := lists.offered.Pop(); ok {
			bound.offered = false
			b.serve(bound)
		} else if m, ok := lists.waiting.Pop(); ok {
			b.serveWaitingGets(m)
		} else {
			return
		}
	}
}

// postponeDispatchLists empties the lists. The marks are cleared, so that
// a later step which brings a message or credit dispatches that itself.
func (b *Broker) postponeDispatchLists() {
	for lists := &b.work.dispatch; ; {
		if m, ok := lists.unbound.Pop(); ok {
			b.postponeFollowers(m)
		} else if c, ok := lists.credited.Pop(); ok {
			c.credited = false
			b.postponeConsumer(c)
		} else if awaited, ok := lists.awaited.Pop(); ok {
			b.postpone(awaited, func() { b.serveAwaited(awaited) })
		} else if q, ok := lists.dirty.Pop(); ok {
			q.dirty, q.untried = false, q.rotation.Len()
			b.postponeDispatch(q)
		} else if bound, ok := lists.offered.Pop(); ok {
			bound.offered = false
			b.postponeBinding(bound)
		} else if m, ok := lists.waiting.Pop(); ok {
			b.postponeWaitingGets(m)
		} else {
			return
		}
	}
}

func (b *Broker) postponeDispatch(q *queue) {
	q.postponeUntilUnlocked(q, func() { b.continueDispatch(q) })
}

// postponeConsumer and postponeBinding keep the consumer's GETs from being answered with EMPTY meanwhile.

func (b *Broker) postponeConsumer(c *consumer) {
	if !b.isPostponed(c) {
		c.postponed++
		b.postpone(c, func() {
			c.postponed--
			b.serveGets(c)
		})
	}
}

func (b *Broker) postponeBinding(bound *binding) {
	if c := bound.consumer; !b.isPostponed(bound) {
		c.postponed++
		bound.queue.postponeUntilUnlocked(bound, func() {
			c.postponed--
			b.serve(bound)
			b.answerOverdueGets(c)
		})
	}
}

// unpark goes through a consumer's queues for as long as its credit lasts. The
// queue that uses the credit up goes to the back, so that no queue starves.
func (b *Broker) unpark(c *consumer) {
	for bound := c.parked.Front(); bound != nil; bound = c.parked.Front() {
		if !c.hasCredit() {
			c.awaitOutbox()
			return
		}
		if b.meter.Exhausted() {
			b.postponeConsumer(c)
			return
		}
		b.meter.Charge(1)
		if bound.filters() {
			bound.inTurn.Remove()
		} else {
			bound.queue.rotation.PushBack(&bound.inTurn, bound)
			b.dispatch(bound.queue)
		}
		b.serve(bound)
	}
}

// dispatch hands a queue's ready messages to its consumers in turn.
func (b *Broker) dispatch(q *queue) {
	q.untried = q.rotation.Len()
	b.continueDispatch(q)
}

// continueDispatch goes on until no message is ready, or every binding in the rotation has had a turn and taken none.
func (b *Broker) continueDispatch(q *queue) {
	if q.exclusives.Len() > 0 {
		b.serve(q.exclusives.First())
		return
	}
	if finished := q.catchUpIndexes(); !finished {
		b.postponeDispatch(q)
		return
	}
	for q.messages.Count(backlog.Ready) > 0 && q.untried > 0 && q.rotation.Len() > 0 {
		if q.lock != nil || b.meter.Exhausted() {
			b.postponeDispatch(q)
			return
		}
		q.untried--
		bound := q.rotation.Front()
		if !bound.consumer.hasCredit() {
			b.meter.Charge(1)
			bound.park()
			continue
		}
		q.rotation.PushBack(&bound.inTurn, bound)
		if e := b.nextFor(bound); e != nil {
			b.deliver(bound, e)
			q.untried = q.rotation.Len()
			continue
		}
		if b.meter.Exhausted() {
			b.postponeBinding(bound)
		}
		b.meter.Charge(1)
	}
}

// serve gives one binding all that it can take.
func (b *Broker) serve(bound *binding) {
	for c := bound.consumer; bound.active() && !bound.excluded(); {
		if !c.hasCredit() {
			bound.park()
			return
		}
		var e *backlog.Entry
		if bound.queue.lock == nil {
			e = b.nextFor(bound)
		}
		if e == nil {
			if bound.queue.lock != nil || b.meter.Exhausted() {
				b.postponeBinding(bound)
			}
			return
		}
		b.deliver(bound, e)
	}
}

// hasCredit reports whether a consumer may be given a message. A blocking GET is answered even if the outbox is full.
func (c *consumer) hasCredit() bool {
	get := c.gets.Front()
	return c.wantsMessage() && (get != nil && get.blocking || !c.conn.congested())
}

// wantsMessage reports whether a consumer would take a message if its outbox had room.
func (c *consumer) wantsMessage() bool {
	if c.stopped || c.pause != nil || c.ended || c.conn.released || c.conn.outputLost ||
		c.stagedBytes >= maxOutboxBytes || c.staged.Len() >= maxStagedDeliveries {
		return false
	}
	return c.gets.Len() > 0 || (c.prefetched < c.prefetch || c.remoteGets > 0) && !c.conn.finishing
}

// awaitOutbox follows the finding that a consumer has no credit. If only the full outbox is
// in the way, it lists the consumer there, to be credited when the outbox has room.
func (c *consumer) awaitOutbox() {
	if c.wantsMessage() {
		c.conn.outbox.blocked.PushBack(&c.inBlocked, c)
	}
}

// nextFor returns the entry that a binding is to get. It returns nil if there
// is none, if a job must first read messages for the selector, or if the meter is exhausted.
func (b *Broker) nextFor(bound *binding) *backlog.Entry {
	for q := bound.queue; !bound.evaluating && !b.meter.Exhausted(); {
		var e *backlog.Entry
		if bound.selection != nil {
			e = b.nextSelected(bound)
		} else {
			e = bound.nextInOrder()
		}
		if e == nil {
			return nil
		}
		if !e.Expired(b.wall.Now()) {
			bound.servedAt = b.ids.Next()
			return e
		}
		b.expire(q, e)
	}
	return nil
}
