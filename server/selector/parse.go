package selector

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol"
)

// parser reads this grammar by recursive descent:
//
//	selector   = { prefix } [ or ]
//	or         = and { OR and }
//	and        = not { AND not }
//	not        = NOT not | comparison
//	comparison = sum [ ("=" | "<>" | "<" | "<=" | ">" | ">=") sum | IS [NOT] NULL
//	                 | [NOT] ( BETWEEN sum AND sum | IN "(" strings ")" | LIKE string [ESCAPE string] ) ]
//	sum        = product { ("+" | "-") product }
//	product    = signed { ("*" | "/" | "%") signed }
//	signed     = ("+" | "-") signed | primary
//	primary    = "(" or ")" | XPATH string | function | literal | name
type parser struct {
	source          string
	token           token
	depth, maxDepth int
	tokenCount      int
	cost            int
	readsBody       bool
	lastLineBreak   int
	flaw, warning   *protocol.Error // the first of each

	// What the prefixes ask for:
	hyphenated bool // a hyphen may be part of a name
	textKind   kind // of the strings in headers, or null to leave each as it is

	regexBytes, regexSize, largeClasses int // of all the regular expressions
}

// parseError is the panic value that carries an error up through the recursive descent.
type parseError struct{ err *protocol.Error }

func (p *parser) parse() (root *node, err *protocol.Error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case parseError:
			root, err = nil, cause.err
		default:
			panic(cause)
		}
	}()
	p.lastLineBreak = strings.LastIndexAny(p.source, "\r\n")
	p.readPrefixes()
	p.next()
	if p.token.kind == endToken {
		return &node{op: opLiteral, literal: yes.value()}, nil
	}
	root = p.or()
	if p.token.kind != endToken {
		p.expected("an operator or the end")
	}
	p.require(root, condition)
	if c := fatalMismatch(root); c != nil {
		p.noteFlaw(c.at, "%s is compared with %s, so no message can match", c.operands[0].staticType, c.operands[1].staticType)
	}
	return root, nil
}

// readPrefixes moves past the prefixes of ActiveMQ and Artemis, such as "hyphenated_props:".
func (p *parser) readPrefixes() {
	for {
		prefix, rest, found := strings.Cut(p.source[p.token.end:], ":")
		switch prefix = strings.TrimSpace(prefix); {
		case !found:
			return
		case prefix == "convert_string_expressions":
			p.textKind = untyped
		case prefix == "no_convert_string_expressions":
			p.textKind = text
		case prefix == "hyphenated_props", prefix == "no_hyphenated_props":
			p.hyphenated = prefix == "hyphenated_props"
		default:
			return
		}
		p.token.end = len(p.source) - len(rest)
	}
}

// fatalMismatch returns a comparison of unlike types that keeps the condition n from ever being true, or nil.
func fatalMismatch(n *node) (found *node) {
	switch n.op {
	case opEqual, opUnequal:
		a, b := n.operands[0], n.operands[1]
		unlike := a.staticType != b.staticType && a.staticType != anything && b.staticType != anything
		// 1 = 'a' is false on purpose, whereas TRUE = 0 takes a keyword for a name.
		deliberate := a.op == opLiteral && b.op == opLiteral && a.staticType != condition && b.staticType != condition
		if unlike && !deliberate {
			return n
		}
	case opAnd:
		for i := 0; i < len(n.operands) && found == nil; i++ {
			found = fatalMismatch(n.operands[i])
		}
	case opOr:
		for _, operand := range slices.Backward(n.operands) {
			found = fatalMismatch(operand)
			if found == nil {
				break
			}
		}
	}
	return found
}

func (p *parser) errorAt(at int, format string, args ...any) *protocol.Error {
	column := utf8.RuneCountInString(p.source[:at]) + 1
	return protocol.Errorf(protocol.BadSelector, "at character %d of the selector: %s", column, fmt.Sprintf(format, args...))
}

func (p *parser) fail(at int, format string, args ...any) {
	panic(parseError{p.errorAt(at, format, args...)})
}

// noteFlaw is fail for a mistake that earlier versions accepted. The parser goes on, and reads the selector as they did.
func (p *parser) noteFlaw(at int, format string, args ...any) {
	if p.flaw == nil {
		p.flaw = p.errorAt(at, format, args...)
	}
}

func (p *parser) expected(what string) {
	found := "the end"
	if p.token.kind != endToken {
		found = excerpt(p.source[p.token.start:p.token.end])
	}
	p.fail(p.token.start, "expected %s, found %s", what, found)
}

