// Package record is the stored form of a broker's messages and state, and the
// field codec that links share with it. Later versions must read all of it.
//
// A record is a run of fields. A field is a tag byte and a value, and an absent field is zero or empty.
//
//	number   an unsigned LEB128
//	text     | length, a number | that many bytes |
//
// The tag says what a reader does with a field that it does not know:
//
//	  1–127  required    the reader refuses the record
//	128–191  skippable   the value is one text
//	192–255  skippable   the value is one number
//
// A field may be skippable only if a reader that ignores the field still does nothing wrong.
// The meaning of a tag never changes.
//
// A skippable field in a message's content or meta stays with the message. A skippable field in an
// entry's state or in a value is dropped when a version that does not know it writes that record again.
package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// The first tag of each range of skippable fields.
const (
	SkippableText   = 128
	SkippableNumber = 192
)

// AppendText appends a text without a tag.
func AppendText(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

// AppendTextField appends nothing for an empty text.
func AppendTextField(dst []byte, tag byte, s string) []byte {
	if s == "" {
		return dst
	}
	return AppendText(append(dst, tag), s)
}

// AppendNumberField appends nothing for zero.
func AppendNumberField[N int | int64 | uint64](dst []byte, tag byte, n N) []byte {
	if n == 0 {
		return dst
	}
	return binary.AppendUvarint(append(dst, tag), uint64(n))
}

// appendFlagField appends the number 1 for a flag that is on.
func appendFlagField(dst []byte, tag byte, on bool) []byte {
	if !on {
		return dst
	}
	return AppendNumberField(dst, tag, 1)
}

var errCutShort = errors.New("a field is cut short")

// Reader reads a run of fields. It keeps the first error, and yields zeros from then on.
type Reader[T string | []byte] struct {
	rest    T
	skipped []byte
	err     error
}

// NewReader returns a reader of fields. The texts that it reads from a string are substrings.
func NewReader[T string | []byte](fields T) Reader[T] { return Reader[T]{rest: fields} }

// More reports whether another field follows.
func (r *Reader[T]) More() bool { return len(r.rest) > 0 }

// Tag begins the next field. More must have reported true.
func (r *Reader[T]) Tag() byte {
	tag := r.rest[0]
	r.rest = r.rest[1:]
	return tag
}

// Number reads a number.
func (r *Reader[T]) Number() uint64 { return r.NumberUpTo(math.MaxUint64) }

// NumberUpTo reads a number, and fails if that is above limit.
func (r *Reader[T]) NumberUpTo(limit uint64) uint64 {
	n, size := binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)]))
	switch {
	case size <= 0:
		r.Fail(errCutShort)
	case n > limit:
		r.Fail(fmt.Errorf("a field holds the number %d, and this version of womp knows none above %d there", n, limit))
	default:
		r.rest = r.rest[size:]
		return n
	}
	return 0
}

// Text reads a text.
func (r *Reader[T]) Text() string {
	n := r.Number()
	if n > uint64(len(r.rest)) {
		r.Fail(errCutShort)
		return ""
	}
	text := r.rest[:n]
	r.rest = r.rest[n:]
	return string(text)
}

// Skip passes over the value of a field that the caller does not know. It fails if the field is required.
func (r *Reader[T]) Skip(tag byte) {
	start := r.rest
	switch {
	case tag >= SkippableNumber:
		r.Number()
	case tag >= SkippableText:
		r.Text()
	default:
		r.Fail(fmt.Errorf("field %d is required, and is unknown to this version of womp", tag))
	}
	if r.err == nil {
		r.skipped = append(append(r.skipped, tag), start[:len(start)-len(r.rest)]...)
	}
}

// skipRest is Skip for every field that is left.
func (r *Reader[T]) skipRest() {
	for r.More() {
		r.Skip(r.Tag())
	}
}

// Skipped returns a copy of the fields that Skip passed over, encoded as they were.
func (r *Reader[T]) Skipped() string { return string(r.skipped) }

// Rest returns the bytes that have not been read.
func (r *Reader[T]) Rest() T { return r.rest }

// Fail ends the reading with err, unless it has failed already.
func (r *Reader[T]) Fail(err error) {
	r.rest = r.rest[:0]
	if r.err == nil {
		r.err = err
	}
}

// Err returns the first error.
func (r *Reader[T]) Err() error { return r.err }
