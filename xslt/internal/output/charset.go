package output

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
)

// Charset is an output encoding. The zero Charset is UTF-8.
type Charset struct {
	label    string
	encoding encoding.Encoding
}

// LookUpCharset finds an encoding by name. An unknown one gives UTF-8, as XSLT allows.
func LookUpCharset(label string) Charset {
	name := label
	switch strings.ToLower(label) {
	case "", "utf8":
		return Charset{}
	case "utf-8":
		return Charset{label: label}
	case "ascii":
		name = "US-ASCII"
	}
	if e, err := ianaindex.IANA.Encoding(name); err == nil && e != nil {
		return Charset{label, e}
	}
	if e, err := htmlindex.Get(name); err == nil && e != encoding.Replacement {
		canonical, _ := htmlindex.Name(e)
		return Charset{canonical, e}
	}
	return Charset{}
}

// Name returns the encoding's name.
func (c Charset) Name() string {
	if c.label == "" {
		return "UTF-8"
	}
	return c.label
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
