package broker

import (
	"slices"
	"sort"
)

const (
	priorities      = 10
	entriesPerChunk = 256
	maxSpareChunks  = 256
)

// A lane holds a queue's entries of one priority, in order of arrival. An entry
// stays in its place whatever its state, so one that returns is in order.
type lane struct {
	chunks []*chunk
	// cursor is the last id that plain consumers have passed. An entry that
	// becomes ready behind it goes in the queue's returned heap.
	cursor uint64
	hint   position // of the last entry found; the next is usually beside it
}

type position struct {
	chunk, index int
}

// A chunk is never empty. It has one timer for all its entries that expire, so
// a time-to-live costs no memory.
type chunk struct {
	entries                 []entry
	live                    int
	firstNumber, lastNumber uint64 // the range of its entries' message numbers
	expiry                  timer
}

func (c *chunk) note(e *entry) {
	if c.live++; c.live == 1 {
		c.firstNumber, c.lastNumber = e.message, e.message
	}
	c.firstNumber, c.lastNumber = min(c.firstNumber, e.message), max(c.lastNumber, e.message)
}

// seek returns the position of the first entry, or hole, whose id is at least id.
func (l *lane) seek(id uint64) position {
	if p := l.hint; p.chunk < len(l.chunks) {
		if entries := l.chunks[p.chunk].entries; p.index < len(entries) {
			if entries[p.index].id == id || entries[p.index].id > id && p.index > 0 && entries[p.index-1].id < id {
				return p
			}
			if entries[p.index].id < id && p.index+1 < len(entries) && entries[p.index+1].id >= id {
				l.hint.index++
				return l.hint
			}
		}
	}
	var p position
	p.chunk = sort.Search(len(l.chunks), func(i int) bool {
		entries := l.chunks[i].entries
		return entries[len(entries)-1].id >= id
	})
	if p.chunk < len(l.chunks) {
		entries := l.chunks[p.chunk].entries
		p.index = sort.Search(len(entries), func(i int) bool { return entries[i].id >= id })
		l.hint = p
	}
	return p
}

func (l *lane) find(id uint64) *entry {
	if p := l.seek(id); p.chunk < len(l.chunks) {
		if e := &l.chunks[p.chunk].entries[p.index]; e.id == id && e.state != gone {
			return e
		}
	}
	return nil
}

// after returns the first entry past id, or nil.
func (l *lane) after(id uint64) *entry {
	for p := l.seek(id + 1); p.chunk < len(l.chunks); p.chunk, p.index = p.chunk+1, 0 {
		for entries := l.chunks[p.chunk].entries; p.index < len(entries); p.index++ {
			if entries[p.index].state != gone {
				l.hint = p
				return &entries[p.index]
			}
		}
	}
	return nil
}

// nextReady moves a cursor up to the first ready entry past it, and returns that entry.
func (l *lane) nextReady(cursor *uint64) *entry {
	for {
		e := l.after(*cursor)
		if e == nil || e.state == ready {
			return e
		}
		*cursor = e.id
	}
}

// extend adds an entry at the end of a lane.
func (b *Broker) extend(l *lane, e *entry) (*chunk, *entry) {
	n := len(l.chunks)
	if n == 0 || len(l.chunks[n-1].entries) == entriesPerChunk {
		l.chunks = append(l.chunks, b.newChunk(n > 0))
		n++
	}
	c := l.chunks[n-1]
	c.entries = append(c.entries, *e)
	c.note(e)
	return c, &c.entries[len(c.entries)-1]
}

// newChunk starts small for a lane that may stay small.
func (b *Broker) newChunk(large bool) *chunk {
	c := &chunk{}
	if n := len(b.spareChunks); n > 0 {
		c, b.spareChunks = b.spareChunks[n-1], b.spareChunks[:n-1]
	}
	if large && cap(c.entries) < entriesPerChunk {
		c.entries = make([]entry, 0, entriesPerChunk)
	}
	return c
}

// vacate accounts for an entry that has become a hole.
func (b *Broker) vacate(l *lane, id uint64) {
	i := l.seek(id).chunk
	c := l.chunks[i]
	c.live--
	switch {
	case c.live == 0:
		if i == 0 && len(l.chunks) > 1 {
			l.chunks[0], l.chunks = nil, l.chunks[1:]
		} else {
			l.chunks = slices.Delete(l.chunks, i, i+1)
		}
		b.wall.stop(&c.expiry)
		if len(b.spareChunks) < maxSpareChunks {
			*c = chunk{entries: c.entries[:0]}
			b.spareChunks = append(b.spareChunks, c)
		}
	case i > 0 && c.live*8 < len(c.entries):
		// A few survivors must not keep a whole chunk. The first is left alone: it is about to empty.
		c.entries = slices.Clone(slices.DeleteFunc(c.entries, func(e entry) bool { return e.state == gone }))
	}
}
