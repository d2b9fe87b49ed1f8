package regex

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/errcode"
)

type kind uint8

const (
	character kind = iota
	characterClass
	lineStart
	lineEnd
	backReference
	group
	repetition
	sequence
	choice
)

const unbounded = math.MaxInt

// A node is a part of a parsed expression.
type node struct {
	kind      kind
	character rune
	class     *class
	number    int // of a group, or of the group that is referred to
	min, max  int
	reluctant bool
	children  []*node
}

func (n *node) matchesEmpty() bool {
	switch n.kind {
	case character, characterClass:
		return false
	case choice:
		return slices.ContainsFunc(n.children, (*node).matchesEmpty)
	case repetition:
		return n.min == 0 || n.children[0].matchesEmpty()
	}
	return !slices.ContainsFunc(n.children, func(child *node) bool { return !child.matchesEmpty() })
}

type parser struct {
	re            *Regexp
	pattern, rest string
	// open lists the capturing groups that enclose the position, from group 0 on.
	open  []int
	depth int
}

// parse records the groups in re. It aborts on an error.
func parse(re *Regexp, pattern string) *node {
	p := &parser{re: re, pattern: pattern, rest: pattern, open: []int{0}}
	if re.flags.literal {
		all := &node{kind: sequence}
		for _, r := range pattern {
			all.children = append(all.children, p.literal(r))
		}
		return all
	}
	if re.flags.spaced {
		p.rest = withoutSpaces(pattern)
	}
	tree := p.choice()
	if p.rest != "" {
		p.fail(`a ")" has no "(" before it`)
	}
	return tree
}

// withoutSpaces removes the whitespace outside brackets.
func withoutSpaces(pattern string) string {
	depth, escaped := 0, false
	return strings.Map(func(r rune) rune {
		switch {
		case depth == 0 && strings.ContainsRune(" \t\n\r", r):
			return -1
		case escaped || r == '\\':
			escaped = !escaped
		case r == '[':
			depth++
		case r == ']':
			depth--
		}
		return r
	}, pattern)
}

func (p *parser) fail(format string, args ...any) {
	errcode.Raise("FORX0002", "in the regular expression \"%.200s\", "+format, append([]any{p.pattern}, args...)...)
}

// accept consumes a prefix if it is there.
func (p *parser) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) next() rune {
	if p.rest == "" {
		p.fail("the end comes inside an escape or a character class")
	}
	r, width := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[width:]
	return r
}

func (p *parser) descend() {
	p.depth++
	if p.depth > maxNesting {
		errcode.Raise("XPDY0130", "a regular expression nests deeper than the limit of %d", maxNesting)
	}
}

func (p *parser) choice() *node {
	branches := []*node{p.branch()}
	for p.accept("|") {
		branches = append(branches, p.branch())
	}
	if len(branches) == 1 {
		return branches[0]
	}
	return &node{kind: choice, children: branches}
}

func (p *parser) branch() *node {
	var pieces []*node
	for p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')' {
		pieces = append(pieces, p.quantified(p.atom()))
	}
	if len(pieces) == 1 {
		return pieces[0]
	}
	return &node{kind: sequence, children: pieces}
}

func (p *parser) quantified(atom *node) *node {
	least, most := 0, unbounded
	switch {
	case p.accept("*"):
	case p.accept("+"):
		least = 1
	case p.accept("?"):
		most = 1
	case p.accept("{"):
		least = p.count()
		if !p.accept(",") {
			most = least
		} else if !strings.HasPrefix(p.rest, "}") {
			most = p.count()
		}
		if !p.accept("}") || most < least {
			p.fail("a quantifier must be {n}, {n,} or {n,m}, with n at most m")
		}
	default:
		return atom
	}
	return &node{kind: repetition, min: least, max: most, reluctant: p.accept("?"), children: []*node{atom}}
}

func (p *parser) count() int {
	rest := strings.TrimLeft(p.rest, "0123456789")
	if len(rest) == len(p.rest) {
		p.fail(`a quantifier needs a number; write \{ for a brace`)
	}
	n, _ := strconv.Atoi(p.rest[:len(p.rest)-len(rest)]) // an error of range gives unbounded
	p.rest = rest
	return n
}

