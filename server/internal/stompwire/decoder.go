package stompwire

import (
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/wompmq/womp/internal/largecopy"
	"github.com/wompmq/womp/protocol"
)

// A quiet connection waits on a small buffer; a busy one borrows a large one.
const (
	smallReadBytes = 2 << 10
	largeReadBytes = 64 << 10
)

const maxCommandLineBytes = len("UNSUBSCRIBE\r\n")

var largeBuffers = sync.Pool{New: func() any { return new([largeReadBytes]byte) }}

// Decoder splits a stream into frames: call Fill or Feed, then Next until it is false.
// Memory follows the bytes that have come, not the length that a frame claims,
// and time is linear however the stream is cut. The exported fields may change
// between frames.
type Decoder struct {
	Version       Version
	MaxFrameBytes int
	MaxHeaders    int
	// NewlineAfterFrame says that the sender puts a newline after the NUL that ends
	// each frame. Any other NUL is then part of a header or of the body.
	NewlineAfterFrame bool

	// received only grows until it is replaced, so frames can be its substrings.
	received strings.Builder
	start    int // where in it the next frame starts

	// How far the frame at start has been read, as offsets from start.
	searched     int
	headBytes    int   // 0 until the blank line is found
	bodyBytes    int64 // -1 without a content-length
	bodyTooLarge bool

	small []byte
	busy  bool
}

// Fill reads from r once, and returns what Read did.
func (d *Decoder) Fill(r io.Reader) (int, error) {
	if d.small == nil {
		d.small = make([]byte, smallReadBytes)
	}
	buffer := d.small
	if d.busy {
		large := largeBuffers.Get().(*[largeReadBytes]byte)
		defer largeBuffers.Put(large)
		buffer = large[:]
	}
	d.Trim()
	n, err := r.Read(buffer)
	d.busy = n >= smallReadBytes
	d.Feed(buffer[:n])
	return n, err
}

// Feed adds a copy of p to the stream.
func (d *Decoder) Feed(p []byte) {
	if d.start > 0 {
		d.dropDecoded(len(p))
	}
	largecopy.Grow(&d.received, len(p))
	d.received.Write(p)
}

// Trim frees the frames that were already decoded, unless that takes a large copy and frees little.
// Call it before waiting for more input.
func (d *Decoder) Trim() {
	if d.start > 0 && (d.Buffered() < smallReadBytes || d.start > max(largeReadBytes, d.Buffered())) {
		d.dropDecoded(0)
	}
}

// dropDecoded moves the undecoded bytes to a new buffer, which has room for extra bytes more.
func (d *Decoder) dropDecoded(extra int) {
	rest := d.rest()
	d.received.Reset()
	d.received.Grow(len(rest) + extra)
	d.received.WriteString(rest)
	d.start = 0
}

// Buffered returns, once Next is false, how many bytes of an unfinished frame have come.
func (d *Decoder) Buffered() int { return len(d.rest()) }

func (d *Decoder) rest() string { return d.received.String()[d.start:] }

// Next reads the next whole frame into f, reusing f.Headers. After an error,
// which is bad-frame or too-large, f has the headers that could be read, and
// the stream has lost its place unless CanSkipBody is true.
func (d *Decoder) Next(f *Frame) (bool, *protocol.Error) {
	clear(f.Headers)
	*f = Frame{Headers: f.Headers[:0]}
	s := d.rest()
	if d.headBytes == 0 {
		// Line ends between frames are heart-beats. Some clients also send a second NUL.
		for s != "" && (s[0] == '\n' || s[0] == '\r' || s[0] == 0 && !d.NewlineAfterFrame) {
			s = s[1:]
			d.start++
		}
		if err := checkCommand(s); err != nil {
			return false, err
		}
		d.headBytes = d.findBlankLine(s)
		if d.headBytes == 0 {
			return false, d.checkSize(len(s))
		}
		d.searched = d.headBytes
		if err := d.readHead(s[:d.headBytes], f); err != nil {
			return false, err
		}
	}

	end, err := d.findEnd(s)
	if end < 0 && err == nil {
		return false, nil
	}
	if f.Command == "" { // the head came with an earlier read, and passed then
		_ = d.readHead(s[:d.headBytes], f)
	}
	if err != nil {
		d.bodyTooLarge = err.Code == protocol.TooLarge
		return false, err
	}
	f.Body = s[d.headBytes:end]
	d.start += end + 1
	d.searched, d.headBytes = 0, 0
	return true, nil
}

// CanSkipBody reports whether Next has refused a frame only for the size of its body.
func (d *Decoder) CanSkipBody() bool { return d.bodyTooLarge }

// SkipBody reads r to the end of the frame that Next has refused, and keeps none
// of that frame. Call it only if CanSkipBody is true.
func (d *Decoder) SkipBody(r io.Reader) error {
	remaining := int64(d.headBytes) + max(d.bodyBytes, 0)
	for {
		skipped := min(remaining, int64(d.Buffered()))
		d.start += int(skipped)
		remaining -= skipped
		if end := strings.Index(d.rest(), d.terminator()); end >= 0 {
			d.start += end + 1
			d.searched, d.headBytes, d.bodyTooLarge = 0, 0, false
			return nil
		}
		d.start += max(d.Buffered()-1, 0) // the last byte may begin the terminator
		if _, err := d.Fill(r); err != nil {
			return err
		}
	}
}

