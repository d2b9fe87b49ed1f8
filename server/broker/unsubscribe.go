package broker

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// unsubscribe runs UNSUBSCRIBE.
func (b *Broker) unsubscribe(req *request, r *protocol.Request) *protocol.Error {
	c := req.conn
	ending, removing, err := b.namedSubscriptions(c, r)
	if err != nil {
		return err
	}
	for _, q := range removing {
		if err := cmp.Or(q.subscription.checkUnreserved(), q.permissions().CheckAttach(c.user, false), b.deferred.checkRemovable(q)); err != nil {
			return err
		}
		for bound := range q.bindings.All {
			if !slices.Contains(ending, bound.consumer) {
				return protocol.Errorf(protocol.InUse, "%s has a consumer, so it cannot be removed", q.name)
			}
		}
	}
	keep := r.Flags.Has(protocol.FlagKeep)
	req.awaitTask(func(t *task) {
		var requeueing []*consumer
		for _, consumer := range ending {
			// An automatically acknowledged delivery is in the outbox, ahead of this reply, and goes out.
			if consumer.needsAcks && !keep {
				b.keepHeldAcks(consumer)
				t.lockSources(consumer)
				requeueing = append(requeueing, consumer)
			}
			b.endConsumer(consumer)
		}
		for _, q := range removing {
			b.removeQueue(q)
			req.awaitRecords()
		}
		for _, consumer := range requeueing {
			t.requeueUnacknowledged(consumer)
		}
	}, func() *protocol.Error {
		req.ok()
		return nil
	})
	return nil
}

// namedSubscriptions returns the consumers that an UNSUBSCRIBE ends, and the durable subscriptions that it removes.
func (b *Broker) namedSubscriptions(c *Conn, r *protocol.Request) (ending []*consumer, removing []*queue, err *protocol.Error) {
	remove, id := r.Flags.Has(protocol.FlagRemove), subscriptionIDOf(c, r)
	var matches func(*consumer) bool
	var description string
	switch {
	case r.Subscription != "":
		description = strconv.Quote(r.Subscription)
		matches = func(consumer *consumer) bool { return consumer.id == r.Subscription }
	case r.Destination != "":
		sources, err := protocol.ParseDestinations(nil, r.Destination, &b.config.Limits.Limits)
		if err != nil {
			return nil, nil, err
		}
		sources = container.Distinct(sources)
		description = "to " + dest.Join(sources)
		matches = func(consumer *consumer) bool { return dest.SameMembers(consumer.sources, sources) }
		if id.name == "" {
			id.name = dest.Join(sources)
		}
	default:
		description = "named " + strconv.Quote(id.destination().Name)
		matches = func(consumer *consumer) bool {
			return !remove && consumer.topicQueue != nil && consumer.topicQueue.subscription.subscriptionID == id
		}
	}
	for consumer := range c.consumers.All {
		if !consumer.ended && matches(consumer) {
			ending = append(ending, consumer)
			if q := consumer.topicQueue; remove && q != nil && q.subscription.durable {
				removing = append(removing, q)
			}
		}
	}
	if q := b.topics.subscriptions[id]; remove && q != nil && q.subscription.durable && (r.Name != "" || ending == nil) {
		removing = append(removing, q)
	}
	if ending == nil && removing == nil {
		return nil, nil, protocol.Errorf(protocol.NotFound, "there is no subscription %s", description)
	}
	return ending, container.Distinct(removing), nil
}
