package expr

import (
	"math"
	"strconv"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// Type is the form in which a value is held, or in which an expression gives its values.
// The forms up to Fragment are also the types of XPath 1.0.
type Type uint8

// The forms. Only an expression has Unknown, and only a value has Single or Sequence.
const (
	Unknown Type = iota
	Boolean
	Number
	String
	NodeSet
	Fragment // XSLT's result tree fragment
	Single   // any one item
	Sequence // two or more items
)

func (t Type) String() string {
	return [...]string{"value", "boolean", "number", "string", "node-set", "result tree fragment", "single item", "sequence"}[t]
}

// Value is any sequence of items.
type Value struct {
	Type  Type
	Truth bool
	Num   float64
	// Str is a string, or all of a Fragment that is only text.
	Str string
	// Nodes is a node-set in document order, or the root of any other Fragment.
	Nodes []dom.Node
	// item is a Single, or stands for the items of a Sequence.
	item Item
}

var notANumber = math.NaN()

// ToBool is XPath's boolean().
func (v *Value) ToBool() bool {
	switch v.Type {
	case Boolean:
		return v.Truth
	case Number:
		return v.Num != 0 && !math.IsNaN(v.Num)
	case String:
		return v.Str != ""
	case NodeSet:
		return len(v.Nodes) > 0
	case Single:
		return v.item.effectiveBoolean()
	case Sequence:
		if !v.At(0).IsNode() {
			errcode.Raise("FORG0006", "a sequence of %d items that starts with %s is neither true nor false", v.Len(), v.At(0).Describe())
		}
	}
	return true
}

// ToNumber is XPath's number() of the first item.
func (v *Value) ToNumber(c *Context) float64 {
	switch v.Type {
	case Boolean:
		return boolToNumber(v.Truth)
	case Number:
		return v.Num
	case Single, Sequence:
		return c.itemNumber(v.At(0))
	}
	return ParseNumber(v.ToString(c))
}

// ToString is XPath's string() of the first item.
func (v *Value) ToString(c *Context) string {
	switch {
	case v.Type == Boolean:
		return strconv.FormatBool(v.Truth)
	case v.Type == Number:
		return FormatNumber(v.Num)
	case v.Type >= Single:
		return c.ItemString(v.At(0))
	case len(v.Nodes) > 0:
		return c.StringOf(v.Nodes[0])
	}
	return v.Str
}

// ToNodes returns a node-set, and aborts on any other type.
func (v *Value) ToNodes() []dom.Node {
	if v.Type != NodeSet {
		failNotNodes(v.Type)
	}
	return v.Nodes
}

func failNotNodes(t Type) {
	if t == Fragment {
		budget.Fail("a node-set is needed, but this is a result tree fragment (exsl:node-set() converts one)")
	}
	budget.Fail("a node-set is needed, but this is a %s", t)
}

func boolToNumber(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// ParseNumber converts a string as XPath does: no exponent, no plus sign.
func ParseNumber(s string) float64 {
	s = dom.Trim(s)
	digits, point, i := 0, -1, 0
	negative := s != "" && s[0] == '-'
	if negative {
		i++
	}
	var mantissa uint64
	for ; i < len(s); i++ {
		switch c := s[i]; {
		case c >= '0' && c <= '9':
			mantissa = mantissa*10 + uint64(c-'0')
			digits++
		case c == '.' && point < 0:
			point = digits
		default:
			return math.NaN()
		}
	}
	if digits == 0 {
		return math.NaN()
	}
	if digits >= len(powersOfTen) {
		// The only error left is one of range, and then f is the right infinity.
		f, _ := strconv.ParseFloat(s, 64)
		return f
	}
	// Both operands are exact, so the quotient is correctly rounded.
	f := float64(mantissa)
	if point >= 0 {
		f /= powersOfTen[digits-point]
	}
	if negative {
		return -f
	}
	return f
}

// FormatNumber converts a number as XPath does: the fewest digits that tell it
// from its neighbours, and no exponent.
func FormatNumber(f float64) string {
	switch {
	case math.Abs(f) < 1e15 && f == math.Trunc(f):
		return strconv.FormatInt(int64(f), 10)
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// Round is XPath's round(): halves go towards positive infinity.
func Round(f float64) float64 {
	r := math.Floor(f)
	if f-r >= 0.5 {
		r++
	}
	return math.Copysign(r, f)
}
