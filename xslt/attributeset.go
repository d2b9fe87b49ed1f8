package xslt

import (
	"cmp"
	"maps"
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
)

// attributeSet is all the xsl:attribute-set elements of one name, in the order
// in which they override each other.
type attributeSet struct {
	name        name
	definitions []*template
	uses        []*attributeSet
}

func (s *site) declareAttributeSet() func() {
	n, definition := s.declaredName(), s.newTemplate()
	if s.attributeSets[n] == nil {
		s.attributeSets[n] = &attributeSet{name: n}
	}
	set := s.attributeSets[n]
	set.definitions = append(set.definitions, definition)
	return func() {
		var attributes []child
		for _, inner := range s.elements("attribute") {
			attributes = append(attributes, child{element: inner.node})
		}
		uses, content := s.usedSets(), s.sequence(attributes)
		set.uses = append(set.uses, uses...)
		definition.body = func(t *run, n dom.Node) {
			t.useSets(uses, n)
			content(t, n)
		}
	}
}

func (s *site) usedSets() (sets []*attributeSet) {
	names, _ := s.standard("use-attribute-sets")
	for qualified := range dom.Words(names) {
		n := s.resolve("use-attribute-sets", qualified)
		if s.attributeSets[n] == nil {
			s.failCode("XTSE0710", "unknown attribute set %q%s", n, suggest(n, s.attributeSets))
		}
		sets = append(sets, s.attributeSets[n])
	}
	return sets
}

func (c *compiler) refuseCircularAttributeSets() {
	sets := slices.SortedFunc(maps.Values(c.attributeSets), func(a, b *attributeSet) int {
		return cmp.Compare(a.definitions[0].at, b.definitions[0].at)
	})
	if set, found := findCycle(sets, func(set *attributeSet) []*attributeSet { return set.uses }); found {
		set.definitions[0].site.failCode("XTSE0720", "the attribute set %q uses itself", set.name)
	}
}

func (t *run) useSets(sets []*attributeSet, n dom.Node) {
	for _, set := range sets {
		for _, definition := range set.definitions {
			t.call(definition, n, nil)
		}
	}
}
