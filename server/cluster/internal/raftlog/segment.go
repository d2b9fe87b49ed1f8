package raftlog

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"

	"github.com/wompmq/womp/store/vfs"
)

// A segment is
//
//	| "WOMP-LOG" | number 8 | salt 8 | index of the first entry 8 | checksum 4 | record | record | …
//
// and may end in zeros, which are space that is allocated ahead.
const (
	segmentMagic       = "WOMP-LOG"
	segmentHeaderBytes = 36
	segmentSuffix      = ".log"
)

type segment struct {
	number, salt uint64
	file         vfs.File
	allocated    int64 // the size of the file

	first uint64
	// offsets has the offset of each entry from first on, and then the offset after the last entry.
	offsets []int64
}

func segmentName(number uint64) string { return fmt.Sprintf("%010d%s", number, segmentSuffix) }

func (s *segment) name() string { return segmentName(s.number) }

// next is the index that follows the segment's last entry.
func (s *segment) next() uint64 { return s.first + uint64(len(s.offsets)) - 1 }

func (s *segment) end() int64 { return s.offsets[len(s.offsets)-1] }

// offsetOf returns where an entry begins, or the nearer end of the records if the segment lacks the entry.
func (s *segment) offsetOf(index uint64) int64 {
	return s.offsets[min(max(index, s.first), s.next())-s.first]
}

func (s *segment) header() []byte {
	p := le.AppendUint64(le.AppendUint64(le.AppendUint64([]byte(segmentMagic), s.number), s.salt), s.first)
	return le.AppendUint32(p, crc32.Checksum(p, castagnoli))
}

// parseHeader learns the salt and the first index, and reports whether content begins with this segment's header.
func (s *segment) parseHeader(content []byte) bool {
	if len(content) < segmentHeaderBytes {
		return false
	}
	s.salt, s.first = le.Uint64(content[16:]), le.Uint64(content[24:])
	return bytes.HasPrefix(content, s.header())
}

func (d directory) createSegment(number, first uint64) (s *segment, err error) {
	s = &segment{number: number, salt: rand.Uint64(), allocated: segmentHeaderBytes, first: first, offsets: []int64{segmentHeaderBytes}}
	s.file, err = d.create(s.name(), s.header())
	return s, err
}

// allocate extends the file ahead of the writes, which makes their syncs quicker. On a full disk it does nothing.
func (s *segment) allocate(size int64) {
	if size > s.allocated && s.file.Resize(size) == nil {
		s.allocated = size
	}
}

// truncate cuts the file for good, so that no power loss brings old records back behind new ones.
func (s *segment) truncate(size int64) error {
	if err := s.file.Resize(size); err != nil {
		return err
	}
	s.allocated = size
	return syncOnce(s.file)
}

// nextRecord returns the first whole record at or after an offset. The offset is -1 if there is none.
func (s *segment) nextRecord(content []byte, offset int64) (record, int64) {
	var salt [8]byte
	le.PutUint64(salt[:], s.salt)
	for ; ; offset++ {
		skipped := bytes.Index(content[offset:], salt[:])
		if skipped < 0 {
			return record{}, -1
		}
		offset += int64(skipped)
		if r, ok := parseRecord(content[offset:], s.salt); ok {
			return r, offset
		}
	}
}
