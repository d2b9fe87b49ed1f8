package regex

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// A class is a set of characters.
type class struct {
	ranges []runeRange
	// properties are the escapes such as \d, which the flag i does not affect.
	properties []func(rune) bool
	caseless   bool
	negated    bool
	subtracted *class
	// ascii has a bit for each member below 128. seal fills it.
	ascii [2]uint64
}

type runeRange struct{ first, last rune }

func (c *class) seal() *class {
	for r := range rune(utf8.RuneSelf) {
		if c.compute(r) {
			c.ascii[r>>6] |= 1 << (r & 63)
		}
	}
	return c
}

func (c *class) contains(r rune) bool {
	if r < utf8.RuneSelf {
		return c.containsASCII(byte(r))
	}
	return c.compute(r)
}

func (c *class) containsASCII(b byte) bool { return c.ascii[b>>6&1]>>(b&63)&1 != 0 }

// width returns the bytes of the character at a position, or 0 if there is no
// character or it is not a member.
func (c *class) width(s string, position int) int {
	switch {
	case position == len(s):
	case s[position] >= utf8.RuneSelf:
		if r, width := utf8.DecodeRuneInString(s[position:]); c.compute(r) {
			return width
		}
	case c.containsASCII(s[position]):
		return 1
	}
	return 0
}

func (c *class) compute(r rune) bool {
	member := c.inRanges(r)
	if c.caseless {
		for variant := unicode.SimpleFold(r); variant != r && !member; variant = unicode.SimpleFold(variant) {
			member = c.inRanges(variant)
		}
	}
	for i := 0; i < len(c.properties) && !member; i++ {
		member = c.properties[i](r)
	}
	return member != c.negated && (c.subtracted == nil || !c.subtracted.contains(r))
}

func (c *class) inRanges(r rune) bool {
	for _, span := range c.ranges {
		if span.first <= r && r <= span.last {
			return true
		}
	}
	return false
}

var (
	anyCharacter = sync.OnceValue(func() *class { return (&class{negated: true}).seal() })
	notLineEnd   = sync.OnceValue(func() *class {
		return (&class{ranges: []runeRange{{'\n', '\n'}, {'\r', '\r'}}, negated: true}).seal()
	})
)

// escapeProperty returns the set of \s, \i, \c, \d or \w, or nil for another letter.
func escapeProperty(letter rune) func(rune) bool {
	switch letter {
	case 's', 'S':
		return func(r rune) bool { return r == ' ' || r == '\t' || r == '\n' || r == '\r' }
	case 'i', 'I':
		return xmlscan.IsNameStart
	case 'c', 'C':
		return xmlscan.IsNameChar
	case 'd', 'D':
		return unicode.IsDigit
	case 'w', 'W':
		return func(r rune) bool { return unicode.In(r, unicode.L, unicode.N, unicode.M, unicode.S) }
	}
	return nil
}

// namedProperty returns the set of a category or a block, or nil for another name.
func namedProperty(name string) func(rune) bool {
	if table := unicode.Categories[name]; table != nil && name != "LC" && name != "Cs" {
		return func(r rune) bool { return unicode.Is(table, r) }
	}
	name, isBlock := strings.CutPrefix(name, "Is")
	var members class
	for _, block := range blocks {
		if block.name == name {
			members.ranges = append(members.ranges, runeRange{block.first, block.last})
		}
	}
	if !isBlock || members.ranges == nil {
		return nil
	}
	return members.inRanges
}
