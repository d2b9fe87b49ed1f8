package numeral

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// DecimalFormat is an xsl:decimal-format.
type DecimalFormat struct {
	Decimal, Grouping, Minus, Percent, PerMille, Zero, Digit, PatternSeparator rune
	Infinity, NaN                                                              string
	// Exponent is the exponent separator of XPath 3.1. XSLT 1.0 always has E.
	Exponent rune
}

// DefaultDecimalFormat has the default of each attribute.
var DefaultDecimalFormat = DecimalFormat{'.', ',', '-', '%', '‰', '0', '#', ';', "Infinity", "NaN", 'e'}

// HasDigits reports whether XML can carry the ten characters from Zero on.
func (f *DecimalFormat) HasDigits() bool {
	for r := f.Zero; r <= f.Zero+9; r++ {
		if !xmlscan.IsChar(r) {
			return false
		}
	}
	return true
}

// Picture is a pattern of XSLT 1.0's format-number(), in the syntax of Java's DecimalFormat.
type Picture struct {
	symbols                        *DecimalFormat
	prefix, suffix                 string
	negativePrefix, negativeSuffix string
	scale                          float64
	minInteger, groupSize          int
	minFraction, maxFraction       int
	alwaysPoint                    bool
	// A picture with an exponent has at least one digit in it.
	minExponent, maxInteger int
}

// Parse reads a pattern that is written in f's symbols.
func (f *DecimalFormat) Parse(pattern string) (*Picture, error) {
	p := &Picture{symbols: f, scale: 1}
	rest, err := p.subpattern(pattern, false)
	if err != nil {
		return nil, err
	}
	p.negativePrefix, p.negativeSuffix = string(f.Minus)+p.prefix, p.suffix
	if rest == "" {
		return p, nil
	}
	negative := Picture{symbols: f, scale: 1}
	if rest, err = negative.subpattern(rest, true); err != nil {
		return nil, err
	}
	if rest != "" {
		return nil, errors.New("it has more than two parts")
	}
	if negative.prefix != p.prefix || negative.suffix != p.suffix {
		p.negativePrefix, p.negativeSuffix = negative.prefix, negative.suffix
	}
	return p, nil
}

func (f *DecimalFormat) inNumber(r rune) bool {
	return r == f.Digit || r == f.Zero || r == f.Grouping || r == f.Decimal
}

// subpattern reads one part, and returns what follows its separator. Of the
// negative part only the prefix and the suffix count.
func (p *Picture) subpattern(text string, negative bool) (rest string, err error) {
	if p.prefix, text, err = p.affix(text, true); err != nil {
		return "", err
	}
	number, text := cutWhile(text, p.symbols.inNumber)
	if err = p.number(number); err != nil && !negative {
		return "", err
	}
	if zero := string(p.symbols.Zero); strings.HasPrefix(text, "E"+zero) {
		rest := strings.TrimLeft(text[1:], zero)
		p.minExponent, text = (len(text)-len(rest)-1)/len(zero), rest
	}
	if p.suffix, text, err = p.affix(text, false); err != nil {
		return "", err
	}
	return strings.TrimPrefix(text, string(p.symbols.PatternSeparator)), nil
}

func (p *Picture) affix(text string, isPrefix bool) (affix, rest string, err error) {
	f := p.symbols
	var out []byte
	quoted := false
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case f.inNumber(r) && !quoted && isPrefix, r == f.PatternSeparator && !quoted:
			return string(out), text, nil
		case strings.HasPrefix(text, "''"):
			size++
		case r == '\'':
			quoted, text = !quoted, text[size:]
			continue
		case quoted:
		case r == f.Digit || r == f.Zero:
			return "", "", errors.New("a digit follows the text after the number")
		case (r == f.Percent || r == f.PerMille) && p.scale != 1:
			return "", "", errors.New("it has more than one percent or per-mille sign")
		case r == f.Percent:
			p.scale = 100
		case r == f.PerMille:
			p.scale = 1000
		}
		out, text = utf8.AppendRune(out, r), text[size:]
	}
	if quoted {
		return "", "", errors.New("a quote is not closed")
	}
	return string(out), "", nil
}

