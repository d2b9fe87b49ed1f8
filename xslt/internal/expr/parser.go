package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
)

// Brackets recurse in the parser, and chains of operators in the closures.
const (
	maxNesting = 500
	maxHeight  = 5000
)

// Scope gives the names in an expression their meaning.
type Scope interface {
	// Namespace returns the namespace of a prefix, or "".
	Namespace(prefix string) string
	// Variable returns a new reference to a variable, or aborts.
	Variable(name *dom.Name) *Expr
	// Function returns a function that is not one of XPath's own, or aborts.
	Function(name *dom.Name) *Function
}

// Function is a function that expressions can call.
type Function struct {
	// Min and Max bound the number of arguments. A negative Max is no bound.
	Min, Max int
	// Compile returns a new expression for one call.
	Compile func(args []*Expr) *Expr
}

type parser struct {
	lexer
	scope   Scope
	nesting int
}

// Compile compiles an expression.
func Compile(source string, scope Scope) *Expr {
	p := parser{lexer: lexer{source: source}, scope: scope}
	p.next()
	e := p.expression()
	if p.kind != endToken {
		p.unexpected("an operator")
	}
	return e
}

// over records that e evaluates its operands in its own context.
func (e *Expr) over(operands ...*Expr) *Expr {
	for _, operand := range operands {
		e.Uses |= operand.Uses
		e.Height = max(e.Height, operand.Height+1)
	}
	if e.Height > maxHeight {
		budget.Exceed("the expression chains more than %d operations", maxHeight)
	}
	return e
}

// filteredBy records that e evaluates predicates, which have positions of their own.
func (e *Expr) filteredBy(predicates []predicate) *Expr {
	for _, p := range predicates {
		e.over(&Expr{Uses: p.uses &^ UsesPosition, Height: p.height + 2})
	}
	return e
}

func (p *parser) expression() *Expr {
	if p.nesting++; p.nesting > maxNesting {
		budget.Exceed("the expression is nested more than %d deep", maxNesting)
	}
	e := p.binary(1)
	p.nesting--
	return e
}

func (p *parser) precedence() int {
	if p.kind == symbolToken {
		switch p.text {
		case "or":
			return 1
		case "and":
			return 2
		case "=", "!=":
			return 3
		case "<", "<=", ">", ">=":
			return 4
		case "+", "-":
			return 5
		case "*", "div", "mod":
			return 6
		}
	}
	return 0
}

func (p *parser) binary(least int) *Expr {
	left := p.unary()
	for level := p.precedence(); level >= least; level = p.precedence() {
		operator := p.text
		p.next()
		right := p.binary(level + 1)
		left = operate(operator, left, right).over(left, right)
	}
	return left
}

func (p *parser) unary() *Expr {
	signs := 0
	for p.accept("-") {
		signs++
	}
	e := p.path()
	for p.accept("|") {
		right := p.path()
		e = union(e, right).over(e, right)
	}
	if signs == 0 {
		return e
	}
	number, sign := e.Number(), float64(1-signs%2*2)
	return OfNumber(func(c *Context, n dom.Node) float64 { return sign * number(c, n) }).over(e)
}

func (p *parser) startsStep() bool {
	return p.kind == nameToken || p.kind == axisToken || p.kind == callToken && nodeTypes[p.text] != 0 ||
		p.is("@") || p.is(".") || p.is("..")
}

func (p *parser) path() *Expr {
	root := func() *Expr { return OfNode(func(_ *Context, n dom.Node) dom.Node { return n.Document().Root() }) }
	switch {
	case p.startsStep():
		return newPath(nil, p.moreSteps([]*step{p.step()}))
	case p.is("//"):
		return newPath(root(), p.moreSteps(nil))
	case p.accept("/"):
		if !p.startsStep() {
			return root()
		}
		return newPath(root(), p.moreSteps([]*step{p.step()}))
	}
	e := p.primary()
	if predicates := p.predicates(); len(predicates) > 0 {
		e = filter(e, predicates).over(e).filteredBy(predicates)
	}
	if p.is("/") || p.is("//") {
		return newPath(e, p.moreSteps(nil))
	}
	return e
}

// moreSteps reads the steps that each follow a "/" or a "//".
func (p *parser) moreSteps(steps []*step) []*step {
	for {
		switch {
		case p.accept("/"):
			steps = append(steps, p.step())
		case p.accept("//"):
			s := p.step()
			if s.axis == childAxis && len(s.counting) == 0 {
				s.axis = descendantAxis
			} else {
				steps = append(steps, &step{axis: descendantOrSelfAxis, test: dom.Test{Kinds: dom.AnyKind}})
			}
			steps = append(steps, s)
		default:
			return steps
		}
	}
}

