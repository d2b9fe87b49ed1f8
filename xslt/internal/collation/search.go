package collation

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/wompmq/womp/xslt/internal/budget"
)

// A unit is a character that the collation does not ignore, after decomposition.
type unit struct {
	key        string
	start, end int // in the string that was split
}

func (c *Collation) units(b *budget.Budget, s string) []unit {
	const unitBytes = 96 // with its key, and the room that append leaves
	var units []unit
	ignored, keys := c.Key(""), map[rune]string{}
	for start, composed := range s {
		b.Tick()
		_, width := utf8.DecodeRuneInString(s[start:])
		for _, r := range norm.NFD.String(string(composed)) {
			if _, known := keys[r]; !known {
				b.Charge(unitBytes)
				keys[r] = c.Key(string(r))
			}
			if keys[r] != ignored {
				b.Charge(unitBytes)
				units = append(units, unit{keys[r], start, start + width})
			}
		}
	}
	return units
}

func startsWith(b *budget.Budget, units, prefix []unit) bool {
	b.Tick()
	if len(prefix) > len(units) {
		return false
	}
	for i := range prefix {
		if units[i].key != prefix[i].key {
			return false
		}
	}
	return true
}

// Index returns the bounds of the first minimal match of sub in s, or -1 twice.
func (c *Collation) Index(b *budget.Budget, s, sub string) (start, end int) {
	if c == nil || c.collators == nil {
		if start = strings.Index(c.Key(s), c.Key(sub)); start < 0 {
			return -1, -1
		}
		return start, start + len(sub)
	}
	units, wanted := c.units(b, s), c.units(b, sub)
	if len(wanted) == 0 {
		return 0, 0
	}
	for i := range units {
		if startsWith(b, units[i:], wanted) {
			return units[i].start, units[i+len(wanted)-1].end
		}
	}
	return -1, -1
}

// HasPrefix reports whether s starts with a match of prefix.
func (c *Collation) HasPrefix(b *budget.Budget, s, prefix string) bool {
	if c == nil || c.collators == nil {
		return strings.HasPrefix(c.Key(s), c.Key(prefix))
	}
	return startsWith(b, c.units(b, s), c.units(b, prefix))
}

// HasSuffix reports whether s ends with a match of suffix.
func (c *Collation) HasSuffix(b *budget.Budget, s, suffix string) bool {
	if c == nil || c.collators == nil {
		return strings.HasSuffix(c.Key(s), c.Key(suffix))
	}
	units, wanted := c.units(b, s), c.units(b, suffix)
	return startsWith(b, units[max(0, len(units)-len(wanted)):], wanted)
}
