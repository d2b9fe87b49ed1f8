package fn

import (
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

func init() {
	expr.Define("fn:sum($values as xs:anyAtomicType*) as xs:anyAtomicType", func(a expr.Args) expr.Value {
		return expr.AtomicValue(total(a, "sum", xsd.NewInteger(0)))
	})
	expr.Define("fn:sum($values as xs:anyAtomicType*, $zero as xs:anyAtomicType?) as xs:anyAtomicType?", func(a expr.Args) expr.Value {
		return expr.AtomicValue(total(a, "sum", a.Atomic(1)))
	})
	expr.Define("fn:avg($values as xs:anyAtomicType*) as xs:anyAtomicType?", func(a expr.Args) expr.Value {
		if a.IsEmpty(0) {
			return expr.Empty
		}
		return expr.AtomicValue(xsd.Arithmetic(&a.Budget, xsd.Divide, total(a, "avg", xsd.Atomic{}), integer(a.Value(0).Len())))
	})
	defineCollated("fn:min($values as xs:anyAtomicType*) as xs:anyAtomicType?", func(a expr.Args) expr.Value { return extreme(a, "min", -1) })
	defineCollated("fn:max($values as xs:anyAtomicType*) as xs:anyAtomicType?", func(a expr.Args) expr.Value { return extreme(a, "max", 1) })
	defineCollated("fn:distinct-values($values as xs:anyAtomicType*) as xs:anyAtomicType*", distinctValues)
	defineCollated("fn:index-of($values as xs:anyAtomicType*, $wanted as xs:anyAtomicType) as xs:integer*", indexOf)
}

// operand returns one value of an aggregate's input, with an untyped value as a double.
func operand(a expr.Args, i int) xsd.Atomic {
	a.Tick()
	x := a.Value(0).At(i).Atomic
	if x.Type() == xsd.UntypedAtomic {
		return xsd.Cast(&a.Budget, x, xsd.Double)
	}
	return x
}

func total(a expr.Args, function string, zero xsd.Atomic) xsd.Atomic {
	sum, scoped := zero, a.Scoped
	for i := range a.Value(0).Len() {
		x := operand(a, i)
		switch t := x.Type(); {
		case !t.IsNumeric() && t != xsd.YearMonthDuration && t != xsd.DayTimeDuration:
			errcode.Raise("FORG0006", "%s() needs numbers or durations, but item %d is an %s", function, i+1, t)
		case i == 0:
			sum = x
		case t == sum.Type() || t.IsNumeric() && sum.Type().IsNumeric():
			a.Scoped = scoped // the last partial sum is garbage
			sum = xsd.Arithmetic(&a.Budget, xsd.Add, sum, x)
		default:
			errcode.Raise("FORG0006", "%s() cannot add item %d, an %s, to an %s", function, i+1, t, sum.Type())
		}
	}
	return sum
}

// extreme returns the least value for the direction -1, and the greatest for 1.
func extreme(a expr.Args, function string, direction int) expr.Value {
	collation := a.Collation(1)
	var best xsd.Atomic
	var seen [xsd.Foreign]bool // by primitive type
	for i := range a.Value(0).Len() {
		x := operand(a, i)
		if i == 0 {
			best = x
		}
		order, ordered := xsd.Order(x, best, collation)
		if !ordered {
			errcode.Raise("FORG0006", "%s() has no order for an %s and an %s", function, best.Type(), x.Type())
		}
		if x.IsNaN() || order == direction && !best.IsNaN() {
			best = x
		}
		seen[x.Type().Primitive()] = true
	}
	for _, common := range [...]xsd.Type{xsd.Double, xsd.Float, xsd.String} {
		if seen[common] {
			best, _ = xsd.Promote(&a.Budget, best, common)
			break
		}
	}
	return expr.AtomicValue(best)
}

func distinctValues(a expr.Args) expr.Value {
	const keyBytes = 80
	collation, values := a.Collation(1), a.Value(0)
	hasFloat := false
	for item := range values.All() {
		a.Tick()
		hasFloat = hasFloat || item.Type() == xsd.Float
	}
	// A decimal equals the float that it is promoted to, though their keys may
	// differ. asFloat says whether a float or a decimal came first for each float.
	seen, asFloat := map[xsd.Key]struct{}{}, map[xsd.Key]xsd.Type{}
	distinct := a.NewBuilder()
	for item := range values.All() {
		a.Tick()
		key := item.GroupKey(collation)
		if _, found := seen[key]; found {
			continue
		}
		if t := item.Type().Primitive(); hasFloat && (t == xsd.Float || t == xsd.Decimal) {
			floatKey := xsd.Cast(&a.Budget, item.Atomic, xsd.Float).GroupKey(nil)
			if first, found := asFloat[floatKey]; found && first != t {
				continue
			}
			a.Charge(keyBytes)
			asFloat[floatKey] = t
		}
		a.Charge(keyBytes)
		if collation != nil || !item.Type().IsText() {
			a.Charge(key.Bytes())
		}
		seen[key] = struct{}{}
		distinct.Add(item)
	}
	return distinct.Value()
}

func indexOf(a expr.Args) expr.Value {
	collation, values, wanted := a.Collation(2), a.Value(0), a.Atomic(1)
	positions := a.NewBuilder()
	for i := range values.Len() {
		a.Tick()
		if xsd.Equal(values.At(i).Atomic, wanted, collation) && !wanted.IsNaN() {
			positions.Add(expr.Item{Atomic: integer(i + 1)})
		}
	}
	return positions.Value()
}
