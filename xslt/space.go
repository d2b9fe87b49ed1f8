package xslt

import (
	"cmp"
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// spaceRule is one name test of an xsl:strip-space or xsl:preserve-space.
type spaceRule struct {
	test       dom.Test
	precedence int
	strip      bool
}

func (s *site) declareSpace() func() {
	s.mustBeEmpty()
	for text := range dom.Words(s.attribute("elements")) {
		rule := spaceRule{precedence: s.module.precedence, strip: s.is("strip-space")}
		s.try("elements", func() { rule.test = s.xpath().NameTest(text) })
		if s.modern() && slices.ContainsFunc(s.sheet.spaceRules, rule.contradicts) {
			s.failCode("XTSE0270", "%q is in both xsl:strip-space and xsl:preserve-space", text)
		}
		s.sheet.spaceRules = append(s.sheet.spaceRules, rule)
	}
	return nil
}

func (r spaceRule) contradicts(other spaceRule) bool {
	if r.test.Name != nil && other.test.Name != nil && r.test.Name.Same(other.test.Name) {
		r.test = other.test
	}
	return r.test == other.test && r.precedence == other.precedence && r.strip != other.strip
}

// sortSpaceRules puts the rule that wins first.
func (c *compiler) sortSpaceRules() {
	slices.Reverse(c.sheet.spaceRules)
	slices.SortStableFunc(c.sheet.spaceRules, func(a, b spaceRule) int {
		return cmp.Or(b.precedence-a.precedence, cmp.Compare(expr.TestPriority(&b.test), expr.TestPriority(&a.test)))
	})
}

// parseOptions returns the way to parse a source document.
func (s *Stylesheet) parseOptions(file string) dom.Options {
	return dom.Options{Base: file, Strip: s.stripper(), StripIgnorable: s.modern}
}

// stripper returns the choice of elements to strip, or nil if there is none.
func (s *Stylesheet) stripper() func(*dom.Name) bool {
	if len(s.spaceRules) == 0 {
		return nil
	}
	return func(name *dom.Name) bool {
		i := slices.IndexFunc(s.spaceRules, func(r spaceRule) bool { return r.test.AcceptsName(name) })
		return i >= 0 && s.spaceRules[i].strip
	}
}
