package protocol

import (
	"errors"
	"strings"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// scanResult is what a typedScan has found in the bytes so far.
type scanResult uint8

const (
	noFrame    scanResult = iota // a comment between frames
	incomplete                   // more bytes are needed
	wholeFrame                   // a whole frame, though its XML may be malformed
	strayText
)

// typedScan finds the end of a frame that has no length, and resumes where the
// last read stopped. It leaves checking the XML to the parser, and aims to make
// one mistake cost one error:
//
//   - The root's end tag ends the frame, whatever else is still open.
//   - A "<" ends any tag that lacks its ">" or its closing quote.
//   - When the root's end tag is misspelled, or lacks its slash, the frame ends
//     with that line.
type typedScan struct {
	pos   int    // how far the frame is read
	tag   int    // where the current tag starts
	until string // the delimiter that ends the current comment, CDATA or instruction
	quote byte
	inTag bool

	rootStart, rootEnd int // the offsets of the root's name
	roots              int // open elements with that name
	depth              int
	hadChild           bool
	doctype            bool
	broken             bool
}

func (t *typedScan) scan(data string) (end int, found scanResult) {
	for found = incomplete; found == incomplete && t.pos < len(data); {
		before, inTag := t.pos, t.inTag
		switch {
		case t.until != "":
			found = t.section(data)
		case t.inTag:
			found = t.restOfTag(data)
		case data[t.pos] == '<':
			found = t.markup(data)
		default:
			found = t.text(data)
		}
		if t.pos == before && t.inTag == inTag {
			break
		}
	}
	return t.pos, found
}

func (t *typedScan) text(data string) scanResult {
	text := data[t.pos:]
	if n := strings.IndexByte(text, '<'); n >= 0 {
		text = text[:n]
	}
	if t.rootEnd == 0 && !t.doctype && !t.broken {
		t.pos += len(text) - len(strings.TrimLeft(text, " \t\r\n"))
		t.broken = trim(text) != ""
		return incomplete
	}
	if t.broken {
		if n := strings.IndexAny(text, "\r\n"); n >= 0 {
			t.pos += n
			return wholeFrame
		}
	}
	t.pos += len(text)
	return incomplete
}

// markup scans what a "<" starts. It does not advance until there are enough bytes to tell what that is.
func (t *typedScan) markup(data string) scanResult {
	rest := data[t.pos:]
	for _, s := range [...][2]string{{"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}} {
		if strings.HasPrefix(rest, s[0]) {
			t.tag, t.until = t.pos, s[1]
			t.pos += len(s[0])
			return incomplete
		}
		if strings.HasPrefix(s[0], rest) {
			return incomplete
		}
	}
	c := rest[1]
	name := c >= 0x80 || xmlscan.IsNameStart(rune(c))
	if t.pos == 0 && !name && c != '!' {
		return strayText
	}
	t.tag, t.inTag = t.pos, name || c == '/' || c == '!' && t.rootEnd == 0
	t.pos++
	return incomplete
}

func (t *typedScan) section(data string) scanResult {
	n := strings.Index(data[t.pos:], t.until)
	if n < 0 {
		t.pos = max(t.pos, len(data)-len(t.until)+1)
		return incomplete
	}
	t.pos += n + len(t.until)
	comment := t.until == "-->"
	t.until = ""
	if comment && t.tag == 0 {
		return noFrame
	}
	return incomplete
}

func (t *typedScan) restOfTag(data string) scanResult {
	declaration := data[t.tag+1] == '!'
	for ; t.pos < len(data); t.pos++ {
		switch c := data[t.pos]; {
		case c == '<' && (!declaration || t.quote == 0):
			return t.endOfTag(data, false)
		case t.quote != 0:
			if c == t.quote {
				t.quote = 0
			}
		case c == '"' || c == '\'':
			t.quote = c
		case c == '>':
			t.pos++
			return t.endOfTag(data, true)
		}
	}
	return incomplete
}

func (t *typedScan) endOfTag(data string, closed bool) scanResult {
	t.inTag, t.quote = false, 0
	tag, closing := strings.CutPrefix(data[t.tag+1:t.pos], "/")
	name := tag
	if n := strings.IndexAny(tag, " \t\r\n/>"); n >= 0 {
		name = tag[:n]
	}
	empty := closed && strings.HasSuffix(tag, "/>")
	switch isRoot := name == data[t.rootStart:t.rootEnd]; {
	case strings.HasPrefix(tag, "!") && !closing:
		t.doctype = t.doctype || strings.HasPrefix(tag, "!DOCTYPE")
		t.broken = t.broken || !t.doctype
	case t.rootEnd == 0:
		if closing || empty || !closed {
			return wholeFrame
		}
		t.rootStart, t.rootEnd, t.roots, t.depth = t.tag+1, t.tag+1+len(name), 1, 1
	case closing:
		t.depth--
		if isRoot {
			t.roots--
			if t.roots == 0 {
				return wholeFrame
			}
		}
		t.broken = t.broken || t.depth == 0
	case !empty:
		if isRoot {
			t.broken = t.broken || t.depth == 1 && t.hadChild
			t.roots++
		}
		t.depth++
		t.hadChild = true
	}
	return incomplete
}

// unfinished explains a typed frame that the connection's end cut short.
func unfinished(xml string) *Error {
	var s xmlscan.Scanner
	for s.Reset(xml, xmlscan.Options{MaxDepth: DefaultLimits().MaxDepth}); s.Next() != xmlscan.Done; {
	}
	if err := s.Err(); err != nil && !errors.Is(err, xmlscan.ErrTooDeep) {
		return Errorf(BadXML, "%v", err)
	}
	return Errorf(BadXML, "the connection ended inside a frame")
}
