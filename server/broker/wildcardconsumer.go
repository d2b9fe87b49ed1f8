package broker

import (
	"slices"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// A consumer with a wildcard first joins it, as a waiting GET or as a follower, and so hears of the queues that get a
// message from then on. Then it searches the queues that have messages already, in their turns.

// The kinds of follower. A GET for a key or a message id is bound first, because it comes before the other consumers.
const (
	filteringFollower = iota
	otherFollower
	followerKinds
)

// followersPerMessage is how many followers one message binds to its queue, unless none of those takes it. A queue
// that gets few messages therefore costs little, however many subscribers match it.
const followersPerMessage = 8

// A wildcardSearch is a consumer's state in its wildcard.
type wildcardSearch struct {
	*wildcard
	joined    bool
	following bool   // it is, or will join as, a follower
	searching bool   // it has yet to look at some of the ready queues
	after     uint64 // the turn of the last one that it has looked at

	inWaiting, inConn container.Node[consumer]
}

// bindsEagerly reports whether a consumer with patterns must be bound to every queue that they match, empty or not.
// An exclusive consumer keeps others from a queue, and a link detaches its sender from a queue while that backs off.
func (c *consumer) bindsEagerly() bool { return c.exclusive || c.transfers }

func (c *consumer) hasQueuePattern() bool { return slices.ContainsFunc(c.sources, dest.IsQueuePattern) }

func (c *consumer) followerKind() int {
	if c.filter.IsZero() {
		return otherFollower
	}
	return filteringFollower
}

// startOnPatterns has a consumer take from the queues that its patterns match, present and future.
func (b *Broker) startOnPatterns(c *consumer) {
	if c.bindsEagerly() {
		b.startSearch(c, func(t *task) { b.bindEagerly(t, c) })
		return
	}
	w := b.acquireWildcard(c)
	c.search = &wildcardSearch{wildcard: w, following: !c.isGet() || c.selector != nil || !c.filter.IsZero()}
	c.conn.wildcardConsumers.PushBack(&c.search.inConn, c)
	b.bindToOrphans(c)
	if !c.isGet() {
		b.searchWildcard(c)
	}
}

func (b *Broker) endOnPatterns(c *consumer) {
	if s := c.search; s != nil {
		c.leaveWildcard()
		s.inConn.Remove()
		s.release()
		return
	}
	for _, d := range c.sources {
		if dest.IsQueuePattern(d) {
			b.wildcards.eager.Remove(d, c)
		}
	}
}

// bindEagerly binds a consumer to all the present queues that it matches. Those that come later find the consumer in the table.
func (b *Broker) bindEagerly(t *task, c *consumer) {
	patterns := slices.DeleteFunc(slices.Clone(c.sources), func(d protocol.Destination) bool { return !dest.IsQueuePattern(d) })
	for _, d := range patterns {
		b.wildcards.eager.Add(d, c)
	}
	c.starting = t
	for _, d := range patterns {
		for q := range paced(t, 1, b.queues.names.Candidates(d)) {
			if c.ended {
				break
			}
			c.bindIfCovered(q)
		}
	}
	c.starting = nil
}

// bindEagerConsumers follows the creation of a queue.
func (b *Broker) bindEagerConsumers(q *queue) {
	consumers := b.wildcards.eager.Candidates(nil, q.destination.Name)
	if len(consumers) == 0 {
		return
	}
	b.repeatInSteps(q, func() bool { return len(consumers) > 0 }, func() {
		consumers[0].bindIfCovered(q)
		consumers = consumers[1:]
	})
}

// bindIfCovered binds a consumer to a queue if its patterns cover that, and it is not bound already.
func (c *consumer) bindIfCovered(q *queue) {
	if c.ended || q.inTable.List() == nil || c.bindingOn(q) != nil {
		return
	}
	if c.search != nil && c.search.covers(q) || c.search == nil && dest.MatchesAny(c.sources, q.destination) && c.conn.checkReceive(q.destination) == nil {
		c.bind(q)
	}
}

// isByWildcard reports whether STATS counts the binding's consumer with its wildcard.
func (bound *binding) isByWildcard() bool {
	s, q := bound.consumer.search, bound.queue
	return s != nil && q.remote == nil && q.destination.Kind == protocol.Queue && !slices.Contains(bound.consumer.sources, q.destination)
}

func (c *consumer) joinWildcard() {
	s := c.search
	s.joined, s.searching, s.after = true, true, 0
	if s.following {
		s.followers[c.followerKind()].Add(c)
	} else {
		s.waiting.PushBack(&s.inWaiting, c)
	}
}

func (c *consumer) leaveWildcard() {
	s := c.search
	s.joined = false
	s.inWaiting.Remove()
	s.followers[c.followerKind()].Remove(c)
}

// searchWildcard binds a consumer to the queues that have ready messages, and a GET only until it has found a message.
func (b *Broker) searchWildcard(c *consumer) {
	s := c.search
	wantsMore := func() bool { return !c.ended && (!c.isGet() || c.gets.Len() > 0) }
	switch {
	case !wantsMore():
		return
	case s.scans > 0:
		b.postponeConsumer(c)
		return
	case !s.joined:
		c.joinWildcard()
	}
	for s.searching && wantsMore() {
		m := s.nextReady(s.after)
		switch {
		case m != nil:
			s.after = m.turn
			if c.bindingOn(m.queue) == nil {
				c.bind(m.queue)
			}
			if c.isGet() {
				b.unpark(c)
			}
		case b.meter.Exhausted():
			b.postponeConsumer(c)
			return
		default:
			s.searching = false
		}
	}
}

// searchAgainIfBehind precedes a GET from a subscription, which must not miss a queue that its subscriber has yet to be bound to.
func (c *consumer) searchAgainIfBehind() {
	if s := c.search; s != nil && s.pending > 0 {
		s.searching, s.after = true, 0
	}
}

func (m *match) markUnbound() {
	if !m.unbound {
		m.unbound = true
		m.wildcard.pending++
		m.wildcard.broker.work.dispatch.unbound.Push(m)
	}
}

// bindFollowers comes before the dispatch of a queue's new messages. It binds more
// followers, and the GET that has waited longest, so that they have their turns.
func (b *Broker) bindFollowers(m *match) {
	w, q := m.wildcard, m.queue
	b.meter.Charge(1)
	if !m.removed() && (q.removed || !w.covers(q)) {
		m.remove()
	}
	for m.lacksFollower(filteringFollower) && !b.meter.Exhausted() {
		if c := m.bindNextFollower(filteringFollower); c != nil {
			b.unpark(c)
		}
	}
	for n := max(followersPerMessage, q.messages.Count(backlog.Ready)); n > 0 && m.lacksFollower(otherFollower); n-- {
		if b.meter.Exhausted() {
			b.postponeFollowers(m)
			return
		}
		m.bindNextFollower(otherFollower)
	}
	if m.lacksFollower(filteringFollower) {
		b.postponeFollowers(m)
		return
	}
	m.unbound = false
	w.pending--
	waiting := w.waiting.Front()
	if m.removed() || waiting == nil && !m.lacksFollower(otherFollower) {
		return
	}
	m.watch()
	if waiting != nil {
		waiting.bindIfCovered(q)
	}
	if !m.awaited {
		m.awaited = true
		w.pending++
		b.work.dispatch.waiting.Push(m)
	}
}

func (m *match) lacksFollower(kind int) bool {
	followers := &m.wildcard.followers[kind]
	return !m.removed() && followers.Len() > 0 && m.followed[kind] < followers.Position()
}

// bindNextFollower returns the follower that it has bound, or nil if that was bound already or has left.
func (m *match) bindNextFollower(kind int) (c *consumer) {
	m.wildcard.broker.meter.Charge(1)
	c, m.followed[kind] = m.wildcard.followers[kind].Next(m.followed[kind])
	if c == nil || c.bindingOn(m.queue) != nil {
		return nil
	}
	c.bind(m.queue)
	return c
}

// serveWaitingGets comes after the dispatch of a queue's new messages, and gives those that are left
// to the wildcard's waiting GETs. If some are still left, it has more followers bound.
func (b *Broker) serveWaitingGets(m *match) {
	w, q := m.wildcard, m.queue
	for c := w.waiting.Front(); c != nil && !m.removed() && q.messages.Count(backlog.Ready) > 0; c = w.waiting.Front() {
		if q.lock != nil || b.meter.Exhausted() {
			b.postponeWaitingGets(m)
			return
		}
		b.meter.Charge(1)
		c.bindIfCovered(q)
		if bound := c.bindingOn(q); bound != nil {
			b.serve(bound)
		}
		switch {
		case c.ended:
		case c.gets.Len() == 0: // its delivery is staged, and it joins again if that fails
			c.leaveWildcard()
		case q.messages.Count(backlog.Ready) > 0 && !b.meter.Exhausted(): // it cannot take this message, so the next GET tries
			c.leaveWildcard()
			c.search.following = true
			b.work.retries.Push(c)
		}
	}
	m.awaited = false
	w.pending--
	if q.messages.Count(backlog.Ready) > 0 && m.lacksFollower(otherFollower) {
		m.markUnbound()
	}
}

func (b *Broker) postponeFollowers(m *match) { b.postpone(&m.unbound, func() { b.bindFollowers(m) }) }

func (b *Broker) postponeWaitingGets(m *match) {
	m.queue.postponeUntilUnlocked(&m.awaited, func() { b.serveWaitingGets(m) })
}
