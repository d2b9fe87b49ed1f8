package selector

import (
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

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
	m, b := &protocol.Message{Body: "<a/>"}, body{limit: time.Hour}
	defer b.release()
	root := compile(t, "XPATH '/a'").root
	first := root.test(m, &b)
	m.Body = "<b/>"
	if first != yes || root.test(m, &b) != yes {
		t.Error("the second condition did not use the first one's tree")
	}
}

func TestARunawayXPathIsUnknown(t *testing.T) {
	m, b := &protocol.Message{Body: "<a>" + strings.Repeat("<a/>", 1000) + "</a>"}, body{limit: 20 * time.Millisecond}
	defer b.release()
	source := "XPATH '" + strings.Repeat("//*[count(. | ", 6) + "." + strings.Repeat(") > 0]", 6) + "'"
	if got := compile(t, source).root.test(m, &b); got != unknown {
		t.Errorf("got %v", got)
	}
}
