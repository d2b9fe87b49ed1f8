package output

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/wompmq/womp/xslt/internal/dom"
)

// htmlElement is what the html and xhtml methods know of an element. One that
// is not an HTML element has no flag.
type htmlElement uint16

const (
	isHTML       htmlElement = 1 << iota
	void                     // has no end tag
	block                    // white space around it does not show
	tight                    // gets no line breaks between its children
	preformatted             // gets none at any depth
	script                   // its text is not escaped
	head
	section // a block that HTML5 added
)

var htmlElements = func() map[string]htmlElement {
	table := map[string]htmlElement{"head": head}
	for flag, names := range map[htmlElement]string{
		void: "area base basefont br col embed frame hr img input isindex link meta param source track wbr",
		block: "address area base blockquote body caption center col colgroup dd dir div dl dt fieldset form frame " +
			"frameset h1 h2 h3 h4 h5 h6 head hr html isindex legend li link menu meta noframes noscript ol optgroup " +
			"option p param pre style table tbody td tfoot th thead title tr ul",
		tight:        "p",
		preformatted: "pre textarea script style",
		script:       "script style",
		section:      "article aside details dialog figcaption figure footer header hgroup main nav search section source summary track",
	} {
		for name := range dom.Words(names) {
			table[name] |= flag
		}
	}
	return table
}()

var (
	booleanAttributes  = strings.Fields("checked compact declare defer disabled ismap multiple nohref noresize noshade nowrap readonly selected")
	xslt1URIAttributes = strings.Fields("href src action background cite classid codebase data longdesc profile usemap")

	// uriElements has, for each attribute that holds a URI, the elements on which it does so.
	uriElements = map[string][]string{
		"action": {"form"}, "archive": {"object"}, "background": {"body"}, "cite": {"blockquote", "del", "ins", "q"},
		"classid": {"object"}, "codebase": {"applet", "object"}, "data": {"object"},
		"datasrc": {"button", "div", "input", "object", "select", "span", "table", "textarea"},
		"for":     {"script"}, "formaction": {"button", "input"}, "href": {"a", "area", "base", "link"}, "icon": {"command"},
		"longdesc": {"frame", "iframe", "img"}, "manifest": {"html"}, "name": {"a"}, "poster": {"video"}, "profile": {"head"},
		"src":    {"audio", "embed", "frame", "iframe", "img", "input", "script", "source", "track", "video"},
		"usemap": {"img", "input", "object"},
	}
	html5BooleanAttributes = strings.Fields(`allowfullscreen async autofocus autoplay controls default formnovalidate hidden
		itemscope loop muted novalidate open required reversed`)

	httpEquivName, contentName = dom.NewName("", "http-equiv"), dom.NewName("", "content")
)

// classify returns what HTML says of an element.
func (s *Serializer) classify(name *dom.Name) htmlElement {
	usual := ""
	if s.xml {
		usual = xhtmlSpace
	}
	if name.Space != usual && (!s.html5 || name.Space != "" && name.Space != xhtmlSpace) {
		return 0
	}
	local := name.Local
	if !s.xml || s.html5 {
		local = strings.ToLower(local)
	}
	if s.html5 && local == "keygen" {
		return isHTML | void
	}
	return htmlElements[local] | isHTML
}

func (s *Serializer) startHTML(name *dom.Name, declared []dom.Binding, attrs []dom.Attr) {
	addsMeta := s.settings.IncludeContentType != "no"
	if s.skip > 0 || addsMeta && s.levels[len(s.levels)-1].html&head != 0 && s.namesEncoding(name, attrs) {
		s.skip++ // it would contradict the one written below
		return
	}
	if s.openHTML(name, declared, attrs)&head != 0 && addsMeta {
		meta := dom.NewName(name.Space, strings.TrimSuffix(name.Qualified, name.Local)+"meta")
		s.openHTML(meta, nil, []dom.Attr{
			{Name: httpEquivName, Value: "Content-Type"},
			{Name: contentName, Value: cmp.Or(s.settings.MediaType, "text/html") + "; charset=" + s.charset.Name()},
		})
		s.endHTML(meta)
	}
	s.spill()
}

func (s *Serializer) openHTML(name *dom.Name, declared []dom.Binding, attrs []dom.Attr) htmlElement {
	flags, kind, scope := s.classify(name), otherChild, len(s.scope)
	if s.html5 {
		name, declared = s.normalizePrefixes(name, declared, attrs)
	}
	if flags&block != 0 {
		kind = blockChild
	}
	parent := s.levels[len(s.levels)-1].html
	if flags&(block|section) == 0 && parent&head == 0 && (flags != 0 || parent != 0) {
		s.mix() // white space beside an inline element would show
	}
	own := s.openTag(name, declared, attrs, kind)
	own.html, own.scope = flags, scope
	own.mixed = own.mixed || flags&preformatted != 0
	own.cdata = own.cdata || flags == 0 && s.strict && slices.ContainsFunc(s.settings.CDATA, name.Same)
	for _, a := range attrs {
		switch {
		case flags == 0 || a.Name.Space != "":
			s.attribute(a)
		case s.strict:
			s.htmlAttribute(name, a)
		default:
			s.xslt1Attribute(name, a)
		}
	}
	s.levels, s.inTag = append(s.levels, own), true
	return flags
}

