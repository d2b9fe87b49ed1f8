package store

import (
	"io"
	"sort"
	"unsafe"

	"github.com/wompmq/womp/internal/largecopy"
)

// largeBodyBytes is the size from which a body is held by reference. Batches are built and appended under locks
// that every client needs, so such a body is never copied: the commit goroutine writes it from where it is.
const largeBodyBytes = 64 << 10

// encoding is a run of records. Its buffer has all their bytes except the large bodies.
type encoding struct {
	buf        []byte
	bodies     []largeBody // in the order of their records
	largeBytes int         // of all the large bodies
}

type largeBody struct {
	text   string
	at     int // where the body belongs in the buffer
	offset int // where the body begins in the whole encoding
}

// bytes returns the body without a copy. Nothing may change the result.
func (b *largeBody) bytes() []byte { return unsafe.Slice(unsafe.StringData(b.text), len(b.text)) }

func (r *record) hasLargeBody() bool { return r.bodyBytes >= largeBodyBytes }

// bufferedBytes is what r takes of an encoding's buffer.
func (r *record) bufferedBytes() int {
	if r.hasLargeBody() {
		return len(r.head)
	}
	return r.size()
}

func (e *encoding) size() int { return len(e.buf) + e.largeBytes }

func (e *encoding) reset() {
	clear(e.bodies)
	e.buf, e.bodies, e.largeBytes = e.buf[:0], e.bodies[:0], 0
}

// addBody adds the body of the record whose head ends the buffer.
func (e *encoding) addBody(body string) {
	if len(body) < largeBodyBytes {
		e.buf = append(e.buf, body...)
		return
	}
	e.bodies = append(e.bodies, largeBody{body, len(e.buf), e.size()})
	e.largeBytes += len(body)
}

// addWhole adds a copy of records that lie end to end in p, bodies and all. They must be well formed.
func (e *encoding) addWhole(p []byte) {
	var r record
	from := 0
	for at := 0; len(p)-at > largeBodyBytes && r.parse(p[at:]); at += r.size() {
		if r.hasLargeBody() {
			e.buf = append(e.buf, p[from:at+len(r.head)]...)
			e.addBody(largecopy.String(p[at+len(r.head) : at+r.size()]))
			from = at + r.size()
		}
	}
	e.buf = append(e.buf, p[from:]...)
}

// add adds the records of another encoding, and shares its large bodies.
func (e *encoding) add(other *encoding) {
	for _, body := range other.bodies {
		e.bodies = append(e.bodies, largeBody{body.text, len(e.buf) + body.at, e.size() + body.offset})
	}
	e.buf = append(e.buf, other.buf...)
	e.largeBytes += other.largeBytes
}

// writeAt writes the records, bodies and all, at an offset of a file.
func (e *encoding) writeAt(file io.WriterAt, offset int64) error {
	from := 0
	for _, body := range e.bodies {
		if _, err := file.WriteAt(e.buf[from:body.at], offset+int64(body.offset-(body.at-from))); err != nil {
			return err
		}
		if _, err := file.WriteAt(body.bytes(), offset+int64(body.offset)); err != nil {
			return err
		}
		from = body.at
	}
	if from == len(e.buf) {
		return nil
	}
	_, err := file.WriteAt(e.buf[from:], offset+int64(e.largeBytes+from))
	return err
}

// whole returns the records, bodies and all. Without a large body, that is the encoding's own buffer.
func (e *encoding) whole() []byte {
	if len(e.bodies) == 0 {
		return e.buf
	}
	dst, from := make([]byte, 0, e.size()), 0
	for _, body := range e.bodies {
		dst = largecopy.Append(append(dst, e.buf[from:body.at]...), body.text)
		from = body.at
	}
	return append(dst, e.buf[from:]...)
}

// recordAt parses the record that begins at an offset of the whole encoding. It returns the body as
// large if that is held by reference, and otherwise as small, which is a part of the buffer.
func (e *encoding) recordAt(offset int, r *record) (small []byte, large string) {
	next := sort.Search(len(e.bodies), func(i int) bool { return e.bodies[i].offset > offset })
	at := offset - e.largeBytes
	if next < len(e.bodies) {
		at = offset - (e.bodies[next].offset - e.bodies[next].at)
	}
	r.parse(e.buf[at:])
	if r.hasLargeBody() {
		return nil, e.bodies[next].text
	}
	return e.buf[at+len(r.head) : at+r.size()], ""
}
