package broker

import (
	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// A binding connects one consumer to one queue.
type binding struct {
	consumer *consumer
	queue    *queue
	offers   backlog.Offers // of entries that the queue's own order would not bring to this binding
	groups   container.List[group]
	offered  bool // it is on the work list

	// With a selector:
	cursor     backlog.Cursor
	results    map[uint64]backlog.Offer // by entry id, in place of the cursor for a GET with a filter
	evaluating bool                     // a job is evaluating the selector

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
	exclusives := bound.queue.exclusives
	return len(exclusives) > 0 && exclusives[0] != bound
}

func (bound *binding) mayTake(e *backlog.Entry) bool {
	return e.State() == backlog.Ready || e.State() == backlog.Assigned && bound.queue.groupOf(e).owner == bound
}

// firstOffer returns the first offered entry that the binding may take, or nil.
func (bound *binding) firstOffer() *backlog.Entry {
	if len(bound.offers) == 0 {
		return nil
	}
	return bound.offers.Top(&bound.queue.messages, bound.mayTake)
}

// bindingOn returns nil if the consumer does not take from q.
func (c *consumer) bindingOn(q *queue) *binding {
	for bound := range q.bindings.All {
		if bound.consumer == c {
			return bound
		}
	}
	return nil
}

func (c *consumer) bind(q *queue) {
	bound := &binding{consumer: c, queue: q}
	q.bindings.PushBack(&bound.inQueue, bound)
	c.bindings.PushBack(&bound.inConsumer, bound)
	c.parked.PushBack(&bound.inTurn, bound)
	if bound.filters() {
		q.addFiltering(bound)
	} else if bound.selects() {
		q.selecting = append(q.selecting, bound)
	}
	if c.exclusive {
		q.exclusives = append(q.exclusives, bound)
		for other := range q.bindings.All {
			for _, g := range other.groups.Items() {
				g.update()
			}
		}
	}
	for _, g := range c.conn.orphanedGroups.Items() {
		if g.queue == q && g.party == c.party {
			g.adopt(bound)
		}
	}
	c.markCredited()
}

func (bound *binding) unbind() {
	q := bound.queue
	bound.inQueue.Remove()
	bound.inConsumer.Remove()
	bound.inTurn.Remove()
	if bound.filters() {
		q.removeFiltering(bound)
	} else if bound.selects() {
		q.selecting = container.Without(q.selecting, bound)
	}
	if bound.consumer.exclusive {
		q.exclusives = container.Without(q.exclusives, bound)
		q.markDirty()
		for other := range q.bindings.All {
			if other.filters() {
				other.markOffered()
			}
		}
	}
	for g := bound.groups.Front(); g != nil; g = bound.groups.Front() {
		g.disown()
		g.update()
	}
}
