package output

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
)

// htmlElement is what the html method knows of an element. One in a namespace has no flag.
type htmlElement uint8

const (
	isHTML       htmlElement = 1 << iota
	void                     // has no end tag
	block                    // white space around it does not show
	tight                    // gets no line breaks between its children
	preformatted             // gets none at any depth
	script                   // its text is not escaped
	head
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
	} {
		for name := range dom.Words(names) {
			table[name] |= flag
		}
	}
	return table
}()

var (
	booleanAttributes = strings.Fields("checked compact declare defer disabled ismap multiple nohref noresize noshade nowrap readonly selected")
	uriAttributes     = strings.Fields("href src action background cite classid codebase data longdesc profile usemap")

	doubleQuoted = newEscapes(map[byte]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#13;", '"': "&quot;"})
	singleQuoted = newEscapes(map[byte]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#13;"})

	metaName, httpEquivName, contentName = dom.NewName("", "meta"), dom.NewName("", "http-equiv"), dom.NewName("", "content")
)

func (s *Serializer) startHTML(name *dom.Name, declared []dom.Binding, attrs []dom.Attr) {
	if s.skip > 0 || s.levels[len(s.levels)-1].html&head != 0 && name != metaName && namesContentType(name, attrs) {
		s.skip++ // it would contradict the one written below
		return
	}
	var own level
	kind := otherChild
	if name.Space == "" {
		if own.html = htmlElements[strings.ToLower(name.Local)] | isHTML; own.html&block != 0 {
			kind = blockChild
		}
	}
	own.mixed = s.child(kind).mixed || own.html&preformatted != 0
	own.firstBreak = len(s.breaks)
	s.openTag(name, declared)
	for _, a := range attrs {
		if own.html == 0 || a.Name.Space != "" {
			s.attribute(a)
		} else {
			s.htmlAttribute(name, a)
		}
	}
	s.levels, s.inTag = append(s.levels, own), true
	if own.html&head != 0 {
		s.startHTML(metaName, nil, []dom.Attr{
			{Name: httpEquivName, Value: "Content-Type"},
			{Name: contentName, Value: cmp.Or(s.settings.MediaType, "text/html") + "; charset=" + s.charset.Name()},
		})
		s.endHTML(metaName)
	}
	s.spill()
}

func namesContentType(name *dom.Name, attrs []dom.Attr) bool {
	return strings.EqualFold(name.Qualified, "meta") && slices.ContainsFunc(attrs, func(a dom.Attr) bool {
		return strings.EqualFold(a.Name.Qualified, "http-equiv") && strings.EqualFold(a.Value, "content-type")
	})
}

func (s *Serializer) htmlAttribute(element *dom.Name, a dom.Attr) {
	s.put(" ")
	s.verbatim(a.Name.Qualified, "a name")
	name := strings.ToLower(a.Name.Local)
	switch {
	case strings.EqualFold(name, a.Value) && slices.Contains(booleanAttributes, name):
	case slices.Contains(uriAttributes, name) || name == "name" && strings.EqualFold(element.Local, "a"):
		s.put(`="`)
		s.uri(strings.TrimLeft(a.Value, " \t\r\n"))
		s.put(`"`)
	default:
		quote, e := `"`, doubleQuoted
		if strings.Contains(a.Value, `"`) && !strings.Contains(a.Value, "'") {
			quote, e = "'", singleQuoted
		}
		s.put("=" + quote)
		for rest, more := a.Value, true; more; s.spill() {
			var part string
			part, rest, more = strings.Cut(rest, "&{")
			if s.escape(part, e); more {
				s.put("&{")
			}
		}
		s.put(quote)
	}
	s.spill()
}

func (s *Serializer) uri(value string) {
	for i := range len(value) {
		switch c := value[i]; {
		case c <= ' ' || c > '~' || c == '"':
			s.buf = fmt.Appendf(s.buf, "%%%02X", c)
		case doubleQuoted.special[c] && !strings.HasPrefix(value[i:], "&{"):
			s.put(doubleQuoted.replacement[c])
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
	if own.html != 0 {
		s.content()
	}
	s.levels = s.levels[:len(s.levels)-1]
	if s.indent && own.html&(block|tight) == block && !own.mixed && own.last != textChild {
		if own.children > 1 {
			s.breakLine(0)
		} else if own.children == 1 {
			s.breaks[own.firstBreak].depth = withdrawn
		}
	}
	if own.html&void == 0 {
		s.closeTag(name)
	}
}
