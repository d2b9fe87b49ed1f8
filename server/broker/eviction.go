package broker

import (
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/store"
)

// Half of the body cache is kept for queues that flow. A queue that was admitted to that half can stall later. So while
// the cache is more than three quarters full, a sweep evicts the bodies of stalled queues until it is half empty.

const (
	sweepInterval = 100 * time.Millisecond
	// A queue is stalled if, at its pace since the last sweep, it would need more sweeps than this to free its bodies.
	stalledSweeps = 20
	// flowingTime is how long a queue without consumers counts as flowing after a message has left it.
	flowingTime = 10 * time.Second
)

// cacheHolders is the queues that have bodies in the cache.
type cacheHolders struct {
	queues   container.List[queue] // the one that has held bodies for longest comes first
	sweep    container.Timer
	sweeping bool
}

// A cacheShare is one queue's part in the cache.
type cacheShare struct {
	freedBytes   int64  // since the last sweep
	evictedID    uint64 // no entry up to this id is left to evict
	flowingUntil int64  // on the steady clock
	inHolders    container.Node[queue]
}

// isFlowing reports whether a new message of q is likely to be consumed soon.
func (q *queue) isFlowing() bool {
	b := q.broker
	return (q.bindings.Len() > 0 || b.steady.Now() < q.cache.flowingUntil) && q.messages.Bytes() < b.config.MemoryBytes/4
}

// holdCached follows an entry that begins to wait.
func (q *queue) holdCached(e *backlog.Entry) {
	if e.Body == 0 {
		return
	}
	if q.cache.inHolders.List() == nil {
		q.broker.cacheHolders.queues.PushBack(&q.cache.inHolders, q)
	}
	q.broker.scheduleSweep()
}

// countRemoved follows the removal of an entry, of which e is a copy.
func (q *queue) countRemoved(e *backlog.Entry) {
	q.cache.flowingUntil = q.broker.steady.Now() + flowingTime.Milliseconds()
	if e.Body != 0 {
		q.cache.freedBytes += int64(e.Size)
		q.leaveHoldersIfUncached()
	}
}

func (q *queue) leaveHoldersIfUncached() {
	if q.messages.CachedBytes() == 0 {
		q.cache.inHolders.Remove()
	}
}

func (b *Broker) scheduleSweep() {
	if h := &b.cacheHolders; b.backlogs.Cache.Bytes() > b.config.MemoryBytes/4*3 && !h.sweep.IsSet() && !h.sweeping {
		b.setSweep()
	}
}

func (b *Broker) setSweep() {
	h := &b.cacheHolders
	h.sweep.Fire = func() { b.startTask(b.sweepCache) }
	b.steady.After(sweepInterval, &h.sweep)
}

func (b *Broker) sweepCache(t *task) {
	h := &b.cacheHolders
	h.sweeping = true
	var stalled []*queue
	for q := range h.queues.Walk {
		if q.cache.freedBytes*stalledSweeps < q.messages.CachedBytes() {
			stalled = append(stalled, q)
		}
		q.cache.freedBytes = 0
		b.meter.Charge(1)
		t.pause()
	}
	for _, q := range stalled {
		q.evictBodies(t)
	}
	h.sweeping = false
	if len(stalled) > 0 && b.journal.Behind() && b.cacheIsOverHalf() {
		b.setSweep() // to go on once the disk has caught up
	}
	b.scheduleSweep()
}

func (b *Broker) cacheIsOverHalf() bool { return b.backlogs.Cache.Bytes() > b.config.MemoryBytes/2 }

// evictBodies evicts in order of arrival. It stops at a body that the disk cannot take yet.
func (q *queue) evictBodies(t *task) {
	b := q.broker
	for t.pause(); q.messages.CachedBytes() > 0 && b.cacheIsOverHalf() && !b.stopping; t.pause() {
		b.meter.Charge(1)
		e := q.messages.ArrivedAfter(q.cache.evictedID)
		if e == nil || e.State() == backlog.Uncommitted && q.branches == 0 { // a prepared branch may stay for long
			return
		}
		if e.Body != 0 && e.State() != backlog.Sent {
			if onDisk := q.putOnDisk(e); !onDisk {
				return
			}
			q.messages.Evict(e)
			q.leaveHoldersIfUncached()
		}
		q.cache.evictedID = e.ID
	}
}

// putOnDisk gives a cached entry the record that it would have got if the cache had not admitted it, and reports whether it has one.
func (q *queue) putOnDisk(e *backlog.Entry) (onDisk bool) {
	b := q.broker
	if e.Has(backlog.Stored | backlog.Spilled) {
		return true
	}
	flag := backlog.Spilled
	if e.Has(backlog.Persistent) {
		flag = backlog.Stored
	}
	shared := b.backlogs.Cache.Evicted(e)
	linked := shared != nil && shared.Has(flag) && !shared.Has(backlog.LetterDeferred)
	price, sender := int64(store.LinkPrice), b.quotas.Sender(e.ID).User()
	if !linked {
		price = record.ContentPrice(int(e.Size), q.messages.Key(e), q.groupName(e)) + record.SenderPrice(sender) + store.EntryPrice
	}
	affordable := b.journal.Affords(journal.Room, price) && (flag == backlog.Stored || price <= b.journal.ScratchRoom())
	if !affordable || b.journal.Behind() || e.Has(backlog.LetterDeferred) {
		return false
	}
	// The queue is not durable, or the message is not persistent, so the record names no queue.
	switch content := b.backlogs.Cache.Content(e); {
	case linked && flag == backlog.Stored:
		b.journal.Batch.Link(e.ID, shared.ID, 0, nil)
	case linked:
		b.journal.Spill.Link(e.ID, shared.ID, 0, nil)
	case flag == backlog.Stored:
		b.writeMessage(e.ID, e, q.metaOf(e), content, []uint32{0})
	default:
		b.journal.Spill.Put(e.ID, record.SpilledMeta(content, e.Message), content, []uint32{0})
		b.meter.ChargeBytes(len(content))
	}
	e.Flags |= flag
	return true
}
