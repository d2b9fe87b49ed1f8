package expr

import (
	"context"
	"fmt"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// maxHeight bounds a chain of operators, which recurses in the compiler and in the closures.
const maxHeight = 5000

// compiler turns one syntax tree into closures.
type compiler struct {
	*Static
	depth int
	// focusIsNode says that the context item is sure to be a node.
	focusIsNode bool
	frame       *frame
	outermost   frame
	// invariants are the operands, so far, of the expressions that are being compiled.
	invariants []*invariant
}

func (s *Static) newCompiler() *compiler {
	k := &compiler{Static: s, focusIsNode: s.isXPath1()}
	k.frame = &k.outermost
	return k
}

func failTooHigh() { budget.Exceed("the expression chains more than %d operations", maxHeight) }

// over records that e evaluates its operands in its own context.
func (e *Expr) over(operands ...*Expr) *Expr {
	for _, operand := range operands {
		e.Uses |= operand.Uses
		e.ranges |= operand.ranges
		e.Height = max(e.Height, operand.Height+1)
	}
	if e.Height > maxHeight {
		failTooHigh()
	}
	return e
}

// overEach records that e evaluates an operand with a focus of its own making.
func (e *Expr) overEach(operand *Expr) *Expr {
	return e.over(&Expr{Uses: operand.Uses &^ usesFocus, ranges: operand.ranges, Height: operand.Height + 2})
}

func (k *compiler) compile(tree syntax.Expr) *Expr {
	k.depth++
	if k.depth > maxHeight {
		failTooHigh()
	}
	from := len(k.invariants)
	e := k.hoist(tree, k.translate(tree), from)
	k.depth--
	return e
}

func (k *compiler) compileAll(trees []syntax.Expr) []*Expr {
	exprs := make([]*Expr, len(trees))
	for i, tree := range trees {
		exprs[i] = k.compile(tree)
	}
	return exprs
}

// compileInFocus compiles an expression whose context item is a node, or may be anything.
func (k *compiler) compileInFocus(tree syntax.Expr, isNode bool) *Expr {
	outer := k.focusIsNode
	k.focusIsNode = isNode
	e := k.compile(tree)
	k.focusIsNode = outer
	return e
}

func (k *compiler) translate(tree syntax.Expr) *Expr {
	switch t := tree.(type) {
	case *syntax.Literal:
		return k.literal(t)
	case *syntax.Variable:
		return k.variable(k.frame, Resolve(t.Name, k))
	case *syntax.ContextItem:
		return k.contextItem()
	case *syntax.Root:
		return k.root()
	case *syntax.Sequence:
		if len(t.Items) == 1 {
			return k.compile(t.Items[0])
		}
		return sequence(k.compileAll(t.Items))
	case *syntax.Binary:
		return k.binary(t)
	case *syntax.Unary:
		return k.unary(t.Negative, k.compile(t.Operand))
	case *syntax.TypeOperation:
		return k.typeOperation(t)
	case *syntax.Path:
		return k.path(t.Steps)
	case *syntax.Step:
		return k.path([]syntax.Expr{t})
	case *syntax.Filter:
		return k.filter(t)
	case *syntax.Call:
		return k.call(t)
	case *syntax.DynamicCall:
		return k.dynamicCall(k.compile(t.Function), t.Args)
	case *syntax.FunctionReference:
		return k.functionReference(t.Name, t.Arity)
	case *syntax.InlineFunction:
		return k.inlineFunction(t)
	case *syntax.Binding:
		return k.binding(t)
	case *syntax.If:
		return conditional(k.compile(t.Condition), k.compile(t.Then), k.compile(t.Else))
	case *syntax.Map:
		return mapConstructor(k.compileAll(t.Keys), k.compileAll(t.Values))
	case *syntax.Array:
		return arrayConstructor(k.compileAll(t.Members), t.Curly)
	case *syntax.Lookup:
		return k.lookup(t)
	}
	panic(fmt.Sprintf("no compiler for %T", tree))
}

func (k *compiler) literal(t *syntax.Literal) *Expr {
	switch {
	case t.Kind == syntax.String:
		return OfConstant(StringValue(t.Text))
	case k.isXPath1():
		return OfConstant(Value{Type: Number, Num: ParseNumber(t.Text)})
	}
	to := [...]xsd.Type{syntax.Integer: xsd.Integer, syntax.Decimal: xsd.Decimal, syntax.Double: xsd.Double}[t.Kind]
	return OfItem(func(c *Context, _ dom.Node) Item {
		return Item{xsd.Cast(&c.Budget, xsd.NewString(t.Text), to)}
	}).Yielding(exactlyOne(to)).foldedIf(true)
}

// foldedIf evaluates e now if its operands are constants. If that fails, or gives
// anything but atomic values, e stays as it is, since it may never be evaluated.
func (e *Expr) foldedIf(constantOperands bool) *Expr {
	const foldingBytes = 1 << 16
	if !constantOperands {
		return e
	}
	var (
		c Context
		v Value
	)
	c.Start(context.Background(), foldingBytes, 0)
	defer c.Stop()
	if budget.Catch(func() { v = e.Value()(&c, dom.Node{}) }) != nil || !v.isAtomized() {
		return e
	}
	return OfConstant(v)
}

func (k *compiler) contextItem() *Expr {
	if k.focusIsNode {
		return ContextNode()
	}
	e := OfItem((*Context).ContextItem).Using(usesItem)
	e.yields.NonEmpty = true
	return e
}

func (k *compiler) binary(t *syntax.Binary) *Expr {
	left := k.compile(t.Left)
	if t.Operator == "!" {
		return simpleMap(left, k.compileInFocus(t.Right, left.Yields().Kind == NodeItems))
	}
	right := k.compile(t.Right)
	return k.operate(t.Operator, left, right).over(left, right)
}

func (k *compiler) operate(operator string, left, right *Expr) *Expr {
	switch {
	case operator == "and" || operator == "or":
		return logical(operator, left, right)
	case k.isXPath1():
		return operateXPath1(operator, left, right)
	}
	switch operator {
	case "|", "intersect", "except":
		role := operandRole(operator)
		return setOperation(operator, left.asNodeSet(role), right.asNodeSet(role))
	case "||":
		role, optional := operandRole(operator), zeroOrOne(xsd.AnyAtomic)
		return Concat([]*Expr{k.argument(left, optional, role), k.argument(right, optional, role)})
	case "to":
		role, optional := operandRole(operator), zeroOrOne(xsd.Integer)
		return integerRange(k.argument(left, optional, role), k.argument(right, optional, role))
	case "is", "<<", ">>":
		return nodeComparison(operator, left, right)
	case "eq", "ne", "lt", "le", "gt", "ge":
		return k.valueComparison(operator, left, right)
	}
	if op, found := comparisons[operator]; found {
		return k.generalComparison(op, left, right)
	}
	return k.arithmetic(operator, left, right)
}

func logical(operator string, left, right *Expr) *Expr {
	a, b := left.Bool(), right.Bool()
	if operator == "and" {
		return OfBool(func(c *Context, n dom.Node) bool { return a(c, n) && b(c, n) })
	}
	return OfBool(func(c *Context, n dom.Node) bool { return a(c, n) || b(c, n) })
}

func choose[T any, F ~func(*Context, dom.Node) T](holds BoolFunc, then, otherwise F) F {
	return func(c *Context, n dom.Node) T {
		if holds(c, n) {
			return then(c, n)
		}
		return otherwise(c, n)
	}
}

func conditional(condition, then, otherwise *Expr) (e *Expr) {
	holds, t := condition.Bool(), then.Yields().either(otherwise.Yields())
	switch same := then.Type == otherwise.Type; {
	case same && then.Type == Boolean:
		e = OfBool(choose(holds, then.Bool(), otherwise.Bool()))
	case same && then.Type == String:
		e = OfString(choose(holds, then.Text(), otherwise.Text()))
	case same && then.Type == NodeSet:
		e = OfNodes(choose(holds, then.Nodes(), otherwise.Nodes()))
	case t.AtMostOne:
		e = OfItem(choose(holds, then.Item(), otherwise.Item()))
	default:
		e = OfValue(choose(holds, then.Value(), otherwise.Value()))
	}
	return e.Yielding(t).over(condition, then, otherwise)
}
