package xslt

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// groupBytes estimates an entry of a map that leads to a list.
const groupBytes = 96

var groupingAttributes = []string{"group-by", "group-adjacent", "group-starting-with", "group-ending-with"}

// group is one group of an xsl:for-each-group.
type group struct {
	items []expr.Item
	// key has the type Unknown if the groups were made by a pattern.
	key expr.Value
	// last is the position in the population of the last item.
	last int
}

// grouping is how an xsl:for-each-group makes its groups.
type grouping struct {
	method    string // one of groupingAttributes
	key       expr.ValueFunc
	patterns  []expr.Pattern
	composite bool
	collation func(*run, dom.Node) *collation.Collation
}

func (s *site) grouping() *grouping {
	methods := slices.DeleteFunc(slices.Clone(groupingAttributes), func(attribute string) bool { return !s.has(attribute) })
	if len(methods) != 1 {
		s.failCode("XTSE1080", "%s needs exactly one of group-by, group-adjacent, group-starting-with and group-ending-with", s.tag())
	}
	g := &grouping{method: methods[0], composite: s.yes("composite"), collation: s.computedCollation("XTDE1110")}
	switch {
	case g.method == "group-by" || g.method == "group-adjacent":
		g.key = s.expression(g.method).Value()
	case s.has("collation") || s.has("composite"):
		s.failCode("XTSE1090", `%s has no keys, so it takes neither "collation" nor "composite"`, g.method)
	default:
		g.patterns = s.patterns(g.method)
	}
	return g
}

func (s *site) forEachGroup() instruction {
	sorts, rest := s.leadingSites(s.children(), "sort")
	selected, grouping, keys, content := s.selected(), s.grouping(), sortKeys(sorts), s.sequence(rest)
	return func(t *run, n dom.Node) {
		groups := grouping.partition(t, selected(t, n), n)
		outer, outerGroup := t.focus(), t.group
		visit := func(i int) dom.Node {
			t.group, t.Position = groups[i], i+1
			return t.setCurrent(groups[i].items[0])
		}
		if len(keys) > 0 {
			ordered := make([]*group, 0, len(groups))
			t.sort(keys, n, len(groups), visit, func(i int) { ordered = append(ordered, groups[i]) })
			groups = ordered
		}
		t.Size, t.rule = len(groups), nil
		for i := range groups {
			t.Tick()
			content(t, visit(i))
		}
		t.setFocus(outer)
		t.group = outerGroup
	}
}

// partition returns the groups in the order of their first items.
func (g *grouping) partition(t *run, population selection, context dom.Node) (groups []*group) {
	var encoder keyEncoder
	byKey, rules := map[string]*group{}, g.collation(t, context)
	var open *group // the group that the next item may join, where groups are runs of items
	outer, bytes := t.focus(), 0
	defer func() { t.Keep(-bytes); t.Scoped += int64(bytes) }()
	keep := func(more int) {
		bytes += more
		t.Keep(more)
	}
	start := func(key expr.Value) *group {
		keep(groupBytes + valueBytes)
		groups = append(groups, &group{key: key, last: -1})
		return groups[len(groups)-1]
	}
	add := func(to *group, i int) {
		if to.last != i {
			keep(itemBytes)
			to.items, to.last = append(to.items, population.at(i)), i
		}
	}
	addByKey := func(key expr.Value, encoded string, i int) {
		if byKey[encoded] == nil {
			if g.method == "group-adjacent" {
				clear(byKey)
			}
			keep(len(encoded) + key.Bytes())
			byKey[strings.Clone(encoded)] = start(key.Clone())
		}
		add(byKey[encoded], i)
	}
	t.Size = population.len()
	for i := range population.len() {
		t.Tick()
		n, mark := t.visit(&population, i), t.Mark()
		if g.key == nil {
			matches := matchesAny(&t.Context, g.patterns, n)
			if open == nil || matches && g.method == "group-starting-with" {
				open = start(expr.Value{})
			}
			if add(open, i); matches && g.method == "group-ending-with" {
				open = nil
			}
			continue
		}
		switch atoms := t.Atomize(g.key(&t.Context, n)); {
		case g.composite:
			addByKey(atoms, encoder.encodeComposite(t, &atoms, rules, true), i)
		case g.method == "group-adjacent" && atoms.Len() != 1:
			t.sheet.raise("XTTE1100", "group-adjacent must give one value, but gives %d", atoms.Len())
		default:
			for j := range atoms.Len() {
				atom := atoms.At(j).Atomic
				if t.Tick(); atom.Type() == xsd.UntypedAtomic {
					atom = xsd.NewString(atom.Text())
				}
				addByKey(expr.AtomicValue(atom), encoder.encode(atom, rules, true), i)
			}
		}
		t.Release(mark)
	}
	t.setFocus(outer)
	return groups
}

func (s *site) currentGroup([]*expr.Expr) *expr.Expr {
	if s.inPattern {
		s.sheet.raise("XTSE1060", "a pattern cannot use current-group()")
	}
	return expr.OfValue(func(c *expr.Context, _ dom.Node) expr.Value {
		g := runOf(c).group
		if g == nil {
			s.sheet.raise("XTDE1061", "current-group() has no group here")
		}
		return expr.SequenceValue(g.items)
	}).Using(expr.UsesLocals)
}

func (s *site) currentGroupingKey([]*expr.Expr) *expr.Expr {
	if s.inPattern {
		s.sheet.raise("XTSE1070", "a pattern cannot use current-grouping-key()")
	}
	return expr.OfValue(func(c *expr.Context, _ dom.Node) expr.Value {
		g := runOf(c).group
		if g == nil || g.key.Type == expr.Unknown {
			s.sheet.raise("XTDE1071", "current-grouping-key() has no key here")
		}
		return g.key
	}).Using(expr.UsesLocals)
}
