package broker

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/broker/internal/route"
)

// queueTable is the queues that have a name of their own. It does not have the queues of subscriptions.
type queueTable struct {
	byName     map[protocol.Destination]*queue
	order      container.List[queue] // in which a wildcard GET tries them
	lastNumber uint32
	wildcards  route.Trie[*consumer] // the consumers that take from queues by a pattern

	toClear    []*queue // removed, with entries left
	clearTimer container.Timer
}

// findQueue returns a queue, or the queue of a durable subscription, or nil.
func (b *Broker) findQueue(d protocol.Destination) *queue {
	if d.Kind != protocol.Subscription {
		return b.queues.byName[d]
	}
	// Either part of CLIENT-ID/NAME may hold slashes of its own.
	for i := -1; i < len(d.Name); i++ {
		if i < 0 || d.Name[i] == '/' {
			if q := b.topics.subscriptions[subscriptionID{d.Name[:max(i, 0)], d.Name[i+1:]}]; q != nil && q.subscription.durable {
				return q
			}
		}
	}
	return nil
}

// checkCreate reports why a queue cannot be created beside that many others that are about to be.
func (b *Broker) checkCreate(c *Conn, d protocol.Destination, others int) *protocol.Error {
	if d.Kind == protocol.Queue {
		if !b.config.Allows(d) {
			return protocol.Errorf(protocol.NotFound, "%s does not exist, and this server makes only the queues that its configuration lists", d)
		}
		if err := access.CheckFedQueue(c.user, d, b.config.VirtualTopics); err != nil {
			return err
		}
	}
	if limit := b.config.Limits.MaxDestinations; len(b.queues.byName)+b.topics.temporaries+others >= limit {
		return protocol.Errorf(protocol.TooLarge, "the server has its max-destinations of %d; DEL with remove deletes a queue", limit)
	}
	return nil
}

// newQueue returns a queue that nothing refers to yet.
func (b *Broker) newQueue(d protocol.Destination) *queue {
	d.Name = strings.Clone(d.Name)
	q := &queue{broker: b, destination: d, name: d.String(), policy: b.config.Policy(d)}
	q.messages.Init(b.backlogs, q, true)
	return q
}

// ensureQueue creates a queue if need be, and reports whether it wrote a record of that.
// If the disk has no space, the record is deferred.
func (b *Broker) ensureQueue(d protocol.Destination) (q *queue, recorded bool) {
	q = b.queues.byName[d]
	created := q == nil
	if created {
		q = b.newQueue(d)
		b.createQueue(q)
	}
	switch {
	case !q.undefined:
	case b.journal.Affords(journal.Headroom, b.definitionPrice(d)):
		b.define(q)
		return q, true
	case created:
		b.deferDefinition(q)
	}
	return q, false
}

// createQueue brings a queue from newQueue into being, in memory.
func (b *Broker) createQueue(q *queue) {
	q.firstID = b.ids.Next()
	if q.owner == nil {
		b.queues.lastNumber++
		q.number, q.undefined = b.queues.lastNumber, true
	}
	b.addQueue(q)
}

// addQueue lists a queue, and connects it to the virtual topics that feed it and the wildcards that match it.
func (b *Broker) addQueue(q *queue) {
	b.queues.byName[q.destination] = q
	b.queues.order.PushBack(&q.inTable, q)
	for _, t := range b.topics.virtual {
		if route.VirtualTopics(b.config.VirtualTopics).Feeds(t.destination, q.destination) {
			t.fedQueues = append(t.fedQueues, q)
		}
	}
	for _, c := range container.Distinct(b.queues.wildcards.Candidates(nil, q.destination.Name)) {
		if c.covers(q) {
			c.bind(q)
		}
	}
}

// removeQueue removes a queue or a subscription. Its messages go in bounded
// steps, and those in flight go when their deliveries end.
func (b *Broker) removeQueue(q *queue) {
	q.removed = true
	if q.subscription != nil {
		b.disconnectTopics(q)
	} else {
		delete(b.queues.byName, q.destination)
		q.inTable.Remove()
		for _, t := range b.topics.virtual {
			t.fedQueues = container.Without(t.fedQueues, q)
		}
	}
	for bound := q.bindings.Front(); bound != nil; bound = q.bindings.Front() {
		bound.unbind()
	}
	if q.number != 0 && !q.undefined {
		b.journal.Batch.Unset(q.key())
	}
	cleared := q.clearSome()
	if !cleared {
		b.queues.toClear = append(b.queues.toClear, q)
		b.steady.After(0, &b.queues.clearTimer)
	}
}

// clearSome removes some of a removed queue's entries, and reports whether that was all.
func (q *queue) clearSome() bool {
	n := 0
	for e := range q.messages.All {
		if s := e.State(); s != backlog.InFlight && s != backlog.Sent {
			q.remove(e)
			if n >= entriesPerStep {
				return false
			}
		}
		n++
	}
	return true
}

func (b *Broker) clearRemovedQueues() {
	qs := &b.queues
	cleared := qs.toClear[0].clearSome()
	if cleared {
		qs.toClear = slices.Delete(qs.toClear, 0, 1)
	}
	if len(qs.toClear) > 0 {
		b.steady.After(0, &qs.clearTimer)
	}
}
