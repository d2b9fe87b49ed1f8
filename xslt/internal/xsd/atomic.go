// Package xsd implements the atomic values of XPath 3.1: their types, lexical
// forms, casts, arithmetic and comparisons.
//
// The implicit timezone is UTC, so that a result does not depend on the host. A
// failure aborts with the code that the recommendation gives it.
package xsd

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"unsafe"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// Atomic is an immutable atomic value. It is three words, so that it travels in
// registers, and common values need no allocation:
//
//	type               detail        n                     p
//	text, binary                     length                the bytes
//	boolean                          0 or 1
//	double, float                    bits of a float64
//	decimal, integer   scale         coefficient           or a *big.Int
//	yearMonthDuration                months
//	other durations    nanoseconds   seconds               *int64 months, or nil
//	calendar           nanoseconds   seconds since 1970, on the wall clock
//	QName                                                  *dom.Name
type Atomic struct {
	_ [0]func() // forbids ==, which would compare addresses
	// head holds the type in bits 0-7, the timezone in bits 16-31, and the
	// detail in bits 32-63.
	head uint64
	n    int64
	p    unsafe.Pointer
}

// Pack returns a value whose type is Foreign or above. Only Type and Unpack may
// be called on the value.
func Pack(t Type, n int64, p unsafe.Pointer) Atomic { return Atomic{head: uint64(t), n: n, p: p} }

// Unpack returns what Pack was given.
func (a Atomic) Unpack() (int64, unsafe.Pointer) { return a.n, a.p }

// NewText returns a value of a text type whose lexical form is known to be s,
// or a value of a binary type whose octets are s.
func NewText(t Type, s string) Atomic {
	if s == "" {
		return Atomic{head: uint64(t)} // an empty substring must not keep its string alive
	}
	return Atomic{head: uint64(t), n: int64(len(s)), p: unsafe.Pointer(unsafe.StringData(s))}
}

// NewString returns an xs:string.
func NewString(s string) Atomic { return NewText(String, s) }

// NewUntyped returns an xs:untypedAtomic.
func NewUntyped(s string) Atomic { return NewText(UntypedAtomic, s) }

// NewAnyURI returns an xs:anyURI.
func NewAnyURI(s string) Atomic { return NewText(AnyURI, s) }

// NewBoolean returns an xs:boolean.
func NewBoolean(b bool) Atomic {
	if b {
		return Atomic{head: uint64(Boolean), n: 1}
	}
	return Atomic{head: uint64(Boolean)}
}

// NewDouble returns an xs:double.
func NewDouble(f float64) Atomic { return Atomic{head: uint64(Double), n: int64(math.Float64bits(f))} }

// NewFloat returns an xs:float.
func NewFloat(f float32) Atomic { return NewDouble(float64(f)).as(Float) }

// NewInteger returns an xs:integer.
func NewInteger(n int64) Atomic { return Atomic{head: uint64(Integer), n: n} }

// NewQName returns an xs:QName.
func NewQName(name *dom.Name) Atomic { return Atomic{head: uint64(QName), p: unsafe.Pointer(name)} }

// Type returns the most specific type of a.
func (a Atomic) Type() Type { return Type(a.head) }

// as changes the type of a to one that has the same representation.
func (a Atomic) as(t Type) Atomic {
	a.head = a.head&^0xff | uint64(t)
	return a
}

func (a Atomic) detail() int { return int(a.head >> 32) }

// Text returns the string of a text type, or the octets of a binary type. It
// must not be called for any other type.
func (a Atomic) Text() string { return unsafe.String((*byte)(a.p), a.n) }

// Bool returns the value of an xs:boolean.
func (a Atomic) Bool() bool { return a.n != 0 }

// Name returns the value of an xs:QName.
func (a Atomic) Name() *dom.Name { return (*dom.Name)(a.p) }

// Int64 returns the value of an integer type, if the value fits.
func (a Atomic) Int64() (n int64, fits bool) { return a.n, a.p == nil && a.Type().IsInteger() }

// Float64 returns the double that is nearest to a number.
func (a Atomic) Float64() float64 {
	if a.Type() <= Float {
		return math.Float64frombits(uint64(a.n))
	}
	return a.decimalToDouble()
}

// IsNaN reports whether a is the NaN of xs:double or xs:float.
func (a Atomic) IsNaN() bool {
	return (a.Type() == Double || a.Type() == Float) && math.IsNaN(a.Float64())
}

// Sign returns -1, 0 or 1 for a number or a duration. It returns 0 for NaN.
func (a Atomic) Sign() int {
	switch t := a.Type(); {
	case t == Double || t == Float:
		f := a.Float64()
		return signOf(f < 0, f > 0)
	case t.IsDuration():
		months := a.Months()
		return signOf(a.n < 0 || months < 0, a.n > 0 || months > 0 || a.detail() > 0)
	case a.p != nil:
		return (*big.Int)(a.p).Sign()
	}
	return signOf(a.n < 0, a.n > 0)
}

func signOf(negative, positive bool) int {
	switch {
	case negative:
		return -1
	case positive:
		return 1
	}
	return 0
}

// Truth returns the effective boolean value.
func (a Atomic) Truth() bool {
	switch t := a.Type(); {
	case t == Boolean || t.IsText():
		return a.n != 0
	case t.IsNumeric():
		return a.Sign() != 0
	}
	errcode.Raise("FORG0006", "a value of type %s is neither true nor false: compare it, or use exists()", a.Type())
	return false
}

// Number is fn:number: the cast to xs:double, or NaN if the cast fails.
func (a Atomic) Number() float64 {
	switch t := a.Type(); {
	case t.IsNumeric():
		return a.Float64()
	case t == Boolean:
		return float64(a.n)
	case t.IsText() && t != AnyURI:
		if f, ok := parseFloat(dom.Trim(a.Text()), 64); ok {
			return f
		}
	}
	return math.NaN()
}

// Bytes estimates the memory that a refers to.
func (a Atomic) Bytes() int {
	const bigIntBytes, nameBytes = 64, 80
	switch t := a.Type(); {
	case a.p == nil:
		return 0
	case t.IsText() || t.IsBinary():
		return int(a.n)
	case t.IsDecimal():
		return bigIntBytes + (*big.Int)(a.p).BitLen()/8
	case t == QName:
		return nameBytes + len(a.Name().Space) + len(a.Name().Qualified)
	}
	return 8
}

// String is the cast to xs:string.
func (a Atomic) String() string {
	switch t := a.Type(); {
	case t.IsText():
		return a.Text()
	case t.IsDecimal():
		return a.formatDecimal()
	case t == Boolean:
		return strconv.FormatBool(a.Bool())
	case t == Double:
		return formatFloat(a.Float64(), 64)
	case t == Float:
		return formatFloat(a.Float64(), 32)
	case t.IsDuration():
		return a.formatDuration()
	case t.IsCalendar():
		return a.formatCalendar()
	case t == HexBinary:
		return fmt.Sprintf("%X", a.Text())
	case t == Base64Binary:
		return base64.StdEncoding.EncodeToString([]byte(a.Text()))
	case t == QName:
		return a.Name().Qualified
	}
	return ""
}

// describe names a value and its type in an error.
func (a Atomic) describe() string {
	const shown = 60
	s := a.String()
	if len(s) > shown {
		return fmt.Sprintf("the %s %.*q...", a.Type(), shown, s)
	}
	return fmt.Sprintf("the %s %q", a.Type(), s)
}
