package store

import (
	"bytes"
	"errors"
	"io"
	"sort"

	"github.com/wompmq/womp/store/vfs"
)

// A segment begins with
//
//	| "WOMP-SEG" | layout 4 | journal 8 | number 8 | salt 8 | checksum 4 |
//
// The layout is that of the header and the frames. It stays when the journal's [Format] is raised.
const (
	segmentMagic       = "WOMP-SEG"
	segmentLayout      = 1
	segmentHeaderBytes = 40
)

// Only this many segments stay open; the others are opened for each read.
const maxOpenSegments = 256

// segment is one file of the log. The journal's lock guards what changes.
type segment struct {
	number, salt uint64
	firstFrame   uint64
	base         int64 // a place in this segment is base plus an offset
	end          int64 // the offset after the last committed frame
	limit        int64 // the size at which the next segment takes over

	file vfs.File // nil while it is closed to save descriptors
	pins int      // readers and snapshots; the file stays as it is while there are any

	// overheadBytes is about what the segment takes beside its frames: a summary, whether or not that is written
	// yet, and the unused end of the file.
	overheadBytes int64

	summaryBytes int64 // 0 if the segment has no summary
	skipSummary  bool  // the segment gets no summary, because building one met damage or found no room
}

func (s *segment) name() string { return numberedName(s.number, segmentSuffix) }

func (s *segment) summaryName() string { return numberedName(s.number, summarySuffix) }

func (s *segment) startPlace() int64 { return s.base + segmentHeaderBytes }

func (s *segment) endPlace() int64 { return s.base + s.end }

// paddingBytes is the most by which the file of a finished segment is longer than its frames.
func (s *segment) paddingBytes() int64 { return min(max(s.limit-s.end, 0), s.limit/16) }

// follow puts s after previous, which may be nil.
func (s *segment) follow(previous *segment) {
	if previous != nil {
		s.base = previous.endPlace() - segmentHeaderBytes
	}
}

func (s *segment) header(journal uint64) []byte {
	p := le.AppendUint32([]byte(segmentMagic), segmentLayout)
	p = le.AppendUint64(le.AppendUint64(le.AppendUint64(p, journal), s.number), s.salt)
	return le.AppendUint32(p, checksum(0, p))
}

// readHeader learns the salt, and returns the journal that the header names
// and whether it is a good header for this segment.
func (s *segment) readHeader() (journal uint64, ok bool, err error) {
	p := make([]byte, segmentHeaderBytes)
	if _, err := s.file.ReadAt(p, 0); err != nil && !errors.Is(err, io.EOF) {
		return 0, false, err
	}
	journal, s.salt = le.Uint64(p[12:]), le.Uint64(p[28:])
	return journal, bytes.Equal(p, s.header(journal)), nil
}

func (s *segment) close() {
	if s.file != nil {
		s.file.Close() // whatever matters in it was synced
		s.file = nil
	}
}

// segmentAt returns the segment that holds a committed place.
func (j *Journal) segmentAt(place int64) *segment {
	return j.segments[sort.Search(len(j.segments), func(i int) bool { return j.segments[i].endPlace() > place })]
}

// acquireFile returns a segment's file, and a function to call when done with it. The segment must be pinned by
// the caller, or otherwise safe from being retired.
func (j *Journal) acquireFile(s *segment) (file vfs.File, done func(), err error) {
	j.mu.Lock()
	file, dir := s.file, j.dir
	s.pins++
	j.mu.Unlock()
	if file != nil {
		return file, func() { j.unpin(s) }, nil
	}
	file, err = dir.Open(s.name())
	if err != nil {
		j.unpin(s)
		return nil, nil, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if s.file == nil && j.keepsOpen(s) {
		s.file = file
		return file, func() { j.unpin(s) }, nil
	}
	return file, func() { file.Close(); j.unpin(s) }, nil
}

// keepsOpen reports whether the file of s should stay open. The oldest segments do, because a backlog is read from
// them.
func (j *Journal) keepsOpen(s *segment) bool {
	return !j.closed && s.number < j.segments[0].number+maxOpenSegments
}

func (j *Journal) unpin(s *segment) {
	j.mu.Lock()
	defer j.mu.Unlock()
	s.pins--
	j.closeIfUnwanted(s)
}

func (j *Journal) closeIfUnwanted(s *segment) {
	if s.pins == 0 && !j.keepsOpen(s) && (j.closed || s != j.active()) {
		s.close()
	}
}
