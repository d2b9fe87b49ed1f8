package store

import (
	"sync"

	"github.com/wompmq/womp/store/vfs"
)

// A sync of a write inside a file's written blocks changes no metadata, and so
// takes half as long. For larger frames the gain is less than the cost of writing twice.
const maxPrewrittenFrameBytes = 64 << 10

var zeros = sync.OnceValue(func() []byte { return make([]byte, 16<<10) })

// preparation is the state of creating the next segment before it is needed.
type preparation struct {
	preparing *segment
	filled    int64 // the size of its file
	finished  bool  // it is synced, and waits only for the manifest
}

// prepare takes one step towards a ready segment, if one is wanted.
func (j *Journal) prepare() (bool, error) {
	work := &j.maintenance
	limit, prewrite, wanted := j.nextSegment()
	if work.preparing == nil {
		if !wanted {
			return false, nil
		}
		return true, j.beginSegment(limit)
	}
	s := work.preparing
	if prewrite && !work.finished && work.filled < s.limit {
		return true, j.prewrite(s)
	}
	if !work.finished {
		if err := syncOnce(s.file); err != nil {
			return false, err
		}
		if err := syncOnce(j.dir); err != nil {
			return false, err
		}
		work.finished = true
	}
	if err := j.saveManifest(func(m *manifest) { m.last = s.number }); err != nil {
		return false, err
	}
	work.preparation = preparation{}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.ready = append(j.ready, s)
	signal(j.commitWake)
	return true, nil
}

// nextSegment says what the next segment should be like, and whether it is time to make it.
func (j *Journal) nextSegment() (limit int64, prewrite, wanted bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	prewrite = !j.options.Scratch && !j.maintenance.lowOnSpace
	s := j.active()
	if s == nil {
		if j.options.Scratch {
			return j.segmentBytes, false, len(j.ready) == 0 && len(j.groups) > 0
		}
		return min(firstSegmentBytes, j.segmentBytes), prewrite, len(j.ready) == 0
	}
	smallFrames := s.end < maxPrewrittenFrameBytes*int64(j.nextFrame-s.firstFrame)
	limit = min(4*max(s.limit, s.end), j.segmentBytes)
	return limit, prewrite && smallFrames && s.end < s.limit, len(j.ready) == 0 && s.end >= s.limit/2
}

func (j *Journal) beginSegment(limit int64) error {
	work := &j.maintenance
	if j.dir.Dir == nil {
		if err := j.openScratch(); err != nil {
			j.room.Store(0)
			return err
		}
		limit = j.segmentBytes
	}
	s := &segment{number: work.manifest.last + 1, salt: randomNumber(), end: segmentHeaderBytes, limit: limit}
	err := j.withReserve(func() (err error) {
		s.close()
		s.file, err = j.segmentFile(s.name())
		if err != nil {
			return err
		}
		return writeAt(s.file, s.header(work.manifest.journal), 0)
	})
	if err == nil {
		work.filled, err = s.file.Size()
	}
	if err == nil && work.filled > limit {
		work.filled, err = limit, s.file.Resize(limit) // the spare comes from a segment that grew past its limit
	}
	if err != nil {
		s.close()
		return err
	}
	work.preparing = s
	return nil
}

// segmentFile creates a segment's file, or reuses the spare. The spare's old frames are harmless, because they
// have another salt.
func (j *Journal) segmentFile(name string) (vfs.File, error) {
	if work := &j.maintenance; work.hasSpare {
		work.hasSpare = false
		if j.dir.Rename(spareName, name) == nil {
			return j.dir.Open(name)
		}
	}
	return j.dir.Create(name)
}

// prewrite fills the next part of a segment with zeros. It syncs each part, so that no commit waits behind a long
// sync. Its writes are small because Linux caches a large write as one large page, which then makes every small
// write to that page slow.
func (j *Journal) prewrite(s *segment) error {
	work := &j.maintenance
	for end := min(work.filled+max(j.stepBytes(), minSegmentBytes), s.limit); work.filled < end; {
		p := zeros()
		p = p[:min(int64(len(p))-work.filled%int64(len(p)), end-work.filled)]
		if err := writeAt(s.file, p, work.filled); err != nil {
			work.filled = s.limit // the segment works without the zeros, only more slowly
			break
		}
		work.filled += int64(len(p))
	}
	return syncOnce(s.file)
}
