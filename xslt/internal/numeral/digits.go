package numeral

import (
	"errors"
	"slices"
	"strings"
	"unicode"
)

// A digitPattern says how to write a run of digits, as "#,##0" does.
type digitPattern struct {
	zero                rune
	mandatory, optional int
	// separators gives the separator that has so many digits to its right.
	separators map[int]rune
	// interval is the size of every group, or 0 if the groups are not regular.
	interval int
}

// parseDigitPattern reads a format token. It returns nil if the token has no digit.
func parseDigitPattern(token string) (*digitPattern, error) {
	first := strings.IndexFunc(token, unicode.IsDigit)
	if first < 0 {
		return nil, nil
	}
	p := &digitPattern{zero: zeroOf([]rune(token[first:])[0])}
	for i, r := range slices.Backward([]rune(token)) {
		switch {
		case r == '#':
			p.optional++
		case r >= p.zero && r <= p.zero+9 && p.optional == 0:
			p.mandatory++
		case isAlphanumeric(r):
			return nil, errors.New("the digits must be of one script, with no letter among them and no # after them")
		case i == 0 || p.signs() == 0 || p.separators[p.signs()] != 0:
			return nil, errors.New("a grouping separator must stand between two digits")
		default:
			p.addSeparator(r)
		}
	}
	p.findInterval()
	return p, nil
}

func (p *digitPattern) signs() int { return p.mandatory + p.optional }

// addSeparator puts a separator to the left of the signs that are counted so far.
func (p *digitPattern) addSeparator(r rune) {
	if p.separators == nil {
		p.separators = map[int]rune{}
	}
	p.separators[p.signs()] = r
}

func (p *digitPattern) findInterval() {
	if len(p.separators) == 0 {
		return
	}
	interval := p.signs()
	for position := range p.separators {
		interval = min(interval, position)
	}
	for position, separator := range p.separators {
		if position%interval != 0 || separator != p.separators[interval] {
			return
		}
	}
	for position := interval; position < p.signs(); position += interval {
		if p.separators[position] == 0 {
			return
		}
	}
	p.interval = interval
}

// format writes ASCII digits in the pattern's script, padded and grouped.
func (p *digitPattern) format(digits string) string {
	digits = padded(digits, p.mandatory)
	if p.interval > 0 || p.separators == nil {
		return string(appendDigits(nil, digits, p.zero, string(p.separators[p.interval]), p.interval))
	}
	var text strings.Builder
	for i := range len(digits) {
		if separator := p.separators[len(digits)-i]; i > 0 && separator != 0 {
			text.WriteRune(separator)
		}
		text.WriteRune(p.zero + rune(digits[i]-'0'))
	}
	return text.String()
}

// formatFraction writes the digits after a point, with a pattern that was read
// from right to left.
func (p *digitPattern) formatFraction(digits string) string {
	return reversed(p.format(reversed(strings.TrimRight(digits, "0"))))
}

func reversed(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}
