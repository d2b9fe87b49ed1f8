package broker

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/extension"
)

const defaultPrefetch = 100

// subscribe runs SUBSCRIBE.
func (b *Broker) subscribe(req *request, r *protocol.Request, rule *rule) *protocol.Error {
	c := req.conn
	if r.Flags.Has(extension.FlagAdvisories) {
		b.subscribeToAdvisories(req)
		return nil
	}
	if c.subscriptions.Get(r.Subscription) != nil {
		return protocol.Errorf(protocol.InUse, "this connection already has a subscription %q", r.Subscription)
	}
	consumer, err := b.newConsumer(c, r, rule)
	if err != nil {
		return err
	}
	s, err := requestedSubscription(consumer, r)
	if err != nil {
		return err
	}
	if s != nil {
		consumer.topicQueue, err = b.ensureSubscription(consumer, s, r.Flags.Has(protocol.FlagReplace))
		if err != nil {
			return err
		}
		if s.durable {
			req.awaitAllRecords()
		}
	}
	consumer.prefetch, consumer.exclusive = r.Prefetch.Or(defaultPrefetch), r.Flags.Has(protocol.FlagExclusive)
	consumer.viewsOnly = r.Flags.Has(extension.FlagViewOnly)
	consumer.clientRedelivers = r.Flags.Has(extension.FlagClientRedelivery)
	consumer.id = strings.Clone(r.Subscription)
	if consumer.id == "" {
		consumer.id = c.newSubscriptionID()
	}
	if recorded := b.startSubscriber(consumer); recorded {
		req.awaitRecords()
	}
	confirm := func() *protocol.Error {
		o := req.output(protocol.StatusOK)
		o.subscription = consumer.id
		req.confirm(&o)
		return nil
	}
	if consumer.starting == nil {
		return confirm()
	}
	// An exclusive consumer is confirmed once it has all its queues, and no delivery comes before that.
	consumer.stopped = true
	req.awaitTask(func(t *task) { t.awaitEnd(consumer.starting) }, func() *protocol.Error {
		b.setStopped(consumer, false)
		return confirm()
	})
	return nil
}

// requestedSubscription reads the topic subscription that a SUBSCRIBE asks for. It returns nil if the request names only queues.
func requestedSubscription(c *consumer, r *protocol.Request) (*subscription, *protocol.Error) {
	s := &subscription{
		topics:       slices.DeleteFunc(slices.Clone(c.sources), func(d protocol.Destination) bool { return !dest.IsTopic(d) }),
		selectorText: strings.Clone(r.Selector), selector: c.selector,
		noLocal: r.Flags.Has(protocol.FlagNoLocal), shared: r.Flags.Has(protocol.FlagShared), durable: r.Flags.Has(protocol.FlagDurable),
	}
	if len(s.topics) == 0 {
		return nil, nil
	}
	s.owner, s.subscriptionID = c.conn.user.Name(), subscriptionIDOf(c.conn, r)
	if err := s.checkUnreserved(); err != nil {
		return nil, err
	}
	switch {
	case r.Flags.Has(protocol.FlagExclusive):
		return nil, protocol.Errorf(protocol.BadHeader, "exclusive is for queues; on a topic, every subscription gets every message")
	case s.noLocal && s.shared:
		return nil, protocol.Errorf(protocol.BadHeader, "a shared subscription cannot be no-local")
	case s.durable && slices.ContainsFunc(s.topics, dest.IsTemporary):
		return nil, protocol.Errorf(protocol.BadDestination, "a temporary topic cannot have a durable subscription")
	case s.name != "":
	case s.durable && s.clientID != "":
		s.name = dest.Join(c.sources)
	case s.durable:
		return nil, protocol.Errorf(protocol.BadHeader, "a durable subscription needs a name, or a client-id")
	case s.shared:
		return nil, protocol.Errorf(protocol.BadHeader, "a shared subscription needs a name")
	}
	return s, nil
}

// ensureSubscription finds or makes the queue of the subscription that a new consumer asks for.
func (b *Broker) ensureSubscription(consumer *consumer, s *subscription, replace bool) (*queue, *protocol.Error) {
	q := b.topics.subscriptions.Get(s.key())
	unaffordable := b.journal.CheckPrice(journal.Headroom, s.price()+b.fedQueuesPrice(consumer.sources))
	pastLimit := consumer.checkUserSubscription(s, q)
	if q == nil || s.name == "" {
		if err := cmp.Or(pastLimit, unaffordable); err != nil {
			return nil, err
		}
		return b.createSubscription(s), nil
	}

	old, user, hasConsumer := q.subscription, consumer.conn.user, q.bindings.Len() > 0
	same := old.selectorText == s.selectorText && dest.SameMembers(old.topics, s.topics) &&
		(!replace || old.noLocal == s.noLocal) // JMS counts a new no-local as a change too
	if err := q.permissions().CheckAttach(user, same && old.shared && s.shared); err != nil {
		return nil, err
	}
	if err := q.permissions().CheckReadBacklog(user); err != nil && same {
		return nil, err
	}
	switch {
	case hasConsumer && (!old.shared || !s.shared):
		return nil, protocol.Errorf(protocol.InUse, "%s has a consumer; for several, all must say shared", q.name)
	case same && old.noLocal == s.noLocal && old.shared == s.shared:
		return q, nil
	case !same && hasConsumer:
		return nil, protocol.Errorf(protocol.InUse, "%s is %s, and has a consumer", q.name, old.describe())
	case !same && !replace:
		return nil, protocol.Errorf(protocol.InUse, "%s is %s; the flag replace starts it afresh, without its backlog", q.name, old.describe())
	case unaffordable != nil:
		return nil, unaffordable
	case same:
		old.noLocal, old.shared = s.noLocal, s.shared
		b.writeSubscription(q)
		return q, nil
	}
	if err := cmp.Or(pastLimit, b.deferred.checkRemovable(q)); err != nil {
		return nil, err
	}
	b.removeQueue(q)
	return b.createSubscription(s), nil
}

func (c *Conn) newSubscriptionID() string {
	for {
		c.subscriptionIDs++
		if id := "sub-" + strconv.Itoa(c.subscriptionIDs); c.subscriptions.Get(id) == nil {
			return id
		}
	}
}

// startSubscriber is startConsumer for a consumer that its client can name.
func (b *Broker) startSubscriber(c *consumer) (recorded bool) {
	c.conn.subscriptions.Set(c.id, c)
	return b.startConsumer(c)
}

func (c *Conn) subscriber(id string) (*consumer, *protocol.Error) {
	if found := c.subscriptions.Get(id); found != nil {
		return found, nil
	}
	return nil, protocol.Errorf(protocol.NotFound, "this connection has no subscription %q", id)
}

// stopOrStart runs STOP and START.
func (b *Broker) stopOrStart(req *request, r *protocol.Request) *protocol.Error {
	c, stopped := req.conn, r.Command == protocol.Stop
	if r.Subscription != "" {
		named, err := c.subscriber(r.Subscription)
		if err != nil {
			return err
		}
		if named.clientRedelivers {
			named.prefetch = r.Prefetch.Or(named.prefetch)
		}
		b.setStopped(named, stopped)
		req.ok()
		return nil
	}
	req.awaitTask(func(t *task) {
		for consumer := range paced(t, 1, c.consumers.Walk) {
			if !consumer.isGet() && !consumer.ended {
				b.setStopped(consumer, stopped)
			}
		}
	}, func() *protocol.Error {
		req.ok()
		return nil
	})
	return nil
}
