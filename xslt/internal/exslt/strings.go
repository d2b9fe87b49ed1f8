package exslt

import (
	"encoding/hex"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

var stringModule = module{
	"tokenize": splitter(" \t\r\n", func(s, delimiters string) iter.Seq[string] {
		set := map[rune]bool{}
		for _, r := range delimiters {
			set[r] = true
		}
		return strings.FieldsFuncSeq(s, func(r rune) bool { return set[r] })
	}),
	"split":      splitter(" ", strings.SplitSeq),
	"concat":     function(1, 1, concat),
	"padding":    function(1, 2, padding),
	"align":      function(2, 3, align),
	"replace":    function(3, 3, replace),
	"encode-uri": function(2, 3, encodeURI),
	"decode-uri": function(1, 2, decodeURI),
}

var tokenName = dom.NewName("", "token")

// splitter returns a function that gives a <token> for each part that is not
// empty. With no delimiter, each character is a part.
func splitter(usual string, split func(s, delimiter string) iter.Seq[string]) *expr.Function {
	const tokenBytes = 64
	return function(1, 2, func(args []*expr.Expr) *expr.Expr {
		text, delimiter := args[0].Text(), optionalText(args, 1, usual)
		return expr.OfNodes(func(c *expr.Context, n dom.Node) []dom.Node {
			s, d := text(c, n), delimiter(c, n)
			parts := strings.SplitSeq(s, "")
			if d != "" {
				parts = split(s, d)
			}
			var b dom.Builder
			b.Reset()
			mark := c.Mark()
			for part := range parts {
				if c.Tick(); part != "" {
					c.Charge(len(part) + tokenBytes)
					b.Start(tokenName, nil, nil)
					b.Text(part, false)
					b.End()
				}
			}
			c.Release(mark)
			out := c.Take()
			for token := c.AdoptBuilt(&b).FirstChild(); token.Exists(); token = token.NextSibling() {
				out.Add(token)
			}
			return out.Nodes
		})
	})
}

// joiner builds a string, and charges for it as it grows.
type joiner struct {
	c    *expr.Context
	text strings.Builder
}

func (j *joiner) add(s string) {
	j.c.Tick()
	j.c.Charge(len(s))
	j.text.WriteString(s)
}

func concat(args []*expr.Expr) *expr.Expr {
	value := args[0].Value()
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		v, j := value(c, n), joiner{c: c}
		v.EachString(c, j.add)
		return j.text.String()
	})
}

func padding(args []*expr.Expr) *expr.Expr {
	length, text := args[0].Number(), optionalText(args, 1, " ")
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		want, s := length(c, n), text(c, n)
		if s == "" || !(want >= 1) {
			return ""
		}
		characters, each := int(min(want, math.MaxInt32)), utf8.RuneCountInString(s)
		c.Tick()
		c.Charge((characters/each + 1) * len(s))
		return strings.Repeat(s, characters/each+1)[:characters/each*len(s)+expr.OffsetOf(s, float64(characters%each))]
	})
}

func align(args []*expr.Expr) *expr.Expr {
	text, padding, alignment := args[0].Text(), args[1].Text(), optionalText(args, 2, "left")
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		c.Tick()
		s, pad := text(c, n), padding(c, n)
		length, width := utf8.RuneCountInString(s), utf8.RuneCountInString(pad)
		if length >= width {
			return s[:expr.OffsetOf(s, float64(width))]
		}
		left := 0
		switch alignment(c, n) {
		case "right":
			left = width - length
		case "center":
			left = (width - length) / 2
		}
		c.Charge(len(s) + len(pad))
		return pad[:expr.OffsetOf(pad, float64(left))] + s + pad[expr.OffsetOf(pad, float64(left+length)):]
	})
}

// replace gives one text node, as libxslt's does. At each place the longest search wins.
func replace(args []*expr.Expr) *expr.Expr {
	type pair struct{ search, replacement string }
	const pairBytes = 32
	text, searches, replacements := args[0].Text(), args[1].Value(), args[2].Value()
	return expr.OfNode(func(c *expr.Context, n dom.Node) dom.Node {
		s, from, to := text(c, n), searches(c, n), replacements(c, n)
		c.Charge(len(from.Nodes) * pairBytes)
		var pairs []pair
		from.EachString(c, func(search string) { pairs = append(pairs, pair{search: search}) })
		unpaired := pairs
		to.EachString(c, func(replacement string) {
			if len(unpaired) > 0 {
				unpaired[0].replacement, unpaired = replacement, unpaired[1:]
			}
		})
		slices.SortStableFunc(pairs, func(a, b pair) int { return len(b.search) - len(a.search) })
		j := joiner{c: c}
		for afterCharacter := false; s != ""; {
			i := slices.IndexFunc(pairs, func(p pair) bool { return strings.HasPrefix(s, p.search) })
			if i >= 0 && pairs[i].search != "" {
				j.add(pairs[i].replacement)
				s, afterCharacter = s[len(pairs[i].search):], false
				continue
			}
			if i >= 0 && afterCharacter { // an empty search matches between characters
				j.add(pairs[i].replacement)
			}
			_, size := utf8.DecodeRuneInString(s)
			j.add(s[:size])
			s, afterCharacter = s[size:], true
		}
		return textNode(c, j.text.String())
	})
}

func encodeURI(args []*expr.Expr) *expr.Expr {
	const unreserved, reserved = "-_.!~*'()", ";/?:@&=+$,[]"
	text, all, encoding := args[0].Text(), args[1].Bool(), optionalText(args, 2, "UTF-8")
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		s, escapeReserved := text(c, n), all(c, n)
		if !strings.EqualFold(encoding(c, n), "UTF-8") {
			return ""
		}
		j := joiner{c: c}
		for i := range len(s) {
			if b := s[i]; b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' || strings.IndexByte(unreserved, b) >= 0 ||
				!escapeReserved && strings.IndexByte(reserved, b) >= 0 {
				j.add(s[i : i+1])
			} else {
				j.add(fmt.Sprintf("%%%02X", b))
			}
		}
		return j.text.String()
	})
}

func decodeURI(args []*expr.Expr) *expr.Expr {
	text, encoding := args[0].Text(), optionalText(args, 1, "UTF-8")
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		s := text(c, n)
		c.Tick()
		c.Charge(len(s))
		decoded := unescapePercents(s)
		if !strings.EqualFold(encoding(c, n), "UTF-8") || !xmlscan.IsText(decoded) {
			return ""
		}
		return decoded
	})
}

// unescapePercents leaves a "%" that two hexadecimal digits do not follow.
func unescapePercents(s string) string {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		out = append(out, s[i])
		if s[i] == '%' && i+2 < len(s) {
			if _, err := hex.Decode(out[len(out)-1:], []byte(s[i+1:i+3])); err == nil {
				i += 2
			}
		}
	}
	return string(out)
}
