package backlog

import (
	"slices"
	"sort"

	"github.com/wompmq/womp/internal/container"
)

const (
	entriesPerChunk = 256
	maxSpareChunks  = 256
	// entriesPerUnit is how many entries of a chunk can be looked at for one unit of the meter.
	entriesPerUnit = 16
)

// A level holds the entries of one priority, in order of arrival.
type level struct {
	chunks []*chunk
	cursor uint64   // the last id that NextReady has passed
	hint   position // of the last entry found; the next one wanted is usually beside it
}

type position struct {
	chunk, index int
}

// A chunk is a run of entries, some of which may be holes. It is never empty. It
// has one timer for all its entries that expire, so a time-to-live costs no memory.
type chunk struct {
	entries []Entry
	limit   int // the most entries that it takes
	live    int
	expiry  container.Timer

	// Its range of message numbers is those above previousMessage, up to lastMessage. The ranges rise from chunk to chunk.
	previousMessage, lastMessage uint64
	hasMisplaced                 bool
}

// follow begins the range of message numbers of the chunk with index i.
func (l *level) follow(i int) {
	c := l.chunks[i]
	c.previousMessage, c.hasMisplaced = 0, false
	if i > 0 {
		c.previousMessage = l.chunks[i-1].lastMessage
	}
	c.lastMessage = c.previousMessage
}

// isMisplaced reports whether an entry's message number is outside the chunk's range.
// A number above the entry's id is another broker's, and would leave no range for later chunks.
func (c *chunk) isMisplaced(e *Entry) bool { return e.Message <= c.previousMessage || e.Message > e.ID }

func (c *chunk) count(e *Entry) {
	c.live++
	if c.isMisplaced(e) {
		c.hasMisplaced = true
	} else {
		c.lastMessage = max(c.lastMessage, e.Message)
	}
}

// seek returns the position of the first entry, or hole, whose id is at least id.
func (l *level) seek(id uint64) position {
	if p := l.hint; p.chunk < len(l.chunks) {
		if entries := l.chunks[p.chunk].entries; p.index < len(entries) {
			if entries[p.index].ID == id || entries[p.index].ID > id && p.index > 0 && entries[p.index-1].ID < id {
				return p
			}
			if entries[p.index].ID < id && p.index+1 < len(entries) && entries[p.index+1].ID >= id {
				l.hint.index++
				return l.hint
			}
		}
	}
	var p position
	p.chunk = sort.Search(len(l.chunks), func(i int) bool {
		entries := l.chunks[i].entries
		return entries[len(entries)-1].ID >= id
	})
	if p.chunk < len(l.chunks) {
		entries := l.chunks[p.chunk].entries
		p.index = sort.Search(len(entries), func(i int) bool { return entries[i].ID >= id })
		l.hint = p
	}
	return p
}

func (l *level) find(id uint64) *Entry {
	if p := l.seek(id); p.chunk < len(l.chunks) {
		if e := &l.chunks[p.chunk].entries[p.index]; e.ID == id && e.state != removed {
			return e
		}
	}
	return nil
}

// after returns the first entry past id, or nil.
func (l *level) after(id uint64) *Entry {
	if len(l.chunks) == 0 {
		return nil
	}
	for p := l.seek(id + 1); p.chunk < len(l.chunks); p.chunk, p.index = p.chunk+1, 0 {
		for entries := l.chunks[p.chunk].entries; p.index < len(entries); p.index++ {
			if entries[p.index].state != removed {
				l.hint = p
				return &entries[p.index]
			}
		}
	}
	return nil
}

// nextReady moves a cursor up to just before the first Ready entry past it, and
// returns that entry. It stops at the end of a chunk if the meter is exhausted.
func (l *level) nextReady(pool *Pool, cursor *uint64) (e *Entry, settled bool) {
	if len(l.chunks) == 0 {
		return nil, true
	}
	for p := l.seek(*cursor + 1); p.chunk < len(l.chunks); p.chunk, p.index = p.chunk+1, 0 {
		entries, from := l.chunks[p.chunk].entries, p.index
		for ; p.index < len(entries) && entries[p.index].state != Ready; p.index++ {
			*cursor = entries[p.index].ID
		}
		pool.Meter.Charge((p.index - from) / entriesPerUnit)
		if p.index < len(entries) {
			l.hint = p
			return &entries[p.index], true
		}
		pool.Meter.Charge(1)
		if pool.Meter.Exhausted() {
			return nil, false
		}
	}
	return nil, true
}

func (l *level) append(pool *Pool, e *Entry) (*chunk, *Entry) {
	n := len(l.chunks)
	if n == 0 || len(l.chunks[n-1].entries) == l.chunks[n-1].limit {
		l.chunks = append(l.chunks, pool.newChunk(n > 0))
		l.follow(n)
		n++
	}
	c := l.chunks[n-1]
	c.entries = append(c.entries, *e)
	c.count(e)
	return c, &c.entries[len(c.entries)-1]
}

// vacate accounts for an entry that has become a hole.
func (l *level) vacate(pool *Pool, id uint64, indexes []*Index) {
	i := l.seek(id).chunk
	c := l.chunks[i]
	c.live--
	// A few survivors must not keep a whole chunk. The first chunk is left alone, because it is about to empty.
	sparse := i > 0 && c.live*8 < len(c.entries)
	if c.live == 0 || sparse {
		for _, x := range indexes {
			x.dropHoles(c)
		}
	}
	switch {
	case c.live == 0:
		if i == 0 && len(l.chunks) > 1 {
			l.chunks[0], l.chunks = nil, l.chunks[1:]
		} else {
			l.chunks = slices.Delete(l.chunks, i, i+1)
		}
		pool.recycle(c)
	case sparse:
		c.entries = slices.Clone(slices.DeleteFunc(c.entries, func(e Entry) bool { return e.state == removed }))
	}
}

// newChunk allocates all of a chunk at once only if it is large, since a level with one chunk may stay small.
// The other chunks have limits that differ, so that the queues of a topic's subscribers do not all grow in one step.
func (p *Pool) newChunk(large bool) *chunk {
	var c *chunk
	if n := len(p.spareChunks); n > 0 {
		c, p.spareChunks = p.spareChunks[n-1], p.spareChunks[:n-1]
	} else {
		c = &chunk{}
	}
	c.limit = entriesPerChunk
	if !large {
		p.firstChunks++
		c.limit -= p.firstChunks % (entriesPerChunk / 2)
	} else if cap(c.entries) < entriesPerChunk {
		c.entries = make([]Entry, 0, entriesPerChunk)
	}
	return c
}

// recycle keeps an empty chunk, so that a queue that flows allocates nothing (BenchmarkDelivery in package broker).
func (p *Pool) recycle(c *chunk) {
	p.wall.Stop(&c.expiry)
	if len(p.spareChunks) < maxSpareChunks {
		*c = chunk{entries: c.entries[:0]}
		p.spareChunks = append(p.spareChunks, c)
	}
}
