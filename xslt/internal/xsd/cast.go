package xsd

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"math/big"
	"strings"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// A failure is the code of a cast's error. The empty failure is success.
type failure string

const (
	invalidValue      failure = "FORG0001"
	forbiddenCast     failure = "XPTY0004"
	needsNamespaces   failure = "XPTY0117"
	notFinite         failure = "FOCA0002"
	decimalTooLarge   failure = "FOCA0001"
	integerTooLarge   failure = "FOCA0003"
	decimalTooPrecise failure = "FOCA0006"
	dateOverflow      failure = "FODT0001"
	durationOverflow  failure = "FODT0002"
)

var reasons = map[failure]string{
	invalidValue:      "it is not a valid value of that type",
	forbiddenCast:     "there is no cast between these types",
	needsNamespaces:   "the namespaces are not known here",
	notFinite:         "it is not finite",
	decimalTooLarge:   "it has too many digits",
	integerTooLarge:   "it has too many digits",
	decimalTooPrecise: "it has too many digits after the point",
	dateOverflow:      "its year is out of range",
	durationOverflow:  "it is too long",
}

// Cast is the cast expression. ParseQName casts text to xs:QName.
func Cast(b *budget.Budget, a Atomic, to Type) Atomic {
	result, failed := cast(b, a, to)
	if failed != "" {
		errcode.Raise(string(failed), "%s cannot be cast to %s: %s", a.describe(), to, reasons[failed])
	}
	return result
}

// TryCast is Cast, but it reports a failure instead of aborting.
func TryCast(b *budget.Budget, a Atomic, to Type) (Atomic, bool) {
	result, failed := cast(b, a, to)
	return result, failed == ""
}

// Promote applies the function conversion rules to one value. It aborts if an
// untyped value cannot be cast, and returns false for a value of the wrong type.
func Promote(b *budget.Budget, a Atomic, to Type) (Atomic, bool) {
	switch from := a.Type(); {
	case from.Is(to):
		return a, true
	case from == UntypedAtomic, from == AnyURI && to == String, from.IsNumeric() && to == Double, from.IsDecimal() && to == Float:
		return Cast(b, a, to), true
	}
	return a, false
}

// ParseQName casts text to xs:QName. resolve returns the namespace of a prefix,
// and the default namespace for the empty prefix.
func ParseQName(s string, resolve func(prefix string) (string, bool)) (Atomic, *errcode.Error) {
	s = dom.Trim(s)
	if !dom.IsQName(s) {
		return Atomic{}, errcode.New(string(invalidValue), "%.60q is not a valid xs:QName", s)
	}
	prefix, _ := dom.SplitName(s)
	space, declared := resolve(prefix)
	if !declared && prefix != "" {
		return Atomic{}, errcode.New("FONS0004", "the prefix of %.60q is not declared", s)
	}
	return NewQName(dom.NewName(space, s)), nil
}

func cast(b *budget.Budget, a Atomic, to Type) (Atomic, failure) {
	switch from := a.Type(); {
	case from == to, to == Numeric && from.IsNumeric():
		return a, ""
	case to == Numeric:
		return cast(b, a, Double)
	case to == Error:
		return Atomic{}, invalidValue
	case from.IsText() && (from != AnyURI || to.IsText()):
		return parse(b, a.Text(), to)
	case to.IsText() && to != AnyURI:
		const shortTextBytes = 32
		b.Charge(shortTextBytes + 3*a.Bytes())
		return parse(b, a.String(), to)
	case from == Boolean && to.IsNumeric():
		return castNumber(b, NewInteger(a.n), to)
	case from.IsNumeric() && to.IsNumeric():
		return castNumber(b, a, to)
	case from.IsNumeric() && to == Boolean:
		return NewBoolean(a.Sign() != 0), ""
	case from.IsDuration() && to.IsDuration():
		return newDuration(to, NewInteger(a.Months()), a.Seconds())
	case to.IsCalendar() && (from.Is(DateTime) || from == Date && to != Time):
		if to == DateTimeStamp && !a.Zone().Present {
			return Atomic{}, invalidValue
		}
		return NewCalendar(to, a.Wall(), a.Zone()), ""
	case from.IsBinary() && to.IsBinary():
		return a.as(to), ""
	}
	return Atomic{}, forbiddenCast
}

func castNumber(b *budget.Budget, a Atomic, to Type) (Atomic, failure) {
	switch {
	case to == Double:
		return NewDouble(a.Float64()), ""
	case to == Float:
		return NewFloat(a.float32()), ""
	case a.Type().IsDecimal():
	case !isFinite(a.Float64()):
		return Atomic{}, notFinite
	case to == Decimal:
		a = exactDecimal(a.Float64())
	default:
		a = exactDecimal(math.Trunc(a.Float64()))
	}
	if to != Decimal {
		a = roundDecimal(a, 0, towardZero)
		if !inRange(a, to) {
			return Atomic{}, invalidValue
		}
	}
	return charged(b, a.as(to)), ""
}

