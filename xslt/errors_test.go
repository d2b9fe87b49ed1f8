package xslt_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
)

// In these tests the faulty element is the one that starts a line.
func expectErrorAtLine2(t *testing.T, source string, err error, file, part string) {
	t.Helper()
	located, ok := errors.AsType[*xslt.Error](err)
	if !ok || located.File != file || located.Line != 2 || !strings.Contains(located.Err.Error(), part) {
		t.Errorf("%s\nthe error is %v, want %q at %s:2", source, err, part, file)
	}
}

func TestWhatDoesNotCompile(t *testing.T) {
	for _, c := range [][2]string{
		{"\n<a></b>", "</b> does not match <a>"},
		{"\n<a/>", "must be in a namespace"},
		{"\n<xsl:tempate/>", `did you mean "template"`},
		{"\n<xsl:template/>", `"match" or "name"`},
		{"\n<xsl:template name='a' mode='m'/>", `needs a "match"`},
		{"\n<xsl:template match='a' priority='high'/>", "must be a number"},
		{"\n<xsl:template match='a/..'/>", "only the child and attribute axes"},
		{"<xsl:param name='v'/>\n<xsl:template match='a[$v]'/>", "cannot refer to a variable"},
		{"<xsl:param name='v'/>\n<xsl:key name='k' match='a' use='$v'/>", "cannot refer to a variable"},
		{"<xsl:template name='a'/>\n<xsl:template name='a'/>", "already defined at main.xsl:1"},
		{"<xsl:param name='a'/>\n<xsl:variable name='a'/>", "already defined at main.xsl:1"},
		{"\n<xsl:variable name='a' select='$b'/><xsl:variable name='b' select='$a'/>", "in terms of itself"},
		{"\n<xsl:attribute-set name='a' use-attribute-sets='a'/>", "uses itself"},
		{"<xsl:decimal-format/>\n<xsl:decimal-format NaN='?'/>", "other values"},
		{"\n<xsl:decimal-format digit='ab'/>", "one character"},
		{"\n<xsl:output method='json'/>", "xml, html or text"},
		{"\n<xsl:namespace-alias stylesheet-prefix='z' result-prefix='p'/>", "not declared"},
		{"<xsl:output/>\n<xsl:import href='a.xsl'/>", "must come before"},
		{"\n<xsl:include href='a.xsl'/>", "no file may be read"},
		{root("\n<xsl:value-of/>"), `needs the attribute "select"`},
		{root("\n<xsl:value-of selct='a'/>"), `did you mean "select"`},
		{root("\n<xsl:value-of select='a'>b</xsl:value-of>"), "cannot hold text"},
		{root("\n" + valueOf("a[1")), `expected "]"`},
		{root("\n" + valueOf("z:a")), `prefix "z" is not declared`},
		{root("\n" + valueOf("substring('a')")), "takes 2 to 3 arguments"},
		{root("<xsl:variable name='price'/>\n" + valueOf("$prize")), `did you mean "price"`},
		{root("\n<xsl:for-each select='1'/>"), "a node-set is needed"},
		{root("\n<a b='{c'/>"), `no closing "}"`},
		{root("\n<a b='}'/>"), `must be written "}}"`},
		{root("\n<a xsl:use-attribute-sets='s'/>"), "unknown attribute set"},
		{root("\n<a xsl:exclude-result-prefixes='z'/>"), "not declared"},
		{root("\n<xsl:call-template name='t'/>"), "unknown template"},
		{root("\n<xsl:sequence/>"), "not an instruction of XSLT 1.0"},
		{root("\n<xsl:when test='a'/>"), "belongs in xsl:choose"},
		{root("\n<xsl:template name='t'/>"), "belongs at the top level"},
		{root("<a/>\n<xsl:param name='a'/>"), "first in xsl:template"},
		{root("\n<xsl:choose/>"), "at least one xsl:when"},
		{root("<xsl:choose><xsl:otherwise/>\n<xsl:when test='a'/></xsl:choose>"), "cannot follow"},
		{root("\n<xsl:variable name='a' select='1'>2</xsl:variable>"), "must be empty"},
		{root("<xsl:param name='a'/><b>\n<xsl:variable name='a'/></b>"), "already defined in this template"},
		{root("\n<xsl:text><a/></xsl:text>"), "only text"},
		{root("\n<xsl:attribute name='xmlns'/>"), "cannot make the name"},
		{root("\n<xsl:processing-instruction name='XML'/>"), "cannot make the name"},
		{root("<xsl:for-each select='a'>\n<xsl:sort order='up'/></xsl:for-each>"), "ascending or descending"},
		{root("\n<func:result/>"), "belongs in func:function"},
	} {
		_, err := xslt.Compile([]byte(stylesheet(c[0])), xslt.CompileOptions{Name: "main.xsl"})
		expectErrorAtLine2(t, c[0], err, "main.xsl", c[1])
	}
}

