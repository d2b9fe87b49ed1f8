package xslt_test

import (
	"encoding/json"
	"errors"
	"html"
	"reflect"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/xslt"
)

func TestFunctionsOfJSONAndXMLText(t *testing.T) {
	const fn = ` xmlns="http://www.w3.org/2005/xpath-functions"`
	fromXML := func(element, rest string) string { return `xml-to-json(parse-xml('<` + element + fn + rest + `'))` }
	for _, c := range [][2]string{
		{`parse-json(' {"a": [1e1, true, null, "\u00e9\ud83d\ude00"], "a": {"b": [2]}, "c": -0} ')`, `map{"a":[1.0e1,true(),(),"é😀"],"c":-0.0e0}`},
		{`parse-json('{"a":1,"a":2}', map{'duplicates': 'use-last'})`, `map{"a":2.0e0}`},
		{`parse-json('"\u0041\u000A\/\\\ud800"', map{'escape': true()})`, `"A\n/\\\uD800"`},
		{`parse-json('"\b\ud800\u0041"')`, "\"\uFFFD\uFFFDA\""},
		{`parse-json('"\u0000"', map{'fallback': function($s) { '(' || $s || ')' }})`, `"(\u0000)"`},
		{`parse-json(()), parse-json('null'), json-doc(())`, ``},
		{`json-doc('data.json')`, `map{"a":[1.0e0,2.0e0]}`},
		{`json-doc('none.json')`, "[FOUT1170]"},
		{`parse-json('[1,]')`, "[FOJS0001]"},
		{`parse-json('')`, "[FOJS0001]"},
		{`parse-json('{"a":1,"\u0061":2}', map{'duplicates': 'reject'})`, "[FOJS0003]"},
		{`parse-json('1', map{'duplicates': 'retain'})`, "[FOJS0005]"},
		{`parse-json('1', map{'escape': 'yes'})`, "[XPTY0004]"},

		{`json-to-xml('{"a":[1.50,false,null],"a":""}')`,
			`<map` + fn + `><array key="a"><number>1.50</number><boolean>false</boolean><null/></array><string key="a"/></map>`},
		{`json-to-xml('{"\t":"\n","\u0009":1}', map{'escape': true(), 'duplicates': 'use-first'})`,
			`<map` + fn + `><string key="\t" escaped-key="true" escaped="true">\n</string></map>`},
		{`json-to-xml('1', map{'validate': true()})`, "[FOJS0004]"},
		{`xml-to-json(json-to-xml('{"a": [1.50, "\\/\n", {}]}')) = '{"a":[1.5,"\\\/\n",{}]}'`, `true()`},
		{`xml-to-json(json-to-xml('{"a":[1]}'), map{'indent': true()})`, "\"{\n  \"\"a\"\": [\n    1\n  ]\n}\""},
		{fromXML("string", ` escaped="1">\u00e9</string>`), `"""\u00e9"""`},
		{fromXML("string", ` escaped="1">\x</string>`), "[FOJS0007]"},
		{fromXML("map", `><null key="a"/><null key="\u0061" escaped-key="true"/></map>`), "[FOJS0006]"},
		{fromXML("array", `>text</array>`), "[FOJS0006]"},
		{fromXML("number", `>INF</number>`), "[FOJS0006]"},

		{`parse-xml('<?xml version="1.0" encoding="UTF-16"?><a>é</a>')/a`, `<a>é</a>`},
		{`parse-xml('<a>')`, "[FODC0006]"},
		{`parse-xml('<!DOCTYPE a [<!ENTITY e SYSTEM "data.json">]><a>&e;</a>')`, "[FODC0006]"},
		{`parse-xml-fragment('<?xml encoding="UTF-8"?>a<b/>c')/node()`, "a\n<b/>\nc"},
		{`parse-xml-fragment('</fragment><fragment>')`, "[FODC0006]"},

		{`serialize((1, 2, /r))`, `"1 2<r/>"`},
		{`serialize(parse-xml('<a>é~</a>'), map{'encoding': 'US-ASCII', 'use-character-maps': map{'~': '&'}})`, `"<a>&#xe9;&</a>"`},
		{`serialize(parse-xml('<a>b</a>'), map{'cdata-section-elements': xs:QName('a')})`, `"<a><![CDATA[b]]></a>"`},
		{`serialize('a', doc('parameters.xml')/*)`, `"b"`},
		{`serialize(1, /r)`, "[XPTY0004]"},
		{`serialize(1, map{'method': 'yaml'})`, "[SEPM0016]"},
	} {
		expectOutput(t, `<xsl:output method="adaptive" omit-xml-declaration="yes"/>`, `<xsl:sequence select="`+html.EscapeString(c[0])+`"/>`, c[1])
	}
}