func (p *Picture) number(text string) error {
	f := p.symbols
	integer, fraction, hasPoint := strings.Cut(text, string(f.Decimal))
	sinceGroup := -1
	for _, r := range integer {
		switch {
		case r == f.Grouping:
			sinceGroup = 0
			continue
		case r == f.Zero:
			p.minInteger++
		case p.minInteger > 0:
			return errors.New("an optional digit follows a zero before the decimal separator")
		}
		if p.maxInteger++; sinceGroup >= 0 {
			sinceGroup++
		}
	}
	for _, r := range fraction {
		switch {
		case r == f.Decimal || r == f.Grouping:
			return errors.New("a separator follows the decimal separator")
		case r == f.Zero && p.minFraction < p.maxFraction:
			return errors.New("a zero follows an optional digit after the decimal separator")
		case r == f.Zero:
			p.minFraction++
		}
		p.maxFraction++
	}
	p.groupSize, p.alwaysPoint = max(sinceGroup, 0), hasPoint && fraction == ""
	// Java reads "#.##" as "0.##", and ".##" as ".0#".
	switch {
	case !hasPoint || p.minInteger+p.minFraction > 0:
	case integer != "":
		p.minInteger = 1
	case fraction != "":
		p.minFraction = 1
	}
	return nil
}

// Format writes a number. An exact half is rounded to the even digit.
func (p *Picture) Format(number float64) string {
	f := p.symbols
	if math.IsNaN(number) {
		return f.NaN
	}
	prefix, suffix := p.prefix, p.suffix
	if number < 0 {
		prefix, suffix = p.negativePrefix, p.negativeSuffix
	}
	if number = math.Abs(number) * p.scale; math.IsInf(number, 0) {
		return prefix + f.Infinity + suffix
	}
	var integer, fraction, exponent string
	if p.minExponent > 0 {
		integer, fraction, exponent = p.scientific(number)
	} else if integer, fraction, _ = strings.Cut(strconv.FormatFloat(number, 'f', -1, 64), "."); len(fraction) > p.maxFraction {
		integer, fraction, _ = strings.Cut(strconv.FormatFloat(number, 'f', p.maxFraction, 64), ".")
	}
	integer, fraction = padded(strings.TrimLeft(integer, "0"), p.minInteger), strings.TrimRight(fraction, "0")
	fraction += strings.Repeat("0", max(0, p.minFraction-len(fraction)))
	if integer == "" && fraction == "" {
		integer = "0"
	}
	out := appendDigits(append(make([]byte, 0, 32), prefix...), integer, f.Zero, string(f.Grouping), p.groupSize)
	if fraction != "" || p.alwaysPoint {
		out = appendDigits(utf8.AppendRune(out, f.Decimal), fraction, f.Zero, "", 0)
	}
	return string(append(append(out, exponent...), suffix...))
}

// scientific parts a number that is not negative. Optional digits before the
// point, as in "##0.0E0", make the exponent a multiple of the digits there.
func (p *Picture) scientific(number float64) (integer, fraction, exponent string) {
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(number, 'e', max(p.maxInteger+p.maxFraction-1, 0), 64), "e")
	e, _ := strconv.Atoi(power)
	before := p.minInteger
	if step := p.maxInteger; step > p.minInteger {
		before = (e%step+step)%step + 1
	}
	if e -= before - 1; number == 0 {
		e = 0
	}
	out := []byte("E")
	if e < 0 {
		out, e = utf8.AppendRune(out, p.symbols.Minus), -e
	}
	digits := strings.Replace(mantissa, ".", "", 1)
	return digits[:before], digits[before:], string(appendDigits(out, padded(strconv.Itoa(e), p.minExponent), p.symbols.Zero, "", 0))
}
