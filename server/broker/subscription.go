package broker

import (
	"cmp"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/selector"
)

// A subscriptionID names a topic subscription. A subscription that is neither durable nor shared need have none.
type subscriptionID struct {
	clientID, name string
}

// A subscriptionKey finds a subscription. As in JMS, a durable and a non-durable subscription may have the same id.
type subscriptionKey struct {
	subscriptionID
	durable bool
}

func (s *subscription) key() subscriptionKey {
	return subscriptionKey{s.subscriptionID, s.durable}
}

// durableSubscription returns the queue of the durable subscription with this id, or nil.
func (ts *topicTable) durableSubscription(id subscriptionID) *queue {
	return ts.subscriptions.Get(subscriptionKey{id, true})
}

func subscriptionIDOf(c *Conn, r *protocol.Request) subscriptionID {
	if r.Flags.Has(extension.FlagNoClientID) {
		return subscriptionID{name: strings.Clone(r.Name)}
	}
	return subscriptionID{strings.Clone(cmp.Or(r.ClientID, c.clientID)), strings.Clone(r.Name)}
}

func (id subscriptionID) destination() protocol.Destination {
	d := protocol.Destination{Kind: protocol.Subscription, Name: id.name}
	if id.clientID != "" {
		d.Name = id.clientID + "/" + id.name
	}
	return d
}

func (id subscriptionID) checkUnreserved() *protocol.Error {
	if federation.IsRelayClientID(id.clientID) {
		return protocol.Errorf(protocol.Forbidden, "the client-id %s belongs to this server's links", id.clientID)
	}
	return nil
}

// A subscription fills a queue with what is published to some topics.
type subscription struct {
	subscriptionID
	topics       []protocol.Destination
	selectorText string
	selector     *selector.Selector
	noLocal      bool
	shared       bool
	durable      bool
	owner        string            // the user who made it
	relay        *federation.Relay // if it serves a link
	sets         []*subscriberSet  // that it is in
}

func (s *subscription) covers(topic protocol.Destination) bool {
	return dest.MatchesAny(s.topics, topic)
}

// hasOneTopic reports whether an entry's topic goes without saying, so that it need not be recorded.
func (s *subscription) hasOneTopic() bool {
	return len(s.topics) == 1 && !s.topics[0].IsPattern() && s.relay == nil
}

// countsAsConsumer reports whether s counts against max-subscriptions itself, because it may have no consumer that does.
func (s *subscription) countsAsConsumer() bool {
	return s.durable || s.relay != nil && len(s.topics) > 0
}

func (s *subscription) describe() string {
	text := "a subscription to " + dest.Join(s.topics)
	if s.durable {
		text = "a durable" + text[1:]
	}
	if s.selectorText == "" {
		return text + " with no selector"
	}
	return text + " with the selector " + s.selectorText
}

// isLocal reports whether no-local keeps a publisher's messages out of a subscription's queue.
func (q *queue) isLocal(publisher *Conn) bool {
	if id := q.subscription.clientID; id != "" && id == publisher.clientID {
		return true
	}
	bound := q.bindings.Front()
	return bound != nil && bound.consumer.conn == publisher
}

// DurableSelector returns the selector of the durable subscription with this
// name and no client-id, which whoever attaches to it must repeat.
func (b *Broker) DurableSelector(name string) (selector string, found bool) {
	if q := b.topics.durableSubscription(subscriptionID{name: name}); q != nil {
		return q.subscription.selectorText, true
	}
	return "", false
}

// createSubscription makes a subscription's queue, and records it if it is durable.
func (b *Broker) createSubscription(s *subscription) *queue {
	q := b.addSubscription(s)
	q.firstID = b.ids.Next()
	if s.durable {
		b.queues.lastNumber++
		q.number = b.queues.lastNumber
		b.writeQueueNumber()
		b.writeSubscription(q)
	}
	return q
}

// addSubscription makes a subscription's queue, in memory.
func (b *Broker) addSubscription(s *subscription) *queue {
	q := &queue{broker: b, subscription: s, destination: s.destination()}
	q.name = q.destination.String()
	q.messages.Init(b.backlogs, q, s.durable)
	if s.durable {
		q.creator = b.quotas.Account(s.owner)
		q.creator.AddDestinations(1)
	}
	if len(s.topics) > 0 {
		q.policy = b.policies.Of(s.topics[0])
	}
	b.connectTopics(q)
	return q
}

// connectTopics has a subscription's topics feed its queue.
func (b *Broker) connectTopics(q *queue) {
	s := q.subscription
	if s.name != "" {
		b.topics.subscriptions.Set(s.key(), q)
		b.topics.named.PushBack(&q.inNamed, q)
	}
	if s.durable {
		b.topics.durables.add(q)
	}
	if s.countsAsConsumer() {
		b.usage.consumers++
	}
	for _, d := range s.topics {
		if !d.IsPattern() {
			b.topic(d).subscriptions++
		}
	}
	b.addSubscriber(q)
	b.links.SubscriptionChanged(q.linkState())
}

func (b *Broker) disconnectTopics(q *queue) {
	s := q.subscription
	if s.name != "" {
		b.topics.subscriptions.Delete(s.key())
		q.inNamed.Remove()
	}
	if s.durable {
		b.topics.durables.remove(q)
	}
	if s.countsAsConsumer() {
		b.usage.consumers--
	}
	for _, d := range s.topics {
		if !d.IsPattern() {
			b.topic(d).subscriptions--
		}
	}
	b.removeSubscriber(q)
	b.links.SubscriptionChanged(q.linkState())
}

// evictSubscribers closes the consumers of a non-durable subscription that has fallen too far behind.
func (b *Broker) evictSubscribers(q *queue) {
	limit := b.config.Limits.MaxBacklogBytes
	why := protocol.Errorf(protocol.QueueFull, "the link fell behind by max-backlog, %d bytes", limit)
	if q.subscription.relay == nil {
		why = protocol.Errorf(protocol.QueueFull, "the subscription to %s fell behind by its max-backlog of %d bytes; a durable one would wait on disk",
			dest.Join(q.subscription.topics), limit)
	}
	b.startTask(func(t *task) {
		for bound := range paced(t, 2, q.bindings.Walk) {
			b.evict(bound.consumer.conn, why, bound.consumer.id)
		}
	})
}
