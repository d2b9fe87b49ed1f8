package numeral

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// NumberPicture is a picture of XPath 3.1's format-number().
type NumberPicture struct {
	symbols            *DecimalFormat
	positive, negative subpicture
}

type subpicture struct {
	prefix, suffix string
	multiplier     int64 // for a percent or per-mille sign
	// fraction is read from right to left.
	integer, fraction digitPattern
	// exponentDigits is 0 if there is no exponent. mantissaDigits is how many
	// digits the mantissa has before the point.
	exponentDigits, mantissaDigits int
}

// ParseNumberPicture reads a picture that is written in f's symbols.
func (f *DecimalFormat) ParseNumberPicture(picture string) (*NumberPicture, error) {
	positive, negative, hasNegative := strings.Cut(picture, string(f.PatternSeparator))
	if strings.ContainsRune(negative, f.PatternSeparator) {
		return nil, errors.New("it has more than two parts")
	}
	p := &NumberPicture{symbols: f}
	if err := f.parseSubpicture(&p.positive, positive); err != nil {
		return nil, err
	}
	if hasNegative {
		return p, f.parseSubpicture(&p.negative, negative)
	}
	p.negative = p.positive
	p.negative.prefix = string(f.Minus) + p.positive.prefix
	return p, nil
}

func (f *DecimalFormat) isDigit(r rune) bool { return r >= f.Zero && r <= f.Zero+9 }

func (f *DecimalFormat) isPassive(r rune) bool { return !f.inNumber(r) && !f.isDigit(r) }

func (f *DecimalFormat) parseSubpicture(s *subpicture, text string) error {
	s.prefix, text = cutWhile(text, f.isPassive)
	active := strings.TrimRightFunc(text, f.isPassive)
	s.suffix = text[len(active):]
	mantissa, exponent, hasExponent := strings.Cut(active, string(f.Exponent))
	integer, fraction, _ := strings.Cut(mantissa, string(f.Decimal))
	percents, perMilles := strings.Count(s.prefix+s.suffix, string(f.Percent)), strings.Count(s.prefix+s.suffix, string(f.PerMille))
	s.multiplier, s.exponentDigits = int64(1+99*percents+999*perMilles), len([]rune(exponent))
	err := errors.Join(f.parseDigits(&s.integer, reversed(integer)), f.parseDigits(&s.fraction, fraction))
	switch {
	case err != nil:
		return err
	case s.integer.signs()+s.fraction.signs() == 0:
		return errors.New("it has no digit")
	case percents+perMilles > 1:
		return errors.New("it has more than one percent or per-mille sign")
	case hasExponent && (s.multiplier > 1 || strings.TrimFunc(exponent, f.isDigit) != ""):
		return errors.New("an exponent must be only digits, and cannot go with a percent or per-mille sign")
	}
	s.integer.findInterval()
	s.mantissaDigits = s.integer.mandatory
	if s.integer.mandatory == 0 && s.fraction.signs() == 0 {
		if hasExponent {
			s.fraction.mandatory = 1
		} else {
			s.integer.mandatory = 1
		}
	}
	if hasExponent && s.integer.mandatory == 0 && s.integer.optional > 0 {
		s.integer.mandatory = 1
	}
	if s.integer.mandatory == 0 && s.fraction.mandatory == 0 {
		s.fraction.mandatory, s.fraction.optional = 1, s.fraction.optional-1
	}
	return nil
}

// parseDigits reads the signs on one side of the point, from the point outwards.
func (f *DecimalFormat) parseDigits(p *digitPattern, signs string) error {
	p.zero = f.Zero
	for _, r := range signs {
		switch {
		case r == f.Digit:
			p.optional++
		case f.isDigit(r) && p.optional > 0:
			return errors.New("an optional digit is nearer to the decimal separator than a mandatory digit")
		case f.isDigit(r):
			p.mandatory++
		case r != f.Grouping:
			return errors.New(strconv.QuoteRune(r) + " is out of place among the digits")
		case p.signs() == 0 || p.separators[p.signs()] != 0:
			return errors.New("a grouping separator is next to another separator, or ends the number")
		default:
			p.addSeparator(r)
		}
	}
	return nil
}

// Format writes a number of any numeric type. An exact half is rounded to the even digit.
func (p *NumberPicture) Format(b *budget.Budget, number xsd.Atomic) string {
	f, s := p.symbols, &p.positive
	if number.IsNaN() {
		return f.NaN
	}
	isFloat := !number.Type().IsDecimal()
	if number.Sign() < 0 || isFloat && math.Signbit(number.Float64()) {
		s = &p.negative
	}
	number = xsd.Arithmetic(b, xsd.Multiply, xsd.Abs(b, number), xsd.NewInteger(s.multiplier))
	if isFloat && math.IsInf(number.Float64(), 0) {
		return s.prefix + f.Infinity + s.suffix
	}
	integer, fraction, _ := strings.Cut(number.ShortestDecimal().String(), ".")
	exponent := ""
	if s.exponentDigits > 0 {
		var power int
		integer, fraction, power = withDigitsBeforePoint(integer, fraction, s.mantissaDigits)
		exponent = string(f.Exponent)
		if power < 0 {
			exponent, power = exponent+string(f.Minus), -power
		}
		exponent += string(appendDigits(nil, padded(strconv.Itoa(power), s.exponentDigits), f.Zero, "", 0))
	}
	integer, fraction = roundHalfEven(integer, fraction, s.fraction.signs())
	if fraction = s.fraction.formatFraction(fraction); fraction != "" {
		fraction = string(f.Decimal) + fraction
	}
	return s.prefix + s.integer.format(strings.TrimLeft(integer, "0")) + fraction + exponent + s.suffix
}

// withDigitsBeforePoint moves the point, and returns the power of ten that makes up for the move.
func withDigitsBeforePoint(integer, fraction string, count int) (newInteger, newFraction string, power int) {
	digits := strings.TrimLeft(integer+fraction, "0")
	if digits == "" {
		return "", "", 0
	}
	power = len(digits) - len(fraction) - count
	digits += strings.Repeat("0", max(0, count-len(digits)))
	return digits[:count], digits[count:], power
}

func roundHalfEven(integer, fraction string, places int) (newInteger, newFraction string) {
	if len(fraction) <= places {
		return integer, fraction
	}
	digits, dropped := []byte("0"+integer+fraction[:places]), strings.TrimRight(fraction[places:], "0")
	if dropped > "5" || dropped == "5" && digits[len(digits)-1]%2 == 1 {
		for i, digit := range slices.Backward(digits) {
			if digit != '9' {
				digits[i]++
				break
			}
			digits[i] = '0'
		}
	}
	return string(digits[:len(digits)-places]), string(digits[len(digits)-places:])
}
