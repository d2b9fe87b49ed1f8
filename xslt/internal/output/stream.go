package output

import (
	"io"

	"golang.org/x/text/transform"

	"github.com/wompmq/womp/xslt/internal/budget"
)

const chunkBytes = 32 << 10

// stream buffers, counts and encodes the bytes of the output.
type stream struct {
	buf     []byte
	to      io.Writer
	budget  *budget.Budget
	counted int // of buf
	kept    int // all that this stream has counted against the budget

	// strict is false for XSLT 1.0, whose errors have no codes and whose references are decimal.
	strict bool

	charset Charset
	// These two are nil for UTF-8.
	encoder    *transform.Writer
	repertoire *repertoire

	// Whether an element is indented depends on all of its content, so indented
	// output is held whole, with the line breaks that still stand beside it.
	indent bool
	breaks []lineBreak
}

type lineBreak struct{ offset, depth int }

const (
	withdrawn    = -1 // as a depth
	breakBytes   = 16
	deepestShown = 30
	indentation  = "\n                                                            "
)

func (s *stream) reset(to io.Writer, charset Charset, b *budget.Budget) {
	*s = stream{buf: s.buf[:0], breaks: s.breaks[:0], to: to, budget: b, charset: charset}
	if charset.encoding == nil {
		return
	}
	s.repertoire = &repertoire{charset.encoding.NewEncoder(), map[rune]bool{}}
	if !charset.nominal {
		s.encoder = transform.NewWriter(to, charset.encoding.NewEncoder())
		s.to = s.encoder
	}
}

func (s *stream) keep(bytes int) {
	s.kept += bytes
	s.budget.Keep(bytes)
}

func (s *stream) put(text string) { s.buf = append(s.buf, text...) }

// spill is called after each event, and writes the buffer once it is full.
func (s *stream) spill() {
	if len(s.buf)-s.counted >= chunkBytes {
		s.drain()
	}
}

func (s *stream) drain() {
	s.budget.Tick()
	s.keep(len(s.buf) - s.counted)
	if s.counted = len(s.buf); !s.indent {
		s.write(s.buf)
		s.buf, s.counted = s.buf[:0], 0
	}
}

func (s *stream) write(p []byte) {
	if _, err := s.to.Write(p); err != nil {
		budget.Abort(err)
	}
}

func (s *stream) breakLine(depth int) {
	s.keep(breakBytes)
	s.breaks = append(s.breaks, lineBreak{len(s.buf), min(depth, deepestShown)})
}

func (s *stream) close() {
	s.drain()
	if s.indent {
		s.writeIndented()
	}
	if s.encoder != nil {
		if err := s.encoder.Close(); err != nil {
			budget.Abort(err)
		}
	}
}

func (s *stream) writeIndented() {
	chunk, done := make([]byte, 0, min(2*len(s.buf), 2*chunkBytes)), 0
	for _, b := range s.breaks {
		if b.depth == withdrawn {
			continue
		}
		s.keep(1 + 2*b.depth - breakBytes)
		chunk = append(append(chunk, s.buf[done:b.offset]...), indentation[:1+2*b.depth]...)
		if done = b.offset; len(chunk) >= chunkBytes {
			s.write(chunk)
			chunk = chunk[:0]
		}
	}
	s.write(append(chunk, s.buf[done:]...))
}
