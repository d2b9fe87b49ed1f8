package xslt_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/xslt"
	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/tree"
)

// FuzzTransform checks that the engine never faults, and that what it calls
// well-formed is: the server puts that in an envelope unchecked.
func FuzzTransform(f *testing.F) {
	const document = `<!DOCTYPE r [<!ATTLIST a i ID #IMPLIED>]><r xmlns:p="urn:p" p:x="1"><a i="k">2<!--c--></a><p:b xmlns="urn:d"><c/>&lt;</p:b><?i d?></r>`
	for _, declarations := range []string{
		`<xsl:output indent="yes" cdata-section-elements="a"/><xsl:strip-space elements="*"/><xsl:template match="@*|node()"><xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy></xsl:template>`,
		`<xsl:output method="html"/>` + root(`<html><head/><a href="{r}"><xsl:copy-of select="//node()"/></a></html>`),
		`<xsl:namespace-alias stylesheet-prefix="p" result-prefix="#default"/>` + root(`<p:a q:b="1"><xsl:copy-of select="//namespace::*|//@*"/><xsl:attribute name="p:c" namespace="{r/a}"/><xsl:element name="q:{name(*)}" namespace=""/></p:a>`),
		`<xsl:key name="k" match="*[1]|@*" use="."/><xsl:template match="id('k')//text()|key('k',1)">x</xsl:template>`,
		root(`<a><xsl:for-each select="//*"><xsl:sort select="name()" lang="en"/><xsl:number level="multiple" count="*" format="(1.a)"/><xsl:comment>-<xsl:value-of select="."/></xsl:comment><xsl:processing-instruction name="i">?</xsl:processing-instruction></xsl:for-each></a>`),
		`<xsl:decimal-format name="d" digit="!"/>` + root(valueOf(`concat(format-number(-1.5, '!,!00.0E0%;(0)', 'd'), date:add('2024-01-31T00:00:00Z', 'P1MT1S'), date:format-date('2024', 'yy'))`)),
		`<func:function name="p:f"><xsl:param name="a"/><func:result><b><xsl:copy-of select="$a"/></b></func:result></func:function>` + root(`<xsl:copy-of select="exsl:node-set(p:f(str:tokenize('a b')))/*"/>`),
		`<xsl:attribute-set name="s"><xsl:attribute name="a">1</xsl:attribute></xsl:attribute-set>` + root(`<a xsl:use-attribute-sets="s" xsl:version="2"><xsl:z><xsl:fallback><xsl:copy-of select="document('')/*/*[1]"/></xsl:fallback></xsl:z></a>`),
		root(valueOf(`concat(str:replace(r, //c, 'x'), str:align('a', '...', 'center'), str:padding(3), substring(., 1.5, 2), dyn:evaluate('1'))`)),
	} {
		f.Add(stylesheet(declarations), document)
	}
	for _, declarations := range []string{
		`<xsl:mode on-no-match="shallow-copy"/><xsl:template match="*:b" as="item()*"><xsl:copy inherit-namespaces="no"><xsl:namespace name="p" select="name()"/><xsl:next-match/></xsl:copy></xsl:template>`,
		root(`<a><xsl:for-each-group select="//node()" group-by="name(), 1" composite="yes"><xsl:sort select="."/><xsl:try select="snapshot(current-group())"><xsl:catch>{$err:code}</xsl:catch></xsl:try></xsl:for-each-group></a>`),
		root(`<xsl:iterate select="//@*, [1]"><xsl:param name="m" select="map{}"/><xsl:on-completion select="$m?*"/><xsl:next-iteration><xsl:with-param name="m" select="map:put($m, position(), string-join(.))"/></xsl:next-iteration></xsl:iterate>`),
		`<xsl:function name="p:f" cache="yes"><xsl:param name="s"/><xsl:analyze-string select="$s" regex="(\d)"><xsl:matching-substring><b>{regex-group(1)}</b></xsl:matching-substring></xsl:analyze-string><xsl:on-empty select="0"/></xsl:function>` + root(`<a><xsl:copy-of select="//* ! p:f(.)"/></a>`),
	} {
		f.Add(version3(declarations), document)
	}
	f.Fuzz(func(t *testing.T, source, document string) {
		var out strings.Builder
		var result xslt.Result
		sheet, err := xslt.Compile([]byte(source), xslt.CompileOptions{})
		if err == nil {
			result, err = sheet.Transform(t.Context(), &out, document, xslt.Options{Embedded: true, MaxTime: time.Second, MaxBytes: 1 << 20, MaxDepth: 100})
		}
		if errors.Is(err, budget.ErrInternal) {
			t.Fatal(err)
		}
		if result.WellFormed {
			if _, err := tree.Parse(t.Context(), "<payload>"+out.String()+"</payload>"); err != nil {
				t.Fatalf("%v, in %s", err, &out)
			}
		}
	})
}

// FuzzCopy checks that copying a document, whole or node by node, keeps it.
func FuzzCopy(f *testing.F) {
	f.Add(`<!DOCTYPE r [<!ENTITY e "<b c='&#38;#9;'/>"><!ATTLIST r d NMTOKEN " x ">]><r xmlns="urn:d" xmlns:p="urn:p" p:a="&quot;&#10;">&e;<![CDATA[]]>]]&gt;&#13;<p:c xmlns=""><d/></p:c><!--c--><?i d?></r>`)
	f.Add("<r a='>\"' b = \"1\"><a></a>\r\n<b>é &amp; &#60;></b ></r>")
	var sheets []*xslt.Stylesheet
	for _, declarations := range []string{
		root(`<xsl:copy-of select="."/>`),
		root(`<xsl:variable name="v"><xsl:copy-of select="."/></xsl:variable><xsl:copy-of select="$v"/>`),
		`<xsl:template match="@*|node()"><xsl:copy><xsl:apply-templates select="@*|node()"/></xsl:copy></xsl:template>`,
	} {
		sheet, err := xslt.Compile([]byte(stylesheet(`<xsl:output method="xml"/>`+declarations)), xslt.CompileOptions{})
		if err != nil {
			f.Fatal(err)
		}
		sheets = append(sheets, sheet)
	}
	f.Fuzz(func(t *testing.T, document string) {
		original, err := tree.Parse(t.Context(), document)
		if err != nil {
			return
		}
		for i, sheet := range sheets {
			var out strings.Builder
			_, err := sheet.Transform(t.Context(), &out, document, xslt.Options{Embedded: true})
			if errors.Is(err, xslt.ErrLimit) {
				continue
			}
			copied, parseErr := tree.Parse(t.Context(), out.String())
			if err = errors.Join(err, parseErr); err != nil || outline(copied) != outline(original) {
				t.Fatalf("stylesheet %d gives %s (error: %v)", i, &out, err)
			}
		}
	})
}

func outline(n tree.Node) string {
	name := n.Name()
	s := "(" + name.Space + " " + name.Prefix + " " + name.Local
	if n.Kind() != tree.Element && n.Kind() != tree.Root {
		return s + "=" + n.Value() + ")"
	}
	for a := range n.Attributes() {
		s += "@" + outline(a)
	}
	for child := range n.Children() {
		s += outline(child)
	}
	return s + ")"
}
