package broker

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// rowUnits is the work of describing one destination or consumer.
const rowUnits = 3

// stats runs STATS.
func (b *Broker) stats(req *request, r *protocol.Request) *protocol.Error {
	c, withConnections := req.conn, r.Flags.Has(protocol.FlagConnections)
	var wanted []protocol.Destination
	if r.Destination != "" {
		var err *protocol.Error
		wanted, err = protocol.ParseDestinations(nil, strings.Clone(r.Destination), &b.config.Limits.Limits)
		if err != nil {
			return err
		}
	}
	for _, d := range wanted {
		if !d.IsPattern() && !b.maySee(c, d) {
			return protocol.Errorf(protocol.Forbidden, "user %q has no permission on %s", c.user.Name(), d)
		}
	}
	rows := len(wanted)
	if wanted == nil || slices.ContainsFunc(wanted, protocol.Destination.IsPattern) {
		rows += b.queues.byName.Len() + b.topics.byName.Len() + b.topics.subscriptions.Len()
	}
	if withConnections {
		rows += len(b.conns.byID) + b.usage.consumers
	}
	return req.withReplyMemory(outputBytes*rows, func() *protocol.Error { return b.report(req, wanted, withConnections) })
}

// report collects the reply to a STATS that is permitted.
func (b *Broker) report(req *request, wanted []protocol.Destination, withConnections bool) *protocol.Error {
	c := req.conn
	report := &Report{broker: b, viewer: c}
	req.awaitTask(func(t *task) {
		report.task = t
		report.addDestinations(wanted)
		if wanted == nil && c.user.MayAll(auth.Admin) {
			report.links = b.describeLinks(t)
		}
		if withConnections {
			report.addConnections()
		}
		report.finish()
	}, func() *protocol.Error {
		report.answer(req)
		return nil
	})
	return nil
}

// Statistics describes every destination at once, in no order. The server uses CollectStatistics, which keeps to the quantum.
func (b *Broker) Statistics() *protocol.Statistics {
	report := &Report{broker: b}
	report.addDestinations(nil)
	return report.Statistics()
}

// CollectStatistics describes every destination in bounded steps, and calls done in the last of them.
func (b *Broker) CollectStatistics(done func(*Report)) {
	b.startForDriver(func(t *task) {
		report := &Report{broker: b, task: t}
		report.addDestinations(nil)
		report.finish()
		done(report)
	})
}

// Totals counts for every queue and subscription since the start, also for those
// that are gone or that STATS does not list. Its Bytes is what --max-store bounds.
func (b *Broker) Totals() protocol.DestinationStats {
	t := b.usage.totals
	t.received -= b.schedules.queue.totals.received // a schedule is not a message
	return protocol.DestinationStats{
		Bytes: b.storedBytes(), Received: t.received, Settled: t.acknowledged, Redelivered: t.redelivered, Expired: t.expired, Dead: t.dead,
	}
}

// sortStatistics is called outside the lock.
func sortStatistics(s *protocol.Statistics) {
	if s != nil {
		slices.SortFunc(s.Destinations, func(a, b protocol.DestinationStats) int { return cmp.Compare(a.Name, b.Name) })
	}
}

// addDestinations lists these names and what these patterns match, or with none of either every destination.
func (r *Report) addDestinations(wanted []protocol.Destination) {
	b := r.broker
	if wanted == nil {
		r.addQueues(b.queues.order.Walk, nil)
		r.addQueues(b.topics.named.Walk, func(q *queue) bool { return q.subscription.durable })
		r.addTopics(b.topics.all, func(t *topic) bool { return !dest.IsTemporary(t.destination) || t.owner != nil })
		return
	}
	for i, pattern := range wanted {
		// A destination is listed for its own name, or else for the first pattern that matches it.
		listsHere := func(d protocol.Destination) bool {
			return pattern.Matches(d) && !dest.MatchesAny(wanted[:i], d) && !slices.Contains(wanted, d)
		}
		switch {
		case !pattern.IsPattern():
			r.addNamed(pattern)
		case pattern.Kind == protocol.Queue:
			r.addQueues(b.queues.names.Candidates(pattern), func(q *queue) bool { return listsHere(q.destination) })
		default:
			r.addTopics(b.topics.names.Candidates(pattern), func(t *topic) bool { return listsHere(t.destination) })
		}
		r.task.pause()
	}
}

