// Package largecopy copies large bodies in pieces. Go cannot interrupt one copy, so a copy of many megabytes keeps
// its processor, and holds up every goroutine if a collection begins meanwhile. That delays a cluster's heartbeats.
package largecopy

import (
	"runtime"
	"strings"
)

const pieceBytes = 1 << 20

// Append is the built-in append.
func Append[T string | []byte](dst []byte, src T) []byte {
	for len(src) > pieceBytes {
		dst, src = append(dst, src[:pieceBytes]...), src[pieceBytes:]
		runtime.Gosched()
	}
	return append(dst, src...)
}

// Write adds src to a builder, which should have room for it.
func Write(dst *strings.Builder, src string) {
	for len(src) > pieceBytes {
		dst.WriteString(src[:pieceBytes])
		src = src[pieceBytes:]
		runtime.Gosched()
	}
	dst.WriteString(src)
}

// String is the conversion of src to a string.
func String(src []byte) string {
	var dst strings.Builder
	dst.Grow(len(src))
	for len(src) > pieceBytes {
		dst.Write(src[:pieceBytes])
		src = src[pieceBytes:]
		runtime.Gosched()
	}
	dst.Write(src)
	return dst.String()
}

// Grow makes room for n more bytes in a builder. If it must move the builder's text, it doubles the room.
func Grow(b *strings.Builder, n int) {
	if b.Cap()-b.Len() >= n {
		return
	}
	text, room := b.String(), 2*b.Cap()+n
	b.Reset()
	b.Grow(room)
	Write(b, text)
}
