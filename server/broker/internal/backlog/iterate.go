package backlog

// Start is the position before the first entry in delivery order.
var Start = Ref{Priority: Priorities - 1}

// After returns the entry that follows a position in delivery order, or nil. It leaves out the ids from horizon on.
func (b *Backlog) After(position Ref, horizon uint64) *Entry {
	for priority, id := int(position.Priority), position.ID; priority >= 0; priority, id = priority-1, 0 {
		if e := b.levels[priority].after(id); e != nil && e.ID < horizon {
			return e
		}
	}
	return nil
}

// ArrivedAfter returns the entry with the lowest id above this one, or nil.
func (b *Backlog) ArrivedAfter(id uint64) (oldest *Entry) {
	for priority := range b.levels {
		if e := b.levels[priority].after(id); e != nil && (oldest == nil || e.ID < oldest.ID) {
			oldest = e
		}
	}
	return oldest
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

// A Cursor is how far a consumer with a selector has looked in each priority. The zero value is at the start.
type Cursor [Priorities]uint64

// HasPassed reports whether the cursor is at e or beyond it.
func (c *Cursor) HasPassed(e *Entry) bool { return e.ID <= c[e.Priority] }

// Pass moves the cursor to e.
func (c *Cursor) Pass(e *Entry) { c[e.Priority] = e.ID }

// NextReady returns the first Ready entry past the cursor, or nil, and passes the other entries
// before it. It leaves out the ids from horizon on, unless horizon is 0.
func (c *Cursor) NextReady(b *Backlog, horizon uint64) *Entry {
	for priority := Priorities - 1; priority >= 0; priority-- {
		if e := b.levels[priority].nextReady(&c[priority]); e != nil && (horizon == 0 || e.ID < horizon) {
			return e
		}
	}
	return nil
}
