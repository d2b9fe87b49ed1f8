// Package regex implements the regular expressions of XPath 3.1.
//
// Go's regexp does not fit: it has no back-references, it limits counted
// repeats, and a match cannot be interrupted. This matcher backtracks on a stack
// of its own, and its time and memory count against a budget.
package regex

import (
	"iter"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// Regexp is a compiled regular expression. It is safe for concurrent use.
type Regexp struct {
	program []instruction
	// parents gives, for each group from 0 on, the group that encloses it.
	parents   []int
	registers int
	flags     flags
	// stateless says that the outcome at an instruction depends only on the
	// position, as it does without back-references and counted groups.
	stateless    bool
	matchesEmpty bool
}

type flags struct{ dotAll, multiline, caseless, spaced, literal bool }

const (
	maxPatternBytes = 128 << 10
	maxNesting      = 500
	// bytesPerPatternByte estimates the size of a compiled expression.
	bytesPerPatternByte = 160
)

// Compile compiles a pattern with the flags of fn:matches.
func Compile(pattern, flagLetters string) (*Regexp, *errcode.Error) {
	re := &Regexp{parents: []int{0}, stateless: true}
	for _, letter := range flagLetters {
		switch letter {
		case 's':
			re.flags.dotAll = true
		case 'm':
			re.flags.multiline = true
		case 'i':
			re.flags.caseless = true
		case 'x':
			re.flags.spaced = true
		case 'q':
			re.flags.literal = true
		default:
			return nil, errcode.New("FORX0001", "%q is not a flag of a regular expression: the flags are s, m, i, x and q", letter)
		}
	}
	if len(pattern) > maxPatternBytes {
		return nil, errcode.New("XPDY0130", "a regular expression is longer than the limit of %d bytes", maxPatternBytes)
	}
	var tree *node
	if err := errcode.Try(func() { tree = parse(re, pattern) }); err != nil {
		return nil, errcode.Of(err)
	}
	re.registers, re.matchesEmpty = 2*len(re.parents), tree.matchesEmpty()
	re.emit(tree)
	re.add(instruction{op: opMatch})
	return re, nil
}

type source struct{ pattern, flags string }

// recent keeps the expressions whose patterns are computed at run time.
var recent struct {
	sync.RWMutex
	compiled map[source]*Regexp
	bytes    int
}

// Cached is Compile with a small cache that all callers share. It aborts on an error.
func Cached(b *budget.Budget, pattern, flags string) *Regexp {
	const maxCachedBytes, entryBytes = 8 << 20, 512
	recent.RLock()
	re := recent.compiled[source{pattern, flags}]
	recent.RUnlock()
	if re != nil {
		return re
	}
	bytes := entryBytes + min(len(pattern), maxPatternBytes)*bytesPerPatternByte + len(flags)
	b.Charge(bytes)
	re, err := Compile(pattern, flags)
	if err != nil {
		budget.Abort(err)
	}
	if bytes <= maxCachedBytes/8 {
		recent.Lock()
		defer recent.Unlock()
		if recent.compiled == nil || recent.bytes+bytes > maxCachedBytes {
			recent.compiled, recent.bytes = map[source]*Regexp{}, 0
		}
		recent.compiled[source{strings.Clone(pattern), strings.Clone(flags)}] = re
		recent.bytes += bytes
	}
	return re
}

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int { return len(re.parents) - 1 }

// Parent returns the innermost group that encloses a group, or 0.
func (re *Regexp) Parent(group int) int { return re.parents[group] }

// IsLiteral reports whether the flag q was given.
func (re *Regexp) IsLiteral() bool { return re.flags.literal }

// MatchesEmpty reports whether re matches the empty string.
func (re *Regexp) MatchesEmpty() bool { return re.matchesEmpty }

// Match reports whether some part of s matches.
func (re *Regexp) Match(b *budget.Budget, s string) bool {
	m := newMatcher(re, b, s)
	defer m.release()
	return m.search(0)
}

// All yields the matches that do not overlap, from left to right. A match is
// the start and the end, in bytes, of group 0, group 1 and so on, with -1 for a
// group that took no part. The slice is valid until the next match. After an
// empty match, the search goes on one character later.
func (re *Regexp) All(b *budget.Budget, s string) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		m := newMatcher(re, b, s)
		defer m.release()
		for from := 0; from <= len(s) && m.search(from); {
			start, end := m.registers[0], m.registers[1]
			if !yield(m.registers[:2*len(re.parents)]) {
				return
			}
			from = end
			if start == end {
				_, width := utf8.DecodeRuneInString(s[end:])
				from += max(width, 1)
			}
		}
	}
}
