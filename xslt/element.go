package xslt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

func (s *site) declareAlias() func() {
	s.mustBeEmpty()
	binding := func(attribute string) dom.Binding {
		prefix := strings.TrimPrefix(dom.Trim(s.attribute(attribute)), "#default")
		uri := s.node.Lookup(prefix)
		if uri == "" && prefix != "" {
			s.failCode("XTSE0812", "%s is %q, which is not declared", attribute, prefix)
		}
		return dom.Binding{Prefix: prefix, URI: uri}
	}
	from, to := binding("stylesheet-prefix"), binding("result-prefix")
	if s.modern() {
		s.defineAs("XTSE0810", fmt.Sprintf("the alias of %q", from.URI), to.URI)
	}
	s.aliases[from.URI] = to
	return nil
}

// aliased applies xsl:namespace-alias to a name of a literal result element.
func (s *site) aliased(name *dom.Name, isAttribute bool) *dom.Name {
	alias, found := s.aliases[name.Space]
	if !found || isAttribute && name.Space == "" {
		return name
	}
	if s.modern() || alias.URI == "" || alias.URI == dom.XMLSpace || name.Space == "" || name.Space == dom.XMLSpace {
		name = name.WithPrefix(alias.Prefix)
	}
	return dom.NewName(alias.URI, name.Qualified)
}

// literalNamespaces returns the namespace nodes of a literal result element in XSLT 3.0.
func (s *site) literalNamespaces() []dom.Binding {
	return slices.DeleteFunc(s.node.InScope(nil), func(b dom.Binding) bool {
		if alias, isAliased := s.aliases[b.URI]; isAliased {
			return alias.URI != b.URI
		}
		for _, alias := range s.aliases {
			if alias.URI == b.URI {
				return false
			}
		}
		return b.URI == xslSpace || slices.Contains(s.excluded, b.URI)
	})
}

// literalNamespacesXSLT1 differs in that an alias keeps the stylesheet's prefix, and xmlns="" is copied.
func (s *site) literalNamespacesXSLT1() (bindings []dom.Binding) {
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
		bindings = append(bindings, undeclared)
	}
	return bindings
}

// shared returns the first list that was equal to this one, so that the writer can recognise it.
func (c *compiler) shared(bindings []dom.Binding) []dom.Binding {
	if len(bindings) == 0 {
		return nil
	}
	var encoded strings.Builder
	for _, b := range bindings {
		encoded.WriteString(b.Prefix + " " + b.URI + "\x00")
	}
	if c.namespaceLists[encoded.String()] == nil {
		c.namespaceLists[encoded.String()] = bindings
	}
	return c.namespaceLists[encoded.String()]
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
	var bindings []dom.Binding
	if s.modern() {
		s.checkLiteral()
		bindings = s.literalNamespaces()
	} else {
		bindings = s.literalNamespacesXSLT1()
	}
	bindings = s.shared(bindings)
	name, withholds := s.aliased(s.node.Name(), false), s.no("inherit-namespaces")
	sets, content := s.usedSets(), s.content()
	return s.element(func(t *run, n dom.Node) {
		t.out.Start(name)
		if len(bindings) > 0 {
			t.out.Namespaces(bindings)
		}
		if withholds {
			t.out.WithholdNamespaces()
		}
		if len(sets) > 0 {
			t.useSets(sets, n)
		}
		for _, a := range attributes {
			t.out.Attribute(a.name, a.value(&t.Context, n))
		}
		content(t, n)
		t.out.End()
	})
}

// element lets an instruction that writes an element into a tree make one for a sequence too.
func (s *site) element(construct instruction) instruction {
	if !s.modern() {
		return construct
	}
	baseURI := s.baseURI
	if _, found := s.node.Attribute(dom.XMLSpace, "base"); found && s.node.Name().Space != xslSpace {
		baseURI = s.node.Parent().BaseURI() // the attribute is copied, and will count then
	}
	return func(t *run, n dom.Node) {
		if t.receiver == nil {
			construct(t, n)
			return
		}
		t.emitItem(expr.NodeItem(t.newElement(construct, n, baseURI)))
	}
}

