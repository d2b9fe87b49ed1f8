package output

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

// Charset is an output encoding. The zero Charset is UTF-8.
type Charset struct {
	label    string
	encoding encoding.Encoding
	// nominal says that the output stays UTF-8, but holds only characters that the encoding has.
	nominal bool
}

// LookUpCharset finds an encoding by name. An unknown one gives UTF-8.
func LookUpCharset(label string) (c Charset, known bool) {
	name := label
	switch strings.ToLower(label) {
	case "", "utf8":
		return Charset{}, true
	case "utf-8":
		return Charset{label: label}, true
	case "ascii":
		name = "US-ASCII"
	}
	if e, err := ianaindex.IANA.Encoding(name); err == nil && e != nil {
		return Charset{label: label, encoding: e}, true
	}
	if e, err := htmlindex.Get(name); err == nil && e != encoding.Replacement {
		canonical, _ := htmlindex.Name(e)
		return Charset{label: canonical, encoding: e}, true
	}
	return Charset{}, false
}

// Name returns the encoding's name.
func (c Charset) Name() string {
	if c.label == "" {
		return "UTF-8"
	}
	return c.label
}

// withMark applies the parameter byte-order-mark. It returns the encoding to
// use, and whether the serializer has to write the mark as a character.
func (c Charset) withMark(parameter string) (Charset, bool) {
	if parameter == "" || c.nominal {
		return c, false // the encoder of UTF-16 writes a mark by itself
	}
	if strings.EqualFold(c.label, "UTF-16") {
		c.encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return c, parameter == "yes" && strings.HasPrefix(strings.ToUpper(c.Name()), "UTF-")
}

// repertoire knows which characters an encoding has.
type repertoire struct {
	encoder *encoding.Encoder
	known   map[rune]bool
}

func (p *repertoire) has(r rune) bool {
	has, tried := p.known[r]
	if !tried {
		_, err := p.encoder.String(string(r))
		has = err == nil
		p.known[r] = has
	}
	return has
}
