package xslt

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// mergeSource is an xsl:merge-source.
type mergeSource struct {
	name string
	// anchors gives the context items of the inputs. Without it there is one input.
	anchors  selectionFunc
	selected selectionFunc
	keys     []sortKey
	sorts    bool // sort-before-merge
	at       int
}

// mergeItem is an item of an input, with its merge keys.
type mergeItem struct {
	item   expr.Item
	keys   []xsd.Atomic
	source *mergeSource
}

// mergeGroup is the items that have the same merge keys.
type mergeGroup struct {
	items   []mergeItem
	sources []*mergeSource
}

// mergeOrder is how one merge key compares. All sources must agree on it.
type mergeOrder struct {
	dataType, lang, caseOrder string
	descending                bool
	collation                 *collation.Collation
}

func (s *site) merge() instruction {
	sites := slices.DeleteFunc(s.elements("merge-source", "merge-action", "fallback"), func(inner *site) bool { return inner.is("fallback") })
	last := len(sites) - 1
	if last < 1 || slices.IndexFunc(sites, func(inner *site) bool { return inner.is("merge-action") }) != last {
		s.fail("%s needs at least one xsl:merge-source, and then one xsl:merge-action", s.tag())
	}
	var sources []*mergeSource
	for _, inner := range sites[:last] {
		source := inner.mergeSource()
		if source.name != "" && findMergeSource(sources, source.name) != nil {
			inner.failCode("XTSE3190", "two merge sources have the name %q", source.name)
		}
		if len(sources) > 0 && len(source.keys) != len(sources[0].keys) {
			inner.failCode("XTSE2200", "this merge source has %d keys, and the first has %d", len(source.keys), len(sources[0].keys))
		}
		sources = append(sources, source)
	}
	sites[last].inMergeAction = true
	action := sites[last].content()
	return func(t *run, n dom.Node) {
		groups := t.mergeGroups(sources, n)
		outer, outerGroup := t.focus(), t.merged
		t.Size, t.rule = len(groups), nil
		for i, items := range groups {
			t.Tick()
			t.merged, t.Position = &mergeGroup{items, sources}, i+1
			action(t, t.setCurrent(items[0].item))
		}
		t.setFocus(outer)
		t.merged = outerGroup
	}
}

func findMergeSource(sources []*mergeSource, name string) *mergeSource {
	if i := slices.IndexFunc(sources, func(source *mergeSource) bool { return source.name == name }); i >= 0 {
		return sources[i]
	}
	return nil
}

func (s *site) mergeSource() *mergeSource {
	source := &mergeSource{name: dom.Trim(s.attribute("name")), selected: s.selected(), sorts: s.yes("sort-before-merge"), at: s.place()}
	if s.has("name") && !dom.IsNCName(source.name) {
		s.failCode("XTSE0020", "name is %q; it must be a name without a colon", dom.Excerpt(source.name))
	}
	switch {
	case s.has("for-each-item") && s.has("for-each-source"):
		s.failCode("XTSE3195", "%s cannot have both for-each-item and for-each-source", s.tag())
	case s.has("for-each-source"):
		s.usedAccumulators()
		source.anchors = s.mergedDocuments()
	case s.has("use-accumulators") || s.yes("streamable"):
		s.failCode("XTSE3195", "use-accumulators and streamable go only with for-each-source")
	case s.has("for-each-item"):
		source.anchors = s.selection("for-each-item", s.attribute("for-each-item"))
	}
	source.keys = sortKeys(s.elements("merge-key"))
	if len(source.keys) == 0 {
		s.fail("%s needs at least one xsl:merge-key", s.tag())
	}
	return source
}

func (s *site) mergedDocuments() selectionFunc {
	references := s.coerced("for-each-source", expr.MustType("xs:string*"), "XPTY0004").Value()
	return func(t *run, n dom.Node) selection {
		uris, roots := references(&t.Context, n), t.Take()
		for uri := range uris.All() {
			if root := t.documentAt(dom.ResolveURI(uri.Text(), s.baseURI)); root.Exists() {
				roots.Add(root)
			}
		}
		return selection{nodes: roots.Nodes}
	}
}

// mergeGroups returns the items of all inputs in the order of their keys, parted where the keys change.
func (t *run) mergeGroups(sources []*mergeSource, context dom.Node) (groups [][]mergeItem) {
	at := t.at
	orders := t.mergeOrders(sources, context)
	compare := func(a, b mergeItem) int {
		t.Tick()
		return compareMergeKeys(a.keys, b.keys, orders)
	}
	var items []mergeItem
	for _, source := range sources {
		add := func(n dom.Node) {
			input := t.mergeInput(source, n, orders)
			if !source.sorts && !slices.IsSortedFunc(input, compare) {
				t.sheet.raise("XTDE2220", `an input of xsl:merge is not in the order of its keys; sort-before-merge="yes" would sort it`)
			}
			items = append(items, input...)
		}
		if t.at = source.at; source.anchors == nil {
			add(context)
			continue
		}
		anchors, outer := source.anchors(t, context), t.focus()
		t.Size = anchors.len()
		for i := range anchors.len() {
			t.Tick()
			add(t.visit(&anchors, i))
		}
		t.setFocus(outer)
	}
	t.at = at
	slices.SortStableFunc(items, compare)
	for start, i := 0, 1; i <= len(items); i++ {
		if i == len(items) || compare(items[start], items[i]) != 0 {
			groups, start = append(groups, items[start:i]), i
		}
	}
	return groups
}

