package broker

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

const (
	virtualTopicPrefix = "VirtualTopic."
	// keptTopics is how many topics are remembered before those not in use are forgotten.
	keptTopics = 10_000
)

// A topic holds no messages. It is a cache of who gets them, and a few counts.
type topic struct {
	destination protocol.Destination
	name        string // as the server writes it
	handle      uint32
	owner       *Conn // where it is temporary
	entries     int   // that name it as their source
	published   int64

	virtual       bool
	virtualQueues []*queue
	subscribers   []*queue
	wiring        uint64 // when subscribers was made
}

type topics struct {
	byName   map[protocol.Destination]*topic
	handles  slab[*topic]
	virtual  []*topic
	patterns trie[*queue]
	wiring   uint64 // counts the changes to patterns
	sweep    timer
	sweepAt  int // the number of topics at which to sweep
}

func (b *Broker) topic(d protocol.Destination) *topic {
	ts := &b.topics
	t := ts.byName[d]
	if t != nil {
		return t
	}
	d.Name = strings.Clone(d.Name)
	t = &topic{destination: d, name: d.String()}
	t.handle = ts.handles.add(t)
	ts.byName[d] = t
	b.wireVirtual(t)
	if len(ts.byName) > max(ts.sweepAt, keptTopics) && !ts.sweep.isSet() {
		b.after(0, &ts.sweep)
	}
	return t
}

// forgetIdleTopics keeps a topic for each order, or the like, from filling memory.
func (b *Broker) forgetIdleTopics() {
	ts := &b.topics
	named := map[protocol.Destination]bool{}
	ts.patterns.each(func(q *queue) {
		for _, d := range q.subscription.topics {
			named[d] = true
		}
	})
	for _, t := range ts.handles.items {
		if t != nil && t.entries == 0 && t.owner == nil && !named[t.destination] {
			delete(ts.byName, t.destination)
			ts.handles.remove(t.handle)
		}
	}
	ts.virtual = slices.DeleteFunc(ts.virtual, func(t *topic) bool { return ts.byName[t.destination] != t })
	ts.sweepAt = 2 * len(ts.byName)
}

// subscribers returns the queues of the subscriptions that a topic's messages go to.
func (b *Broker) subscribers(t *topic) []*queue {
	if t.wiring != b.topics.wiring {
		t.wiring = b.topics.wiring
		found := distinct(b.topics.patterns.candidates(nil, t.destination.Name))
		t.subscribers = slices.DeleteFunc(found, func(q *queue) bool {
			return !q.subscription.covers(t.destination) || !b.ownerMayReceive(q.subscription, t.destination)
		})
	}
	return t.subscribers
}

// rewireTopics follows a change of settings.
func (b *Broker) rewireTopics() {
	b.topics.wiring++
	b.topics.virtual = nil
	for _, t := range b.topics.handles.items {
		if t != nil {
			b.wireVirtual(t)
		}
	}
}

func (b *Broker) wireVirtual(t *topic) {
	t.virtualQueues = nil
	t.virtual = t.destination.Kind == protocol.Topic && strings.HasPrefix(t.destination.Name, virtualTopicPrefix)
	for _, configured := range b.config.VirtualTopics {
		t.virtual = t.virtual || configured.Topic.Matches(t.destination)
	}
	if t.virtual {
		b.topics.virtual = append(b.topics.virtual, t)
		for q := range b.queueOrder.all {
			if b.feeds(t.destination, q.destination) {
				t.virtualQueues = append(t.virtualQueues, q)
			}
		}
	}
}

// feeds reports whether a topic is a virtual one whose messages a queue gets.
func (b *Broker) feeds(topic, queue protocol.Destination) bool {
	if queue.Kind != protocol.Queue || strings.HasPrefix(queue.Name, deadLetterPrefix) {
		return false
	}
	if head, ok := strings.CutSuffix(queue.Name, topic.Name); ok && strings.HasSuffix(head, ".") && strings.HasPrefix(topic.Name, virtualTopicPrefix) {
		return true
	}
	for _, configured := range b.config.VirtualTopics {
		if configured.Topic.Matches(topic) && matchesAny(configured.Queues, queue) {
			return true
		}
	}
	return false
}

// fedQueuesPrice is the price of the records that a consumer of these sources must wait for. A queue that
// a virtual topic feeds must outlive a crash even while it is empty, or it would miss later publications.
func (b *Broker) fedQueuesPrice(sources []protocol.Destination) (price int64) {
	fed := false
	for _, d := range sources {
		if definition := b.definitionPrice(d); definition > 0 && !d.IsPattern() {
			price += definition
			fed = fed || strings.Contains(d.Name, "."+virtualTopicPrefix) ||
				slices.ContainsFunc(b.config.VirtualTopics, func(v config.VirtualTopic) bool { return matchesAny(v.Queues, d) })
		}
	}
	if !fed {
		return 0
	}
	return price
}
