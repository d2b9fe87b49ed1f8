package selector

import (
	"regexp"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"pgregory.net/rapid"
)

const testBytes, testDepth = 16 << 10, 100

func sample() *protocol.Message {
	m := &protocol.Message{MessageID: "abc", Timestamp: 1700000000000, DeliveryCount: 2, CorrelationID: "ID:abc", Group: "g"}
	for _, h := range [][3]string{
		{"n", "int", "5"}, {"n", "int", "6"}, {"big", "long", "9007199254740993"}, {"f", "float", "1.1"},
		{"d", "double", "1.1"}, {"nan", "double", "NaN"}, {"s", "string", "o'clock"}, {"digits", "string", "10"},
		{"ok", "boolean", "true"}, {"u", "", "10"}, {"nine", "", " 9.0 "}, {"word", "", "ten"}, {"flag", "", "TRUE"},
		{"empty", "", ""}, {"order-id", "", "A-17"}, {"größe", "", "50%_é"}, {"type", "", "order"}, {"xpath", "", "1"},
		{"huge", "", "9223372036854775808"}, {"inf", "", "Infinity"}, {"zeros", "", "010"},
	} {
		m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: h[0], Type: h[1], Value: h[2]})
	}
	return m
}

func compile(t testing.TB, source string) *Selector {
	t.Helper()
	s, err := Compile(source, testBytes, testDepth)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return s
}

var sourcesByResult = map[truth][]string{
	yes: {
		"n = 5", "n >= 5 and n < 10", "n > 4.5", "n + 2 * 2 = 9", "-n < -4", "n--1 = 6", "+n = 5", "n / 2 = 2", "n / 2.0 = 2.5",
		"n % 3 = 2", "5.5 % 2 = 1.5", "10 - 2 - 3 = n", "n / 0.0 > 1e308", "n BETWEEN 5 AND 5", "n NOT BETWEEN 6 AND gone",
		"n = 5 OR n = 1 AND s = 'x'", "NOT n = 1", "(n = 5) = TRUE", "n\n=\t5",
		"0x1F = 31", "0x1e+1 = 31", "017 = 15", "0b11 = 3", "1_000L = 1000", "7. = 7", ".5 = 5e-1", "2D = 2", "0x1p-1 = .5",
		"0xFFFFFFFFFFFFFFFF = -1", "-9223372036854775808 < 0", "9223372036854775807 + 1 < 0", "2000000 * 2000000 > 0",
		"big <> 9007199254740992", "big = 9007199254740992.0", "f = 1.1f", "f <> 1.1", "d = 1.1", "16777217 = 16777216f",
		"16777216f + 1 = 16777216f", "nan <> nan",
		"s = 'o''clock'", "s IN ('a', 'o''clock')", "s NOT IN ('a')", "s LIKE 'o_c%k'", "empty = ''", "empty LIKE '%'",
		"größe LIKE '%!%!__' ESCAPE '!'", `"order-id" = 'A-17'`, "xpath = 1",
		"ok", "flag", "ok = TRUE", "flag <> false", "flag = ok", "u > 9", "u = 10.0", "u = '10'", "u > nine", "u = digits",
		"u * nine = 90", "huge > 9e18", "zeros = 10",
		"gone IS NULL", "empty IS NOT NULL", "gone = 1 OR TRUE",
		"JMSPriority = 4", "JMSTimestamp > 1600000000 * 1000", "JMSXDeliveryCount = 2", "JMSDeliveryMode = 'PERSISTENT'",
		"JMSXGroupID = 'g'", "JMSType = 'order'", "JMSMessageID = 'abc'", "'ID:abc' = JMSMessageID", "JMSMessageID IN ('ID:abc')",
		"JMSMessageID LIKE 'ID:%'", "JMSMessageID LIKE 'a%'", "JMSMessageID = JMSCorrelationID",
		"n\f=\f5", "n /* five */ = 5", "n -- 1 = 6", "JMSDeliveryMode = 2 OR JMSDeliveryMode = 'PERSISTENT'", `"JMSXState" IS NULL`,
	},
	no: {
		"n = 6", "s = 'O''CLOCK'", "s = 5", "s <> 5", "n <> '5'", "digits > 9", "word > 9", "word <> 9", "inf > 9", "ok = 1",
		"word = TRUE", "word <> TRUE", "n IN ('5')", "n LIKE '5'", "s LIKE 'o.*'", "nan = nan", "nan >= 0", "s > digits",
		"gone = 1 AND FALSE", "n BETWEEN 6 AND gone", "JMSMessageID <> 'ID:abc'", "JMSCorrelationID = 'abc'",
		"1 = 'a'", "n NOT IN ('a')", "ok NOT IN ('a')",
	},
	unknown: {
		"gone = 1", "N = 5", "gone <> 1", "gone + 1 > 0", "gone IN ('a')", "gone NOT LIKE 'a'", "gone", "word", "n",
		"gone = 1 AND TRUE", "gone = 1 OR FALSE", "n / 0 = 1", "n % 0 = 1", "s + 1 = 1", "n BETWEEN 1 AND gone",
	},
}

