package xslt_test

import (
	"errors"
	"testing"

	"github.com/wompmq/womp/xslt"
)

func TestWhatXSLT3RefusesToCompile(t *testing.T) {
	for _, c := range [][2]string{
		{"\n<xsl:import-schema/>", "no schema awareness"},
		{"\n<xsl:use-package name='a'/>", "no packages"},
		{root("\n<xsl:evaluate xpath='1'/>"), "no dynamic evaluation"},
		{root("\n<a xsl:type='xs:integer'/>"), "no schema awareness"},
		{root("\n" + valueOf("collection('a')")), "no collections"},
		{root("\n" + valueOf("p:f()")), "XPST0017"},
		{root("\n<xsl:sequence selct='1'/>"), `did you mean "select"`},
		{root("\n<xsl:copy copy-namespaces='never'/>"), "XTSE0020"},
		{root("\n<xsl:variable name='xs:a'/>"), "XTSE0080"},
		{root("\n<a xsl:color='red'/>"), "XTSE0805"},
		{root("\n<xsl:value-of select='1'>2</xsl:value-of>"), "XTSE0870"},
		{root("\n<xsl:for-each-group select='*'/>"), "XTSE1080"},
		{root("<xsl:iterate select='*'>\n<xsl:break/><a/></xsl:iterate>"), "XTSE3120"},
		{root("\n<xsl:on-empty/><a/>"), "must be the last"},
		{"\n<xsl:template match='a' mode='m #all'/>", "XTSE0550"},
		{"\n<xsl:template match='a[current-group()]'/>", "XTSE1060"},
		{"<xsl:mode on-no-match='fail'/>\n<xsl:mode on-no-match='deep-copy'/>", "XTSE0545"},
		{"<xsl:function name='p:f'/>\n<xsl:function name='p:f'/>", "XTSE0770"},
		{"<xsl:strip-space elements='a'/>\n<xsl:preserve-space elements='a'/>", "XTSE0270"},
		{"\n<xsl:decimal-format percent='.'/>", "XTSE1300"},
		{"<xsl:param name='a'/>\n<xsl:template name='t' use-when='$a'/>", "not a static variable"},
		{"<xsl:template name='t'/>" + root("<xsl:call-template name='t'>\n<xsl:with-param name='a'/></xsl:call-template>"), "XTSE0680"},
		{"<xsl:template name='t'><xsl:param name='a' required='yes'/></xsl:template>" + root("\n<xsl:call-template name='t'/>"), "XTSE0690"},
	} {
		_, err := xslt.Compile([]byte(version3(c[0])), xslt.CompileOptions{Name: "main.xsl"})
		expectErrorAtLine2(t, c[0], err, "main.xsl", c[1])
	}
}

func TestWhatFailsWhenXSLT3Runs(t *testing.T) {
	for _, c := range [][2]string{
		{root("<a><b/>\n<xsl:attribute name='c'/></a>"), "XTDE0410"},
		{root("<a><xsl:document>\n<xsl:attribute name='c'/></xsl:document></a>"), "XTDE0420"},
		{root("<a xmlns:n='urn:1'>\n<xsl:namespace name='n'>urn:2</xsl:namespace></a>"), "XTDE0430"},
		{root("\n<xsl:sequence select='map{}'/>"), "XTDE0450"},
		{root("\n<xsl:variable name='v' as='element()' select='//line'/>{$v}"), "XTTE0570"},
		{"\n<xsl:template match='/' as='element()'><a/><b/></xsl:template>", "XTTE0505"},
		{"<xsl:template match='/'>\n<xsl:param name='a' required='yes'/></xsl:template>", "XTDE0700"},
		{"<xsl:mode name='m' on-no-match='fail'/>" + root("\n<xsl:apply-templates mode='m'/>"), "XTDE0555"},
		{"<xsl:mode on-multiple-match='fail'/><xsl:template match='*'/><xsl:template match='node()'/>" + root("\n<xsl:apply-templates/>"), "XTDE0540"},
		{"<xsl:function name='p:f'>\n<xsl:sequence select='.'/></xsl:function>" + root("{p:f()}"), "XPDY0002"},
		{root("<xsl:for-each select='1, \"a\"'>\n<xsl:sort/></xsl:for-each>"), "XTDE1030"},
		{root("\n<xsl:map><xsl:map-entry key='1'/><xsl:map-entry key='1.0'/></xsl:map>"), "XTDE3365"},
		{root("\n<xsl:assert test='nothing'/>"), "XTMM9001"},
		{root("\n" + valueOf("doc('/etc/hostname')")), "no file may be read"},
		{root("\n" + valueOf("unparsed-text('https://rules.invalid/')")), "only local files"},
		{"\n<xsl:variable name='v' select='1 idiv count(x)'/>" + root("<xsl:try select='$v'><xsl:catch/></xsl:try>"), "FOAR0001"},
	} {
		_, err := transform(t, version3(c[0]), orderDocument, xslt.Options{})
		expectErrorAtLine2(t, c[0], err, "main.xsl", c[1])
	}
}

