package broker

import (
	"math"
	"strings"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/quota"
	"github.com/wompmq/womp/server/broker/internal/route"
)

const (
	// keptTopics is how many topics are remembered before those that are not in use are forgotten.
	keptTopics = 10_000
	// topicSweepInterval is how often more topics than that are looked at, even if their number does not grow.
	topicSweepInterval = time.Minute
)

// A topic holds no messages. It is a cache of the sets of queues that get them, and a few counts.
type topic struct {
	destination   protocol.Destination
	name          string // as the server writes it
	handle        uint32
	owner         *Conn          // of a temporary topic
	creator       *quota.Account // whose max-destinations a temporary topic counts against
	entries       int            // that name it as their source
	subscriptions int            // that name it without a wildcard
	published     int64

	subscribers subscriberSets
	version     uint64 // of the table, when subscribers was made
	fed         route.Union[*queue]
	fedVersion  uint64 // of queueTable.fed, when fed was made
}

// topicTable is the topics and their subscriptions.
type topicTable struct {
	byName      container.Map[protocol.Destination, *topic]
	names       route.Names[*topic] // those that a wildcard can match
	handles     container.Slab[*topic]
	temporaries int

	subscriptions container.Map[subscriptionKey, *queue] // those that have a name
	named         container.List[queue]                  // the same
	durables      durableTable
	sets          container.Map[subscriberKey, *subscriberSet]
	patterns      route.Trie[*subscriberSet] // by their topics
	version       uint64                     // counts the changes to which sets match a topic

	sweep   container.Timer
	sweepAt int // the number of topics at which to sweep
}

// of returns the topic that an entry was published to.
func (ts *topicTable) of(e *backlog.Entry) *topic { return *ts.handles.At(e.Topic) }

// all ranges over topics that may change meanwhile.
func (ts *topicTable) all(yield func(*topic) bool) {
	for _, t := range ts.handles.Slots() {
		if !yield(t) {
			return
		}
	}
}

// topic finds or makes a topic.
func (b *Broker) topic(d protocol.Destination) *topic {
	ts := &b.topics
	t := ts.byName.Get(d)
	if t != nil {
		return t
	}
	b.meter.Charge(nameUnits(d))
	d.Name = strings.Clone(d.Name)
	t = &topic{destination: d, name: d.String()}
	t.handle = ts.handles.Add(t)
	ts.byName.Set(d, t)
	if d.Kind == protocol.Topic {
		ts.names.Add(d.Name, t)
	}
	if ts.handles.Len() > max(ts.sweepAt, keptTopics) {
		ts.sweepAt = math.MaxInt
		b.steady.After(0, &ts.sweep)
	}
	return t
}

// nameUnits is the work of filing a name in an index, or of taking it out.
func nameUnits(d protocol.Destination) int { return 2 + strings.Count(d.Name, ".") }

// forgetIdleTopics keeps a topic for each order, or the like, from filling memory.
func (b *Broker) forgetIdleTopics() {
	ts := &b.topics
	ts.sweepAt = math.MaxInt
	b.startTask(func(task *task) {
		for t := range paced(task, 1, ts.all) {
			if t.entries == 0 && t.owner == nil && t.subscriptions == 0 {
				b.meter.Charge(nameUnits(t.destination))
				ts.byName.Delete(t.destination)
				ts.names.Remove(t.destination.Name, t)
				ts.handles.Remove(t.handle)
			}
		}
		ts.sweepAt = 2 * ts.handles.Len()
		if ts.handles.Len() > keptTopics {
			b.steady.After(topicSweepInterval, &ts.sweep)
		}
	})
}

// fedQueues returns the queues that a virtual topic feeds. A loop over them may pause.
func (b *Broker) fedQueues(t *topic) route.Union[*queue] {
	if fed := &b.queues.fed; t.fedVersion != fed.Version() {
		t.fed, t.fedVersion = fed.Of(t.destination), fed.Version()
	}
	return t.fed
}
