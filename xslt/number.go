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
