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
	for size := n + usualHeadBytes; ; size *= 4 {
		p := make([]byte, min(size, s.size()))
		if read, err := file.ReadAt(p, s.place-in.base); read < len(p) && !errors.Is(err, io.EOF) {
			return nil, "", fmt.Errorf("cannot read the journal: %w", err)
		}
		if rec.parse(p) && rec.hasBody() && len(rec.head)+min(n, rec.bodyBytes) <= len(p) {
			return rec.meta, string(p[len(rec.head):][:min(n, rec.bodyBytes)]), nil
		}
		if len(p) == s.size() {
			return nil, "", j.dir.withAdvice(j.dir.damage(in.name(), s.place-in.base, causeRecord))
		}
	}
}
