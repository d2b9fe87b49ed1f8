package rules_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/rules"
)

func TestAJSONBodyIsParsed(t *testing.T) {
	const (
		wrap    = `<xsl:output method="json"/><xsl:template match="."><xsl:sequence select="[.]"/></xsl:template>`
		initial = `<xsl:output method="json"/><xsl:template name="xsl:initial-template"><xsl:sequence select="?a"/></xsl:template>`
		forXML  = `<xsl:template match="/"><report/></xsl:template>`
	)
	d := newDirectory(t)
	for _, c := range []struct{ version, declarations, body, contentType, want, failure string }{
		{"3.0", wrap, `{"a": [1, null]}`, "", `[{"a":[1,null]}]`, ""},
		{"2.0", wrap, "\uFEFF\r\n [\"é\"]\r\n", "application/x-www-form-urlencoded", `[["é"]]`, ""},
		{"3.0", wrap, "\xff\xfe[\x00]\x00", "", `[[]]`, ""},
		{"3.0", wrap, `"a"`, "Application/Problem+JSON; charset=utf-8", `["a"]`, ""},
		{"3.0", wrap, `<a/>`, "application/json", `["<a\/>"]`, ""},
		{"3.0", initial, `{"a": 1}`, "", `1`, ""},
		{"3.0", wrap, `7`, "text/plain", "", "the body:1: text outside the root element"},
		{"3.0", wrap, "[1,\n]", "", "", "the body:2: faulty JSON: invalid character ']'"},
		{"3.0", wrap, "[\"\xe9\"]", "", "", "the body: the JSON text is not UTF-8"},
		{"3.0", wrap, strings.Repeat("[", 20_000), "", "", "the body:1: faulty JSON: invalid character '[' exceeded max depth"},
		{"3.0", forXML, `{}`, "", "", "the body: it is JSON, and the stylesheet has neither a template"},
		{"1.0", forXML, `{}`, "application/json", "", "the body:1: text outside the root element"},
	} {
		d.write("r.xsl", `<xsl:stylesheet version="`+c.version+`" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">`+c.declarations+`</xsl:stylesheet>`)
		m := protocol.Message{Body: c.body, ContentType: c.contentType}
		switch err := d.load("r").Apply(t.Context(), &m, nil, rules.Limits{}); {
		case c.failure != "":
			if err == nil || !strings.HasPrefix(err.Text, c.failure) {
				t.Errorf("%.40q gives the error %v, want %q", c.body, err, c.failure)
			}
		case err != nil || m.Body != c.want || m.ContentType != "application/json" || m.BodyKind != protocol.BodyText:
			t.Errorf("%q gives %q as %s (error: %v), want %q", c.body, m.Body, m.ContentType, err, c.want)
		}
	}
}

func TestTheExampleRulesThatConvert(t *testing.T) {
	d := newDirectory(t)
	convert := func(rule, body, contentType string) string {
		t.Helper()
		d.write(rule+".xsl", example(t, "rules/"+rule+".xsl"))
		m, err := d.apply(rule, body)
		if err != nil || m.ContentType != contentType {
			t.Fatalf("%s gives %s (error: %v), want %s", rule, m.ContentType, err, contentType)
		}
		if _, err := d.apply(rule, `{"other": 1}`); err == nil {
			t.Errorf("%s accepts JSON that holds no orders", rule)
		}
		if _, err := d.apply(rule, `<other/>`); err == nil {
			t.Errorf("%s accepts XML that holds no orders", rule)
		}
		return m.Body
	}
	asXML, asJSON := example(t, "orders/three.xml"), example(t, "orders/three.json")

	var got, want any
	d.must(json.Unmarshal([]byte(convert("orders-to-json", asXML, "application/json")), &got))
	d.must(json.Unmarshal([]byte(asJSON), &want))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the JSON is %v, want %v", got, want)
	}

	unindented := strings.NewReplacer("\n", "", "  ", "").Replace(asXML)
	if got := convert("json-to-orders", asJSON, "application/xml"); got != unindented {
		t.Errorf("the XML is %s, want %s", got, unindented)
	}

	const header = "itemNumber,description,quantity,price\r\n"
	for body, rows := range map[string]string{
		asXML: "1207,Pear crate,12,18.50\r\n311,Fig basket,2,7.25\r\n4020,Lime sack,40,11.00\r\n",
		`{"orders": [{"itemNumber": "7", "description": "Plums, \"ripe\"", "quantity": 2000000}]}`: "7,\"Plums, \"\"ripe\"\"\",2000000,\r\n",
	} {
		if got := convert("orders-to-csv", body, "text/csv"); got != header+rows {
			t.Errorf("the CSV is %q, want %q", got, header+rows)
		}
	}
}
