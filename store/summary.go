package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

// A summary is what a start needs of a finished segment:
//
//	| "WOMP-SUM" | salt 8 | first frame 8 | next frame 8 | end 8 | gap n | head | gap n | head | … | checksum 4 |
//
// where a gap is the bytes between a record and the one before it. It is never
// synced: one that is absent or fails its checksum is made again.
const (
	summaryMagic       = "WOMP-SUM"
	summaryHeaderBytes = 40
)

// summaryBytes is about what r takes in a summary.
func (r *record) summaryBytes() int64 { return int64(1 + len(r.head)) }

// summary is an encoded summary. Its buffer is reused from one segment to the next.
type summary struct {
	buf []byte
}

func (m *summary) salt() uint64       { return le.Uint64(m.buf[8:]) }
func (m *summary) firstFrame() uint64 { return le.Uint64(m.buf[16:]) }
func (m *summary) nextFrame() uint64  { return le.Uint64(m.buf[24:]) }
func (m *summary) end() int64         { return int64(le.Uint64(m.buf[32:])) }

// load reads the summary of s, and reports whether there is a good one.
func (m *summary) load(d directory, s *segment) bool { return m.read(d, s) && m.salt() == s.salt }

// read is load for a segment whose salt is not known.
func (m *summary) read(d directory, s *segment) bool {
	file, err := d.Open(s.summaryName())
	if err != nil {
		return false
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil || size < summaryHeaderBytes+4 || size > maxBatchBytes {
		return false
	}
	m.buf = slices.Grow(m.buf[:0], int(size))[:size]
	if n, _ := file.ReadAt(m.buf, 0); n < len(m.buf) {
		return false
	}
	body, sum := m.buf[:size-4], le.Uint32(m.buf[size-4:])
	return bytes.HasPrefix(body, []byte(summaryMagic)) && checksum(0, body) == sum
}

func (m *summary) records(visit func(offset int64, r *record)) {
	var r record
	offset := int64(0)
	for p := m.buf[summaryHeaderBytes : len(m.buf)-4]; len(p) > 0; p = p[len(r.head):] {
		gap, n := binary.Uvarint(p)
		p = p[max(n, 0):]
		if !r.parse(p) {
			return
		}
		offset += int64(gap)
		visit(offset, &r)
		offset += int64(r.size())
	}
}

// build summarises a segment whose frames end at end, and verifies all of them.
func (m *summary) build(d directory, s *segment, end int64, scan *scanner) error {
	p := append(m.buf[:0], summaryMagic...)
	p = le.AppendUint64(le.AppendUint64(p, s.salt), s.firstFrame)
	p = le.AppendUint64(le.AppendUint64(p, 0), uint64(end))
	number, last := s.firstFrame, int64(0)
	for offset := int64(segmentHeaderBytes); offset < end; number++ {
		f, ok := scan.frameAt(offset)
		sum, bodies := seed(s.salt, offset), true
		ok = ok && f.number == number && f.end <= end && scan.records(f, func(at int64, r *record) {
			p = append(binary.AppendUvarint(p, uint64(at-last)), r.head...)
			sum, last = checksum(sum, r.head), at+int64(r.size())
			bodies = scan.recordIntact(at, r) && bodies
		})
		if scan.err != nil {
			return scan.err
		}
		if !ok || !bodies || sum != f.heads {
			return d.damage(s.name(), offset, causeFrame)
		}
		offset = f.end
	}
	le.PutUint64(p[24:], number)
	m.buf = le.AppendUint32(p, checksum(0, p))
	return nil
}

func (m *summary) save(d directory, s *segment) error {
	file, err := d.Create(s.summaryName())
	if err != nil {
		return err
	}
	_, err = file.WriteAt(m.buf, 0)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = d.Remove(s.summaryName()) // if it stays, it fails its checksum
	}
	return err
}
