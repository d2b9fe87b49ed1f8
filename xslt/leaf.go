package xslt

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// literalText compiles text in the stylesheet, which expand-text makes a value template.
func (s *site) literalText(text string, unescaped bool) instruction {
	if s.expandText && strings.ContainsAny(text, "{}") {
		return s.textNode(s.valueTemplateOf("", text).Text(), unescaped)
	}
	if unescaped {
		return s.textNode(constant(text).Text(), true)
	}
	return func(t *run, _ dom.Node) { t.emitText(text, false) }
}

// textNode compiles the output of a text node. In XSLT 3.0, only text on its way to the result can be unescaped.
func (s *site) textNode(text expr.StringFunc, unescaped bool) instruction {
	if unescaped && s.modern() {
		return func(t *run, n dom.Node) { t.emitText(text(&t.Context, n), !t.temporary) }
	}
	return func(t *run, n dom.Node) { t.emitText(text(&t.Context, n), unescaped) }
}

func (s *site) text() instruction {
	text := ""
	for _, c := range s.children() {
		if c.element.Exists() {
			s.fail("%s can hold only text, not <%s>", s.tag(), c.element.Name().Qualified)
		}
		text += c.text
	}
	return s.literalText(text, s.yes("disable-output-escaping"))
}

func (s *site) valueOf() instruction {
	return s.textNode(s.valueOfText(), s.yes("disable-output-escaping"))
}

func (s *site) valueOfText() expr.StringFunc {
	switch {
	case !s.modern():
		s.mustBeEmpty()
		return s.expression("select").Text()
	case s.compatible && !s.has("separator") && s.selects(s.children(), "XTSE0870"):
		return s.firstItem(s.expression("select")).Text()
	}
	return s.simpleContent("XTSE0870")
}

// captureText compiles content for its string-value, which is a new string.
func (s *site) captureText() expr.StringFunc {
	content := s.content()
	return func(c *expr.Context, n dom.Node) string {
		text, _ := runOf(c).capture(content, n, true).PlainText()
		c.Charge(len(text))
		return text
	}
}

// simpleContent compiles the string of a node that has no children, from the
// select attribute or the content. To have both is the error code.
func (s *site) simpleContent(code string) expr.StringFunc {
	children := s.children()
	selects := s.modern() && s.selects(withoutFallbacks(children), code)
	separator := constant(" ")
	switch {
	case !s.modern():
	case s.has("separator"):
		separator = s.valueTemplate("separator")
	case !selects && (s.is("value-of") || s.is("attribute")):
		separator = constant("")
	}
	switch {
	case selects:
		return joined(s.expression("select"), separator.Text()).Text()
	case len(children) != 1:
	case !children[0].element.Exists() && s.expandText:
		return s.valueTemplateOf("", children[0].text).Text()
	case !children[0].element.Exists():
		return constant(children[0].text).Text()
	case isXSLT(children[0].element, "value-of"):
		inner := s.enter(children[0].element)
		inner.check()
		inner.yes("disable-output-escaping") // for its check
		return inner.valueOfText()
	}
	if !s.modern() {
		return s.captureText()
	}
	content, between := s.sequence(children), separator.Text()
	return func(c *expr.Context, n dom.Node) string { return runOf(c).joinOutput(content, n, between(c, n)) }
}

func (s *site) computedAttribute() instruction {
	name, text := s.computedName(), s.simpleContent("XTSE0840")
	return func(t *run, n dom.Node) {
		name, mark := name(t, n), t.Mark()
		value := t.RetainAtomic(mark, xsd.NewString(text(&t.Context, n))).Text() // it waits for the end of the start tag
		if t.sheet.modern && name.Qualified == "xml:id" {
			value = strings.Join(slices.Collect(dom.Words(value)), " ")
		}
		if t.receiver != nil {
			t.emitLeaf(dom.Attribute, name, value)
		} else {
			t.addAttribute(name, value)
		}
	}
}

