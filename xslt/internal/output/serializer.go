package output

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// Serializer is the Sink that writes the final result.
type Serializer struct {
	stream
	settings *Settings
	embedded bool

	method string   // "" until the first element or text settles it
	early  []func() // the events before that
	// The xhtml method has both the syntax of XML and the vocabulary of HTML.
	xml, html, html5 bool
	// nested says that indentation shows the depth, as all but XSLT 1.0's HTML does.
	nested bool
	// rewrites says that there is a character map or a normalization form.
	rewrites                 bool
	textEscapes, attrEscapes *escapes

	levels []level       // the open elements, after one for the root
	scope  []dom.Binding // the namespaces in force, under HTML5
	held   []byte        // text that waits to be normalized
	inTag  bool          // the innermost start tag lacks its ">"
	inData int           // 0 outside a CDATA section; else 1, plus the "]"s just written
	skip   int           // the depth within an element that is left out

	sawElement bool
	sawLeaf    bool // text, a comment or a processing instruction
	sawText    bool // at the top level, and not white space
	doubtful   bool // the output may not be well-formed
}

type level struct {
	html       htmlElement
	cdata      bool
	mixed      bool // white space would show here, so none is added
	last       childKind
	children   int
	firstBreak int
	scope      int // where the element's own bindings start, under HTML5
}

type childKind uint8

const (
	otherChild childKind = iota
	textChild
	blockChild
)

// Reset starts a new result. Embedded output is UTF-8 without a byte order
// mark, and if it is XML has no declaration, DOCTYPE or final line end.
func (s *Serializer) Reset(to io.Writer, settings *Settings, embedded bool, b *budget.Budget) {
	*s = Serializer{
		stream: s.stream, settings: settings, embedded: embedded, levels: append(s.levels[:0], level{}),
		rewrites: len(settings.CharacterMap) > 0 || settings.NormalizationForm != "",
	}
	charset, mark := Charset{}, false
	if !embedded {
		charset, mark = settings.Charset.withMark(settings.ByteOrderMark)
	}
	s.reset(to, charset, b)
	s.strict = !settings.XSLT1
	if mark {
		s.put("\uFEFF")
	}
	if settings.Method != "" {
		s.begin(settings.Method)
	}
}

// Release lets go of the destination, and of a large buffer.
func (s *Serializer) Release() {
	if cap(s.buf)+cap(s.breaks)*breakBytes+cap(s.levels) > 32*chunkBytes {
		*s = Serializer{}
	}
	*s = Serializer{stream: stream{buf: s.buf, breaks: s.breaks}, levels: s.levels}
}

func (s *Serializer) begin(method string) {
	o := s.settings
	s.method, s.xml, s.html = method, method == XML || method == XHTML, method == HTML || method == XHTML
	s.html5 = s.html && o.htmlVersion(method) == 5
	s.nested = s.xml || s.html && !o.XSLT1
	s.indent = s.xml && o.Indent == "yes" || s.html && o.Indent != "no"
	if o.XSLT1 {
		s.textEscapes, s.attrEscapes = xslt1TextEscapes, xslt1AttrEscapes
	} else {
		o.Check(method)
		s.textEscapes, s.attrEscapes = xmlTextEscapes, xmlAttrEscapes
		if method == HTML {
			s.textEscapes = s.htmlEscapes().text
		}
	}
	if s.xml {
		s.declaration()
	}
	for _, event := range s.early {
		event()
	}
	s.early = nil
}

// methodFor returns the default method of a result that starts with an element.
func (s *Serializer) methodFor(root *dom.Name) string {
	switch {
	case root.Space == "" && strings.EqualFold(root.Local, "html"):
		return HTML
	case root.Space == xhtmlSpace && root.Local == "html" && !s.settings.XSLT1:
		return XHTML
	}
	return XML
}

// postpone keeps an event until the method is known. The event must hold copies of
// its strings, since a substring would keep the whole string alive.
func (s *Serializer) postpone(bytes int, event func()) {
	const eventBytes = 64
	s.keep(bytes + eventBytes)
	s.early = append(s.early, event)
}

