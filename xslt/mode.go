package xslt

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// rule is a template with one alternative of its pattern.
type rule struct {
	expr.Pattern
	*template
	level *level
	// whole says that the template's alternatives count as one rule, as they share a priority that it gives.
	whole bool
	// plain says that the pattern is no more than its test.
	plain bool
	rank  int // of the rules that match, the one with the least rank is taken
}

// declaredRule is a rule with its modes. None stands for #all.
type declaredRule struct {
	rule
	modes []*mode
}

type mode struct {
	name   name
	number int // among the modes of the stylesheet
	rules  []*rule
	// Each list is in order of rank.
	byName   map[uint64][]*rule
	byKind   [8][]*rule // the rules that want no name
	forItems []*rule    // the rules that may match what is not a node

	accumulators []*accumulator // those that apply to the input, in the initial mode

	onNoMatch                        string // "" for the usual text-only-copy
	failsOnMultiple, warnsOnMultiple bool
	warnsOnNoMatch, typed            bool
	checked                          bool // one of those four is set
	copiesText                       bool // the usual built-in rule takes every text node
	dropsText                        bool // an empty template takes every text node
	skipsElements                    bool // no rule does anything for an element or for what is inside it
}

func (m *mode) String() string {
	if m.name == (name{}) {
		return "the unnamed mode"
	}
	return fmt.Sprintf("the mode %q", m.name)
}

func kindIndex(k dom.Kind) int { return bits.TrailingZeros8(uint8(k)) & 7 }

func (c *compiler) mode(n name) *mode {
	if c.sheet.modes[n] == nil {
		c.sheet.modes[n] = &mode{name: n, number: len(c.sheet.modes), byName: map[uint64][]*rule{}}
	}
	return c.sheet.modes[n]
}

// namedMode returns the mode for one word of a mode attribute.
func (s *site) namedMode(word string) *mode {
	switch {
	case !s.has("mode") || s.modern() && word == "#default":
		return s.mode(s.defaultMode)
	case s.modern() && word == "#unnamed" || s.forgives() && !dom.IsQName(word):
		return s.mode(name{})
	}
	n := s.resolve("mode", word)
	s.refuseReserved(n)
	return s.mode(n)
}

func (s *site) templateModes() (modes []*mode) {
	if !s.modern() || !s.has("mode") {
		return []*mode{s.namedMode(dom.Trim(s.attribute("mode")))}
	}
	words := slices.Collect(dom.Words(s.attribute("mode")))
	if len(words) == 1 && words[0] == "#all" {
		return nil
	}
	if len(words) == 0 || slices.Contains(words, "#all") || len(slices.Compact(slices.Sorted(slices.Values(words)))) < len(words) {
		s.failCode("XTSE0550", "mode is %q; it must be #all, or a list of different modes", dom.Excerpt(s.attribute("mode")))
	}
	for _, word := range words {
		if m := s.namedMode(word); !slices.Contains(modes, m) {
			modes = append(modes, m)
		}
	}
	return modes
}

func (s *site) declareMode() func() {
	s.mustBeEmpty()
	var n name
	if s.has("name") {
		n = s.declaredName()
	}
	if visibility := dom.Trim(s.attribute("visibility")); !s.has("name") && visibility != "" && visibility != "private" {
		s.failCode("XTSE0020", "the unnamed mode must be private")
	}
	m := s.mode(n)
	set := func(attribute, value string) bool {
		if s.has(attribute) {
			s.defineAs("XTSE0545", fmt.Sprintf("%s of %s", attribute, m), value)
		}
		return s.has(attribute)
	}
	if value := s.choice("on-no-match", builtInRules...); set("on-no-match", value) {
		m.onNoMatch = strings.TrimPrefix(value, "text-only-copy")
	}
	if value := s.choice("on-multiple-match", "use-last", "fail"); set("on-multiple-match", value) {
		m.failsOnMultiple = value == "fail"
	}
	if value := s.yes("warning-on-no-match"); set("warning-on-no-match", fmt.Sprint(value)) {
		m.warnsOnNoMatch = value
	}
	if value := s.yes("warning-on-multiple-match"); set("warning-on-multiple-match", fmt.Sprint(value)) {
		m.warnsOnMultiple = value
	}
	typed := s.choice("typed", "yes", "no", "true", "false", "1", "0", "strict", "lax", "unspecified")
	if value := booleans[typed] || typed == "strict" || typed == "lax"; set("typed", fmt.Sprint(value)) {
		m.typed = value
	}
	set("streamable", fmt.Sprint(s.yes("streamable")))
	set("visibility", dom.Trim(s.attribute("visibility")))
	return s.declareModeAccumulators(m)
}

