package store

import "sync/atomic"

// Segments leave oldest first, so compaction may have to copy the whole backlog before it frees a byte, and the
// log grows meanwhile. It therefore begins when the waste is two thirds of the backlog, and from there on each
// appended byte owes copying, at a rate that rises with the waste:
//
//	copied bytes     8 |                 /----
//	for each           |               /
//	appended byte    0 |_____________/
//	                   0            2/3    1    waste / backlog
//
// The area under the slope equals the backlog, so one pass over the log ends before the waste equals the backlog.
// Writers are asked to wait only while compaction is half a segment behind what they owe.
const (
	maxCopyRate = 8
	// copyRateSlope makes the rate reach maxCopyRate over a quarter of the backlog.
	copyRateSlope = 4 * maxCopyRate
	// startSegments of waste are allowed on top, since the ends of the log hold that much in a queue that only flows.
	startSegments = 2
	// slopeSegments are added to the backlog under the slope, so that a small backlog gives compaction time too.
	slopeSegments = 8
	// summaryBytesPerEntry is the share of the summaries that counts as a live entry's own, and not as waste.
	summaryBytesPerEntry = 32
)

// pacing keeps compaction in step with the writers. The journal's lock guards what is not atomic.
type pacing struct {
	overheadBytes int64 // the sum of the overheadBytes of the segments and the groups
	debt          int64 // the bytes that compaction should have copied by now, and has not
	suspended     bool  // compaction cannot go on, so waiting for it would be in vain

	lagging  atomic.Bool
	caughtUp atomic.Bool // lagging has ended, and OnCommit is yet to say so
}

// Lagging reports whether compaction has fallen behind the writers. The journal takes batches all the same,
// but its size is bounded only if the caller appends no new messages meanwhile. OnCommit is called when the lag ends.
func (j *Journal) Lagging() bool { return j.pacing.lagging.Load() }

// garbageBytes is the part of the log that is not live. The caller holds the lock.
func (j *Journal) garbageBytes() int64 {
	return j.end - j.segments[0].startPlace() - j.catalog.liveBytes
}

// backlogBytes is the most that compaction copies in one pass over the log. The caller holds the lock.
func (j *Journal) backlogBytes() int64 { return j.catalog.liveBytes + j.catalog.growthBytes() }

// excessBytes is by how much the waste is past the point where compaction begins. The waste is the garbage, and
// the overhead that would go with the garbage. The caller holds the lock.
func (j *Journal) excessBytes() int64 {
	if len(j.segments) == 0 {
		return 0
	}
	c, garbage := &j.catalog, j.garbageBytes()
	overhead := j.pacing.overheadBytes - c.valueBytes - summaryBytesPerEntry*int64(c.entries.count)
	return garbage + min(max(overhead, 0), garbage) - startSegments*j.segmentBytes - j.backlogBytes()*2/3
}

// addDebt notes that a writer has appended what will take that many bytes of the disk. The caller holds the lock.
func (j *Journal) addDebt(bytes int64) {
	p, excess := &j.pacing, j.excessBytes()
	if excess <= 0 || p.suspended {
		return
	}
	rate := copyRateSlope * float64(excess) / float64(j.backlogBytes()+slopeSegments*j.segmentBytes)
	p.debt += int64(min(rate, maxCopyRate) * float64(bytes))
	if p.debt > j.maxDebt() && !p.lagging.Load() {
		p.lagging.Store(true)
		signal(j.maintenanceWake)
	}
}

func (j *Journal) maxDebt() int64 { return j.segmentBytes / 2 }

// updateLag follows each step of maintenance, and lets the writers go on if compaction has caught up or is stuck.
func (j *Journal) updateLag(failed bool) {
	p := &j.pacing
	j.mu.Lock()
	defer j.mu.Unlock()
	// Without room, a writer must be told so rather than kept waiting.
	p.suspended = failed || j.maintenance.blocked || j.Room() == 0 || j.err != nil
	if p.suspended || j.excessBytes() <= 0 {
		p.debt = 0
	}
	switch {
	case p.debt > j.maxDebt():
		j.hurry() // a segment is retired only when the removals that emptied it are synced
	case p.lagging.Load():
		p.lagging.Store(false)
		p.caughtUp.Store(true)
		signal(j.commitWake)
	}
}
