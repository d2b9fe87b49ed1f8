package xslt_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
)

// outputSheet returns an XSLT 3.0 stylesheet with declarations, and with content for the root.
func outputSheet(declarations, content string) string {
	return `<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" exclude-result-prefixes="#all"
		xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:err="http://www.w3.org/2005/xqt-errors">` +
		declarations + `<xsl:template match="/">` + content + `</xsl:template></xsl:stylesheet>`
}

// expectOutput compares the output with want, or looks for an error code if want is one in brackets.
func expectOutput(t *testing.T, declarations, content, want string) {
	t.Helper()
	var out strings.Builder
	sheet, err := xslt.Compile([]byte(outputSheet(declarations, content)), xslt.CompileOptions{Name: "main.xsl", Load: outputFiles})
	if err == nil {
		_, err = sheet.Transform(t.Context(), &out, "<r/>", xslt.Options{Load: outputFiles})
	}
	if err != nil && (len(want) != len("[SEPM0004]") || !strings.Contains(err.Error(), want)) || err == nil && out.String() != want {
		t.Errorf("%s %s\n got %q (error: %v)\nwant %q", declarations, content, out.String(), err, want)
	}
}

func outputFiles(name string) ([]byte, error) {
	text, found := map[string]string{
		"low.xsl": outputSheet(`<xsl:output method="text" indent="no"/><xsl:output method="html"/>`, ""),
		"parameters.xml": `<serialization-parameters xmlns="http://www.w3.org/2010/xslt-xquery-serialization"><method value="text"/>
			<use-character-maps><character-map character="a" map-string="b"/></use-character-maps></serialization-parameters>`,
		"data.json": "\uFEFF{\"a\": [1, 2]}",
	}[name]
	if !found {
		return nil, errors.New("no such file")
	}
	return []byte(text), nil
}

