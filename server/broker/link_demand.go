package broker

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

// A want is a consumer of queues, or a plain subscription to topics, as one
// home broker knows it. Links' own consumers make none, so demand goes one hop.
type want struct {
	name      string
	sources   []protocol.Destination
	consumer  *consumer
	interest  *queue // in place of a consumer
	loans     []*loans
	changed   bool
	announced bool
	prefetch  int // as last announced
	polls     int
}

func (w *want) ended() bool {
	return w.consumer != nil && w.consumer.ended || w.interest != nil && w.interest.retired
}

// demand is the part of a borrower that tells home of consumers.
type demand struct {
	wants       map[string]*want
	wantOf      map[any]*want // by consumer or interest
	wantCount   uint64
	changed     []*want
	durables    map[protocol.Destination]int // how many durable subscriptions name each topic
	keepChanged bool
}

func (b *Broker) startBorrowing(p *peer) {
	p.wants, p.wantOf, p.keepChanged = map[string]*want{}, map[any]*want{}, true
	b.links.borrowers = append(b.links.borrowers, p)
	b.stirLink(p)
	p.durables = map[protocol.Destination]int{}
	for _, q := range b.subscriptions {
		if q.subscription.durable {
			b.tellOfSubscription(p, q)
		}
	}
	for c := range b.connOrder.all {
		for consumer := range c.consumers.all {
			b.tellOfConsumer(p, consumer)
			if q := consumer.topicQueue; q != nil && q.isPlainSubscription() {
				b.tellOfSubscription(p, q)
			}
		}
	}
}

// noteDemand follows each change in what a consumer would take.
func (b *Broker) noteDemand(c *consumer) {
	for _, p := range b.links.borrowers {
		b.tellOfConsumer(p, c)
	}
}

// noteInterest follows the making and the end of a topic subscription.
func (b *Broker) noteInterest(q *queue) {
	for _, p := range b.links.borrowers {
		b.tellOfSubscription(p, q)
	}
}

func (b *Broker) tellOfConsumer(p *peer, c *consumer) {
	if w := p.wantOf[c]; w != nil {
		b.changeWant(p, w)
	} else if !c.ended && c.conn.peer == nil && (!c.isGet() || c.polls.len > 0 && c.horizon == 0) {
		b.makeWant(p, c, &want{consumer: c, sources: pattern.Of(protocol.Queue, c.sources)})
	}
}

func (b *Broker) tellOfSubscription(p *peer, q *queue) {
	switch s, w := q.subscription, p.wantOf[q]; {
	case s.relays:
	case s.durable:
		b.countDurable(p, q)
	case w != nil:
		b.changeWant(p, w)
	case !q.retired:
		b.makeWant(p, q, &want{interest: q, sources: s.topics})
	}
}

func (b *Broker) countDurable(p *peer, q *queue) {
	before := len(p.durables)
	for _, d := range p.inScope(q.subscription.topics) {
		if !q.retired {
			p.durables[d]++
		} else if p.durables[d]--; p.durables[d] == 0 {
			delete(p.durables, d)
		}
	}
	if len(p.durables) != before {
		p.keepChanged = true
		b.stirLink(p)
	}
}

func (b *Broker) makeWant(p *peer, of any, w *want) {
	if w.sources = p.sendable(p.inScope(w.sources)); len(w.sources) > 0 {
		p.wantCount++
		w.name = strconv.FormatUint(p.wantCount, 10)
		p.wants[w.name], p.wantOf[of] = w, w
		b.changeWant(p, w)
	}
}

func (p *peer) inScope(ds []protocol.Destination) []protocol.Destination {
	return pattern.Common(ds, p.scope)
}

// sendable drops the destinations on which the link's user can send nothing.
func (p *peer) sendable(ds []protocol.Destination) []protocol.Destination {
	return slices.DeleteFunc(ds, func(d protocol.Destination) bool { return !p.conn.user.Overlaps(auth.Send, d) })
}

func (b *Broker) changeWant(p *peer, w *want) {
	if !w.changed {
		w.changed = true
		p.changed = append(p.changed, w)
		b.stirLink(p)
	}
}

// announce tells home how demand has changed in this step.
func (b *Broker) announce(p *peer) {
	if p.keepChanged {
		p.keepChanged = false
		b.say(p, &linkwire.Control{Verb: linkwire.Keep, Destinations: p.durableTopics()}, b.journal.barrier())
	}
	for i := 0; i < len(p.changed); i++ {
		w := p.changed[i]
		if w.ended() {
			b.withdraw(p, w)
		} else if f := w.news(); f != nil {
			b.say(p, f, 0)
		}
		b.returnSurplus(w)
		w.changed = false
	}
	clear(p.changed)
	p.changed = p.changed[:0]
}

func (b *Broker) withdraw(p *peer, w *want) {
	delete(p.wants, w.name)
	delete(p.wantOf, w.consumer)
	delete(p.wantOf, w.interest)
	if w.announced {
		b.say(p, &linkwire.Control{Verb: linkwire.Unwant, Name: w.name}, 0)
	}
}

// news returns the frame that brings home up to date, or nil.
func (w *want) news() *linkwire.Control {
	f := &linkwire.Control{Verb: linkwire.Credit, Name: w.name}
	c := w.consumer
	if c != nil && !c.stopped {
		f.Prefetch, f.Polls = c.prefetch, c.polls.len
	}
	// Home counts polls down as it lends, so only none is no news.
	if w.announced && f.Prefetch == w.prefetch && f.Polls+w.polls == 0 {
		return nil
	}
	w.prefetch, w.polls = f.Prefetch, f.Polls
	if w.announced {
		return f
	}
	w.announced, f.Verb, f.Destinations = true, linkwire.Want, w.sources
	if c == nil {
		f.Selector = w.interest.subscription.source
		return f
	}
	f.Party, _ = parseNumber(c.conn.id)
	f.Selector, f.GroupPrefetch, f.Key, f.MessageID = c.selector.Source(), c.groupPrefetch, c.pick.key, c.pick.id
	if c.exclusive {
		f.Flags |= linkwire.Exclusive
	}
	if c.pick.either {
		f.Flags |= linkwire.Classic
	}
	return f
}

// maxKeptTopics bounds a Keep. Past it home is asked for every topic that it forwards.
const maxKeptTopics = 1000

// durableTopics returns what home must keep for this broker while the link is down.
func (p *peer) durableTopics() []protocol.Destination {
	if len(p.durables) > maxKeptTopics {
		return p.sendable(pattern.Of(protocol.Topic, p.scope))
	}
	return p.sendable(slices.SortedFunc(maps.Keys(p.durables), func(x, y protocol.Destination) int { return strings.Compare(x.Name, y.Name) }))
}
