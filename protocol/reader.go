package protocol

import (
	"encoding/base64"
	"errors"
	"strings"
	"sync"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// reader walks one envelope. It goes on past a mistake in the envelope's
// grammar and keeps the first, because bad XML further on is the better
// explanation, and because a later header may hold the request-id.
type reader struct {
	xmlscan.Scanner
	src string
	err *Error

	// inherited holds the namespaces that the root declares, and maxBytes bounds
	// a payload once it has taken them.
	inherited []binding
	maxBytes  int

	// values holds a request's headers until its command is known.
	values [headerCount]string
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func newReader(src string, options xmlscan.Options) *reader {
	p := readers.Get().(*reader)
	p.src = src
	p.Reset(src, options)
	return p
}

func (p *reader) release() {
	p.Release()
	p.src, p.err, p.inherited = "", nil, nil
	readers.Put(p)
}

func (p *reader) refuse(err *Error) {
	if p.err == nil {
		p.err = err
	}
}

// root moves to the root element and returns its name, or "".
func (p *reader) root() string {
	for {
		switch p.Next() {
		case xmlscan.StartTag:
			p.inherit()
			return p.local()
		case xmlscan.Doctype:
			p.refuse(Errorf(BadXML, "an envelope may not have a DOCTYPE"))
			return ""
		case xmlscan.Done:
			return ""
		}
	}
}

// finish reads what is left, and returns the envelope's error.
func (p *reader) finish(maxDepth int) *Error {
	if p.err != nil && p.err.Code == BadXML {
		return p.err
	}
	for p.Next() != xmlscan.Done {
	}
	if err := p.Err(); err != nil {
		return xmlError(err, maxDepth)
	}
	return p.err
}

func xmlError(err error, maxDepth int) *Error {
	switch {
	case errors.Is(err, xmlscan.ErrTooDeep):
		return Errorf(TooLarge, "the XML is nested too deep; max-depth is %d", maxDepth)
	case errors.Is(err, xmlscan.ErrTruncated):
		return Errorf(BadXML, "%v (an end tag is missing, or the frame's length is short: it counts bytes, not characters)", err)
	}
	return Errorf(BadXML, "%v", err)
}

// local returns the current tag's name without its prefix.
func (p *reader) local() string {
	name := p.Name
	if colon := strings.IndexByte(name, ':'); colon >= 0 && colon+1 < len(name) {
		return name[colon+1:]
	}
	return name
}

// child moves to the next child of an element that should hold only elements.
func (p *reader) child() bool {
	for {
		switch p.Next() {
		case xmlscan.StartTag:
			return true
		case xmlscan.EndTag, xmlscan.Done:
			return false
		case xmlscan.Text, xmlscan.CDATA:
			if text := trim(p.Raw); text != "" && p.err == nil && trim(p.Value()) != "" {
				p.refuse(Errorf(BadHeader, "the text %s stands outside any header or body", quote(text)))
			}
		}
	}
}

// skip moves from a start tag to its end tag.
func (p *reader) skip() {
	for depth := p.Depth(); p.Depth() >= depth && p.Next() != xmlscan.Done; {
	}
}

// content is what an element holds.
type content struct {
	text     string // as a parser yields it, or as written if it holds an element
	element  string // the name of its first child
	prefixed bool   // some name in it has a colon, or declares a namespace
}

// content moves from a start tag to its end tag.
func (p *reader) content() (c content) {
	if text, ok := p.Leaf(); ok {
		return content{text: text}
	}
	var joined []byte // used once the text is not one piece of the input
	from, depth := p.End, p.Depth()
	for {
		switch p.Next() {
		case xmlscan.Done:
			return content{}
		case xmlscan.StartTag:
			if c.element == "" {
				c.element = p.Name
			}
			c.prefixed = c.prefixed || p.usesNamespaces()
			if p.Depth() > depth {
				p.Leaf()
			}
		case xmlscan.ProcInst:
			c.prefixed = c.prefixed || strings.Contains(p.Name, ":")
		case xmlscan.Text, xmlscan.CDATA:
			switch {
			case c.element != "":
			case joined != nil:
				joined = p.AppendValue(joined)
			case c.text == "" && !p.Escaped:
				c.text = p.Raw
			default:
				joined = p.AppendValue(append(make([]byte, 0, len(c.text)+len(p.Raw)), c.text...))
			}
		case xmlscan.EndTag:
			if p.Depth() >= depth {
				continue
			}
			if c.element != "" {
				c.text = p.src[from:p.Start]
			} else if joined != nil {
				c.text = string(joined)
			}
			return c
		}
	}
}

// text reads a header's value, untrimmed.
func (p *reader) text(name string) string {
	if text, ok := p.Leaf(); ok {
		return text
	}
	c := p.content()
	if c.element != "" {
		p.refuse(Errorf(BadHeader, "%s holds the element <%s>; a header holds only text", name, clip(c.element)))
		return ""
	}
	return c.text
}

// attr returns the value of one of the current tag's attributes, or "".
func (p *reader) attr(name string) string {
	for i := range p.Attrs {
		if p.Attrs[i].Name == name {
			return p.Attrs[i].Value()
		}
	}
	return ""
}

// allow refuses every attribute except the two named ones and those that belong to namespaces.
func (p *reader) allow(first, second string) {
	for i := range p.Attrs {
		if name := p.Attrs[i].Name; name != first && name != second && !isNamespaced(name) {
			p.refuse(Errorf(BadHeader, "<%s> has no attribute %s (did you mean %q?)", p.local(), quote(name), nearest(name, []string{first, second})))
			return
		}
	}
}

// isNamespaced reports whether an attribute declares a namespace, or is in one.
func isNamespaced(attribute string) bool {
	return attribute == "xmlns" || strings.Contains(attribute, ":")
}

func (p *reader) xHeader() XHeader {
	name, kind := p.attr("id"), trim(p.attr("type"))
	return XHeader{name, kind, p.text("x-header")}
}

// classicXHeader reads an element that is no known header. A type that WOMP
// does not know is the application's own attribute, and is dropped like any other.
func (p *reader) classicXHeader(name string) XHeader {
	kind := xHeaderTypes[keyword(xHeaderTypes[:], p.attr("type"))]
	return XHeader{name, kind, p.content().text}
}

// body reads <body> or <payload> into m.
func (p *reader) body(m *Message, payload bool) {
	encoding, inherited := "", p.inherited
	if len(p.Attrs) > 0 {
		encoding = trim(p.attr("encoding"))
		p.inherit()
		inherited, p.inherited = p.inherited, inherited
	}
	c := p.content()
	m.Body, m.BodyKind = c.text, BodyText
	switch {
	case encoding != "" && !strings.EqualFold(encoding, "base64"):
		p.refuse(Errorf(BadHeader, `the body's encoding is %s; it must be "base64", or left out`, quote(encoding)))
	case c.element != "" && (!payload || encoding != ""):
		p.refuse(Errorf(XMLInBody, "the body holds the element <%s>; put XML in <payload>, or in <![CDATA[…]]>", clip(c.element)))
	case encoding != "":
		m.Body, m.BodyKind = p.fromBase64(c.text), BodyBytes
	case c.element != "":
		m.BodyKind = BodyXML
		if c.prefixed || len(inherited) > 0 {
			var err *Error
			m.Body, err = resolveNamespaces(c.text, inherited, p.maxBytes)
			p.refuse(err)
		}
	}
}

func (p *reader) fromBase64(text string) string {
	if strings.IndexByte(text, ' ') >= 0 || strings.IndexByte(text, '\t') >= 0 {
		text = strings.NewReplacer(" ", "", "\t", "").Replace(text)
	}
	data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	if err != nil {
		p.refuse(Errorf(BadHeader, "the body's encoding is base64, but it holds %v", err))
	}
	return string(data)
}
