package linkwire

import (
	"encoding/binary"

	"github.com/wompmq/womp/protocol"
)

func appendText(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

func appendTextField(dst []byte, tag byte, s string) []byte {
	if s == "" {
		return dst
	}
	return appendText(append(dst, tag), s)
}

func appendNumberField(dst []byte, tag byte, n int64) []byte {
	if n == 0 {
		return dst
	}
	return binary.AppendUvarint(append(dst, tag), uint64(n))
}

// The highest numbers: of a count, and of a time or a duration in milliseconds.
const (
	maxCount        = 1<<31 - 1
	maxMilliseconds = 1 << 43
)

// reader reads a frame's fields. After an error it yields zeros.
type reader struct {
	rest string
	err  *protocol.Error
}

func (r *reader) fail(format string, args ...any) {
	if r.rest = ""; r.err == nil {
		r.err = protocol.Errorf(protocol.BadFrame, "a link's frame "+format, args...)
	}
}

// tag returns 0 at the end.
func (r *reader) tag() byte {
	if r.rest == "" {
		return 0
	}
	tag := r.rest[0]
	if r.rest = r.rest[1:]; tag == 0 {
		r.unknown(tag)
	}
	return tag
}

func (r *reader) unknown(tag byte) { r.fail("has the unknown field %d", tag) }

func (r *reader) number(most int64) int64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	if size <= 0 || n > uint64(most) {
		r.fail("has a number that is cut short or out of range")
		return 0
	}
	r.rest = r.rest[size:]
	return int64(n)
}

func (r *reader) text() string {
	n := int(r.number(maxCount))
	if n > len(r.rest) {
		r.fail("has a text that is cut short")
		return ""
	}
	text := r.rest[:n]
	r.rest = r.rest[n:]
	return text
}
