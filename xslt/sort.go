package xslt

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// sortKey is an xsl:sort.
type sortKey struct {
	text                           expr.StringFunc
	number                         expr.NumberFunc
	lang                           expr.StringFunc
	dataType, direction, caseOrder func(*run, dom.Node) string
	at                             int
}

// sorted compiles the sorting of a node-set, if there are sorts.
func sorted(selected expr.NodesFunc, sorts []*site) expr.NodesFunc {
	if len(sorts) == 0 {
		return selected
	}
	keys := make([]sortKey, len(sorts))
	for i, s := range sorts {
		s.takes("select", "lang", "data-type", "order", "case-order")
		s.mustBeEmpty()
		e := expr.ContextNode()
		if s.has("select") {
			e = s.expression("select")
		}
		keys[i] = sortKey{
			text: e.Text(), number: e.Number(), lang: s.valueTemplate("lang").Text(), at: s.place(),
			dataType:  s.computedChoice("data-type", "text", "number"),
			direction: s.computedChoice("order", "ascending", "descending"),
			caseOrder: s.computedChoice("case-order", "upper-first", "lower-first"),
		}
		if e.Type == expr.Boolean || e.Type == expr.Unknown {
			keys[i].number = expr.OfString(e.Text()).Number() // a key is a string first
		}
	}
	return func(c *expr.Context, n dom.Node) []dom.Node {
		nodes := selected(c, n)
		if len(nodes) < 2 {
			return nodes
		}
		return runOf(c).sort(nodes, keys, n)
	}
}

// column is the values of one key. Most comparisons need only the rank, a
// number that orders as the value does, or as its first bytes do.
type column struct {
	ranks      []uint64
	texts      []string // nil for numbers, whose ranks say all
	descending bool
}

func (c *column) compare(i, j int) int {
	if c.ranks[i] != c.ranks[j] || c.texts == nil {
		return cmp.Compare(c.ranks[i], c.ranks[j])
	}
	if c.descending {
		i, j = j, i
	}
	return strings.Compare(c.texts[i], c.texts[j])
}

func (t *run) sort(nodes []dom.Node, keys []sortKey, context dom.Node) []dom.Node {
	type entry struct {
		rank  uint64
		index int
	}
	const entryBytes, cellBytes = 16, 24
	out := t.Take()
	mark, at := t.Mark(), t.at
	t.Charge(len(nodes) * (entryBytes + len(keys)*cellBytes))
	columns := make([]column, len(keys))
	for i := range keys {
		t.at = keys[i].at
		columns[i] = t.column(&keys[i], nodes, context)
	}
	entries := make([]entry, len(nodes))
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
		out.Add(nodes[e.index])
	}
	return out.Nodes
}

func (t *run) column(key *sortKey, nodes []dom.Node, context dom.Node) column {
	c := column{ranks: make([]uint64, len(nodes)), descending: key.direction(t, context) == "descending"}
	var collated func(string) string
	if key.dataType(t, context) != "number" {
		c.texts = make([]string, len(nodes))
		collated = t.collation(key.lang(&t.Context, context), key.caseOrder(t, context))
	}
	outer, mark := t.focus(), t.Mark()
	t.Size = len(nodes)
	for i, n := range nodes {
		t.Tick()
		t.Current, t.Position = n, i+1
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
	rankTexts(c.ranks, c.texts)
	if c.descending {
		for i := range c.ranks {
			c.ranks[i] = ^c.ranks[i]
		}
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
