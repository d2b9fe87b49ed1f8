package store

import "slices"

// retirement is the leaving of the oldest segments, once nothing lives in them.
type retirement struct {
	emptyBefore uint64     // segments below this number are empty,
	emptyAt     int64      // as of this place
	retired     []*segment // out of the manifest, and not yet gone from the disk
	hasSpare    bool
}

// retire takes empty segments out of the manifest.
func (j *Journal) retire() (bool, error) {
	u := &j.upkeep
	count, first := j.retirable()
	if count == 0 {
		return false, nil
	}
	if err := j.saveManifest(func(m *manifest) { m.first, m.firstFrame = first.number, first.firstFrame }); err != nil {
		return false, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	u.retired = append(u.retired, j.segments[:count]...)
	j.segments = slices.Delete(j.segments, 0, count)
	return true, nil
}

// retirable returns how many segments may leave now, and the one after them.
func (j *Journal) retirable() (int, *segment) {
	u := &j.upkeep
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.segments) == 0 {
		return 0, nil
	}
	oldest := j.segments[0].number
	if u.emptyBefore <= oldest {
		count := 0
		for count < len(j.segments)-1 && !j.catalog.anyBefore(j.segments[count].endPlace()) {
			count++
		}
		u.emptyBefore, u.emptyAt = oldest+uint64(count), j.end
	}
	count := int(u.emptyBefore - oldest)
	// The copies and removals that emptied a segment must be synced before it goes:
	// otherwise a crash could lose a transaction's output and its input too.
	// Scratch outlives no crash, and on a full disk this is what lets them be written.
	if count > 0 && j.durable < u.emptyAt && !j.options.Scratch {
		u.wakeAt = min(u.wakeAt, u.emptyAt)
		return 0, nil
	}
	return count, j.segments[count]
}

// dispose deletes, or keeps as the spare, one retired segment that nobody is reading.
func (j *Journal) dispose() (bool, error) {
	u := &j.upkeep
	if u.hasSpare && u.tight {
		u.hasSpare = false
		return true, j.dir.discard(spareName)
	}
	j.mu.Lock()
	i := slices.IndexFunc(u.retired, func(s *segment) bool { return s.pins == 0 })
	j.mu.Unlock()
	if i < 0 {
		return false, nil
	}
	s := u.retired[i]
	s.close()
	if err := j.dir.discard(s.summaryName()); err != nil {
		return false, err
	}
	reusable := !u.tight && !j.options.Scratch && s.end >= j.segmentBytes/2 && s.end <= j.segmentBytes*3/2
	if reusable && !u.hasSpare && j.dir.Rename(s.name(), spareName) == nil {
		u.hasSpare = true
	} else if err := j.dir.discard(s.name()); err != nil {
		return false, err
	}
	u.retired = slices.Delete(u.retired, i, i+1)
	j.keepReserve(false)
	return true, nil
}
