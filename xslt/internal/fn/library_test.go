package fn

import (
	"errors"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
)

func TestStrings(t *testing.T) {
	expect(t, `
		codepoints-to-string((87, 246, 128512))  ->  Wö😀
		codepoints-to-string(0)  ->  FOCH0001
		string-to-codepoints('é😀')  ->  233|128512
		string-join(1 to 3, ', ')  ->  1, 2, 3
		upper-case('straße'), lower-case('ÀB'), upper-case(())  ->  STRASSE|àb|
		string-to-codepoints(normalize-unicode('é', ' nfd '))  ->  101|769
		normalize-unicode('ﬁ', 'NFKC'), normalize-unicode('ﬁ', '')  ->  fi|ﬁ
		normalize-unicode('a', 'NFX')  ->  FOCH0003
		compare('a', 'B'), compare('a', 'B', UCA), compare((), 'a')  ->  1|-1
		compare('a', 'b', 'urn:none')  ->  FOCH0002
		codepoint-equal('a', 'a'), codepoint-equal('a', ())  ->  true
		contains('invoice', 'voi'), contains((), ''), starts-with('ab', 'b'), ends-with('ab', 'b')  ->  true|true|false|true
		contains('Café', 'FE', UCA || '?strength=primary')  ->  true
		substring-before('a=b=c', '='), substring-after('a=b=c', '='), substring-after('a', ''), substring-before('a', 'x')  ->  a|b=c|a|
		substring-after('Crème brûlée', 'CREME ', UCA || '?strength=1')  ->  brûlée
		contains-token(('a b', 'c'), ' b '), contains-token('ab', 'a'), contains-token('', '')  ->  true|false|false
		collation-key('a', UCA) lt collation-key('B', UCA)  ->  true`)
}

func TestRegularExpressions(t *testing.T) {
	expect(t, `
		matches('DE123', '^[a-z]{2}\d+$', 'i'), matches((), '^$')  ->  true|true
		for $p in ('a', 'b') return matches('a', $p)  ->  true|false
		matches('a', '(')  ->  FORX0002
		if (1 = 2) then matches('a', '(') else 'not reached'  ->  not reached
		replace('2025-03-04', '(\d+)-(\d+)-(\d+)', '$3.$2.$1')  ->  04.03.2025
		replace('ab', '(a)', '[$0$10$2\$\\]')  ->  [aa0$\]b
		replace('a.b', '.', '$', 'q')  ->  a$b
		replace('a', 'x', '$')  ->  FORX0004
		replace('a', 'x*', '')  ->  FORX0003
		tokenize(',a,,b,', ',')  ->  |a||b|
		tokenize('  a  b '), count(tokenize('', ','))  ->  a|b|0
		analyze-string('x12y', '(\d)(\d)')/* ! (local-name() || '=' || .)  ->  non-match=x|match=12|non-match=y
		analyze-string('abc', '(a(b))(c)(d)?')//fn:group ! (../@nr || '/' || @nr || '=' || .)  ->  /1=ab|1/2=b|/3=c`)
}

func TestNumbers(t *testing.T) {
	expect(t, `
		abs(-1.5), floor(-1.5), ceiling(1.2e0), round(2.5), round-half-to-even(2.5), round(())  ->  1.5|-2|2|3|2
		round(1.255, 2), round(1250, -2), round-half-to-even(1250, -2)  ->  1.26|1300|1200
		round(xs:untypedAtomic('1.5')) instance of xs:double  ->  true
		math:sqrt(16), math:pow(2, 10), math:log10(1000), math:log10(1), math:exp10(-3), math:atan2(0, -1) eq math:pi()  ->  4|1024|3|0|0.001|true
		format-number(1234.5, '#,##0.00'), format-number((), '0'), format-integer(3, 'Ww;o'), format-integer((), '1')  ->  1,234.50|NaN|Third|
		format-number(1, '0', 'missing')  ->  FODF1280
		format-number(1, '0.0.0')  ->  FODF1310
		random-number-generator(7)?number eq random-number-generator(7)?number  ->  true
		random-number-generator(7) ! (?number ne ?next()?number)  ->  true
		random-number-generator(1) ! (string-join(?permute(1 to 50)) = string-join(1 to 50), sum(distinct-values(?permute(1 to 50))))  ->  false|1275`)
}