// addQueues lists the queues that the viewer may see, and that pass the test if there is one.
func (r *Report) addQueues(queues iter.Seq[*queue], listed func(*queue) bool) {
	for q := range paced(r.task, 1, queues) {
		if (listed == nil || listed(q)) && r.broker.maySee(r.viewer, q.destination) {
			if r.task != nil {
				r.task.awaitUnlocked(q) // so that the row never shows half of a COMMIT
			}
			r.addDestination(q.describe())
		}
	}
}

func (r *Report) addTopics(topics iter.Seq[*topic], listed func(*topic) bool) {
	for t := range paced(r.task, 1, topics) {
		if !t.destination.IsPattern() && listed(t) && r.broker.maySee(r.viewer, t.destination) {
			r.addDestination(r.broker.describeTopic(t))
		}
	}
}

// addNamed shows an absent destination as an empty one.
func (r *Report) addNamed(d protocol.Destination) {
	b, row := r.broker, protocol.DestinationStats{Name: d.String()}
	if q := b.findQueue(d); q != nil {
		r.task.awaitUnlocked(q)
		row = q.describe()
	} else if t := b.topics.byName.Get(d); t != nil {
		row = b.describeTopic(t)
	} else if dest.IsTopic(d) {
		row = b.describeTopic(&topic{destination: d, name: row.Name})
	}
	r.addDestination(row)
}

func (r *Report) addConnections() {
	for other := range paced(r.task, 1, r.broker.conns.order.Walk) {
		if r.viewer.user.MayAll(auth.Admin) || other.user.Name() == r.viewer.user.Name() {
			r.addConnection(other.describe(r.task))
		}
	}
}

func (q *queue) describe() protocol.DestinationStats {
	count := func(s backlog.State) int64 { return int64(q.messages.Count(s)) }
	return protocol.DestinationStats{
		Name: q.name, Ready: count(backlog.Ready) + count(backlog.Assigned) + count(backlog.Blocked),
		InFlight: count(backlog.InFlight), Delayed: count(backlog.Delayed),
		Consumers: int64(q.consumerCount()), Bytes: q.messages.Bytes(), Oldest: q.messages.OldestTimestamp(),
		Received: q.totals.received, Settled: q.totals.acknowledged + count(backlog.Sent),
		Redelivered: q.totals.redelivered, Expired: q.totals.expired, Dead: q.totals.dead,
	}
}

// describeTopic counts no messages, because those are in the topic's subscriptions.
func (b *Broker) describeTopic(t *topic) protocol.DestinationStats {
	s := protocol.DestinationStats{Name: t.name, Received: t.published}
	for _, set := range b.subscribers(t) {
		s.Consumers += int64(set.consumers)
	}
	return s
}

func (c *Conn) describe(t *task) protocol.ConnectionStats {
	s := protocol.ConnectionStats{ID: c.id, ClientID: c.clientID, User: c.user.Name(), Transport: c.transport, Remote: c.remote, Since: c.since}
	indexes := map[protocol.Holding]int{}
	count := func(consumer *consumer, deliveries int) {
		s.InFlight += int64(deliveries)
		if len(consumer.sources) == 0 {
			return // a link's proxy with no destination to show
		}
		c.broker.meter.Charge(len(consumer.sources))
		h := protocol.Holding{Destination: dest.Join(consumer.sources), Subscription: consumer.id}
		if q := consumer.topicQueue; q != nil && q.subscription.durable {
			h.Durable = q.name
		}
		i, found := indexes[h]
		if !found {
			i, indexes[h] = len(s.Holdings), len(s.Holdings)
			s.Holdings = append(s.Holdings, h)
		}
		s.Holdings[i].InFlight += int64(deliveries)
	}
	for consumer := range paced(t, rowUnits, c.consumers.Walk) {
		count(consumer, consumer.unacknowledged.Len()+consumer.staged.Len())
	}
	for tx := range paced(t, 1, slices.Values(slices.Clone(c.transactions))) {
		for d := range paced(t, rowUnits, slices.Values(tx.acked)) {
			if d != nil && d.transaction == tx { // or else the transaction has ended during a pause
				count(d.consumer, 1)
			}
		}
	}
	return s
}
