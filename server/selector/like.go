package selector

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	noEscape rune = -1
	anyRune  rune = -1 // an unescaped _
)

// pattern is a LIKE pattern, cut at its % signs. The head must start the value
// and the tail must end it. Taking the earliest place for each run between them
// is never wrong, so matching is one pass with no backtracking.
type pattern struct {
	head, tail []rune
	open       bool // there is a %
	runs       []run
}

// run is the part of a pattern between two % signs: plain text, or text with _ in it.
type run struct {
	text string
	wild *wildRun
}

// compilePattern fails only when the pattern ends with its escape character.
func compilePattern(source string, escape rune) (*pattern, bool) {
	parts, escaped := [][]rune{nil}, false
	for _, r := range source {
		switch {
		case escaped:
			escaped = false
		case r == escape:
			escaped = true
			continue
		case r == '%':
			parts = append(parts, nil)
			continue
		case r == '_':
			r = anyRune
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], r)
	}
	p := &pattern{head: parts[0], open: len(parts) > 1}
	if p.open {
		p.tail = parts[len(parts)-1]
		for _, part := range parts[1 : len(parts)-1] {
			if slices.Contains(part, anyRune) {
				p.runs = append(p.runs, run{wild: compileWildRun(part)})
			} else if len(part) > 0 {
				p.runs = append(p.runs, run{text: string(part)})
			}
		}
	}
	return p, !escaped
}

func (p *pattern) cost() int {
	switch {
	case slices.ContainsFunc(p.runs, func(r run) bool { return r.wild != nil }):
		return heavyCost
	case len(p.runs) > 0:
		return searchCost
	default:
		return 0
	}
}

func (p *pattern) matches(s string) bool {
	for _, want := range p.head {
		r, size := utf8.DecodeRuneInString(s)
		if size == 0 || want != anyRune && want != r {
			return false
		}
		s = s[size:]
	}
	for i := len(p.tail) - 1; i >= 0; i-- {
		r, size := utf8.DecodeLastRuneInString(s)
		if size == 0 || p.tail[i] != anyRune && p.tail[i] != r {
			return false
		}
		s = s[:len(s)-size]
	}
	for _, r := range p.runs {
		var found bool
		if r.wild != nil {
			s, found = r.wild.cut(s)
		} else {
			_, s, found = strings.Cut(s, r.text)
		}
		if !found {
			return false
		}
	}
	return p.open || s == ""
}

// wildRun is searched for by the shift-and method, 64 positions at a step: bit
// i of the state says that the run's first i+1 characters end here.
type wildRun struct {
	length  int
	anyBits []uint64
	letters []letterBits // sorted; sparse, so that memory follows the run's length
}

// letterBits marks where a letter stands within one word of the state.
type letterBits struct {
	letter rune
	word   int
	bits   uint64
}

func compileWildRun(part []rune) *wildRun {
	w := &wildRun{length: len(part), anyBits: make([]uint64, (len(part)+63)/64)}
	places := map[letterBits]uint64{}
	for i, r := range part {
		if r == anyRune {
			w.anyBits[i/64] |= 1 << (i % 64)
		} else {
			places[letterBits{letter: r, word: i / 64}] |= 1 << (i % 64)
		}
	}
	for place, bits := range places {
		w.letters = append(w.letters, letterBits{place.letter, place.word, bits})
	}
	slices.SortFunc(w.letters, func(a, b letterBits) int {
		return cmp.Or(cmp.Compare(a.letter, b.letter), cmp.Compare(a.word, b.word))
	})
	return w
}

// cut returns what follows the run's first place in s.
func (w *wildRun) cut(s string) (after string, found bool) {
	var small [8]uint64
	state := small[:]
	if len(w.anyBits) > len(small) {
		state = make([]uint64, len(w.anyBits))
	}
	last := w.length - 1
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		s = s[size:]
		at, _ := slices.BinarySearchFunc(w.letters, r, func(l letterBits, r rune) int { return int(l.letter - r) })
		carry := uint64(1)
		for word, allowed := range w.anyBits {
			if at < len(w.letters) && w.letters[at].letter == r && w.letters[at].word == word {
				allowed |= w.letters[at].bits
				at++
			}
			state[word], carry = (state[word]<<1|carry)&allowed, state[word]>>63
		}
		if state[last/64]>>(last%64)&1 != 0 {
			return s, true
		}
	}
	return "", false
}
