package xsd

import (
	"math"
	"strconv"
	"strings"
)

// parseFloat reads the lexical form of xs:double or, with 32 bits, xs:float.
func parseFloat(s string, bits int) (float64, bool) {
	if a, ok := parseShortDecimal(s); ok && bits == 64 && a.n != 0 {
		return a.decimalToDouble(), true
	}
	switch s {
	case "INF", "+INF":
		return math.Inf(1), true
	case "-INF":
		return math.Inf(-1), true
	case "NaN":
		return math.NaN(), true
	}
	// Go's syntax is XML Schema's, once letters and underscores are ruled out.
	for i := range len(s) {
		if c := s[i]; !isDigit(c) && c != '.' && c != '-' && c != '+' && c != 'e' && c != 'E' {
			return 0, false
		}
	}
	f, err := strconv.ParseFloat(s, bits)
	return f, err == nil || math.IsInf(f, 0)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func formatFloat(f float64, bits int) string {
	smallest := 1e-6
	if bits == 32 {
		smallest = float64(float32(smallest))
	}
	switch size := math.Abs(f); {
	case size == 0 || size >= smallest && size < 1e6:
		return strconv.FormatFloat(f, 'f', -1, bits)
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "INF"
	case math.IsInf(f, -1):
		return "-INF"
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'E', -1, bits), "E")
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	power, _ := strconv.Atoi(exponent)
	return mantissa + "E" + strconv.Itoa(power)
}

// float32 returns the float that is nearest to a number.
func (a Atomic) float32() float32 {
	if !a.Type().IsDecimal() {
		return float32(a.Float64())
	}
	// Going by way of a double would round twice. An error of range gives the right infinity.
	f, _ := strconv.ParseFloat(a.formatDecimal(), 32)
	return float32(f)
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// exactDecimal returns the decimal that equals a finite double.
func exactDecimal(f float64) Atomic {
	if f == math.Trunc(f) && math.Abs(f) < 1<<62 {
		return NewDecimal(int64(f), 0)
	}
	_, exponent := math.Frexp(f)
	a, _ := parseDecimal(strconv.FormatFloat(f, 'f', max(0, 53-exponent), 64))
	return a
}

// ShortestDecimal returns, for a finite xs:double or xs:float, the decimal with
// the fewest digits that casts back to it. It returns a decimal as it is.
func (a Atomic) ShortestDecimal() Atomic {
	bits := 64
	switch a.Type() {
	case Double:
	case Float:
		bits = 32
	default:
		return a
	}
	shortest, _ := parseDecimal(strconv.FormatFloat(a.Float64(), 'f', -1, bits))
	return shortest
}