func TestAggregates(t *testing.T) {
	expect(t, `
		sum((0.1, 0.2)), sum(()), sum((), ()), sum((xs:untypedAtomic('1e1'), 1)), avg((1, 2))  ->  0.3|0|11|1.5
		sum((xs:dayTimeDuration('PT1H'), xs:dayTimeDuration('PT30M')))  ->  PT1H30M
		sum((1, xs:dayTimeDuration('PT1H')))  ->  FORG0006
		sum('1')  ->  FORG0006
		max((1, 2.5, 2e0)) instance of xs:double, min((3, xs:float('NaN'), 1)), max(('a', 'B')), max(('a', 'B'), UCA)  ->  true|NaN|a|B
		min((1, 'a'))  ->  FORG0006
		max(QName('urn:a', 'b'))  ->  FORG0006
		distinct-values((1, 1.0, 1e0, '1', xs:untypedAtomic('1'), 0e0 div 0, xs:float('NaN')))  ->  1|1|NaN
		distinct-values((1.2, xs:float(1.2), 1.3))  ->  1.2|1.3
		index-of((5, 'a', 5e0, 0e0 div 0), 5), index-of(0e0 div 0, 0e0 div 0)  ->  1|3`)
}

func TestDates(t *testing.T) {
	expect(t, `
		xs:dateTime('2025-03-04T05:06:07.5-02:00') ! (year-from-dateTime(.), month-from-dateTime(.), day-from-dateTime(.))  ->  2025|3|4
		xs:time('05:06:07.5-02:00') ! (hours-from-time(.), minutes-from-time(.), seconds-from-time(.), timezone-from-time(.))  ->  5|6|7.5|-PT2H
		xs:duration('-P14M1DT25H3M4.5S') ! (years-from-duration(.), months-from-duration(.), days-from-duration(.))  ->  -1|-2|-2
		xs:duration('-P14M1DT25H3M4.5S') ! (hours-from-duration(.), minutes-from-duration(.), seconds-from-duration(.))  ->  -1|-3|-4.5
		adjust-date-to-timezone(xs:date('2025-03-01+02:00')), adjust-time-to-timezone(xs:time('10:00:00Z'), ())  ->  2025-02-28Z|10:00:00
		adjust-time-to-timezone(xs:time('10:00:00'), xs:dayTimeDuration('PT15H'))  ->  FODT0003
		dateTime(xs:date('2025-03-04'), xs:time('05:06:07+01:00'))  ->  2025-03-04T05:06:07+01:00
		dateTime(xs:date('2025-03-04Z'), xs:time('05:06:07+01:00'))  ->  FORG0008
		dateTime(current-date(), current-time()) eq current-dateTime(), implicit-timezone()  ->  true|PT0S
		format-date(xs:date('2025-03-04'), '[D] [MNn]', 'xx', 'Q{urn:a}lunar', ())  ->  [Calendar: AD][Language: en]4 March
		format-date(xs:date('2025-03-04'), '[D]', (), 'lunar', ())  ->  FOFD1340
		format-dateTime(xs:dateTime('2025-07-01T12:00:00Z'), '[H] [ZN]', (), (), 'Europe/Paris')  ->  14 CEST
		parse-ietf-date('Tuesday, 4-Mar-99 5:06 -530 (EST)'), parse-ietf-date('mar 4 05:06:07.5PDT 2025')  ->  1999-03-04T05:06:00-05:30|2025-03-04T05:06:07.5-07:00
		parse-ietf-date('31 Apr 2025 10:00')  ->  FORG0010`)
}

