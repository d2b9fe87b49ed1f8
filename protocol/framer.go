package protocol

import (
	"math"
	"strings"

	"github.com/wompmq/womp/internal/largecopy"
)

// Style is the form of a connection's frames.
type Style uint8

// The styles.
const (
	Counted     Style = iota // a length and an LF before the XML
	CountedCR                // a length and a CR
	CountedCRLF              // a length, a CR and an LF
	Typed                    // the XML alone
)

// Frame is the next thing on a connection: XML, a word, or an error.
type Frame struct {
	XML string
	// Word is "help" or "quit", when a line held just that.
	Word string
	// Err is what to answer to something that is no frame.
	Err *Error
	// Fatal comes with Err when the connection cannot go on. No Frame follows.
	Fatal bool
	// Foreign is "HTTP", "STOMP" or "TLS" when Err is that the peer speaks it.
	Foreign string
}

const longFrameBytes = 64 << 10

// Framer splits a stream into frames, however its reads divide it. Its cost is
// linear in the bytes that arrive, and a declared length reserves no memory.
type Framer struct {
	maxFrameBytes int
	// data is what is fed and not yet returned. While a frame spans reads, it is
	// the tail of spill, which only ever grows, so earlier substrings stay valid.
	data   string
	buffer strings.Builder
	want   int // the whole size of the counted frame that data starts, if known

	style      Style
	styleKnown bool
	ended      bool
	failed     bool
	scanned    int // how much of a stray line holds no line end
	typed      typedScan
}

// NewFramer returns a Framer that refuses a frame of more than maxFrameBytes.
func NewFramer(maxFrameBytes int) *Framer {
	return &Framer{maxFrameBytes: maxFrameBytes, style: Typed}
}

// Style returns the style of the first frame, and Typed until there is one.
func (f *Framer) Style() Style { return f.style }

// Buffered returns the number of bytes that are fed and not yet returned.
func (f *Framer) Buffered() int { return len(f.data) }

// Feed adds a copy of p to the stream.
func (f *Framer) Feed(p []byte) {
	if f.failed {
		return
	}
	if f.data == "" {
		f.data = string(p)
		return
	}
	size := len(f.data) + len(p)
	if f.buffer.Cap()-f.buffer.Len() < len(p) {
		room := 2 * size
		if f.want > len(f.data) {
			room = max(size, min(room, f.want+len(p))) // the frame's last read may go on into the next frame
		} else if len(f.data) < len(p) {
			room = size
		}
		f.buffer.Reset()
		f.buffer.Grow(room)
		largecopy.Write(&f.buffer, f.data)
	}
	f.buffer.Write(p)
	f.data = f.buffer.String()[f.buffer.Len()-size:]
}

// End says that the stream has ended. Next then also reports what is left over.
func (f *Framer) End() { f.ended = true }

// Next returns the next Frame, or false when it needs more bytes.
func (f *Framer) Next() (frame Frame, ok bool) {
	for !ok && f.skipSpace() {
		before := len(f.data)
		switch c := f.data[0]; {
		case isDigit(c):
			frame, ok = f.counted()
		case c == '<':
			frame, ok = f.nextTyped()
		default:
			frame, ok = f.line()
		}
		if !ok && len(f.data) == before {
			break
		}
	}
	// What is left after a long frame, even nothing, would keep the whole buffer in memory.
	if f.data == "" || len(frame.XML) > max(longFrameBytes, len(f.data)) {
		f.data = strings.Clone(f.data)
		f.buffer.Reset()
	}
	return frame, ok
}

func (f *Framer) skipSpace() (more bool) {
	for f.data != "" && isSpace(f.data[0]) {
		f.data = f.data[1:]
	}
	return f.data != ""
}

func (f *Framer) take(n int) string {
	taken := f.data[:n]
	f.data, f.want, f.scanned = f.data[n:], 0, 0
	return taken
}

func (f *Framer) setStyle(style Style) {
	if !f.styleKnown {
		f.style, f.styleKnown = style, true
	}
}

func (f *Framer) fail(err *Error) (Frame, bool) {
	f.data, f.failed = "", true
	return Frame{Err: err, Fatal: true}, true
}

func (f *Framer) counted() (Frame, bool) {
	const maxDigits = 40
	data, digits := f.data, 1
	for digits < len(data) && digits <= maxDigits && isDigit(data[digits]) {
		digits++
	}
	if digits == len(data) && digits <= maxDigits && !f.ended {
		return Frame{}, false
	}
	if digits == len(data) || data[digits] != '\n' && data[digits] != '\r' {
		return f.line()
	}
	n, fits := parseNumber(data[:digits], 0, min(uint64(f.maxFrameBytes), math.MaxInt-2*maxDigits))
	start, style := digits+1, Counted
	if data[digits] == '\r' {
		if start == len(data) && n > 0 && !f.ended {
			return Frame{}, false
		}
		style = CountedCR
		if strings.HasPrefix(data[start:], "\n") {
			start, style = start+1, CountedCRLF
		}
	}
	f.setStyle(style)
	switch end := start + int(n); {
	case !fits:
		return f.fail(Errorf(TooLarge, "the frame has %s bytes; max-frame is %d", data[:digits], f.maxFrameBytes))
	case end <= len(data):
		return Frame{XML: f.take(end)[start:]}, true
	case f.ended:
		return f.fail(Errorf(BadFrame, "the connection ended after %d of the frame's %d bytes", len(data)-start, n))
	default:
		f.want = end
		return Frame{}, false
	}
}

func (f *Framer) nextTyped() (Frame, bool) {
	end, found := 0, noFrame
	if f.scanned == 0 {
		end, found = f.typed.scan(f.data)
	}
	if f.scanned > 0 || found == strayText {
		f.typed = typedScan{}
		return f.line()
	}
	if found == incomplete {
		end = len(f.data)
	}
	if found == wholeFrame || found == incomplete && (f.ended || end > f.maxFrameBytes) {
		f.setStyle(Typed)
	}
	switch {
	case end > f.maxFrameBytes:
		return f.fail(Errorf(TooLarge, "the frame has not ended after %d bytes, which is max-frame", f.maxFrameBytes))
	case found == incomplete && f.ended:
		return f.fail(unfinished(f.data))
	case found == incomplete:
		return Frame{}, false
	}
	f.typed = typedScan{}
	if xml := f.take(end); found == wholeFrame {
		return Frame{XML: xml}, true
	}
	return Frame{}, false
}
