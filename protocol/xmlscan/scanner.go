// Package xmlscan is a strict pull tokenizer for XML 1.0.
//
// It reads a string of UTF-8 (see [Decode] for other encodings), and every
// name and text that it yields is a substring of that string, so a Scanner
// that is reused allocates nothing. It checks well-formedness, but knows nothing
// of namespaces, and leaves a DOCTYPE's declarations to its caller.
//
//	var s xmlscan.Scanner
//	s.Reset(document, xmlscan.Options{})
//	for kind := s.Next(); kind != xmlscan.Done; kind = s.Next() {
//		…
//	}
//	return s.Err()
//
// It is not a public API: it is importable only so that protocol, xslt and the
// server can share it.
package xmlscan

import "strings"

// Kind is a kind of token.
type Kind uint8

// The kinds of token, and the Scanner's fields that each one sets.
const (
	Done        Kind = iota // the end of the input, or an error: see Err
	StartTag                // Name, Attrs. <a/> is a StartTag, then an EndTag of no length
	EndTag                  // Name
	Text                    // Raw. White space outside a document's root is skipped
	CDATA                   // Raw
	Comment                 // Raw
	ProcInst                // Name, Raw
	Declaration             // Attrs: version, and perhaps encoding and standalone
	Doctype                 // Name; Raw is the internal subset; Attrs: PUBLIC and SYSTEM, if given
	EntityRef               // Name; only with Options.Entities
)

// Options says what a Scanner accepts.
type Options struct {
	// MaxDepth bounds the nesting of elements. Zero is no bound.
	MaxDepth int
	// Entities accepts references to entities other than the five predefined
	// ones. In content each is an EntityRef; in an attribute it stays in Raw.
	Entities bool
	// Fragment reads an element's content instead of a document: text and any
	// number of elements, with no declaration or DOCTYPE.
	Fragment bool
}

// Attr is an attribute.
type Attr struct {
	Name string
	// Raw is what stands between the quotes.
	Raw string
	// Escaped says that the value differs from Raw.
	Escaped bool
}

// Value returns the attribute's value, unescaped and normalised. A reference to
// an entity that is not predefined is left as it is: see [ExpandAttr].
func (a Attr) Value() string {
	if !a.Escaped {
		return a.Raw
	}
	value, _ := ExpandAttr(make([]byte, 0, len(a.Raw)), a.Raw, nil)
	return string(value)
}

// Scanner yields one token at a time. Its exported fields describe the current
// token; those that the token's Kind does not set hold stale values.
type Scanner struct {
	Name string
	// Raw is the token's text as written, without its delimiters.
	Raw string
	// Escaped says that the text differs from Raw: see Value.
	Escaped bool
	// Attrs is reused by the next tag.
	Attrs []Attr
	// Start and End are the offsets of the token's first byte and of the byte
	// after its last.
	Start, End int

	src      string
	options  Options
	kind     Kind
	open     []string // the names of the open elements
	empty    bool     // the current StartTag closed itself
	seenRoot bool
	doctype  bool
	err      *Error
	seen     map[string]struct{} // attribute names, for a tag that has many

	lineOffset, lineBreaks int // where Line last counted to
}

const bom = "\uFEFF"

// Reset starts on a new input.
func (s *Scanner) Reset(src string, options Options) {
	s.src, s.options = src, options
	s.Name, s.Raw = "", ""
	s.Start, s.End = 0, 0
	s.kind, s.err = Done, nil
	s.open = s.open[:0]
	s.empty, s.seenRoot, s.doctype = false, false, false
	s.lineOffset, s.lineBreaks = 0, 0
	if !options.Fragment && strings.HasPrefix(src, bom) {
		s.End = len(bom)
	}
}

// Release drops every reference to the input, so that a Scanner kept for reuse
// does not hold it in memory.
func (s *Scanner) Release() {
	const keep = 16
	if cap(s.open) > keep {
		s.open = nil
	}
	if cap(s.Attrs) > keep {
		s.Attrs = nil
	}
	clear(s.open[:cap(s.open)])
	clear(s.Attrs[:cap(s.Attrs)])
	s.seen = nil
	s.Reset("", Options{})
}

