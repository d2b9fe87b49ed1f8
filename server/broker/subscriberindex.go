package broker

import (
	"slices"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/selector"
)

// maxSubscriberIndexes bounds the work of a publication. The subscriptions that would need more indexes are tried one by one.
const maxSubscriberIndexes = 16

// A subscriberList is some subscriptions, in the order in which they were made.
type subscriberList = container.OrderedSet[*queue]

// subscriberIndexes files the subscriptions of one subscriberSet by the equalities in their selectors.
type subscriberIndexes struct {
	unfiled subscriberList
	indexes []*subscriberIndex
}

// A subscriberIndex has the subscriptions that look for values of one set of headers.
type subscriberIndex struct {
	headers *selector.HeaderSet
	byKey   container.Map[uint64, *subscriberList]
}

func (s *subscription) lookups() []selector.Lookup {
	if s.selector == nil {
		return nil
	}
	return s.selector.Lookups()
}

func (xs *subscriberIndexes) find(headers *selector.HeaderSet) *subscriberIndex {
	for _, x := range xs.indexes {
		if x.headers.Name() == headers.Name() {
			return x
		}
	}
	return nil
}

func (xs *subscriberIndexes) add(q *queue) {
	lookups, needed := q.subscription.lookups(), len(xs.indexes)
	for _, l := range lookups {
		if xs.find(l.Headers) == nil {
			needed++
		}
	}
	if lookups == nil || needed > maxSubscriberIndexes || exceedsListings(lookups, len(q.subscription.sets)) {
		xs.unfiled.Add(q)
		return
	}
	for _, l := range lookups {
		x := xs.find(l.Headers)
		if x == nil {
			x = &subscriberIndex{headers: l.Headers}
			xs.indexes = append(xs.indexes, x)
		}
		q.broker.meter.Charge(len(l.Keys))
		for _, key := range l.Keys {
			if x.byKey.Get(key) == nil {
				x.byKey.Set(key, &subscriberList{})
			}
			x.byKey.Get(key).Add(q)
		}
	}
}

func (xs *subscriberIndexes) remove(q *queue) {
	if xs.unfiled.Contains(q) {
		xs.unfiled.Remove(q)
		return
	}
	for _, l := range q.subscription.lookups() {
		x := xs.find(l.Headers)
		q.broker.meter.Charge(len(l.Keys))
		for _, key := range l.Keys {
			list := x.byKey.Get(key)
			list.Remove(q)
			if list.Len() == 0 {
				x.byKey.Delete(key)
			}
		}
		if x.byKey.Len() == 0 {
			xs.indexes = container.Without(xs.indexes, x)
		}
	}
}

// candidateSubscribers is those of a topic's subscriptions whose selectors may match one message.
type candidateSubscribers struct {
	sets  subscriberSets
	filed []*subscriberList // under the message's keys
}

// candidateSubscribers finds the subscriptions for one content of a message. It decodes the content only if an index needs that.
func (b *Broker) candidateSubscribers(t *topic, m *message, content string) candidateSubscribers {
	found, shown := candidateSubscribers{sets: b.subscribers(t)}, false
	for _, set := range found.sets {
		for _, x := range set.selectors.indexes {
			if !shown {
				messageViewer{m, b.Name()}.View(content, t.name, &b.buffers.view)
				shown = true
			}
			b.meter.Charge(1)
			if key, ok := x.headers.Key(&b.buffers.view); ok && x.byKey.Get(key) != nil {
				found.filed = append(found.filed, x.byKey.Get(key))
			}
		}
	}
	return found
}

// All yields each subscription's queue once. The loop may pause: a subscription that ends before its turn is left out.
func (c candidateSubscribers) All(yield func(*queue) bool) {
	for _, set := range c.sets {
		for q := range set.selectors.unfiled.All {
			if !yield(q) {
				return
			}
		}
	}
	for i, list := range c.filed {
		for q := range list.All {
			hasQueue := func(earlier *subscriberList) bool { return earlier.Contains(q) }
			repeated := len(q.subscription.lookups()) > 1 && slices.ContainsFunc(c.filed[:i], hasQueue)
			if !repeated && !yield(q) {
				return
			}
		}
	}
}