func (t *run) addAttribute(name *dom.Name, value string) {
	if name.Prefix != "" && t.sheet.modern {
		name = t.out.WithoutTakenPrefix(name)
	}
	if !t.out.Attribute(name, value) {
		t.refuseLate(name)
	}
}

// refuseLate reports an attribute or a namespace node that no element can take. XSLT 1.0 recovers.
func (t *run) refuseLate(name *dom.Name) {
	const rule = "an attribute or a namespace must be added to an element, before its children"
	switch {
	case !t.sheet.modern:
		t.warn("%q is dropped: %s", dom.Excerpt(name.Qualified), rule)
	case t.out.InElement():
		t.sheet.raise("XTDE0410", "%q comes too late: %s", dom.Excerpt(name.Qualified), rule)
	default:
		t.sheet.raise("XTDE0420", "%q has no element: %s", dom.Excerpt(name.Qualified), rule)
	}
}

func (s *site) namespace() instruction {
	if !s.has("select") && len(s.children()) == 0 {
		s.failCode("XTSE0910", `%s needs a "select" or content`, s.tag())
	}
	text := s.simpleContent("XTSE0910")
	prefix := derived(s, "name", func(prefix string) string {
		if prefix = dom.Trim(prefix); prefix != "" && !dom.IsNCName(prefix) || prefix == "xmlns" {
			s.sheet.raise("XTDE0920", "%s cannot make the prefix %q", s.tag(), dom.Excerpt(prefix))
		}
		return prefix
	})
	return func(t *run, n dom.Node) {
		b := dom.Binding{Prefix: strings.Clone(prefix(t, n)), URI: strings.Clone(text(&t.Context, n))}
		t.countName(len(b.Prefix) + len(b.URI))
		const cannotBind = "the prefix %q cannot be bound to %q"
		switch {
		case b.URI == "":
			t.sheet.raise("XTDE0930", cannotBind, dom.Excerpt(b.Prefix), b.URI)
		case b.URI == dom.XMLNSSpace:
			t.sheet.raise("XTDE0905", cannotBind, dom.Excerpt(b.Prefix), b.URI)
		case (b.Prefix == "xml") != (b.URI == dom.XMLSpace):
			t.sheet.raise("XTDE0925", cannotBind, dom.Excerpt(b.Prefix), dom.Excerpt(b.URI))
		case t.receiver != nil:
			t.emitLeaf(dom.Namespace, dom.NewName("", b.Prefix), b.URI)
		case !t.out.StrictNamespace(b):
			t.refuseLate(dom.NewName("", b.Prefix))
		}
	}
}

func (s *site) comment() instruction {
	text := s.simpleContent("XTSE0940")
	return func(t *run, n dom.Node) {
		comment := text(&t.Context, n)
		t.Charge(len(comment))
		for strings.Contains(comment, "--") {
			comment = strings.ReplaceAll(comment, "--", "- -")
		}
		if strings.HasSuffix(comment, "-") {
			comment += " "
		}
		if t.receiver != nil {
			t.emitLeaf(dom.Comment, nil, comment)
			return
		}
		t.out.Comment(comment)
	}
}

func (s *site) processingInstruction() instruction {
	text := s.simpleContent("XTSE0880")
	target := derived(s, "name", func(target string) string {
		if target = dom.Trim(target); !dom.IsNCName(target) || strings.EqualFold(target, "xml") {
			s.sheet.raise("XTDE0890", "%s cannot make the name %q", s.tag(), dom.Excerpt(target))
		}
		return target
	})
	return func(t *run, n dom.Node) {
		name, data := target(t, n), strings.ReplaceAll(text(&t.Context, n), "?>", "? >")
		t.countName(len(name))
		if t.sheet.modern {
			data = strings.TrimLeft(data, " \t\r\n")
		}
		if t.receiver == nil {
			t.out.Instruction(name, data)
			return
		}
		leaf := t.newLeaf(dom.Instruction, dom.NewName("", strings.Clone(name)), data)
		leaf.Node().Document().BaseURI = s.baseURI
		t.emitItem(leaf)
	}
}
