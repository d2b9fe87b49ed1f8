package xsd

import (
	"context"
	"errors"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

func started(t testing.TB, maxBytes int64) *budget.Budget {
	b := new(budget.Budget)
	b.Start(context.Background(), maxBytes, 0)
	t.Cleanup(b.Stop)
	return b
}

// value reads "type lexical-form".
func value(b *budget.Budget, text string) Atomic {
	name, lexical, _ := strings.Cut(text, " ")
	t, _ := TypeNamed(name)
	return Cast(b, NewString(lexical), t)
}

// outcome returns "type lexical-form", or the code of the error.
func outcome(f func() Atomic) (text string) {
	if err := errcode.Try(func() {
		a := f()
		text = strings.TrimPrefix(a.Type().String(), "xs:") + " " + a.String()
	}); err != nil {
		return errcode.Of(err).Local
	}
	return text
}

func TestLexicalFormsBecomeCanonical(t *testing.T) {
	b := started(t, 0)
	for input, want := range map[string]string{
		"decimal  +012.3400 ": "12.34", "decimal -.5": "-0.5", "decimal -0.0": "0", "decimal 7.": "7",
		"decimal 123456789012345678901234567890.00100": "123456789012345678901234567890.001",
		"decimal -0.0000000000000000000000012":         "-0.0000000000000000000000012",
		"long -9223372036854775808":                    "-9223372036854775808",
		"unsignedLong 18446744073709551615":            "18446744073709551615",
		"double 1e6":                                   "1.0E6", "double 999999.5": "999999.5", "double 12e-8": "1.2E-7", "double -0": "-0",
		"double 1e999": "INF", "double +INF": "INF", "float 0.1": "0.1", "float 0.000001": "0.000001", "float 16777217": "1.6777216E7",
		"boolean 1": "true", "hexBinary 0aFf": "0AFF", "base64Binary QU JD\nRA==": "QUJDRA==",
		"token  a \t b\n": "a b", "normalizedString a\tb ": "a b ", "language de-CH-1996": "de-CH-1996",
		"duration P14M40DT25H61M0.50S": "P1Y2M41DT2H1M0.5S", "dayTimeDuration -PT0.25S": "-PT0.25S",
		"yearMonthDuration -P0Y": "P0M", "duration P0D": "PT0S",
		"dateTime 2024-12-31T24:00:00-00:00": "2025-01-01T00:00:00Z", "time 24:00:00": "00:00:00", "time 01:02:03.400-05:30": "01:02:03.4-05:30",
		"date -0044-03-15": "-0044-03-15", "date 12345-02-28+14:00": "12345-02-28+14:00", "date 0000-02-29": "0000-02-29",
		"gMonthDay --02-29": "--02-29", "gDay ---31Z": "---31Z", "gMonth --11": "--11", "gYear 2025-01:00": "2025-01:00",
	} {
		if _, got, _ := strings.Cut(outcome(func() Atomic { return value(b, input) }), " "); got != want {
			t.Errorf("%q becomes %q, want %q", input, got, want)
		}
	}
}

func TestInvalidLexicalFormsAreRefused(t *testing.T) {
	b := started(t, 0)
	for code, inputs := range map[string][]string{
		"FORG0001": {
			"decimal ", "decimal .", "decimal 1e2", "decimal 1.2.3", "decimal --1", "decimal 1 2", "integer 1.0", "byte 128", "positiveInteger 0",
			"unsignedLong 18446744073709551616", "double inf", "double 0x10", "double 1_0", "double 1e", "boolean TRUE", "hexBinary abc",
			"base64Binary QR==", "base64Binary QQ", "NCName a:b", "NMTOKEN a b", "language 1a", "Name -a", "duration P", "duration P1DT", "duration P1M1Y",
			"duration P1.5D", "duration PT1.S", "duration P-1D", "dayTimeDuration P1M", "yearMonthDuration P1D", "date 2023-02-29", "date 023-01-01",
			"date 02023-01-01", "date 2023-1-01", "time 24:00:01", "time 12:00:60", "time 12:00:00.", "time 12:00:00+14:01", "gMonthDay --04-31",
			"dateTimeStamp 2025-01-01T00:00:00", "error x",
		},
		"FODT0001": {"gYear 99999999999999999999"},
		"FODT0002": {"duration P99999999999999999999Y", "dayTimeDuration P999999999999999999D"},
		"FOCA0003": {"integer " + strings.Repeat("9", MaxDigits+1)},
		"FOCA0006": {"decimal ." + strings.Repeat("9", MaxDigits+1)},
	} {
		for _, input := range inputs {
			if got := outcome(func() Atomic { return value(b, input) }); got != code {
				t.Errorf("%.40q gives %.40s, want %s", input, got, code)
			}
		}
	}
}

func TestCastsBetweenTypes(t *testing.T) {
	b := started(t, 0)
	for _, c := range []struct {
		from string
		to   Type
		want string
	}{
		{"double -2.9", Integer, "integer -2"},
		{"double 1e20", Integer, "integer 100000000000000000000"},
		{"double 0.1", Decimal, "decimal 0.1000000000000000055511151231257827021181583404541015625"},
		{"double NaN", Decimal, "FOCA0002"},
		{"double NaN", Boolean, "boolean false"},
		{"decimal 300.7", UnsignedByte, "FORG0001"},
		{"decimal 9007199254740993.1", Double, "double 9.007199254740994E15"},
		{"boolean true", Float, "float 1"},
		{"untypedAtomic 3", Numeric, "double 3"},
		{"duration -P1Y2DT3H", YearMonthDuration, "yearMonthDuration -P1Y"},
		{"duration -P1Y2DT3H", DayTimeDuration, "dayTimeDuration -P2DT3H"},
		{"dateTime 2025-03-04T05:06:07+01:00", Time, "time 05:06:07+01:00"},
		{"date 2025-03-04", GMonthDay, "gMonthDay --03-04"},
		{"date 2025-03-04", Time, "XPTY0004"},
		{"hexBinary 414243", Base64Binary, "base64Binary QUJD"},
		{"anyURI 1", Integer, "XPTY0004"},
		{"integer 1", AnyURI, "XPTY0004"},
	} {
		if got := outcome(func() Atomic { return Cast(b, value(b, c.from), c.to) }); got != c.want {
			t.Errorf("%s as %s is %s, want %s", c.from, c.to, got, c.want)
		}
	}
}

func TestArithmetic(t *testing.T) {
	b := started(t, 0)
	for _, c := range []struct {
		x       string
		op      Op
		y, want string
	}{
		{"decimal 0.1", Add, "decimal 0.2", "decimal 0.3"},
		{"long 9223372036854775807", Add, "byte 1", "integer 9223372036854775808"},
		{"long -9223372036854775808", IntegerDivide, "integer -1", "integer 9223372036854775808"},
		{"integer 2", Divide, "integer 3", "decimal 0.666666666666666667"},
		{"decimal 0.10", Divide, "decimal 300", "decimal 0.000333333333333333333"},
		{"integer 1", Divide, "integer 0", "FOAR0001"},
		{"integer -7", Modulo, "decimal 2.5", "decimal -2"},
		{"untypedAtomic 1", Divide, "integer 0", "double INF"},
		{"float 0.1", Add, "decimal 0.2", "float 0.3"},
		{"double INF", IntegerDivide, "integer 2", "FOAR0002"},
		{"string 1", Add, "integer 1", "XPTY0004"},
		{"integer " + strings.Repeat("9", MaxDigits), Multiply, "integer 100", "FOAR0002"},
		{"date 2024-01-31", Add, "yearMonthDuration P1M", "date 2024-02-29"},
		{"date 2024-03-01Z", Subtract, "dayTimeDuration PT1S", "date 2024-02-29Z"},
		{"dayTimeDuration PT3H", Add, "time 23:00:00", "time 02:00:00"},
		{"time 01:00:00", Add, "yearMonthDuration P1M", "XPTY0004"},
		{"dateTime 2025-01-01T00:00:00.25+02:00", Subtract, "dateTime 2025-01-01T00:00:00", "dayTimeDuration -PT1H59M59.75S"},
		{"date 999999999-12-31", Add, "dayTimeDuration P1D", "FODT0001"},
		{"double 0.1", Multiply, "dayTimeDuration PT1S", "dayTimeDuration PT0.1S"},
		{"yearMonthDuration P5M", Divide, "integer 2", "yearMonthDuration P3M"},
		{"yearMonthDuration P1Y", Divide, "yearMonthDuration P8M", "decimal 1.5"},
		{"dayTimeDuration P1D", Multiply, "double NaN", "FOCA0005"},
		{"dayTimeDuration P1D", Divide, "double 0", "FODT0002"},
	} {
		if got := outcome(func() Atomic { return Arithmetic(b, c.op, value(b, c.x), value(b, c.y)) }); got != c.want {
			t.Errorf("%.40s %s %s is %.60s, want %s", c.x, c.op, c.y, got, c.want)
		}
	}
}

func randomDecimal(r *rand.Rand) string {
	digits := func() (s string) {
		for range []int{0, 1, 2, 9, 10, 17, 18, 19, 25}[r.IntN(9)] {
			s += string("0012345999"[r.IntN(10)])
		}
		return s
	}
	return []string{"", "-"}[r.IntN(2)] + strings.TrimSuffix("0"+digits()+"."+digits(), ".")
}

func TestDecimalsAgreeWithFractions(t *testing.T) {
	b, r := started(t, 0), rand.New(rand.NewPCG(3, 4))
	exact := func(a Atomic) *big.Rat {
		fraction, _ := new(big.Rat).SetString(a.String())
		return fraction
	}
	for range 5000 {
		x, y := value(b, "decimal "+randomDecimal(r)), value(b, "decimal "+randomDecimal(r))
		p, q := exact(x), exact(y)
		check := func(what string, got Atomic, want, tolerance *big.Rat) {
			if difference := new(big.Rat).Sub(exact(got), want); difference.Abs(difference).Cmp(tolerance) > 0 {
				t.Fatalf("%s of %s and %s is %s", what, x, y, got)
			}
		}
		zero := new(big.Rat)
		check("the sum", Arithmetic(b, Add, x, y), new(big.Rat).Add(p, q), zero)
		check("the difference", Arithmetic(b, Subtract, x, y), new(big.Rat).Sub(p, q), zero)
		check("the product", Arithmetic(b, Multiply, x, y), new(big.Rat).Mul(p, q), zero)
		check("the rounding", Round(b, x, 2, HalfEven), p, big.NewRat(1, 200))
		if y.Sign() != 0 {
			check("the quotient", Arithmetic(b, Divide, x, y), new(big.Rat).Quo(p, q), big.NewRat(1, 2e18))
			whole := Arithmetic(b, Multiply, Arithmetic(b, IntegerDivide, x, y), y)
			check("idiv and mod", Arithmetic(b, Add, whole, Arithmetic(b, Modulo, x, y)), p, zero)
		}
		if order, _ := Order(x, y, nil); order != p.Cmp(q) || (x.MapKey() == y.MapKey()) != (order == 0) || (x.GroupKey(nil) == y.GroupKey(nil)) != (order == 0) {
			t.Fatalf("the order or the keys of %s and %s are wrong", x, y)
		}
		if nearest, _ := p.Float64(); x.Float64() != nearest {
			t.Fatalf("%s becomes the double %v", x, x.Float64())
		}
	}
}

func TestRounding(t *testing.T) {
	b := started(t, 0)
	for _, c := range []struct {
		x         string
		precision int
		mode      Rounding
		want      string
	}{
		{"decimal -2.5", 0, HalfUp, "decimal -2"},
		{"decimal 2.345", 2, HalfEven, "decimal 2.34"},
		{"decimal -2.01", 0, Floor, "decimal -3"},
		{"short 1250", -2, HalfEven, "integer 1200"},
		{"integer 5", -1 << 40, HalfUp, "integer 0"},
		{"double -0.2", 0, HalfUp, "double -0"},
		{"double 1.005", 2, HalfUp, "double 1"},
		{"float 0.2", 0, Ceiling, "float 1"},
	} {
		if got := outcome(func() Atomic { return Round(b, value(b, c.x), c.precision, c.mode) }); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}

func TestComparisons(t *testing.T) {
	b := started(t, 0)
	for _, c := range []struct {
		x       string
		r       Relation
		y, want string
	}{
		{"untypedAtomic 10", Gt, "integer 9", "boolean true"},
		{"untypedAtomic 10", Gt, "string 9", "boolean false"},
		{"untypedAtomic ten", Eq, "integer 10", "FORG0001"},
		{"double NaN", Ne, "double NaN", "boolean true"},
		{"float 0.1", Eq, "decimal 0.1", "boolean true"},
		{"float 0.1", Eq, "double 0.1", "boolean false"},
		{"time 01:00:00+02:00", Lt, "time 00:00:00Z", "boolean true"},
		{"yearMonthDuration P0M", Eq, "dayTimeDuration PT0S", "boolean true"},
		{"duration P1D", Lt, "duration P2D", "XPTY0004"},
		{"gYear 2025", Lt, "gYear 2026", "XPTY0004"},
		{"hexBinary 00", Eq, "base64Binary AA==", "XPTY0004"},
	} {
		if got := outcome(func() Atomic { return NewBoolean(CompareGeneral(b, c.r, value(b, c.x), value(b, c.y), nil)) }); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}

func TestKeys(t *testing.T) {
	b := started(t, 0)
	for _, c := range []struct {
		x, y                string
		inMaps, whenGrouped bool
	}{
		{"integer 1", "double 1", true, true},
		{"decimal 0.50", "float 0.5", true, true},
		{"decimal 0.1", "double 0.1", false, true},
		{"double NaN", "float NaN", true, true},
		{"double -0", "integer 0", true, true},
		{"integer 9007199254740993", "integer 9007199254740992", false, false},
		{"anyURI a", "untypedAtomic a", true, true},
		{"string 1", "integer 1", false, false},
		{"date 2025-01-01", "date 2025-01-01Z", false, true},
		{"time 13:00:00+01:00", "time 12:00:00Z", true, true},
		{"duration P12M", "yearMonthDuration P1Y", true, true},
	} {
		x, y := value(b, c.x), value(b, c.y)
		if (x.MapKey() == y.MapKey()) != c.inMaps || (x.GroupKey(nil) == y.GroupKey(nil)) != c.whenGrouped {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestAmountsNeedNoAllocation(t *testing.T) {
	b := started(t, 0)
	var tax Atomic
	allocations := testing.AllocsPerRun(10, func() {
		product := Arithmetic(b, Multiply, Cast(b, NewUntyped(" 1460.50 "), Decimal), Cast(b, NewUntyped("25"), Decimal))
		tax = Round(b, Arithmetic(b, Divide, product, NewInteger(100)), 2, HalfUp)
	})
	if allocations != 0 || tax.String() != "365.13" {
		t.Errorf("the tax is %s, after %v allocations", tax, allocations)
	}
}

func TestLargeNumbersCountAgainstTheBudget(t *testing.T) {
	b := started(t, 100_000)
	large := value(b, "integer "+strings.Repeat("7", 1000))
	err := budget.Catch(func() {
		for range 1000 {
			Arithmetic(b, Add, large, large)
		}
	})
	if !errors.Is(err, budget.ErrBytes) {
		t.Errorf("a thousand sums give %v", err)
	}
}

func FuzzAValueSurvivesItsOwnString(f *testing.F) {
	for _, s := range []string{"-12.50", "1e-7", "-P1Y2DT3.5S", "-0001-02-28T24:00:00+14:00", "--02-29", "QUJD", "10:00:00.5Z"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		b := started(t, 0)
		for to := UntypedAtomic; to < QName; to++ {
			first, valid := TryCast(b, NewString(s), to)
			if !valid {
				continue
			}
			if second, valid := TryCast(b, NewString(first.String()), to); !valid || !Equal(first, second, nil) || first.MapKey() != second.MapKey() {
				t.Errorf("the %s %q is written as %q, which is another value", to, s, first)
			}
		}
	})
}
