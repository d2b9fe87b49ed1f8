package broker

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/route"
)

// keptTopics is how many topics are remembered before those that are not in use are forgotten.
const keptTopics = 10_000

// A topic holds no messages. It is a cache of the queues that get them, and a few counts.
type topic struct {
	destination protocol.Destination
	name        string // as the server writes it
	handle      uint32
	owner       *Conn // of a temporary topic
	entries     int   // that name it as their source
	published   int64

	fedQueues   []*queue // of a virtual topic
	subscribers []*queue
	version     uint64 // of the table, when subscribers was made
}

// topicTable is the topics and their subscriptions.
type topicTable struct {
	byName      map[protocol.Destination]*topic
	handles     container.Slab[*topic]
	virtual     []*topic
	temporaries int

	subscriptions map[subscriptionID]*queue // those that have a name
	patterns      route.Trie[*queue]        // all subscriptions, by their topics
	version       uint64                    // counts the changes to who gets what

	sweep   container.Timer
	sweepAt int // the number of topics at which to sweep
}

// of returns the topic that an entry was published to.
func (ts *topicTable) of(e *backlog.Entry) *topic { return *ts.handles.At(e.Topic) }

// topic finds or makes a topic.
func (b *Broker) topic(d protocol.Destination) *topic {
	ts := &b.topics
	t := ts.byName[d]
	if t != nil {
		return t
	}
	d.Name = strings.Clone(d.Name)
	t = &topic{destination: d, name: d.String()}
	t.handle = ts.handles.Add(t)
	ts.byName[d] = t
	b.findFedQueues(t)
	if len(ts.byName) > max(ts.sweepAt, keptTopics) && !ts.sweep.IsSet() {
		b.steady.After(0, &ts.sweep)
	}
	return t
}

// forgetIdle keeps a topic for each order, or the like, from filling memory.
func (ts *topicTable) forgetIdle() {
	subscribed := map[protocol.Destination]bool{}
	ts.patterns.Each(func(q *queue) {
		for _, d := range q.subscription.topics {
			subscribed[d] = true
		}
	})
	for _, t := range ts.handles.Slots() {
		if t != nil && t.entries == 0 && t.owner == nil && !subscribed[t.destination] {
			delete(ts.byName, t.destination)
			ts.handles.Remove(t.handle)
		}
	}
	ts.virtual = slices.DeleteFunc(ts.virtual, func(t *topic) bool { return ts.byName[t.destination] != t })
	ts.sweepAt = 2 * len(ts.byName)
}

// subscribers returns the queues of the subscriptions that get a topic's messages.
func (b *Broker) subscribers(t *topic) []*queue {
	if t.version != b.topics.version {
		t.version = b.topics.version
		found := container.Distinct(b.topics.patterns.Candidates(nil, t.destination.Name))
		t.subscribers = slices.DeleteFunc(found, func(q *queue) bool {
			return !q.subscription.covers(t.destination) || !q.permissions().OwnerMayReceive(b.users, t.destination)
		})
	}
	return t.subscribers
}

// reconfigureTopics follows a change of settings.
func (b *Broker) reconfigureTopics() {
	b.topics.version++
	b.topics.virtual = nil
	for _, t := range b.topics.handles.Slots() {
		if t != nil {
			b.findFedQueues(t)
		}
	}
}

func (b *Broker) findFedQueues(t *topic) {
	t.fedQueues = nil
	virtual := route.VirtualTopics(b.config.VirtualTopics)
	if !virtual.IsVirtual(t.destination) {
		return
	}
	b.topics.virtual = append(b.topics.virtual, t)
	for q := range b.queues.order.All {
		if virtual.Feeds(t.destination, q.destination) {
			t.fedQueues = append(t.fedQueues, q)
		}
	}
}
