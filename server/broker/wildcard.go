package broker

import (
	"slices"
	"time"

	"github.com/tidwall/btree"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/route"
)

// The consumers of one user that have the same patterns share a wildcard, which knows the matching queues that have
// ready messages. A consumer is bound to a queue only once that has a message, so empty queues cost it nothing, and a
// GET is bound to no more queues than it needs. This file keeps the wildcards, and wildcardconsumer.go binds their consumers.

const (
	// wildcardMemory is how long a wildcard without consumers is kept for the next GET.
	wildcardMemory = time.Minute
	// keptWildcards is how many such wildcards are kept, and keptMatchesPerQueue bounds their matches.
	keptWildcards       = 1024
	keptMatchesPerQueue = 4
)

type wildcardTable struct {
	byKey    container.Map[wildcardKey, *wildcard]
	order    container.List[wildcard]
	patterns route.Trie[*wildcard]
	version  uint64              // counts the changes after which a queue may have a new match
	filled   route.Names[*queue] // every queue that has a ready message, and some that no longer have one
	lastTurn uint64
	matches  int

	idle  container.List[wildcard] // the longest idle first
	sweep container.Timer

	eager route.Trie[*consumer] // the consumers that have patterns but no wildcard: see bindsEagerly
}

type wildcardKey struct {
	user, sources string
}

type wildcard struct {
	broker   *Broker
	key      wildcardKey
	patterns []protocol.Destination
	named    []protocol.Destination // fit the patterns, but the consumers are bound to them by name

	byQueue container.Map[*queue, *match]
	matches container.List[match]
	ready   btree.Map[uint64, *match] // by turn: those whose queue has a ready message, and some whose queue has none
	scans   int                       // for the queues that had messages before the wildcard knew of them
	dropped bool

	consumers int
	waiting   container.List[consumer]                       // GETs that take any message; one is bound for each message
	followers [followerKinds]container.OrderedSet[*consumer] // are all bound to each queue in which a message waits
	pending   int                                            // the work on its matches that is listed or postponed

	idleAt          int64
	inTable, inIdle container.Node[wildcard]
}

// A match is a queue that a wildcard covers. The match is watching its queue, and so hears
// of the next message, unless it is in the wildcard's ready set, no GET is waiting and no follower is lacking.
type match struct {
	wildcard *wildcard
	queue    *queue
	turn     uint64                // its key in the ready set, or 0
	followed [followerKinds]uint64 // the position of the last follower that has been bound
	unbound  bool                  // it is on the work list of that name
	awaited  bool                  // it is on the work list for waiting GETs

	inWildcard, inQueue, inWatching container.Node[match]
}

// queueMatches is a queue's side of its matches.
type queueMatches struct {
	all, watching container.List[match]
	version       uint64 // of the table, when the queue last looked for new matches
	filled        bool   // it is in the table's index of that name
	turn          uint64 // a wildcard tries the queue with the lowest turn first
	bindings      int    // that wildcards have made
}

// sendToBack has the next GET with a wildcard try the other queues first.
func (ws *wildcardTable) sendToBack(q *queue) {
	ws.lastTurn++
	q.matches.turn = ws.lastTurn
}

// acquireWildcard returns the wildcard of a consumer that has queue patterns.
func (b *Broker) acquireWildcard(c *consumer) *wildcard {
	ws := &b.wildcards
	patterns := slices.DeleteFunc(slices.Clone(c.sources), func(d protocol.Destination) bool { return !dest.IsQueuePattern(d) })
	named := slices.DeleteFunc(slices.Clone(c.sources), func(d protocol.Destination) bool { return d.IsPattern() || !dest.MatchesAny(patterns, d) })
	key := wildcardKey{c.conn.user.Name(), dest.Join(slices.Concat(patterns, named))}
	w := ws.byKey.Get(key)
	if w == nil {
		w = &wildcard{broker: b, key: key, patterns: patterns, named: named}
		ws.byKey.Set(key, w)
		ws.order.PushBack(&w.inTable, w)
		for _, d := range patterns {
			b.meter.Charge(nameUnits(d))
			ws.patterns.Add(d, w)
		}
		ws.version++
		b.startTask(w.scan)
	}
	w.inIdle.Remove()
	w.consumers++
	return w
}

// release follows the end of one of the wildcard's consumers.
func (w *wildcard) release() {
	b, ws := w.broker, &w.broker.wildcards
	w.consumers--
	if w.consumers > 0 {
		return
	}
	if oldest := ws.idle.Front(); oldest != nil && (ws.idle.Len() >= keptWildcards || ws.matches > keptMatchesPerQueue*b.queues.order.Len()) {
		oldest.drop()
	}
	w.idleAt = b.steady.Now()
	ws.idle.PushBack(&w.inIdle, w)
	if !ws.sweep.IsSet() {
		b.steady.After(wildcardMemory, &ws.sweep)
	}
}

func (b *Broker) dropIdleWildcards() {
	ws := &b.wildcards
	for w := ws.idle.Front(); w != nil; w = ws.idle.Front() {
		if at := w.idleAt + wildcardMemory.Milliseconds(); at > b.steady.Now() || b.meter.Exhausted() {
			b.steady.Set(&ws.sweep, at)
			return
		}
		w.drop()
	}
}

func (w *wildcard) drop() {
	b, ws := w.broker, &w.broker.wildcards
	w.dropped = true
	ws.byKey.Delete(w.key)
	w.inTable.Remove()
	w.inIdle.Remove()
	for _, d := range w.patterns {
		b.meter.Charge(nameUnits(d))
		ws.patterns.Remove(d, w)
	}
	b.repeatInSteps(nil, func() bool { return w.matches.Len() > 0 }, func() { w.matches.Front().remove() })
}

