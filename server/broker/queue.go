package broker

import (
	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/broker/internal/quota"
	"github.com/wompmq/womp/server/config"
)

// A queue holds messages until they are acknowledged. A topic subscription keeps its messages in one too.
type queue struct {
	broker      *Broker
	destination protocol.Destination
	name        string // as the server writes it
	number      uint32 // in the log; 0 for a queue that ends with the process
	policy      config.Policy
	creator     *quota.Account // whose max-destinations it counts against
	firstID     uint64         // the first id given out after its creation; 0 if that was before the start
	undefined   bool           // the log does not know of it yet
	removed     bool           // a message that is requeued to it is dropped
	inTable     container.Node[queue]
	inNamed     container.Node[queue] // among the subscriptions that have a name
	matches     queueMatches

	// At most one of these is set.
	subscription *subscription           // whose messages it holds
	owner        *Conn                   // of a temporary queue
	remote       *federation.RemoteQueue // if its messages are another broker's

	messages backlog.Backlog
	indexes  []*index
	cache    cacheShare
	groups   container.Map[string, *group]
	totals   totals

	redeliveries container.Map[uint64, *redelivery] // by entry id

	bindings   container.List[binding]
	rotation   container.List[binding] // take turns; one without credit leaves when its turn comes
	filtering  awaitingBindings
	exclusives container.OrderedSet[*binding] // the first has the queue to itself
	dirty      bool
	untried    int        // of the rotation, in a dispatch that is under way
	lock       *queueLock // nil unless a task has locked the queue

	planned    plannedShare
	branches   int         // the prepared XA branches that have added or acknowledged its messages
	nextCommit *commitLink // nil until a DEL or a MOVE has run on the queue
}

type totals struct {
	received, acknowledged, redelivered, expired, dead int64
}

func (q *queue) isDeadLetterQueue() bool { return dest.IsDeadLetterQueue(q.destination) }

// isNonDurableSubscription reports whether max-backlog bounds q, in place of --max-store.
func (q *queue) isNonDurableSubscription() bool {
	return q.subscription != nil && !q.subscription.durable
}

// isDurable reports whether the persistent messages of q outlive a restart.
func (q *queue) isDurable() bool { return q.owner == nil && !q.isNonDurableSubscription() }

// lenWithUncommitted counts the messages of q, including those of transactions that are prepared or being committed.
func (q *queue) lenWithUncommitted() int {
	return q.messages.Len() + q.messages.Count(backlog.Uncommitted)
}

// add puts a new entry at the end of q, to wait until the time due. The entry's reference to its body is already counted.
func (q *queue) add(template *backlog.Entry, key string, death *backlog.Death, group string, due int64) *backlog.Entry {
	e := q.messages.Add(template, key, death)
	q.joinGroupAndTopic(e, group)
	q.totals.received++
	q.broker.usage.totals.received++
	q.enqueue(e, due)
	return e
}

// joinGroupAndTopic counts a new entry into its group and its topic.
func (q *queue) joinGroupAndTopic(e *backlog.Entry, group string) {
	b := q.broker
	if group != "" {
		e.Group = b.groups.join(q, group, b.config.Limits.MaxGroups)
	}
	if e.Topic != 0 {
		b.topics.of(e).entries++
	}
}

// enqueue makes a new or requeued entry wait for a consumer. If the time due is yet to come, it waits for that first.
func (q *queue) enqueue(e *backlog.Entry, due int64) {
	q.holdCached(e)
	if q.holdsSchedules() {
		q.broker.schedules.start(e)
		return
	}
	g := q.groupOf(e)
	if g != nil {
		g.addWaiting(e.Ref())
	}
	if due <= q.broker.wall.Now() {
		q.makeAvailable(e)
		return
	}
	q.messages.Delay(e, due)
	if g != nil {
		g.update()
	}
}

// makeAvailable ends whatever kept an entry from consumers, except its turn in its group.
func (q *queue) makeAvailable(e *backlog.Entry) {
	if g := q.groupOf(e); g != nil {
		q.messages.SetState(e, backlog.Blocked)
		g.update()
	} else {
		q.makeReady(e)
	}
}

// makeReady lets any consumer take an entry.
func (q *queue) makeReady(e *backlog.Entry) {
	q.messages.MakeReady(e)
	q.tellWildcards()
	if q.filtering.Len() > 0 {
		q.markAwaited(e)
	}
	q.markDirty()
}

// remove takes an entry out of its queue and out of the log.
func (q *queue) remove(e *backlog.Entry) {
	b, old, death := q.broker, *e, q.messages.Death(e)
	q.messages.Remove(e)
	b.quotas.Release(old.ID)
	q.countRemoved(&old)
	switch {
	case old.Has(backlog.Stored):
		b.journal.Batch.Remove(loggedID(&old, death))
	case old.Has(backlog.Spilled):
		b.journal.Spill.Remove(old.ID)
	}
	if old.Has(backlog.LetterDeferred) {
		b.deferred.forgetLetter(death)
	}
	if old.Topic != 0 {
		b.topics.of(&old).entries--
	}
	if g := q.groupOf(&old); g != nil {
		g.leave(old.Ref())
	}
	if q.holdsSchedules() {
		b.schedules.remove(&old)
	}
	q.endRedelivery(old.ID)
	if origin, placeholder := b.placeholderOf(death, old.Priority); placeholder != nil {
		origin.remove(placeholder)
	}
}

// DelayEnded implements backlog.Listener.
func (q *queue) DelayEnded(e *backlog.Entry) {
	q.makeAvailable(e)
	q.endRedelivery(e.ID)
}

// Expired implements backlog.Listener.
func (q *queue) Expired(e *backlog.Entry) { q.broker.expire(q, e) }
