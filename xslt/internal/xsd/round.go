package xsd

import (
	"cmp"
	"math"
	"math/big"

	"github.com/wompmq/womp/xslt/internal/budget"
)

// Rounding says which neighbour a number is rounded to.
type Rounding uint8

// The ways to round.
const (
	HalfUp Rounding = iota // halves go towards positive infinity, as in fn:round
	HalfEven
	Floor
	Ceiling
	towardZero
	halfTowardZero
)

// awayFromZero decides about a truncated quotient whose remainder is not zero.
// half is how the remainder compares with half of the divisor.
func (mode Rounding) awayFromZero(negative, odd bool, half int) bool {
	switch mode {
	case HalfUp:
		return half > 0 || half == 0 && !negative
	case HalfEven:
		return half > 0 || half == 0 && odd
	case Floor:
		return negative
	case Ceiling:
		return !negative
	case halfTowardZero:
		return half > 0
	}
	return false
}

func roundedQuotient(dividend, divisor *big.Int, mode Rounding) *big.Int {
	quotient, remainder := new(big.Int).QuoRem(dividend, divisor, new(big.Int))
	sign := dividend.Sign() * divisor.Sign()
	if remainder.Sign() != 0 && mode.awayFromZero(sign < 0, quotient.Bit(0) == 1, remainder.Lsh(remainder, 1).CmpAbs(divisor)) {
		quotient.Add(quotient, big.NewInt(int64(sign)))
	}
	return quotient
}

func roundDecimal(a Atomic, precision int, mode Rounding) Atomic {
	if precision >= a.scale() {
		return a.as(Decimal)
	}
	precision = max(precision, -MaxDigits-2)
	if a.p != nil || precision < 0 {
		return newBigDecimal(roundedQuotient(a.coefficient(), bigPowerOfTen(a.scale()-precision), mode), precision)
	}
	divisor := powersOfTen[a.scale()-precision]
	quotient, remainder := a.n/divisor, magnitude(a.n%divisor)
	if remainder != 0 && mode.awayFromZero(a.n < 0, quotient&1 == 1, cmp.Compare(2*remainder, uint64(divisor))) {
		quotient += int64(a.Sign())
	}
	return NewDecimal(quotient, precision)
}

func roundDouble(f float64, precision int, mode Rounding) float64 {
	switch {
	case !isFinite(f):
		return f
	case precision != 0:
		return math.Copysign(roundDecimal(exactDecimal(f), precision, mode).Float64(), f)
	case mode == HalfEven:
		return math.RoundToEven(f)
	case mode == Ceiling:
		return math.Ceil(f)
	}
	floor := math.Floor(f)
	if mode == HalfUp && f-floor >= 0.5 {
		floor++
	}
	return math.Copysign(floor, f)
}

// Round rounds a number to a multiple of ten to the power of minus precision.
func Round(b *budget.Budget, a Atomic, precision int, mode Rounding) Atomic {
	switch t := a.Type(); {
	case t == Double:
		return NewDouble(roundDouble(a.Float64(), precision, mode))
	case t == Float:
		return NewFloat(float32(roundDouble(a.Float64(), precision, mode)))
	case t.IsInteger():
		return charged(b, roundDecimal(a, precision, mode).as(Integer))
	}
	return charged(b, roundDecimal(a, precision, mode))
}

// Abs returns the absolute value of a number.
func Abs(b *budget.Budget, a Atomic) Atomic {
	switch t := a.Type(); {
	case t == Double || t == Float:
		return NewDouble(math.Abs(a.Float64())).as(t)
	case a.Sign() < 0:
		return Negate(b, a)
	case t.IsInteger():
		return a.as(Integer)
	}
	return a
}

// charged counts a number that was just made. MaxDigits bounds its size, so it
// can be counted after its allocation.
func charged(b *budget.Budget, a Atomic) Atomic {
	if a.p != nil {
		b.Charge(a.Bytes())
		b.Tick()
	}
	return a
}