func (t *run) mergeOrders(sources []*mergeSource, context dom.Node) (orders []mergeOrder) {
	for _, source := range sources {
		for i := range source.keys {
			key := &source.keys[i]
			t.at = key.at
			order := mergeOrder{
				dataType: key.dataType(t, context), lang: key.lang(t, context), caseOrder: key.caseOrder(t, context),
				descending: key.direction(t, context) == "descending", collation: key.collation(t, context),
			}
			if source == sources[0] {
				orders = append(orders, order)
			} else if order != orders[i] {
				t.sheet.raise("XTDE2210", "this merge key and that of the first source differ in order, data-type, lang, case-order or collation")
			}
		}
	}
	for i := range orders {
		orders[i].collation = sources[0].keys[i].collationFor(t, context)
	}
	return orders
}

// mergeInput returns the items that a source selects from one anchor.
func (t *run) mergeInput(source *mergeSource, anchor dom.Node, orders []mergeOrder) []mergeItem {
	const mergeItemBytes = 160 // an item is held twice, and may start a group
	selected, outer := source.selected(t, anchor), t.focus()
	t.Charge(selected.len() * (mergeItemBytes + len(orders)*itemBytes))
	items := make([]mergeItem, selected.len())
	for i := range items {
		t.Tick()
		items[i] = mergeItem{selected.at(i), make([]xsd.Atomic, len(orders)), source}
		for j := range source.keys {
			mark := t.Mark()
			t.at = source.keys[j].at
			items[i].keys[j] = t.RetainAtomic(mark, source.keys[j].atom(t, t.focusOn(items[i].item), orders[j].dataType))
		}
	}
	t.setFocus(outer)
	t.at = source.at
	return items
}

func compareMergeKeys(a, b []xsd.Atomic, orders []mergeOrder) int {
	for i, order := range orders {
		x, y := a[i], b[i]
		if order.descending {
			x, y = y, x
		}
		if _, ordered := xsd.Order(x, y, order.collation); !ordered && x.Type() != xsd.None && y.Type() != xsd.None {
			errcode.Raise("XTTE2230", "merge keys of the types %s and %s cannot be compared", x.Type(), y.Type())
		}
		if result := compareKeys(x, y, order.collation); result != 0 {
			return result
		}
	}
	return 0
}

// ofMergeGroup compiles a function of the current merge group. No template or
// function sees its caller's group, so the call must stand within xsl:merge-action.
func (s *site) ofMergeGroup(function, patternCode, absentCode string, value func(*run, dom.Node, *mergeGroup) expr.Value) *expr.Expr {
	if s.inPattern {
		s.sheet.raise(patternCode, "a pattern cannot use %s()", function)
	}
	return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value {
		t := runOf(c)
		if !s.inMergeAction || t.merged == nil {
			s.sheet.raise(absentCode, "%s() has a value only within xsl:merge-action", function)
		}
		return value(t, n, t.merged)
	}).Using(expr.UsesLocals)
}

func (s *site) currentMergeGroup(args []*expr.Expr) *expr.Expr {
	var sourceName expr.StringFunc
	if len(args) > 0 {
		sourceName = args[0].Text()
	}
	return s.ofMergeGroup("current-merge-group", "XTSE3470", "XTDE3480", func(t *run, n dom.Node, g *mergeGroup) expr.Value {
		var only *mergeSource
		if sourceName != nil {
			wanted := sourceName(&t.Context, n)
			if only = findMergeSource(g.sources, wanted); only == nil || wanted == "" {
				s.sheet.raise("XTDE3490", "no merge source has the name %q", dom.Excerpt(wanted))
			}
		}
		items := t.NewBuilder()
		for _, each := range g.items {
			if t.Tick(); only == nil || each.source == only {
				items.Add(each.item)
			}
		}
		return items.Value()
	})
}

func (s *site) currentMergeKey([]*expr.Expr) *expr.Expr {
	return s.ofMergeGroup("current-merge-key", "XTSE3500", "XTDE3510", func(t *run, _ dom.Node, g *mergeGroup) expr.Value {
		keys := t.NewBuilder()
		for _, key := range g.items[0].keys {
			if key.Type() != xsd.None {
				keys.Add(expr.Item{Atomic: key})
			}
		}
		return keys.Value()
	})
}
