package broker

import (
	"cmp"
	"slices"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// stats runs STATS.
func (b *Broker) stats(req *request, r *protocol.Request) *protocol.Error {
	c := req.conn
	var wanted []protocol.Destination
	if r.Destination != "" {
		var err *protocol.Error
		wanted, err = protocol.ParseDestinations(nil, r.Destination, &b.config.Limits.Limits)
		if err != nil {
			return err
		}
	}
	s := &protocol.Statistics{}
	if wanted == nil || slices.ContainsFunc(wanted, protocol.Destination.IsPattern) {
		s.Destinations = b.describeAll(c, wanted)
	}
	for _, d := range container.Distinct(wanted) {
		if d.IsPattern() {
			continue
		}
		if !b.maySee(c, d) {
			return protocol.Errorf(protocol.Forbidden, "user %q has no permission on %s", c.user.Name(), d)
		}
		name := d.String()
		if !slices.ContainsFunc(s.Destinations, func(listed protocol.DestinationStats) bool { return listed.Name == name }) {
			s.Destinations = append(s.Destinations, b.describe(d))
		}
	}
	if wanted == nil && c.user.MayAll(auth.Admin) {
		s.Links = b.describeLinks()
	}
	if r.Flags.Has(protocol.FlagConnections) {
		for other := range b.conns.order.All {
			if c.user.MayAll(auth.Admin) || other.user == c.user {
				s.Connections = append(s.Connections, other.describe())
			}
		}
	}
	req.reply(&protocol.Reply{Stats: s}, outputBytes*(len(s.Destinations)+len(s.Connections)))
	return nil
}

// Statistics describes every destination, in no order.
func (b *Broker) Statistics() *protocol.Statistics {
	return &protocol.Statistics{Destinations: b.describeAll(nil, nil)}
}

// Totals counts for every queue and subscription since the start, also for those
// that are gone or that STATS does not list. Its Bytes is what --max-store bounds.
func (b *Broker) Totals() protocol.DestinationStats {
	t := b.usage.totals
	return protocol.DestinationStats{
		Bytes: b.backlogs.CountedBytes(), Received: t.received, Settled: t.acknowledged, Redelivered: t.redelivered, Expired: t.expired, Dead: t.dead,
	}
}

// sortStatistics is called outside the lock.
func sortStatistics(s *protocol.Statistics) {
	if s != nil {
		slices.SortFunc(s.Destinations, func(a, b protocol.DestinationStats) int { return cmp.Compare(a.Name, b.Name) })
	}
}

// describeAll lists the destinations that c may see, and that match the patterns if there are any.
func (b *Broker) describeAll(c *Conn, patterns []protocol.Destination) (all []protocol.DestinationStats) {
	listed := func(d protocol.Destination) bool {
		return (patterns == nil || dest.MatchesAny(patterns, d)) && b.maySee(c, d)
	}
	for q := range b.queues.order.All {
		if listed(q.destination) {
			all = append(all, q.describe())
		}
	}
	for _, q := range b.topics.subscriptions {
		if q.subscription.durable && listed(q.destination) {
			all = append(all, q.describe())
		}
	}
	for _, t := range b.topics.handles.Slots() {
		if t != nil && !t.destination.IsPattern() && (!dest.IsTemporary(t.destination) || t.owner != nil) && listed(t.destination) {
			all = append(all, b.describeTopic(t))
		}
	}
	return all
}

// describe shows an absent destination as an empty one.
func (b *Broker) describe(d protocol.Destination) protocol.DestinationStats {
	if q := b.findQueue(d); q != nil {
		return q.describe()
	}
	if t := b.topics.byName[d]; t != nil {
		return b.describeTopic(t)
	}
	if dest.IsTopic(d) {
		return b.describeTopic(&topic{destination: d, name: d.String()})
	}
	return protocol.DestinationStats{Name: d.String()}
}

func (q *queue) describe() protocol.DestinationStats {
	count := func(s backlog.State) int64 { return int64(q.messages.Count(s)) }
	return protocol.DestinationStats{
		Name: q.name, Ready: count(backlog.Ready) + count(backlog.Assigned) + count(backlog.Blocked),
		InFlight: count(backlog.InFlight), Delayed: count(backlog.Delayed),
		Consumers: int64(q.bindings.Len()), Bytes: q.messages.Bytes(), Oldest: q.messages.OldestTimestamp(),
		Received: q.totals.received, Settled: q.totals.acknowledged + count(backlog.Sent),
		Redelivered: q.totals.redelivered, Expired: q.totals.expired, Dead: q.totals.dead,
	}
}

// describeTopic counts no messages, because those are in the topic's subscriptions.
func (b *Broker) describeTopic(t *topic) protocol.DestinationStats {
	s := protocol.DestinationStats{Name: t.name, Received: t.published}
	for _, q := range b.subscribers(t) {
		s.Consumers += int64(q.bindings.Len())
		if q.subscription.relay != nil && !q.subscription.durable {
			s.Consumers++ // the subscriber on another broker
		}
	}
	return s
}

func (c *Conn) describe() protocol.ConnectionStats {
	s := protocol.ConnectionStats{ID: c.id, ClientID: c.clientID, User: c.user.Name(), Transport: c.transport, Remote: c.remote, Since: c.since}
	indexes := map[protocol.Holding]int{}
	count := func(consumer *consumer, deliveries int) {
		s.InFlight += int64(deliveries)
		if len(consumer.sources) == 0 {
			return // a link's proxy with no destination to show
		}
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
	for consumer := range c.consumers.All {
		count(consumer, consumer.unacknowledged.Len()+consumer.staged.Len())
	}
	for _, tx := range c.transactions {
		acked := map[*consumer]int{}
		for _, d := range tx.acked {
			acked[d.consumer]++
		}
		for consumer, n := range acked {
			count(consumer, n)
		}
	}
	return s
}
