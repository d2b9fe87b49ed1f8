package store

import (
	"math"
	"slices"
	"sort"
)

const chunkSlots = 1024

// slot is the index's entry for a live record.
type slot struct {
	place int64
	queue uint32
	bits  uint32 // the record's size and hasState; 0 once removed
}

const hasState = 1 << 31

func (s slot) size() int { return int(s.bits &^ hasState) }

// index maps ids to slots, at 20 bytes each. It is a sorted list of sorted
// chunks, quickest when ids come and go in order. No chunk is empty.
type index struct {
	chunks []*chunk
	count  int
	hint   int    // the chunk last found
	spare  *chunk // of full capacity
}

// chunk holds ids that have the same upper half.
type chunk struct {
	first          uint64   // no id in this chunk is lower, and every id in the previous chunk is
	lows           []uint32 // the lower halves
	slots          []slot
	live           int
	oldest, newest int64 // bounds on the places of its live slots
}

func (c *chunk) sharesUpperHalf(id uint64) bool { return c.first>>32 == id>>32 }

func (c *chunk) id(k int) uint64 { return c.first&^math.MaxUint32 | uint64(c.lows[k]) }

// search returns where id is, or where it would go.
func (c *chunk) search(id uint64) (int, bool) {
	low, n := uint32(id), len(c.lows)
	if n == 0 || low > c.lows[n-1] {
		return n, false
	}
	if k := low - c.lows[0]; k < uint32(n) && c.lows[k] == low {
		return int(k), true
	}
	return slices.BinarySearch(c.lows, low)
}

func (c *chunk) includePlace(place int64) {
	c.oldest, c.newest = min(c.oldest, place), max(c.newest, place)
}

// appendLive appends the slots that are live. The arguments may be c's own slices.
func (c *chunk) appendLive(lows []uint32, slots []slot) {
	for k, s := range slots {
		if s.bits != 0 {
			c.lows, c.slots = append(c.lows, lows[k]), append(c.slots, s)
			c.includePlace(s.place)
		}
	}
	c.live = len(c.slots)
}

func (c *chunk) reset(first uint64) {
	*c = chunk{first: first, lows: c.lows[:0], slots: c.slots[:0], oldest: math.MaxInt64}
}

func (x *index) newChunk(first uint64, capacity int) *chunk {
	c := x.spare
	if c != nil && capacity == chunkSlots {
		x.spare = nil
	} else {
		c = &chunk{lows: make([]uint32, 0, capacity), slots: make([]slot, 0, capacity)}
	}
	c.reset(first)
	return c
}

func (x *index) recycle(c *chunk) {
	if cap(c.slots) == chunkSlots {
		x.spare = c
	}
}

// repack replaces chunk i with one of the given capacity and no removed slots.
func (x *index) repack(i, capacity int) *chunk {
	old := x.chunks[i]
	c := x.newChunk(old.first, capacity)
	c.appendLive(old.lows, old.slots)
	x.chunks[i] = c
	x.recycle(old)
	return c
}

// locate returns the last chunk that begins at or below id, or -1.
func (x *index) locate(id uint64) int {
	last := len(x.chunks) - 1
	if last < 0 || x.chunks[last].first <= id {
		return last
	}
	if i := x.hint; i >= 0 && i < last && x.chunks[i].first <= id && id < x.chunks[i+1].first {
		return i
	}
	x.hint = sort.Search(last, func(i int) bool { return x.chunks[i].first > id }) - 1
	return x.hint
}

func (x *index) lookup(id uint64) (i int, s *slot) {
	i = x.locate(id)
	if i >= 0 && x.chunks[i].sharesUpperHalf(id) {
		c := x.chunks[i]
		if k, ok := c.search(id); ok && c.slots[k].bits != 0 {
			return i, &c.slots[k]
		}
	}
	return i, nil
}

// find returns id's slot, valid until the index changes, or nil.
func (x *index) find(id uint64) *slot {
	_, s := x.lookup(id)
	return s
}

// put stores a slot, and returns the one that it replaced, or a zero one.
func (x *index) put(id uint64, s slot) (old slot) {
	i := x.chunkFor(id)
	c := x.chunks[i]
	k, found := c.search(id)
	if found {
		old, c.slots[k] = c.slots[k], s
	} else {
		if len(c.slots) == cap(c.slots) {
			c = x.makeRoom(i, k, id)
			k, _ = c.search(id)
		}
		c.lows, c.slots = append(c.lows, uint32(id)), append(c.slots, s)
		if k < len(c.slots)-1 {
			copy(c.lows[k+1:], c.lows[k:])
			copy(c.slots[k+1:], c.slots[k:])
			c.lows[k], c.slots[k] = uint32(id), s
		}
	}
	c.includePlace(s.place)
	if old.bits == 0 {
		c.live++
		x.count++
	}
	return old
}

