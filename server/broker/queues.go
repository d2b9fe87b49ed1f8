package broker

import (
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/broker/internal/quota"
	"github.com/wompmq/womp/server/broker/internal/route"
)

// queueTable is the queues that have a name of their own. It does not have the queues of subscriptions.
type queueTable struct {
	byName     container.Map[protocol.Destination, *queue]
	order      container.List[queue]
	names      route.Names[*queue] // those that a wildcard can match
	fed        route.FedQueues[*queue]
	lastNumber uint32
	lastTarget *queue
}

// findTarget returns a queue, or nil. It spares a run of messages to one queue the hashing of its name.
func (qs *queueTable) findTarget(d protocol.Destination) *queue {
	if q := qs.lastTarget; q == nil || q.destination != d {
		qs.lastTarget = qs.byName.Get(d)
	}
	return qs.lastTarget
}

// findQueue returns a queue, or the queue of a durable subscription, or nil.
func (b *Broker) findQueue(d protocol.Destination) *queue {
	if d.Kind == protocol.Subscription {
		return b.topics.durables.find(d.Name)
	}
	return b.queues.byName.Get(d)
}

// checkCreate reports why a queue cannot be created beside that many others that are about to be.
func (b *Broker) checkCreate(c *Conn, d protocol.Destination, others int) *protocol.Error {
	if d.Kind == protocol.Queue {
		if !b.policies.Allows(d) {
			return protocol.Errorf(protocol.NotFound, "%s does not exist, and this server makes only the queues that its configuration lists", d)
		}
		if err := access.CheckFedQueue(c.user, d, b.config.VirtualTopics); err != nil {
			return err
		}
	}
	if limit := b.config.Limits.MaxDestinations; b.queues.byName.Len()+b.topics.temporaries+others >= limit {
		return protocol.Errorf(protocol.TooLarge, "the server has its max-destinations of %d; DEL with remove deletes a queue", limit)
	}
	return c.checkUserCreate(d, others)
}

// newQueue returns a queue that nothing refers to yet.
func (b *Broker) newQueue(d protocol.Destination) *queue {
	d.Name = strings.Clone(d.Name)
	q := &queue{broker: b, destination: d, name: d.String(), policy: b.policies.Of(d)}
	q.messages.Init(b.backlogs, q, true)
	return q
}

// ensureQueue creates a queue if need be, and reports whether it wrote a record of that.
// If the disk has no space, the record is deferred. The creator is nil for a queue that the broker makes itself.
func (b *Broker) ensureQueue(d protocol.Destination, creator *quota.Account) (q *queue, recorded bool) {
	q = b.queues.byName.Get(d)
	created := q == nil
	if created {
		q = b.newQueue(d)
		q.creator = creator.AsCreator()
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

// addQueue lists a queue, so that the virtual topics that feed it and the wildcards that match it can find it.
func (b *Broker) addQueue(q *queue) {
	b.meter.Charge(2 * nameUnits(q.destination))
	b.queues.byName.Set(q.destination, q)
	q.creator.AddDestinations(1)
	b.queues.order.PushBack(&q.inTable, q)
	if q.owner == nil {
		b.queues.names.Add(q.destination.Name, q)
		b.queues.fed.Add(q.destination, q)
		b.wildcards.sendToBack(q)
		b.bindEagerConsumers(q)
	}
}

// removeQueue removes a queue or a subscription. Its consumers and its messages go
// in bounded steps, and the messages in flight go when their deliveries end.
func (b *Broker) removeQueue(q *queue) {
	q.removed = true
	q.creator.AddDestinations(-1)
	q.creator = nil
	if q.subscription != nil {
		b.disconnectTopics(q)
	} else {
		b.unlistQueue(q)
	}
	b.repeatInSteps(q, func() bool { return q.bindings.Len() > 0 }, func() { q.bindings.Front().unbind() })
	if q.number != 0 && !q.undefined {
		b.journal.Batch.Unset(q.key())
	}
	if q.messages.ArrivedAfter(0) != nil {
		b.startTask(q.clear)
	}
}

func (b *Broker) unlistQueue(q *queue) {
	b.meter.Charge(2 * nameUnits(q.destination))
	b.queues.byName.Delete(q.destination)
	b.queues.lastTarget = nil
	q.inTable.Remove()
	if q.owner == nil {
		b.queues.names.Remove(q.destination.Name, q)
		b.queues.fed.Remove(q.destination, q)
		b.wildcards.removeQueue(q)
	}
}

// clear removes the entries of a removed queue, except those that a delivery or a transaction will deal with.
func (q *queue) clear(t *task) {
	for e := range paced(t, 1, q.messages.All) {
		if s := e.State(); s.Waiting() || s == backlog.Held {
			q.remove(e)
		}
	}
}