// namesEncoding reports whether an element is a meta that states the document's encoding.
func (s *Serializer) namesEncoding(name *dom.Name, attrs []dom.Attr) bool {
	if s.settings.XSLT1 && name.Prefix != "" || !strings.EqualFold(name.Local, "meta") {
		return false
	}
	return slices.ContainsFunc(attrs, func(a dom.Attr) bool {
		return strings.EqualFold(a.Name.Qualified, "http-equiv") && strings.EqualFold(dom.Trim(a.Value), "content-type") ||
			s.html5 && strings.EqualFold(a.Name.Qualified, "charset")
	})
}

// htmlAttribute writes an attribute, in no namespace, of an HTML element.
func (s *Serializer) htmlAttribute(element *dom.Name, a dom.Attr) {
	name := strings.ToLower(a.Name.Local)
	isURI := s.settings.EscapeURIAttributes != "no" && slices.Contains(uriElements[name], strings.ToLower(element.Local))
	if s.xml && !isURI {
		s.attribute(a)
		return
	}
	s.put(" ")
	s.verbatim(a.Name.Qualified, "a name")
	switch {
	case isURI && s.xml:
		s.quoted(s.escapeURI(a.Value), `"`, s.attrEscapes, s.escape)
	case isURI:
		s.quoted(s.escapeURI(a.Value), `"`, s.htmlEscapes().doubleQuoted, s.escape)
	case strings.EqualFold(name, a.Value) &&
		(slices.Contains(booleanAttributes, name) || s.html5 && slices.Contains(html5BooleanAttributes, name)):
	case s.mapsToQuote(a.Value):
		s.quoted(a.Value, "'", s.htmlEscapes().singleQuoted, s.characters)
	default:
		s.quoted(a.Value, `"`, s.htmlEscapes().doubleQuoted, s.characters)
	}
}

// quoted writes an attribute's value. In HTML, an ampersand before a brace stays as it is.
func (s *Serializer) quoted(value, quote string, e *escapes, write func(string, *escapes)) {
	s.put("=" + quote)
	for !s.xml {
		part, rest, found := strings.Cut(value, "&{")
		if !found {
			break
		}
		write(part, e)
		s.put("&{")
		s.spill()
		value = rest
	}
	write(value, e)
	s.put(quote)
	s.spill()
}

// escapeURI composes the characters of a URI, and percent-encodes all that are not printable ASCII.
func (s *Serializer) escapeURI(uri string) string {
	if !strings.ContainsFunc(uri, func(r rune) bool { return r < ' ' || r > '~' }) {
		return uri
	}
	var escaped []byte
	for _, c := range []byte(s.normalizeTo(norm.NFC, uri)) {
		s.budget.Tick()
		if c < ' ' || c > '~' {
			escaped = fmt.Appendf(escaped, "%%%02X", c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

// xslt1Attribute is htmlAttribute for XSLT 1.0, which leaves more to the processor.
func (s *Serializer) xslt1Attribute(element *dom.Name, a dom.Attr) {
	s.put(" ")
	s.verbatim(a.Name.Qualified, "a name")
	name := strings.ToLower(a.Name.Local)
	switch {
	case strings.EqualFold(name, a.Value) && slices.Contains(booleanAttributes, name):
	case slices.Contains(xslt1URIAttributes, name) || name == "name" && strings.EqualFold(element.Local, "a"):
		s.put(`="`)
		s.xslt1URI(strings.TrimLeft(a.Value, " \t\r\n"))
		s.put(`"`)
	case strings.Contains(a.Value, `"`) && !strings.Contains(a.Value, "'"):
		s.quoted(a.Value, "'", xslt1TextEscapes, s.escape)
	default:
		s.quoted(a.Value, `"`, xslt1HTMLAttrEscapes, s.escape)
	}
	s.spill()
}

func (s *Serializer) xslt1URI(value string) {
	for i := range len(value) {
		switch c := value[i]; {
		case c <= ' ' || c > '~' || c == '"':
			s.buf = fmt.Appendf(s.buf, "%%%02X", c)
		case xslt1HTMLAttrEscapes.special[c] && !strings.HasPrefix(value[i:], "&{"):
			s.put(xslt1HTMLAttrEscapes.replacement[c])
		default:
			s.buf = append(s.buf, c)
		}
		s.spill()
	}
}

func (s *Serializer) endHTML(name *dom.Name) {
	if s.skip > 0 {
		s.skip--
		return
	}
	own := s.levels[len(s.levels)-1]
	if s.html5 && knownToHTML5(name.Space) && name.Prefix != "" {
		name = name.WithPrefix("")
	}
	s.scope = s.scope[:own.scope]
	s.leave()
	if s.inTag && own.html != 0 {
		if s.xml && own.html&void != 0 {
			s.put(" ")
		} else {
			s.content()
		}
	}
	if s.indent && !s.nested && own.html&(block|tight) == block && !own.mixed && own.last != textChild {
		if own.children > 1 {
			s.breakLine(0)
		} else if own.children == 1 {
			s.breaks[own.firstBreak].depth = withdrawn
		}
	}
	if s.xml || own.html&void == 0 {
		s.closeTag(name)
	}
}
