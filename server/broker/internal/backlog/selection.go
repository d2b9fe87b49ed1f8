package backlog

import "slices"

// A Selection takes one consumer through the Ready entries of a search, in delivery order. Once the
// consumer has passed an entry, the selection leaves that entry out until it becomes Ready again.
// A selection holds nothing for each entry.
type Selection struct {
	backlog *Backlog
	search  Search
	byKey   bool   // its filter last found entries by key, and not by number
	marks   []mark // the later in this slice, the earlier the position and the later the stamp
	cursor  Cursor // if the search names all entries
}

// A mark says that the consumer has passed the entries up to a position that were Ready at a stamp.
type mark struct {
	position Ref
	stamp    stamp
}

// maxMarks bounds a selection. A mark that is dropped only has some entries looked at twice.
const maxMarks = 16

// scans is what the selections that name all entries share. Each has a cursor, and
// finds the entries that became Ready behind its cursor in the one tree.
type scans struct {
	count    int
	farthest Cursor
	returned *tree
}

func (s *scans) update(b *Backlog, e *Entry, latest stamp) {
	if !s.farthest.HasPassed(e) {
		return
	}
	if latest == notReady {
		latest = absent
	}
	b.pool.Meter.Charge(1)
	s.returned = s.returned.with(e.Ref(), latest)
}

// Select returns a selection that has passed nothing. The caller must close it.
func (b *Backlog) Select(search Search) *Selection {
	s := &Selection{backlog: b, search: search}
	if search.namesAll() {
		if b.scans == nil {
			b.scans = &scans{}
		}
		b.scans.count++
		s.mark(end) // the cursor will find all that is Ready now
	}
	return s
}

// Close ends a selection.
func (s *Selection) Close() {
	if b := s.backlog; s.search.namesAll() {
		b.scans.count--
		if b.scans.count == 0 {
			b.scans = nil
		}
	}
}

// NextReady returns the first Ready entry that has not been passed, or nil. It leaves
// out the ids from horizon on, unless horizon is 0. The horizon must not rise once it is set.
func (s *Selection) NextReady(horizon uint64) (e *Entry, settled bool) {
	b := s.backlog
	if byKey := b.findsByKey(s.search.Filter); byKey != s.byKey {
		s.byKey, s.marks = byKey, nil
	}
	next := func(t *tree, position Ref) *tree {
		found := s.nextUnpassed(t, position)
		for found != nil && horizon != 0 && found.ref.ID >= horizon {
			found = s.nextUnpassed(t, Ref{end.ID, found.ref.Priority})
		}
		return found
	}
	if s.search.namesAll() {
		e, settled = s.cursor.nextReady(b, horizon)
		b.scans.farthest.advanceTo(&s.cursor)
		if t := next(b.scans.returned, Start); t != nil && settled {
			e = First(e, b.Find(t.ref))
		}
	} else {
		e, settled = b.first(&s.search, Start, next)
	}
	if e == nil && settled {
		s.mark(end)
	}
	return e, settled
}

func (s *Selection) nextUnpassed(t *tree, position Ref) *tree {
	for _, m := range slices.Backward(s.marks) {
		if ByDelivery(m.position, position) <= 0 {
			continue
		}
		if found := t.next(position, m.stamp); found != nil && ByDelivery(found.ref, m.position) <= 0 {
			return found
		}
		position = m.position
	}
	return t.next(position, notReady)
}

// Pass passes the entry that NextReady has just returned, or an entry before that one.
func (s *Selection) Pass(e *Entry) {
	s.mark(e.Ref())
	if s.search.namesAll() && !s.cursor.HasPassed(e) {
		s.cursor.Pass(e)
		s.backlog.scans.farthest.advanceTo(&s.cursor)
	}
}

func (s *Selection) mark(position Ref) {
	n := len(s.marks)
	for n > 0 && ByDelivery(s.marks[n-1].position, position) <= 0 {
		n--
	}
	s.marks = append(s.marks[:n], mark{position, s.backlog.lastStamp()})
	if len(s.marks) > maxMarks {
		s.marks = slices.Delete(s.marks, 1, 2)
	}
}

// IsBehind reports whether an entry under a key has become Ready since the selection last found none.
func (s *Selection) IsBehind(x *Index, key uint64) bool {
	return len(s.marks) == 0 || s.marks[0].position != end || x.trees.Get(key).latestStamp() > s.marks[0].stamp
}
