package store

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"unsafe"
)

const (
	maxReadAheadBytes = 256 << 10
	maxSkipBytes      = 16 << 10 // reading through a gap this small costs less than another system call
)

// Reader reads bodies. It is for one goroutine at a time. It reads ahead only
// where reads have been running forward, in up to four places at once.
type Reader struct {
	j       *Journal
	windows [4]window // the most recently used first
}

// window is a read-ahead buffer of committed bytes of one segment. Committed bytes never change, so a window is
// never stale.
type window struct {
	segment *segment
	place   int64
	buf     []byte
}

// Reader returns a new reader, which holds no memory until it reads.
func (j *Journal) Reader() *Reader { return &Reader{j: j} }

// Read returns an entry's body, as of every batch appended before the call.
// It returns [ErrNotFound] if there is no such entry, and a [DamageError]
// rather than a body that fails its checksum. A journal that has stopped returns
// its failure in place of ErrNotFound.
func (r *Reader) Read(id uint64) (body string, err error) {
	j := r.j
	j.mu.Lock()
	found := j.catalog.entries.find(id)
	switch {
	case j.closed:
		j.mu.Unlock()
		return "", ErrClosed
	case found == nil && j.err != nil:
		// The entry may be in a batch that the journal dropped when it stopped.
		defer j.mu.Unlock()
		return "", j.err
	case found == nil:
		j.mu.Unlock()
		return "", ErrNotFound
	}
	s := *found
	var rec record
	if s.place >= j.durable {
		defer j.mu.Unlock()
		return j.pending(s, &rec, s.size()), nil
	}
	p, err := r.unlockAndLoad(s, &rec)
	if err != nil {
		return "", err
	}
	p = p[len(rec.head):]
	if len(p) > maxReadAheadBytes {
		return unsafe.String(&p[0], len(p)), nil // a large body has a buffer of its own, so it needs no copy
	}
	return string(p), nil
}

// unlockAndLoad verifies and parses a committed record, and returns its bytes.
// The caller holds the journal's lock, so that the segment cannot be retired before it is pinned.
func (r *Reader) unlockAndLoad(s slot, rec *record) ([]byte, error) {
	j := r.j
	p, in := r.cached(s)
	if p != nil {
		j.mu.Unlock()
	} else {
		in = j.segmentAt(s.place)
		in.pins++
		end := in.endPlace()
		j.mu.Unlock()
		var err error
		p, err = r.fetch(s, in, end)
		j.unpin(in)
		if err != nil {
			return nil, err
		}
	}
	offset := s.place - in.base
	if len(p) == s.size() && le.Uint32(p[1:]) == recordChecksum(in.salt, offset, p) && rec.parse(p) {
		return p, nil
	}
	r.windows = [len(r.windows)]window{}
	return nil, j.dir.withAdvice(j.dir.damage(in.name(), offset, causeRecord))
}

func (r *Reader) cached(s slot) ([]byte, *segment) {
	for i := range r.windows {
		if at := s.place - r.windows[i].place; at >= 0 && at+int64(s.size()) <= int64(len(r.windows[i].buf)) {
			window := r.use(i)
			return window.buf[at:][:s.size()], window.segment
		}
	}
	return nil, nil
}

func (r *Reader) use(i int) *window {
	for ; i > 0; i-- {
		r.windows[i], r.windows[i-1] = r.windows[i-1], r.windows[i]
	}
	return &r.windows[0]
}

// fetch reads a record, or what there is of it, from a segment that is committed up to end.
func (r *Reader) fetch(s slot, in *segment, end int64) ([]byte, error) {
	file, done, err := r.j.acquireFile(in)
	if err != nil {
		return nil, fmt.Errorf("cannot read the journal: %w", err)
	}
	defer done()
	var p []byte
	var window *window
	if s.size() > maxReadAheadBytes {
		p = make([]byte, s.size())
	} else {
		var ahead int
		window, ahead = r.windowFor(s)
		n := int(min(int64(max(s.size(), ahead)), end-s.place))
		p = slices.Grow(window.buf[:0], n)[:n]
	}
	n, err := file.ReadAt(p, s.place-in.base)
	if window != nil {
		window.segment, window.place, window.buf = in, s.place, p[:n]
	}
	if n < s.size() && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("cannot read the journal: %w", err)
	}
	return p[:min(n, s.size())], nil
}

// windowFor returns the window that s follows on from, and how many bytes to read ahead. If there is none, it
// returns the least recently used window.
func (r *Reader) windowFor(s slot) (_ *window, bytes int) {
	for i, window := range r.windows {
		if at := s.place - window.place; len(window.buf) > 0 && at >= 0 && at <= int64(len(window.buf)+maxSkipBytes) {
			return r.use(i), min(2*max(len(window.buf), int(at)), maxReadAheadBytes)
		}
	}
	return r.use(len(r.windows) - 1), 0
}