func TestConditionsAreTrueFalseOrUnknown(t *testing.T) {
	m := sample()
	for want, sources := range sourcesByResult {
		for _, source := range sources {
			s := compile(t, source)
			plain, negated := s.Match(m), compile(t, "NOT ("+source+")").Match(m)
			if plain != (want == yes) || negated != (want == no) {
				t.Errorf("%s matches: %v; its negation: %v", source, plain, negated)
			}
			if n := testing.AllocsPerRun(2, func() { s.Match(m) }); n != 0 {
				t.Errorf("%s allocates %v times", source, n)
			}
		}
	}
}

func TestStandardHeadersThatAreSetOrAbsent(t *testing.T) {
	m := &protocol.Message{
		Priority: protocol.Some(0), DeliveryMode: protocol.NonPersistent,
		XHeaders: []protocol.XHeader{{Name: "type", Value: "a"}, {Name: "JMSType", Value: "b"}},
	}
	for _, source := range []string{
		" ", "JMSPriority = 0", "JMSDeliveryMode = 'NON_PERSISTENT'", "JMSCorrelationID IS NULL", "JMSXGroupID IS NULL", "JMSType = 'b'",
	} {
		if !compile(t, source).Match(m) {
			t.Errorf("%q does not match", source)
		}
	}
}

func TestAnErrorSaysWhereAndWhy(t *testing.T) {
	for source, want := range map[string]string{
		"n =":                               "character 4 of the selector: expected a name or a value, found the end",
		"é = 'open":                         "character 5 of the selector: the quote ' is never closed",
		"(n = 1":                            `expected ")"`,
		"n == 1":                            "== is written =",
		"n != 1":                            "!= is written <>",
		"n = 1 m":                           `expected an operator or the end, found "m"`,
		"1 < n < 3":                         "expected an operator or the end",
		`s = "NL"`:                          "single quotes",
		"n = NULL":                          "IS NULL",
		"n + 1":                             "expected a condition, found a number",
		"ok AND 'a'":                        "expected a condition, found a string",
		"s > 'a'":                           "expected a number, found a string",
		"-TRUE = 1":                         "expected a number, found a condition",
		"JMSPriority LIKE '4'":              "expected a string, found a number",
		"'s' IN ('a')":                      "expected a name, found a string",
		"'s' LIKE 'a'":                      "expected a name, found a string",
		"1 IS NULL":                         "expected a name, found a number",
		"n IN (1)":                          "a string in single quotes",
		"n IN ()":                           "a string in single quotes",
		"n NOT NULL":                        "BETWEEN, IN or LIKE",
		"s LIKE 'a' ESCAPE 'ab'":            "one character",
		"s LIKE 'a!' ESCAPE '!'":            "ends with its escape",
		"n = 9223372036854775808":           "does not fit a long",
		"n = 09":                            "octal",
		"n = 1e999":                         "out of range",
		"n = 12abc":                         "not a number",
		"n = 1_":                            "not a number",
		"a.b = 1":                           "double quotes if it has a dot",
		"a. = 1":                            "unexpected '.'",
		"TRUE = 0":                          "a condition is compared with a number, so no message can match",
		"FALSE = 0":                         "no message can match",
		"n = 1 AND JMSDeliveryMode = 2":     "character 11 of the selector: a string is compared with a number",
		"JMSPriority = '4' OR s + s = 'aa'": "character 1 of the selector: a number is compared with a string",
		"n = 5 -- five\nAND ok":             "a comment is written",
		"n = 5 /* five":                     "never closed",
		"[n = 5":                            "never closed",
		"p.user_id = 'ann'":                 "no AMQP field",
		"XQUERY '/a'":                       "write the condition with XPATH",
		"p.creation_time < UTC()":           "UTC() is not supported",
		"UPPER(s) = 'A'":                    `no function "UPPER"`,
		"between = 1":                       "expected a name",
	} {
		_, err := Compile(source, testBytes, testDepth)
		if err == nil || err.Code != protocol.BadSelector || !strings.Contains(err.Text, want) {
			t.Errorf("%s: got %v, want %s", source, err, want)
		}
	}
}

