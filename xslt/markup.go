package xslt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
)

// child is an element, or else text.
type child struct {
	element dom.Node
	text    string
}

func (c child) isBlank() bool { return !c.element.Exists() && dom.IsBlank(c.text) }

// children returns the content that is left once comments, processing
// instructions, white space and what use-when excludes are stripped.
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
		switch {
		case n.Kind() == dom.Text:
			text.WriteString(n.Value())
		case n.Kind() == dom.Element:
			endText()
			if s.includes(n) {
				children = append(children, child{element: n})
			}
		}
	}
	endText()
	return children
}

// elements returns the checked children of an element that may hold no text,
// and no elements but the allowed ones of XSLT.
func (s *site) elements(allowed ...string) (sites []*site) {
	for _, c := range s.children() {
		if !c.element.Exists() {
			s.refuseText(c.text)
			continue
		}
		inner := s.enter(c.element)
		switch {
		case slices.ContainsFunc(allowed, inner.is):
			inner.check()
			sites = append(sites, inner)
		case !inner.is("fallback") || !s.lenient:
			inner.fail("%s is not allowed in %s, which takes only xsl:%s", inner.tag(), s.tag(), strings.Join(allowed, " and xsl:"))
		}
	}
	return sites
}

func (s *site) refuseText(text string) {
	if !dom.IsBlank(text) {
		s.fail("%s cannot hold text: %q", s.tag(), dom.Excerpt(dom.Trim(text)))
	}
}

// leading parts children at the first that is not the named element.
func leading(children []child, local string) (leading []dom.Node, rest []child) {
	rest = children
	for i, c := range children {
		if isXSLT(c.element, local) {
			leading, rest = append(leading, c.element), children[i+1:]
		} else if !c.isBlank() {
			break
		}
	}
	return leading, rest
}

// leadingSites is leading with the sites of the elements, checked.
func (s *site) leadingSites(children []child, local string) (sites []*site, rest []child) {
	nodes, rest := leading(children, local)
	for _, node := range nodes {
		inner := s.enter(node)
		inner.check()
		sites = append(sites, inner)
	}
	return sites, rest
}

func withoutFallbacks(children []child) []child {
	return slices.DeleteFunc(slices.Clone(children), func(c child) bool { return isXSLT(c.element, "fallback") })
}

func (s *site) mustBeEmpty() {
	for _, c := range s.children() {
		switch {
		case !c.element.Exists():
			if s.refuseText(c.text); s.modern() {
				s.failCode("XTSE0260", "%s must be empty, even of white space that xml:space preserves", s.tag())
			}
		case !s.lenient || s.modern() && !isXSLT(c.element, "fallback"):
			inner := s.enter(c.element)
			inner.failCode("XTSE0260", "%s is not allowed in %s, which must be empty", inner.tag(), s.tag())
		}
	}
}

// selects reports whether the element has a select attribute, which must then stand in for the content.
func (s *site) selects(content []child, code string) bool {
	if !s.has("select") {
		return false
	}
	if slices.ContainsFunc(content, func(c child) bool { return !c.isBlank() }) {
		s.failCode(code, `%s has a "select", so it must be empty`, s.tag())
	}
	return true
}

// lookUp returns an attribute, or the value that its shadow attribute gives.
func (s *site) lookUp(space, attribute string) (value string, found bool) {
	if value, found = s.shadows[attribute]; found && space == "" {
		return value, true
	}
	return s.node.Attribute(space, attribute)
}

// ownSpace returns the namespace in which the element has XSLT's attributes.
func (s *site) ownSpace() string {
	if s.node.Name().Space == xslSpace {
		return ""
	}
	return xslSpace
}

// standard returns an attribute that XSLT's elements have without a prefix, and other elements with one.
func (s *site) standard(attribute string) (value string, found bool) {
	return s.lookUp(s.ownSpace(), attribute)
}

func (s *site) has(attribute string) bool {
	_, found := s.lookUp("", attribute)
	return found
}

func (s *site) attribute(attribute string) string {
	value, _ := s.lookUp("", attribute)
	return value
}

// forgives reports whether a faulty value counts as an absent one, as in the forwards-compatible mode of XSLT 1.0.
func (s *site) forgives() bool { return s.lenient && !s.modern() }

// choice returns an attribute that is one of a few words, or "" if it is absent.
func (s *site) choice(attribute string, words ...string) string {
	value := dom.Trim(s.attribute(attribute))
	if slices.Contains(words, value) {
		return value
	}
	if s.has(attribute) && !s.forgives() {
		s.failCode("XTSE0020", "%s", notOneOf(attribute, value, words))
	}
	return ""
}

func notOneOf(attribute, value string, words []string) string {
	return fmt.Sprintf("%s is %q; it must be %s or %s",
		attribute, dom.Excerpt(value), strings.Join(words[:len(words)-1], ", "), words[len(words)-1])
}

// booleans has the ways to say yes and no in XSLT 3.0.
var booleans = map[string]bool{"yes": true, "true": true, "1": true, "no": false, "false": false, "0": false}

func (s *site) boolean(attribute, value string) bool {
	yes, known := booleans[dom.Trim(value)]
	if !known {
		s.failCode("XTSE0020", "%s", notOneOf(attribute, value, []string{"yes", "no"}))
	}
	return yes
}

// yes reports whether an attribute is there and says yes.
func (s *site) yes(attribute string) bool {
	if !s.modern() {
		return s.choice(attribute, "yes", "no") == "yes"
	}
	return s.has(attribute) && s.boolean(attribute, s.attribute(attribute))
}

// no reports whether an attribute that only XSLT 3.0 has is there and says no.
func (s *site) no(attribute string) bool {
	value, found := s.standard(attribute)
	return found && s.modern() && !s.boolean(attribute, value)
}