func TestFunctionsOfJSONAndXMLTextKeepToTheMemoryLimit(t *testing.T) {
	const many = `string-join(for $i in 1 to 100 return string(/r))`
	for expression, unit := range map[string]string{
		`parse-json('[' || ` + many + ` || '1]')`:                                                "[],",
		`json-to-xml('[' || ` + many + ` || '1]')`:                                               "1,",
		`parse-xml-fragment(` + many + `)`:                                                       "&lt;a/>",
		`serialize(fold-left(1 to 40, 1, function($a, $i) { [$a, $a] }), map{'method': 'json'})`: "",
	} {
		sheet, err := xslt.Compile([]byte(outputSheet("", `<xsl:value-of select="count(`+expression+`)"/>`)), xslt.CompileOptions{})
		if err != nil {
			t.Fatal(err)
		}
		_, err = sheet.Transform(t.Context(), new(strings.Builder), "<r>"+strings.Repeat(unit, 1000)+"</r>", xslt.Options{MaxBytes: 2 << 20})
		if !errors.Is(err, xslt.ErrMaxBytes) {
			t.Errorf("%s ends with the error %v", expression, err)
		}
	}
}

func TestSerializeGivesItsMemoryBack(t *testing.T) {
	const content = `<xsl:for-each select="(1 to 300) ! current()"><xsl:if test="serialize(., map{'indent': true()}) = ''">empty</xsl:if></xsl:for-each>`
	sheet, err := xslt.Compile([]byte(outputSheet("", content)), xslt.CompileOptions{})
	if err == nil {
		_, err = sheet.Transform(t.Context(), new(strings.Builder), "<r>"+strings.Repeat("<a/>", 1000)+"</r>", xslt.Options{MaxBytes: 1 << 20})
	}
	if err != nil {
		t.Error(err)
	}
}

// FuzzJSON checks that both ways from JSON to JSON keep what encoding/json reads in the text.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a\/":[1.5e300,-0,true,null,{}],"\u00e9":"\ud83d\ude00\n\"\\"}`, ` [ [ ] , "" ] `, `"\u007f\u2028"`, `{"a":`, `12`} {
		f.Add(seed)
	}
	sheet, err := xslt.Compile([]byte(outputSheet(`<xsl:output method="json"/><xsl:param name="text"/>`,
		`<xsl:variable name="options" select="map{'duplicates': 'reject'}"/>
		<xsl:sequence select="[parse-json($text, $options), parse-json(xml-to-json(json-to-xml($text, map{'escape': true()})))]"/>`)),
		xslt.CompileOptions{})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var (
			out  strings.Builder
			want any
			got  []any
		)
		_, err := sheet.Transform(t.Context(), &out, "<r/>", xslt.Options{Params: map[string]string{"text": text}})
		switch {
		case err != nil && strings.Contains(err.Error(), "internal error"):
			t.Fatal(err)
		case json.Unmarshal([]byte(text), &want) != nil:
			if err == nil && !strings.HasPrefix(text, "\uFEFF") {
				t.Errorf("%q is accepted", text)
			}
		case !xmlscan.IsText(text) || strings.Contains(out.String(), "\uFFFD") || err != nil && strings.Contains(err.Error(), "[FOJS0003]"):
			// XML lacks one of its characters, or it has a key twice.
		case err != nil || json.Unmarshal([]byte(out.String()), &got) != nil || !reflect.DeepEqual(got, []any{want, want}):
			t.Errorf("%q gives %s (error: %v)", text, out.String(), err)
		}
	})
}

func TestJSONIsRecognisedAfterAnyAmountOfWhiteSpace(t *testing.T) {
	space := strings.Repeat(" \r\n", 5000)
	for document, want := range map[string]bool{
		space + "{}": true, "\uFEFF" + space + "[]": true, "\xFF\xFE" + strings.Repeat(" \x00", 5000) + "[\x00]\x00": true,
		space + "<a/>": false, space: false, "": false,
	} {
		if got := xslt.IsJSON(document); got != want {
			t.Errorf("IsJSON is %v for the %d bytes that end in %q", got, len(document), document[max(0, len(document)-4):])
		}
	}
}
