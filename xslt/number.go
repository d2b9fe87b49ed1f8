package xslt

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/numeral"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// counter finds the numbers of a node for xsl:number.
type counter struct {
	count, from []expr.Pattern // either may be empty
	// stable says that what the patterns match does not change during a run.
	stable bool
}

// tally remembers the last count at each level. Nodes are mostly numbered in
// order, so the next count stops there, and numbering them all takes linear time.
type tally struct{ levels []counted }

type counted struct {
	node   dom.Node
	like   dom.Test // what was counted, if there is no pattern
	number int
}

var oneNode = expr.MustType("node()")

func (s *site) number() instruction {
	s.mustBeEmpty()
	level, c := s.choice("level", "single", "multiple", "any"), s.counter()
	format, style := derived(s, "format", numeral.ParseFormat), s.numberStyle()
	if s.modern() {
		integers, startAt := s.integersToNumber(c, level), s.startAt()
		return func(t *run, n dom.Node) {
			numbers, instead := integers(t, n)
			for i, starts := 0, startAt(t, n); i < len(numbers) && len(starts) > 0; i++ {
				offset := xsd.NewInteger(starts[min(i, len(starts)-1)] - 1)
				numbers[i] = xsd.Arithmetic(&t.Budget, xsd.Add, numbers[i], offset)
			}
			var text strings.Builder
			if instead == "" {
				format(t, n).WriteIntegers(numbers, style(t, n), func(part string) {
					t.Charge(len(part))
					text.WriteString(part)
				})
			}
			t.emitText(instead+text.String(), false)
		}
	}
	var value expr.NumberFunc
	if s.has("value") {
		value = s.expression("value").Number()
	}
	return func(t *run, n dom.Node) {
		var room [8]int64
		numbers := room[:0]
		if value == nil {
			numbers = c.numbers(t, n, level, numbers)
		} else if f := expr.Round(value(&t.Context, n)); f >= 0 && f < math.MaxInt64 {
			numbers = append(numbers, int64(f))
		} else {
			t.out.Text(expr.FormatNumber(f), false)
			return
		}
		format(t, n).Write(numbers, style(t, n), func(text string) { t.out.Text(text, false) })
	}
}

// integersFunc returns the integers of an xsl:number, or else the text that XSLT 1.0 gives in their place.
type integersFunc func(t *run, n dom.Node) (integers []xsd.Atomic, instead string)

func (s *site) integersToNumber(c *counter, level string) integersFunc {
	if s.has("value") {
		return s.numberValue()
	}
	var selected expr.ItemFunc
	if s.has("select") {
		selected = s.coerced("select", oneNode, "XTTE1000").Item()
	}
	return func(t *run, n dom.Node) (integers []xsd.Atomic, _ string) {
		if selected != nil {
			n = selected(&t.Context, n).Node()
		}
		if !n.Exists() {
			t.sheet.raise("XTTE0990", `%s needs a "value", a "select", or a node as the context item`, s.tag())
		}
		for _, number := range c.numbers(t, n, level, nil) {
			if number > 0 {
				integers = append(integers, xsd.NewInteger(number))
			}
		}
		return integers, ""
	}
}

func (s *site) numberValue() integersFunc {
	if slices.ContainsFunc([]string{"select", "level", "count", "from"}, s.has) {
		s.failCode("XTSE0975", `%s has a "value", so it cannot have "select", "level", "count" or "from"`, s.tag())
	}
	value := s.expression("value").Value()
	return func(t *run, n dom.Node) (integers []xsd.Atomic, instead string) {
		atoms := t.Atomize(value(&t.Context, n))
		if s.compatible {
			if atoms.Len() == 0 || math.IsNaN(atoms.First().Number()) {
				return nil, "NaN"
			}
			atoms = atoms.Slice(0, 1)
		}
		for atom := range atoms.All() {
			t.Tick()
			t.Charge(valueBytes)
			number := atom.Atomic
			if !number.Type().IsNumeric() {
				number = xsd.NewDouble(number.Number())
			}
			integer, ok := xsd.TryCast(&t.Budget, xsd.Round(&t.Budget, number, 0, xsd.HalfUp), xsd.Integer)
			if !ok || integer.Sign() < 0 {
				t.sheet.raise("XTDE0980", "%s cannot write %q; it takes numbers from 0 up", s.tag(), dom.Excerpt(atom.String()))
			}
			integers = append(integers, integer)
		}
		return integers, ""
	}
}

func (s *site) startAt() func(*run, dom.Node) []int64 {
	return derived(s, "start-at", func(text string) (starts []int64) {
		for word := range dom.Words(text) {
			start, err := strconv.ParseInt(word, 10, 63)
			if err != nil {
				s.sheet.raise("XTDE0030", "start-at is %q; it must be a list of integers", dom.Excerpt(text))
			}
			starts = append(starts, start)
		}
		return starts
	})
}