func TestXSLT3RunawaysEndAtTheirLimit(t *testing.T) {
	many := func(content string) string { return `<xsl:for-each select="1 to 3000">` + content + `</xsl:for-each>` }
	collected := func(content string) string {
		return root(`<xsl:variable name="v" as="item()*">` + many(content) + `</xsl:variable>{count($v)}`)
	}
	const wide = "00000000000000000000000000000000000000000000000000"
	const long = `string-join((1 to 20) ! format-integer(current(), '` + wide + `'))`
	iterated := func(first, next string) string {
		return root(`<xsl:iterate select="1 to 3000"><xsl:param name="v" select="` + first + `"/>` +
			`<xsl:next-iteration><xsl:with-param name="v" select="` + next + `"/></xsl:next-iteration></xsl:iterate>`)
	}
	for limit, stylesheets := range map[error][]string{
		xslt.ErrMaxDepth: {
			`<xsl:function name="p:f"><xsl:try select="1 + p:f()"><xsl:catch/></xsl:try></xsl:function>` + root(`{p:f()}`),
			`<xsl:function name="p:f"><xsl:sequence select="count(p:f#0())"/></xsl:function><xsl:template match="*[p:f()]"/>`,
		},
		xslt.ErrMaxBytes: {
			collected(`<a>{` + long + `}</a>`),
			collected(`<xsl:sequence select="` + long + `"/>`),
			collected(`<xsl:variable name="tree">{` + long + `}</xsl:variable><xsl:sequence select="$tree/node()"/>`),
			collected(`<xsl:variable name="s" select="` + long + `"/><xsl:sequence select="function() { $s }"/>`),
			collected(`<xsl:map-entry key="." select="` + long + `"/>`),
			root(`<xsl:comment>` + many(`{`+long+`}`) + `</xsl:comment>`),
			root(`<xsl:try>` + many(`{`+long+`}`) + `<xsl:catch/></xsl:try>`),
			root(`<xsl:for-each-group select="1 to 3000" group-by="` + long + `"/>`),
			iterated(`map{}`, `map:put($v, ., `+long+`)`),
			iterated(`'x'`, `$v || $v`),
			`<xsl:function name="p:f" cache="yes"><xsl:param name="n"/><xsl:sequence select="string-join((1 to 500) ! $n)"/></xsl:function>` + root(many(`{p:f(.) = ''}`)),
		},
		xslt.ErrMaxTime: {
			root(`<xsl:try>` + many(many(many(""))) + `<xsl:catch/></xsl:try>`),
			root(`<xsl:message>` + many(many(many(""))) + `</xsl:message>`),
		},
	} {
		for _, declarations := range stylesheets {
			options := xslt.Options{MaxBytes: 1 << 20, MaxDepth: 100}
			if errors.Is(limit, xslt.ErrMaxTime) {
				options.MaxTime = 1
			}
			if _, err := transform(t, version3(declarations), "<r/>", options); !errors.Is(err, limit) {
				t.Errorf("%.400s\nthe error is %.300v, want %v", declarations, err, limit)
			}
		}
	}
}

func TestCaughtErrorsAndLoopsGiveTheirMemoryBack(t *testing.T) {
	const failing = `<xsl:function name="p:f"><xsl:param name="n"/><a b="{$n}"><xsl:comment>text<xsl:sequence select="error()"/></xsl:comment></a></xsl:function>`
	for _, declarations := range []string{
		failing + root(`<xsl:for-each select="1 to 5000"><xsl:try>some text<xsl:sequence select="p:f(.)"/><xsl:catch/></xsl:try></xsl:for-each>`),
		root(`<xsl:iterate select="1 to 5000"><xsl:param name="v" select="()"/><xsl:next-iteration><xsl:with-param name="v"><a/></xsl:with-param></xsl:next-iteration></xsl:iterate>`),
	} {
		if _, err := transform(t, version3(declarations), "<r/>", xslt.Options{MaxBytes: 64 << 10}); err != nil {
			t.Errorf("%s\nfails with %v", declarations, err)
		}
	}
}

func TestTheStackIsSafeInXSLT3WhateverTheDepthLimit(t *testing.T) {
	const call = `<xsl:sequence select="p:f()"/>`
	for _, body := range []string{
		`<xsl:perform-sort select="1"><xsl:sort select="p:f()"/></xsl:perform-sort>`,
		`<xsl:value-of><xsl:try select="p:f()"><xsl:catch/></xsl:try></xsl:value-of>`,
	} {
		source := version3(`<xsl:function name="p:f">` + body + `</xsl:function>` + root(call))
		if _, err := transform(t, source, "<r/>", xslt.Options{MaxDepth: 1 << 30}); !errors.Is(err, xslt.ErrLimit) {
			t.Errorf("%s\nthe error is %.300v, want a limit", body, err)
		}
	}
}