// covers reports whether the wildcard's consumers take from q. It follows the permissions in force.
func (w *wildcard) covers(q *queue) bool {
	if !dest.MatchesAny(w.patterns, q.destination) || slices.Contains(w.named, q.destination) {
		return false
	}
	b := w.broker
	if w.key.user == "" || !b.users.Required() {
		return true
	}
	user := b.users.Find(w.key.user)
	return user != nil && access.CheckReceive(user, q.destination, b.config.VirtualTopics) == nil
}

// covering returns the wildcards that cover q.
func (ws *wildcardTable) covering(q *queue) []*wildcard {
	found := ws.patterns.Candidates(nil, q.destination.Name)
	q.broker.meter.Charge(len(found))
	return slices.DeleteFunc(container.Distinct(found), func(w *wildcard) bool { return !w.covers(q) })
}

// scan finds the queues that have ready messages already.
func (w *wildcard) scan(t *task) {
	ws := &w.broker.wildcards
	w.scans++
	for _, pattern := range w.patterns {
		for q := range paced(t, 1, ws.filled.Candidates(pattern)) {
			switch {
			case w.dropped:
				return
			case q.messages.Count(backlog.Ready) == 0:
				ws.unfile(q)
			case w.covers(q):
				w.ensureMatch(q).noteReady()
			}
		}
	}
	w.scans--
}

func (ws *wildcardTable) unfile(q *queue) {
	if q.matches.filled {
		q.broker.meter.Charge(nameUnits(q.destination))
		q.matches.filled = false
		ws.filled.Remove(q.destination.Name, q)
	}
}

// removeQueue forgets a queue that has been removed.
func (ws *wildcardTable) removeQueue(q *queue) {
	ws.unfile(q)
	all := &q.matches.all
	if all.Len() > 0 {
		q.broker.repeatInSteps(nil, func() bool { return all.Len() > 0 }, func() { all.Front().remove() })
	}
}

// tellWildcards follows each message that becomes ready. It usually finds nothing to do.
func (q *queue) tellWildcards() {
	if q.inTable.List() == nil || q.owner != nil {
		return
	}
	ws, own := &q.broker.wildcards, &q.matches
	if !own.filled {
		q.broker.meter.Charge(nameUnits(q.destination))
		own.filled = true
		ws.filled.Add(q.destination.Name, q)
	}
	if own.version != ws.version {
		own.version = ws.version
		for _, w := range ws.covering(q) {
			w.ensureMatch(q)
		}
	}
	for range own.watching.Len() {
		own.watching.Front().noteReady()
	}
}

func (w *wildcard) ensureMatch(q *queue) *match {
	m := w.byQueue.Get(q)
	if m == nil {
		w.broker.meter.Charge(2)
		w.broker.wildcards.matches++
		m = &match{wildcard: w, queue: q}
		w.byQueue.Set(q, m)
		w.matches.PushBack(&m.inWildcard, m)
		q.matches.all.PushBack(&m.inQueue, m)
		m.watch()
	}
	return m
}

func (m *match) removed() bool { return m.inQueue.List() == nil }

func (m *match) remove() {
	m.leaveReadySet()
	m.wildcard.broker.wildcards.matches--
	m.wildcard.byQueue.Delete(m.queue)
	m.inWildcard.Remove()
	m.inQueue.Remove()
	m.inWatching.Remove()
}

func (m *match) watch() { m.queue.matches.watching.PushBack(&m.inWatching, m) }

// noteReady follows a ready message in the match's queue. The match goes to the back of those that are watching, or leaves them.
func (m *match) noteReady() {
	w := m.wildcard
	w.broker.meter.Charge(1)
	if m.turn == 0 {
		m.enterReadySet()
	}
	if w.waiting.Len() > 0 {
		m.watch()
	} else {
		m.inWatching.Remove()
	}
	if w.consumers > 0 {
		m.markUnbound()
	}
}

func (m *match) enterReadySet() {
	m.turn = m.queue.matches.turn
	m.wildcard.ready.Set(m.turn, m)
}

func (m *match) leaveReadySet() {
	if m.turn != 0 {
		m.wildcard.ready.Delete(m.turn)
		m.turn = 0
	}
}

// nextReady returns the first match after a turn whose queue has a ready message, and corrects the ready
// set on the way. It returns nil if there is no such match, and also if the meter is exhausted.
func (w *wildcard) nextReady(after uint64) *match {
	for meter := w.broker.meter; !meter.Exhausted(); {
		meter.Charge(2)
		var m *match
		w.ready.Ascend(after+1, func(_ uint64, first *match) bool {
			m = first
			return false
		})
		switch {
		case m == nil:
			return nil
		case m.queue.messages.Count(backlog.Ready) == 0:
			m.leaveReadySet()
			m.watch()
		case m.turn != m.queue.matches.turn:
			m.leaveReadySet()
			m.enterReadySet()
		case m.queue.removed || !w.covers(m.queue):
			m.remove()
		default:
			return m
		}
	}
	return nil
}

// consumerCount is the number of consumers that take from q, or will once it has a message.
func (q *queue) consumerCount() int {
	n := q.bindings.Len() - q.matches.bindings
	if ws := &q.broker.wildcards; q.inTable.List() != nil && ws.order.Len() > ws.idle.Len() {
		for _, w := range ws.covering(q) {
			n += w.consumers
		}
	}
	return n
}
