package selector

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

func TestXPathNamesElementsInANamespace(t *testing.T) {
	m := &protocol.Message{Body: `<Invoice xmlns="urn:billing" xmlns:b="urn:basic"><b:Currency>EUR</b:Currency></Invoice>`}
	for path, want := range map[string]bool{
		"/*:Invoice[*:Currency = ''EUR'']": true, "/Q{urn:billing}Invoice/Q{urn:basic}*": true, "/Q{urn:basic}Invoice": false, "/Invoice": false,
	} {
		if compile(t, "XPATH '"+path+"'").Match(m) != want {
			t.Errorf("%s is not %v", path, want)
		}
	}
}

func TestXPathIsAConditionOnXMLAndFalseOnAnythingElse(t *testing.T) {
	const path = "XPATH '//order[price > 100][@to = ''NL'']'"
	s, negation := compile(t, path), compile(t, "NOT "+path)
	for body, want := range map[string]bool{
		`<order to="NL"><price>150</price></order>`:                                true,
		"\uFEFF<?xml version='1.0'?>\r\n<order to='NL'><price>101</price></order>": true,
		`<order to="NL"><price>50</price></order>`:                                 false,
		`<order to="NL"><price>150</price>`:                                        false,
		"":                                                                         false,
		"\x00\xff":                                                                 false,
	} {
		if m := (&protocol.Message{Body: body}); s.Match(m) != want || negation.Match(m) == want {
			t.Errorf("%q is not %v", body, want)
		}
	}
	if s.Cheap() {
		t.Error("XPATH is called cheap")
	}
	if _, err := Compile("a AND XPATH '//['", testBytes, testDepth); err == nil || !strings.Contains(err.Text, "character 13") {
		t.Errorf("got %v", err)
	}
}

func TestTheBodyIsParsedOncePerMatch(t *testing.T) {
	m, e := &protocol.Message{Body: "<a/>"}, evaluation{timeLimit: time.Hour}
	root := compile(t, "XPATH '/a'").root
	first := root.test(m, &e)
	m.Body = "<b/>"
	if first != yes || root.test(m, &e) != yes {
		t.Error("the second condition did not use the first one's tree")
	}
}

func TestAnXPathLimitIsAnErrorWhereItDecidesTheAnswer(t *testing.T) {
	m := &protocol.Message{Body: "<a>" + strings.Repeat("<a/>", 1000) + "</a>"}
	runaway := "XPATH '" + strings.Repeat("//*[count(. | ", 6) + "." + strings.Repeat(") > 0]", 6) + "'"
	for source, want := range map[string]struct{ matches, fails bool }{
		runaway:                          {fails: true},
		runaway + " IS NULL":             {fails: true},
		"NOT " + runaway:                 {fails: true},
		runaway + " OR JMSPriority = 0":  {fails: true},
		runaway + " OR JMSPriority = 4":  {matches: true},
		runaway + " AND JMSPriority = 0": {},
	} {
		matches, err := compile(t, source).evaluate(m, evaluation{timeLimit: 20 * time.Millisecond})
		if matches != want.matches || (err != nil) != want.fails || want.fails && !strings.Contains(err.Text, "limit of 20ms") {
			t.Errorf("%s: got %v, %v", source, matches, err)
		}
	}
}

func TestALimitOfTheParserIsAnError(t *testing.T) {
	doctype := `<!DOCTYPE a [<!ENTITY e0 "x">`
	for i := range 9 {
		doctype += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	if matches, err := compile(t, "XPATH '/a'").Evaluate(&protocol.Message{Body: doctype + "]><a>&e9;</a>"}); err == nil {
		t.Errorf("got %v", matches)
	}
}
