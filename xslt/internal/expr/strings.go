package expr

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/dom"
)

// Concat joins the strings of any number of expressions.
func Concat(args []*Expr) *Expr {
	texts := make([]StringFunc, len(args))
	for i, arg := range args {
		texts[i] = arg.Text()
	}
	return OfString(func(c *Context, n dom.Node) string {
		parts, total := make([]string, 0, 8), 0
		for _, text := range texts {
			if s := text(c, n); s != "" {
				parts, total = append(parts, s), total+len(s)
			}
		}
		if len(parts) > 1 {
			c.Tick()
			c.Charge(total)
		}
		return strings.Join(parts, "")
	})
}

func stringTest(test func(s, part string) bool) *Function {
	return &Function{2, 2, func(args []*Expr) *Expr {
		a, b := args[0].Text(), args[1].Text()
		return OfBool(func(c *Context, n dom.Node) bool { c.Tick(); return test(a(c, n), b(c, n)) })
	}}
}

func stringCut(wantBefore bool) *Function {
	return &Function{2, 2, func(args []*Expr) *Expr {
		a, b := args[0].Text(), args[1].Text()
		return OfString(func(c *Context, n dom.Node) string {
			c.Tick()
			before, after, found := strings.Cut(a(c, n), b(c, n))
			if found && wantBefore {
				return before
			}
			return after
		})
	}}
}

func substring(args []*Expr) *Expr {
	text, start := args[0].Text(), args[1].Number()
	var length NumberFunc
	if len(args) == 3 {
		length = args[2].Number()
	}
	return OfString(func(c *Context, n dom.Node) string {
		c.Tick()
		s, from, to := text(c, n), Round(start(c, n)), math.Inf(1)
		if length != nil {
			to = from + Round(length(c, n))
		}
		if from = max(from, 1); from < to {
			s = s[OffsetOf(s, from-1):]
			return s[:OffsetOf(s, to-from)]
		}
		return ""
	})
}

// OffsetOf returns how many bytes the first so many characters of s take.
func OffsetOf(s string, characters float64) int {
	if characters >= float64(len(s)) {
		return len(s)
	}
	left := int(characters)
	for i := range s {
		if left == 0 {
			return i
		}
		left--
	}
	return len(s)
}

func normalizeSpace(c *Context, s string) string {
	c.Tick()
	s = dom.Trim(s)
	clean := true
	for i := 0; clean && i < len(s); i++ {
		clean = s[i] > ' ' || s[i] == ' ' && s[i+1] != ' '
	}
	if clean {
		return s
	}
	c.Charge(len(s))
	var out strings.Builder
	out.Grow(len(s))
	for i := range len(s) {
		if !dom.IsSpace(s[i]) {
			out.WriteByte(s[i])
		} else if !dom.IsSpace(s[i-1]) {
			out.WriteByte(' ')
		}
	}
	return out.String()
}

// translation maps characters to their replacements: 0 keeps one, and -1 drops it.
type translation struct {
	ascii [utf8.RuneSelf]rune
	other map[rune]rune
	// widest is the most bytes that a replacement takes.
	widest int
}

func (t *translation) fill(from, to string) {
	t.widest = 1
	for _, r := range from {
		replacement := rune(-1)
		if to != "" {
			var size int
			replacement, size = utf8.DecodeRuneInString(to)
			to, t.widest = to[size:], max(t.widest, size)
		}
		switch {
		case t.lookup(r) != 0:
		case r < utf8.RuneSelf:
			t.ascii[r] = replacement
		case t.other == nil:
			t.other = map[rune]rune{r: replacement}
		default:
			t.other[r] = replacement
		}
	}
}

func (t *translation) lookup(r rune) rune {
	if r < utf8.RuneSelf {
		return t.ascii[r]
	}
	return t.other[r]
}

func (t *translation) apply(c *Context, s string) string {
	c.Tick()
	scoped := c.Scoped
	c.Charge(len(s) * t.widest)
	s = strings.Map(func(r rune) rune {
		if replacement := t.lookup(r); replacement != 0 {
			return replacement
		}
		return r
	}, s)
	c.Scoped = scoped + int64(len(s))
	return s
}

func translate(args []*Expr) *Expr {
	text, from, to := args[0].Text(), args[1].Text(), args[2].Text()
	if args[1].constant != nil && args[2].constant != nil {
		fixed := new(translation)
		fixed.fill(from(nil, dom.Node{}), to(nil, dom.Node{}))
		return OfString(func(c *Context, n dom.Node) string { return fixed.apply(c, text(c, n)) })
	}
	return OfString(func(c *Context, n dom.Node) string { return translateOnce(c, text(c, n), from(c, n), to(c, n)) })
}

// translateOnce keeps its table out of the frame that stays on the stack while
// the arguments are evaluated.
//
//go:noinline
func translateOnce(c *Context, s, from, to string) string {
	var t translation
	t.fill(from, to)
	return t.apply(c, s)
}
