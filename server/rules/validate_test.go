package rules_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/rules"
)

func TestValidate(t *testing.T) {
	report := func(content string) string {
		return `<s:schematron-output xmlns:s="http://purl.oclc.org/dsdl/svrl"><s:fired-rule context="a"/>` + content + `</s:schematron-output>`
	}
	failure := func(attributes, text string) string {
		return `<s:failed-assert test="@n" ` + attributes + `><s:text>` + text + `</s:text></s:failed-assert>`
	}
	d := newDirectory(t)
	for _, c := range []struct{ content, body, want string }{
		{report(""), "<a/>", ""},
		{"<failed-assert/>", "<a/>", ""},
		{report(`<s:successful-report test="a"/>`), "<a/>", ""},
		{report(failure(`flag="warning"`, "w") + failure(`role="WARN"`, "w") + failure(`severity="info"`, "w")), "<a/>", ""},
		{report(failure(`id="R-1" flag="fatal" location="/a[1]"`, " An order\n needs a number. ")), "<a/>",
			"the body fails 1 assertion: [R-1] An order needs a number. (at /a[1])"},
		{report(failure(`flag="warning"`, "w") + failure(`id="R-2"`, "[R-2] x") + failure(`flag="fatal" role="warning"`, "")), "<a/>",
			"the body fails 2 assertions: [R-2] x; the test @n is false"},
		{report(strings.Repeat(failure("", "x"), 7)), "<a/>", "the body fails 7 assertions: x; x; x; x; x; and 2 more"},
		{report("") + report(failure("", "second")), "<a/>", "the body fails 1 assertion: second"},
		{report(failure("", strings.Repeat("é", 150)+"middle"+strings.Repeat("ü", 150))), "<a/>",
			"the body fails 1 assertion: " + strings.Repeat("é", 150) + "…" + strings.Repeat("ü", 150)},
		{report(failure("", `<xsl:text disable-output-escaping="yes">&lt;/b></xsl:text>`)), "<a/>",
			"the rule's Schematron report cannot be read: line 1: </b> does not match <s:text>"},
		{`<xsl:message terminate="yes">no price</xsl:message>`, "<a/>", "r.xsl:1: the stylesheet stopped with the message: no price"},
		{report(""), "{}", "the body:1: text outside the root element"},
	} {
		d.write("r.xsl", stylesheet(`<xsl:template match="/">`+c.content+`</xsl:template>`))
		m := protocol.Message{Body: c.body}
		err := d.load("r").Validate(t.Context(), &m, rules.Limits{})
		if (err == nil) != (c.want == "") || err != nil && (err.Code != protocol.RuleFailed || !strings.HasPrefix(err.Text, c.want)) {
			t.Errorf("%s gives the error %v, want %q", c.content, err, c.want)
		}
		if m.Body != c.body || m.ContentType != "" {
			t.Errorf("the message became %q as %s", m.Body, m.ContentType)
		}
	}
}

func TestAReportCountsUnderEveryMethodThatWritesMarkup(t *testing.T) {
	d := newDirectory(t)
	for _, method := range []string{"xml", "xhtml", "html", "adaptive"} {
		d.write("r.xsl", `<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"><xsl:output method="`+method+`"/>
<xsl:template match="/"><schematron-output xmlns="http://purl.oclc.org/dsdl/svrl"><failed-assert test="@n"/></schematron-output></xsl:template>
</xsl:stylesheet>`)
		err := d.load("r").Validate(t.Context(), &protocol.Message{Body: "<a/>"}, rules.Limits{})
		if want := "the body fails 1 assertion: the test @n is false"; err == nil || err.Text != want {
			t.Errorf("the method %s gives the error %v, want %q", method, err, want)
		}
	}
}

func TestAnErrorThatQuotesALargeBodyFitsInAHeader(t *testing.T) {
	d := newDirectory(t)
	d.write("r.xsl", says(`<xsl:message terminate="yes"><xsl:value-of select="."/></xsl:message>`))
	rule, m := d.load("r"), protocol.Message{Body: "<a>first" + strings.Repeat("é", 100_000) + "last</a>"}
	for _, err := range []*protocol.Error{rule.Validate(t.Context(), &m, rules.Limits{}), rule.Apply(t.Context(), &m, nil, rules.Limits{})} {
		if err == nil || len(err.Text) > 4100 || !strings.Contains(err.Text, "message: firsté") || !strings.HasSuffix(err.Text, "élast") {
			t.Errorf("the error is %.200v", err)
		}
	}
}
