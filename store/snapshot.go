package store

import (
	"errors"
	"fmt"
	"io"
)

// A snapshot is the log's frames, as they lie in their segments:
//
//	| "WOMP-SNP" | format 4 | segments 8 | first frame 8 | next frame 8 | checksum 4 | segment | segment | …
//
// where a segment is
//
//	| salt 8 | end 8 | frames |
//
// The frames keep their checksums, which cover the salt and the end as well.
const (
	snapshotMagic       = "WOMP-SNP"
	snapshotHeaderBytes = 40
	partHeaderBytes     = 16
)

type snapshotHeader struct {
	format                          Format
	segments, firstFrame, nextFrame uint64
}

func (h snapshotHeader) encode() []byte {
	p := le.AppendUint32([]byte(snapshotMagic), uint32(h.format))
	p = le.AppendUint64(le.AppendUint64(le.AppendUint64(p, h.segments), h.firstFrame), h.nextFrame)
	return le.AppendUint32(p, checksum(0, p))
}

// Snapshot is the journal at one moment, as a stream that [Restore] reads.
// It holds no bodies in memory, and the journal goes on meanwhile; but the
// segments that it has yet to read stay on the disk. It is for one goroutine at a time.
type Snapshot struct {
	j        *Journal
	position string
	size     int64
	header   []byte // to be read before any more frames
	parts    []part // each pins its segment
	closed   bool
}

// part is what is left to read of a segment.
type part struct {
	segment     *segment
	offset, end int64
}

// Snapshot waits until all that is appended is synced, and returns the journal
// as it was after a whole batch, no earlier than that. The caller closes it.
func (j *Journal) Snapshot() (*Snapshot, error) {
	if j.options.Scratch {
		return nil, errors.New("a scratch journal has no snapshots")
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.awaitDurable(); err != nil {
		return nil, err
	}
	h := snapshotHeader{j.Format(), uint64(len(j.segments)), j.segments[0].firstFrame, j.nextFrame}
	snap := &Snapshot{j: j, position: j.durablePosition, size: snapshotHeaderBytes, header: h.encode()}
	for _, s := range j.segments {
		s.pins++
		snap.parts = append(snap.parts, part{segment: s, end: s.end})
		snap.size += partHeaderBytes + s.end - segmentHeaderBytes
	}
	return snap, nil
}

// Position returns what [Journal.Position] will be in a journal restored from the snapshot.
func (s *Snapshot) Position() string { return s.position }

// Size returns the length of the whole stream in bytes.
func (s *Snapshot) Size() int64 { return s.size }

// Read implements [io.Reader]. It returns [ErrClosed] once the journal is closed.
func (s *Snapshot) Read(p []byte) (int, error) {
	for !s.closed {
		if len(s.header) > 0 {
			n := copy(p, s.header)
			s.header = s.header[n:]
			return n, nil
		}
		if len(s.parts) == 0 {
			return 0, io.EOF
		}
		switch next := &s.parts[0]; next.offset {
		case 0:
			s.header = le.AppendUint64(le.AppendUint64(nil, next.segment.salt), uint64(next.end))
			next.offset = segmentHeaderBytes
		case next.end:
			s.j.unpin(next.segment)
			s.parts = s.parts[1:]
		default:
			return s.readFrames(next, p[:min(int64(len(p)), next.end-next.offset)])
		}
	}
	return 0, ErrClosed
}

func (s *Snapshot) readFrames(from *part, p []byte) (int, error) {
	j := s.j
	n := 0
	file, done, err := j.acquireFile(from.segment)
	if err == nil {
		n, err = file.ReadAt(p, from.offset)
		done()
	}
	// Check after the read: once the journal is closed, the next owner of the directory may change a pinned
	// segment.
	j.mu.Lock()
	closed := j.closed
	j.mu.Unlock()
	switch {
	case closed:
		return 0, ErrClosed
	case err != nil && !errors.Is(err, io.EOF):
		return 0, fmt.Errorf("cannot read the journal: %w", err)
	case n < len(p):
		return 0, j.dir.damage(from.segment.name(), from.offset+int64(n), causeFrame)
	}
	from.offset += int64(n)
	return n, nil
}

// Close lets go of the segments that were not read. It never fails.
func (s *Snapshot) Close() error {
	for _, unread := range s.parts {
		s.j.unpin(unread.segment)
	}
	s.parts, s.closed = nil, true
	return nil
}
