package xslt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

const (
	xslSpace = "http://www.w3.org/1999/XSL/Transform"
	// maxNesting bounds a stylesheet's elements, which the compiler recurses into.
	maxNesting = 1000
)

// name is an expanded name, as a map's key.
type name struct{ space, local string }

func nameOf(n *dom.Name) name { return name{n.Space, n.Local} }

func (n name) String() string {
	if n.space == "" {
		return n.local
	}
	return "{" + n.space + "}" + n.local
}

func suggest[T any](n name, known map[name]T) string {
	var locals []string
	for each := range known {
		if each.space == n.space {
			locals = append(locals, each.local)
		}
	}
	return expr.Suggest(n.local, locals)
}

// site is an element of a stylesheet, with all that it inherits.
type site struct {
	*compiler
	node   dom.Node
	module *module
	depth  int

	lenient    bool // forwards-compatible mode
	preserve   bool // xml:space
	excluded   []string
	extensions []string

	frame      *frame
	locals     *local
	inFunction bool   // func:result is allowed
	noVariable string // the attribute being compiled, if it may not refer to one
}

// enter returns the site of an element within s.
func (s *site) enter(node dom.Node) *site {
	inner := *s
	inner.node = node
	if inner.depth++; inner.depth > maxNesting {
		inner.try("", func() { budget.Exceed("the stylesheet's elements are nested more than %d deep", maxNesting) })
	}
	inner.reach(0)
	if space, found := node.Attribute(dom.XMLSpace, "space"); found {
		inner.preserve = space == "preserve"
	}
	switch {
	case inner.is("stylesheet") || inner.is("transform"):
		inner.inherit("")
	case node.Name().Space != xslSpace:
		inner.inherit(xslSpace)
	}
	return &inner
}

// inherit reads the attributes that hold for all of an element's subtree.
func (s *site) inherit(space string) {
	if version, found := s.node.Attribute(space, "version"); found {
		s.lenient = expr.ParseNumber(version) != 1
	}
	extensions := s.namespaces(space, "extension-element-prefixes")
	s.extensions = slices.Concat(s.extensions, extensions)
	s.excluded = slices.Concat(s.excluded, extensions, s.namespaces(space, "exclude-result-prefixes"))
}

func (s *site) namespaces(space, attribute string) (uris []string) {
	prefixes, _ := s.node.Attribute(space, attribute)
	for prefix := range dom.Words(prefixes) {
		uri := s.node.Lookup(strings.TrimPrefix(prefix, "#default"))
		if uri == "" && prefix != "#default" && !s.lenient {
			s.fail("%s names the prefix %q, which is not declared", attribute, prefix)
		}
		uris = append(uris, uri)
	}
	return uris
}

// reach notes how deep closures nest here.
func (s *site) reach(expressionHeight int) {
	if s.frame != nil {
		s.frame.height = max(s.frame.height, 2*s.depth+expressionHeight)
	}
}

func (s *site) is(local string) bool {
	name := s.node.Name()
	return name.Local == local && name.Space == xslSpace
}

func (s *site) tag() string { return s.node.Name().Qualified }

func (s *site) where() string { return fmt.Sprintf("%s:%d", s.module.file, s.node.Line()) }

func (s *site) located(err error) error { return dom.Locate(err, s.module.file, s.node.Line()) }

func (s *site) fail(format string, args ...any) { budget.Abort(s.located(fmt.Errorf(format, args...))) }

// attempt returns the error of f, with the attribute that f was working on.
func (s *site) attempt(attribute string, f func()) error {
	err := budget.Catch(f)
	if err == nil {
		return nil
	}
	if value, found := s.node.Attribute("", attribute); found {
		err = fmt.Errorf("%w, in %s=%q", err, attribute, dom.Excerpt(value))
	}
	return s.located(err)
}

func (s *site) try(attribute string, f func()) {
	if err := s.attempt(attribute, f); err != nil {
		budget.Abort(err)
	}
}

// place numbers this element, for errors while it runs.
func (s *site) place() int {
	s.sheet.places = append(s.sheet.places, place{s.module.file, s.node.Line()})
	return len(s.sheet.places) - 1
}

// child is an element, or else text.
type child struct {
	element dom.Node
	text    string
}