func (p *parser) atom() *node {
	switch r := p.next(); r {
	case '^':
		return &node{kind: lineStart}
	case '$':
		return &node{kind: lineEnd}
	case '.':
		if p.re.flags.dotAll {
			return &node{kind: characterClass, class: anyCharacter()}
		}
		return &node{kind: characterClass, class: notLineEnd()}
	case '[':
		return &node{kind: characterClass, class: p.class()}
	case '(':
		return p.group()
	case '\\':
		if p.rest != "" && p.rest[0] >= '1' && p.rest[0] <= '9' {
			return p.backReference()
		}
		escaped, property := p.escape()
		if property == nil {
			return p.literal(escaped)
		}
		return &node{kind: characterClass, class: (&class{properties: []func(rune) bool{property}}).seal()}
	case '?', '*', '+', '{', '}', ']':
		p.fail(`"%c" is out of place; write \%[2]c for the character itself`, r)
		return nil
	default:
		return p.literal(r)
	}
}

func (p *parser) literal(r rune) *node {
	if p.re.flags.caseless && unicode.SimpleFold(r) != r {
		return &node{kind: characterClass, class: (&class{ranges: []runeRange{{r, r}}, caseless: true}).seal()}
	}
	return &node{kind: character, character: r}
}

func (p *parser) group() (n *node) {
	p.descend()
	if p.accept("?:") {
		n = p.choice()
	} else {
		n = &node{kind: group, number: len(p.re.parents)}
		p.re.parents = append(p.re.parents, p.open[len(p.open)-1])
		p.open = append(p.open, n.number)
		n.children = []*node{p.choice()}
		p.open = p.open[:len(p.open)-1]
	}
	if !p.accept(")") {
		p.fail(`a "(" is not closed`)
	}
	p.depth--
	return n
}

func (p *parser) backReference() *node {
	number := int(p.next() - '0')
	for p.rest != "" && p.rest[0]-'0' <= 9 && number*10+int(p.rest[0]-'0') <= p.re.Groups() {
		number = number*10 + int(p.next()-'0')
	}
	if number > p.re.Groups() || slices.Contains(p.open, number) {
		p.fail(`\%d refers to a group that is not closed before it`, number)
	}
	return &node{kind: backReference, number: number}
}

// escape reads what follows a backslash: one character, or else a property.
func (p *parser) escape() (r rune, property func(rune) bool) {
	r = p.next()
	if i := strings.IndexRune("nrt", r); i >= 0 {
		return rune("\n\r\t"[i]), nil
	}
	if strings.ContainsRune(`\|.?*+(){}-[]^$`, r) {
		return r, nil
	}
	property = escapeProperty(r)
	if (r == 'p' || r == 'P') && p.accept("{") {
		name, rest, closed := strings.Cut(p.rest, "}")
		p.rest, property = rest, namedProperty(name)
		if !closed || property == nil {
			p.fail("%.40q is neither a Unicode category, such as Lu, nor a block, such as IsGreek", name)
		}
	}
	if property == nil {
		p.fail(`\%c is not an escape of XPath`, r)
	}
	if unicode.IsUpper(r) {
		return 0, complement(property)
	}
	return 0, property
}

func complement(property func(rune) bool) func(rune) bool {
	return func(r rune) bool { return !property(r) }
}

// class reads what follows an opening bracket.
func (p *parser) class() *class {
	p.descend()
	c := &class{negated: p.accept("^"), caseless: p.re.flags.caseless}
	p.classPart(c)
	for !p.accept("]") {
		switch {
		case c.subtracted != nil:
			p.fail("a subtraction must come last in its character class")
		case p.accept("-["):
			c.subtracted = p.class()
		default:
			p.classPart(c)
		}
	}
	p.depth--
	return c.seal()
}

// classPart adds one character, range or escape to c.
func (p *parser) classPart(c *class) {
	bareHyphen := strings.HasPrefix(p.rest, "-")
	first, property := p.classCharacter()
	if property != nil {
		c.properties = append(c.properties, property)
		return
	}
	last := first
	if len(p.rest) > 1 && p.rest[0] == '-' && p.rest[1] != '[' && p.rest[1] != ']' && !strings.HasPrefix(p.rest, "--[") {
		p.rest = p.rest[1:]
		bareHyphen = bareHyphen || p.rest[0] == '-'
		last, property = p.classCharacter()
		if bareHyphen || property != nil || last < first {
			p.fail(`a range must go from one character up to another; write \- for a hyphen`)
		}
	}
	c.ranges = append(c.ranges, runeRange{first, last})
}

func (p *parser) classCharacter() (rune, func(rune) bool) {
	r := p.next()
	switch r {
	case '\\':
		return p.escape()
	case '[', ']':
		p.fail(`"%c" is out of place in a character class; write \%[2]c for the character itself`, r)
	}
	return r, nil
}
