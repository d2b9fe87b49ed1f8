package output

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
)

// The output methods.
const (
	XML  = "xml"
	HTML = "html"
	Text = "text"
)

// Settings are those of xsl:output. An empty string is an absent attribute.
type Settings struct {
	Method, MediaType            string
	Charset                      Charset
	OmitDeclaration, Standalone  string
	Indent                       string
	DoctypePublic, DoctypeSystem string
	CDATA                        []*dom.Name
}

// Serializer is the Sink that writes the final result.
type Serializer struct {
	stream
	settings *Settings
	embedded bool

	method    string   // "" until the first element or text settles it
	early     []func() // the events before that
	xml, html bool

	levels []level // the open elements, after one for the root
	inTag  bool    // the innermost start tag lacks its ">"
	inData int     // 0 outside a CDATA section; else 1, plus the "]"s just written
	skip   int     // the depth within an element that is left out

	sawElement bool
	doubtful   bool // the output may not be well-formed
}

type level struct {
	html       htmlElement
	cdata      bool
	mixed      bool // white space would show here, so none is added
	children   int
	last       childKind
	firstBreak int
}

type childKind uint8

const (
	otherChild childKind = iota
	textChild
	blockChild
)

// Reset starts a new result. Embedded output is UTF-8, and if it is XML has no
// declaration, DOCTYPE or final line end.
func (s *Serializer) Reset(to io.Writer, settings *Settings, embedded bool, b *budget.Budget) {
	*s = Serializer{stream: s.stream, settings: settings, embedded: embedded, levels: append(s.levels[:0], level{})}
	charset := settings.Charset
	if embedded {
		charset = Charset{}
	}
	s.reset(to, charset, b)
	if settings.Method != "" {
		s.begin(settings.Method)
	}
}

// Release lets go of the destination, and of a large buffer.
func (s *Serializer) Release() {
	if cap(s.buf)+cap(s.breaks)*breakBytes+cap(s.levels) > 8*chunkBytes {
		*s = Serializer{}
	}
	*s = Serializer{stream: stream{buf: s.buf, breaks: s.breaks}, levels: s.levels}
}

func (s *Serializer) begin(method string) {
	s.method, s.xml, s.html = method, method == XML, method == HTML
	s.indent = s.xml && s.settings.Indent == "yes" || s.html && s.settings.Indent != "no"
	if s.xml && !s.embedded && s.settings.OmitDeclaration != "yes" {
		s.put(`<?xml version="1.0" encoding="` + s.charset.Name() + `"`)
		if s.settings.Standalone != "" {
			s.put(` standalone="` + s.settings.Standalone + `"`)
		}
		s.put("?>\n")
	}
	for _, event := range s.early {
		event()
	}
	s.early = nil
}

func (s *Serializer) postpone(bytes int, event func()) {
	s.budget.Keep(bytes + 2*nodeBytes)
	s.early = append(s.early, event)
}

// Close writes the rest.
func (s *Serializer) Close() {
	if s.method == "" {
		s.begin(XML)
	}
	if root := &s.levels[0]; !s.embedded && root.children > 0 && root.last != textChild {
		s.put("\n")
	}
	s.close()
}

// Outcome describes the output, after Close.
func (s *Serializer) Outcome() (method, mediaType, encoding string, wellFormed bool) {
	usual := "text/plain"
	if s.xml {
		usual = "application/xml"
	} else if s.html {
		usual = "text/html"
	}
	return s.method, cmp.Or(s.settings.MediaType, usual), s.charset.Name(), s.xml && s.sawElement && !s.doubtful
}

// child readies the innermost element for a child that is not text.
func (s *Serializer) child(kind childKind) *level {
	s.endData()
	parent := s.content()
	if s.indent && !parent.mixed {
		if s.xml && (len(s.levels) > 1 || parent.children > 0) {
			s.breakLine(len(s.levels) - 1)
		} else if s.html && len(s.levels) > 1 && parent.html&tight == 0 &&
			(parent.last == blockChild || parent.children == 0 && parent.html&block != 0) {
			s.breakLine(0)
		}
	}
	parent.children++
	parent.last = kind
	return parent
}

// content ends the innermost start tag.
func (s *Serializer) content() *level {
	if s.inTag {
		s.buf, s.inTag = append(s.buf, '>'), false
	}
	return &s.levels[len(s.levels)-1]
}

// Start implements Sink.
func (s *Serializer) Start(name *dom.Name, declared []dom.Binding, attrs []dom.Attr) {
	if s.method == "" {
		if name.Space == "" && strings.EqualFold(name.Local, "html") {
			s.begin(HTML)
		} else {
			s.begin(XML)
		}
	}
	if !s.sawElement {
		s.sawElement = true
		s.doctype(name)
	}
	if !s.xml {
		if s.html {
			s.startHTML(name, declared, attrs)
		}
		return
	}
	own := level{mixed: s.child(otherChild).mixed, firstBreak: len(s.breaks)}
	own.cdata = len(s.settings.CDATA) > 0 && slices.ContainsFunc(s.settings.CDATA, name.Same)
	s.openTag(name, declared)
	for _, a := range attrs {
		s.attribute(a)
		own.mixed = own.mixed || a.Name.Qualified == "xml:space" && a.Value == "preserve"
	}
	s.levels, s.inTag = append(s.levels, own), true
	s.spill()
}