// IsEmpty reports whether the result has no content so far.
func (s *Serializer) IsEmpty() bool { return !s.sawElement && !s.sawLeaf }

// Close writes the rest.
func (s *Serializer) Close() {
	if s.method == "" {
		s.begin(XML)
	}
	s.endText()
	s.endData()
	root := &s.levels[0]
	if !s.embedded && !s.charset.nominal && root.children > 0 && root.last != textChild && (s.settings.XSLT1 || s.indent && !root.mixed) {
		s.put("\n")
	}
	s.close()
}

// Outcome describes the output, after Close.
func (s *Serializer) Outcome() (method, mediaType, encoding string, wellFormed bool) {
	usual := "text/plain"
	switch s.method {
	case XML:
		usual = "application/xml"
	case XHTML:
		usual = "application/xhtml+xml"
	case HTML:
		usual = "text/html"
	case JSON:
		usual = "application/json"
	}
	return s.method, cmp.Or(s.settings.MediaType, usual), s.charset.Name(), s.xml && s.sawElement && !s.doubtful
}

// child readies the innermost element for a child that is not text.
func (s *Serializer) child(kind childKind) *level {
	s.endData()
	parent := s.content()
	if s.indent && !parent.mixed {
		if s.nested && (len(s.levels) > 1 || parent.children > 0) {
			s.breakLine(len(s.levels) - 1)
		} else if !s.nested && len(s.levels) > 1 && parent.html&tight == 0 &&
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

// mix notes that white space would show in the innermost element, and withdraws the line breaks there.
func (s *Serializer) mix() {
	if parent := &s.levels[len(s.levels)-1]; s.indent && s.nested && !parent.mixed {
		s.keep(-breakBytes * (len(s.breaks) - parent.firstBreak))
		s.breaks, parent.mixed = s.breaks[:parent.firstBreak], true
	}
}

// Start implements Sink.
func (s *Serializer) Start(name *dom.Name, declared []dom.Binding, attrs []dom.Attr) {
	if s.method == "" {
		s.begin(s.methodFor(name))
	}
	s.endText()
	if !s.sawElement {
		s.sawElement = true
		s.doctype(name)
	} else if len(s.levels) == 1 {
		s.requireDocument("several elements at the top level")
	}
	if s.html {
		s.startHTML(name, declared, attrs)
	} else if s.xml {
		own := s.openTag(name, declared, attrs, otherChild)
		for _, a := range attrs {
			s.attribute(a)
		}
		s.levels, s.inTag = append(s.levels, own), true
		s.spill()
	}
}

// openTag writes a start tag as far as its attributes, and returns the element's level.
func (s *Serializer) openTag(name *dom.Name, declared []dom.Binding, attrs []dom.Attr, kind childKind) level {
	own := level{mixed: s.child(kind).mixed, firstBreak: len(s.breaks)}
	own.cdata = len(s.settings.CDATA) > 0 && s.xml && slices.ContainsFunc(s.settings.CDATA, name.Same)
	if s.indent && s.nested && !own.mixed {
		own.mixed = slices.ContainsFunc(attrs, preservesSpace) || s.suppressesIndentation(name)
	}
	s.buf = append(s.buf, '<')
	s.verbatim(name.Qualified, "a name")
	for _, b := range declared {
		if b.Prefix != "" && b.URI == "" && (!s.xml || s.embedded || s.settings.UndeclarePrefixes != "yes") {
			continue
		}
		if s.put(" xmlns"); b.Prefix != "" {
			s.put(":")
			s.verbatim(b.Prefix, "a name")
		}
		s.put(`="`)
		s.escape(b.URI, s.attrEscapes)
		s.put(`"`)
		s.spill()
	}
	return own
}

func preservesSpace(a dom.Attr) bool { return a.Name.Qualified == "xml:space" && a.Value == "preserve" }

func (s *Serializer) suppressesIndentation(name *dom.Name) bool {
	return slices.ContainsFunc(s.settings.SuppressIndentation, func(listed *dom.Name) bool {
		return listed.Same(name) || s.html && s.classify(listed) != 0 && s.classify(name) != 0 && strings.EqualFold(listed.Local, name.Local)
	})
}

func (s *Serializer) attribute(a dom.Attr) {
	s.buf = append(s.buf, ' ')
	s.verbatim(a.Name.Qualified, "a name")
	quote, e := byte('"'), s.attrEscapes
	if s.mapsToQuote(a.Value) {
		quote, e = '\'', xmlApostropheEscapes
	}
	s.buf = append(s.buf, '=', quote)
	s.characters(a.Value, e)
	s.buf = append(s.buf, quote)
	s.spill()
}

// End implements Sink.
func (s *Serializer) End(name *dom.Name) {
	s.endText()
	if s.html {
		s.endHTML(name)
	} else if s.xml {
		s.leave()
		s.closeTag(name)
	}
}

// leave takes the innermost element off the stack, before its end tag is written.
func (s *Serializer) leave() {
	s.endData()
	own := &s.levels[len(s.levels)-1]
	s.levels = s.levels[:len(s.levels)-1]
	if s.indent && s.nested && !own.mixed && !s.inTag {
		s.breakLine(len(s.levels) - 1)
	}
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
	s.sawLeaf = true
	if s.method == "" {
		if dom.IsBlank(text) {
			held := strings.Clone(text)
			s.postpone(len(held), func() { s.Text(held, unescaped) })
			return
		}
		s.begin(XML)
	}
	if s.rewrites && !unescaped && s.settings.NormalizationForm != "" {
		s.holdText(text)
		return
	}
	s.endText()
	s.text(text, unescaped)
}

func (s *Serializer) text(text string, unescaped bool) {
	switch {
	case s.skip > 0:
		return
	case !s.xml && !s.html:
		s.characters(text, plainText)
		s.spill()
		return
	}
	parent := s.content()
	if parent.last != textChild {
		parent.children++
		parent.last = textChild
	}
	if len(s.levels) > 1 {
		s.mix()
	} else if !dom.IsBlank(text) {
		s.sawText = true
		s.mix()
		if !unescaped {
			s.requireDocument("text at the top level")
		}
	}
	switch {
	case unescaped:
		s.endData()
		s.doubtful = true
		s.escape(text, noEscapes)
	case parent.html&script != 0 && !s.xml:
		s.characters(text, s.unescapable())
	case parent.cdata:
		s.data(s.normalize(text))
	default:
		s.characters(text, s.textEscapes)
	}
	s.spill()
}

// unescapable returns the escapes for a place where a character reference would not be understood.
func (s *Serializer) unescapable() *escapes {
	if s.settings.XSLT1 {
		return noEscapes
	}
	return plainMarkup
}

// data writes text as CDATA sections, leaving the last one open for more.
func (s *Serializer) data(text string) {
	for _, r := range text {
		if r == '>' && s.inData > len("]]") {
			s.endData()
		}
		if r == '\r' || !s.encodes(r) || s.strict && isControl(r) {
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
	s.sawLeaf = true
	s.endText()
	if s.method == "" {
		held := strings.Clone(text)
		s.postpone(len(held), func() { s.Comment(held) })
	} else if s.method != Text && s.skip == 0 {
		s.child(otherChild)
		s.put("<!--")
		s.escape(text, s.unescapable())
		s.put("-->")
		s.spill()
	}
}

// Instruction implements Sink.
func (s *Serializer) Instruction(target, data string) {
	s.sawLeaf = true
	s.endText()
	if s.method == "" {
		heldTarget, heldData := strings.Clone(target), strings.Clone(data)
		s.postpone(len(target)+len(data), func() { s.Instruction(heldTarget, heldData) })
	} else if s.method != Text && s.skip == 0 {
		if s.strict && !s.xml && strings.Contains(data, ">") {
			errcode.Raise("SERE0015", "the processing instruction %q holds a >, which would end it in HTML", target)
		}
		s.child(otherChild)
		s.doubtful = s.doubtful || strings.Contains(target, ":")
		s.verbatim("<?"+target, "a name")
		if data != "" {
			s.put(" ")
			s.escape(data, s.unescapable())
		}
		if s.xml {
			s.put("?")
		}
		s.put(">")
		s.spill()
	}
}
