package broker

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/pattern"
)

// Three kinds of subscription relay publications to another broker:
//
//   - an outlet is durable, and serves a <forward mode="store">;
//   - a kept one is durable, and serves all of one target's durable subscriptions;
//   - an interest stands for one plain subscription there. It stays empty: what
//     it matches goes once into the link's outflow.
//
// None takes a publication that came by a link, so no ring can loop or double one.

// The client ids of the durable kinds, which no client may use.
const (
	outletClientID = "@store"
	keptClientID   = "@demand"
)

func (id identity) isRelay() bool {
	return id.clientID == outletClientID || id.clientID == keptClientID
}

func (id identity) checkUnreserved() *protocol.Error {
	if id.isRelay() {
		return protocol.Errorf(protocol.Forbidden, "the client-id %s belongs to this server's links", id.clientID)
	}
	return nil
}

// relayed is the last message that went into an outflow.
type relayed struct {
	plan  uint64
	step  int
	topic *topic
}

// relay returns the queue that takes a publication for a relaying subscription, or nil.
func (b *Broker) relay(q *queue, m *message, t *topic) *queue {
	s := q.subscription
	if m.relayed || s.muted {
		return nil
	}
	if s.peer == nil {
		return q
	}
	kept := b.subscriptions[identity{keptClientID, s.peer.name}]
	this := relayed{b.plan.serial, len(b.plan.steps), t}
	if s.peer.lastRelayed == this || kept != nil && !kept.subscription.muted && kept.subscription.covers(t.destination) {
		return nil
	}
	s.peer.lastRelayed = this
	return s.peer.outflow
}

// openOutflow lets replies, and publications for plain subscriptions, go to a peer.
func (b *Broker) openOutflow(p *peer) {
	p.outflow = &queue{subscription: &subscription{relays: true}, destination: protocol.Destination{Kind: protocol.Subscription}}
	b.open(&consumer{
		conn: p.conn, id: "outflow", tag: uint64(linkwire.Publish), prefetch: transferWindow, groupPrefetch: transferWindow, topicQueue: p.outflow,
	})
	b.links.peers = append(b.links.peers, p)
}

// planReply plans a message to a temporary destination that is not here.
func (b *Broker) planReply(c *Conn, d protocol.Destination, lenient bool) *protocol.Error {
	if p, remote := b.replyRoute(d); p != nil && c.peer == nil {
		return b.planTarget(c, p.outflow, b.topic(remote))
	}
	if lenient {
		return nil
	}
	return temporaryGone(d)
}

// queuesFedHere lists the queues that had a publication from its virtual topic,
// and that the link moves too. The target must not feed them again.
func (b *Broker) queuesFedHere(p *peer, from *queue, e *entry) string {
	if from.subscription == nil || e.topic == 0 || from == p.outflow {
		return ""
	}
	var names []string
	for _, q := range b.topics.handles.items[e.topic].virtualQueues {
		if q.born <= e.id && matchesAny(p.scope, q.destination) {
			names = append(names, q.destination.Name)
		}
	}
	return strings.Join(names, ",")
}

func (b *Broker) outletsOf(l *config.Link) (queues []*queue) {
	for _, name := range l.Outlets {
		queues = append(queues, b.subscriptions[identity{outletClientID, name}])
	}
	return queues
}

// keepFor follows the durable subscriptions of a target.
func (b *Broker) keepFor(p *peer, topics []protocol.Destination) *protocol.Error {
	id := identity{keptClientID, p.name}
	if old := b.subscriptions[id]; len(topics) > 0 && (old == nil || !sameMembers(topics, old.subscription.topics)) {
		if err := b.journal.checkPrice(fromHeadroom, subscriptionPrice(&subscription{identity: id, topics: topics, durable: true})); err != nil {
			return err
		}
	}
	q := b.setRelay(id, topics)
	if q != nil && !q.retired && p.stalls[q] == nil && p.consumer.tapOn(q) == nil {
		b.attach(p.consumer, q)
	}
	return nil
}

// configureRelays makes the outlets, and holds what is kept to what is still forwarded.
func (b *Broker) configureRelays() {
	var scope []protocol.Destination
	for _, l := range b.config.Links {
		if l.Mode == config.Demand {
			scope = append(scope, l.Destinations...)
		}
	}
	wanted := map[identity]bool{}
	for _, o := range b.config.Outlets {
		id := identity{outletClientID, o.Name}
		wanted[id] = true
		b.setRelay(id, distinct(append([]protocol.Destination(nil), o.Topics...)))
	}
	for id, q := range b.subscriptions {
		switch {
		case id.clientID == keptClientID && !q.subscription.muted:
			b.setRelay(id, pattern.Common(q.subscription.topics, scope))
		case id.clientID == outletClientID && !wanted[id]:
			if b.setRelay(id, nil); !q.retired {
				b.logger.Warn("no <forward> takes these messages any more; move or delete them", "destination", q.name, "count", q.length)
			}
		}
	}
}

// setRelay gives a durable relay its topics, and keeps its backlog. With none it takes no more, and goes once it is empty.
func (b *Broker) setRelay(id identity, topics []protocol.Destination) *queue {
	q := b.subscriptions[id]
	switch {
	case q == nil && len(topics) == 0:
		return nil
	case q == nil:
		q = b.wire(&subscription{identity: id, topics: topics, durable: true})
		b.number(q)
		b.saveSubscription(q)
	case len(topics) > 0 && !sameMembers(topics, q.subscription.topics):
		b.unwire(q)
		q.subscription.topics = topics
		b.rewire(q)
		b.saveSubscription(q)
	}
	q.subscription.muted = len(topics) == 0
	b.retireIfSpent(q)
	return q
}

func (b *Broker) retireIfSpent(q *queue) {
	if s := q.subscription; s != nil && s.muted && q.length == 0 && q.deferredLetters == 0 && !q.retired {
		b.retire(q)
	}
}
