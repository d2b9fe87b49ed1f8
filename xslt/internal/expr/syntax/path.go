package syntax

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
)

func (p *parser) path() Expr {
	var steps []Expr
	switch {
	case p.is("//"):
		steps = []Expr{&Root{}}
	case p.accept("/"):
		if !p.startsAxisStep() && !p.startsOtherStep() {
			return &Root{}
		}
		steps = []Expr{&Root{}, p.laterStep()}
	default:
		first := p.step()
		if !p.is("/") && !p.is("//") {
			return first
		}
		steps = []Expr{first}
	}
	for p.is("/") || p.is("//") {
		if p.is("//") {
			steps = append(steps, &AnyDepth{})
		}
		p.next()
		steps = append(steps, p.laterStep())
	}
	return &Path{Steps: steps}
}

func (p *parser) startsAxisStep() bool {
	if p.kind != nameToken {
		return p.kind == wildcardToken || p.is("*") || p.is("@") || p.is("..") || p.grammar != XPath31 && p.is(".")
	}
	if p.precedes("(") {
		return p.isKindTest()
	}
	return !p.precedes("#") && (!p.precedes("{") || p.text != "map" && p.text != "array")
}

func (p *parser) startsOtherStep() bool {
	return p.grammar == XPath31 && p.kind != endToken && (p.kind != symbolToken || strings.Contains("$(.[?", p.text))
}

// laterStep parses what follows a "/", which in XPath 1.0 is always an axis step.
func (p *parser) laterStep() Expr {
	if p.grammar != XPath31 {
		return p.axisStep()
	}
	return p.step()
}

func (p *parser) step() Expr {
	if p.startsAxisStep() {
		return p.axisStep()
	}
	e := p.primary()
	for {
		switch {
		case p.is("["):
			e = &Filter{Base: e, Predicates: p.predicates()}
		case p.grammar == XPath31 && p.is("("):
			e = &DynamicCall{Function: e, Args: p.arguments()}
		case p.is("?"):
			e = p.lookup(e)
		default:
			return e
		}
	}
}

func (p *parser) axisStep() Expr {
	s := &Step{}
	switch {
	case p.accept("."):
		return &Step{Axis: "self", Test: ItemType{Kind: "node"}}
	case p.accept(".."):
		s.Axis, s.Test.Kind = "parent", "node"
		if p.grammar == XPath31 {
			s.Predicates = p.predicates()
		}
		return s
	case p.accept("@"):
		s.Axis = "attribute"
	case p.kind == nameToken && p.precedes("::"):
		s.Axis = p.expectName()
		p.next()
	}
	s.Test = p.nodeTest()
	s.Predicates = p.predicates()
	return s
}

func (p *parser) nodeTest() ItemType {
	call := p.kind == nameToken && p.precedes("(")
	if call && p.isKindTest() {
		return p.kindTest()
	}
	if call || p.kind != nameToken && p.kind != wildcardToken && !p.is("*") {
		p.unexpected("a name or a node test")
	}
	test := ItemType{Kind: "name", Name: p.text}
	p.next()
	return test
}

func (p *parser) predicates() (predicates []Expr) {
	for p.accept("[") {
		predicates = append(predicates, p.expression())
		p.expect("]")
	}
	return predicates
}

func (p *parser) primary() Expr {
	switch {
	case p.kind == stringToken || p.kind == numberToken:
		return p.literal()
	case p.is("$"):
		return &Variable{Name: p.variableName()}
	case p.is("("):
		return p.parenthesized()
	case p.kind == nameToken:
		return p.named()
	case p.grammar != XPath31:
	case p.accept("."):
		return &ContextItem{}
	case p.is("?"):
		return p.lookup(&ContextItem{})
	case p.accept("["):
		a := &Array{}
		p.list("]", func() { a.Members = append(a.Members, p.single()) })
		return a
	}
	p.unexpected("a value")
	return nil
}

func (p *parser) literal() *Literal {
	l := &Literal{Kind: Integer, Text: p.text}
	switch {
	case p.kind == stringToken:
		l.Kind = String
	case strings.ContainsAny(p.text, "eE"):
		l.Kind = Double
	case strings.Contains(p.text, "."):
		l.Kind = Decimal
	}
	p.next()
	return l
}

func (p *parser) parenthesized() Expr {
	p.expect("(")
	e := p.optionalExpression(")")
	p.expect(")")
	return &Sequence{Items: []Expr{e}}
}

func (p *parser) enclosed() Expr {
	p.expect("{")
	e := p.optionalExpression("}")
	p.expect("}")
	return e
}

// list parses elements with commas between them, and the closing symbol.
func (p *parser) list(closing string, element func()) {
	for more := !p.is(closing); more; more = p.accept(",") {
		element()
	}
	p.expect(closing)
}

// reserved are the names, beside those of the kind tests, that no function can have.
var reserved = []string{"array", "empty-sequence", "function", "if", "item", "map", "switch", "typeswitch"}

// named parses a primary expression that starts with a name.
func (p *parser) named() Expr {
	isReserved := p.grammar == XPath31 && (slices.Contains(reserved, p.text) || p.isKindTest())
	name := p.expectName()
	switch {
	case name == "map" && p.accept("{"):
		m := &Map{}
		p.list("}", func() {
			m.Keys = append(m.Keys, p.single())
			p.expect(":")
			m.Values = append(m.Values, p.single())
		})
		return m
	case name == "array" && p.is("{"):
		return &Array{Members: []Expr{p.enclosed()}, Curly: true}
	case name == "function" && isReserved && p.is("("):
		return p.inlineFunction()
	case isReserved:
		budget.Fail("%q is a keyword, and cannot be called as a function here", name)
	case p.accept("#"):
		return &FunctionReference{Name: name, Arity: p.arity()}
	}
	return &Call{Name: name, Args: p.arguments()}
}

func (p *parser) arity() int {
	arity, err := strconv.Atoi(p.text)
	if p.kind != numberToken || err != nil || arity > math.MaxInt32 {
		p.unexpected("a number of arguments")
	}
	p.next()
	return arity
}

func (p *parser) arguments() (args []Expr) {
	p.expect("(")
	p.list(")", func() {
		if p.is("?") && (p.precedes(",") || p.precedes(")")) {
			p.next()
			args = append(args, nil)
			return
		}
		args = append(args, p.single())
	})
	return args
}

func (p *parser) inlineFunction() Expr {
	f := &InlineFunction{}
	p.expect("(")
	p.list(")", func() { f.Params = append(f.Params, Param{Name: p.variableName(), Type: p.declaredType()}) })
	f.Result = p.declaredType()
	f.Body = p.enclosed()
	return f
}

func (p *parser) lookup(base Expr) Expr {
	p.expect("?")
	e := &Lookup{Base: base}
	// A key has no colon, so one that follows it belongs to a map constructor.
	switch {
	case strings.HasPrefix(p.source[p.at:], "*"):
		p.take(symbolToken, 1)
		p.next()
	case p.kind == nameToken || p.kind == wildcardToken:
		p.take(nameToken, dom.NCNameLength(p.text))
		e.Key = &Literal{Kind: String, Text: p.expectName()}
	case p.kind == numberToken && !strings.ContainsAny(p.text, ".eE"):
		e.Key = p.literal()
	case p.is("("):
		e.Key = p.parenthesized()
	default:
		p.unexpected(`a name, an integer, "*" or "(" after "?"`)
	}
	return e
}