func TestWhatFailsWhenItRuns(t *testing.T) {
	call := root(valueOf("p:f()"))
	for _, c := range [][2]string{
		{root("\n<xsl:element name='{r}'/>"), `cannot make the name "a b"`},
		{root("\n<xsl:element name='z:{name(r)}'/>"), `prefix "z" is not declared`},
		{root("<xsl:variable name='v'><a/></xsl:variable>\n" + valueOf("$v/a")), "exsl:node-set() converts one"},
		{root("<xsl:for-each select='r'>\n<xsl:apply-imports/></xsl:for-each>"), "needs a current template rule"},
		{root("<xsl:choose><xsl:when test='0'/>\n<xsl:when test='p:f()'/></xsl:choose>"), `unknown function "p:f"`},
		{root("\n<p:e xsl:extension-element-prefixes='p'/>"), "has no xsl:fallback"},
		{root("<a xsl:version='2.0'>\n<xsl:sequence/></a>"), "not an instruction"},
		{root("\n" + valueOf("key('k', 1)")), `unknown key "k"`},
		{root("\n" + valueOf("format-number(1, '0.0.0')")), "cannot use the pattern"},
		{root("\n" + valueOf("format-number(1, '0', 'f')")), "unknown decimal format"},
		{root("\n" + valueOf("document('https://rules.invalid/')")), "only local files"},
		{"<xsl:output encoding='ascii'/>" + root("\n<é/>"), "lacks the character 'é'"},
		{"\n<xsl:key name='k' match='*' use=\"key('k', 1)\"/>" + root(valueOf("key('k', 1)")), "in terms of itself"},
		{"\n<xsl:variable name='v'><xsl:apply-templates select='/'/></xsl:variable>" + root(valueOf("$v")), "in terms of itself"},
		{"<func:function name='p:f'><func:result/>\n<func:result/></func:function>" + call, "a second func:result"},
		{"<func:function name='p:f'><a/></func:function>\n" + call, "makes output"},
	} {
		_, err := transform(t, stylesheet(c[0]), "<r>a b</r>", xslt.Options{})
		expectErrorAtLine2(t, c[0], err, "main.xsl", c[1])
	}
}

func TestAnErrorNamesTheFileThatHasIt(t *testing.T) {
	for part, module := range map[string]string{
		"imports or includes itself":       stylesheet("\r\n<xsl:import href='../main.xsl'/>"),
		"a stylesheet's is xsl:stylesheet": "\n<html/>",
		"stopped with the message: no":     stylesheet(root("\n<xsl:message terminate='yes'>no</xsl:message>")),
	} {
		main := stylesheet("<xsl:include href='lib/a.xsl'/>")
		_, err := transform(t, main, "<r/>", xslt.Options{Load: files{"main.xsl": main, "lib/a.xsl": module}.load})
		expectErrorAtLine2(t, module, err, "lib/a.xsl", part)
	}
	for _, document := range []string{"<r>\n</a>", "\n<?xml version='1.0'?><r></a>"} {
		_, err := transform(t, stylesheet(""), document, xslt.Options{Name: "order.xml"})
		expectErrorAtLine2(t, document, err, "order.xml", "</a> does not match")
	}
}
