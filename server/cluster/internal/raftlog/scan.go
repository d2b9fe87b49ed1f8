package raftlog

import (
	"errors"
	"io/fs"
	"slices"
)

// A scan is what reading all of a log's segments has found.
type scan struct {
	dir directory
	// segments hold the entries that follow the last damage. Their files are open.
	segments []*segment
	damage   []*DamageError
	// lastWrite is the index at which the last write began.
	lastWrite uint64
	// pending is damage whose extent the next readable segment will show.
	pending *DamageError
}

func isMissing(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// scanSegments verifies every record, and changes nothing. The caller closes the segments.
func (d directory) scanSegments(st state) (*scan, error) {
	sc := &scan{dir: d}
	for number := st.FirstSegment; number < st.NextSegment; number++ {
		if err := sc.readSegment(number, number+1 == st.NextSegment); err != nil {
			closeSegments(sc.segments)
			return nil, err
		}
	}
	if sc.pending != nil {
		sc.damage = append(sc.damage, sc.pending) // nothing tells how many entries the last segment had
	} else if n := len(sc.segments); n > 0 && sc.segments[n-1].next() <= st.Synced {
		sc.unreadable(sc.segments[n-1], st.Synced)
	}
	sc.damage = slices.DeleteFunc(sc.damage, func(e *DamageError) bool { return e.Harmless(st.First) }) // ignore damage to deleted entries
	return sc, nil
}

func (sc *scan) readSegment(number uint64, isLast bool) (err error) {
	s := &segment{number: number, offsets: []int64{segmentHeaderBytes}}
	s.file, err = sc.dir.Open(s.name())
	if isMissing(err) {
		sc.skipSegment(s, "the file is missing")
		return nil
	}
	if err != nil {
		return err
	}
	content, err := readAll(s.file)
	if err != nil {
		s.file.Close()
		return err
	}
	if !s.parseHeader(content) {
		s.file.Close()
		sc.skipSegment(s, "its header fails its checksum")
		return nil
	}
	s.allocated = int64(len(content))
	sc.addSegment(s)
	sc.readRecords(s, content, isLast)
	return nil
}

func (sc *scan) skipSegment(s *segment, cause string) {
	if sc.pending == nil {
		sc.pending = sc.dir.damage(s.name(), 0, "%s", cause)
	}
}

// addSegment checks that s begins where the segment before it ends.
func (sc *scan) addSegment(s *segment) {
	known := len(sc.damage)
	if sc.pending != nil {
		sc.pending.Through = s.first - 1
		sc.damage, sc.pending = append(sc.damage, sc.pending), nil
	} else if n := len(sc.segments); n > 0 && sc.segments[n-1].next() != s.first {
		sc.unreadable(sc.segments[n-1], s.first-1)
	}
	if len(sc.damage) > known {
		sc.dropSegments(len(sc.segments))
	}
	sc.segments = append(sc.segments, s)
}

func (sc *scan) dropSegments(count int) {
	closeSegments(sc.segments[:count])
	sc.segments = sc.segments[count:]
}

// readRecords stops at a torn write, and goes on past damage.
func (sc *scan) readRecords(s *segment, content []byte, isLast bool) {
	for from := s.end(); ; {
		r, offset := s.nextRecord(content, from)
		if offset < 0 {
			return
		}
		from = offset + r.size()
		if offset != s.end() || r.index != s.next() {
			if isLast && r.write <= s.next() {
				continue // it was written together with the unreadable record, so it proves no sync
			}
			sc.unreadable(s, r.index-1)
			sc.dropSegments(len(sc.segments) - 1)
			s.first, s.offsets = r.index, []int64{offset}
		}
		s.offsets, sc.lastWrite = append(s.offsets, from), r.write
	}
}

// unreadable notes that the entries which should follow those in s are damaged, up to the entry through.
func (sc *scan) unreadable(s *segment, through uint64) {
	sc.damage = append(sc.damage, sc.dir.damage(s.name(), through,
		"entry %d, at offset %d, was synced and now fails its checksum or is gone", s.next(), s.end()))
}
