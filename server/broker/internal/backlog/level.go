package backlog

import (
	"slices"
	"sort"

	"github.com/wompmq/womp/internal/container"
)

const (
	entriesPerChunk = 256
	maxSpareChunks  = 256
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
	entries                   []Entry
	live                      int
	firstMessage, lastMessage uint64 // bounds on its entries' message numbers
	expiry                    container.Timer
}

func (c *chunk) count(e *Entry) {
	if c.live == 0 {
		c.firstMessage, c.lastMessage = e.Message, e.Message
	}
	c.live++
	c.firstMessage, c.lastMessage = min(c.firstMessage, e.Message), max(c.lastMessage, e.Message)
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

// nextReady moves a cursor up to just before the first Ready entry past it, and returns that entry.
func (l *level) nextReady(cursor *uint64) *Entry {
	for {
		e := l.after(*cursor)
		if e == nil || e.state == Ready {
			return e
		}
		*cursor = e.ID
	}
}

func (l *level) append(pool *Pool, e *Entry) (*chunk, *Entry) {
	n := len(l.chunks)
	if n == 0 || len(l.chunks[n-1].entries) == entriesPerChunk {
		l.chunks = append(l.chunks, pool.newChunk(n > 0))
		n++
	}
	c := l.chunks[n-1]
	c.entries = append(c.entries, *e)
	c.count(e)
	return c, &c.entries[len(c.entries)-1]
}

// vacate accounts for an entry that has become a hole.
func (l *level) vacate(pool *Pool, id uint64) {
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
		pool.recycle(c)
	case i > 0 && c.live*8 < len(c.entries):
		// A few survivors must not keep a whole chunk. The first chunk is left alone, because it is about to empty.
		c.entries = slices.Clone(slices.DeleteFunc(c.entries, func(e Entry) bool { return e.state == removed }))
	}
}

// newChunk allocates all of a chunk at once only if it is large, since a level with one chunk may stay small.
func (p *Pool) newChunk(large bool) *chunk {
	var c *chunk
	if n := len(p.spareChunks); n > 0 {
		c, p.spareChunks = p.spareChunks[n-1], p.spareChunks[:n-1]
	} else {
		c = &chunk{}
	}
	if large && cap(c.entries) < entriesPerChunk {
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
