package broker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/selector"
)

// An identity names a topic subscription. A plain one has none.
type identity struct {
	clientID, name string
}

func (id identity) destination() protocol.Destination {
	d := protocol.Destination{Kind: protocol.Subscription, Name: id.name}
	if id.clientID != "" {
		d.Name = id.clientID + "/" + id.name
	}
	return d
}

// A subscription makes a queue of what is published to some topics.
type subscription struct {
	identity
	topics   []protocol.Destination
	source   string // of its selector
	noLocal  bool
	shared   bool
	owner    string // the user who made it
	durable  bool
	selector *selector.Selector

	relays bool  // it feeds a link
	muted  bool  // and takes no more
	peer   *peer // where it is an interest
}

func (s *subscription) covers(topic protocol.Destination) bool { return matchesAny(s.topics, topic) }

// hasOneTopic reports whether an entry's source goes without saying.
func (s *subscription) hasOneTopic() bool {
	return len(s.topics) == 1 && !s.topics[0].IsPattern() && !s.relays
}

// isLocal reports whether no-local keeps a connection's messages out of a subscription's queue.
func (q *queue) isLocal(publisher *Conn) bool {
	if id := q.subscription.clientID; id != "" && id == publisher.clientID {
		return true
	}
	t := q.taps.front()
	return t != nil && t.consumer.conn == publisher
}

// subscriptionFor reads the topic subscription that a SUBSCRIBE asks for: nil if it names only queues.
func subscriptionFor(c *consumer, r *protocol.Request) (*subscription, *protocol.Error) {
	s := &subscription{
		topics: slices.DeleteFunc(slices.Clone(c.sources), func(d protocol.Destination) bool { return !isTopic(d) }),
		source: strings.Clone(r.Selector), noLocal: r.Flags.Has(protocol.FlagNoLocal), shared: r.Flags.Has(protocol.FlagShared),
		durable: r.Flags.Has(protocol.FlagDurable), selector: c.selector,
	}
	if len(s.topics) == 0 {
		return nil, nil
	}
	if c.conn.user != nil {
		s.owner = c.conn.user.Name()
	}
	s.identity = identityOf(c.conn, r)
	switch {
	case s.isRelay():
		return nil, s.checkUnreserved()
	case r.Flags.Has(protocol.FlagExclusive):
		return nil, protocol.Errorf(protocol.BadHeader, "exclusive is for queues; on a topic, every subscription gets every message")
	case s.noLocal && s.shared:
		return nil, protocol.Errorf(protocol.BadHeader, "a shared subscription cannot be no-local")
	case s.durable && slices.ContainsFunc(s.topics, isTemporary):
		return nil, protocol.Errorf(protocol.BadDestination, "a temporary topic cannot have a durable subscription")
	case s.name != "":
	case s.durable && s.clientID != "":
		s.name = joinDestinations(c.sources)
	case s.durable:
		return nil, protocol.Errorf(protocol.BadHeader, "a durable subscription needs a name, or a client-id")
	case s.shared:
		return nil, protocol.Errorf(protocol.BadHeader, "a shared subscription needs a name")
	}
	return s, nil
}

func identityOf(c *Conn, r *protocol.Request) identity {
	return identity{strings.Clone(cmp.Or(r.ClientID, c.clientID)), strings.Clone(r.Name)}
}

