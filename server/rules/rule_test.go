package rules_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/rules"
)

func TestOutputIsDeliveredAsAPayloadWouldBe(t *testing.T) {
	const asXML, asText = protocol.BodyXML, protocol.BodyText
	raw := func(s string) string {
		return `<xsl:text disable-output-escaping="yes"><![CDATA[` + s + `]]></xsl:text>`
	}
	d := newDirectory(t)
	for _, c := range []struct {
		output, content, body string
		kind                  protocol.BodyKind
		contentType           string
	}{
		{`encoding="ISO-8859-1" doctype-system="a.dtd"`, "<a>é€</a>", "<a>é€</a>", asXML, "application/xml"},
		{`media-type="image/svg+xml"`, "<a/>and<b/>", "<a/>and<b/>", asXML, "image/svg+xml"},
		{`method="text" media-type="text/csv"`, "<a>3 &lt; 9</a>", "3 < 9", asText, "text/csv"},
		{"", "<html><br/></html>", "<html><br></html>", asText, "text/html"},
		{"", "3 &lt; 9<xsl:comment>c</xsl:comment>", "3 < 9", asText, "text/plain"},
		{"", "", "", asText, "text/plain"},
		{"", raw("<a/>"), "<a/>", asXML, "application/xml"},
		{"", "<a>" + raw("</payload>") + "</a>", "<a></payload></a>", asText, "application/xml"},
		{"", raw("<p:a/>"), "<p:a/>", asText, "application/xml"},
		{"", raw(`<?xml version="1.0"?>`) + "<a/>", `<?xml version="1.0"?><a/>`, asText, "application/xml"},
		{"", `<xsl:copy-of select="."/>`, "<a><?x:y?></a>", asText, "application/xml"},
	} {
		d.write("r.xsl", stylesheet(`<xsl:output `+c.output+`/><xsl:template match="/">`+c.content+`</xsl:template>`))
		m, err := d.apply("r", "<a><?x:y?></a>")
		if err != nil || m.Body != c.body || m.BodyKind != c.kind || m.ContentType != c.contentType {
			t.Errorf("%s gives %q of kind %d as %s (error: %v), want %q of kind %d as %s",
				c.content, m.Body, m.BodyKind, m.ContentType, err, c.body, c.kind, c.contentType)
		}
	}
}

func TestAFailureNamesItsCauseAndLeavesTheMessage(t *testing.T) {
	twice := strings.Repeat(`<xsl:call-template name="t"><xsl:with-param name="n" select="$n + 1"/></xsl:call-template>`, 2)
	d := newDirectory(t)
	for _, c := range []struct {
		content, body string
		limits        rules.Limits
		want          string
	}{
		{twice, "<a/>", rules.Limits{Depth: 50}, "r.xsl:1: calls are nested deeper than the limit of 50 (rule-depth)"},
		{`<xsl:if test="$n &lt; 99">` + twice + `</xsl:if>`, "<a/>", rules.Limits{Time: time.Millisecond}, "limit of 1ms (rule-time)"},
		{`words<xsl:if test="$n &lt; 99">` + twice + `</xsl:if>`, "<a/>", rules.Limits{Bytes: 100_000}, "limit of 100000 bytes (rule-bytes)"},
		{`<xsl:message terminate="yes">no price</xsl:message>`, "<a/>", rules.Limits{}, "r.xsl:1: the stylesheet stopped with the message: no price"},
		{"", "two crates", rules.Limits{}, "the body:1: text outside the root element"},
		{"", "<a>\n</b>", rules.Limits{}, "the body:2: </b> does not match <a>"},
	} {
		d.write("r.xsl", stylesheet(`<xsl:template match="/" name="t"><xsl:param name="n" select="0"/>`+c.content+`</xsl:template>`))
		m := protocol.Message{Body: c.body, ContentType: "text/x-order"}
		err := d.load("r").Apply(t.Context(), &m, nil, c.limits)
		if err == nil || err.Code != protocol.RuleFailed || !strings.Contains(err.Text, c.want) {
			t.Errorf("the error is %v, want %q", err, c.want)
		}
		if m.Body != c.body || m.ContentType != "text/x-order" {
			t.Errorf("the message became %q as %s", m.Body, m.ContentType)
		}
	}
}

func TestTheExampleRules(t *testing.T) {
	ten, itemNumber := example(t, "orders/ten.xml"), regexp.MustCompile(`<itemNumber>(.*?)<`)
	d := newDirectory(t)
	for _, c := range []struct {
		rule, body string
		params     []protocol.Param
		want       string
	}{
		{"sortinvoice", ten, nil, "87 145 311 678 960 1207 2754 3318 4020 5102"},
		{"sortinvoice", example(t, "orders/three.xml"), nil, "311 1207 4020"},
		{"sortinvoice", "<invoice><orders><order><itemNumber>B</itemNumber></order><order><itemNumber>A</itemNumber></order></orders></invoice>", nil, "A B"},
		{"bigorders", ten, nil, "1207 4020 960 3318 678"},
		{"bigorders", ten, []protocol.Param{{Name: "min", Value: "40"}}, "4020 3318"},
	} {
		d.write(c.rule+".xsl", example(t, "rules/"+c.rule+".xsl"))
		m := protocol.Message{Body: c.body}
		err := d.load(c.rule).Apply(t.Context(), &m, c.params, rules.Limits{})
		var got []string
		for _, match := range itemNumber.FindAllStringSubmatch(m.Body, -1) {
			got = append(got, match[1])
		}
		if err != nil || !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s gives the items %v (error: %v), want %s", c.rule, got, err, c.want)
		}
	}
}
