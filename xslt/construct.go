package xslt

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

func literalText(text string, unescaped bool) instruction {
	return func(t *run, _ dom.Node) { t.out.Text(text, unescaped) }
}

func (s *site) text() instruction {
	s.takes("disable-output-escaping")
	text := ""
	for _, c := range s.children() {
		if c.element.Exists() {
			s.fail("%s can hold only text, not <%s>", s.tag(), c.element.Name().Qualified)
		}
		text = c.text
	}
	return literalText(text, s.yes("disable-output-escaping"))
}

func (s *site) valueOf() instruction {
	s.takes("select!", "disable-output-escaping")
	s.mustBeEmpty()
	text, unescaped := s.expression("select").Text(), s.yes("disable-output-escaping")
	return func(t *run, n dom.Node) { t.out.Text(text(&t.Context, n), unescaped) }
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

// contentText is captureText with a short way for the usual content.
func (s *site) contentText() expr.StringFunc {
	switch children := s.children(); {
	case len(children) != 1:
	case !children[0].element.Exists():
		return constant(children[0].text).Text()
	default:
		if inner := s.enter(children[0].element); inner.is("value-of") {
			inner.valueOf() // for its checks
			return inner.expression("select").Text()
		}
	}
	return s.captureText()
}

// aliased applies xsl:namespace-alias to a name of a literal result element.
func (s *site) aliased(name *dom.Name, isAttribute bool) *dom.Name {
	alias, found := s.aliases[name.Space]
	if !found || isAttribute && name.Space == "" {
		return name
	}
	if alias.URI == "" || alias.URI == dom.XMLSpace || name.Space == "" || name.Space == dom.XMLSpace {
		name = name.WithPrefix(alias.Prefix)
	}
	return dom.NewName(alias.URI, name.Qualified)
}

func (s *site) literalNamespaces() (bindings []dom.Binding) {
	for _, b := range s.node.InScope(nil) {
		if b.URI == xslSpace || slices.Contains(s.excluded, b.URI) {
			continue
		}
		if alias, found := s.aliases[b.URI]; found {
			b.URI = alias.URI
		}
		if b.URI != "" && b.URI != dom.XMLSpace {
			bindings = append(bindings, b)
		}
	}
	if undeclared := (dom.Binding{}); slices.Contains(s.node.Declared(nil), undeclared) {
		bindings = append(bindings, undeclared) // xmlns=""
	}
	return bindings
}

func (s *site) literalElement() instruction {
	type attribute struct {
		name  *dom.Name
		value expr.StringFunc
	}
	var attributes []attribute
	for a := s.node.FirstAttribute(); a.Exists(); a = a.NextAttribute() {
		if name := a.Name(); name.Space != xslSpace {
			attributes = append(attributes, attribute{s.aliased(name, true), s.valueTemplateOf(name.Qualified, a.Value()).Text()})
		}
	}
	name, bindings := s.aliased(s.node.Name(), false), s.literalNamespaces()
	sets, content := s.usedSets(xslSpace), s.content()
	return func(t *run, n dom.Node) {
		t.out.Start(name)
		for _, b := range bindings {
			t.out.Namespace(b)
		}
		if len(sets) > 0 {
			t.useSets(sets, n)
		}
		for _, a := range attributes {
			t.out.Attribute(a.name, a.value(&t.Context, n))
		}
		content(t, n)
		t.out.End()
	}
}

// computedName compiles the name and namespace of xsl:element or xsl:attribute.
func (s *site) computedName() func(*run, dom.Node) *dom.Name {
	isAttribute, explicit := s.is("attribute"), s.has("namespace")
	expand := func(qualified, space string) *dom.Name {
		qualified = dom.Trim(qualified)
		switch {
		case !dom.IsQName(qualified) || isAttribute && qualified == "xmlns":
			budget.Fail("%s cannot make the name %q", s.tag(), dom.Excerpt(qualified))
		case space == dom.XMLNSSpace:
			budget.Fail("%s cannot make a name in the namespace %s", s.tag(), space)
		case !explicit && isAttribute:
			return expr.Resolve(qualified, s)
		case !explicit:
			return s.elementName(qualified)
		}
		name := dom.NewName(space, qualified)
		switch {
		case space == dom.XMLSpace:
			return name.WithPrefix("xml")
		case space == "" || name.Prefix == "xml" || name.Prefix == "xmlns":
			return name.WithPrefix("")
		}
		return name
	}
	space := s.valueTemplate("namespace")
	if fixed, ok := space.Literal(); ok {
		return derived(s, "name", func(qualified string) *dom.Name { return expand(qualified, fixed) })
	}
	nameText, spaceText := s.valueTemplate("name").Text(), space.Text()
	return func(t *run, n dom.Node) *dom.Name { return expand(nameText(&t.Context, n), spaceText(&t.Context, n)) }
}

func (s *site) computedElement() instruction {
	s.takes("name!", "namespace", "use-attribute-sets")
	name, sets, content := s.computedName(), s.usedSets(""), s.content()
	return func(t *run, n dom.Node) {
		t.out.Start(name(t, n))
		t.useSets(sets, n)
		content(t, n)
		t.out.End()
	}
}

func (s *site) computedAttribute() instruction {
	s.takes("name!", "namespace")
	name, text := s.computedName(), s.contentText()
	return func(t *run, n dom.Node) {
		if name := name(t, n); !t.out.Attribute(name, text(&t.Context, n)) {
			t.warnDropped(name)
		}
	}
}

func (t *run) warnDropped(name *dom.Name) {
	t.warn("%q is dropped: an attribute or a namespace must be added to an element, before its children", dom.Excerpt(name.Qualified))
}

func (s *site) comment() instruction {
	s.takes()
	text := s.contentText()
	return func(t *run, n dom.Node) {
		comment := text(&t.Context, n)
		t.Charge(len(comment))
		for strings.Contains(comment, "--") {
			comment = strings.ReplaceAll(comment, "--", "- -")
		}
		if strings.HasSuffix(comment, "-") {
			comment += " "
		}
		t.out.Comment(comment)
	}
}

func (s *site) processingInstruction() instruction {
	s.takes("name!")
	text := s.contentText()
	target := derived(s, "name", func(target string) string {
		if target = dom.Trim(target); !dom.IsNCName(target) || strings.EqualFold(target, "xml") {
			budget.Fail("%s cannot make the name %q", s.tag(), dom.Excerpt(target))
		}
		return target
	})
	return func(t *run, n dom.Node) {
		t.out.Instruction(target(t, n), strings.ReplaceAll(text(&t.Context, n), "?>", "? >"))
	}
}

func (t *run) copy(n dom.Node) {
	if !t.out.Copy(n) {
		t.warnDropped(n.Name())
	}
}

func (s *site) copy() instruction {
	s.takes("use-attribute-sets")
	sets, content := s.usedSets(""), s.content()
	return func(t *run, n dom.Node) {
		switch n.Kind() {
		case dom.Root:
			content(t, n)
		case dom.Element:
			t.out.StartCopy(n)
			t.useSets(sets, n)
			content(t, n)
			t.out.End()
		default:
			t.copy(n)
		}
	}
}

func (s *site) copyOf() instruction {
	s.takes("select!")
	s.mustBeEmpty()
	value := s.expression("select").Value()
	return func(t *run, n dom.Node) {
		v := value(&t.Context, n)
		if len(v.Nodes) == 0 {
			t.out.Text(v.ToString(&t.Context), false)
		}
		for _, each := range v.Nodes {
			t.copy(each)
		}
	}
}
