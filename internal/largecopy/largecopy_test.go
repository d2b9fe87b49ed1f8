package largecopy

import (
	"strings"
	"testing"
)

func TestCopiesAreWholeAtEverySizeAroundAPiece(t *testing.T) {
	source := strings.Repeat("1234567", pieceBytes/2)
	for _, size := range []int{0, 1, pieceBytes, pieceBytes + 1, 3 * pieceBytes} {
		text := source[:size]
		var b strings.Builder
		Write(&b, text)
		more := b.Cap() + 1
		Grow(&b, more)
		if b.String() != text || b.Cap()-b.Len() < more {
			t.Errorf("a builder with %d bytes has %d after it grew, and room for %d", size, b.Len(), b.Cap())
		}
		if String([]byte(text)) != text || string(Append([]byte("head"), text)) != "head"+text {
			t.Errorf("a copy of %d bytes differs", size)
		}
	}
}
