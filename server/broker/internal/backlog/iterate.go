package backlog

// Start is the position before the first entry in delivery order.
var Start = Ref{Priority: Priorities - 1}

// ArrivedAfter returns the entry with the lowest id above this one, or nil.
func (b *Backlog) ArrivedAfter(id uint64) *Entry {
	e, _ := b.FindArrivedAfter(&Search{}, id)
	return e
}

// All yields every entry, from the lowest priority up. The loop may remove entries.
func (b *Backlog) All(yield func(*Entry) bool) {
	for priority := range b.levels {
		l := &b.levels[priority]
		for e := l.after(0); e != nil; {
			id := e.ID
			if !yield(e) {
				return
			}
			e = l.after(id)
		}
	}
}

// OldestTimestamp returns the lowest timestamp among the first Visible entries of the priorities, or 0.
func (b *Backlog) OldestTimestamp() (oldest int64) {
	for priority := range b.levels {
		l := &b.levels[priority]
		e := l.after(0)
		for e != nil && !e.state.Visible() {
			e = l.after(e.ID)
		}
		if e != nil && (oldest == 0 || e.Timestamp < oldest) {
			oldest = e.Timestamp
		}
	}
	return oldest
}

// A Cursor is how far a selection or an index has come in each priority. The zero value is at the start.
type Cursor [Priorities]uint64

// HasPassed reports whether the cursor is at e or beyond it.
func (c *Cursor) HasPassed(e *Entry) bool { return e.ID <= c[e.Priority] }

// Pass moves the cursor to e.
func (c *Cursor) Pass(e *Entry) { c[e.Priority] = e.ID }

func (c *Cursor) advanceTo(other *Cursor) {
	for priority := range c {
		c[priority] = max(c[priority], other[priority])
	}
}

// next returns the first entry past the cursor, or nil. It leaves out the ids from horizon on, unless horizon is 0.
func (c *Cursor) next(b *Backlog, horizon uint64) *Entry {
	for priority := Priorities - 1; priority >= 0; priority-- {
		if e := b.levels[priority].after(c[priority]); e != nil && (horizon == 0 || e.ID < horizon) {
			return e
		}
	}
	return nil
}

// nextReady is next for a Ready entry. It passes the other entries before that one, until the meter is exhausted.
func (c *Cursor) nextReady(b *Backlog, horizon uint64) (e *Entry, settled bool) {
	for priority := Priorities - 1; priority >= 0; priority-- {
		e, settled := b.levels[priority].nextReady(b.pool, &c[priority])
		if !settled || e != nil && (horizon == 0 || e.ID < horizon) {
			return e, settled
		}
	}
	return nil, true
}
