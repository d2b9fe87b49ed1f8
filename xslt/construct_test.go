package xslt_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
)

func TestMakingNodes(t *testing.T) {
	const document = `<r xmlns:s="urn:s" a="1" s:b="2"><s:e xmlns="urn:d">t<f xmlns=""/></s:e><!--c--><?i d?></r>`
	for _, c := range [][2]string{
		{`<a b="{{{r/@a}}} {'}'}"/>`, `<a b="{1} }"/>`},
		{`<a b="1" c="2"><xsl:attribute name="b">3</xsl:attribute></a>`, `<a b="3" c="2"/>`},
		{`<a>t<xsl:attribute name="late">1</xsl:attribute></a>`, `<a>t</a>`},
		{`<xsl:element name="{name(r)}2"><xsl:attribute name="xml:lang">n<b>l</b></xsl:attribute></xsl:element>`, `<r2 xml:lang="nl"/>`},
		{`<xsl:comment>a--b-</xsl:comment>`, `<!--a- -b- -->`},
		{`<xsl:processing-instruction name="{'t'}">a?>b</xsl:processing-instruction>`, `<?t a? >b?>`},
		{`<xsl:copy-of select="."/>`, document},
		{`<xsl:copy-of select="r/*/*"/><xsl:copy-of select="1 div 4"/>`, `<f xmlns:s="urn:s"/>0.25`},
		{`<xsl:for-each select="r | r/node()"><xsl:copy>x</xsl:copy></xsl:for-each>`,
			`<r xmlns:s="urn:s">x</r><s:e xmlns:s="urn:s" xmlns="urn:d">x</s:e><!--c--><?i d?>`},
		{`<a><xsl:copy-of select="r/@*"/></a><b><xsl:copy-of select="r/namespace::*"/></b>`, `<a xmlns:s="urn:s" a="1" s:b="2"/><b xmlns:s="urn:s"/>`},

		{`<p:a xmlns:u="urn:u"><q:b/><p:c/></p:a>`, `<p:a xmlns:u="urn:u" xmlns:p="urn:p"><q:b xmlns:q="urn:q"/><p:c/></p:a>`},
		{`<a xmlns:u="urn:u" xsl:exclude-result-prefixes="u" xsl:unknown="1"/>`, `<a/>`},
		{`<a xmlns="urn:d"><xsl:element name="b"/><xsl:element name="c" namespace=""/><xsl:copy-of select="r/*/*"/></a>`,
			`<a xmlns="urn:d"><b/><c xmlns=""/><f xmlns:s="urn:s" xmlns=""/></a>`},
		{`<a xmlns="urn:d"><p:b xmlns=""/></a>`, `<a xmlns="urn:d"><p:b xmlns="" xmlns:p="urn:p"/></a>`},
		{`<xsl:element name="z:a" namespace="{'urn:z'}"/><xsl:element name="z:a" namespace=""/>`, `<z:a xmlns:z="urn:z"/><a/>`},
		{`<a xmlns="urn:d"><xsl:attribute name="b">1</xsl:attribute><xsl:attribute name="b" namespace="urn:d">2</xsl:attribute></a>`,
			`<a xmlns="urn:d" xmlns:ns0="urn:d" b="1" ns0:b="2"/>`},
		{`<p:a><xsl:attribute name="p:b" namespace="urn:other">1</xsl:attribute></p:a>`, `<p:a xmlns:p="urn:p" xmlns:ns0="urn:other" ns0:b="1"/>`},
	} {
		expect(t, root(c[0]), document, c[1])
	}
}

func TestAttributeSetsGiveWayInOrder(t *testing.T) {
	set := func(head, attributes string) string {
		s := `<xsl:attribute-set ` + head + `>`
		for _, name := range attributes[1:] {
			s += `<xsl:attribute name="` + string(name) + `">` + attributes[:1] + `</xsl:attribute>`
		}
		return s + `</xsl:attribute-set>`
	}
	sets := set(`name="base"`, "1abcde") + set(`name="s" use-attribute-sets="base"`, "2bcde") + set(`name="s"`, "3cde")
	expect(t, sets+root(`<x xsl:use-attribute-sets="s" d="4" e="4"><xsl:attribute name="e">5</xsl:attribute></x>`), "<r/>", `<x a="1" b="2" c="3" d="4" e="5"/>`)
	expect(t, sets+`<xsl:template match="r"><xsl:copy use-attribute-sets="s base"/></xsl:template>`, "<r/>", `<r a="1" b="1" c="1" d="1" e="1"/>`)
}

func TestAnAliasLetsAStylesheetWriteAStylesheet(t *testing.T) {
	expect(t, `<xsl:namespace-alias xmlns:out="urn:out" stylesheet-prefix="out" result-prefix="xsl"/>`+
		root(`<a xmlns:out="urn:out"><out:if test="{name(*)}"/></a>`), "<r/>",
		`<a xmlns:out="http://www.w3.org/1999/XSL/Transform"><out:if test="r"/></a>`)
}

func TestASimplifiedStylesheet(t *testing.T) {
	got, err := transform(t, `<total xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">`+valueOf(`sum(//a)`)+`</total>`,
		"<r><a>1</a><a>2</a></r>", xslt.Options{Embedded: true})
	if err != nil || got != "<total>3</total>" {
		t.Errorf("got %s (error: %v)", got, err)
	}
}

func TestWhatIsUnknownFailsOnlyWhenReachedInForwardsCompatibleMode(t *testing.T) {
	expect(t, root(`<a xsl:version="2.0"><xsl:sequence><xsl:fallback>1</xsl:fallback><xsl:fallback>2</xsl:fallback></xsl:sequence>`+
		`<xsl:value-of select="3" separator=","/><xsl:if test="false()"><xsl:next-match/>`+valueOf(`for $x in a return f($x)`)+`</xsl:if></a>`+
		`<p:e xsl:extension-element-prefixes="p">no<xsl:fallback>4</xsl:fallback></p:e><xsl:fallback>no</xsl:fallback>`), "<r/>", "<a>123</a>4")
}

func TestALaterVersionMayRelyOnOtherProcessorsLeniency(t *testing.T) {
	source := strings.Replace(stylesheet(`<xsl:param name="v" select="1"/><xsl:template match="r[. = $v]" as="text()">`+
		`<xsl:variable name="w" select="1"/><xsl:variable name="w" select="$w + 1"/>`+valueOf("$w")+`</xsl:template>`), "1.0", "1.1", 1)
	if got, err := transform(t, source, "<r>1</r>", xslt.Options{Embedded: true}); err != nil || got != "2" {
		t.Errorf("got %s (error: %v)", got, err)
	}
}
