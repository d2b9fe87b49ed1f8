package federation

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/pattern"
)

// maxKeptTopics bounds a Keep frame. Past it, home is asked to keep every topic that it forwards.
const maxKeptTopics = 1000

// A remoteSubscription is a consumer of queues, or a non-durable subscription to topics, as
// one home broker knows it. The proxies of links make none, so demand travels one hop.
type remoteSubscription struct {
	name     string
	sources  []protocol.Destination
	consumer Consumer
	topics   Queue // in place of a consumer
	queues   []*RemoteQueue

	changed   bool
	announced bool
	prefetch  int // as last announced
	gets      int
}

func (s *remoteSubscription) ended() bool {
	if s.consumer != nil {
		return s.consumer.Ended()
	}
	return s.topics.Removed()
}

// demand is the part of a target's link that tells home of this broker's consumers.
type demand struct {
	byName  map[string]*remoteSubscription
	byOwner map[any]*remoteSubscription // by Consumer or Queue
	count   uint64
	changed []*remoteSubscription

	durables        map[protocol.Destination]int // how many durable subscriptions name each topic
	durablesChanged bool
}

func (d *demand) started() bool { return d.byName != nil }

func (l *Link) startDemand() {
	ls := l.links
	l.demand = demand{
		byName: map[string]*remoteSubscription{}, byOwner: map[any]*remoteSubscription{},
		durables: map[protocol.Destination]int{}, durablesChanged: true,
	}
	ls.demanding = append(ls.demanding, l)
	l.markDirty()
	for q := range ls.host.Subscriptions() {
		l.subscriptionChanged(q)
	}
	for c := range ls.host.Consumers() {
		l.consumerChanged(c)
	}
}

// ConsumerChanged follows each change in what a client's consumer would take, its start and its end included.
func (ls *Links) ConsumerChanged(c Consumer) {
	for _, l := range ls.demanding {
		l.consumerChanged(c)
	}
}

// SubscriptionChanged follows the making and the removal of a topic subscription.
func (ls *Links) SubscriptionChanged(q Queue) {
	if r := q.Subscription().Relay; r != nil && q.Removed() {
		delete(ls.relays, r.id)
	}
	for _, l := range ls.demanding {
		l.subscriptionChanged(q)
	}
}

func (l *Link) consumerChanged(c Consumer) {
	if s := l.demand.byOwner[c]; s != nil {
		l.markChanged(s)
	} else if c.Waits() {
		l.addRemoteSubscription(c, &remoteSubscription{consumer: c, sources: pattern.Of(protocol.Queue, c.Selection().Sources)})
	}
}

func (l *Link) subscriptionChanged(q Queue) {
	switch subscription, s := q.Subscription(), l.demand.byOwner[q]; {
	case subscription.Relay != nil:
	case subscription.Durable:
		l.countDurable(subscription.Topics, q.Removed())
	case s != nil:
		l.markChanged(s)
	case !q.Removed():
		l.addRemoteSubscription(q, &remoteSubscription{topics: q, sources: subscription.Topics})
	}
}

func (l *Link) countDurable(topics []protocol.Destination, removed bool) {
	d := &l.demand
	before := len(d.durables)
	for _, topic := range pattern.Common(topics, l.scope) {
		switch {
		case !removed:
			d.durables[topic]++
		case d.durables[topic] == 1:
			delete(d.durables, topic)
		default:
			d.durables[topic]--
		}
	}
	if len(d.durables) != before {
		d.durablesChanged = true
		l.markDirty()
	}
}

func (l *Link) addRemoteSubscription(owner any, s *remoteSubscription) {
	s.sources = l.sendable(pattern.Common(s.sources, l.scope))
	if len(s.sources) == 0 {
		return
	}
	d := &l.demand
	d.count++
	s.name = strconv.FormatUint(d.count, 10)
	d.byName[s.name], d.byOwner[owner] = s, s
	l.markChanged(s)
}

// sendable drops the destinations to which the link's user can send nothing.
func (l *Link) sendable(ds []protocol.Destination) []protocol.Destination {
	return slices.DeleteFunc(ds, func(d protocol.Destination) bool { return !l.conn.User().Overlaps(auth.Send, d) })
}

func (l *Link) markChanged(s *remoteSubscription) {
	if !s.changed {
		s.changed = true
		l.demand.changed = append(l.demand.changed, s)
		l.markDirty()
	}
}

// announceDemand tells home how demand has changed in this step.
func (l *Link) announceDemand() {
	d := &l.demand
	if d.durablesChanged {
		d.durablesChanged = false
		l.conn.Send(&linkwire.Control{Verb: linkwire.Keep, Destinations: l.durableTopics()}, l.links.journal.Barrier())
	}
	for i := 0; i < len(d.changed); i++ { // the list may grow meanwhile
		s := d.changed[i]
		if s.ended() {
			l.withdraw(s)
		} else if f := s.update(); f != nil {
			l.conn.Send(f, 0)
		}
		s.returnSurplus()
		s.changed = false
	}
	clear(d.changed)
	d.changed = d.changed[:0]
}

func (l *Link) withdraw(s *remoteSubscription) {
	d := &l.demand
	delete(d.byName, s.name)
	delete(d.byOwner, s.consumer)
	delete(d.byOwner, s.topics)
	if s.announced {
		l.conn.Send(&linkwire.Control{Verb: linkwire.Unwant, Name: s.name}, 0)
	}
}

// update returns the frame that brings home up to date, or nil.
func (s *remoteSubscription) update() *linkwire.Control {
	f := &linkwire.Control{Verb: linkwire.Credit, Name: s.name}
	var selection Selection
	if s.consumer != nil {
		selection = s.consumer.Selection()
		if !s.consumer.Stopped() {
			f.Prefetch, f.Polls = selection.Prefetch, selection.Gets
		}
	}
	// Home counts the GETs down as it delivers, so it knows their number only if that was and is zero.
	if s.announced && f.Prefetch == s.prefetch && f.Polls+s.gets == 0 {
		return nil
	}
	s.prefetch, s.gets = f.Prefetch, f.Polls
	if s.announced {
		return f
	}
	s.announced, f.Verb, f.Destinations = true, linkwire.Want, s.sources
	if s.consumer == nil {
		f.Selector = s.topics.Subscription().Selector
		return f
	}
	f.Party, f.Selector, f.GroupPrefetch = selection.Party, selection.Selector.Source(), selection.GroupPrefetch
	f.Key, f.MessageID = selection.Key, selection.MessageID
	if selection.Exclusive {
		f.Flags |= linkwire.Exclusive
	}
	if selection.Classic {
		f.Flags |= linkwire.Classic
	}
	return f
}

// durableTopics returns the topics that home must keep for this broker while the link is down.
func (l *Link) durableTopics() []protocol.Destination {
	if len(l.demand.durables) > maxKeptTopics {
		return l.sendable(pattern.Of(protocol.Topic, l.scope))
	}
	return l.sendable(slices.SortedFunc(maps.Keys(l.demand.durables), func(x, y protocol.Destination) int { return strings.Compare(x.Name, y.Name) }))
}
