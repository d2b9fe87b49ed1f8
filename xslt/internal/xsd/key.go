package xsd

import (
	"math"

	"github.com/wompmq/womp/xslt/internal/collation"
)

// Key stands for a value in a Go map.
type Key struct {
	head uint64
	n    int64
	text string
}

// Bytes estimates the memory that k refers to.
func (k Key) Bytes() int { return len(k.text) }

// MapKey returns a key that equals another exactly when op:same-key holds.
func (a Atomic) MapKey() Key {
	switch t := a.Type(); {
	case t.IsText():
		return Key{head: uint64(String), text: a.Text()}
	case t.IsDecimal():
		a = a.trimmed()
		// A fraction that a double can hold ends in the digit 5.
		mayBeDouble := a.p != nil || a.scale() == 0 || a.n%5 == 0
		if f := a.Float64(); mayBeDouble && isFinite(f) && compareDecimals(exactDecimal(f), a) == 0 {
			return doubleKey(f)
		}
		return decimalKey(a)
	case t.IsCalendar() && !a.Zone().Present:
		key := a.GroupKey(nil)
		key.text = "no timezone"
		return key
	}
	return a.GroupKey(nil)
}

// GroupKey returns a key that equals another when Equal holds. Equality between
// numbers of different types is not transitive, so no key can follow it always:
// a decimal shares the key of a double if both are written with the same digits,
// and a float shares the key of the double that it is promoted to.
func (a Atomic) GroupKey(c *collation.Collation) Key {
	switch t := a.Type(); {
	case t.IsText():
		return Key{head: uint64(String), text: c.Key(a.Text())}
	case t.IsDecimal():
		f := a.Float64()
		short := a.p == nil && magnitude(a.n) < 1e15
		if short || isFinite(f) && compareDecimals(NewDouble(f).ShortestDecimal(), a) == 0 {
			return doubleKey(f)
		}
		return decimalKey(a.trimmed())
	case t.IsNumeric():
		return doubleKey(a.Float64())
	case t.IsCalendar():
		return Key{head: uint64(t.Primitive()) | uint64(a.detail())<<32, n: a.unixSeconds()}
	case t.IsDuration():
		return Key{head: uint64(Duration), n: a.Months(), text: a.Seconds().formatDecimal()}
	case t.IsBinary():
		return Key{head: uint64(t), text: a.Text()}
	case t == QName:
		return Key{head: uint64(t), text: a.Name().Local + " " + a.Name().Space}
	}
	return Key{head: a.head, n: a.n}
}

func doubleKey(f float64) Key {
	switch {
	case f == 0:
		f = 0 // for negative zero too
	case math.IsNaN(f):
		f = math.NaN()
	}
	return Key{head: uint64(Double), n: int64(math.Float64bits(f))}
}

// decimalKey needs a trimmed decimal.
func decimalKey(a Atomic) Key {
	if a.p != nil {
		return Key{head: uint64(Decimal), text: a.formatDecimal()}
	}
	return Key{head: a.as(Decimal).head, n: a.n}
}