// indexRules gives each mode its rules, once all modes are known.
func (c *compiler) indexRules() {
	all := slices.Collect(maps.Values(c.sheet.modes))
	for _, declared := range c.rules {
		if declared.modes == nil {
			declared.modes = all
		}
		for _, m := range declared.modes {
			c.budget.Keep(ruleBytes)
			m.rules = append(m.rules, new(declared.rule))
		}
	}
	for _, m := range all {
		m.index()
	}
}

const ruleBytes = 128

func (m *mode) index() {
	m.checked = m.failsOnMultiple || m.warnsOnMultiple || m.warnsOnNoMatch || m.typed
	slices.Reverse(m.rules) // of equal rules, the last wins
	slices.SortStableFunc(m.rules, func(a, b *rule) int {
		return cmp.Or(b.level.precedence-a.level.precedence, cmp.Compare(b.Priority, a.Priority))
	})
	for rank, r := range m.rules {
		if r.rank = rank; r.Items {
			m.forItems = append(m.forItems, r)
		}
		if r.Test.Name != nil {
			m.byName[r.Test.Name.Key] = append(m.byName[r.Test.Name.Key], r)
			continue
		}
		for i := range m.byKind {
			if r.Test.Kinds&(1<<i) != 0 {
				m.byKind[i] = append(m.byKind[i], r)
			}
		}
	}
	forText := m.byKind[kindIndex(dom.Text)]
	m.copiesText = !m.checked && len(forText) == 0 && m.onNoMatch == ""
	m.dropsText = !m.checked && len(forText) > 0 && forText[0].plain && forText[0].empty
	m.skipsElements = m.dropsText && m.onNoMatch == "" && !slices.ContainsFunc(m.rules, func(r *rule) bool {
		return r.Test.Kinds&(dom.ChildKind&^dom.Text) != 0
	})
}

// find returns the best rule for n, or for the context item if that is not a
// node. If eligible is set, only the rules that it accepts are tried.
func (m *mode) find(t *run, n dom.Node, eligible func(*rule) bool) *rule {
	var named, general []*rule
	if !n.Exists() {
		general = m.forItems
	} else if kind := n.Kind(); n.Document() == t.candidates.document && kind&(dom.Element|dom.Attribute) != 0 {
		general = m.candidatesFor(t, n)
		if general == nil {
			return m.find(t, n, eligible)
		}
	} else {
		general = m.byKind[kindIndex(kind)]
		if kind&(dom.Element|dom.Attribute|dom.Instruction|dom.Namespace) != 0 {
			named = m.byName[n.Name().Key]
		}
	}
	for len(named)+len(general) > 0 {
		var r *rule
		if len(general) == 0 || len(named) > 0 && named[0].rank < general[0].rank {
			r, named = named[0], named[1:]
		} else {
			r, general = general[0], general[1:]
		}
		if eligible != nil && !eligible(r) {
			continue
		}
		if r.plain {
			if r.Test.Name == nil || r.Test.Matches(n) {
				return r
			}
			continue
		}
		if !n.HasAncestors(r.Ancestors) {
			continue
		}
		at := t.at
		t.at = r.at
		matches := r.Matches(&t.Context, n)
		if t.at = at; matches {
			return r
		}
	}
	return nil
}

// checkMatch applies the checks that xsl:mode can ask for to the rule that find returned.
func (m *mode) checkMatch(t *run, best *rule, n dom.Node) {
	if m.typed && n.Exists() && n.Kind()&(dom.Element|dom.Attribute) != 0 {
		t.sheet.raise("XTTE3100", "%s takes only typed nodes, and this processor has no schema awareness", m)
	}
	if best == nil {
		if m.warnsOnNoMatch {
			t.warn("no template rule of %s matches %s", m, t.contextItem(n).Describe())
		}
		return
	}
	rival := m.find(t, n, func(r *rule) bool {
		return r.rank > best.rank && r.template != best.template && r.level == best.level && r.Priority == best.Priority
	})
	if rival == nil {
		return
	}
	const format = "the template rules at %s and %s match %s equally well"
	if m.failsOnMultiple {
		t.sheet.raise("XTDE0540", format, rival.site.where(), best.site.where(), t.contextItem(n).Describe())
	}
	if m.warnsOnMultiple {
		t.warn(format, rival.site.where(), best.site.where(), t.contextItem(n).Describe())
	}
}