// terminator returns what ends a frame that has no content-length.
func (d *Decoder) terminator() string {
	if d.NewlineAfterFrame {
		return "\x00\n"
	}
	return "\x00"
}

// checkCommand refuses another protocol by its first bytes, before more is read.
func checkCommand(s string) *protocol.Error {
	for i := range len(s) {
		c := s[i]
		if c == '\n' {
			break
		}
		if letter := c|0x20 >= 'a' && c|0x20 <= 'z'; !letter && c != '\r' || i >= maxCommandLineBytes {
			return protocol.Errorf(protocol.BadFrame, "this port speaks STOMP, and no frame starts with %q", s[:i+1])
		}
	}
	return nil
}

func (d *Decoder) checkSize(frameBytes int) *protocol.Error {
	if frameBytes > d.MaxFrameBytes {
		return protocol.Errorf(protocol.TooLarge, "the frame is longer than max-frame, which is %d bytes", d.MaxFrameBytes)
	}
	return nil
}

// findBlankLine returns the length of the command, the headers and the blank
// line, or 0 while they go on. A NUL ends them too, for readHead to refuse.
func (d *Decoder) findBlankLine(s string) int {
	from, end := d.searched, 0
	for at := from; end == 0; {
		n := strings.IndexByte(s[at:], '\n')
		if n < 0 {
			break
		}
		at += n + 1
		if strings.HasSuffix(s[:at], "\n\n") || strings.HasSuffix(s[:at], "\n\r\n") {
			end = at
		}
	}
	d.searched = len(s)
	if end > 0 {
		d.searched = end
	}
	if nul := strings.IndexByte(s[from:d.searched], 0); nul >= 0 && !d.NewlineAfterFrame {
		return from + nul + 1
	}
	return end
}

// readHead fills f, and d.bodyBytes.
func (d *Decoder) readHead(head string, f *Frame) *protocol.Error {
	if err := d.checkSize(len(head)); err != nil {
		return err
	}
	if head[len(head)-1] == 0 {
		return protocol.Errorf(protocol.BadFrame, "the frame ends inside its headers; a blank line must follow them")
	}
	line, head := cutLine(head)
	f.Command = strings.ToUpper(line)
	for line, head = cutLine(head); line != ""; line, head = cutLine(head) {
		colon := strings.IndexByte(line, ':')
		switch {
		case colon < 0:
			return protocol.Errorf(protocol.BadFrame, "the header line %.40q has no colon", line)
		case len(f.Headers) == d.MaxHeaders:
			return protocol.Errorf(protocol.TooLarge, "the frame has more than %d headers; see max-x-headers", d.MaxHeaders)
		case d.Version == V10:
			f.Headers = append(f.Headers, Header{strings.Trim(line[:colon], " \t"), strings.Trim(line[colon+1:], " \t")})
		default:
			f.Headers = append(f.Headers, Header{unescape(line[:colon]), unescape(line[colon+1:])})
		}
	}
	return d.readLength(f)
}

func cutLine(s string) (line, rest string) {
	end := strings.IndexByte(s, '\n')
	return strings.TrimSuffix(s[:end], "\r"), s[end+1:]
}

// readLength reads content-length only on a frame that has a body: some clients
// copy a MESSAGE's headers into its ACK.
func (d *Decoder) readLength(f *Frame) *protocol.Error {
	d.bodyBytes = -1
	if f.Command != "SEND" && f.Command != "MESSAGE" && f.Command != "ERROR" {
		return nil
	}
	text := strings.TrimSpace(f.Get("content-length"))
	if text == "" {
		return nil
	}
	// Out of range, the result is the largest number, which is then too large.
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil && n == 0 {
		return protocol.Errorf(protocol.BadFrame, "content-length is %.40q; it must be a number of bytes", text)
	}
	d.bodyBytes = int64(n)
	return nil
}

// findEnd returns the offset of the frame's NUL, or -1 while it has not come.
func (d *Decoder) findEnd(s string) (int, *protocol.Error) {
	if d.bodyBytes < 0 {
		n := strings.Index(s[d.searched:], d.terminator())
		if n < 0 {
			d.searched = max(d.searched, len(s)-1) // the last byte may begin the terminator
			return -1, d.checkSize(len(strings.TrimSuffix(s, "\x00")))
		}
		return d.searched + n, d.checkSize(d.searched + n)
	}
	end := d.headBytes + int(min(d.bodyBytes, int64(d.MaxFrameBytes)))
	if err := d.checkSize(end); err != nil || end >= len(s) {
		return -1, err
	}
	if s[end] != 0 {
		return -1, protocol.Errorf(protocol.BadFrame,
			"no NUL follows the %d bytes that content-length gives; it counts bytes, not characters", d.bodyBytes)
	}
	return end, nil
}
