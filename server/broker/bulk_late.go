package broker

import (
	"cmp"
	"slices"
)

// A large commit or a prepared branch gives its entries their ids long before anybody sees them. A DEL or a MOVE that began
// in between would take those that it had not yet passed, which is a part of the transaction. It passes over all of them instead.

// A commitLink is one in a chain of the commits to a queue. The queue holds only the last link,
// which is empty, so the chain takes no memory unless an operation holds an earlier link.
type commitLink struct {
	added []uncommittedEntry
	next  *commitLink
}

// noteLateEntries comes before a commit makes its entries visible.
func (q *queue) noteLateEntries(added []uncommittedEntry) {
	if last := q.nextCommit; last != nil && len(added) > 0 {
		q.nextCommit = &commitLink{}
		last.added, last.next = added, q.nextCommit
	}
}

// lateEntries is the entries of a queue that are older than an operation, and were committed after it began.
type lateEntries struct {
	queue   *queue
	horizon uint64 // the first id that was given out after the operation began
	unread  *commitLink
	commits [][]uncommittedEntry
}

func (q *queue) watchLateEntries(horizon uint64) *lateEntries {
	if q.nextCommit == nil {
		q.nextCommit = &commitLink{}
	}
	return &lateEntries{queue: q, horizon: horizon, unread: q.nextCommit}
}

func (late *lateEntries) contain(id uint64) bool {
	for ; late.unread.next != nil; late.unread = late.unread.next {
		if added := late.unread.added; added[0].ID < late.horizon {
			late.commits = append(late.commits, added)
		}
	}
	late.queue.broker.meter.Charge(len(late.commits) / 16)
	return slices.ContainsFunc(late.commits, func(added []uncommittedEntry) bool {
		_, found := slices.BinarySearchFunc(added, id, func(e uncommittedEntry, id uint64) int { return cmp.Compare(e.ID, id) })
		return found
	})
}
