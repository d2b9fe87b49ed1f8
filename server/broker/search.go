package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/selector"
)

// A consumer is listed under each of its selector's keys in each of its queues or topics. So that
// a long IN list is not multiplied by a wildcard, a selector with more than fewKeys keys gets at most maxListings.
const (
	fewKeys     = 4
	maxListings = 1024
)

// exceedsListings reports whether a selector with these lookups has too many keys to use an index in that many destinations.
func exceedsListings(lookups []selector.Lookup, destinations int) bool {
	keys := 0
	for _, l := range lookups {
		keys += len(l.Keys)
	}
	return keys > fewKeys && keys*destinations > maxListings
}

// A search names the entries of a queue that may match a filter and a selector. It uses the
// filter if there is one, or else the selector's equalities, or else it names every entry.
type search struct {
	backlog.Search
	queue   *queue
	indexes []*index
}

// An entryRun is the next entries that a request has found with a search.
type entryRun struct {
	refs   []backlog.Ref
	last   bool   // no entry follows them
	behind *index // that must file more entries before the search can go on
}

// newSearch returns a search that the caller must release. The selector may be nil.
func (q *queue) newSearch(filter backlog.Filter, s *selector.Selector) search {
	found := search{Search: backlog.Search{Filter: filter}, queue: q}
	if !filter.IsZero() || s == nil || !q.hasRoomForIndexes(s.Lookups()) {
		return found
	}
	for _, l := range s.Lookups() {
		x := q.acquireIndex(l.Headers)
		found.indexes = append(found.indexes, x)
		found.Lookups = append(found.Lookups, backlog.Lookup{Index: x.Index, Keys: l.Keys}, backlog.Lookup{Index: x.Index, Keys: unreadableKeys})
	}
	return found
}

// newSearch returns the search of the consumer's newest binding, which the caller must release.
func (c *consumer) newSearch(q *queue) search {
	if c.selector != nil && exceedsListings(c.selector.Lookups(), c.bindings.Len()) {
		return q.newSearch(c.filter, nil)
	}
	return q.newSearch(c.filter, c.selector)
}

func (s *search) release() {
	for _, x := range s.indexes {
		x.release()
	}
}

// indexBehind returns an index that has yet to file an entry before e in delivery order, or nil. If e is nil, any
// entry counts. It leaves out the ids from horizon on, unless horizon is 0.
func (s *search) indexBehind(e *backlog.Entry, horizon uint64) *index {
	for _, x := range s.indexes {
		if unfiled := x.Unfiled(horizon); unfiled != nil && backlog.First(unfiled, e) == unfiled {
			return x
		}
	}
	return nil
}

// awaitNextStep lets others have the lock, after which the request goes on in the function then.
func (req *request) awaitNextStep(then func() *protocol.Error) {
	req.await(lightJob, func(Env) error { return nil }, then)
}
