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
	r = cloneRequest(r)
	var err *protocol.Error
	req.awaitTask(func(t *task) { err = t.unsubscribe(req, r) }, func() *protocol.Error {
		if err == nil {
			req.ok()
		}
		return err
	})
	return nil
}

func (t *task) unsubscribe(req *request, r *protocol.Request) *protocol.Error {
	b, c := t.broker, req.conn
	u, err := t.findUnsubscribed(c, r)
	if err != nil {
		return err
	}
	for q := range paced(t, 1, u.removing.All) {
		if err := b.checkRemovableBy(c, q, u.leaving[q]); err != nil {
			return err
		}
	}
	var requeueing []*consumer
	for consumer := range paced(t, 1, slices.Values(u.ending)) {
		// An automatically acknowledged delivery is in the outbox, ahead of this reply, and goes out.
		if consumer.needsAcks && !r.Flags.Has(protocol.FlagKeep) {
			consumer.stopped = true
			t.lockSources(consumer)
			b.keepHeldAcks(consumer)
			requeueing = append(requeueing, consumer)
		}
		b.endConsumer(consumer)
	}
	for q := range paced(t, 1, u.removing.All) {
		// Another connection may have come to the subscription, or removed it, during a pause.
		if refusal := b.checkRemovableBy(c, q, 0); refusal != nil {
			err = refusal
		} else if !q.removed {
			b.removeQueue(q)
		}
		req.awaitRecords()
	}
	for _, consumer := range requeueing {
		if consumer.clientRedelivers && r.Flags.Has(protocol.FlagUnseen) {
			t.requeueUnseen(consumer, r.AckID)
		}
		t.requeueUnacknowledged(consumer)
	}
	return err
}

// checkRemovableBy reports why a connection cannot remove a durable subscription that is about to lose that many consumers.
func (b *Broker) checkRemovableBy(c *Conn, q *queue, leaving int) *protocol.Error {
	err := cmp.Or(q.subscription.checkUnreserved(), q.permissions().CheckAttach(c.user, false), b.deferred.checkRemovable(q))
	if err == nil && q.bindings.Len() > leaving {
		return protocol.Errorf(protocol.InUse, "%s has a consumer, so it cannot be removed", q.name)
	}
	return err
}

// unsubscribed is what an UNSUBSCRIBE names.
type unsubscribed struct {
	ending   []*consumer
	removing container.OrderedSet[*queue] // durable subscriptions
	leaving  map[*queue]int               // how many consumers of each of those are ending
}

func (t *task) findUnsubscribed(c *Conn, r *protocol.Request) (*unsubscribed, *protocol.Error) {
	b, remove, id := t.broker, r.Flags.Has(protocol.FlagRemove), subscriptionIDOf(c, r)
	u := &unsubscribed{leaving: map[*queue]int{}}
	add := func(consumer *consumer) {
		u.ending = append(u.ending, consumer)
		if q := consumer.topicQueue; remove && q != nil && q.subscription.durable {
			u.removing.Add(q)
			u.leaving[q]++
		}
	}
	var description string
	switch {
	case r.Subscription != "":
		description = strconv.Quote(r.Subscription)
		if consumer := c.subscriptions.Get(r.Subscription); consumer != nil {
			add(consumer)
		}
	case r.Destination != "":
		sources, err := protocol.ParseDestinations(nil, r.Destination, &b.config.Limits.Limits)
		if err != nil {
			return nil, err
		}
		description, id.name = "to "+dest.Join(sources), cmp.Or(id.name, dest.Join(sources))
		for consumer := range paced(t, len(sources), c.consumersOf(sources...)) {
			if dest.SameMembers(consumer.sources, sources) {
				add(consumer)
			}
		}
	default:
		description = "named " + strconv.Quote(id.destination().Name)
	}
	if q := b.topics.durableSubscription(id); remove && q != nil && (r.Name != "" || u.ending == nil) {
		u.removing.Add(q)
	}
	if u.ending == nil && u.removing.Len() == 0 {
		return nil, protocol.Errorf(protocol.NotFound, "there is no subscription %s", description)
	}
	return u, nil
}