// Depth returns the number of open elements, the current StartTag's included.
func (s *Scanner) Depth() int { return len(s.open) }

// Err returns the *Error that ended the scan, or nil.
func (s *Scanner) Err() error {
	if s.err == nil {
		return nil
	}
	return s.err
}

// Next moves to the next token.
func (s *Scanner) Next() Kind {
	s.kind = s.next()
	return s.kind
}

func (s *Scanner) next() Kind {
	if s.err != nil {
		return Done
	}
	src, i := s.src, s.End
	if s.empty {
		s.empty, s.Start = false, i
		s.open = s.open[:len(s.open)-1]
		return EndTag
	}
	outside := len(s.open) == 0 && !s.options.Fragment
	if outside {
		i = skipSpace(src, i)
	}
	s.Start = i
	switch {
	case i >= len(src):
		return s.finish()
	case src[i] != '<':
		if outside {
			return s.fail(i, "text outside the root element: %q", excerpt(src[i:]))
		}
		return s.text(i)
	case i+1 == len(src):
		return s.truncated("a tag")
	}
	switch src[i+1] {
	case '/':
		return s.endTag(i + 2)
	case '!':
		return s.markupDeclaration(i, outside)
	case '?':
		return s.procInst(i + 2)
	}
	return s.startTag(i+1, outside)
}

func (s *Scanner) finish() Kind {
	s.End = len(s.src)
	if n := len(s.open); n > 0 {
		return s.truncated("<" + excerpt(s.open[n-1]) + ">")
	}
	if !s.seenRoot && !s.options.Fragment {
		return s.fail(len(s.src), "there is no root element")
	}
	return Done
}

// Leaf is a short cut after a StartTag. If the element holds nothing but text
// that needs no unescaping, it returns that text and moves to the element's
// EndTag. Otherwise it does nothing.
func (s *Scanner) Leaf() (text string, ok bool) {
	if s.kind != StartTag {
		return "", false
	}
	if s.empty {
		s.Next()
		return "", true
	}
	src, from := s.src, s.End
	i := skipPlain(src, from)
	end := i + len("</") + len(s.Name)
	if end >= len(src) || src[i] != '<' || src[i+1] != '/' || src[end] != '>' || src[i+2:end] != s.Name {
		return "", false
	}
	s.open = s.open[:len(s.open)-1]
	s.kind, s.Start, s.End = EndTag, i, end+1
	return src[from:i], true
}

// Value returns the text of the current Text, CDATA, Comment or ProcInst, with
// its line ends normalised and, in Text, its references replaced. It allocates
// only when Escaped is true.
func (s *Scanner) Value() string {
	if !s.Escaped {
		return s.Raw
	}
	return string(s.AppendValue(make([]byte, 0, len(s.Raw))))
}

// AppendValue appends Value to dst.
func (s *Scanner) AppendValue(dst []byte) []byte {
	switch {
	case !s.Escaped:
		return append(dst, s.Raw...)
	case s.kind == Text:
		return UnescapeText(dst, s.Raw)
	}
	return NormalizeLineEnds(dst, s.Raw)
}

// AttrLines returns, for each attribute of the current StartTag, the line on which its value starts.
func (s *Scanner) AttrLines() (lines []int) {
	at := s.Start
	for _, attribute := range s.Attrs {
		at += strings.IndexAny(s.src[at:], `"'`)
		lines = append(lines, s.Line(at))
		at += len(`""`) + len(attribute.Raw)
	}
	return lines
}

// Line returns the line, counted from 1, of an offset into the input. Asking for
// offsets in rising order costs linear time in all.
func (s *Scanner) Line(offset int) int {
	offset = min(offset, len(s.src))
	if offset < s.lineOffset {
		s.lineOffset, s.lineBreaks = 0, 0
	}
	// A CR that an LF follows is no line break of its own, even if that LF is just after the offset.
	passed := s.src[s.lineOffset:offset]
	s.lineBreaks += strings.Count(passed, "\n")
	if returns := strings.Count(passed, "\r"); returns > 0 {
		s.lineBreaks += returns - strings.Count(s.src[s.lineOffset:min(offset+1, len(s.src))], "\r\n")
	}
	s.lineOffset = offset
	return s.lineBreaks + 1
}
