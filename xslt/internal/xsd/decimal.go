package xsd

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
	"unsafe"

	"github.com/wompmq/womp/xslt/internal/errcode"
)

// A decimal is a coefficient times ten to the power of minus its scale. It is
// small if the coefficient fits an int64 and the scale is at most smallDigits.
// A small decimal may have trailing zeros; a big one has none after the point.
const (
	smallDigits = 18
	// MaxDigits bounds the digits on each side of the point, and so the time of
	// one operation. More digits before the point are an overflow. More digits
	// after the point are rounded away.
	MaxDigits = 2000
	maxBits   = MaxDigits*3322/1000 + 1
	// quotientDigits is the least number of digits after the point in a
	// quotient that does not terminate.
	quotientDigits = 18
)

var powersOfTen = func() (powers [smallDigits + 1]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

// NewDecimal returns the xs:decimal coefficient / 10^scale, for a scale from 0 to 18.
func NewDecimal(coefficient int64, scale int) Atomic {
	return Atomic{head: uint64(Decimal) | uint64(scale)<<32, n: coefficient}
}

func (a Atomic) scale() int { return a.detail() }

// coefficient returns a number that the caller must not change.
func (a Atomic) coefficient() *big.Int {
	if a.p != nil {
		return (*big.Int)(a.p)
	}
	return big.NewInt(a.n)
}

func bigPowerOfTen(n int) *big.Int {
	if n <= smallDigits {
		return big.NewInt(powersOfTen[n])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

func shifted(coefficient *big.Int, digits int) *big.Int {
	if digits == 0 {
		return coefficient
	}
	return new(big.Int).Mul(coefficient, bigPowerOfTen(digits))
}

// newBigDecimal returns a decimal in its smallest form. The scale may be negative.
func newBigDecimal(coefficient *big.Int, scale int) Atomic {
	if scale < 0 {
		coefficient, scale = shifted(coefficient, -scale), 0
	}
	if scale > MaxDigits {
		coefficient, scale = roundedQuotient(coefficient, bigPowerOfTen(scale-MaxDigits), HalfEven), MaxDigits
	}
	for _, step := range [...]int{smallDigits, 4, 1} {
		for scale >= step && coefficient.Bit(0) == 0 {
			quotient, remainder := new(big.Int).QuoRem(coefficient, bigPowerOfTen(step), new(big.Int))
			if remainder.Sign() != 0 {
				break
			}
			coefficient, scale = quotient, scale-step
		}
	}
	if coefficient.IsInt64() && scale <= smallDigits {
		return NewDecimal(coefficient.Int64(), scale)
	}
	if coefficient.BitLen() > maxBits+scale*3322/1000 {
		errcode.Raise("FOAR0002", "the result has more than the limit of %d digits", MaxDigits)
	}
	return Atomic{head: uint64(Decimal) | uint64(scale)<<32, p: unsafe.Pointer(coefficient)}
}

// parseShortDecimal reads a decimal of at most smallDigits digits.
func parseShortDecimal(s string) (Atomic, bool) {
	var coefficient int64
	digits, point, i := 0, -1, 0
	if s != "" && (s[0] == '-' || s[0] == '+') {
		i++
	}
	for ; i < len(s) && digits <= smallDigits; i++ {
		switch c := s[i]; {
		case isDigit(c):
			coefficient = coefficient*10 + int64(c-'0')
			digits++
		case c == '.' && point < 0:
			point = digits
		default:
			return Atomic{}, false
		}
	}
	if digits == 0 || digits > smallDigits {
		return Atomic{}, false
	}
	if s[0] == '-' {
		coefficient = -coefficient
	}
	if point < 0 {
		point = digits
	}
	return NewDecimal(coefficient, digits-point), true
}

func parseDecimal(s string) (Atomic, failure) {
	if a, ok := parseShortDecimal(s); ok {
		return a, ""
	}
	unsigned, negative := strings.CutPrefix(s, "-")
	if !negative {
		unsigned = strings.TrimPrefix(s, "+")
	}
	whole, fraction, _ := strings.Cut(unsigned, ".")
	if whole == "" && fraction == "" || !allDigits(whole) || !allDigits(fraction) {
		return Atomic{}, invalidValue
	}
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	switch {
	case len(whole) > MaxDigits:
		return Atomic{}, decimalTooLarge
	case len(fraction) > MaxDigits:
		return Atomic{}, decimalTooPrecise
	}
	coefficient, _ := new(big.Int).SetString("0"+whole+fraction, 10)
	if negative {
		coefficient.Neg(coefficient)
	}
	return newBigDecimal(coefficient, len(fraction)), ""
}

func allDigits(s string) bool {
	for i := range len(s) {
		if !isDigit(s[i]) {
			return false
		}
	}
	return true
}

// trimmed returns a decimal without zeros at the end of its fraction.
func (a Atomic) trimmed() Atomic {
	for a.p == nil && a.scale() > 0 && a.n%10 == 0 {
		a = NewDecimal(a.n/10, a.scale()-1)
	}
	return a
}

func (a Atomic) formatDecimal() string {
	a = a.trimmed()
	if a.p == nil && a.scale() == 0 {
		return strconv.FormatInt(a.n, 10)
	}
	var room [48]byte
	digits := room[:0]
	if a.p == nil {
		digits = strconv.AppendInt(digits, a.n, 10)
	} else {
		digits = a.coefficient().Append(digits, 10)
	}
	sign := ""
	if digits[0] == '-' {
		sign, digits = "-", digits[1:]
	}
	point := len(digits) - a.scale()
	switch {
	case a.scale() == 0:
		return sign + string(digits)
	case point <= 0:
		return sign + "0." + strings.Repeat("0", -point) + string(digits)
	}
	return sign + string(digits[:point]) + "." + string(digits[point:])
}

func (a Atomic) decimalToDouble() float64 {
	if a.p == nil && (a.scale() == 0 || -1<<53 <= a.n && a.n <= 1<<53) {
		// Both operands are exact, so the quotient is correctly rounded.
		return float64(a.n) / float64(powersOfTen[a.scale()])
	}
	f, _ := strconv.ParseFloat(a.formatDecimal(), 64) // an error of range gives the right infinity
	return f
}

func multiply64(x, y int64) (product int64, fits bool) {
	high, low := bits.Mul64(magnitude(x), magnitude(y))
	return x * y, high == 0 && low <= math.MaxInt64
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

// alignSmall returns the coefficients of two small decimals at a common scale.
func alignSmall(x, y Atomic) (m, n int64, scale int, fits bool) {
	switch gap := x.scale() - y.scale(); {
	case x.p != nil || y.p != nil:
		return 0, 0, 0, false
	case gap > 0:
		n, fits = multiply64(y.n, powersOfTen[gap])
		return x.n, n, x.scale(), fits
	case gap < 0:
		m, fits = multiply64(x.n, powersOfTen[-gap])
		return m, y.n, y.scale(), fits
	}
	return x.n, y.n, x.scale(), true
}

func alignBig(x, y Atomic) (m, n *big.Int, scale int) {
	scale = max(x.scale(), y.scale())
	return shifted(x.coefficient(), scale-x.scale()), shifted(y.coefficient(), scale-y.scale()), scale
}

func compareDecimals(x, y Atomic) int {
	if m, n, _, fits := alignSmall(x, y); fits {
		return cmp.Compare(m, n)
	}
	m, n, _ := alignBig(x, y)
	return m.Cmp(n)
}

func addDecimals(x, y Atomic) Atomic {
	if m, n, scale, fits := alignSmall(x, y); fits && (m+n > m) == (n > 0) {
		return NewDecimal(m+n, scale)
	}
	m, n, scale := alignBig(x, y)
	return newBigDecimal(new(big.Int).Add(m, n), scale)
}

func negateDecimal(x Atomic) Atomic {
	if x.p == nil && x.n != math.MinInt64 {
		return NewDecimal(-x.n, x.scale())
	}
	return newBigDecimal(new(big.Int).Neg(x.coefficient()), x.scale())
}

func multiplyDecimals(x, y Atomic) Atomic {
	scale := x.scale() + y.scale()
	if product, fits := multiply64(x.n, y.n); fits && x.p == nil && y.p == nil && scale <= smallDigits {
		return NewDecimal(product, scale)
	}
	return newBigDecimal(new(big.Int).Mul(x.coefficient(), y.coefficient()), scale)
}

// divideDecimals needs a divisor that is not zero. The recommendation leaves the
// digits of a quotient open; these are the digits that Saxon gives.
func divideDecimals(x, y Atomic) Atomic {
	dividend, divisor, _, fits := alignSmall(x, y)
	for scale := 0; fits && scale <= smallDigits && dividend != math.MinInt64; scale++ {
		if dividend%divisor == 0 {
			return NewDecimal(dividend/divisor, scale)
		}
		dividend, fits = multiply64(dividend, 10)
	}
	scale := quotientDigits + max(0, x.significantScale()-y.significantScale())
	m, n, _ := alignBig(x, y)
	return newBigDecimal(roundedQuotient(shifted(m, scale), n, halfTowardZero), scale)
}

// significantScale returns the place of the last digit that is not zero, which
// is negative before the point. It is 0 for an integer type.
func (a Atomic) significantScale() int {
	if a.Type() != Decimal {
		return 0
	}
	digits := a.coefficient().String()
	return a.scale() - (len(digits) - len(strings.TrimRight(digits, "0")))
}

// quotientAndRemainder truncates the quotient. It needs a divisor that is not zero.
func quotientAndRemainder(x, y Atomic) (quotient, remainder Atomic) {
	if m, n, scale, fits := alignSmall(x, y); fits && m != math.MinInt64 {
		return NewInteger(m / n), NewDecimal(m%n, scale)
	}
	m, n, scale := alignBig(x, y)
	q, r := new(big.Int).QuoRem(m, n, new(big.Int))
	return newBigDecimal(q, 0).as(Integer), newBigDecimal(r, scale)
}
