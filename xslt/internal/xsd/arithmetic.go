package xsd

import (
	"math"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// Op is a binary arithmetic operator.
type Op uint8

// The operators.
const (
	Add Op = iota
	Subtract
	Multiply
	Divide
	IntegerDivide
	Modulo
)

func (op Op) String() string { return [...]string{"+", "-", "*", "div", "idiv", "mod"}[op] }

// Arithmetic applies an operator to numbers, durations, dates or times. An
// untyped operand is taken as a double.
func Arithmetic(b *budget.Budget, op Op, x, y Atomic) Atomic {
	s, t := x.Type(), y.Type()
	switch {
	case s.IsDecimal() && t.IsDecimal():
		return charged(b, decimalArithmetic(op, x, y))
	case s == UntypedAtomic:
		return Arithmetic(b, op, Cast(b, x, Double), y)
	case t == UntypedAtomic:
		return Arithmetic(b, op, x, Cast(b, y, Double))
	case !s.IsNumeric() || !t.IsNumeric():
		return charged(b, temporalArithmetic(op, x, y))
	case s == Double || t == Double:
		return floatArithmetic(b, op, x.Float64(), y.Float64(), Double)
	}
	return floatArithmetic(b, op, float64(x.float32()), float64(y.float32()), Float)
}

func failDivisionByZero(op Op) { errcode.Raise("FOAR0001", "the right operand of %s is zero", op) }

func decimalArithmetic(op Op, x, y Atomic) (result Atomic) {
	if op >= Divide && y.Sign() == 0 {
		failDivisionByZero(op)
	}
	switch op {
	case Add:
		result = addDecimals(x, y)
	case Subtract:
		result = addDecimals(x, negateDecimal(y))
	case Multiply:
		result = multiplyDecimals(x, y)
	case Divide:
		return divideDecimals(x, y)
	case IntegerDivide:
		result, _ = quotientAndRemainder(x, y)
	case Modulo:
		_, result = quotientAndRemainder(x, y)
	}
	if x.Type() != Decimal && y.Type() != Decimal {
		return result.as(Integer)
	}
	return result
}

func floatArithmetic(b *budget.Budget, op Op, x, y float64, t Type) Atomic {
	var f float64
	switch op {
	case Add:
		f = x + y
	case Subtract:
		f = x - y
	case Multiply:
		f = x * y
	case Divide, IntegerDivide:
		f = x / y
	case Modulo:
		f = math.Mod(x, y)
	}
	if t == Float {
		f = float64(float32(f))
	}
	switch {
	case op != IntegerDivide:
		return NewDouble(f).as(t)
	case y == 0:
		failDivisionByZero(op)
	case !isFinite(f):
		errcode.Raise("FOAR0002", "%s idiv %s is not an integer", formatFloat(x, 64), formatFloat(y, 64))
	}
	return Cast(b, NewDouble(f), Integer)
}

// Plus is the unary plus.
func Plus(b *budget.Budget, a Atomic) Atomic {
	switch t := a.Type(); {
	case t == UntypedAtomic:
		return Cast(b, a, Double)
	case !t.IsNumeric():
		errcode.Raise("XPTY0004", "a sign needs a number, but this is %s", a.describe())
	}
	return a
}

// Negate is the unary minus.
func Negate(b *budget.Budget, a Atomic) Atomic {
	a = Plus(b, a)
	switch t := a.Type(); t {
	case Double, Float:
		return NewDouble(-a.Float64()).as(t)
	case Decimal:
		return charged(b, negateDecimal(a))
	}
	return charged(b, negateDecimal(a).as(Integer))
}

func temporalArithmetic(op Op, x, y Atomic) Atomic {
	s, t := x.Type(), y.Type()
	isOrderedDuration := func(t Type) bool { return t == YearMonthDuration || t == DayTimeDuration }
	isMovable := func(t, by Type) bool {
		return isOrderedDuration(by) && (t.Is(DateTime) || t == Date) || t == Time && by == DayTimeDuration
	}
	switch {
	case op == Add && isMovable(t, s), op == Multiply && s.IsNumeric() && isOrderedDuration(t):
		return temporalArithmetic(op, y, x)
	case op <= Subtract && isMovable(s, t):
		return x.moved(op, y)
	case op == Subtract && s.Primitive() == t.Primitive() && s >= DateTime && s <= Time:
		return durationOf(DayTimeDuration, addDecimals(x.instant(), negateDecimal(y.instant())))
	case op <= Subtract && s == t && isOrderedDuration(s):
		return durationOf(s, decimalArithmetic(op, x.length(), y.length()))
	case op == Divide && s == t && isOrderedDuration(s):
		return decimalArithmetic(op, x.length(), y.length())
	case (op == Multiply || op == Divide) && isOrderedDuration(s) && t.IsNumeric():
		return x.scaled(op, y)
	}
	errcode.Raise("XPTY0004", "the operator %s cannot be applied to %s and %s", op, x.describe(), y.describe())
	return Atomic{}
}
