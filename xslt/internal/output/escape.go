package output

import (
	"strconv"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// escapes says how the characters in one kind of place are written.
type escapes struct {
	// special marks each ASCII character that has a replacement, and the first
	// byte of each character that isControl or is a no-break space, if those matter.
	special     [256]bool
	replacement [utf8.RuneSelf]string

	controls controlRule
	// place, if it is set, names a place where a character reference would not be understood.
	place string
}

// controlRule is what becomes of the control characters above ASCII, and of the line separator.
type controlRule uint8

const (
	controlsAsTheyAre controlRule = iota
	controlsInXML                 // are character references
	controlsInJSON                // are escape sequences, as are the characters that the encoding lacks
	controlsInHTML4               // are an error; a no-break space is an entity
	controlsInHTML5               // are character references; a no-break space is an entity
)

func newEscapes(controls controlRule, pairs map[byte]string) *escapes {
	e := &escapes{controls: controls}
	for c, replacement := range pairs {
		e.special[c], e.replacement[c] = true, replacement
	}
	if controls != controlsAsTheyAre {
		e.special[0x7F], e.special["\u0080"[0]], e.special["\u2028"[0]] = true, true, true
	}
	return e
}

var (
	noEscapes   = new(escapes)
	plainText   = &escapes{place: "text output"}
	plainMarkup = &escapes{place: "a comment, a processing instruction or a script"}

	xslt1TextEscapes     = newEscapes(controlsAsTheyAre, map[byte]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#13;"})
	xslt1HTMLAttrEscapes = newEscapes(controlsAsTheyAre, map[byte]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#13;", '"': "&quot;"})
	xslt1AttrEscapes     = newEscapes(controlsAsTheyAre, map[byte]string{
		'&': "&amp;", '<': "&lt;", '>': "&gt;", '"': "&quot;", '\r': "&#13;", '\n': "&#10;", '\t': "&#9;",
	})

	xmlTextEscapes = newEscapes(controlsInXML, map[byte]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#xD;"})
	xmlAttrEscapes = newEscapes(controlsInXML, map[byte]string{
		'&': "&amp;", '<': "&lt;", '>': "&gt;", '"': "&#34;", '\r': "&#xD;", '\n': "&#xA;", '\t': "&#x9;",
	})
	xmlApostropheEscapes = newEscapes(controlsInXML, map[byte]string{
		'&': "&amp;", '<': "&lt;", '>': "&gt;", '\'': "&#39;", '\r': "&#xD;", '\n': "&#xA;", '\t': "&#x9;",
	})

	html4Escapes, html5Escapes = newHTMLEscapes(controlsInHTML4), newHTMLEscapes(controlsInHTML5)
)

type htmlEscapes struct{ text, doubleQuoted, singleQuoted *escapes }

func newHTMLEscapes(controls controlRule) htmlEscapes {
	attribute := func(quote byte, reference string) *escapes {
		return newEscapes(controls, map[byte]string{'&': "&amp;", '>': "&gt;", '\r': "&#xD;", '\n': "&#xA;", '\t': "&#x9;", quote: reference})
	}
	return htmlEscapes{
		text:         newEscapes(controls, map[byte]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#xD;"}),
		doubleQuoted: attribute('"', "&#34;"),
		singleQuoted: attribute('\'', "&#39;"),
	}
}

func (s *Serializer) htmlEscapes() htmlEscapes {
	if s.html5 {
		return html5Escapes
	}
	return html4Escapes
}

// isControl reports whether a parser might change or refuse r, if it were written as it is.
func isControl(r rune) bool { return r >= 0x7F && r <= 0x9F || r == '\u2028' }

// escape writes text with its escapes, and a reference for each character that
// the encoding lacks.
func (s *stream) escape(text string, e *escapes) {
	for len(text) > chunkBytes {
		cut := chunkBytes
		for cut > chunkBytes-utf8.UTFMax && !utf8.RuneStart(text[cut]) {
			cut--
		}
		s.escape(text[:cut], e)
		s.drain()
		text = text[cut:]
	}
	if s.repertoire != nil {
		s.escapeRunes(text, e)
		return
	}
	for {
		plain := e.plainPrefix(text)
		s.put(text[:plain])
		switch {
		case plain == len(text):
			return
		case text[plain] >= 0x7F:
			s.escapeRunes(text[plain:], e)
			return
		}
		s.put(e.replacement[text[plain]])
		text = text[plain+1:]
	}
}

// plainPrefix returns how many bytes of text come before the first special one.
func (e *escapes) plainPrefix(text string) int {
	special, rest := &e.special, text
	for len(rest) >= 4 && !special[rest[0]] && !special[rest[1]] && !special[rest[2]] && !special[rest[3]] {
		rest = rest[4:]
	}
	for len(rest) > 0 && !special[rest[0]] {
		rest = rest[1:]
	}
	return len(text) - len(rest)
}

func (s *stream) escapeRunes(text string, e *escapes) {
	for _, r := range text {
		switch {
		case r < 0x7F && e.special[r]:
			s.put(e.replacement[r])
		case e.controls == controlsInJSON && (isControl(r) || !s.encodes(r)):
			s.buf = AppendJSONEscape(s.buf, r)
		case e.controls == controlsInHTML4 && r >= 0x7F && r <= 0x9F:
			errcode.Raise("SERE0014", "HTML 4 has no control character %U", r)
		case e.controls != controlsAsTheyAre && isControl(r):
			s.reference(r)
		case e.controls >= controlsInHTML4 && r == '\u00A0':
			s.put("&nbsp;")
		case s.encodes(r):
			s.buf = utf8.AppendRune(s.buf, r)
		case e.place != "":
			s.failToEncode(r, e.place)
		default:
			s.reference(r)
		}
	}
}

func (s *stream) encodes(r rune) bool {
	return r < utf8.RuneSelf || s.repertoire == nil || s.repertoire.has(r)
}

func (s *stream) reference(r rune) {
	opening, base := "&#", 10
	if s.strict {
		opening, base = "&#x", 16
	}
	s.buf = append(strconv.AppendInt(append(s.buf, opening...), int64(r), base), ';')
}

// verbatim writes text in a place where a reference would not be understood.
func (s *stream) verbatim(text, place string) {
	if s.repertoire != nil {
		s.mustEncode(text, place)
	}
	s.put(text)
}

func (s *stream) mustEncode(text, place string) {
	for _, r := range text {
		if !s.encodes(r) {
			s.failToEncode(r, place)
		}
	}
}

func (s *stream) failToEncode(r rune, place string) {
	const format = "the output encoding %s lacks the character %q, which is in %s"
	if s.strict {
		errcode.Raise("SERE0008", format, s.charset.Name(), r, place)
	}
	budget.Fail(format, s.charset.Name(), r, place)
}
