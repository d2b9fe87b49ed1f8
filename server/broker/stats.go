package broker

import (
	"cmp"
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
)

func (b *Broker) stats(c *Conn, r *protocol.Request) *protocol.Error {
	var wanted []protocol.Destination
	if r.Destination != "" {
		var err *protocol.Error
		if wanted, err = protocol.ParseDestinations(nil, r.Destination, &b.config.Limits.Limits); err != nil {
			return err
		}
	}
	s := &protocol.Statistics{}
	if wanted == nil || slices.ContainsFunc(wanted, protocol.Destination.IsPattern) {
		s.Destinations = b.describeAll(c, wanted)
	}
	for _, d := range distinct(wanted) {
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
		for other := range b.connOrder.all {
			if c.user.MayAll(auth.Admin) || other.user == c.user {
				s.Connections = append(s.Connections, describeConn(other))
			}
		}
	}
	b.reply(c, &protocol.Reply{Stats: s}, outputBytes*(len(s.Destinations)+len(s.Connections)))
	return nil
}

// Statistics describes every destination, in no order.
func (b *Broker) Statistics() *protocol.Statistics {
	return &protocol.Statistics{Destinations: b.describeAll(nil, nil)}
}

// Totals counts for every queue and subscription since the start, also for those
// that are gone or that STATS does not list. Its Bytes is what --max-store bounds.
func (b *Broker) Totals() protocol.DestinationStats {
	t := b.totals
	return protocol.DestinationStats{
		Bytes: b.queuedBytes, Received: t.received, Settled: t.settled, Redelivered: t.redelivered, Expired: t.expired, Dead: t.dead,
	}
}

// sortStatistics is left until the lock is released.
func sortStatistics(s *protocol.Statistics) {
	if s != nil {
		slices.SortFunc(s.Destinations, func(a, b protocol.DestinationStats) int { return cmp.Compare(a.Name, b.Name) })
	}
}

// describeAll lists what c may see, and what matches the patterns if there are any.
func (b *Broker) describeAll(c *Conn, patterns []protocol.Destination) []protocol.DestinationStats {
	var all []protocol.DestinationStats
	listed := func(d protocol.Destination) bool {
		return (patterns == nil || matchesAny(patterns, d)) && b.maySee(c, d)
	}
	for q := range b.queueOrder.all {
		if listed(q.destination) {
			all = append(all, q.describe())
		}
	}
	for _, q := range b.subscriptions {
		if q.subscription.durable && listed(q.destination) {
			all = append(all, q.describe())
		}
	}
	for _, t := range b.topics.handles.items {
		if t != nil && !t.destination.IsPattern() && (!isTemporary(t.destination) || t.owner != nil) && listed(t.destination) {
			all = append(all, b.describeTopic(t))
		}
	}
	return all
}

// describe shows an absent destination as an empty one.
func (b *Broker) describe(d protocol.Destination) protocol.DestinationStats {
	if q := b.lookUp(d); q != nil {
		return q.describe()
	}
	if t := b.topics.byName[d]; t != nil {
		return b.describeTopic(t)
	}
	if isTopic(d) {
		return b.describeTopic(&topic{destination: d, name: d.String()})
	}
	return protocol.DestinationStats{Name: d.String()}
}

func (q *queue) describe() protocol.DestinationStats {
	s := protocol.DestinationStats{
		Name: q.name, Ready: int64(q.counts[ready] + q.counts[bound] + q.counts[behind]),
		InFlight: int64(q.counts[inFlight]), Delayed: int64(q.counts[delayed]), Consumers: int64(q.taps.len), Bytes: q.bytes,
		Received: q.totals.received, Settled: q.totals.settled + int64(q.counts[sent]),
		Redelivered: q.totals.redelivered, Expired: q.totals.expired, Dead: q.totals.dead,
	}
	for priority := range q.lanes {
		l := &q.lanes[priority]
		e := l.after(0)
		for e != nil && !e.state.visible() {
			e = l.after(e.id)
		}
		if e != nil && (s.Oldest == 0 || e.timestamp < s.Oldest) {
			s.Oldest = e.timestamp
		}
	}
	return s
}

// describeTopic counts no messages: they are in its subscriptions.
func (b *Broker) describeTopic(t *topic) protocol.DestinationStats {
	s := protocol.DestinationStats{Name: t.name, Received: t.published}
	for _, q := range b.subscribers(t) {
		if s.Consumers += int64(q.taps.len); q.subscription.peer != nil {
			s.Consumers++
		}
	}
	return s
}

func describeConn(c *Conn) protocol.ConnectionStats {
	s := protocol.ConnectionStats{ID: c.id, ClientID: c.clientID, Transport: c.transport, Remote: c.remote, Since: c.since}
	if c.user != nil {
		s.User = c.user.Name()
	}
	places := map[protocol.Holding]int{}
	hold := func(consumer *consumer, deliveries int) {
		if s.InFlight += int64(deliveries); len(consumer.sources) == 0 {
			return // a link's own, with no destination to show
		}
		h := protocol.Holding{Destination: joinDestinations(consumer.sources), Subscription: consumer.id}
		if q := consumer.topicQueue; q != nil && q.subscription.durable {
			h.Durable = q.name
		}
		i, found := places[h]
		if !found {
			i, places[h] = len(s.Holdings), len(s.Holdings)
			s.Holdings = append(s.Holdings, h)
		}
		s.Holdings[i].InFlight += int64(deliveries)
	}
	for consumer := range c.consumers.all {
		hold(consumer, consumer.unsettled.len+consumer.staged.len)
	}
	for _, tx := range c.transactions {
		acked := map[*consumer]int{}
		for _, d := range tx.acked {
			acked[d.consumer]++
		}
		for consumer, n := range acked {
			hold(consumer, n)
		}
	}
	return s
}
