package xsd

import (
	"cmp"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// Relation is a comparison operator.
type Relation uint8

// The relations.
const (
	Eq Relation = iota
	Ne
	Lt
	Le
	Gt
	Ge
)

func (r Relation) String() string { return [...]string{"eq", "ne", "lt", "le", "gt", "ge"}[r] }

// holds reports whether r holds between two values whose order is -1, 0 or 1.
func (r Relation) holds(order int) bool {
	switch r {
	case Eq:
		return order == 0
	case Ne:
		return order != 0
	case Lt:
		return order < 0
	case Le:
		return order <= 0
	case Gt:
		return order > 0
	}
	return order >= 0
}

// comparability says which relations are defined between two types.
type comparability uint8

const (
	incomparable comparability = iota
	equalityOnly
	ordered
)

// compare orders NaN before any other number, and equal to itself.
func compare(x, y Atomic, c *collation.Collation) (int, comparability) {
	s, t := x.Type(), y.Type()
	switch {
	case s.IsText() && t.IsText():
		return c.Compare(x.Text(), y.Text()), ordered
	case s.IsDecimal() && t.IsDecimal():
		return compareDecimals(x, y), ordered
	case s.IsNumeric() && t.IsNumeric():
		if s == Double || t == Double {
			return cmp.Compare(x.Float64(), y.Float64()), ordered
		}
		return cmp.Compare(x.float32(), y.float32()), ordered
	case s.Primitive() != t.Primitive():
	case s == Boolean:
		return cmp.Compare(x.n, y.n), ordered
	case s.IsCalendar():
		order := cmp.Or(cmp.Compare(x.unixSeconds(), y.unixSeconds()), cmp.Compare(x.detail(), y.detail()))
		if s <= Time {
			return order, ordered
		}
		return order, equalityOnly
	case s.IsDuration():
		order := cmp.Or(cmp.Compare(x.Months(), y.Months()), compareDecimals(x.Seconds(), y.Seconds()))
		if s == t && s != Duration {
			return order, ordered
		}
		return order, equalityOnly
	case s.IsBinary():
		return strings.Compare(x.Text(), y.Text()), ordered
	case s == QName:
		return signOf(false, !x.Name().Same(y.Name())), equalityOnly
	}
	return 0, incomparable
}

// Compare is a value comparison. An untyped value is taken as a string.
func Compare(r Relation, x, y Atomic, c *collation.Collation) bool {
	if r <= Ne && c == nil && x.Type().IsText() && y.Type().IsText() {
		return (x.Text() == y.Text()) == (r == Eq)
	}
	order, defined := compare(x, y, c)
	switch {
	case defined == incomparable:
		errcode.Raise("XPTY0004", "%s cannot be compared with %s", x.describe(), y.describe())
	case defined == equalityOnly && r > Ne:
		errcode.Raise("XPTY0004", "%s and %s can be tested for equality, but have no order", x.describe(), y.describe())
	case x.IsNaN() || y.IsNaN():
		return r == Ne
	}
	return r.holds(order)
}

// CompareGeneral compares one pair of a general comparison. An untyped value is
// cast to the type of the other value.
func CompareGeneral(b *budget.Budget, r Relation, x, y Atomic, c *collation.Collation) bool {
	if x.Type() == UntypedAtomic {
		x = castLike(b, x, y.Type())
	} else if y.Type() == UntypedAtomic {
		y = castLike(b, y, x.Type())
	}
	return Compare(r, x, y, c)
}

func castLike(b *budget.Budget, untyped Atomic, other Type) Atomic {
	switch {
	case other.IsNumeric():
		return Cast(b, untyped, Double)
	case other.IsDuration():
		return Cast(b, untyped, other)
	case other.IsString() || other == UntypedAtomic:
		return untyped
	}
	return Cast(b, untyped, other.Primitive())
}

// Equal is equality as fn:deep-equal has it: NaN equals NaN, and values that
// cannot be compared are unequal.
func Equal(x, y Atomic, c *collation.Collation) bool {
	order, defined := compare(x, y, c)
	return defined != incomparable && order == 0
}

// Order returns -1, 0 or 1 as sorting needs it, with NaN before other numbers.
// It returns false if the types have no order.
func Order(x, y Atomic, c *collation.Collation) (int, bool) {
	order, defined := compare(x, y, c)
	return order, defined == ordered
}