func inRange(a Atomic, t Type) bool {
	between := func(low, high int64) bool { return a.p == nil && low <= a.n && a.n <= high }
	switch t {
	case NonPositiveInteger:
		return a.Sign() <= 0
	case NegativeInteger:
		return a.Sign() < 0
	case NonNegativeInteger:
		return a.Sign() >= 0
	case PositiveInteger:
		return a.Sign() > 0
	case Long:
		return a.p == nil
	case Int:
		return between(math.MinInt32, math.MaxInt32)
	case Short:
		return between(math.MinInt16, math.MaxInt16)
	case Byte:
		return between(math.MinInt8, math.MaxInt8)
	case UnsignedLong:
		return between(0, math.MaxInt64) || a.p != nil && (*big.Int)(a.p).IsUint64()
	case UnsignedInt:
		return between(0, math.MaxUint32)
	case UnsignedShort:
		return between(0, math.MaxUint16)
	case UnsignedByte:
		return between(0, math.MaxUint8)
	}
	return true
}

// parse reads the lexical form of a type.
func parse(b *budget.Budget, s string, t Type) (Atomic, failure) {
	if t.IsText() {
		return parseText(b, s, t)
	}
	s = dom.Trim(s)
	switch {
	case t == Double:
		f, ok := parseFloat(s, 64)
		return NewDouble(f), invalidUnless(ok)
	case t == Float:
		f, ok := parseFloat(s, 32)
		return NewFloat(float32(f)), invalidUnless(ok)
	case t == Decimal:
		a, failed := parseDecimal(s)
		return charged(b, a), failed
	case t.IsInteger():
		a, failed := parseDecimal(s)
		if failed == decimalTooLarge {
			return a, integerTooLarge
		}
		return charged(b, a).as(t), invalidUnless(failed == "" && !strings.Contains(s, ".") && inRange(a, t))
	case t == Boolean:
		return NewBoolean(s == "true" || s == "1"), invalidUnless(s == "true" || s == "1" || s == "false" || s == "0")
	case t.IsCalendar():
		return parseCalendar(s, t)
	case t.IsDuration():
		return parseDuration(s, t)
	case t == HexBinary:
		b.Charge(len(s))
		octets, err := hex.DecodeString(s)
		return NewText(t, string(octets)), invalidUnless(err == nil)
	case t == Base64Binary:
		b.Charge(2 * len(s))
		octets, err := base64.StdEncoding.Strict().DecodeString(blankRemover.Replace(s))
		return NewText(t, string(octets)), invalidUnless(err == nil)
	case t == QName || t == NOTATION:
		return Atomic{}, needsNamespaces
	}
	return Atomic{}, forbiddenCast
}

var (
	blankRemover  = strings.NewReplacer(" ", "", "\t", "") // the decoder skips line ends itself
	spaceReplacer = strings.NewReplacer("\t", " ", "\n", " ", "\r", " ")
)

func invalidUnless(valid bool) failure {
	if valid {
		return ""
	}
	return invalidValue
}

func parseText(b *budget.Budget, s string, t Type) (Atomic, failure) {
	switch t {
	case String, UntypedAtomic:
		return NewText(t, s), ""
	case NormalizedString:
		b.Charge(len(s))
		return NewText(t, spaceReplacer.Replace(s)), ""
	}
	s = Collapse(b, s)
	valid := true
	switch t {
	case Language:
		valid = isLanguage(s)
	case NMTOKEN:
		valid = s != "" && !strings.ContainsFunc(s, func(r rune) bool { return !xmlscan.IsNameChar(r) })
	case Name:
		valid = xmlscan.IsName(s)
	case NCName, ID, IDREF, ENTITY:
		valid = dom.IsNCName(s)
	}
	return NewText(t, s), invalidUnless(valid)
}

// Collapse trims whitespace, and turns each run of it inside s into one space.
func Collapse(b *budget.Budget, s string) string {
	s = dom.Trim(s)
	clean := 0
	for clean < len(s) && (!dom.IsSpace(s[clean]) || s[clean] == ' ' && !dom.IsSpace(s[clean+1])) {
		clean++
	}
	if clean == len(s) {
		return s
	}
	b.Charge(len(s))
	var collapsed strings.Builder
	collapsed.Grow(len(s))
	collapsed.WriteString(s[:clean])
	for i := clean; i < len(s); i++ {
		if !dom.IsSpace(s[i]) {
			collapsed.WriteByte(s[i])
		} else if !dom.IsSpace(s[i+1]) {
			collapsed.WriteByte(' ')
		}
	}
	return collapsed.String()
}

func isLanguage(s string) bool {
	first := true
	for subtag := range strings.SplitSeq(s, "-") {
		if subtag == "" || len(subtag) > 8 {
			return false
		}
		for _, c := range []byte(subtag) {
			if isLetter := (c|0x20)-'a' < 26; !isLetter && (first || !isDigit(c)) {
				return false
			}
		}
		first = false
	}
	return true
}
