package federation

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/pattern"
	"github.com/wompmq/womp/server/internal/record"
)

// A Relay is a topic subscription that passes publications on to another broker. There are three kinds:
//
//   - An outlet is durable, and serves a <forward mode="store">.
//   - A kept relay is durable, and serves all the durable subscriptions of one target.
//   - An interest stands for one non-durable subscription on a target. Its own queue
//     stays empty, and whatever it matches goes into its link's outflow.
//
// No relay takes a publication that came over a link, so a ring of links cannot loop or double one.
type Relay struct {
	id       RelayID
	queue    Queue
	topics   []protocol.Destination // of a durable relay
	link     *Link                  // of an interest
	draining bool                   // it takes no more, and is removed once it is empty
}

// RelayID is the client id and the name of a durable relay.
type RelayID struct {
	ClientID, Name string
}

// The client ids of the durable relays, which no client may use.
const (
	outletClientID = "@store"
	keptClientID   = "@demand"
)

// IsRelayClientID reports whether a client id belongs to the durable relays.
func IsRelayClientID(clientID string) bool {
	return clientID == outletClientID || clientID == keptClientID
}

// RestoreRelay takes the queue of a stored subscription that has a relay's client id.
func (ls *Links) RestoreRelay(id RelayID, q Queue, topics []protocol.Destination) *Relay {
	ls.relays[id] = &Relay{id: id, queue: q, topics: topics}
	return ls.relays[id]
}

// InUse reports whether a configured <forward> needs the relay, so that it cannot be removed. r may be nil.
func (r *Relay) InUse() bool { return r != nil && r.id.ClientID == outletClientID && !r.draining }

// Target returns the queue that takes a publication which the relay matches, or none.
// Several interests of one link return the same queue, which must get the publication once.
func (r *Relay) Target(topic protocol.Destination) Queue {
	switch {
	case r.draining || r.link != nil && r.link.released:
		return Queue{}
	case r.link == nil:
		return r.queue
	}
	kept := r.link.links.relays[RelayID{keptClientID, r.link.name}]
	if kept != nil && !kept.draining && dest.MatchesAny(kept.topics, topic) {
		return Queue{} // the target gets it as a transfer
	}
	return r.link.outflow
}

func (ls *Links) removeIfDrained(r *Relay) {
	if r.draining {
		ls.host.RemoveIfEmpty(r.queue)
	}
}

// openOutflow lets replies, and publications for non-durable subscriptions, go to the other broker.
func (l *Link) openOutflow() {
	outflow := &Relay{}
	outflow.queue = l.links.host.Subscribe(outflow, RelayID{}, nil, nil)
	l.outflow = outflow.queue
	l.links.host.StartProxy(l.conn, ProxyOptions{
		ID: "outflow", Verb: linkwire.Publish, Subscription: l.outflow, AutoAck: true,
		Selection: Selection{GroupPrefetch: transferWindow}, Credit: Credit{Prefetch: transferWindow},
	})
	l.links.replyLinks = append(l.links.replyLinks, l)
}

// forwardedNames lists those of some queues that the link forwards.
func (l *Link) forwardedNames(queues []protocol.Destination) string {
	var names []string
	for _, q := range queues {
		if dest.MatchesAny(l.scope, q) {
			names = append(names, q.Name)
		}
	}
	return strings.Join(names, ",")
}

func (ls *Links) outlets(cfg *config.Link) (queues []Queue) {
	for _, name := range cfg.Outlets {
		queues = append(queues, ls.relays[RelayID{outletClientID, name}].queue)
	}
	return queues
}

// keepForTarget follows the topics of the target's durable subscriptions.
func (l *Link) keepForTarget(topics []protocol.Destination) *protocol.Error {
	ls, id := l.links, RelayID{keptClientID, l.name}
	if old := ls.relays[id]; len(topics) > 0 && (old == nil || !dest.SameMembers(topics, old.topics)) {
		stored := record.Subscription{ClientID: id.ClientID, Name: id.Name, Topics: dest.Strings(topics)}
		if err := ls.journal.CheckPrice(journal.Headroom, stored.Price()); err != nil {
			return err
		}
	}
	r := ls.setRelay(id, topics)
	if r != nil && l.sending.backoffs[r.queue] == nil {
		ls.host.Attach(l.sending.proxy, r.queue)
	}
	return nil
}

// configureRelays makes the outlets, and narrows the kept relays to what is still forwarded.
func (ls *Links) configureRelays() {
	var scope []protocol.Destination
	for _, l := range ls.config.Links {
		if l.Mode == config.Demand {
			scope = append(scope, l.Destinations...)
		}
	}
	configured := map[RelayID]bool{}
	for _, o := range ls.config.Outlets {
		id := RelayID{outletClientID, o.Name}
		configured[id] = true
		ls.setRelay(id, container.Distinct(slices.Clone(o.Topics)))
	}
	for id, r := range ls.relays {
		switch {
		case id.ClientID == keptClientID && !r.draining:
			ls.setRelay(id, pattern.Common(r.topics, scope))
		case id.ClientID == outletClientID && !configured[id]:
			ls.setRelay(id, nil)
			if ls.relays[id] != nil {
				s := ls.host.Stats(r.queue)
				ls.logger.Warn("no <forward> takes these messages any more; move or delete them", "destination", s.Name, "count", s.Ready+s.InFlight+s.Delayed)
			}
		}
	}
}

// setRelay gives a durable relay its topics, and keeps its backlog. With no topics, the relay drains.
func (ls *Links) setRelay(id RelayID, topics []protocol.Destination) *Relay {
	r := ls.relays[id]
	if r == nil {
		if len(topics) == 0 {
			return nil
		}
		r = &Relay{id: id}
		ls.relays[id] = r
	}
	if len(topics) > 0 && !dest.SameMembers(topics, r.topics) {
		r.queue, r.topics = ls.host.Subscribe(r, id, topics, nil), topics
	}
	r.draining = len(topics) == 0
	ls.removeIfDrained(r)
	return r
}
