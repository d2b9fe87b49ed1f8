package store

import "slices"

// lockedCopies is about the most entries and values that compaction copies without releasing the lock.
const lockedCopies = 512

// compaction is the state of copying the oldest segment's live records to the end of the log.
type compaction struct {
	survivors []ref // the segment's live slots that are still to be copied, sorted by place
	remaining int64 // the most bytes that the copies of the survivors take
	reader    *Reader
	staged    encoding // records read for this step
	copies    Batch
	blocked   bool // there was no space for the copies, so the next try waits for a tick
	targets   []byte
}

// compact takes one step towards emptying the oldest segment, if the log holds too much garbage.
func (j *Journal) compact() (bool, error) {
	work := &j.maintenance
	s, wanted := j.compactable()
	if !wanted {
		return false, nil
	}
	if len(work.survivors) == 0 || work.survivors[0].place < s.startPlace() {
		work.survivors = j.collect(nil, &j.catalog.entries, 0, s.endPlace())
		work.survivors = j.collect(work.survivors, &j.catalog.values, 0, s.endPlace())
		work.remaining = j.copyBytes(work.survivors)
	}
	if !j.mayCopy(s, work.remaining) {
		work.survivors, work.blocked = nil, true
		return false, nil
	}
	step, err := j.readSurvivors()
	if len(work.survivors) == 0 {
		work.survivors = nil
	}
	if len(step) == 0 {
		return false, err
	}
	j.appendCopies(step)
	return true, nil
}

// appendCopies appends copies of the staged records, which belong to the survivors in step.
// Encoding under the lock makes each copy carry the state of the moment it is appended.
func (j *Journal) appendCopies(step []ref) {
	work := &j.maintenance
	j.mu.Lock()
	defer j.mu.Unlock()
	for offset := 0; ; j.yieldLock() {
		for copied := 0; len(step) > 0 && copied < lockedCopies; {
			n := countSamePlace(step)
			j.encodeCopy(step[:n], offset)
			offset, copied, step = offset+step[0].size(), copied+n, step[n:]
		}
		if work.copies.Len() > 0 {
			j.enqueue(&work.copies)
			j.pacing.debt = max(0, j.pacing.debt-int64(work.copies.Len()))
			work.copies.Reset()
		}
		if len(step) == 0 {
			break
		}
	}
	work.staged.reset()
	j.hurry()
}

// compactable returns the oldest segment if a step should be taken on it now.
func (j *Journal) compactable() (*segment, bool) {
	work := &j.maintenance
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.segments) == 0 || j.closing {
		return nil, false
	}
	s := j.segments[0]
	if s == j.active() {
		// Only a new frame starts the next segment, so an idle journal writes an empty frame to be able to retire
		// an oversized segment.
		if s.end > s.limit && len(j.ready) > 0 && len(j.groups) == 0 {
			j.enqueue(new(Batch))
			j.hurry()
		}
		return nil, false
	}
	if s.number < work.emptyBefore || work.blocked || !j.worthCompacting() {
		return nil, false
	}
	// Copies may take two thirds of each frame, which does not stall a light load, and more while they are in debt.
	batches := j.unsynced.Load()
	allowed := j.stepBytes()/4 + 2*batches + min(j.pacing.debt, int64(j.groupBytes()))
	if copies := j.end - j.durable - batches; len(j.groups) > 0 && copies >= allowed {
		work.wakeAt = 0
		return nil, false
	}
	return s, true
}

// worthCompacting reports whether the log holds enough garbage to be worth copying for.
func (j *Journal) worthCompacting() bool {
	if j.maintenance.lowOnSpace {
		// Each copy step leaves a frame header behind, which must not count as a reason to go on.
		return j.garbageBytes() > j.segmentBytes+j.copyOverhead(j.catalog.liveBytes)
	}
	return j.excessBytes() > 0
}

func (j *Journal) copyOverhead(live int64) int64 {
	return (live/j.copyStepBytes() + 1) * frameHeaderBytes
}

func (j *Journal) copyStepBytes() int64 { return max(j.stepBytes()/4, minSegmentBytes/4) }

// copyBytes is about the size of the copies of some survivors.
func (j *Journal) copyBytes(survivors []ref) (bytes int64) {
	for len(survivors) > 0 {
		n := countSamePlace(survivors)
		j.mu.Lock()
		bytes += j.catalog.copyBytes(survivors[:n])
		j.mu.Unlock()
		survivors = survivors[n:]
	}
	return bytes
}

// countSamePlace returns how many refs, from the first on, have the same place.
func countSamePlace(refs []ref) int {
	n := 1
	for n < len(refs) && refs[n].place == refs[0].place {
		n++
	}
	return n
}

// readSurvivors reads the records of the next few survivors, and returns those survivors. A record that cannot be
// read is not copied, and keeps its segment on the disk until its entries are removed.
func (j *Journal) readSurvivors() (step []ref, err error) {
	work := &j.maintenance
	var r record
	taken := 0
	for stepBytes := int64(0); taken < len(work.survivors) && stepBytes < j.copyStepBytes(); {
		next := work.survivors[taken:]
		j.mu.Lock()
		copyBytes := j.catalog.copyBytes(next[:countSamePlace(next)])
		p, err := work.reader.unlockAndLoad(next[0].slot, &r)
		if err != nil && taken > 0 {
			break
		}
		if err != nil {
			work.survivors = next[countSamePlace(next):]
			return nil, err
		}
		stepBytes += max(copyBytes, int64(len(p)))
		work.remaining -= copyBytes
		work.staged.addWhole(p)
		taken += countSamePlace(next)
	}
	step, work.survivors = slices.Clip(work.survivors[:taken]), work.survivors[taken:]
	return step, nil
}

// encodeCopy encodes a copy of the staged record at offset, for the survivors that still live in that record.
func (j *Journal) encodeCopy(survivors []ref, offset int) {
	work := &j.maintenance
	var r record
	small, large := work.staged.recordAt(offset, &r)
	place, first := survivors[0].place, survivors[0].id
	if r.kind == kindSet {
		if j.catalog.values.find(uint64(place)) != nil {
			work.copies.buf = append(work.copies.buf, r.head...)
		}
		return
	}
	work.targets = j.catalog.appendTargets(work.targets[:0], survivors)
	if len(work.targets) > 0 {
		work.copies.copy(first, r.meta, work.targets, small, large)
	}
}
