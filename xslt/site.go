package xslt

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// maxNesting bounds a stylesheet's elements, which the compiler recurses into.
const maxNesting = 1000

// site is an element of a stylesheet, with all that it inherits.
type site struct {
	*compiler
	node    dom.Node
	module  *module
	depth   int
	height  int               // of the closures that run this element and those around it
	shadows map[string]string // the values that shadow attributes give

	lenient      bool // forwards-compatible mode
	compatible   bool // an element of an XSLT 3.0 stylesheet that says version="1.0"
	preserve     bool // xml:space
	expandText   bool
	excluded     []string
	extensions   []string
	baseURI      string
	elementSpace string // xpath-default-namespace
	collationURI string
	collation    *collation.Collation
	defaultMode  name

	frame         *frame
	locals        *local
	statics       *staticVariable // those that are declared before this element
	isStatic      bool            // expressions are evaluated while the stylesheet is compiled
	inFunction    bool            // func:result is allowed
	inPattern     bool
	inMergeAction bool
	noVariable    string     // the attribute being compiled, if it may not refer to one
	tailOf        *iteration // the xsl:iterate in whose tail position this element is
}

// enter returns the site of an element within s.
func (s *site) enter(node dom.Node) *site {
	inner := s.enterStatic(node)
	if space, found := node.Attribute(dom.XMLSpace, "space"); found {
		inner.preserve = space == "preserve"
	}
	switch {
	case s.modern():
		inner.evaluateShadows()
		inner.inheritXSLT3()
	case inner.isRoot() || node.Name().Space != xslSpace:
		inner.inheritXSLT1()
	}
	return inner
}

// enterStatic is as much of enter as a static expression on the element needs.
func (s *site) enterStatic(node dom.Node) *site {
	inner := *s
	inner.node, inner.shadows = node, nil
	if inner.depth++; inner.depth > maxNesting {
		inner.try("", func() { budget.Exceed("the stylesheet's elements are nested more than %d deep", maxNesting) })
	}
	inner.height += s.elementHeight(node)
	inner.reach(0)
	if !s.modern() {
		return &inner
	}
	if _, found := node.Attribute(dom.XMLSpace, "base"); found || s.depth == 0 || node.Base() != s.node.Base() {
		inner.baseURI = node.BaseURI()
	}
	if space, found := inner.standard("xpath-default-namespace"); found {
		inner.elementSpace = dom.Trim(space)
	}
	return &inner
}

func (s *site) inheritXSLT1() {
	if version, found := s.standard("version"); found {
		s.lenient = expr.ParseNumber(version) != 1
	}
	s.inheritPrefixes()
}

// inheritXSLT3 reads the standard attributes, which hold for all of an element's subtree.
func (s *site) inheritXSLT3() {
	if text, found := s.standard("version"); found && !s.is("output") {
		version, ok := parseDecimal(text)
		if !ok {
			s.failCode("XTSE0110", "version is %q; it must be a number, such as 3.0", dom.Excerpt(text))
		}
		s.lenient, s.compatible = version > 3, version < 2
	}
	s.inheritPrefixes()
	if space, found := s.standard("xpath-default-namespace"); found {
		s.elementSpace = dom.Trim(space)
	}
	if value, found := s.standard("expand-text"); found {
		s.expandText = s.boolean("expand-text", value)
	}
	if value, found := s.standard("default-mode"); found {
		s.defaultMode = name{}
		if value = dom.Trim(value); value != "#unnamed" {
			s.defaultMode = s.resolve("default-mode", value)
		}
	}
	if value, found := s.standard("default-validation"); found && dom.Trim(value) != "strip" && dom.Trim(value) != "preserve" {
		s.failCode("XTSE0020", "%s", notOneOf("default-validation", value, []string{"preserve", "strip"}))
	}
	if uris, found := s.standard("default-collation"); found {
		s.inheritCollation(uris)
	}
}

func (s *site) inheritCollation(uris string) {
	for uri := range dom.Words(uris) {
		uri = dom.ResolveURI(uri, s.baseURI)
		if known, found := collation.Lookup(uri); found {
			s.collationURI, s.collation = uri, known
			return
		}
	}
	s.failCode("XTSE0125", "default-collation is %q, which names no known collation", dom.Excerpt(uris))
}

// parseDecimal reads an xs:decimal.
func parseDecimal(text string) (f float64, ok bool) {
	text = dom.Trim(text)
	if !strings.HasPrefix(text, "+-") {
		text = strings.TrimPrefix(text, "+")
	}
	f = expr.ParseNumber(text)
	return f, !math.IsNaN(f)
}

func (s *site) inheritPrefixes() {
	extensions := s.namespaces("extension-element-prefixes", "XTSE1430")
	if s.modern() && slices.ContainsFunc(extensions, func(uri string) bool { return slices.Contains(reservedSpaces, uri) }) {
		s.failCode("XTSE0085", "extension-element-prefixes names a reserved namespace")
	}
	s.extensions = append(slices.Clip(s.extensions), extensions...)
	s.excluded = append(append(slices.Clip(s.excluded), extensions...), s.namespaces("exclude-result-prefixes", "XTSE0808")...)
}

func (s *site) namespaces(attribute, code string) (uris []string) {
	prefixes, _ := s.standard(attribute)
	if s.modern() && dom.Trim(prefixes) == "#all" && attribute == "exclude-result-prefixes" {
		for _, b := range s.node.InScope(nil) {
			uris = append(uris, b.URI)
		}
		return uris
	}
	for prefix := range dom.Words(prefixes) {
		uri := s.node.Lookup(strings.TrimPrefix(prefix, "#default"))
		if uri == "" && (s.modern() || prefix != "#default" && !s.lenient) {
			s.failCode(code, "%s names the prefix %q, which is not declared", attribute, prefix)
		}
		uris = append(uris, uri)
	}
	return uris
}

// tallElements catch errors or hold their content's output, and so take several times the stack of other elements.
var tallElements = []string{
	"assert", "for-each-group", "map", "map-entry", "merge-key", "message", "perform-sort", "sort", "try", "variable", "where-populated",
}

// elementHeight returns what an element adds to the height of its content.
func (c *compiler) elementHeight(node dom.Node) int {
	const usual, tall = 2, 8
	if c.modern() && node.Name().Space == xslSpace && slices.Contains(tallElements, node.Name().Local) {
		return tall
	}
	return usual
}

// reach notes how deep closures nest here.
func (s *site) reach(expressionHeight int) {
	if s.frame != nil {
		s.frame.height = max(s.frame.height, s.height+expressionHeight)
	}
}

func isXSLT(node dom.Node, local string) bool {
	return node.Exists() && node.Name().Local == local && node.Name().Space == xslSpace
}

func (s *site) is(local string) bool { return isXSLT(s.node, local) }

func (s *site) isRoot() bool { return s.is("stylesheet") || s.is("transform") }

func (s *site) tag() string { return s.node.Name().Qualified }

func (s *site) where() string { return fmt.Sprintf("%s:%d", s.module.file, s.node.Line()) }

func (s *site) located(err error) error { return dom.Locate(err, s.module.file, s.node.Line()) }

func (s *site) fail(format string, args ...any) { s.failCode("XTSE0010", format, args...) }

func (s *site) failCode(code, format string, args ...any) {
	budget.Abort(s.located(s.sheet.errorf(code, format, args...)))
}

// attempt returns the error of f, with the attribute that f was working on.
func (s *site) attempt(attribute string, f func()) error {
	err := budget.Catch(f)
	if err == nil {
		return nil
	}
	if value, found := s.lookUp("", attribute); found {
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