func (p *parser) step() *step {
	s := &step{axis: childAxis, test: dom.Test{Kinds: dom.AnyKind}}
	switch {
	case p.accept("."):
		s.axis = selfAxis
		return s
	case p.accept(".."):
		s.axis = parentAxis
		return s
	case p.accept("@"):
		s.axis = attributeAxis
	case p.kind == axisToken:
		if s.axis = axes[p.text]; s.axis == nil {
			budget.Fail("unknown axis %q%s", p.text, Suggest(p.text, slices.Collect(maps.Keys(axes))))
		}
		p.next()
	}
	s.test = p.nodeTest(s.axis.principal)
	predicates := p.predicates()
	plain := slices.IndexFunc(predicates, func(p predicate) bool { return p.counts })
	if plain < 0 {
		plain = len(predicates)
	}
	s.plain, s.counting = predicates[:plain], predicates[plain:]
	return s
}

var nodeTypes = map[string]dom.Kind{
	"node": dom.AnyKind, "text": dom.Text, "comment": dom.Comment, "processing-instruction": dom.Instruction,
}

func (p *parser) nodeTest(principal dom.Kind) dom.Test {
	if p.kind == nameToken {
		test := NameTest(p.text, p.scope)
		test.Kinds = principal
		p.next()
		return test
	}
	test := dom.Test{Kinds: nodeTypes[p.text]}
	if p.kind != callToken || test.Kinds == 0 {
		p.unexpected("a name or a node test")
	}
	p.next()
	p.expect("(")
	if test.Kinds == dom.Instruction && p.kind == literalToken {
		test.Name = dom.NewName("", p.text)
		p.next()
	}
	p.expect(")")
	return test
}

// NameTest compiles "*", "prefix:*" or a qualified name as a test of elements.
func NameTest(text string, scope Scope) dom.Test {
	test := dom.Test{Kinds: dom.Element}
	if prefix, found := strings.CutSuffix(text, ":*"); found {
		test.Space = namespaceOf(prefix, scope)
	} else if text != "*" {
		test.Name = Resolve(text, scope)
	}
	return test
}

// Resolve expands a qualified name. Without a prefix it is in no namespace.
func Resolve(qualified string, scope Scope) *dom.Name {
	if !dom.IsQName(qualified) {
		budget.Fail("%q is not a valid name", dom.Excerpt(qualified))
	}
	if prefix, _ := dom.SplitName(qualified); prefix != "" {
		return dom.NewName(namespaceOf(prefix, scope), qualified)
	}
	return dom.NewName("", qualified)
}

func namespaceOf(prefix string, scope Scope) string {
	space := scope.Namespace(prefix)
	if space == "" || prefix == "" {
		budget.Fail("the prefix %q is not declared", dom.Excerpt(prefix))
	}
	return space
}

func (p *parser) predicates() (predicates []predicate) {
	for p.accept("[") {
		predicates = append(predicates, newPredicate(p.expression()))
		p.expect("]")
	}
	return predicates
}

func (p *parser) primary() (e *Expr) {
	switch p.kind {
	case variableToken:
		e = p.scope.Variable(Resolve(p.text, p.scope))
	case literalToken:
		e = OfConstant(Value{Type: String, Str: p.text})
	case numberToken:
		e = OfConstant(Value{Type: Number, Num: ParseNumber(p.text)})
	case callToken:
		return p.call()
	default:
		if !p.accept("(") {
			p.unexpected("a value")
		}
		e = p.expression()
		p.expect(")")
		return e
	}
	p.next()
	return e
}

func (p *parser) call() *Expr {
	name := p.text
	f := core[name]
	if f == nil {
		f = p.scope.Function(Resolve(name, p.scope))
	}
	p.next()
	p.expect("(")
	var args []*Expr
	for more := !p.is(")"); more; more = p.accept(",") {
		args = append(args, p.expression())
	}
	p.expect(")")
	switch n := len(args); {
	case n >= f.Min && (n <= f.Max || f.Max < 0):
	case f.Max < 0:
		budget.Fail("%s() takes at least %d arguments, not %d", name, f.Min, n)
	case f.Min != f.Max:
		budget.Fail("%s() takes %d to %d arguments, not %d", name, f.Min, f.Max, n)
	case f.Min == 1:
		budget.Fail("%s() takes 1 argument, not %d", name, n)
	default:
		budget.Fail("%s() takes %d arguments, not %d", name, f.Min, n)
	}
	return f.Compile(args).over(args...)
}