func TestSerializationParameters(t *testing.T) {
	const (
		bare  = `omit-xml-declaration="yes" `
		html  = `method="html" indent="no" `
		xhtml = bare + `method="xhtml" indent="no" `
		x     = ` xmlns="http://www.w3.org/1999/xhtml"`
	)
	for _, c := range [][3]string{
		{``, `<a/>`, `<?xml version="1.0" encoding="UTF-8"?><a/>`},
		{`indent="true" doctype-system="s"`, `<a><b/></a>`, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!DOCTYPE a SYSTEM \"s\">\n<a>\n  <b/>\n</a>\n"},
		{bare + `indent="1" suppress-indentation="b"`, `<a><b><c><d/></c></b></a>`, "<a>\n  <b><c><d/></c></b>\n</a>\n"},
		{bare, `<a b="&quot;&#10;&#x85;">&#13;&#x7F;£&#x2028;€&amp;</a>`, `<a b="&#34;&#xA;&#x85;">&#xD;&#x7f;£&#x2028;€&amp;</a>`},
		{bare + `byte-order-mark="yes"`, `<a/>`, "\uFEFF<a/>"},
		{`method="text" encoding="UTF-16" byte-order-mark="no"`, `a`, "\x00a"},
		{`method="text" encoding="UTF-16LE" byte-order-mark="yes"`, `a`, "\xff\xfea\x00"},
		{bare + `normalization-form="NFC"`, `<a b="e&#x301;">e<xsl:value-of select="'&#x301;'"/></a>`, `<a b="é">é</a>`},
		{`method="text" normalization-form="NFKD"`, `ﬁé`, "fie\u0301"},
		{`version="1.1" undeclare-prefixes="yes"`, `<p:a xmlns:p="u" xsl:inherit-namespaces="no"><xsl:element name="b"/></p:a>`,
			`<?xml version="1.1" encoding="UTF-8"?><p:a xmlns:p="u"><b xmlns:p=""/></p:a>`},
		{bare + `build-tree="no" item-separator="|"`, `<xsl:sequence select="1, [2, 3]"/><a/>`, `1|2|3|<a/>`},

		{`indent="no"`, `<html><br/>&#160;</html>`, `<!DOCTYPE HTML><html><br>&nbsp;</html>`},
		{html + `html-version="4.01"`, `<html><input checked="checked" title="&lt;&amp;{{x}}"/></html>`, `<html><input checked title="<&{x}"></html>`},
		{html, `<a href="e&#x301; b" src="é"/>`, `<a href="%C3%A9 b" src="é"></a>`},
		{html + `escape-uri-attributes="no" include-content-type="no"`, `<head><link href="é"/></head>`, `<head><link href="é"></head>`},
		{html, `<head><meta charset="old"/></head>`, `<head><meta http-equiv="Content-Type" content="text/html; charset=UTF-8"></head>`},
		{html, `<p><s:svg xmlns:s="http://www.w3.org/2000/svg"><s:g/><b/></s:svg></p>`, `<p><svg xmlns="http://www.w3.org/2000/svg"><g/><b xmlns=""></b></svg></p>`},
		{`method="html"`, `<main><p><b>a</b><i>b</i></p><pre><div/></pre></main>`, "<main>\n  <p><b>a</b><i>b</i></p>\n  <pre><div></div></pre>\n</main>\n"},
		{bare + `indent="no"`, `<html` + x + `><br/><p/><script>&lt;</script></html>`, `<html` + x + `><br /><p></p><script>&lt;</script></html>`},
		{xhtml + `html-version="5"`, `<h:html xmlns:h="http://www.w3.org/1999/xhtml"><h:head/></h:html>`,
			`<!DOCTYPE html><html` + x + `><head><meta http-equiv="Content-Type" content="text/html; charset=UTF-8" /></head></html>`},

		{`method="json"`, `<xsl:sequence select="map{'a': [1.5, 1e6, (), true(), 'x/&quot;&#10;', /r], 1: map{}}"/>`,
			`{"a":[1.5,1000000,null,true,"x\/\"\n","<r\/>"],"1":{}}`},
		{`method="json" indent="yes" encoding="US-ASCII"`, `<xsl:sequence select="map{'é': ['😀', []]}"/>`,
			"{\n  \"\\u00E9\": [\n    \"\\uD83D\\uDE00\",\n    []\n  ]\n}\n"},
		{`method="json" json-node-output-method="text"`, `<a>b</a>`, `"b"`},
		{`method="json" allow-duplicate-names="yes"`, `<xsl:sequence select="map{1: 1, '1': 2}"/>`, `{"1":1,"1":2}`},
		{`method="json"`, ``, `null`},
		{bare + `method="adaptive" item-separator=" "`,
			`<xsl:sequence select="1, 1e2, 'a&quot;', false(), xs:date('2030-01-02'), map{1: (2, 3)}, [()], true#0, /r"/><xsl:attribute name="a">b</xsl:attribute>`,
			`1 1.0e2 "a""" false() xs:date("2030-01-02") map{1:(2,3)} [()] fn:true#0 <r/> a="b"`},
		{`parameter-document="parameters.xml" method="xml"`, `<a>ab</a>`, `bb`},

		{`standalone="yes"`, `<a/><b/>`, "[SEPM0004]"},
		{`doctype-system="s"`, `text`, "[SEPM0004]"},
		{bare + `standalone="no"`, `<a/>`, "[SEPM0009]"},
		{`undeclare-prefixes="yes"`, `<a/>`, "[SEPM0010]"},
		{`encoding="klingon"`, `<a/>`, "[SESU0007]"},
		{`normalization-form="NFX"`, `<a/>`, "[SESU0011]"},
		{html + `version="7"`, `<a/>`, "[SESU0013]"},
		{`encoding="US-ASCII"`, `<xsl:comment>é</xsl:comment>`, "[SERE0008]"},
		{html + `version="4.0"`, `<a>&#x80;</a>`, "[SERE0014]"},
		{html, `<xsl:processing-instruction name="a">&gt;</xsl:processing-instruction>`, "[SERE0015]"},
		{`method="json"`, `<xsl:sequence select="0e0 div 0"/>`, "[SERE0020]"},
		{`method="json"`, `<xsl:sequence select="true#0"/>`, "[SERE0021]"},
		{`method="json"`, `<xsl:sequence select="map{1: 1, '1': 2}"/>`, "[SERE0022]"},
		{`method="json"`, `<xsl:sequence select="1, 2"/>`, "[SERE0023]"},
		{`build-tree="no"`, `<xsl:sequence select="map{}"/>`, "[SENR0001]"},
		{`method="yaml"`, `<a/>`, "[XTSE1570]"},
		{`indent="YES"`, `<a/>`, "[XTSE0020]"},
	} {
		expectOutput(t, `<xsl:output `+c[0]+`/>`, c[1], c[2])
	}
}

