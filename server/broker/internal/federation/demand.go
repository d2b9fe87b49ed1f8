package federation

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/pattern"
)

// maxKeptTopics bounds a Keep frame. Past it, home is asked to keep every topic that it forwards.
const maxKeptTopics = 1000

// ConsumerState describes a client's SUBSCRIBE or GET on this broker.
type ConsumerState struct {
	Consumer Consumer
	User     *auth.User
	Selection
	Credit
	Waits bool // the consumer would take a message that arrived later
	Ended bool
}

// SubscriptionState describes a topic subscription on this broker.
type SubscriptionState struct {
	Queue    Queue
	Topics   []protocol.Destination
	Selector string
	Durable  bool
	Relay    *Relay // nil for a client's subscription
	Removed  bool
}

// A remoteSubscription is a consumer of queues, or a non-durable subscription to topics, as
// one home broker knows it. The proxies of links make none, so demand travels one hop.
type remoteSubscription struct {
	name    string
	sources []protocol.Destination

	queues        container.List[RemoteQueue] // some may be empty
	byDestination container.Map[protocol.Destination, *RemoteQueue]
	filled        container.List[RemoteQueue] // have had a message since the surplus was last returned

	// One of these is set, to what the broker last reported.
	consumer ConsumerState
	topics   SubscriptionState

	changed   bool
	announced bool
	prefetch  int // as last announced
	gets      int
}

func (s *remoteSubscription) isConsumer() bool { return s.consumer.Consumer != Consumer{} }
func (s *remoteSubscription) ended() bool      { return s.consumer.Ended || s.topics.Removed }

// demand is the part of a target's link that tells home of this broker's consumers.
type demand struct {
	started bool
	listing bool // it has yet to hear of some of the subscribers that were there at its start

	byName     container.Map[string, *remoteSubscription]
	byConsumer container.Map[Consumer, *remoteSubscription]
	byQueue    container.Map[Queue, *remoteSubscription]
	count      uint64
	changed    []*remoteSubscription

	durables        map[protocol.Destination]int // how many durable subscriptions name each topic
	counted         container.Map[Queue, bool]   // the durable subscriptions
	durablesChanged bool
}

// startDemand tells home of the present subscribers in bounded steps, while the link already hears of every change.
func (l *Link) startDemand() {
	ls := l.links
	l.demand = demand{started: true, listing: true, durables: map[protocol.Destination]int{}, durablesChanged: true}
	ls.demanding = append(ls.demanding, l)
	ls.host.InSteps(func(spend func()) {
		ls.host.Subscribers(func(c ConsumerState) {
			if !l.released {
				l.consumerChanged(c)
			}
			spend()
		}, func(s SubscriptionState) {
			if !l.released {
				l.subscriptionChanged(s)
			}
			spend()
		})
		l.demand.listing = false
		if !l.released {
			l.markDirty()
		}
	})
}

// ConsumerChanged follows each change in a client's consumer's Credit, and the consumer's start and end.
func (ls *Links) ConsumerChanged(c ConsumerState) {
	for _, l := range ls.demanding {
		l.consumerChanged(c)
	}
}

// UserChanged follows a reload of the user of a client's consumer.
func (ls *Links) UserChanged(c Consumer, user *auth.User) {
	for _, l := range ls.demanding {
		if s := l.demand.byConsumer.Get(c); s != nil {
			s.consumer.User = user
		}
	}
}

// SubscriptionChanged follows the making and the removal of a topic subscription.
func (ls *Links) SubscriptionChanged(s SubscriptionState) {
	if s.Relay != nil && s.Removed {
		delete(ls.relays, s.Relay.id)
	}
	for _, l := range ls.demanding {
		l.subscriptionChanged(s)
	}
}

func (l *Link) consumerChanged(c ConsumerState) {
	s := l.demand.byConsumer.Get(c.Consumer)
	if s == nil && c.Waits {
		s = l.addRemoteSubscription(pattern.Of(protocol.Queue, c.Sources))
	}
	if s != nil {
		s.consumer = c
		l.demand.byConsumer.Set(c.Consumer, s)
		l.markChanged(s)
	}
}

func (l *Link) subscriptionChanged(state SubscriptionState) {
	s := l.demand.byQueue.Get(state.Queue)
	switch {
	case state.Relay != nil:
	case state.Durable:
		l.countDurable(state)
	case s == nil && !state.Removed:
		s = l.addRemoteSubscription(state.Topics)
	}
	if s != nil {
		s.topics = state
		l.demand.byQueue.Set(state.Queue, s)
		l.markChanged(s)
	}
}

func (l *Link) countDurable(state SubscriptionState) {
	d := &l.demand
	switch {
	case d.counted.Get(state.Queue) != state.Removed:
		return // it is counted already, or was removed before it had been
	case state.Removed:
		d.counted.Delete(state.Queue)
	default:
		d.counted.Set(state.Queue, true)
	}
	before := len(d.durables)
	for _, topic := range pattern.Common(state.Topics, l.scope) {
		switch {
		case !state.Removed:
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

// addRemoteSubscription returns nil if the link can bring nothing from those sources.
func (l *Link) addRemoteSubscription(sources []protocol.Destination) *remoteSubscription {
	sources = l.sendable(pattern.Common(sources, l.scope))
	if len(sources) == 0 {
		return nil
	}
	d := &l.demand
	d.count++
	s := &remoteSubscription{name: strconv.FormatUint(d.count, 10), sources: sources}
	d.byName.Set(s.name, s)
	return s
}

// sendable drops the destinations to which the link's user can send nothing.
func (l *Link) sendable(ds []protocol.Destination) []protocol.Destination {
	return slices.DeleteFunc(ds, func(d protocol.Destination) bool { return !l.user.Overlaps(auth.Send, d) })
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
	if d.durablesChanged && !d.listing { // home would stop keeping the topics that a partial list lacks
		d.durablesChanged = false
		l.send(&linkwire.Control{Verb: linkwire.Keep, Destinations: l.durableTopics()}, l.links.journal.Barrier())
	}
	for i := 0; i < len(d.changed); i++ { // the list may grow meanwhile
		s := d.changed[i]
		if s.ended() {
			l.withdraw(s)
		} else if f := s.update(); f != nil {
			l.send(f, 0)
		}
		l.returnSurplus(s)
		s.changed = false
	}
	clear(d.changed)
	d.changed = d.changed[:0]
}

func (l *Link) withdraw(s *remoteSubscription) {
	d := &l.demand
	d.byName.Delete(s.name)
	d.byConsumer.Delete(s.consumer.Consumer)
	d.byQueue.Delete(s.topics.Queue)
	if s.announced {
		l.send(&linkwire.Control{Verb: linkwire.Unwant, Name: s.name}, 0)
	}
}

// update returns the frame that brings home up to date, or nil.
func (s *remoteSubscription) update() *linkwire.Control {
	f := &linkwire.Control{Verb: linkwire.Credit, Name: s.name}
	if !s.consumer.Stopped {
		f.Prefetch, f.Polls = s.consumer.Prefetch, s.consumer.Gets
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
	if !s.isConsumer() {
		f.Selector = s.topics.Selector
		return f
	}
	selection := s.consumer.Selection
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
