package xslt_test

import (
	"strings"
	"testing"
)

func TestPatterns(t *testing.T) {
	const document = `<!DOCTYPE r [<!ATTLIST b n ID #IMPLIED>]>` +
		`<r n="r" xmlns:p="urn:p"><a n="a1"><b n="b1"/><b n="b2" k="x"><a n="a2"/></b></a><p:a n="pa">t</p:a><b n="b3" k="x"/><!--c--><?i d?></r>`
	for pattern, want := range map[string]string{
		"a": "a1 a2", "p:a": "pa", "p:*": "pa", "/r": "r", "/a": "", "r/b": "b3", "a//a": "a2", "//b": "b1 b2 b3",
		"b[1]": "b1 b3", "b[last()]": "b2 b3", "*[2]": "b2 pa", "b[@k][1]": "b2 b3", "b[1][@k]": "b3", "b[a]": "b2",
		"a[1]/b[position() = 2]/child::a": "a2", "a | p:a": "a1 a2 pa", "@k": "x x", "a/b/attribute::*[. = 'x']": "x",
		"text()": "t", "comment()": "c", "processing-instruction('i')": "d", "processing-instruction('j')": "",
		"r/node()": "a1 pa b3 c d", "id('b1 b3')": "b1 b3", "id('b2')/a": "a2", "key('k', 'x')": "b2 b3", "key('k', 'x')//a": "a2",
	} {
		if want != "" {
			want += " "
		}
		expect(t, `<xsl:key name="k" match="*" use="@k"/><xsl:template match="node() | @*" priority="-1"/>`+
			root(`<xsl:apply-templates select="//node() | //@*"/>`)+
			`<xsl:template match="`+pattern+`">`+valueOf(`concat(@n | self::node()[not(@n)], ' ')`)+`</xsl:template>`, document, want)
	}
}

func TestTheRuleWithTheHighestPriorityWinsAndThenTheLast(t *testing.T) {
	rising := []string{`"p:a" priority="-1"`, `"node()"`, `"*"`, `"p:*"`, `"p:a"`, `"zz | /p:a"`, `"*[1]"`, `"*" priority="0.6"`}
	for i := 1; i < len(rising); i++ {
		lose, win := `<xsl:template match=`+rising[i-1]+`>lost</xsl:template>`, `<xsl:template match=`+rising[i]+`>won</xsl:template>`
		expect(t, lose+win, `<a xmlns="urn:p"/>`, "won")
		want := "won"
		if tie := rising[i] == `"*"` || rising[i] == `"*[1]"`; tie {
			want = "lost"
		}
		expect(t, win+lose, `<a xmlns="urn:p"/>`, want)
	}
}

func TestTemplates(t *testing.T) {
	const (
		document = `<r x="0"><a>1</a><!--c--><b><a>2</a></b><?i d?></r>`
		greet    = `<xsl:template name="p:greet"><xsl:param name="who" select="'all'"/><xsl:param name="how" select="concat('hi ', $who)"/>` +
			`<xsl:value-of select="concat($how, ';')"/></xsl:template>`
		withParam = `<xsl:template match="a"><xsl:param name="n" select="'none'"/>[<xsl:value-of select="$n"/>]</xsl:template>`
	)
	for _, c := range [][2]string{
		{``, "12"},
		{root(`<xsl:apply-templates select="r/@x"/>`), "0"},
		{root(`<xsl:apply-templates mode="m"/>`) + `<xsl:template match="a" mode="m">m</xsl:template><xsl:template match="a">no</xsl:template>`, "mm"},
		{root(`<xsl:apply-templates select="//a"/>`) + `<xsl:template match="a">` + valueOf(`concat(position(), '/', last(), ' ')`) + `</xsl:template>`, "1/2 2/2 "},
		{root(`<xsl:apply-templates select="r/*"><xsl:with-param name="n" select="7"/></xsl:apply-templates>`) + withParam, "[7][none]"},
		{greet + root(`<xsl:call-template name="p:greet"/><xsl:call-template name="z:greet" xmlns:z="urn:p">`+
			`<xsl:with-param name="who">x</xsl:with-param><xsl:with-param name="who">you</xsl:with-param><xsl:with-param name="other"/></xsl:call-template>`), "hi all;hi you;"},
		{root(`<xsl:for-each select="//a"><xsl:choose><xsl:when test=". = 2">two</xsl:when><xsl:when test=". > 1">no</xsl:when>` +
			`<xsl:otherwise>other</xsl:otherwise></xsl:choose><xsl:if test="position() != last()">,</xsl:if></xsl:for-each>`), "other,two"},
		{root(`<xsl:for-each select="//a">` + valueOf(`count(//a[. <= current()])`) + `</xsl:for-each>`), "12"},
	} {
		expect(t, c[0], document, c[1])
	}
}