// queueFor finds or makes the queue of a subscription.
func (b *Broker) queueFor(consumer *consumer, s *subscription, replace bool) (*queue, *protocol.Error) {
	c := consumer.conn
	unaffordable := b.journal.checkPrice(fromHeadroom, subscriptionPrice(s)+b.fedQueuesPrice(consumer.sources))
	if q := b.subscriptions[s.identity]; q != nil && s.name != "" {
		old := q.subscription
		same := old.durable == s.durable && old.source == s.source && sameMembers(old.topics, s.topics) &&
			(!replace || old.noLocal == s.noLocal) // JMS counts that as a change too
		if err := mayAttach(c, q, same && old.shared && s.shared); err != nil {
			return nil, err
		}
		if err := mayReadBacklog(c, q); err != nil && same {
			return nil, err
		}
		switch {
		case q.taps.len > 0 && (!old.shared || !s.shared):
			return nil, protocol.Errorf(protocol.InUse, "%s has a consumer; for several, all must say shared", q.name)
		case same:
			if old.noLocal != s.noLocal || old.shared != s.shared {
				if unaffordable != nil {
					return nil, unaffordable
				}
				old.noLocal, old.shared = s.noLocal, s.shared
				b.saveSubscription(q)
			}
			return q, nil
		case q.taps.len > 0:
			return nil, protocol.Errorf(protocol.InUse, "%s is %s, and has a consumer", q.name, old.describe())
		case !replace:
			return nil, protocol.Errorf(protocol.InUse, "%s is %s; the flag replace starts it afresh, without its backlog", q.name, old.describe())
		}
		if err := cmp.Or(unaffordable, q.checkNoDeferredLetters()); err != nil {
			return nil, err
		}
		b.retire(q)
	}
	if unaffordable != nil {
		return nil, unaffordable
	}
	q := b.wire(s)
	if s.durable {
		b.number(q)
		b.saveSubscription(q)
	}
	return q, nil
}

// DurableSelector returns the selector of the durable subscription with this
// name and no client-id, which whoever attaches to it must repeat.
func (b *Broker) DurableSelector(name string) (selector string, found bool) {
	if q := b.subscriptions[identity{name: name}]; q != nil && q.subscription.durable {
		return q.subscription.source, true
	}
	return "", false
}

func sameMembers(a, b []protocol.Destination) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(d protocol.Destination) bool { return !slices.Contains(b, d) })
}

func (s *subscription) describe() string {
	text := "a subscription to " + joinDestinations(s.topics)
	if s.durable {
		text = "a durable" + text[1:]
	}
	if s.source == "" {
		return text + " with no selector"
	}
	return text + " with the selector " + s.source
}

// wire makes a subscription's queue, and has its topics feed it.
func (b *Broker) wire(s *subscription) *queue {
	q := &queue{subscription: s, destination: s.destination(), policy: b.config.Policy(s.topics[0])}
	q.name = q.destination.String()
	s.relays = s.peer != nil || s.isRelay()
	b.rewire(q)
	return q
}

func (b *Broker) rewire(q *queue) {
	s := q.subscription
	if s.name != "" {
		b.subscriptions[s.identity] = q
	}
	if s.durable {
		b.consumerCount++
	}
	for _, d := range s.topics {
		if b.topics.patterns.add(d, q); !d.IsPattern() {
			b.topic(d)
		}
	}
	b.topics.wiring++
	b.noteInterest(q)
}

func (b *Broker) unwire(q *queue) {
	s := q.subscription
	if s.name != "" {
		delete(b.subscriptions, s.identity)
	}
	if s.durable {
		b.consumerCount--
	}
	for _, d := range s.topics {
		b.topics.patterns.remove(d, q)
	}
	b.topics.wiring++
	b.noteInterest(q)
}

// evictSubscribers closes the consumers of a plain subscription that has fallen too far behind.
func (b *Broker) evictSubscribers(q *queue) {
	for _, t := range q.taps.items() {
		why := protocol.Errorf(protocol.QueueFull, "the subscription to %s fell behind by its max-backlog of %d bytes; a durable one would wait on disk",
			joinDestinations(q.subscription.topics), b.config.Limits.MaxBacklogBytes)
		if q.subscription.relays {
			why.Text = fmt.Sprintf("the link fell behind by max-backlog, %d bytes", b.config.Limits.MaxBacklogBytes)
		}
		b.evict(t.consumer.conn, why, t.consumer.id)
	}
}
