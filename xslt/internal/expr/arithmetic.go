package expr

import (
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

var arithmeticOperators = map[string]xsd.Op{
	"+": xsd.Add, "-": xsd.Subtract, "*": xsd.Multiply, "div": xsd.Divide, "idiv": xsd.IntegerDivide, "mod": xsd.Modulo,
}

// arithmeticOperand returns e as one atomic value at most.
func (k *compiler) arithmeticOperand(e *Expr, operator string) *Expr {
	if k.Dialect != XPath31Compatible {
		t := e.atomized().Yields()
		t.AtMostOne = true
		return OfItem(e.onlyAtomic(operandRole(operator))).Yielding(t)
	}
	if e.Type != NodeSet {
		e = e.atomized()
	}
	first := e.Item()
	return OfItem(func(c *Context, n dom.Node) Item {
		it := first(c, n)
		if t := it.Type(); t.IsDuration() || t.IsCalendar() {
			return it
		}
		return Item{xsd.NewDouble(c.itemNumber(it))}
	}).Yielding(exactlyOne(xsd.AnyAtomic))
}

// arithmeticType returns the type of the result of an operator.
func arithmeticType(op xsd.Op, left, right SequenceType) SequenceType {
	both := func(t xsd.Type) bool { return left.isAtomic(t) && right.isAtomic(t) }
	isNumber := func(t SequenceType) bool { return t.isAtomic(xsd.Numeric) || t.isAtomic(xsd.UntypedAtomic) }
	result := xsd.AnyAtomic
	switch {
	case op == xsd.IntegerDivide || both(xsd.Integer) && op != xsd.Divide:
		result = xsd.Integer
	case both(xsd.Decimal):
		result = xsd.Decimal
	case isNumber(left) && isNumber(right):
		result = xsd.Numeric
	}
	return SequenceType{atomicType(result), left.NonEmpty && right.NonEmpty, true}
}

func (k *compiler) arithmetic(operator string, left, right *Expr) *Expr {
	op := arithmeticOperators[operator]
	left, right = k.arithmeticOperand(left, operator), k.arithmeticOperand(right, operator)
	a, b := left.item, right.item
	return OfItem(func(c *Context, n dom.Node) Item {
		x, y := a(c, n), b(c, n)
		if !x.Exists() || !y.Exists() {
			return Item{}
		}
		return Item{xsd.Arithmetic(&c.Budget, op, x.Atomic, y.Atomic)}
	}).Yielding(arithmeticType(op, left.Yields(), right.Yields()))
}

func (k *compiler) unary(negative bool, operand *Expr) *Expr {
	if k.isXPath1() {
		number, sign := operand.Number(), 1.0
		if negative {
			sign = -1
		}
		return OfNumber(func(c *Context, n dom.Node) float64 { return sign * number(c, n) }).over(operand)
	}
	operator, apply := "+", xsd.Plus
	if negative {
		operator, apply = "-", xsd.Negate
	}
	number := k.arithmeticOperand(operand, operator)
	item := number.item
	return OfItem(func(c *Context, n dom.Node) Item {
		it := item(c, n)
		if !it.Exists() {
			return it
		}
		return Item{apply(&c.Budget, it.Atomic)}
	}).Yielding(arithmeticType(xsd.Add, number.Yields(), number.Yields())).over(operand).foldedIf(operand.constant != nil)
}
