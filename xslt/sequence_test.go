package xslt_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
)

func TestSequencesBecomeContent(t *testing.T) {
	expectAll(t, [][2]string{
		{root(`<a><xsl:sequence select="1, 'b'"/><xsl:sequence select="[3, [4]]"/>-<xsl:sequence select="5"/></a>`), `<a>1 b 3 4-5</a>`},
		{root(`<a b="{//@n}"><xsl:value-of select="//line" separator="+"/>|<xsl:value-of select="//text()"/></a>`), `<a b="2 10 3">pen+ink+nib|peninknib</a>`},
		{root(`<a><xsl:attribute name="b" separator=","><xsl:sequence select="1, 2"/>x<xsl:text>y</xsl:text></xsl:attribute></a>`), `<a b="1,2,xy"/>`},
		{root(`<xsl:comment select="1 to 3"/><xsl:processing-instruction name="i" select="' x'"/>`), `<!--1 2 3--><?i x?>`},
		{root(`{{{ map{'k': 1}?k (: } :) }}}{}<a xsl:expand-text="no">{1}</a>`), `{1}<a>{1}</a>`},
		{root(`<a xsl:version="1.0" b="{//@n}"><xsl:value-of select="//line"/></a>`), `<a b="2">pen</a>`},
		{root(`<xsl:fork><xsl:sequence select="1"/><xsl:sequence><b/></xsl:sequence></xsl:fork>`), `1<b/>`},
		{root(`<xsl:variable name="m" as="map(*)"><xsl:map><xsl:for-each select="//line"><xsl:map-entry key="string()" select="@n"/></xsl:for-each></xsl:map></xsl:variable>{$m?ink}`), `10`},
	})
}

func TestVariablesHoldTreesOrSequences(t *testing.T) {
	variable := func(as, content, use string) string {
		return root(`<xsl:variable name="v" ` + as + `>` + content + `</xsl:variable>` + use)
	}
	expectAll(t, [][2]string{
		{variable(``, `<a>1</a><a>2</a>`, `{sum($v/a), $v instance of document-node()}`), `3 true`},
		{variable(`as="element()*"`, `<a><b/></a><c/>`, `{count($v), count($v/..), name(root($v/b))}`), `2 0 a`},
		{variable(`as="attribute()"`, `<xsl:attribute name="x">1</xsl:attribute>`, `<a><xsl:sequence select="$v"/></a>`), `<a x="1"/>`},
		{variable(`as="xs:integer+"`, `<xsl:text>4</xsl:text><xsl:sequence select="//@n"/>`, `{max($v), count($v)}`), `10 4`},
		{variable(`as="node()*"`, `<xsl:sequence select="*"/><xsl:copy-of select="*"/>`, `{$v[1] is *, $v[2] is *}`), `true false`},
		{variable(`as="text()"`, `<xsl:value-of select="()"/>`, `{count($v)}`), `1`},
		{variable(`xml:base="http://h/d/"`, `<a xml:base="e" xml:id=" i "/>`, `{base-uri(id('i', $v))}`), `http://h/d/e`},
		{variable(`select="snapshot(//line[2])"`, ``, `{name($v/..), count($v/../*), count(copy-of($v)/..)}`), `order 1 0`},
		{variable(`select="1"`, ``, `<xsl:variable name="v" select="$v + 1"/>{$v}`), `2`},
	})
}

func TestNamespacesOfConstructedElements(t *testing.T) {
	expectAll(t, [][2]string{
		{root(`<a><xsl:namespace name="n" select="'urn:n'"/></a>`), `<a xmlns:n="urn:n"/>`},
		{root(`<xsl:element name="p:a"><xsl:namespace name="p">urn:n</xsl:namespace></xsl:element>`), `<p_0:a xmlns:p="urn:n" xmlns:p_0="urn:p"/>`},
		{root(`<xsl:variable name="v"><a xmlns:n="urn:n"/></xsl:variable><xsl:copy-of select="$v" copy-namespaces="no"/>`), `<a/>`},
		{root(`<xsl:variable name="v"><a xmlns:n="urn:n" xsl:inherit-namespaces="no"><xsl:element name="b"/></a></xsl:variable>{in-scope-prefixes($v/a/b)}`), `xml`},
		{root(`<a xmlns:n="urn:n"><b><xsl:attribute name="n:c" namespace="urn:o"/><xsl:attribute name="d" namespace="urn:p"/></b></a>`),
			`<a xmlns:n="urn:n"><b xmlns:ns0="urn:o" xmlns:p="urn:p" ns0:c="" p:d=""/></a>`},
		{root(`<xsl:for-each select="1, 2"><a xmlns:n="urn:n"><b/><b><c xmlns:n="urn:o"/></b><xsl:element name="n:d" namespace="urn:o"><b/></xsl:element></a></xsl:for-each>`),
			strings.Repeat(`<a xmlns:n="urn:n"><b/><b><c xmlns:n="urn:o"/></b><n:d xmlns:n="urn:o"><b xmlns:n="urn:n"/></n:d></a>`, 2)},
		{`<xsl:namespace-alias stylesheet-prefix="p" result-prefix="xsl"/>` + root(`<p:if/>`), `<xsl:if xmlns:xsl="http://www.w3.org/1999/XSL/Transform"/>`},
	})
}

func TestConditionalContent(t *testing.T) {
	list := func(items string) string {
		return root(`<xsl:on-non-empty>[</xsl:on-non-empty><xsl:sequence select="` + items + `"/><xsl:on-non-empty>]</xsl:on-non-empty><xsl:on-empty>none</xsl:on-empty>`)
	}
	expectAll(t, [][2]string{
		{list("1, 2"), `[1 2]`}, {list("'', ''"), `none`},
		{root(`<xsl:where-populated><a x="1"/><b>2</b><xsl:comment/></xsl:where-populated>`), `<b>2</b>`},
	})
}

func TestOutputEscapingIsDisabledOnlyOnTheWayToTheResult(t *testing.T) {
	const raw = `<xsl:text disable-output-escaping="yes">&amp;lt;</xsl:text>`
	expectAll(t, [][2]string{
		{root(`<xsl:try>` + raw + `<xsl:catch/></xsl:try>`), `&lt;`},
		{root(`<xsl:variable name="v">` + raw + `</xsl:variable><xsl:copy-of select="$v"/>`), `&amp;lt;`},
	})
}

func TestOnlyXSLT3DropsTheWhiteSpaceThatADTDMakesIgnorable(t *testing.T) {
	const document = `<!DOCTYPE r [<!ELEMENT r (m)><!ELEMENT m (#PCDATA)>]><r> <m> </m> </r>`
	count := root(valueOf("count(//text())"))
	expect(t, count, document, "3")
	if got, err := transform(t, version3(count), document, xslt.Options{Embedded: true}); got != "1" {
		t.Errorf("%s text nodes are left (error: %v)", got, err)
	}
}
