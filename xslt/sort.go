package xslt

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// sorted compiles the sorting of a selection, if there are sorts.
func sorted(selected selectionFunc, sorts []*site) selectionFunc {
	if len(sorts) == 0 {
		return selected
	}
	keys := sortKeys(sorts)
	return func(t *run, n dom.Node) selection {
		items := selected(t, n)
		if items.len() < 2 && !t.sheet.modern {
			return items
		}
		visit := func(i int) dom.Node { return t.visit(&items, i) }
		if items.items != nil {
			t.Charge(items.len() * itemBytes)
			ordered := make([]expr.Item, 0, items.len())
			t.sort(keys, n, items.len(), visit, func(i int) { ordered = append(ordered, items.at(i)) })
			return selectionOf(expr.SequenceValue(ordered))
		}
		ordered := t.Take()
		t.sort(keys, n, items.len(), visit, func(i int) { ordered.Add(items.nodes[i]) })
		return selection{nodes: ordered.Nodes}
	}
}

func (s *site) performSort() instruction {
	sorts, rest := s.leadingSites(s.children(), "sort")
	if len(sorts) == 0 {
		s.fail("%s needs at least one xsl:sort", s.tag())
	}
	value := s.selectOrContent(withoutFallbacks(rest), "XTSE1040").Value()
	selected := sorted(func(t *run, n dom.Node) selection { return selectionOf(value(&t.Context, n)) }, sorts)
	return func(t *run, n dom.Node) {
		items := selected(t, n)
		for i := range items.len() {
			t.emitItem(items.at(i))
		}
	}
}

// column is the values of one key. Most comparisons need only the rank, a
// number that orders as the value does, or as its first bytes do.
type column struct {
	ranks []uint64
	// Where the ranks do not say all, one of these is set.
	texts      []string
	atoms      []xsd.Atomic
	collation  *collation.Collation
	descending bool
}

func (c *column) compare(i, j int) int {
	if c.ranks[i] != c.ranks[j] || c.texts == nil && c.atoms == nil {
		return cmp.Compare(c.ranks[i], c.ranks[j])
	}
	if c.descending {
		i, j = j, i
	}
	if c.texts != nil {
		return strings.Compare(c.texts[i], c.texts[j])
	}
	return compareKeys(c.atoms[i], c.atoms[j], c.collation)
}

// compareKeys orders two values of a sort key, of which an absent one is the least.
func compareKeys(a, b xsd.Atomic, rules *collation.Collation) int {
	if a.Type() == xsd.None || b.Type() == xsd.None {
		return cmp.Compare(a.Type(), b.Type())
	}
	order, comparable := xsd.Order(a, b, rules)
	if !comparable {
		errcode.Raise("XTDE1030", "sort keys of the types %s and %s cannot be compared", a.Type(), b.Type())
	}
	return order
}

// sort calls take with the numbers from 0 up to size, in the order of their keys.
// To evaluate a key it calls visit, which moves the focus.
func (t *run) sort(keys []sortKey, context dom.Node, size int, visit func(int) dom.Node, take func(int)) {
	type entry struct {
		rank  uint64
		index int
	}
	const entryBytes, cellBytes = 16, 24
	mark, at := t.Mark(), t.at
	t.Charge(size * (entryBytes + len(keys)*cellBytes))
	columns := make([]column, len(keys))
	for i := range keys {
		t.at = keys[i].at
		if t.sheet.modern {
			columns[i] = t.typedColumn(&keys[i], context, size, visit)
		} else {
			columns[i] = t.column(&keys[i], context, size, visit)
		}
		columns[i].rank(keys[i].direction(t, context) == "descending")
	}
	entries := make([]entry, size)
	for i := range entries {
		entries[i] = entry{columns[0].ranks[i], i}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		t.Tick()
		for i := range columns {
			if order := columns[i].compare(a.index, b.index); order != 0 {
				return order
			}
		}
		return a.index - b.index
	})
	t.Release(mark)
	t.at = at
	for _, e := range entries {
		take(e.index)
	}
}

// rank completes the ranks of a column.
func (c *column) rank(descending bool) {
	rankTexts(c.ranks, c.texts)
	c.descending = descending
	for i := 0; i < len(c.ranks) && descending; i++ {
		c.ranks[i] = ^c.ranks[i]
	}
}

// column evaluates a key of XSLT 1.0.
func (t *run) column(key *sortKey, context dom.Node, size int, visit func(int) dom.Node) column {
	c := column{ranks: make([]uint64, size)}
	var collated func(string) string
	if key.dataType(t, context) != "number" {
		c.texts = make([]string, size)
		collated = t.collation(key.lang(t, context), key.caseOrder(t, context))
	}
	outer, mark := t.focus(), t.Mark()
	t.Size = size
	for i := range size {
		t.Tick()
		n := visit(i)
		if c.texts == nil {
			c.ranks[i] = numberRank(key.number(&t.Context, n))
			t.Release(mark)
			continue
		}
		text := key.text(&t.Context, n)
		if collated != nil {
			text = collated(text)
		}
		value := expr.StringValue(text)
		t.Retain(mark, &value)
		c.texts[i] = value.Str
		mark = t.Mark()
	}
	t.setFocus(outer)
	return c
}

// typedColumn evaluates a key of XSLT 3.0.
func (t *run) typedColumn(key *sortKey, context dom.Node, size int, visit func(int) dom.Node) column {
	c := column{ranks: make([]uint64, size), collation: key.collationFor(t, context)}
	key.stable(t, context)
	dataType, atoms := key.dataType(t, context), make([]xsd.Atomic, size)
	outer := t.focus()
	t.Size, t.rule = size, nil
	for i := range atoms {
		t.Tick()
		mark := t.Mark()
		atoms[i] = t.RetainAtomic(mark, key.atom(t, visit(i), dataType))
	}
	t.setFocus(outer)
	switch {
	case !slices.ContainsFunc(atoms, func(a xsd.Atomic) bool { return a.Type() != xsd.Double }):
		for i, a := range atoms {
			c.ranks[i] = numberRank(a.Float64())
		}
	case !slices.ContainsFunc(atoms, func(a xsd.Atomic) bool { return !a.Type().IsText() }):
		c.texts = make([]string, size)
		for i, a := range atoms {
			t.Tick()
			c.texts[i] = c.collation.Key(a.Text())
			t.Charge(len(c.texts[i]))
		}
	default:
		c.atoms = atoms
	}
	return c
}

// numberRank puts NaN before every number.
func numberRank(f float64) uint64 {
	const sign = 1 << 63
	switch {
	case math.IsNaN(f):
		return 0
	case f < 0:
		return ^math.Float64bits(f)
	}
	return math.Float64bits(f) | sign
}

// rankTexts takes the eight bytes after the prefix that all texts share.
func rankTexts(ranks []uint64, texts []string) {
	if len(texts) == 0 {
		return
	}
	shared := texts[0]
	for _, text := range texts {
		if !strings.HasPrefix(text, shared) {
			n := 0
			for n < len(text) && text[n] == shared[n] {
				n++
			}
			shared = shared[:n]
		}
	}
	for i, text := range texts {
		var first [8]byte
		copy(first[:], text[len(shared):])
		ranks[i] = binary.BigEndian.Uint64(first[:])
	}
}
