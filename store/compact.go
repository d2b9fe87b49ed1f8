package store

import "slices"

// compaction is the copying forward of what still lives in the oldest segment.
type compaction struct {
	survivors []ref // of the segment, still to copy; by place
	remaining int64 // the most that their copies take
	reader    *Reader
	staged    []byte // records read for this step
	copies    Batch
	blocked   bool // there was no space for the copies, so the next try waits for a tick
	targets   []byte
}

// compact takes one step towards emptying the oldest segment, if the log holds too much garbage.
func (j *Journal) compact() (bool, error) {
	u := &j.upkeep
	s, wanted := j.compactable()
	if !wanted {
		return false, nil
	}
	if len(u.survivors) == 0 || u.survivors[0].place < s.startPlace() {
		u.survivors = j.collect(nil, &j.catalog.entries, 0, s.endPlace())
		u.survivors = j.collect(u.survivors, &j.catalog.values, 0, s.endPlace())
		u.remaining = j.copyBytes(u.survivors)
	}
	if !j.mayCopy(s, u.remaining) {
		u.survivors, u.blocked = nil, true
		return false, nil
	}
	step, err := j.stage()
	if len(u.survivors) == 0 {
		u.survivors = nil
	}
	if len(step) == 0 {
		return false, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	// Encoding under the lock makes each copy carry the state of the moment it is appended.
	u.copies.Reset()
	for staged := u.staged; len(step) > 0; {
		n := sharing(step)
		j.restate(step[:n], staged[:step[0].size()])
		staged, step = staged[step[0].size():], step[n:]
	}
	if u.copies.Len() > 0 {
		j.enqueue(&u.copies)
		j.hurry()
	}
	return true, nil
}

// compactable returns the oldest segment if a step should be taken on it now.
func (j *Journal) compactable() (*segment, bool) {
	u := &j.upkeep
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.segments) == 0 || j.closing {
		return nil, false
	}
	s := j.segments[0]
	if s == j.active() {
		// Only a frame finishes a segment, so an idle journal needs an empty one to be rid of a large dead one.
		if s.end > s.limit && len(j.ready) > 0 && len(j.groups) == 0 {
			j.enqueue(new(Batch))
			j.hurry()
		}
		return nil, false
	}
	if s.number < u.emptyBefore || u.blocked || !j.wasteful() {
		return nil, false
	}
	// Copies get up to two thirds of each frame: enough to outrun any load, and no stall for a light one.
	batches := j.unsynced.Load()
	if copies := j.end - j.durable - batches; len(j.groups) > 0 && copies >= j.stepBytes()/4+2*batches {
		u.wakeAt = 0
		return nil, false
	}
	return s, true
}

// wasteful reports whether the log holds enough garbage to be worth copying for.
func (j *Journal) wasteful() bool {
	live := j.catalog.liveBytes
	garbage := j.end - j.segments[0].startPlace() - live
	if j.upkeep.tight {
		// Each copy step leaves a frame header behind, which must not count as a reason to go on.
		return garbage > j.segmentBytes+j.copyOverhead(live)
	}
	var summaries int64
	for _, s := range j.segments {
		summaries += s.summaryBytes
	}
	return garbage-2*j.segmentBytes > max(live-summaries, live/2)
}

func (j *Journal) copyOverhead(live int64) int64 {
	return (live/j.copyStepBytes() + 1) * frameHeaderBytes
}

func (j *Journal) copyStepBytes() int64 { return max(j.stepBytes()/4, minSegmentBytes/4) }

// copyBytes is about the size of the copies of some survivors.
func (j *Journal) copyBytes(survivors []ref) (bytes int64) {
	for len(survivors) > 0 {
		n := sharing(survivors)
		j.mu.Lock()
		bytes += j.catalog.copyBytes(survivors[:n])
		j.mu.Unlock()
		survivors = survivors[n:]
	}
	return bytes
}

// sharing returns how many refs, from the first on, have the same place.
func sharing(refs []ref) int {
	n := 1
	for n < len(refs) && refs[n].place == refs[0].place {
		n++
	}
	return n
}

// stage reads the records of the next few survivors, and returns those survivors.
// One that cannot be read stays where it is, and holds its segment until it is removed.
func (j *Journal) stage() (step []ref, err error) {
	u := &j.upkeep
	u.staged = u.staged[:0]
	var r record
	taken := 0
	for stepBytes := int64(0); taken < len(u.survivors) && stepBytes < j.copyStepBytes(); {
		next := u.survivors[taken:]
		j.mu.Lock()
		copyBytes := j.catalog.copyBytes(next[:sharing(next)])
		p, err := u.reader.unlockAndLoad(next[0].slot, &r)
		if err != nil && taken > 0 {
			break
		}
		if err != nil {
			u.survivors = next[sharing(next):]
			return nil, err
		}
		stepBytes += max(copyBytes, int64(len(p)))
		u.remaining -= copyBytes
		u.staged = append(u.staged, p...)
		taken += sharing(next)
	}
	step, u.survivors = slices.Clip(u.survivors[:taken]), u.survivors[taken:]
	return step, nil
}

// restate encodes a copy of a record, for those of its survivors that still live there.
func (j *Journal) restate(survivors []ref, p []byte) {
	u := &j.upkeep
	var r record
	r.parse(p)
	place, first := survivors[0].place, survivors[0].id
	if r.kind == kindSet {
		if j.catalog.values.find(uint64(place)) != nil {
			u.copies.buf = append(u.copies.buf, p...)
		}
		return
	}
	if u.targets = j.catalog.appendTargets(u.targets[:0], survivors); len(u.targets) > 0 {
		u.copies.copy(first, r.meta, u.targets, p[len(r.head):])
	}
}
