package xsd

import (
	"math"
	"strconv"
	"strings"
	"unsafe"

	"github.com/wompmq/womp/xslt/internal/errcode"
)

const (
	secondsPerDay = 86400
	nanoDigits    = 9
	// maxDuration bounds months and seconds, so that adding either to a date
	// cannot overflow an int64.
	maxDuration = 1 << 62
)

// Months returns the years and months of a duration, in months.
func (a Atomic) Months() int64 {
	switch {
	case a.Type() == YearMonthDuration:
		return a.n
	case a.p != nil:
		return *(*int64)(a.p)
	}
	return 0
}

// Seconds returns the days and the time of a duration, as an xs:decimal of seconds.
func (a Atomic) Seconds() Atomic {
	if a.Type() == YearMonthDuration {
		return NewDecimal(0, 0)
	}
	return joinSeconds(a.n, a.detail())
}

func joinSeconds(whole int64, nanoseconds int) Atomic {
	return addDecimals(NewDecimal(whole, 0), NewDecimal(int64(nanoseconds), nanoDigits).trimmed())
}

// splitSeconds rounds to nanoseconds, which are never negative.
func splitSeconds(seconds Atomic) (whole int64, nanoseconds int, fits bool) {
	seconds = roundDecimal(seconds, nanoDigits, HalfUp)
	floor := roundDecimal(seconds, 0, Floor)
	fraction := addDecimals(seconds, negateDecimal(floor))
	nanoseconds = int(fraction.n * powersOfTen[nanoDigits-fraction.scale()])
	return floor.n, nanoseconds, floor.p == nil && magnitude(floor.n) < maxDuration
}

// length returns the months of a yearMonthDuration, or the seconds of a dayTimeDuration.
func (a Atomic) length() Atomic {
	if a.Type() == YearMonthDuration {
		return NewDecimal(a.n, 0)
	}
	return a.Seconds()
}

// newDuration keeps the parts that t has. It rounds months to a whole number.
func newDuration(t Type, months, seconds Atomic) (Atomic, failure) {
	months = roundDecimal(months, 0, HalfUp)
	whole, nanoseconds, fits := splitSeconds(seconds)
	if !fits || months.p != nil || magnitude(months.n) >= maxDuration {
		return Atomic{}, durationOverflow
	}
	if t == YearMonthDuration {
		return Atomic{head: uint64(t), n: months.n}, ""
	}
	a := Atomic{head: uint64(t) | uint64(nanoseconds)<<32, n: whole}
	if t == Duration && months.n != 0 {
		a.p = unsafe.Pointer(new(months.n))
	}
	return a, ""
}

// durationOf is the inverse of length.
func durationOf(t Type, length Atomic) Atomic {
	a, failed := newDuration(t, length, length)
	if failed != "" {
		errcode.Raise(string(failed), "the result is too long for an %s", t)
	}
	return a
}

// NewDayTimeDuration returns the xs:dayTimeDuration of a number of seconds.
func NewDayTimeDuration(seconds int64) Atomic {
	return Atomic{head: uint64(DayTimeDuration), n: seconds}
}

// scaled multiplies or divides a duration by a number.
func (a Atomic) scaled(op Op, factor Atomic) Atomic {
	infinite := math.IsInf(factor.Float64(), 0)
	switch {
	case factor.IsNaN():
		errcode.Raise("FOCA0005", "a duration cannot be multiplied or divided by NaN")
	case op == Multiply && infinite, op == Divide && factor.Sign() == 0:
		errcode.Raise("FODT0002", "%s %s %s is an infinite duration", a, op, factor)
	case infinite:
		return durationOf(a.Type(), NewDecimal(0, 0))
	}
	return durationOf(a.Type(), decimalArithmetic(op, a.length(), factor.ShortestDecimal()))
}

func parseDuration(s string, t Type) (Atomic, failure) {
	s, negative := strings.CutPrefix(s, "-")
	s, found := strings.CutPrefix(s, "P")
	date, clock, hasClock := strings.Cut(s, "T")
	if !found || s == "" || hasClock && clock == "" ||
		t == YearMonthDuration && strings.ContainsAny(s, "DT") || t == DayTimeDuration && strings.ContainsAny(date, "YM") {
		return Atomic{}, invalidValue
	}
	months, seconds := NewDecimal(0, 0), NewDecimal(0, 0)
	for _, field := range [...]struct {
		text       *string
		designator string
		total      *Atomic
		unit       int64
	}{
		{&date, "Y", &months, 12}, {&date, "M", &months, 1}, {&date, "D", &seconds, secondsPerDay},
		{&clock, "H", &seconds, 3600}, {&clock, "M", &seconds, 60}, {&clock, "S", &seconds, 1},
	} {
		number, rest, present := strings.Cut(*field.text, field.designator)
		if !present {
			continue
		}
		whole, fraction, hasPoint := strings.Cut(number, ".")
		if whole == "" || !allDigits(whole) || !allDigits(fraction) || hasPoint && (fraction == "" || field.designator != "S") {
			return Atomic{}, invalidValue
		}
		count, err := strconv.ParseInt(whole, 10, 64)
		if err != nil {
			return Atomic{}, durationOverflow
		}
		amount := multiplyDecimals(joinSeconds(count, parseNanoseconds(fraction)), NewInteger(field.unit))
		*field.text, *field.total = rest, addDecimals(*field.total, amount)
	}
	if date != "" || clock != "" {
		return Atomic{}, invalidValue
	}
	if negative {
		months, seconds = negateDecimal(months), negateDecimal(seconds)
	}
	return newDuration(t, months, seconds)
}

// parseNanoseconds reads the digits after a point, and drops all but nine.
func parseNanoseconds(digits string) (nanoseconds int) {
	for i := range nanoDigits {
		nanoseconds *= 10
		if i < len(digits) {
			nanoseconds += int(digits[i] - '0')
		}
	}
	return nanoseconds
}

func appendFraction(text []byte, nanoseconds int) []byte {
	if nanoseconds == 0 {
		return text
	}
	return append(text, NewDecimal(int64(nanoseconds), nanoDigits).formatDecimal()[1:]...)
}

func (a Atomic) formatDuration() string {
	switch {
	case a.Sign() != 0:
	case a.Type() == YearMonthDuration:
		return "P0M"
	default:
		return "PT0S"
	}
	text, months, length := []byte("P"), a.Months(), a.Seconds()
	if a.Sign() < 0 {
		text, months, length = []byte("-P"), -months, negateDecimal(length)
	}
	field := func(n int64, designator byte) {
		if n != 0 {
			text = append(strconv.AppendInt(text, n, 10), designator)
		}
	}
	seconds, nanoseconds, _ := splitSeconds(length)
	field(months/12, 'Y')
	field(months%12, 'M')
	field(seconds/secondsPerDay, 'D')
	if seconds%secondsPerDay != 0 || nanoseconds != 0 {
		text = append(text, 'T')
	}
	field(seconds/3600%24, 'H')
	field(seconds/60%60, 'M')
	if seconds%60 != 0 || nanoseconds != 0 {
		text = append(appendFraction(strconv.AppendInt(text, seconds%60, 10), nanoseconds), 'S')
	}
	return string(text)
}
