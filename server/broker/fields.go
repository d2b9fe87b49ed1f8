package broker

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// What the broker stores is a run of fields: a tag byte, then a uvarint or a
// text (a uvarint length and that many bytes), as the tag says. An absent field
// is zero. A tag's meaning is part of the stored format and never changes.

func appendText(dst []byte, s string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(s))), s...)
}

func appendTextField(dst []byte, tag byte, s string) []byte {
	if s == "" {
		return dst
	}
	return appendText(append(dst, tag), s)
}

func appendNumberField(dst []byte, tag byte, n uint64) []byte {
	if n == 0 {
		return dst
	}
	return binary.AppendUvarint(append(dst, tag), n)
}

var errFieldCut = errors.New("a stored field is cut short")

// fields reads a run of fields. After an error it yields zeros.
type fields[T string | []byte] struct {
	rest T
	err  error
}

func (f *fields[T]) more() bool { return len(f.rest) > 0 && f.err == nil }

func (f *fields[T]) tag() byte {
	tag := f.rest[0]
	f.rest = f.rest[1:]
	return tag
}

func (f *fields[T]) number() (n uint64) {
	for i := 0; i < len(f.rest) && i < binary.MaxVarintLen64; i++ {
		n |= uint64(f.rest[i]&0x7f) << (7 * i)
		if f.rest[i] < 0x80 {
			f.rest = f.rest[i+1:]
			return n
		}
	}
	f.err = errFieldCut
	return 0
}

func (f *fields[T]) text() string {
	n := f.number()
	if n > uint64(len(f.rest)) {
		f.err = errFieldCut
		return ""
	}
	text := f.rest[:n]
	f.rest = f.rest[n:]
	return string(text)
}

func (f *fields[T]) unknown(tag byte) {
	f.err = fmt.Errorf("stored field %d is unknown to this version of womp", tag)
}
