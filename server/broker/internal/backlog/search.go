package backlog

import "math"

// A Search names some of a backlog's entries: those of a filter, or else those of
// some lookups. The zero value names every entry.
//
// The functions that take a search also report whether their result is settled. If it is not, the meter was
// exhausted, the entry is nil, and the same call in a later step goes on from where this one stopped.
type Search struct {
	Filter  Filter
	Lookups []Lookup
}

// A Lookup names the entries that an index has filed under any of some keys.
type Lookup struct {
	Index *Index
	Keys  []uint64
}

func (s *Search) namesAll() bool { return s.Filter.IsZero() && s.Lookups == nil }

// end is the position after the last entry in delivery order.
var end = Ref{ID: math.MaxUint64}

// first returns the first entry of a search that next finds. That function returns what follows a position in one tree.
func (b *Backlog) first(s *Search, position Ref, next func(*tree, Ref) *tree) (e *Entry, settled bool) {
	var found *tree
	switch f := s.Filter; {
	case f.IsZero():
		for _, l := range s.Lookups {
			b.pool.Meter.Charge(len(l.Keys) / 2)
			for _, key := range l.Keys {
				if t := next(l.Index.trees.Get(key), position); t != nil && (found == nil || ByDelivery(t.ref, found.ref) < 0) {
					found = t
				}
			}
		}
	case b.findsByKey(f):
		if k := b.keys.Get(f.Key); k != nil {
			found = next(k.tree, position)
		}
	default:
		copies, settled := b.entriesNumbered(f.Message)
		if !settled {
			return nil, false
		}
		for found = next(copies, position); found != nil && !b.Names(f, b.Find(found.ref)); {
			found = next(copies, found.ref)
		}
	}
	if found == nil {
		return nil, true
	}
	return b.Find(found.ref), true
}

// FindAfter returns the entry of a search that follows a position in delivery order, or nil. It leaves out the ids from horizon on.
func (b *Backlog) FindAfter(s *Search, position Ref, horizon uint64) (e *Entry, settled bool) {
	for priority, id := int(position.Priority), position.ID; priority >= 0; priority, id = priority-1, 0 {
		e, settled := b.afterInLevel(s, Ref{id, uint8(priority)})
		if !settled || e != nil && e.ID < horizon {
			return e, settled
		}
	}
	return nil, true
}

// FindArrivedAfter returns the entry of a search with the lowest id above this one, or nil.
func (b *Backlog) FindArrivedAfter(s *Search, id uint64) (oldest *Entry, settled bool) {
	for priority := range b.levels {
		e, settled := b.afterInLevel(s, Ref{id, uint8(priority)})
		if !settled {
			return nil, false
		}
		if e != nil && (oldest == nil || e.ID < oldest.ID) {
			oldest = e
		}
	}
	return oldest, true
}

func (b *Backlog) afterInLevel(s *Search, position Ref) (e *Entry, settled bool) {
	if l := &b.levels[position.Priority]; s.namesAll() || len(l.chunks) == 0 {
		return l.after(position.ID), true
	}
	e, settled = b.first(s, position, func(t *tree, position Ref) *tree { return t.next(position, absent) })
	if e != nil && e.Priority != position.Priority {
		return nil, true
	}
	return e, settled
}
