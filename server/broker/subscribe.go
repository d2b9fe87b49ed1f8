package broker

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
)

const defaultPrefetch = 100

func (b *Broker) subscribe(c *Conn, r *protocol.Request, rule *rule) *protocol.Error {
	if c.subscriptions[r.Subscription] != nil {
		return protocol.Errorf(protocol.InUse, "this connection already has a subscription %q", r.Subscription)
	}
	consumer, err := b.newConsumer(c, r, rule)
	if err != nil {
		return err
	}
	s, err := subscriptionFor(consumer, r)
	if err != nil {
		return err
	}
	if s != nil {
		if consumer.topicQueue, err = b.queueFor(consumer, s, r.Flags.Has(protocol.FlagReplace)); err != nil {
			return err
		}
		if s.durable {
			c.ask.need = b.journal.barrier()
		}
	}
	consumer.prefetch, consumer.exclusive = r.Prefetch.Or(defaultPrefetch), r.Flags.Has(protocol.FlagExclusive)
	if consumer.id = strings.Clone(r.Subscription); consumer.id == "" {
		consumer.id = c.newSubscriptionID()
	}
	b.openSubscription(consumer)
	o := c.ask.output(protocol.StatusOK)
	o.subscription = consumer.id
	b.confirm(c, &o)
	return nil
}

func (c *Conn) newSubscriptionID() string {
	for {
		c.subscriptionIDs++
		if id := "sub-" + strconv.Itoa(c.subscriptionIDs); c.subscriptions[id] == nil {
			return id
		}
	}
}

func (b *Broker) openSubscription(c *consumer) {
	if c.conn.subscriptions == nil {
		c.conn.subscriptions = map[string]*consumer{}
	}
	c.conn.subscriptions[c.id] = c
	b.open(c)
}

func (c *Conn) subscription(id string) (*consumer, *protocol.Error) {
	if found := c.subscriptions[id]; found != nil {
		return found, nil
	}
	return nil, protocol.Errorf(protocol.NotFound, "this connection has no subscription %q", id)
}

func (b *Broker) unsubscribe(c *Conn, r *protocol.Request) *protocol.Error {
	leaving, doomed, err := b.unsubscribed(c, r)
	if err != nil {
		return err
	}
	for _, q := range doomed {
		if err := cmp.Or(q.subscription.checkUnreserved(), mayAttach(c, q, false), q.checkNoDeferredLetters()); err != nil {
			return err
		}
		for t := range q.taps.all {
			if !slices.Contains(leaving, t.consumer) {
				return protocol.Errorf(protocol.InUse, "%s has a consumer, so it cannot be removed", q.name)
			}
		}
	}
	for _, consumer := range leaving {
		// An automatically acknowledged delivery is in the outbox, ahead of this reply, and goes out.
		if consumer.acknowledges && !r.Flags.Has(protocol.FlagKeep) {
			for d := consumer.unsettled.front(); d != nil; d = consumer.unsettled.front() {
				b.giveBack(d, outcome{})
			}
		}
		b.end(consumer)
	}
	for _, q := range doomed {
		b.retire(q)
		b.confirmRecords(c)
	}
	b.ok(c)
	return nil
}

// unsubscribed returns the consumers that an UNSUBSCRIBE ends, and the durable subscriptions that it removes.
func (b *Broker) unsubscribed(c *Conn, r *protocol.Request) (leaving []*consumer, doomed []*queue, err *protocol.Error) {
	remove, id := r.Flags.Has(protocol.FlagRemove), identityOf(c, r)
	var matches func(*consumer) bool
	var what string
	switch {
	case r.Subscription != "":
		what = strconv.Quote(r.Subscription)
		matches = func(consumer *consumer) bool { return consumer.id == r.Subscription }
	case r.Destination != "":
		sources, err := protocol.ParseDestinations(nil, r.Destination, &b.config.Limits.Limits)
		if err != nil {
			return nil, nil, err
		}
		sources = distinct(sources)
		what = "to " + joinDestinations(sources)
		matches = func(consumer *consumer) bool { return sameMembers(consumer.sources, sources) }
		if id.name == "" {
			id.name = joinDestinations(sources)
		}
	default:
		what = "named " + strconv.Quote(id.destination().Name)
		matches = func(consumer *consumer) bool {
			return !remove && consumer.topicQueue != nil && consumer.topicQueue.subscription.identity == id
		}
	}
	for consumer := range c.consumers.all {
		if !consumer.ended && matches(consumer) {
			leaving = append(leaving, consumer)
			if q := consumer.topicQueue; remove && q != nil && q.subscription.durable {
				doomed = append(doomed, q)
			}
		}
	}
	if q := b.subscriptions[id]; remove && q != nil && q.subscription.durable && (r.Name != "" || leaving == nil) {
		doomed = append(doomed, q)
	}
	if leaving == nil && doomed == nil {
		return nil, nil, protocol.Errorf(protocol.NotFound, "there is no subscription %s", what)
	}
	return leaving, distinct(doomed), nil
}

func (b *Broker) stopOrStart(c *Conn, r *protocol.Request) *protocol.Error {
	consumers := slices.DeleteFunc(c.consumers.items(), func(consumer *consumer) bool { return consumer.isGet() || consumer.ended })
	if r.Subscription != "" {
		named, err := c.subscription(r.Subscription)
		if err != nil {
			return err
		}
		consumers = append(consumers[:0], named)
	}
	for _, consumer := range consumers {
		if consumer.stopped = r.Command == protocol.Stop; consumer.stopped {
			b.unstage(consumer)
		} else {
			b.wake(consumer)
		}
		b.noteDemand(consumer)
	}
	b.ok(c)
	return nil
}