func TestOutputDeclarationsAreMerged(t *testing.T) {
	expectOutput(t, `<xsl:output indent="yes"/><xsl:output indent="no"/>`, ``, "[XTSE1560]")
	expectOutput(t, `<xsl:import href="low.xsl"/>`, ``, "[XTSE1560]")
	expectOutput(t, `<xsl:import href="low.xsl"/><xsl:output method="xml" omit-xml-declaration="yes" cdata-section-elements="a"/>
		<xsl:output omit-xml-declaration="true" cdata-section-elements="b"/>`, `<a>1</a><b>2</b>`, `<a><![CDATA[1]]></a><b><![CDATA[2]]></b>`)
}

func TestCharacterMaps(t *testing.T) {
	const maps = `<xsl:character-map name="m" use-character-maps="n"><xsl:output-character character="«" string="&lt;%"/></xsl:character-map>
		<xsl:character-map name="n"><xsl:output-character character="«" string="no"/><xsl:output-character character="§" string='"'/></xsl:character-map>`
	expectOutput(t, maps+`<xsl:output omit-xml-declaration="yes" use-character-maps="m" cdata-section-elements="c"/>`,
		`<a b="§'">«&lt;<c>«</c><xsl:comment>«</xsl:comment></a>`, `<a b='"&#39;'><%&lt;<c><![CDATA[«]]></c><!--«--></a>`)
	expectOutput(t, maps+`<xsl:character-map name="n"/>`, ``, "[XTSE1580]")
	expectOutput(t, `<xsl:output use-character-maps="m"/>`, ``, "[XTSE1590]")
	expectOutput(t, `<xsl:character-map name="m" use-character-maps="m"/>`, ``, "[XTSE1600]")
}

func TestResultDocument(t *testing.T) {
	const formats = `<xsl:output method="text"/><xsl:output name="j" method="json"/>`
	for content, want := range map[string]string{
		`<xsl:result-document><a>b</a></xsl:result-document>`:                                             `b`,
		`<xsl:result-document format="{'j'}"><xsl:sequence select="[1]"/></xsl:result-document>`:          `[1]`,
		`<xsl:result-document href="" method="xml" omit-xml-declaration="{1}"><a/></xsl:result-document>`: `<a/>`,
		`<xsl:result-document indent="{2}"/>`:                                                             "[XTDE0030]",
		`<xsl:result-document media-type="{'a/b&#10;c: d'}"/>`:                                            "[XTDE0030]",
		`<xsl:result-document format="k"/>`:                                                               "[XTDE1460]",
		`<xsl:variable name="v"><xsl:result-document/></xsl:variable><xsl:value-of select="$v"/>`:         "[XTDE1480]",
		`a<xsl:result-document/>`:                                                                         "[XTDE1490]",
		`<xsl:result-document/>a`:                                                                         "[XTDE1490]",
		`<xsl:result-document/><xsl:result-document/>`:                                                    "[XTDE1490]",
	} {
		expectOutput(t, formats, content, want)
	}
	_, err := xslt.Compile([]byte(outputSheet("", `<xsl:result-document href="{name()}.xml"/>`)), xslt.CompileOptions{})
	if err == nil || !strings.Contains(err.Error(), "writes no file") {
		t.Errorf("a secondary result compiles with the error %v", err)
	}
}