func TestVariables(t *testing.T) {
	for _, c := range [][2]string{
		{`<xsl:variable name="a" select="$b + 1"/><xsl:variable name="b" select="count(r/*)"/>` + root(`<xsl:for-each select="r/a">`+valueOf(`$a`)+`</xsl:for-each>`), "33"},
		{`<xsl:variable name="a" select="1"/>` + root(valueOf(`$a`)+`<xsl:variable name="a" select="$a + 1"/>`+valueOf(`$a`)), "12"},
		{root(`<xsl:if test="1"><xsl:variable name="a" select="1"/>` + valueOf(`$a`) + `</xsl:if><xsl:variable name="a" select="2"/>` + valueOf(`$a`)), "12"},
		{root(`<xsl:variable name="v"><x y="1">2</x>3</xsl:variable><xsl:copy-of select="$v"/>` + valueOf(`$v + 1`)), `<x y="1">2</x>324`},
		{root(`<xsl:variable name="none"/><xsl:variable name="empty"><xsl:text/></xsl:variable>` + valueOf(`concat(boolean($none), boolean($empty))`)), "falsetrue"},
		{root(`<xsl:variable name="n" select="2"/><xsl:variable name="f">2</xsl:variable>` + valueOf(`concat(r/a[$n], r/a[$f])`)), "yx"},
		// A node-set outlives the others that are made after it.
		{root(`<xsl:variable name="v" select="r/a"/><xsl:for-each select="//node()"><xsl:variable name="w" select="//text()"/></xsl:for-each><xsl:copy-of select="$v"/>`), "<a>x</a><a>y</a>"},
	} {
		expect(t, c[0], `<r><a>x</a><a>y</a></r>`, c[1])
	}
}

func TestKeys(t *testing.T) {
	const keys = `<xsl:key name="k" match="a" use="t"/><xsl:key name="k" match="@n" use="concat('#', .)"/>`
	for selected, want := range map[string]string{
		`key('k', 'x')`: "12", `key('k', 'y')`: "23", `key('k', //t)`: "123", `key('k', 'z')`: "", `key(concat('k', ''), '#3')/..`: "3",
		`//a[generate-id() = generate-id(key('k', t[1])[1])]`: "13",
		`//a[count(. | key('k', t[last()])[1]) = 1]`:          "12",
	} {
		expect(t, keys+root(`<xsl:for-each select="`+selected+`">`+valueOf(`@n`)+`</xsl:for-each>`),
			`<r><a n="1"><t>x</t><t>x</t></a><a n="2"><t>x</t><t>y</t></a><a n="3"><t>x1</t><t>y</t></a></r>`, want)
	}
}

func TestSorting(t *testing.T) {
	for _, c := range [][3]string{
		{`<xsl:sort/>`, "b é B 10 9 a", "10 9 B a b é"},
		{`<xsl:sort/>`, "item-000000002 item-000000001 item-00000000 x", "item-00000000 item-000000001 item-000000002 x"},
		{`<xsl:sort data-type="number"/>`, "10 x -1.5 9 0 -0 -20", "x -20 -1.5 0 -0 9 10"},
		{`<xsl:sort data-type="{'number'}" order="descending"/>`, "1 x 01 2", "2 1 01 x"},
		{`<xsl:sort select="string-length()"/><xsl:sort order="descending"/>`, "aa b ab a", "b a ab aa"},
		{`<xsl:sort select="last() - position()" data-type="number"/>`, "a b c", "c b a"},
		{`<xsl:sort lang="de"/>`, "z ä b a", "a ä b z"},
		{`<xsl:sort lang="sv"/>`, "z ä b a", "a b z ä"},
		{`<xsl:sort case-order="upper-first"/>`, "b a B A", "A a B b"},
		{`<xsl:sort lang="en" case-order="lower-first"/>`, "B A b a", "a A b B"},
	} {
		document := "<r><a>" + strings.ReplaceAll(c[1], " ", "</a><a>") + "</a></r>"
		item := valueOf(`concat(., ' ')`)
		expect(t, root(`<xsl:for-each select="r/a">`+c[0]+item+`</xsl:for-each>`), document, c[2]+" ")
		expect(t, root(`<xsl:apply-templates select="r/a">`+c[0]+`</xsl:apply-templates>`)+`<xsl:template match="a">`+item+`</xsl:template>`, document, c[2]+" ")
	}
}

func TestWhiteSpace(t *testing.T) {
	const document = `<r> <a> </a><p:b xmlns:p="urn:p"> </p:b><c xml:space="preserve"> <a> </a><a xml:space="default"> </a></c><d> <![CDATA[x]]> </d><e>&#32;<!--c--> </e></r>`
	parents := root(`<xsl:for-each select="//text()">` + valueOf(`concat(local-name(..), string-length())`) + `</xsl:for-each>`)
	for declarations, want := range map[string]string{
		``:                                "r1a1b1c1a1a1d3e1e1",
		`<xsl:strip-space elements="*"/>`: "c1a1d3",
		`<xsl:preserve-space elements="p:* a"/><xsl:strip-space elements="*"/>`: "a1b1c1a1a1d3",
	} {
		expect(t, declarations+parents, document, want)
	}
	expect(t, root(` <a> <xsl:text> </xsl:text> </a> <b xml:space="preserve"> </b> x<!--c--> `), "<r/>", `<a> </a><b xml:space="preserve"> </b> x `)
}

func TestWhatTheProcessorSaysOfItself(t *testing.T) {
	for expression, want := range map[string]string{
		`system-property('xsl:version')`: "1.0", `system-property('xsl:vendor')`: "WOMP", `system-property('p:other')`: "",
		`element-available('xsl:copy')`: "true", `element-available('xsl:when')`: "true", `element-available('xsl:template')`: "false",
		`element-available('exsl:document')`: "false", `function-available('key')`: "true", `function-available('sum')`: "true",
		`function-available('exsl:node-set')`: "true", `function-available('p:f') and p:f()`: "false",
		`unparsed-entity-uri('logo')`: "logo.png", `generate-id(/) = generate-id(r)`: "false", `generate-id(zz)`: "",
	} {
		expect(t, root(valueOf(expression)), `<!DOCTYPE r [<!ENTITY logo SYSTEM "logo.png" NDATA png>]><r/>`, want)
	}
}