// chunkFor finds or makes the chunk whose range includes id.
func (x *index) chunkFor(id uint64) int {
	i := x.locate(id)
	if i >= 0 && x.chunks[i].sharesUpperHalf(id) {
		return i
	}
	i++
	switch {
	case i < len(x.chunks) && x.chunks[i].sharesUpperHalf(id):
		x.chunks[i].first = id
	case len(x.chunks) == 0:
		x.chunks = append(x.chunks, x.newChunk(id, chunkSlots))
	default:
		x.chunks = slices.Insert(x.chunks, i, x.newChunk(id, 4))
	}
	return i
}

// makeRoom returns a chunk with room for id, which belongs at k in the full chunk i.
func (x *index) makeRoom(i, k int, id uint64) *chunk {
	c := x.chunks[i]
	switch {
	case c.live <= len(c.slots)/2:
		lows, slots := c.lows, c.slots
		c.reset(c.first)
		c.appendLive(lows, slots)
		return c
	case c.live < chunkSlots*3/4:
		return x.repack(i, min(2*c.live, chunkSlots))
	case k == len(c.slots):
		capacity := 4
		if i == len(x.chunks)-1 {
			capacity = chunkSlots
		}
		x.chunks = slices.Insert(x.chunks, i+1, x.newChunk(id, capacity))
		return x.chunks[i+1]
	}
	// Splitting where id goes, not in the middle, lets a run of ids fill the left part.
	left, right := x.newChunk(c.first, min(k+k/4+4, chunkSlots)), x.newChunk(c.id(k), len(c.slots)-k)
	left.appendLive(c.lows[:k], c.slots[:k])
	right.appendLive(c.lows[k:], c.slots[k:])
	x.chunks[i] = left
	if right.live > 0 {
		x.chunks = slices.Insert(x.chunks, i+1, right)
	}
	x.recycle(c)
	return left
}

// remove returns the slot that it removed, or a zero one.
func (x *index) remove(id uint64) (old slot) {
	i, s := x.lookup(id)
	if s == nil {
		return old
	}
	old, s.bits = *s, 0
	c := x.chunks[i]
	c.live--
	x.count--
	switch {
	case c.live == 0:
		x.drop(i)
	case c.live <= cap(c.slots)/4 && i < len(x.chunks)-1:
		x.shrink(i)
	}
	return old
}

// shrink repacks chunk i, or merges it into the previous chunk, so that a few live slots do not hold a whole
// chunk's memory.
func (x *index) shrink(i int) {
	c := x.chunks[i]
	if i == 0 || !x.chunks[i-1].sharesUpperHalf(c.first) || x.chunks[i-1].live+c.live > chunkSlots/4 {
		x.repack(i, c.live)
		return
	}
	x.repack(i-1, x.chunks[i-1].live+c.live).appendLive(c.lows, c.slots)
	x.drop(i)
}

func (x *index) drop(i int) {
	x.recycle(x.chunks[i])
	if i >= len(x.chunks)/2 {
		x.chunks = slices.Delete(x.chunks, i, i+1)
		return
	}
	copy(x.chunks[1:], x.chunks[:i])
	x.chunks[0] = nil
	x.chunks = x.chunks[1:]
}

// ref is a slot with its id.
type ref struct {
	id uint64
	slot
}

// A walk over the index stops after about walkSlots slots, so that its caller can release the lock. Passing over a
// chunk counts as skippedChunkSlots.
const (
	walkSlots         = 8 * chunkSlots
	skippedChunkSlots = 8
)

// collect appends, in order, the slots with an id of at least cursor and a place in [from, to). It stops after a
// bounded amount of work, and returns the next cursor and whether there is more to collect.
func (x *index) collect(refs []ref, from, to int64, cursor uint64) (_ []ref, next uint64, more bool) {
	budget := walkSlots
	for _, c := range x.chunks[max(0, x.locate(cursor)):] {
		if budget <= 0 {
			return refs, c.first, true
		}
		budget -= skippedChunkSlots
		if c.oldest >= to || c.newest < from {
			continue
		}
		budget -= len(c.slots)
		for k, s := range c.slots {
			if s.bits != 0 && from <= s.place && s.place < to && c.id(k) >= cursor {
				refs = append(refs, ref{c.id(k), s})
			}
		}
	}
	return refs, 0, false
}

// anyBefore reports whether it has found a live slot before place. Like collect, it begins at a cursor and stops early.
func (x *index) anyBefore(place int64, cursor uint64) (found bool, next uint64, more bool) {
	budget := walkSlots
	for _, c := range x.chunks[max(0, x.locate(cursor)):] {
		if budget <= 0 {
			return false, c.first, true
		}
		budget -= skippedChunkSlots
		if c.oldest >= place {
			continue
		}
		budget -= len(c.slots)
		oldest := int64(math.MaxInt64)
		for _, s := range c.slots {
			if s.bits != 0 {
				oldest = min(oldest, s.place)
			}
		}
		c.oldest = oldest
		if oldest < place {
			return true, 0, false
		}
	}
	return false, 0, false
}