// children returns the content that is left once comments, processing
// instructions and white space are stripped.
func (s *site) children() (children []child) {
	keepBlank := s.preserve || s.is("text")
	var text strings.Builder
	endText := func() {
		if text.Len() > 0 && (keepBlank || !dom.IsBlank(text.String())) {
			children = append(children, child{text: text.String()})
		}
		text.Reset()
	}
	for n := s.node.FirstChild(); n.Exists(); n = n.NextSibling() {
		switch n.Kind() {
		case dom.Text:
			text.WriteString(n.Value())
		case dom.Element:
			endText()
			children = append(children, child{element: n})
		}
	}
	endText()
	return children
}

// elements returns the children of an element that may hold no text, and, if
// any are named, only those of XSLT's elements.
func (s *site) elements(allowed ...string) (sites []*site) {
	for _, c := range s.children() {
		if !c.element.Exists() {
			if !dom.IsBlank(c.text) {
				s.fail("%s cannot hold text: %q", s.tag(), dom.Excerpt(dom.Trim(c.text)))
			}
			continue
		}
		inner := s.enter(c.element)
		if len(allowed) == 0 || slices.ContainsFunc(allowed, inner.is) {
			sites = append(sites, inner)
		} else if !inner.is("fallback") || !s.lenient {
			inner.fail("%s is not allowed in %s, which takes only xsl:%s", inner.tag(), s.tag(), strings.Join(allowed, " and xsl:"))
		}
	}
	return sites
}

// leading parts the children at the first that is not the named element.
func (s *site) leading(local string) (leading []dom.Node, rest []child) {
	children := s.children()
	rest = children
	for i, c := range children {
		if c.element.Exists() && c.element.Name().Local == local && c.element.Name().Space == xslSpace {
			leading, rest = append(leading, c.element), children[i+1:]
		} else if c.element.Exists() || !dom.IsBlank(c.text) {
			break
		}
	}
	return leading, rest
}

func (s *site) mustBeEmpty() {
	for _, inner := range s.elements() {
		if !s.lenient {
			inner.fail("%s is not allowed in %s, which must be empty", inner.tag(), s.tag())
		}
	}
}

// takes checks the element's attributes. A name that ends in "!" is required.
func (s *site) takes(attributes ...string) {
	known := make([]string, len(attributes))
	for i, attribute := range attributes {
		known[i] = strings.TrimSuffix(attribute, "!")
	}
	for a := s.node.FirstAttribute(); a.Exists() && !s.lenient; a = a.NextAttribute() {
		if name := a.Name(); name.Space == "" && !slices.Contains(known, name.Local) {
			s.fail("%s has no attribute %q%s", s.tag(), name.Local, expr.Suggest(name.Local, known))
		}
	}
	for i, attribute := range known {
		if attribute != attributes[i] && !s.has(attribute) {
			s.fail("%s needs the attribute %q", s.tag(), attribute)
		}
	}
}

func (s *site) has(attribute string) bool {
	_, found := s.node.Attribute("", attribute)
	return found
}

func (s *site) attribute(attribute string) string {
	value, _ := s.node.Attribute("", attribute)
	return value
}

// choice returns an attribute that is one of a few words, or "" if it is absent.
func (s *site) choice(attribute string, words ...string) string {
	value := dom.Trim(s.attribute(attribute))
	if slices.Contains(words, value) {
		return value
	}
	if s.has(attribute) && !s.lenient {
		s.fail("%s", notOneOf(attribute, value, words))
	}
	return ""
}

func notOneOf(attribute, value string, words []string) string {
	return fmt.Sprintf("%s is %q; it must be %s or %s",
		attribute, dom.Excerpt(value), strings.Join(words[:len(words)-1], ", "), words[len(words)-1])
}

func (s *site) yes(attribute string) bool { return s.choice(attribute, "yes", "no") == "yes" }

// name returns an attribute that is a qualified name.
func (s *site) name(attribute string) name {
	return s.resolve(attribute, dom.Trim(s.attribute(attribute)))
}

func (s *site) resolve(attribute, qualified string) (n name) {
	s.try(attribute, func() { n = nameOf(expr.Resolve(qualified, s)) })
	return n
}

// Namespace implements expr.Scope.
func (s *site) Namespace(prefix string) string { return s.node.Lookup(prefix) }

// elementName expands a name as a tag would, with the default namespace. It aborts.
func (s *site) elementName(qualified string) *dom.Name {
	name := expr.Resolve(qualified, s)
	if name.Prefix == "" {
		return dom.NewName(s.node.Lookup(""), qualified)
	}
	return name
}
