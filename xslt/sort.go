package xslt

import (
	"cmp"
	"encoding/binary"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// sortKey is an xsl:sort.
type sortKey struct {
	// In XSLT 1.0 a key is text or a number, and in XSLT 3.0 any atomic value.
	text   expr.StringFunc
	number expr.NumberFunc
	value  expr.ValueFunc

	lang, dataType, direction, caseOrder func(*run, dom.Node) string
	collation                            func(*run, dom.Node) *collation.Collation
	stable                               func(*run, dom.Node) bool // evaluated for its errors: every sort is stable
	site                                 *site
	at                                   int
}

func sortKeys(sorts []*site) []sortKey {
	keys := make([]sortKey, len(sorts))
	for i, s := range sorts {
		if i > 0 && s.modern() && s.has("stable") {
			s.failCode("XTSE1017", `only the first %s can have "stable"`, s.tag())
		}
		keys[i] = s.sortKey()
	}
	return keys
}

func (s *site) sortKey() sortKey {
	key := sortKey{
		site: s, at: s.place(), lang: s.language(),
		dataType:  s.computedChoice("data-type", "text", "number"),
		direction: s.computedChoice("order", "ascending", "descending"),
		caseOrder: s.computedChoice("case-order", "upper-first", "lower-first"),
	}
	if s.modern() {
		e := s.xpath().Compile(".")
		if s.has("select") || len(s.children()) > 0 {
			e = temporary(s.selectOrContent(s.children(), "XTSE1015"))
		}
		key.value, key.collation, key.stable = e.Value(), s.computedCollation("XTDE1035"), s.computedYes("stable")
		return key
	}
	s.mustBeEmpty()
	e := expr.ContextNode()
	if s.has("select") {
		e = s.expression("select")
	}
	key.text, key.number = e.Text(), e.Number()
	if e.Type == expr.Boolean || e.Type == expr.Unknown {
		key.number = expr.OfString(e.Text()).Number() // a key is a string first
	}
	return key
}

var languageSyntax = regexp.MustCompile(`^([a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*)?$`)

// language compiles the attribute lang.
func (s *site) language() func(*run, dom.Node) string {
	return derived(s, "lang", func(lang string) string {
		if s.modern() && !languageSyntax.MatchString(dom.Trim(lang)) {
			s.sheet.raise("XTDE0030", "lang is %q; it must be a language code, such as en-GB", dom.Excerpt(lang))
		}
		return lang
	})
}

// lookUpCollation returns the collation with a URI, or aborts with code.
func (s *site) lookUpCollation(uri, code string) *collation.Collation {
	known, found := collation.Lookup(dom.ResolveURI(dom.Trim(uri), s.baseURI))
	if !found {
		s.sheet.raise(code, "unknown collation %q", dom.Excerpt(uri))
	}
	return known
}

// computedCollation compiles the attribute collation, whose default is the default collation.
func (s *site) computedCollation(code string) func(*run, dom.Node) *collation.Collation {
	return derived(s, "collation", func(uri string) *collation.Collation {
		if !s.has("collation") {
			return s.collation
		}
		return s.lookUpCollation(uri, code)
	})
}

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
		c.texts[i] = text
		t.Charge(t.Detach(mark, &expr.Value{Str: text}))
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
		atoms[i] = key.atom(t, visit(i), dataType)
		t.Release(mark)
		t.Charge(atoms[i].Bytes())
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

func (key *sortKey) collationFor(t *run, context dom.Node) *collation.Collation {
	lang, caseOrder := dom.Trim(key.lang(t, context)), key.caseOrder(t, context)
	if key.site.has("collation") || lang == "" && caseOrder == "" {
		return key.collation(t, context)
	}
	return collation.ForLanguage(lang, caseOrder)
}

// atom returns the value of a key of XSLT 3.0 for the context item, or none.
func (key *sortKey) atom(t *run, n dom.Node, dataType string) xsd.Atomic {
	v := t.Atomize(key.value(&t.Context, n))
	if v.Len() > 1 && !key.site.compatible {
		t.sheet.raise("XTTE1020", "a sort key must be one value, but this one is %d", v.Len())
	}
	switch first := v.First(); {
	case dataType == "number" && !first.Exists():
		return xsd.NewDouble(math.NaN())
	case dataType == "number":
		return xsd.NewDouble(first.Number())
	case dataType == "text" || key.site.compatible && dataType == "":
		return xsd.NewString(t.join(expr.ItemValue(first), ""))
	default:
		return first.Atomic
	}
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

// collators keeps the last collator, which is slow to make.
type collators struct {
	lang     string
	collator *collate.Collator
}

// collation returns a function whose results order, byte by byte, as its
// arguments do in a language. It returns nil for the order of code points.
func (t *run) collation(lang, caseOrder string) func(string) string {
	const workingBytes = 16 // that a byte of text may take while its key is made
	if lang == "" && caseOrder == "" {
		return nil
	}
	if t.collators.collator == nil || t.collators.lang != lang {
		lang = strings.Clone(lang)
		t.collators = collators{lang, collate.New(language.Make(lang), collate.IgnoreCase)}
	}
	collator := t.collators.collator
	var buffer collate.Buffer
	return func(text string) string {
		t.Charge(len(text) * workingBytes)
		buffer.Reset()
		key := append(collator.KeyFromString(&buffer, text), 0, 0)
		for _, r := range text {
			if unicode.IsUpper(r) == (caseOrder == "upper-first") {
				key = append(key, 1)
			} else {
				key = append(key, 2)
			}
		}
		return string(key)
	}
}
