package store

import (
	"math"
	"slices"
)

// retirement is the state of removing the oldest segments, once nothing in them is live.
type retirement struct {
	emptyBefore uint64     // segments below this number are empty,
	emptyAt     int64      // as of this place
	retired     []*segment // out of the manifest, and not yet gone from the disk
	hasSpare    bool
}

// retire takes empty segments out of the manifest.
func (j *Journal) retire() (bool, error) {
	work := &j.maintenance
	count, first := j.retirable()
	if count == 0 {
		return false, nil
	}
	if err := j.saveManifest(func(m *manifest) { m.first, m.firstFrame = first.number, first.firstFrame }); err != nil {
		return false, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	work.retired = append(work.retired, j.segments[:count]...)
	tookLargest := false
	for _, s := range j.segments[:count] {
		j.pacing.overheadBytes -= s.overheadBytes
		tookLargest = tookLargest || s.end == j.largestEnd
	}
	j.segments = slices.Delete(j.segments, 0, count)
	if tookLargest {
		j.findLargestEnd()
	}
	return true, nil
}

// retirable returns how many segments may be retired now, and the first segment that stays.
func (j *Journal) retirable() (int, *segment) {
	work := &j.maintenance
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.segments) == 0 {
		return 0, nil
	}
	oldest := j.segments[0].number
	if work.emptyBefore <= oldest {
		count := 0
		for count < len(j.segments)-1 && !j.anyLiveBefore(j.segments[count].endPlace()) {
			count++
		}
		work.emptyBefore, work.emptyAt = oldest+uint64(count), j.end
	}
	count := int(work.emptyBefore - oldest)
	// The copies and removals that emptied a segment must be synced before it is retired. Otherwise a crash could
	// lose both a transaction's output and its input. A scratch journal does not wait: it outlives no crash, and
	// on a full disk it needs the segment's space to write those records.
	if count > 0 && j.durable < work.emptyAt && !j.options.Scratch {
		work.wakeAt = min(work.wakeAt, work.emptyAt)
		return 0, nil
	}
	return count, j.segments[count]
}

// anyLiveBefore reports whether something may still live before place. The caller holds the lock, which a long search
// releases now and then.
func (j *Journal) anyLiveBefore(place int64) bool {
	c := &j.catalog
	c.oldestLinked = math.MaxInt64
	for _, x := range []*index{&c.entries, &c.values} {
		found, cursor, more := x.anyBefore(place, 0)
		for more {
			j.yieldLock()
			found, cursor, more = x.anyBefore(place, cursor)
		}
		if found {
			return true
		}
	}
	// Only a link gives an old place to a new id, which may lie in the part of the index that was already searched.
	return c.oldestLinked < place
}

// deleteRetired deletes, or keeps as the spare, one retired segment that nobody is reading.
func (j *Journal) deleteRetired() (bool, error) {
	work := &j.maintenance
	if work.hasSpare && work.lowOnSpace {
		work.hasSpare = false
		return true, j.dir.discard(spareName)
	}
	j.mu.Lock()
	i := slices.IndexFunc(work.retired, func(s *segment) bool { return s.pins == 0 })
	j.mu.Unlock()
	if i < 0 {
		return false, nil
	}
	s := work.retired[i]
	s.close()
	if err := j.dir.discard(s.summaryName()); err != nil {
		return false, err
	}
	reusable := !work.lowOnSpace && !j.options.Scratch && s.end >= j.segmentBytes/2 && s.end <= j.segmentBytes*3/2
	if reusable && !work.hasSpare && j.dir.Rename(s.name(), spareName) == nil {
		work.hasSpare = true
	} else if err := j.dir.discard(s.name()); err != nil {
		return false, err
	}
	work.retired = slices.Delete(work.retired, i, i+1)
	j.adjustReserve(false)
	return true, nil
}
