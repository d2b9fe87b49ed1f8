package xslt

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/numeral"
)

// declareDecimalFormat reads an xsl:decimal-format. In XSLT 3.0, those of one name are merged.
func (s *site) declareDecimalFormat() func() {
	s.mustBeEmpty()
	var n name
	if s.has("name") {
		n = s.declaredName()
	}
	format, earlier := numeral.DefaultDecimalFormat, s.decimalFormats[n]
	if earlier != nil && s.modern() {
		format = *earlier
	}
	s.readDecimalFormat(&format, n)
	if s.modern() && s.has("zero-digit") && !numeral.IsZero(format.Zero) {
		s.failCode("XTSE1295", "zero-digit is %q; it must be a digit whose value is zero", format.Zero)
	}
	if !format.HasDigits() {
		s.fail("zero-digit is %q, which nine more digits do not follow", format.Zero)
	}
	s.decimalFormats[n] = &format
	if s.modern() {
		return func() { s.refuseAmbiguous(s.decimalFormats[n]) }
	}
	if earlier != nil && *earlier != format {
		s.fail("this decimal format is already declared with other values")
	}
	return nil
}

func (s *site) readDecimalFormat(format *numeral.DecimalFormat, n name) {
	characters := map[string]*rune{
		"decimal-separator": &format.Decimal, "grouping-separator": &format.Grouping, "minus-sign": &format.Minus,
		"percent": &format.Percent, "per-mille": &format.PerMille, "zero-digit": &format.Zero, "digit": &format.Digit,
		"pattern-separator": &format.PatternSeparator,
	}
	if s.modern() {
		characters["exponent-separator"] = &format.Exponent
	}
	for _, attribute := range append(slices.Sorted(maps.Keys(characters)), "infinity", "NaN") {
		value, found := s.lookUp("", attribute)
		switch {
		case !found:
			continue
		case attribute == "infinity":
			format.Infinity = value
		case attribute == "NaN":
			format.NaN = value
		case utf8.RuneCountInString(value) == 1:
			*characters[attribute], _ = utf8.DecodeRuneInString(value)
		case !s.forgives():
			s.failCode("XTSE0020", "%s is %q; it must be one character", attribute, value)
		}
		if s.modern() {
			s.defineAs("XTSE1290", fmt.Sprintf("%s of the decimal format %q", attribute, n), value)
		}
	}
}

func (s *site) refuseAmbiguous(f *numeral.DecimalFormat) {
	signs := []rune{f.Decimal, f.Grouping, f.Percent, f.PerMille, f.Digit, f.PatternSeparator, f.Exponent}
	for i, sign := range signs {
		if slices.Contains(signs[:i], sign) || sign >= f.Zero && sign <= f.Zero+9 {
			s.failCode("XTSE1300", "the decimal format uses %q for two things", sign)
		}
	}
}

// decimalFormat returns the decimal format with a name, or the default one for nil.
func (s *site) decimalFormat(qualified *dom.Name) *numeral.DecimalFormat {
	if qualified != nil {
		return s.decimalFormats[nameOf(qualified)]
	}
	return cmp.Or(s.decimalFormats[name{}], &numeral.DefaultDecimalFormat)
}

// formatNumber compiles the function of XSLT 1.0, which takes Java's patterns.
func (s *site) formatNumber(args []*expr.Expr) *expr.Expr {
	unnamed := s.decimalFormat(nil)
	which := func(*expr.Context, dom.Node) *numeral.DecimalFormat { return unnamed }
	if len(args) == 3 {
		which = named(s, args[2], "FODF1280", func(n name) *numeral.DecimalFormat {
			if s.decimalFormats[n] == nil {
				budget.Fail("unknown decimal format %q%s", dom.Excerpt(n.String()), suggest(n, s.decimalFormats))
			}
			return s.decimalFormats[n]
		})
	}
	number, text := args[0].Number(), args[1].Text()
	if source, ok := args[1].Literal(); ok && len(args) == 2 {
		if picture, err := unnamed.Parse(source); err == nil {
			return expr.OfString(func(c *expr.Context, n dom.Node) string { return picture.Format(number(c, n)) })
		}
	}
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		const digitBytes = 8
		f, source := number(c, n), text(c, n)
		c.Charge(len(source) * digitBytes)
		picture, err := which(c, n).Parse(source)
		if err != nil {
			budget.Fail("format-number() cannot use the pattern %q: %w", dom.Excerpt(source), err)
		}
		return picture.Format(f)
	})
}