func (s *Serializer) openTag(name *dom.Name, declared []dom.Binding) {
	s.buf = append(s.buf, '<')
	s.verbatim(name.Qualified, "a name")
	for _, b := range declared {
		if s.put(" xmlns"); b.Prefix != "" {
			s.put(":")
			s.verbatim(b.Prefix, "a name")
		}
		s.put(`="`)
		s.escape(b.URI, attrEscapes)
		s.put(`"`)
		s.spill()
	}
}

func (s *Serializer) attribute(a dom.Attr) {
	s.buf = append(s.buf, ' ')
	s.verbatim(a.Name.Qualified, "a name")
	s.buf = append(s.buf, '=', '"')
	s.escape(a.Value, attrEscapes)
	s.buf = append(s.buf, '"')
	s.spill()
}

func (s *Serializer) doctype(root *dom.Name) {
	public, system, name := s.settings.DoctypePublic, s.settings.DoctypeSystem, root.Qualified
	switch {
	case s.html && public+system != "":
		if !strings.EqualFold(name, "html") {
			name = "html"
		}
	case !s.xml || s.embedded || system == "":
		return
	}
	quoted := func(id string) string {
		if strings.Contains(id, `"`) {
			return ` '` + id + `'`
		}
		return ` "` + id + `"`
	}
	doctype := "<!DOCTYPE " + name + " SYSTEM"
	if public != "" {
		doctype = "<!DOCTYPE " + name + " PUBLIC" + quoted(public)
	}
	if system != "" {
		doctype += quoted(system)
	}
	if root := &s.levels[0]; s.indent && root.children > 0 {
		s.put("\n")
		root.children = 0
	}
	s.verbatim(doctype+">\n", "the DOCTYPE")
}

// End implements Sink.
func (s *Serializer) End(name *dom.Name) {
	if !s.xml {
		if s.html {
			s.endHTML(name)
		}
		return
	}
	s.endData()
	own := &s.levels[len(s.levels)-1]
	s.levels = s.levels[:len(s.levels)-1]
	if s.indent && !own.mixed && !s.inTag {
		s.breakLine(len(s.levels) - 1)
	}
	s.closeTag(name)
}

func (s *Serializer) closeTag(name *dom.Name) {
	if s.inTag {
		s.buf, s.inTag = append(s.buf, '/', '>'), false
	} else {
		s.buf = append(append(append(s.buf, '<', '/'), name.Qualified...), '>')
	}
	s.spill()
}

// Text implements Sink.
func (s *Serializer) Text(text string, unescaped bool) {
	switch {
	case s.method == "" && dom.IsBlank(text):
		s.postpone(len(text), func() { s.Text(text, unescaped) })
		return
	case s.method == "":
		s.begin(XML)
	case s.skip > 0:
		return
	case !s.xml && !s.html:
		if s.repertoire != nil {
			s.mustEncode(text, "text output")
		}
		s.escape(text, noEscapes)
		s.spill()
		return
	}
	parent := s.content()
	if parent.last != textChild {
		parent.children++
		parent.last = textChild
	}
	if s.indent && s.xml && !parent.mixed && (len(s.levels) > 1 || !dom.IsBlank(text)) {
		s.budget.Keep(-breakBytes * (len(s.breaks) - parent.firstBreak))
		s.breaks, parent.mixed = s.breaks[:parent.firstBreak], true
	}
	switch {
	case unescaped || parent.html&script != 0:
		s.endData()
		s.doubtful = true
		s.escape(text, noEscapes)
	case parent.cdata:
		s.data(text)
	default:
		s.escape(text, textEscapes)
	}
	s.spill()
}

// data writes text as CDATA sections, leaving the last one open for more.
func (s *Serializer) data(text string) {
	for _, r := range text {
		if r == '>' && s.inData > len("]]") {
			s.endData()
		}
		if r == '\r' || !s.encodes(r) {
			s.endData()
			s.reference(r)
		} else {
			if s.inData == 0 {
				s.put("<![CDATA[")
			}
			s.put(string(r))
			if s.inData = max(s.inData, 1) + 1; r != ']' {
				s.inData = 1
			}
		}
		s.spill()
	}
}

func (s *Serializer) endData() {
	if s.inData > 0 {
		s.put("]]>")
		s.inData = 0
	}
}

// Comment implements Sink.
func (s *Serializer) Comment(text string) {
	if s.method == "" {
		s.postpone(len(text), func() { s.Comment(text) })
	} else if s.method != Text && s.skip == 0 {
		s.child(otherChild)
		s.put("<!--")
		s.escape(text, noEscapes)
		s.put("-->")
		s.spill()
	}
}

// Instruction implements Sink.
func (s *Serializer) Instruction(target, data string) {
	if s.method == "" {
		s.postpone(len(target)+len(data), func() { s.Instruction(target, data) })
	} else if s.method != Text && s.skip == 0 {
		s.child(otherChild)
		s.doubtful = s.doubtful || strings.Contains(target, ":")
		s.verbatim("<?"+target, "a name")
		if data != "" {
			s.put(" ")
			s.escape(data, noEscapes)
		}
		if s.xml {
			s.put("?")
		}
		s.put(">")
		s.spill()
	}
}