func TestLimitsAdmitWhatIsWithinThem(t *testing.T) {
	for name, build := range map[string]func(extra int) string{
		"bytes":       func(n int) string { return "a" + strings.Repeat(" ", testBytes-1+n) },
		"parentheses": func(n int) string { return strings.Repeat("(", testDepth+n) + "a" + strings.Repeat(")", testDepth+n) },
		"negations":   func(n int) string { return strings.Repeat("NOT ", testDepth+n) + "a" },
		"signs":       func(n int) string { return strings.Repeat("-", testDepth+n) + "a = 1" },
	} {
		compile(t, build(0))
		if _, err := Compile(build(1), testBytes, testDepth); err == nil || err.Code != protocol.TooLarge {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if !compile(t, strings.Repeat("n = 1 OR ", 1500)+"n = 5").Match(sample()) {
		t.Error("a long chain does not match")
	}
}

func TestCheapExcludesWhatCanBeSlow(t *testing.T) {
	for source, want := range map[string]bool{
		"a = 1 AND b LIKE 'x_%y%'":                   true,
		"b LIKE '%x_y%'":                             false,
		strings.Repeat("a = 1 OR ", 100) + "a":       false,
		strings.Repeat("a LIKE '%x%' OR ", 20) + "a": false,
	} {
		if got := compile(t, source).Cheap(); got != want {
			t.Errorf("%.30s: Cheap is %v", source, got)
		}
	}
}

func TestLikeAgreesWithARegularExpression(t *testing.T) {
	translate := strings.NewReplacer("%", ".*", "_", ".")
	rapid.Check(t, func(t *rapid.T) {
		// A long stretch of both makes runs span several words of the search's state.
		long := strings.Repeat("ab", rapid.SampledFrom([]int{0, 0, 31, 32, 300}).Draw(t, "long"))
		for range 30 {
			source := strings.ReplaceAll(rapid.StringMatching("[aéL%%_]{0,7}").Draw(t, "pattern"), "L", long)
			s := strings.ReplaceAll(rapid.StringMatching("[aéL\n]{0,7}").Draw(t, "value"), "L", long)
			p, _ := compilePattern(source, noEscape)
			if want := regexp.MustCompile("(?s)^" + translate.Replace(source) + "$").MatchString(s); p.matches(s) != want {
				t.Fatalf("%q LIKE %q is not %v", s, source, want)
			}
		}
	})
}

func TestLikeDoesNotBacktrack(t *testing.T) {
	m := &protocol.Message{XHeaders: []protocol.XHeader{{Name: "h", Value: strings.Repeat("a", 20000)}}}
	for _, run := range []string{strings.Repeat("%a", 4000), "%" + strings.Repeat("a_", 4000)} {
		if compile(t, "h LIKE '"+run+"b%'").Match(m) || !compile(t, "h LIKE '"+run+"a%'").Match(m) {
			t.Errorf("%.10s… is matched wrongly", run)
		}
	}
}

func FuzzSelector(f *testing.F) {
	for _, sources := range [][]string{sourcesByResult[yes], sourcesByResult[no], sourcesByResult[unknown]} {
		for _, source := range sources {
			f.Add(source, "1e3")
		}
	}
	f.Fuzz(func(t *testing.T, source, header string) {
		s, err := Compile(source, testBytes, testDepth)
		if err != nil || strings.TrimSpace(source) == "" {
			return
		}
		m := sample()
		m.XHeaders = append([]protocol.XHeader{{Name: "u", Value: header}}, m.XHeaders...)
		doubled, err := Compile("NOT NOT ("+source+")", 2*testBytes, 2*testDepth)
		if err != nil || doubled.Match(m) != s.Match(m) {
			t.Fatalf("%q differs from its double negation: %v", source, err)
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	s, m := compile(b, "u > 9 AND s IN ('a', 'o''clock') AND JMSPriority = 4"), sample()
	for b.Loop() {
		s.Match(m)
	}
}
