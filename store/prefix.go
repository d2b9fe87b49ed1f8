package store

import (
	"errors"
	"fmt"
	"io"
)

// usualHeadBytes is enough for the head of a record that has a short meta and a few entries.
const usualHeadBytes = 256

// ReadPrefix returns an entry's meta, and the first n bytes of its body or all of a shorter body.
//
// A record's checksum covers its whole body, so ReadPrefix cannot verify what it returns. The caller must check
// the prefix in another way, such as by a checksum in the meta, and call [Reader.Read] if that check or ReadPrefix fails.
func (r *Reader) ReadPrefix(id uint64, n int) (meta []byte, prefix string, err error) {
	return r.readPrefix(id, n, false)
}

// ReadVerifiedPrefix returns the first n bytes of an entry's body, if the whole record passes
// its checksum. It reads the whole body, but keeps only a small part of it in memory at a time.
func (r *Reader) ReadVerifiedPrefix(id uint64, n int) (prefix string, err error) {
	_, prefix, err = r.readPrefix(id, n, true)
	return prefix, err
}

func (r *Reader) readPrefix(id uint64, n int, verify bool) (meta []byte, prefix string, err error) {
	j := r.j
	j.mu.Lock()
	found := j.catalog.entries.find(id)
	if j.closed || found == nil {
		j.mu.Unlock()
		return nil, "", ErrNotFound
	}
	s := *found
	var rec record
	if s.place >= j.durable {
		defer j.mu.Unlock()
		prefix = j.pending(s, &rec, n)
		return append(meta, rec.meta...), prefix, nil
	}
	in := j.segmentAt(s.place)
	in.pins++
	j.mu.Unlock()
	defer j.unpin(in)

	file, done, err := j.acquireFile(in)
	if err != nil {
		return nil, "", fmt.Errorf("cannot read the journal: %w", err)
	}
	defer done()
	offset := s.place - in.base
	for size := n + usualHeadBytes; ; size *= 4 {
		p := make([]byte, min(size, s.size()))
		if read, err := file.ReadAt(p, offset); read < len(p) && !errors.Is(err, io.EOF) {
			return nil, "", fmt.Errorf("cannot read the journal: %w", err)
		}
		complete := rec.parse(p) && rec.hasBody() && len(rec.head)+min(n, rec.bodyBytes) <= len(p)
		if !complete && len(p) < s.size() {
			continue
		}
		intact := complete
		if complete && verify {
			sum, err := checksumRest(recordChecksum(in.salt, offset, p), io.NewSectionReader(file, offset+int64(len(p)), int64(s.size()-len(p))))
			if err != nil {
				return nil, "", fmt.Errorf("cannot read the journal: %w", err)
			}
			intact = sum == le.Uint32(p[1:])
		}
		if !intact {
			return nil, "", j.dir.withAdvice(j.dir.damage(in.name(), offset, causeRecord))
		}
		return rec.meta, string(p[len(rec.head):][:min(n, rec.bodyBytes)]), nil
	}
}

// checksumRest goes on with a checksum, over all the bytes of a section.
func checksumRest(sum uint32, rest *io.SectionReader) (uint32, error) {
	p := make([]byte, min(rest.Size()+1, maxReadAheadBytes))
	for {
		n, err := rest.Read(p)
		sum = checksum(sum, p[:n])
		if errors.Is(err, io.EOF) {
			return sum, nil
		}
		if err != nil {
			return 0, err
		}
	}
}
