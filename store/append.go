package store

import (
	"fmt"
	"slices"
	"time"
)

const (
	lazyDelay     = 30 * time.Millisecond
	maxIdleGroups = 4
)

// commitQueue holds the batches that are appended and not yet committed. The journal's lock guards it.
type commitQueue struct {
	groups    []*group // oldest first; the first may be on its way to the disk
	idle      []*group
	sequence  uint64 // of the last batch
	end       int64  // the place after the last record
	durable   int64  // everything before this place is synced
	nextFrame uint64
	urgent    bool
	lazyTimer *time.Timer
	lazyArmed bool
	record    record

	position, durablePosition string // the journal's position at end, and at durable
}

// group is the batches that will make one frame.
type group struct {
	frameBuffer
	place      int64
	sequence   uint64 // of the last batch in this group or an earlier one
	position   string // the journal's position after that batch
	batchBytes int64  // leaves out compaction's copies
	full       bool   // the group is being written, and takes no more batches

	overheadBytes int64 // what the records will take in a summary
}

// groupBytes bounds a frame, unless one batch is larger.
func (j *Journal) groupBytes() int { return int(min(j.segmentBytes/4, 4<<20)) }

// Append adds b to the journal and returns its sequence number, which counts from 1 after each Open. It never
// waits for I/O. An urgent batch is synced at once. Any other batch is synced with the next urgent one, or within
// 40 ms. After a failure or Close, the returned sequence number is never committed.
func (j *Journal) Append(b *Batch, urgent bool) (sequence uint64) {
	j.mu.Lock()
	j.sequence++
	sequence = j.sequence
	overheadBytes := j.pacing.overheadBytes
	if g := j.enqueue(b); g != nil {
		if b.Price() > 0 { // a removal owes nothing, because the price of what it removes has covered it
			j.addDebt(b.Price() + j.pacing.overheadBytes - overheadBytes)
		}
		g.batchBytes += int64(b.Len())
		j.unsynced.Add(int64(b.Len()))
		if urgent || j.end-j.durable >= int64(j.groupBytes()/8) {
			j.urgent = true
		} else if !j.urgent {
			j.hurryLater()
		}
	}
	urgent = j.urgent
	j.mu.Unlock()
	if urgent {
		signal(j.commitWake)
	}
	return sequence
}

// Hurry makes every batch that has been appended urgent.
func (j *Journal) Hurry() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.hurry()
}

func (j *Journal) hurry() {
	if n := len(j.groups); n > 1 || n == 1 && !j.groups[0].full {
		j.urgent = true
		signal(j.commitWake)
	}
}

// hurryLater calls hurry within lazyDelay. It never resets a running timer, so a stream of batches sets the timer
// once per delay.
func (j *Journal) hurryLater() {
	switch {
	case j.lazyArmed:
	case j.lazyTimer != nil:
		j.lazyTimer.Reset(lazyDelay)
	default:
		j.lazyTimer = time.AfterFunc(lazyDelay, func() {
			j.mu.Lock()
			defer j.mu.Unlock()
			j.lazyArmed = false
			j.hurry()
		})
	}
	j.lazyArmed = true
}

// enqueue gives b its place in the log and applies it to the catalog.
// It returns nil if the journal has stopped.
func (j *Journal) enqueue(b *Batch) *group {
	if b.Len() > maxBatchBytes {
		j.fail(errBatchSize(b.Len()))
	}
	if j.err != nil || j.closed {
		return nil
	}
	g := j.groupFor(b.Len())
	g.sequence = j.sequence
	at, offset := len(g.buf), g.size()
	if need := at + len(b.buf); need > cap(g.buf) {
		g.buf = slices.Grow(g.buf, max(need, min(2*need, j.groupBytes()))-at)
	}
	g.add(&b.encoding)
	j.end += int64(b.Len())
	j.charge(b.Price())
	var overheadBytes int64
	for r := &j.record; at < len(g.buf); at, offset = at+r.bufferedBytes(), offset+r.size() {
		if !r.parse(g.buf[at:]) {
			panic("store: a Batch was changed during Append")
		}
		g.noteRecord(r, at)
		j.noteFormat(r)
		overheadBytes += r.summaryBytes()
		if r.isPosition() {
			j.position = string(r.value)
		}
		if !j.catalog.apply(r, g.place+int64(offset)) {
			j.fail(fmt.Errorf("entry %d was linked from entry %d, which is not live", r.id, r.from))
			return nil
		}
	}
	if !j.options.Scratch {
		g.overheadBytes += overheadBytes
		j.pacing.overheadBytes += overheadBytes
	}
	g.position = j.position
	j.record = record{} // the parsed record would otherwise keep a large buffer alive
	return g
}

func (j *Journal) groupFor(bytes int) *group {
	if n := len(j.groups); n > 0 {
		g := j.groups[n-1]
		if !g.full && g.size()+bytes <= j.groupBytes() {
			return g
		}
	}
	var g *group
	if n := len(j.idle); n > 0 {
		g, j.idle[n-1], j.idle = j.idle[n-1], nil, j.idle[:n-1]
	} else {
		g = new(group)
	}
	*g = group{frameBuffer: g.frameBuffer, place: j.end}
	g.reset()
	j.end += frameHeaderBytes
	j.charge(frameHeaderBytes)
	j.groups = append(j.groups, g)
	return g
}

// dequeue drops the first group, which is committed.
func (j *Journal) dequeue() {
	g := j.groups[0]
	j.groups = slices.Delete(j.groups, 0, 1)
	j.durable += int64(g.size())
	j.durablePosition = g.position
	j.unsynced.Add(-g.batchBytes)
	if len(j.idle) < maxIdleGroups && cap(g.buf) <= 2*j.groupBytes() {
		g.reset() // so that an idle group keeps no large body alive
		j.idle = append(j.idle, g)
	}
}

// pending parses a record that is not yet committed, and returns the first n bytes of its body or all of a shorter
// body. It copies no large body. The caller holds the lock for as long as it uses the record.
func (j *Journal) pending(s slot, r *record, n int) string {
	i := len(j.groups) - 1
	for j.groups[i].place > s.place {
		i--
	}
	g := j.groups[i]
	small, large := g.recordAt(int(s.place-g.place), r)
	if large != "" {
		return large[:min(n, len(large))]
	}
	return string(small[:min(n, len(small))])
}
