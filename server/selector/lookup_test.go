package selector

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

func isNamed(s *Selector, m *protocol.Message) bool {
	return slices.ContainsFunc(s.Lookups(), func(l Lookup) bool {
		key, ok := l.Headers.Key(m)
		return ok && slices.Contains(l.Keys, key)
	})
}

func TestEqualitiesHaveLookups(t *testing.T) {
	for source, want := range map[string]int{
		"JMSCorrelationID = 'a'": 1, "'ID:a' = JMSMessageID": 1, "JMSType = 'a'": 1, "n = -7": 1, "n = 2.5": 1, "urgent": 1,
		"urgent = FALSE": 1, "n IN ('a', 'b')": 1, "n = 1 OR n = 2": 1, "n = 1 OR s = 'a'": 2, "n > 3 AND (s = 'a' AND t = 'b')": 1,
		"JMSReplyTo = 'a'": 1, "JMSDestination IN ('a')": 1, "AMQGroupID = 'a'": 1, "convert_string_expressions:s = 'a' AND n = 1": 1,
		"n = 1 AND XPATH '/a'": 1, "(a = 1 AND b = 2) OR (b = 3 AND a = 4)": 1,

		"": 0, "n > 1": 0, "n <> 1": 0, "NOT n = 1": 0, "n = s": 0, "n + 1 = 2": 0, "n = 1 OR s > 2": 0, "JMSXDeliveryCount = 1": 0,
		"JMSRedelivered": 0, "JMSRedelivered = FALSE": 0, "JMSExpiration = 0": 0, "AMQSize = 5": 0, "JMS_WOMP_DeadReason = 'a'": 0,
		"n NOT IN ('a')": 0, "n = 1e18": 0, "a = 1 OR b = 1 OR c = 1 OR d = 1 OR e = 1": 0,
	} {
		if got := len(compile(t, source).Lookups()); got != want {
			t.Errorf("%q has %d lookups, want %d", source, got, want)
		}
	}
}

func TestALookupTellsNeighbouringValuesApart(t *testing.T) {
	for _, c := range [][3]string{
		{"n = 1700000000001", "1700000000001", "1700000000002"},
		{"n = 9007199254740995", "9007199254740995", "9007199254740997"},
		{"n = '202612251628100000001'", "202612251628100000001", "202612251628100000002"},
		{"kind = 'job' AND n = 7", "7", "8"},
	} {
		for i, value := range c[1:] {
			m := &protocol.Message{XHeaders: []protocol.XHeader{{Name: "kind", Value: "job"}, {Name: "n", Value: value}}}
			if got := isNamed(compile(t, c[0]), m); got != (i == 0) {
				t.Errorf("that the lookups of %q name the value %s is %t", c[0], value, got)
			}
		}
	}
}

func TestTheLookupsNameEveryMessageThatMatches(t *testing.T) {
	numbers := []string{
		"0", "-0.0", "7", "7.0", "1.1", "-1", "16777216", "16777217", "9007199254740992", "9007199254740993",
		"9223372036854775807", "-9223372036854775808", "9223372036854775808.0", "1e30",
	}
	texts := append([]string{"a", "ID:a", "ID:ID:a", "true", "TRUE ", "false", " 7", "007", "70e-1", "9223372036854775808"}, numbers...)
	literals := append([]string{"TRUE", "FALSE", "1.1f", "7f", "16777216f"}, numbers...)
	for _, text := range texts {
		literals = append(literals, "'"+text+"'")
	}
	var messages []*protocol.Message
	for _, text := range texts {
		for _, typeName := range []string{"", "string", "boolean", "long", "float", "double"} {
			headers := []protocol.XHeader{{Name: "a", Type: typeName, Value: text}, {Name: "type", Value: texts[len(messages)%len(texts)]}}
			messages = append(messages, &protocol.Message{MessageID: text, CorrelationID: text, ReplyTo: "queue://" + text, XHeaders: headers})
		}
	}
	names := []string{"a", "JMSType", "JMSCorrelationID", "JMSMessageID", "JMSReplyTo", "AMQUserID", "p.message_id"}
	var sources []string
	for _, name := range names {
		for _, literal := range literals {
			if _, err := Compile(name+" = "+literal, testBytes, testDepth); err == nil {
				sources = append(sources, name+" = "+literal)
			}
		}
		for _, text := range texts {
			sources = append(sources, fmt.Sprintf("%s IN ('%s', 'b')", name, text))
		}
	}
	sources = append(sources, "a", "a > 1", "NOT a = 7", "absent = 1")
	random := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		pick := func() string { return sources[random.IntN(len(sources))] }
		sources = append(sources, "("+pick()+[]string{" AND ", " OR ", " OR "}[random.IntN(3)]+pick()+")")
	}
	for _, source := range sources[:len(sources)/2] {
		sources = append(sources, "convert_string_expressions:"+source)
	}
	matches := 0
	for _, source := range sources {
		s := compile(t, source)
		for _, m := range messages {
			if s.Lookups() != nil && s.Match(m) {
				matches++
				if !isNamed(s, m) {
					t.Fatalf("%q matches %+v, which its lookups do not name", source, m)
				}
			}
		}
	}
	if matches < 1000 {
		t.Errorf("only %d pairs match", matches)
	}
}

// The broker compiles a selector under its lock, so a short operand must not be multiplied by a long list.
func TestTheWorkOfFindingLookupsIsBoundedByTheSelectorsLength(t *testing.T) {
	values := make([]string, maxLookupKeys)
	for i := range values {
		values[i] = fmt.Sprintf("'%d'", i)
	}
	list := "n IN (" + strings.Join(values, ",") + ")"
	m := &protocol.Message{XHeaders: []protocol.XHeader{{Name: "n", Value: "7"}, {Name: "b", Value: "true"}}}
	for name, source := range map[string]string{
		"a chain":   list + strings.Repeat(" AND b", 2400),
		"a nest":    strings.Repeat("(", 90) + list + strings.Repeat(" AND b AND b)", 90),
		"a product": list + strings.Repeat(" AND ((b OR c)"+strings.Repeat(" AND (b OR c)", 7)+")", 100),
	} {
		var s *Selector
		allocations := testing.AllocsPerRun(1, func() { s, _ = Compile(source, 16<<10, 100) })
		if s == nil || !s.Match(m) || !isNamed(s, m) {
			t.Errorf("%s does not compile to lookups that name a message which it matches", name)
		}
		if limit := 2*len(source) + 4*maxLookupKeys; int(allocations) > limit {
			t.Errorf("%s of %d bytes takes %.0f allocations, want at most %d", name, len(source), allocations, limit)
		}
	}
}
