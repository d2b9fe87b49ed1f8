package output

import (
	"io"
	"sync"

	"golang.org/x/text/transform"

	"github.com/wompmq/womp/xslt/internal/budget"
)

const chunkBytes = 32 << 10

// stream buffers, counts and encodes the bytes of the output.
type stream struct {
	buf    []byte
	to     io.Writer
	budget *budget.Budget
	kept   int // all that this stream has counted against the budget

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
	// chunks is the indented output before buf, and has chunked bytes in all.
	chunks  []*[]byte
	chunked int
}

// spareChunks lets one large output use the memory of the one before. A single buffer that grew
// instead took a fifth of the time of a transformation with megabytes of output.
var spareChunks = sync.Pool{New: func() any { return new(make([]byte, 0, chunkBytes+chunkBytes/8)) }}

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
	if len(s.buf) >= chunkBytes {
		s.drain()
	}
}

func (s *stream) drain() {
	s.budget.Tick()
	s.keep(len(s.buf))
	switch {
	case !s.indent:
		s.write(s.buf)
		s.buf = s.buf[:0]
	case len(s.buf) > 0:
		chunk := spareChunks.Get().(*[]byte)
		s.chunks, s.chunked = append(s.chunks, chunk), s.chunked+len(s.buf)
		*chunk, s.buf = s.buf, (*chunk)[:0]
	}
}

func (s *stream) write(p []byte) {
	if _, err := s.to.Write(p); err != nil {
		budget.Abort(err)
	}
}

func (s *stream) breakLine(depth int) {
	s.keep(breakBytes)
	s.breaks = append(s.breaks, lineBreak{s.chunked + len(s.buf), min(depth, deepestShown)})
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

// writeIndented writes the chunks with their line breaks.
func (s *stream) writeIndented() {
	breaks, start := s.breaks, 0
	for _, chunk := range s.chunks {
		text, done := *chunk, 0
		for ; len(breaks) > 0 && breaks[0].offset <= start+len(text); breaks = breaks[1:] {
			b := breaks[0]
			if b.depth == withdrawn {
				continue
			}
			s.keep(1 + 2*b.depth - breakBytes)
			s.buf = append(append(s.buf, text[done:b.offset-start]...), indentation[:1+2*b.depth]...)
			done = b.offset - start
			s.writeIfFull()
		}
		s.buf, start = append(s.buf, text[done:]...), start+len(text)
		s.writeIfFull()
		if cap(text) <= 2*chunkBytes {
			spareChunks.Put(chunk)
		}
	}
	s.chunks = nil
	s.write(s.buf)
}

func (s *stream) writeIfFull() {
	if len(s.buf) >= chunkBytes {
		s.write(s.buf)
		s.buf = s.buf[:0]
	}
}
