package broker

import (
	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// unindexedBindings is how many bindings a consumer has before it indexes them.
const unindexedBindings = 8

// A binding connects one consumer to one queue.
type binding struct {
	consumer *consumer
	queue    *queue
	offers   backlog.Offers // of entries that the queue's own order would not bring to this binding
	groups   container.List[group]
	offered  bool // it is on the work list

	servedAt uint64 // the next id when it last got a message, or was made
	selecting

	inQueue, inConsumer container.Node[binding]
	inTurn              container.Node[binding] // among its queue's rotation, or its consumer's parked ones
}

func (bound *binding) active() bool { return bound.inQueue.List() != nil }

// selects reports whether the consumer's selector has yet to be evaluated on the queue's
// messages. The messages of a topic subscription were selected on their way in.
func (bound *binding) selects() bool {
	return bound.consumer.selector != nil && bound.queue != bound.consumer.topicQueue
}

// filters reports whether the binding waits for a key or a message id. The home broker has applied the filter to a remote queue.
func (bound *binding) filters() bool {
	return !bound.consumer.filter.IsZero() && bound.queue.remote == nil
}

// excluded reports whether another consumer has the queue to itself.
func (bound *binding) excluded() bool {
	first := bound.queue.exclusives.First()
	return first != nil && first != bound
}

func (bound *binding) mayTake(e *backlog.Entry) bool {
	q := bound.queue
	return (e.State() == backlog.Ready || e.State() == backlog.Assigned && q.groupOf(e).owner == bound) && q.messages.Names(bound.search.Filter, e)
}

// firstWithOffers returns the first offered entry that the binding may take, or e if that comes before.
// Either may be nil. The result is not settled if the meter was exhausted first.
func (bound *binding) firstWithOffers(e *backlog.Entry) (first *backlog.Entry, settled bool) {
	if len(bound.offers) == 0 {
		return e, true
	}
	return bound.offers.FirstWith(&bound.queue.messages, e, bound.mayTake)
}

// nextInOrder is nextFor for a binding that takes any message.
func (bound *binding) nextInOrder() *backlog.Entry {
	e, settled := bound.queue.messages.NextReady()
	if settled {
		e, _ = bound.firstWithOffers(e)
	}
	return e
}

// park has a binding wait for its consumer to have credit.
func (bound *binding) park() {
	c := bound.consumer
	c.awaitOutbox()
	if bound.inTurn.List() != &c.parked {
		c.parked.PushBack(&bound.inTurn, bound)
		bound.stopIdling()
		bound.wakeOthers()
	}
}

// bindingOn returns nil if the consumer does not take from q.
func (c *consumer) bindingOn(q *queue) *binding {
	if c.bindingsByQueue != nil {
		return c.bindingsByQueue.Get(q)
	}
	for bound := range c.bindings.All {
		if bound.queue == q {
			return bound
		}
	}
	return nil
}

// indexBinding follows the addition of a binding to its consumer's list.
func (c *consumer) indexBinding(added *binding) {
	switch {
	case c.bindingsByQueue != nil:
		c.bindingsByQueue.Set(added.queue, added)
	case c.bindings.Len() > unindexedBindings:
		c.bindingsByQueue = &container.Map[*queue, *binding]{}
		for bound := range c.bindings.All {
			c.bindingsByQueue.Set(bound.queue, bound)
		}
	}
}

// countConsumer follows a binding's start or end in the counts that STATS shows.
func (bound *binding) countConsumer(change int) {
	if q := bound.queue; q.subscription != nil {
		q.subscription.countConsumers(change)
	} else if bound.isByWildcard() {
		q.matches.bindings += change
	}
}

func (c *consumer) bind(q *queue) {
	bound := &binding{consumer: c, queue: q, servedAt: q.broker.ids.Next()}
	q.bindings.PushBack(&bound.inQueue, bound)
	c.bindings.PushBack(&bound.inConsumer, bound)
	c.parked.PushBack(&bound.inTurn, bound)
	c.indexBinding(bound)
	bound.countConsumer(1)
	q.broker.meter.Charge(3)
	if bound.filters() {
		q.addFiltering(bound)
	}
	// The messages of a remote queue or of a relay were selected on their way in.
	preselected := q.remote != nil || q.subscription != nil && q.subscription.relay != nil
	if !preselected && (bound.filters() || bound.selects()) {
		bound.startSearching(c.newSearch(q))
	}
	if c.exclusive {
		q.addExclusive(bound)
	}
	bound.adoptOrphans()
	c.markCredited()
}

func (bound *binding) unbind() {
	q := bound.queue
	bound.inQueue.Remove()
	bound.inConsumer.Remove()
	bound.inTurn.Remove()
	if byQueue := bound.consumer.bindingsByQueue; byQueue != nil {
		byQueue.Delete(q)
	}
	bound.countConsumer(-1)
	q.broker.meter.Charge(2)
	if bound.filters() {
		q.removeFiltering(bound)
	}
	if bound.selection != nil {
		bound.stopSearching()
	}
	if bound.consumer.exclusive {
		q.removeExclusive(bound)
	}
	q.broker.repeatInSteps(q, func() bool { return bound.groups.Len() > 0 }, func() {
		g := bound.groups.Front()
		g.disown()
		g.update()
	})
}
