package broker

import (
	"slices"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// A subscriberSet is subscriptions that get the messages of the same topics: those that name one topic, or those of
// one owner that have the same wildcards. A topic knows only the few sets that match it, so a subscription comes and
// goes without a visit to the topics that it matches or to the other subscriptions.
type subscriberSet struct {
	key       subscriberKey
	topics    []protocol.Destination
	queues    container.OrderedSet[*queue]
	selectors subscriberIndexes
	consumers int // of all the subscriptions, for STATS
}

type subscriberKey struct {
	topics string
	owner  string // empty where permissions do not depend on it
}

// subscriberSets is the sets that match one topic. No subscription is in two of them.
type subscriberSets []*subscriberSet

// Len returns the number of subscriptions.
func (sets subscriberSets) Len() (n int) {
	for _, set := range sets {
		n += set.queues.Len()
	}
	return n
}

// All yields the queue of each subscription. The loop may pause: a subscription that ends before its turn is left out.
func (sets subscriberSets) All(yield func(*queue) bool) {
	for _, set := range sets {
		for q := range set.queues.All {
			if !yield(q) {
				return
			}
		}
	}
}

// subscribers returns the subscriptions that get a topic's messages.
func (b *Broker) subscribers(t *topic) subscriberSets {
	if t.version != b.topics.version {
		found := b.topics.patterns.Candidates(nil, t.destination.Name)
		b.meter.Charge(1 + len(found))
		t.version = b.topics.version
		t.subscribers = slices.DeleteFunc(container.Distinct(found), func(set *subscriberSet) bool {
			permissions := access.Subscription{Owner: set.key.owner, Topics: set.topics}
			return !dest.MatchesAny(set.topics, t.destination) || !permissions.OwnerMayReceive(b.users, t.destination)
		})
	}
	return t.subscribers
}

// addSubscriber puts a subscription in its sets. Its wildcards may overlap, so
// they share one set with the names that they match. Each other name has its own set.
func (b *Broker) addSubscriber(q *queue) {
	s := q.subscription
	patterns := slices.DeleteFunc(slices.Clone(s.topics), func(d protocol.Destination) bool { return !d.IsPattern() })
	var overlapping []protocol.Destination
	for _, d := range container.Distinct(slices.Clone(s.topics)) {
		b.meter.Charge(4)
		if d.IsPattern() || dest.MatchesAny(patterns, d) {
			overlapping = append(overlapping, d)
		} else {
			s.sets = append(s.sets, b.topics.ensureSet([]protocol.Destination{d}, ""))
		}
	}
	if overlapping != nil {
		s.sets = append(s.sets, b.topics.ensureSet(overlapping, s.owner))
	}
	for _, set := range s.sets {
		set.queues.Add(q)
		set.selectors.add(q)
	}
	s.countConsumers(q.topicConsumers())
}

func (b *Broker) removeSubscriber(q *queue) {
	s, ts := q.subscription, &b.topics
	s.countConsumers(-q.topicConsumers())
	for _, set := range s.sets {
		b.meter.Charge(4)
		set.queues.Remove(q)
		set.selectors.remove(q)
		if set.queues.Len() == 0 {
			ts.sets.Delete(set.key)
			for _, d := range set.topics {
				ts.patterns.Remove(d, set)
			}
			ts.version++
		}
	}
	s.sets = nil
}

func (ts *topicTable) ensureSet(topics []protocol.Destination, owner string) *subscriberSet {
	key := subscriberKey{dest.Join(topics), owner}
	set := ts.sets.Get(key)
	if set == nil {
		set = &subscriberSet{key: key, topics: topics}
		ts.sets.Set(key, set)
		for _, d := range topics {
			ts.patterns.Add(d, set)
		}
		ts.version++
	}
	return set
}

// topicConsumers is what a subscription adds to the consumers of its topics.
func (q *queue) topicConsumers() int {
	if s := q.subscription; s.relay != nil && !s.durable {
		return q.bindings.Len() + 1 // the subscriber on another broker
	}
	return q.bindings.Len()
}

// countConsumers follows a change in topicConsumers.
func (s *subscription) countConsumers(change int) {
	for _, set := range s.sets {
		set.consumers += change
	}
}