func (s *site) numberStyle() func(*run, dom.Node) numeral.Style {
	letters := s.computedChoice("letter-value", "alphabetic", "traditional")
	separator := derived(s, "grouping-separator", func(text string) string {
		_, size := utf8.DecodeRuneInString(text)
		return text[:size]
	})
	size := derived(s, "grouping-size", func(text string) int {
		if f := expr.ParseNumber(text); f >= 1 && f <= math.MaxInt32 {
			return int(f)
		}
		return 0
	})
	lang := s.language() // for its errors: every language numbers alike
	if !s.modern() {
		return func(t *run, n dom.Node) numeral.Style {
			return numeral.Style{Separator: separator(t, n), GroupSize: size(t, n), Letters: letters(t, n)}
		}
	}
	ordinal := derived(s, "ordinal", func(text string) bool {
		yes, isBoolean := booleans[dom.Trim(text)]
		return yes || !isBoolean && text != ""
	})
	return func(t *run, n dom.Node) numeral.Style {
		lang(t, n)
		return numeral.Style{Separator: separator(t, n), GroupSize: size(t, n), Letters: letters(t, n), Ordinal: ordinal(t, n)}
	}
}

// numbers appends the numbers of n.
func (c *counter) numbers(t *run, n dom.Node, level string, numbers []int64) []int64 {
	if level == "any" {
		return append(numbers, int64(c.anyLevel(t, n)))
	}
	return c.ancestry(t, n, level == "multiple", numbers)
}

func (s *site) counter() *counter {
	c := new(counter)
	if s.has("count") {
		c.count = s.patterns("count")
	}
	if s.has("from") {
		c.from = s.patterns("from")
	}
	c.stable = !slices.ContainsFunc(slices.Concat(c.count, c.from), func(p expr.Pattern) bool { return p.Uses&expr.UsesLocals != 0 })
	return c
}

// like returns the test for nodes like n, if there is no pattern to count by.
func (c *counter) like(n dom.Node) (test dom.Test) {
	if len(c.count) == 0 {
		if test.Kinds = n.Kind(); test.Kinds&(dom.Root|dom.Text|dom.Comment) == 0 {
			test.Name = n.Name()
		}
	}
	return test
}

func (c *counter) counts(t *run, n dom.Node, like *dom.Test) bool {
	if t.Tick(); len(c.count) == 0 {
		return like.Matches(n)
	}
	return matchesAny(&t.Context, c.count, n)
}

// recall returns the last count at a level, if it counted the same nodes.
func (c *counter) recall(t *run, level int, like dom.Test) counted {
	if y := t.counters[c]; y != nil && level < len(y.levels) {
		if last := y.levels[level]; last.like.Kinds == like.Kinds && (like.Name == nil || like.Name.Same(last.like.Name)) {
			return last
		}
	}
	return counted{}
}

func (c *counter) remember(t *run, level int, result counted) {
	if !c.stable {
		return
	}
	if t.counters == nil {
		t.counters = map[*counter]*tally{}
	}
	if t.counters[c] == nil {
		t.counters[c] = new(tally)
	}
	if y := t.counters[c]; level < len(y.levels) {
		y.levels[level] = result
	} else if level == len(y.levels) {
		y.levels = append(y.levels, result)
	}
}

func (c *counter) anyLevel(t *run, n dom.Node) (number int) {
	like := c.like(n)
	last := c.recall(t, 0, like)
	for m := n; m.Exists(); m = m.Previous() {
		if m == last.node && m.Kind()&(dom.Attribute|dom.Namespace) == 0 {
			number += last.number
			break
		}
		if c.counts(t, m, &like) {
			number++
		}
		if matchesAny(&t.Context, c.from, m) {
			break
		}
	}
	c.remember(t, 0, counted{n, like, number})
	return number
}

// ancestry appends the number among its siblings of the nearest counted
// ancestor, or of all of them.
func (c *counter) ancestry(t *run, n dom.Node, all bool, numbers []int64) []int64 {
	like, ancestors := c.like(n), t.Take()
	for m := n; m.Exists() && (all || len(ancestors.Nodes) == 0); m = m.Parent() {
		// In XSLT 1.0, Xalan and libxslt agree that a list ends at the node itself if it
		// matches from. In XSLT 3.0, the node that matches from may be counted too.
		isStart := (all || m != n || t.sheet.modern) && matchesAny(&t.Context, c.from, m)
		if (!isStart || t.sheet.modern) && c.counts(t, m, &like) {
			ancestors.Add(m)
		}
		if isStart {
			break
		}
	}
	slices.Reverse(ancestors.Nodes)
	anyChild := dom.Test{Kinds: dom.ChildKind}
	for level, m := range ancestors.Nodes {
		last, number := c.recall(t, level, like), 0
		for sibling := m; sibling.Exists(); sibling = dom.PrecedingSiblings(m, sibling, &anyChild) {
			if sibling == last.node {
				number += last.number
				break
			}
			if c.counts(t, sibling, &like) {
				number++
			}
		}
		c.remember(t, level, counted{m, like, number})
		numbers = append(numbers, int64(number))
	}
	return numbers
}
