package syntax

import (
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
)

// maxNesting bounds the recursion of the parser.
const maxNesting = 500

type parser struct {
	lexer
	nesting int
}

func newParser(source string, grammar Grammar) *parser {
	p := &parser{lexer: lexer{source: source, grammar: grammar}}
	p.next()
	return p
}

// Parse parses an expression.
func Parse(source string, grammar Grammar) Expr {
	p := newParser(source, grammar)
	e := p.expression()
	p.expectEnd("an operator")
	return e
}

// ParseEnclosed parses an XPath 3.1 expression, which may be empty, up to the
// "}" that closes it. It returns the length of the source with that "}".
func ParseEnclosed(source string) (e Expr, length int) {
	p := newParser(source, XPath31)
	e = p.optionalExpression("}")
	if !p.is("}") {
		p.unexpected(`an operator or "}"`)
	}
	return e, p.offset
}

func (p *parser) enter() {
	p.nesting++
	if p.nesting > maxNesting {
		budget.Exceed("the expression is nested more than %d deep", maxNesting)
	}
}

func (p *parser) leave() { p.nesting-- }

func (p *parser) optionalExpression(closing string) Expr {
	if p.grammar == XPath31 && p.is(closing) {
		return &Sequence{}
	}
	return p.expression()
}

func (p *parser) expression() Expr {
	first := p.single()
	if p.grammar != XPath31 || !p.is(",") {
		return first
	}
	items := []Expr{first}
	for p.accept(",") {
		items = append(items, p.single())
	}
	return &Sequence{Items: items}
}

// single parses an expression with no comma at its top.
func (p *parser) single() Expr {
	p.enter()
	defer p.leave()
	if p.grammar == XPath31 && p.kind == nameToken {
		switch keyword := p.text; keyword {
		case "for", "let", "some", "every":
			if p.precedes("$") {
				p.next()
				return p.binding(keyword)
			}
		case "if":
			if p.precedes("(") {
				return p.conditional()
			}
		}
	}
	return p.binary(orLevel)
}

func (p *parser) binding(keyword string) Expr {
	p.enter()
	defer p.leave()
	before, after := "in", "return"
	switch keyword {
	case "let":
		before = ":="
	case "some", "every":
		after = "satisfies"
	}
	b := &Binding{Keyword: keyword, Name: p.variableName()}
	p.expect(before)
	b.Value = p.single()
	if p.accept(",") {
		b.Body = p.binding(keyword)
		return b
	}
	p.expect(after)
	b.Body = p.single()
	return b
}

func (p *parser) variableName() string {
	dollar := p.at
	p.expect("$")
	if p.kind != nameToken || p.grammar != XPath31 && p.at != dollar+1 {
		budget.Fail(`a variable's name must follow "$"`)
	}
	return p.expectName()
}

func (p *parser) conditional() Expr {
	p.expect("if")
	p.expect("(")
	e := &If{Condition: p.expression()}
	p.expect(")")
	p.expect("then")
	e.Then = p.single()
	p.expect("else")
	e.Else = p.single()
	return e
}

// The binary operators bind tighter from each level to the next.
const (
	orLevel = iota + 1
	andLevel
	comparisonLevel
	orderingLevel // XPath 1.0 only
	concatLevel
	rangeLevel
	additionLevel
	multiplicationLevel
	unionLevel
	intersectLevel
)

var (
	levels1 = map[string]int{
		"or": orLevel, "and": andLevel, "=": comparisonLevel, "!=": comparisonLevel,
		"<": orderingLevel, "<=": orderingLevel, ">": orderingLevel, ">=": orderingLevel,
		"+": additionLevel, "-": additionLevel, "*": multiplicationLevel, "div": multiplicationLevel, "mod": multiplicationLevel,
	}
	levels31 = map[string]int{
		"or": orLevel, "and": andLevel,
		"=": comparisonLevel, "!=": comparisonLevel, "<": comparisonLevel, "<=": comparisonLevel, ">": comparisonLevel, ">=": comparisonLevel,
		"eq": comparisonLevel, "ne": comparisonLevel, "lt": comparisonLevel, "le": comparisonLevel, "gt": comparisonLevel, "ge": comparisonLevel,
		"is": comparisonLevel, "<<": comparisonLevel, ">>": comparisonLevel,
		"||": concatLevel, "to": rangeLevel, "+": additionLevel, "-": additionLevel,
		"*": multiplicationLevel, "div": multiplicationLevel, "idiv": multiplicationLevel, "mod": multiplicationLevel,
		"|": unionLevel, "union": unionLevel, "intersect": intersectLevel, "except": intersectLevel,
	}
)

// operatorLevel returns the level of the token as a binary operator, or 0.
func (p *parser) operatorLevel() int {
	switch {
	case p.kind != symbolToken && p.kind != nameToken:
		return 0
	case p.grammar == XPath31:
		return levels31[p.text]
	case p.kind == symbolToken:
		return levels1[p.text]
	}
	// Nothing else can stand here in XPath 1.0, so "1 div2" is read as meant.
	for _, word := range [...]string{"and", "or", "div", "mod"} {
		if rest, found := strings.CutPrefix(p.text, word); found && dom.NCNameLength(rest) == 0 {
			p.take(nameToken, len(word))
		}
	}
	return levels1[p.text]
}

func (p *parser) binary(least int) Expr {
	left := p.typeOperations()
	for level := p.operatorLevel(); level >= least; level = p.operatorLevel() {
		operator := p.text
		if operator == "union" {
			operator = "|"
		}
		p.next()
		left = &Binary{Operator: operator, Left: left, Right: p.binary(level + 1)}
		if p.grammar == XPath31 && (level == comparisonLevel || level == rangeLevel) && p.operatorLevel() == level {
			budget.Fail("%q cannot follow %q without parentheses", p.text, operator)
		}
	}
	return left
}

func (p *parser) typeOperations() Expr {
	e := p.unary()
	if p.grammar != XPath31 {
		return e
	}
	for p.accept("=>") {
		e = p.arrow(e)
	}
	for _, operator := range [...]string{"cast", "castable"} {
		if p.accept(operator) {
			p.expect("as")
			target := SequenceType{Item: ItemType{Kind: "name", Name: p.expectName()}}
			if p.accept("?") {
				target.Occurrence = '?'
			}
			e = &TypeOperation{Operator: operator, Operand: e, Type: target}
		}
	}
	for _, words := range [...][2]string{{"treat", "as"}, {"instance", "of"}} {
		if p.accept(words[0]) {
			p.expect(words[1])
			e = &TypeOperation{Operator: words[0], Operand: e, Type: p.sequenceType()}
		}
	}
	return e
}

func (p *parser) arrow(first Expr) Expr {
	if p.kind == nameToken {
		name := p.expectName()
		return &Call{Name: name, Args: append([]Expr{first}, p.arguments()...)}
	}
	if !p.is("$") && !p.is("(") {
		p.unexpected(`a function after "=>"`)
	}
	function := p.primary()
	return &DynamicCall{Function: function, Args: append([]Expr{first}, p.arguments()...)}
}

func (p *parser) unary() Expr {
	signed, negative := false, false
	for p.is("-") || p.grammar == XPath31 && p.is("+") {
		signed, negative = true, negative != p.is("-")
		p.next()
	}
	// Only one operator binds tighter than a sign, and the grammars differ in which.
	operator := "|"
	if p.grammar == XPath31 {
		operator = "!"
	}
	e := p.path()
	for p.accept(operator) {
		e = &Binary{Operator: operator, Left: e, Right: p.path()}
	}
	if signed {
		return &Unary{Negative: negative, Operand: e}
	}
	return e
}
