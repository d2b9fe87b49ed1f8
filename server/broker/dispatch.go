package broker

import (
	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// Dispatch matches messages with credit. Whatever brings either notes that on one of these
// lists. A binding that is found without credit is parked with its consumer, so neither idle
// consumers nor idle queues add to the cost of a message.
type dispatchLists struct {
	credited container.FIFO[*consumer]    // may have credit again
	awaited  container.FIFO[awaitedEntry] // are ready, and a GET waits for their key or id
	dirty    container.FIFO[*queue]       // have ready messages
	offered  container.FIFO[*binding]     // have been offered a message that only they may take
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

// dispatchAll works through the lists. Consumers with new credit come first, so that they have their
// turns in what follows. A GET that waits for one message comes before the consumers that would take any.
func (b *Broker) dispatchAll() {
	for lists := &b.work.dispatch; ; {
		if c, ok := lists.credited.Pop(); ok {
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
		} else {
			return
		}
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
	if len(q.exclusives) > 0 {
		b.serve(q.exclusives[0])
		return
	}
	for misses := 0; q.messages.Count(backlog.Ready) > 0 && misses < q.rotation.Len(); {
		bound := q.rotation.Front()
		if !bound.consumer.hasCredit() {
			bound.consumer.awaitOutbox()
			bound.consumer.parked.PushBack(&bound.inTurn, bound)
			continue
		}
		q.rotation.PushBack(&bound.inTurn, bound)
		if e := b.nextFor(bound); e != nil {
			b.deliver(bound, e)
			misses = 0
		} else {
			misses++
		}
	}
}

// serve gives one binding all that it can take.
func (b *Broker) serve(bound *binding) {
	for c := bound.consumer; bound.active() && !bound.excluded(); {
		if !c.hasCredit() {
			c.awaitOutbox()
			if bound.inTurn.List() != &c.parked {
				c.parked.PushBack(&bound.inTurn, bound)
			}
			return
		}
		e := b.nextFor(bound)
		if e == nil {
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
	if c.stopped || c.stagedBytes >= maxOutboxBytes {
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

// nextFor returns the entry that a binding is to get. It returns nil if there is none, or if a job must first evaluate the selector.
func (b *Broker) nextFor(bound *binding) *backlog.Entry {
	for q := bound.queue; !bound.evaluating; {
		var e *backlog.Entry
		// The messages of a remote queue or of a relay were selected on their way in.
		switch preselected := q.remote != nil || q.subscription != nil && q.subscription.relay != nil; {
		case !preselected && bound.filters():
			e = b.nextFiltered(bound)
		case !preselected && bound.selects():
			e = b.nextSelected(bound)
		default:
			e = backlog.First(q.messages.NextReady(), bound.firstOffer())
		}
		if e == nil || !e.Expired(b.wall.Now()) {
			return e
		}
		b.expire(q, e)
	}
	return nil
}
