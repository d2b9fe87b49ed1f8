package selector

import (
	"math"
	"strconv"
	"strings"
)

// truth is three-valued, and ordered so that AND is min and OR is max.
type truth uint8

const (
	no truth = iota
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (t truth) value() value {
	if t == unknown {
		return value{}
	}
	return value{kind: boolean, exact: int64(t)}
}

type kind uint8

const (
	null kind = iota
	boolean
	text
	untyped   // text that converts to a number or a boolean when it is compared with one
	messageID // text that is compared without regard to messageIDPrefix

	// The numbers, in the order of promotion.
	exact
	float
	double
)

// JMS programs see every message id with this in front.
const messageIDPrefix = "ID:"

// maxNumberBytes bounds the work of reading a header as a number. The longest
// double written without an exponent is shorter.
const maxNumberBytes = 400

type value struct {
	kind  kind
	exact int64 // a boolean keeps its truth value here
	real  float64
	text  string // a float or a double keeps its spelling here, if it has one
}

func exactValue(n int64) value { return value{kind: exact, exact: n} }

func (v value) isText() bool   { return v.kind == text || v.kind == untyped || v.kind == messageID }
func (v value) isNumber() bool { return v.kind >= exact }

// typedValue reads an x-header.
func typedValue(typeName, s string) value {
	v := value{kind: untyped, text: s}
	switch typeName {
	case "":
		return v
	case "boolean":
		return v.asBoolean()
	case "byte", "short", "int", "long":
		return v.asNumber()
	case "float":
		return parseReal(float, s)
	case "double":
		return parseReal(double, s)
	default:
		return value{kind: text, text: s}
	}
}

func parseReal(k kind, s string) value {
	bits := 64
	if k == float {
		bits = 32
	}
	// The protocol has checked a typed value. Out of range, the result is an infinity.
	f, _ := strconv.ParseFloat(strings.TrimSpace(s), bits)
	return value{kind: k, real: f, text: s}
}

// asBoolean converts an untyped value that spells a boolean, and leaves any other.
func (v value) asBoolean() value {
	if v.kind == untyped {
		switch s := strings.TrimSpace(v.text); {
		case strings.EqualFold(s, "true"):
			return yes.value()
		case strings.EqualFold(s, "false"):
			return no.value()
		}
	}
	return v
}

// asNumber converts an untyped value that spells a decimal number, and leaves
// any other. It checks the spelling itself, because strconv's errors allocate.
func (v value) asNumber() value {
	if v.kind != untyped || len(v.text) > maxNumberBytes {
		return v
	}
	s := strings.TrimSpace(v.text)
	whole, rest := cutDigits(cutSign(s))
	if whole != "" && rest == "" && fitsLong(whole, s[0] == '-') {
		n, _ := strconv.ParseInt(s, 10, 64)
		return exactValue(n)
	}
	var fraction string
	if strings.HasPrefix(rest, ".") {
		fraction, rest = cutDigits(rest[1:])
	}
	if strings.HasPrefix(rest, "e") || strings.HasPrefix(rest, "E") {
		if exponent, after := cutDigits(cutSign(rest[1:])); exponent != "" {
			rest = after
		}
	}
	if rest != "" || whole == "" && fraction == "" {
		return v
	}
	return parseReal(double, s)
}

func cutSign(s string) string {
	if s != "" && (s[0] == '+' || s[0] == '-') {
		return s[1:]
	}
	return s
}

func cutDigits(s string) (digits, rest string) {
	n := 0
	for n < len(s) && isDigit(s[n]) {
		n++
	}
	return s[:n], s[n:]
}

func fitsLong(digits string, negative bool) bool {
	limit := "9223372036854775807"
	if negative {
		limit = "9223372036854775808"
	}
	if len(digits) >= len(limit) {
		digits = strings.TrimLeft(digits, "0")
	}
	return len(digits) < len(limit) || len(digits) == len(limit) && digits <= limit
}

// spelling returns a value that is not null as the string that a JMS program would make of it.
func (v value) spelling() string {
	switch {
	case v.kind == messageID:
		return messageIDPrefix + strings.TrimPrefix(v.text, messageIDPrefix)
	case v.kind == boolean:
		return strconv.FormatBool(v.exact != 0)
	case v.kind == exact:
		return strconv.FormatInt(v.exact, 10)
	case v.isNumber() && v.text == "":
		return strconv.FormatFloat(v.real, 'g', -1, 64)
	}
	return v.text
}

// promoted returns a number as a float or a double.
func (v value) promoted(to kind) float64 {
	switch {
	case v.kind != exact:
		return v.real
	case to == float:
		return float64(float32(v.exact))
	default:
		return float64(v.exact)
	}
}

// calculate does arithmetic. The result is unknown if an operand is not a number, and where Java would throw an
// exception.
func calculate(op operator, a, b value) value {
	a, b = a.asNumber(), b.asNumber()
	if !a.isNumber() || !b.isNumber() {
		return value{}
	}
	k := max(a.kind, b.kind)
	if k == exact {
		switch {
		case b.exact == 0 && (op == opDivide || op == opRemainder):
			return value{}
		case op == opRemainder:
			return exactValue(a.exact % b.exact)
		default:
			return exactValue(apply(op, a.exact, b.exact))
		}
	}
	switch x, y := a.promoted(k), b.promoted(k); {
	case op == opRemainder:
		return value{kind: k, real: math.Mod(x, y)}
	case k == float:
		return value{kind: k, real: float64(apply(op, float32(x), float32(y)))}
	default:
		return value{kind: k, real: apply(op, x, y)}
	}
}

func apply[T int64 | float32 | float64](op operator, a, b T) T {
	switch op {
	case opAdd:
		return a + b
	case opSubtract:
		return a - b
	case opMultiply:
		return a * b
	default:
		return a / b
	}
}

// compare returns unknown if either value is null, and false for values of different types, even for <>.
func compare(op operator, a, b value) truth {
	if a.kind == null || b.kind == null {
		return unknown
	}
	if op == opEqual || op == opUnequal {
		switch {
		case a.isText() && b.isText():
			return truthOf(sameText(a, b) == (op == opEqual))
		case a.kind == boolean || b.kind == boolean:
			a, b = a.asBoolean(), b.asBoolean()
			return truthOf(a.kind == b.kind && relate(op, a.exact, b.exact))
		}
	}
	a, b = a.asNumber(), b.asNumber()
	switch k := max(a.kind, b.kind); {
	case !a.isNumber() || !b.isNumber():
		return no
	case k == exact:
		return truthOf(relate(op, a.exact, b.exact))
	default:
		return truthOf(relate(op, a.promoted(k), b.promoted(k)))
	}
}

func sameText(a, b value) bool {
	if a.kind == messageID || b.kind == messageID {
		return strings.TrimPrefix(a.text, messageIDPrefix) == strings.TrimPrefix(b.text, messageIDPrefix)
	}
	return a.text == b.text
}

func relate[T int64 | float64](op operator, a, b T) bool {
	switch op {
	case opEqual:
		return a == b
	case opUnequal:
		return a != b
	case opLess:
		return a < b
	case opAtMost:
		return a <= b
	case opGreater:
		return a > b
	default:
		return a >= b
	}
}
