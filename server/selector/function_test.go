package selector

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

func TestFunctions(t *testing.T) {
	wantMatches(t, sample(), true,
		"REGEX('cl.ck', s)", "regex('(?i)^O', s)", `REGEX('^\d$', n)`, `REGEX('^1\.1$', f)`, "REGEX('true', ok)", "NOT REGEX('a', gone)",
		"REGEX('^ID:a', JMSMessageID)", "REGEX('^abc', JMSMessageID)", `NOT REGEX('[\[&]|\Q[[\E', s)`, "REGEX IS NULL AND split IS NULL",
		"REPLACE('1,2/3', '[,/]', ';') = '1;2;3'", `REPLACE("order-id", '(\w)-(?<n>\d+)', '${n}\$$10') = '17$A0'`,
		"REPLACE(zeros, '^0*', '') = '10'", "REPLACE(gone, 'a', 'b') IS NULL", "REPLACE('ab', 'a(x)?', '$1') LIKE 'b'",
		"INLIST(MAKELIST(1, 5), n)", "inList(makeList(gone, word), 'ten')", "NOT INLIST(MAKELIST('a'), gone)", "NOT INLIST(MAKELIST(gone), 'a')",
		`INLIST(SPLIT('nine , ten', '\s*,\s*'), word)`, `INLIST(SPLIT("order-id", '-'), '17')`, "INLIST(SPLIT('a,b,c', ',', 2), 'b,c')",
		"INLIST(SPLIT(',a', ','), '')", "INLIST(SPLIT('a,', ',', -1), '')", "INLIST(SPLIT(empty, ','), '')")
	wantMatches(t, sample(), false,
		"REGEX('^clock', s)", "INLIST(MAKELIST('5'), n)", "INLIST(SPLIT('5,6', ','), n)", "INLIST(SPLIT('a,,', ','), '')",
		"INLIST(SPLIT(gone, ','), 'a')", "NOT INLIST(SPLIT(gone, ','), 'a')")
}

func TestAFunctionThatCannotBeObeyedIsRefused(t *testing.T) {
	for source, want := range map[string]string{
		"REGEX(s, 'a')":        "a regular expression in single quotes",
		"REGEX('a')":           `expected ","`,
		`REGEX('(a)\1', s)`:    "back references",
		"REGEX('a(?=b)', s)":   "lookaround",
		"REGEX('[a-z&&b]', s)": "another class or &&",
		"REGEX('[a[b]]', s)":   "another class or &&",
		"REGEX('(?i)[à-ÿ]" + strings.Repeat(`\pL`, 16) + "', s)": `16 \p classes`,
		"REGEX('(?U)a', s)":                                           "the flag U",
		`REGEX('(?i)[a-\x{10000}]', s)`:                               "below U+0800",
		"REGEX('(abc){900}', s)":                                      "2000 elements",
		"REPLACE(s, 'a*', 'b') = 'c'":                                 "matches an empty string",
		"REPLACE(s, 'a', '$1') = 'c'":                                 "no such group",
		"REPLACE(s, 'a', '$') = 'c'":                                  "a lone $",
		"REPLACE(s, 'a', 'b')":                                        "expected a condition",
		"INLIST('1,2', '1')":                                          "MAKELIST or SPLIT",
		"INLIST(SPLIT(s, ',', n), 'a')":                               "a whole number",
		"SPLIT(s, ',') IS NULL":                                       "first argument of INLIST",
		strings.Repeat("REGEX('abcdefghijklmnop', s) OR ", 65) + "ok": "1024 bytes",
	} {
		if _, err := Compile(source, testBytes, testDepth); err == nil || err.Code != protocol.BadSelector || !strings.Contains(err.Text, want) {
			t.Errorf("%.60s: got %v, want %s", source, err, want)
		}
	}
}

func TestARegularExpressionIsNotCheapAndReadsNoBody(t *testing.T) {
	for _, source := range []string{"REGEX('a', s)", "REPLACE(s, 'a', 'b') = 'c'", "INLIST(SPLIT(s, ','), 'a')"} {
		if s := compile(t, source); s.Cheap() || s.ReadsBody() {
			t.Errorf("%s: Cheap is %v, and ReadsBody is %v", source, s.Cheap(), s.ReadsBody())
		}
	}
}

func TestALimitOfARegularExpressionIsAnErrorWhereItDecidesTheAnswer(t *testing.T) {
	m := &protocol.Message{XHeaders: []protocol.XHeader{{Name: "h", Value: strings.Repeat("a", 60_000)}}}
	const many = "REPLACE(h, 'a', 'b')"
	grown := "REPLACE(h, '.+', '" + strings.Repeat("$0", 20) + "')"
	for source, want := range map[string]string{
		many + " = 'b'": "steps", many + " IS NULL": "steps", "NOT REGEX('b', " + many + ")": "steps", "NOT INLIST(SPLIT(h, 'a'), 'b')": "steps",
		"NOT INLIST(MAKELIST(" + many + "), 'b')": "steps", "NOT INLIST(MAKELIST('b'), " + many + ")": "steps", grown + " <> 'b'": "1048576 bytes",
	} {
		if matched, err := compile(t, source).Evaluate(m); matched || err == nil || err.Code != protocol.TooLarge || !strings.Contains(err.Text, want) {
			t.Errorf("%.60s: got %v, %v", source, matched, err)
		}
	}
	wantMatches(t, m, true, many+" = 'b' OR h IS NOT NULL", "NOT REGEX('(a*)*b', h)")
}

func BenchmarkCompileTheCostliestRegularExpressions(b *testing.B) {
	for name, expression := range map[string]string{
		"letters": strings.Repeat(`\pL`, maxLargeClasses), "ranges": "(?i)[" + strings.Repeat("A-\u07ff", maxLargeClasses) + "]", "repeats": `^\pL{990}\pN{990}$`,
		"letters in a class": "[" + strings.Repeat(`\pL`, maxLargeClasses) + "]",
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				compile(b, "REGEX('"+expression+"', s)")
			}
		})
	}
}
