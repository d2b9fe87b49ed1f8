package store

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/wompmq/womp/store/vfs"
)

const windowBytes = 1 << 20

// scanner reads a segment's frames through a window, so that a frame of any
// size takes little memory. After an I/O error, which it keeps in err, the file seems to end.
type scanner struct {
	file   vfs.File
	salt   uint64
	size   int64
	start  int64 // the offset of window
	window []byte
	record record
	err    error
}

func (s *scanner) open(file vfs.File, salt uint64, size int64) {
	*s = scanner{file: file, salt: salt, size: size, window: s.window[:0]}
}

// from returns bytes from offset on: at least n of them, unless the file ends.
// They are valid until the next call.
func (s *scanner) from(offset, n int64) []byte {
	n = min(n, s.size-offset)
	if n <= 0 || s.err != nil {
		return nil
	}
	if offset < s.start || offset+n > s.start+int64(len(s.window)) {
		want := int(min(max(n, windowBytes), s.size-offset))
		s.window = slices.Grow(s.window[:0], want)[:want]
		got, err := s.file.ReadAt(s.window, offset)
		if !errors.Is(err, io.EOF) {
			s.err = err
		}
		s.start, s.window = offset, s.window[:got]
	}
	return s.window[offset-s.start:]
}

func (s *scanner) frameAt(offset int64) (frame, bool) {
	return parseFrame(s.from(offset, frameHeaderBytes), s.salt, offset)
}

// search finds the first frame header at or after offset.
func (s *scanner) search(offset int64) (frame, bool) {
	salt := le.AppendUint64(nil, s.salt)
	for {
		p := s.from(offset, frameHeaderBytes)
		if len(p) < frameHeaderBytes {
			return frame{}, false
		}
		i := bytes.Index(p, salt)
		if i < 0 {
			offset += int64(len(p) - len(salt) + 1)
			continue
		}
		if f, ok := s.frameAt(offset + int64(i)); ok {
			return f, true
		}
		offset += int64(i) + 1
	}
}

// findSalt returns the salt of the first frame that has at least the given number, which skips the old frames of a
// reused file. The checksum of a frame's header confirms the salt in that header.
func (s *scanner) findSalt(number uint64) uint64 {
	for offset := int64(segmentHeaderBytes); ; offset++ {
		p := s.from(offset, frameHeaderBytes)
		if len(p) < frameHeaderBytes {
			return s.salt
		}
		if f, ok := parseFrame(p, le.Uint64(p), offset); ok && f.number >= number {
			return le.Uint64(p)
		}
	}
}

// recordAt parses the record at offset, which must finish by end.
// It is valid until the scanner next reads.
func (s *scanner) recordAt(offset, end int64) (*record, bool) {
	for want := int64(1); ; {
		p := s.from(offset, want)
		p = p[:min(int64(len(p)), end-offset)]
		if s.record.parse(p) {
			return &s.record, offset+int64(s.record.size()) <= end
		}
		if int64(len(p)) < want || int64(len(p)) == end-offset {
			return nil, false
		}
		want = min(2*int64(len(p)), end-offset)
	}
}

// records visits a frame's records, and reports whether they fill it exactly.
func (s *scanner) records(f frame, visit func(offset int64, r *record)) bool {
	for offset := f.offset + frameHeaderBytes; offset < f.end; {
		r, ok := s.recordAt(offset, f.end)
		if !ok {
			return false
		}
		next := offset + int64(r.size())
		visit(offset, r)
		offset = next
	}
	return true
}

// eachPiece visits the bytes between two offsets, and reports whether the file has them all.
func (s *scanner) eachPiece(offset, end int64, visit func(p []byte)) bool {
	for offset < end {
		p := s.from(offset, 1)
		if len(p) == 0 {
			return false
		}
		p = p[:min(int64(len(p)), end-offset)]
		visit(p)
		offset += int64(len(p))
	}
	return true
}

// recordIntact verifies a record's own checksum, if it has one. It invalidates r's slices.
func (s *scanner) recordIntact(offset int64, r *record) bool {
	if !r.hasChecksum() {
		return true
	}
	want, sum := le.Uint32(r.head[1:]), recordChecksum(s.salt, offset, r.head)
	whole := s.eachPiece(offset+int64(len(r.head)), offset+int64(r.size()), func(p []byte) { sum = checksum(sum, p) })
	return whole && sum == want
}

// verify reports whether a frame's heads are intact and, if they are, the
// offsets of the records whose bodies are not.
func (s *scanner) verify(f frame) (heads bool, badBodies []int64) {
	sum := seed(s.salt, f.offset)
	filled := s.records(f, func(offset int64, r *record) {
		sum = checksum(sum, r.head)
		if !s.recordIntact(offset, r) {
			badBodies = append(badBodies, offset)
		}
	})
	if !filled || sum != f.heads {
		return false, nil
	}
	return true, badBodies
}

func (s *scanner) intact(f frame) bool {
	heads, badBodies := s.verify(f)
	return heads && len(badBodies) == 0
}