// computedName compiles the name and namespace of xsl:element or xsl:attribute.
func (s *site) computedName() func(*run, dom.Node) *dom.Name {
	isAttribute, explicit := s.is("attribute"), s.has("namespace")
	badName, badSpace := "XTDE0820", "XTDE0835"
	if isAttribute {
		badName, badSpace = "XTDE0850", "XTDE0865"
	}
	expand := func(qualified, space string) *dom.Name {
		qualified = strings.Clone(dom.Trim(qualified)) // a tree keeps the name, which may be a small part of a long string
		switch {
		case !dom.IsQName(qualified):
			s.sheet.raise(badName, "%s cannot make the name %q", s.tag(), dom.Excerpt(qualified))
		case isAttribute && qualified == "xmlns" && (space == "" || !s.modern()):
			s.sheet.raise("XTDE0855", "%s cannot make the name %q", s.tag(), qualified)
		case space == dom.XMLNSSpace:
			s.sheet.raise(badSpace, "%s cannot make a name in the namespace %s", s.tag(), space)
		case !explicit && isAttribute:
			return s.expand(qualified, "", "XTDE0860")
		case !explicit:
			return s.elementName(qualified)
		}
		name := dom.NewName(space, qualified)
		switch {
		case space == dom.XMLSpace:
			return name.WithPrefix("xml")
		case space == "" || name.Prefix == "xml" || name.Prefix == "xmlns":
			return name.WithPrefix("")
		case isAttribute && name.Prefix == "" && s.modern():
			return name.WithPrefix(s.prefixOf(space))
		}
		return name
	}
	space := s.valueTemplate("namespace")
	if fixed, ok := space.Literal(); ok {
		name := derived(s, "name", func(qualified string) *dom.Name { return expand(qualified, fixed) })
		return func(t *run, n dom.Node) *dom.Name { return t.countedName(name(t, n)) }
	}
	nameText, spaceText := s.valueTemplate("name").Text(), space.Text()
	return func(t *run, n dom.Node) *dom.Name {
		return t.countedName(expand(nameText(&t.Context, n), spaceText(&t.Context, n)))
	}
}

// countedName counts a computed name that is unusually long, and returns the name.
func (t *run) countedName(name *dom.Name) *dom.Name {
	t.countName(len(name.Space) + len(name.Qualified))
	return name
}

// countName counts the bytes of an unusually long name for the rest of the run,
// because the size of a tree leaves its names out.
func (t *run) countName(bytes int) {
	const usualBytes = 512
	if bytes > usualBytes {
		t.Keep(bytes)
	}
}

// prefixOf returns a prefix that the stylesheet has for a namespace here, or "".
func (s *site) prefixOf(space string) string {
	for _, b := range s.node.InScope(nil) {
		if b.URI == space && b.Prefix != "" {
			return b.Prefix
		}
	}
	return ""
}

func (s *site) computedElement() instruction {
	name, withholds, sets, content := s.computedName(), s.no("inherit-namespaces"), s.usedSets(), s.content()
	return s.element(func(t *run, n dom.Node) {
		t.out.Start(name(t, n))
		if withholds {
			t.out.WithholdNamespaces()
		}
		t.useSets(sets, n)
		content(t, n)
		t.out.End()
	})
}

func (s *site) document() instruction {
	content := s.content()
	return func(t *run, n dom.Node) { t.emitDocument(content, n, s.baseURI) }
}

// emitDocument outputs a document node. In a tree, its children take its place.
func (t *run) emitDocument(content instruction, n dom.Node, baseURI string) {
	if t.receiver != nil {
		t.emitItem(expr.NodeItem(t.newDocument(content, n, baseURI)))
		return
	}
	outside := t.out.StartDocument()
	content(t, n)
	t.out.EndDocument(outside)
}