func TestNamesAndURIs(t *testing.T) {
	expect(t, `
		QName('urn:a', 'p:b') ! (prefix-from-QName(.), local-name-from-QName(.), namespace-uri-from-QName(.))  ->  p|b|urn:a
		QName('', 'p:b')  ->  FOCA0002
		namespace-uri-from-QName(resolve-QName('b', analyze-string('', 'a')))  ->  http://www.w3.org/2005/xpath-functions
		resolve-QName('p:b', analyze-string('', 'a'))  ->  FONS0004
		encode-for-uri('a b/é~'), iri-to-uri('a b/é%'), escape-html-uri('a b/é')  ->  a%20b%2F%C3%A9~|a%20b/%C3%A9%|a b/%C3%A9
		resolve-uri('../c?q', 'http://example.org/a/b/'), resolve-uri('urn:x', ''), resolve-uri('a.txt')  ->  http://example.org/a/c?q|urn:x|womp:/a.txt
		resolve-uri('a', 'b')  ->  FORG0002
		resolve-uri('%zz', 'http://example.org/')  ->  FORG0002`)
}

func TestTextFiles(t *testing.T) {
	t.Setenv("SECRET", "s")
	expect(t, `
		unparsed-text-lines('lines.txt')  ->  a|b||c
		unparsed-text('utf16.txt'), unparsed-text('utf16.txt', 'iso-8859-1'), unparsed-text('latin1.txt', 'iso-8859-1')  ->  é|é|é
		unparsed-text('latin1.txt')  ->  FOUT1200
		unparsed-text('latin1.txt', 'utf-8')  ->  FOUT1190
		unparsed-text('lines.txt', 'no-such-encoding')  ->  FOUT1190
		unparsed-text('control.txt')  ->  FOUT1190
		unparsed-text('lines.txt#part')  ->  FOUT1170
		unparsed-text('missing.txt')  ->  FOUT1170
		('lines.txt', 'missing.txt', 'latin1.txt') ! unparsed-text-available(.)  ->  true|false|false
		count((environment-variable('SECRET'), available-environment-variables()))  ->  0`)
}

func TestErrorCarriesItsCodeAndValue(t *testing.T) {
	_, err := evaluate(`error(QName('urn:shop', 's:late'), 'too late', (1, 2))`, nil)
	coded := errcode.Of(err)
	if coded == nil || coded.Space != "urn:shop" || coded.Error() != "too late [s:late]" {
		t.Fatalf("the error is %v", err)
	}
	if value := coded.Value.(expr.Value); value.Len() != 2 {
		t.Errorf("the value has %d items", value.Len())
	}
	expect(t, "error()  ->  FOER0000")
}

func TestTraceReportsItsValue(t *testing.T) {
	var lines []string
	got, err := evaluate(`trace((1, 'a'), 'seen')`, func(line string) { lines = append(lines, line) })
	if err != nil || got != "1|a" || strings.Join(lines, "\n") != "seen: (1, a)" {
		t.Errorf("the result is %q, %v, and the trace is %q", got, err, lines)
	}
}

func TestResultsCountAgainstTheBudget(t *testing.T) {
	const text = `string-join((1 to 2000) ! 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa,')`
	if _, err := evaluate(text, nil); err != nil {
		t.Fatal(err)
	}
	for _, call := range []string{
		`replace($s, 'a', $s)`, `string-join(1 to 100, $s)`, `tokenize($s, 'a')`, `string-to-codepoints($s)`, `analyze-string($s, '(a)')`,
		`matches('a', $s)`, `distinct-values(1 to 1000000)`, `contains($s, 'b', UCA)`, `format-date(current-date(), '[Y,99999999]')`,
	} {
		if _, err := evaluate("let $s := "+text+" return "+call, nil); !errors.Is(err, budget.ErrBytes) {
			t.Errorf("%s gives %v", call, err)
		}
	}
}