// excerpt quotes the start of a user's text for an error.
func excerpt(s string) string { return fmt.Sprintf("%.40q", s) }

func (p *parser) at(symbol string) bool {
	return p.token.kind == symbolToken && p.token.text == symbol
}

func (p *parser) accept(symbol string) bool {
	if !p.at(symbol) {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(symbol string) {
	if !p.accept(symbol) {
		p.expected(strconv.Quote(symbol))
	}
}

func (p *parser) expectString() token {
	if p.token.kind != stringToken {
		p.expected("a string in single quotes")
	}
	return p.next()
}

// nested parses one level deeper.
func (p *parser) nested(parse func() *node) *node {
	p.depth++
	if p.depth > p.maxDepth {
		panic(parseError{protocol.Errorf(protocol.TooLarge,
			"the selector is nested too deep; max-selector-depth is %d", p.maxDepth)})
	}
	n := parse()
	p.depth--
	return n
}

// staticType is what is known of an expression's type before there is a message.
type staticType string

const (
	anything  staticType = ""
	condition staticType = "a condition"
	numeric   staticType = "a number"
	textual   staticType = "a string"
)

func (p *parser) require(n *node, want staticType) *node {
	if n.staticType != anything && n.staticType != want {
		p.fail(n.at, "expected %s, found %s", want, n.staticType)
	}
	return n
}

func (p *parser) or() *node  { return p.junction("OR", opOr, p.and) }
func (p *parser) and() *node { return p.junction("AND", opAnd, p.not) }

func (p *parser) junction(keyword string, op operator, operand func() *node) *node {
	first := operand()
	if !p.at(keyword) {
		return first
	}
	n := logical(op, p.require(first, condition))
	for p.accept(keyword) {
		n.operands = append(n.operands, p.require(operand(), condition))
	}
	return n
}

func logical(op operator, operands ...*node) *node {
	return &node{op: op, staticType: condition, at: operands[0].at, operands: operands}
}

func negatedIf(negated bool, n *node) *node {
	if negated {
		return logical(opNot, n)
	}
	return n
}

func (p *parser) not() *node {
	if p.accept("NOT") {
		return logical(opNot, p.require(p.nested(p.not), condition))
	}
	return p.comparison()
}

var (
	comparisons = map[string]operator{"=": opEqual, "<>": opUnequal, "<": opLess, "<=": opAtMost, ">": opGreater, ">=": opAtLeast}
	sums        = map[string]operator{"+": opAdd, "-": opSubtract}
	products    = map[string]operator{"*": opMultiply, "/": opDivide, "%": opRemainder}
)

func (p *parser) acceptOneOf(operators map[string]operator) (operator, bool) {
	op, ok := operators[p.token.text]
	return op, ok && p.accept(p.token.text)
}

func (p *parser) comparison() *node {
	left := p.sum()
	if op, ok := p.acceptOneOf(comparisons); ok {
		if p.token.kind == quotedNameToken && p.source[p.token.start] == '"' {
			// region = "NL" is far more likely a mistake than a comparison of two headers.
			p.expected("a string in single quotes")
		}
		return p.compare(op, left, p.sum())
	}
	if p.accept("IS") {
		negated := p.accept("NOT")
		p.expect("NULL")
		return negatedIf(negated, logical(opIsNull, p.requireNonLiteral(left)))
	}
	negated := p.accept("NOT")
	switch {
	case p.accept("BETWEEN"):
		return p.between(left, negated)
	case p.accept("IN"):
		return p.in(left, negated)
	case p.accept("LIKE"):
		return negatedIf(negated, p.like(left))
	case negated:
		p.expected("BETWEEN, IN or LIKE")
	}
	return left
}

// requireNonLiteral refuses a literal before IS, IN or LIKE, as JMS does: 'region' IN ('NL') is a mistake.
func (p *parser) requireNonLiteral(subject *node) *node {
	if subject.op == opLiteral {
		p.fail(subject.at, "expected a name, found %s", subject.staticType)
	}
	return subject
}

func (p *parser) compare(op operator, left, right *node) *node {
	if op != opEqual && op != opUnequal {
		p.require(left, numeric)
		p.require(right, numeric)
		return logical(op, left, right)
	}
	for _, pair := range [][2]*node{{left, right}, {right, left}} {
		if subject, other := pair[0], pair[1]; subject.header.isDestination() && other.op == opLiteral && other.literal.kind == text {
			n := membership(subject, op == opUnequal)
			n.addMember(other.literal.text)
			return n
		}
	}
	return logical(op, left, right)
}

func (p *parser) between(subject *node, negated bool) *node {
	low := p.sum()
	p.expect("AND")
	high := p.sum()
	if negated {
		return logical(opOr, p.compare(opLess, subject, low), p.compare(opGreater, subject, high))
	}
	return logical(opAnd, p.compare(opAtLeast, subject, low), p.compare(opAtMost, subject, high))
}

func (p *parser) in(subject *node, negated bool) *node {
	n := membership(p.require(p.requireNonLiteral(subject), textual), negated)
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		n.addMember(p.expectString().text)
	}
	p.expect(")")
	return n
}

// membership returns an IN or a NOT IN with no members. NOT IN is an operator of its own, because both are false of a number.
func membership(subject *node, negated bool) *node {
	n := logical(opIn, subject)
	if negated {
		n.op = opNotIn
	}
	n.members = map[string]bool{}
	return n
}

func (n *node) addMember(member string) {
	n.members[member] = true
	n.members[n.operands[0].header.canonical(member)] = true
}

func (p *parser) like(subject *node) *node {
	n := logical(opLike, p.require(p.requireNonLiteral(subject), textual))
	source, escape := p.expectString(), noEscape
	if p.accept("ESCAPE") {
		t := p.expectString()
		if utf8.RuneCountInString(t.text) != 1 {
			p.fail(t.start, "ESCAPE takes one character, not %s", excerpt(t.text))
		}
		escape, _ = utf8.DecodeRuneInString(t.text)
	}
	var ok bool
	n.pattern, ok = compilePattern(source.text, escape)
	if !ok {
		p.fail(source.start, "the pattern ends with its escape character")
	}
	p.cost += n.pattern.cost()
	return n
}

func (p *parser) sum() *node     { return p.arithmetic(sums, p.product) }
func (p *parser) product() *node { return p.arithmetic(products, p.signed) }

func (p *parser) arithmetic(operators map[string]operator, operand func() *node) *node {
	left := operand()
	for {
		op, ok := p.acceptOneOf(operators)
		if !ok {
			return left
		}
		operands := []*node{p.require(left, numeric), p.require(operand(), numeric)}
		left = &node{op: op, staticType: numeric, at: left.at, operands: operands}
	}
}

// signed parses a sign as a multiplication by 1 or -1, which promotes and converts its operand in the same way.
func (p *parser) signed() *node {
	sign := &node{op: opLiteral, staticType: numeric, at: p.token.start, literal: exactValue(1)}
	if p.accept("-") {
		sign.literal = exactValue(-1)
	} else if !p.accept("+") {
		return p.primary()
	}
	if p.token.kind == numberToken {
		sign.literal = calculate(opMultiply, sign.literal, p.number(p.next(), sign.literal.exact < 0))
		return sign
	}
	operand := p.require(p.nested(p.signed), numeric)
	return &node{op: opMultiply, staticType: numeric, at: sign.at, operands: []*node{sign, operand}}
}

func (p *parser) primary() *node {
	t := p.token
	literal := func(s staticType, v value) *node { return &node{op: opLiteral, staticType: s, at: t.start, literal: v} }
	switch {
	case t.kind == numberToken:
		return literal(numeric, p.number(p.next(), false))
	case t.kind == stringToken:
		v := value{kind: untyped, text: p.next().text}
		if p.textKind == untyped && v.asBoolean().asNumber().kind != untyped {
			return literal(anything, v)
		}
		v.kind = text
		return literal(textual, v)
	case t.kind == nameToken:
		return p.named(p.next())
	case t.kind == quotedNameToken:
		return p.header(p.next())
	case p.accept("TRUE"):
		return literal(condition, yes.value())
	case p.accept("FALSE"):
		return literal(condition, no.value())
	case p.accept("("):
		n := p.nested(p.or)
		p.expect(")")
		return n
	case p.at("NULL"):
		p.fail(t.start, "NULL is tested with IS NULL or IS NOT NULL")
	}
	p.expected("a name or a value")
	return nil
}

// named parses what starts with a name. XPATH and the functions are no keywords of JMS, so they stay free as names of headers.
func (p *parser) named(t token) *node {
	switch {
	case p.token.kind == stringToken && strings.EqualFold(t.text, "XPATH"):
		return p.xpath(p.next())
	case p.token.kind == stringToken && strings.EqualFold(t.text, "XQUERY"):
		p.fail(t.start, "XQUERY is not supported; write the condition with XPATH")
	case p.at("("):
		return p.nested(func() *node { return p.function(t) })
	}
	return p.header(t)
}
