package xslt_test

import (
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/wompmq/womp/xslt"
)

func TestModesAndTemplateRules(t *testing.T) {
	const onInk = `<xsl:template match="line[2]">!</xsl:template>`
	expectAll(t, [][2]string{
		{`<xsl:mode on-no-match="shallow-copy"/><xsl:template match="line[@sku = 'b'] | @n"/>`, `<order><line sku="a">ink</line></order>`},
		{`<xsl:mode on-no-match="shallow-skip"/>` + onInk, `!`},
		{`<xsl:mode on-no-match="deep-skip"/>` + onInk, ``},
		{`<xsl:mode on-no-match="deep-copy"/>` + onInk, orderDocument},
		{onInk + `<xsl:template match="line" priority="1">(<xsl:next-match/>)</xsl:template>`, `(pen)(!)(nib)`},
		{root(`<xsl:apply-templates mode="m"/>`) + `<xsl:template match="order" mode="#all"><xsl:apply-templates select="*[1]" mode="#current"/></xsl:template>` +
			`<xsl:template match="line" mode="l m">m</xsl:template>`, `m`},
		{root(`<xsl:apply-templates select="1, 'a', [2]"/>`) + `<xsl:template match=".[. instance of xs:integer]">{. + 1}</xsl:template>`, `2a3`},
		{root(`<xsl:apply-templates><xsl:with-param name="a" select="1"/><xsl:with-param name="b" select="2" tunnel="yes"/></xsl:apply-templates>`) +
			`<xsl:template match="line"><xsl:param name="a"/>{$a}<xsl:call-template name="t"/></xsl:template>` +
			`<xsl:template name="t"><xsl:param name="b" tunnel="yes"/><xsl:param name="a" select="0" tunnel="yes"/>{$b}{$a}</xsl:template>`, `120120120`},
	})
}

func TestStylesheetFunctions(t *testing.T) {
	const factorial = `<xsl:function name="p:f" as="xs:integer"><xsl:param name="n" as="xs:integer"/><xsl:variable name="less" select="$n - 1"/>` +
		`<xsl:choose><xsl:when test="$n = 0">1</xsl:when><xsl:otherwise><xsl:sequence select="$n * p:f($less)"/></xsl:otherwise></xsl:choose></xsl:function>`
	expectAll(t, [][2]string{
		{factorial + root(`{p:f(25)}`), `15511210043330985984000000`},
		{factorial + `<xsl:function name="p:f">none</xsl:function>` + root(`{for-each(//@n, p:f#1), p:f()}`), `2 3628800 6 none`},
		{`<xsl:function name="p:adder"><xsl:param name="n"/><xsl:sequence select="function($m) { $m + $n }"/></xsl:function>` + root(`{(p:adder(1), p:adder(2)) ! .(5)}`), `6 7`},
		{`<xsl:function name="p:e" new-each-time="no"><xsl:param name="n"/><e/></xsl:function>` + root(`{p:e(1) is p:e(1), p:e(1) is p:e('1')}`), `true false`},
		{`<xsl:function name="p:n" cache="yes"><xsl:param name="n"/>{$n}</xsl:function>` + root(`{for $n in (//line, //line) return p:n($n)}`), `peninknibpeninknib`},
	})
}

func TestGroupingSortingAndKeys(t *testing.T) {
	group := func(attributes, content string) string {
		return root(`<xsl:for-each-group select="//line" ` + attributes + `>` + content + `</xsl:for-each-group>`)
	}
	expectAll(t, [][2]string{
		{group(`group-by="@sku"`, `{current-grouping-key()}={sum(current-group()/@n)};`), `b=5;a=10;`},
		{group(`group-by="@sku"`, `<xsl:sort select="count(current-group())"/>{position()}{.}`), `1ink2pen`},
		{group(`group-by="@sku, @n > 2" composite="yes"`, `[{current-grouping-key()}]`), `[b false][a true][b true]`},
		{group(`group-adjacent="@n > 2"`, `[{current-group()}]`), `[pen][ink nib]`},
		{group(`group-starting-with="*[@sku = 'a']"`, `[{current-group()}]`), `[pen][ink nib]`},
		{group(`group-ending-with="*[@sku = 'a']"`, `[{current-group()}]`), `[pen ink][nib]`},
		{root(`<xsl:perform-sort select="10, 2.5, 3e0"><xsl:sort order="descending"/></xsl:perform-sort>`), `10 3 2.5`},
		{root(`<xsl:for-each select="//line"><xsl:sort select="@sku[. = 'b']"/><xsl:sort select="-xs:integer(@n)"/>{.}</xsl:for-each>`), `inknibpen`},
		{`<xsl:key name="k" match="line" use="xs:integer(@n)"/>` + root(`{key('k', (3e0, 2)), count(key('k', '2')), count(key('k', 2, //line[2]))}`), `pen nib 0 0`},
		{`<xsl:key name="k" match="line" use="@sku, @n" composite="yes"/>` + root(`{key('k', ('b', '3'))}`), `nib`},
		{root(`<xsl:number select="//line[3]" start-at="0"/>,<xsl:number value="1, 2" format="a.i"/>`), `2,a.ii`},
	})
}

func TestAnalyzeStringIterateAndTry(t *testing.T) {
	total := func(limit string) string {
		return root(`<xsl:iterate select="//line"><xsl:param name="sum" as="xs:double" select="0"/><xsl:on-completion>={$sum}</xsl:on-completion>{$sum},` +
			`<xsl:choose><xsl:when test="$sum > ` + limit + `"><xsl:break>!</xsl:break></xsl:when>` +
			`<xsl:otherwise><xsl:next-iteration><xsl:with-param name="sum" select="$sum + @n"/></xsl:next-iteration></xsl:otherwise></xsl:choose></xsl:iterate>`)
	}
	const failing = `<xsl:function name="p:f"><xsl:param name="n"/><a><xsl:sequence select="error(xs:QName('p:e'), 'no', $n)"/></a></xsl:function>`
	expectAll(t, [][2]string{
		{root(`<xsl:analyze-string select="'a1b22'" regex="(\d)\d?"><xsl:matching-substring>{regex-group(1)}/{last()}</xsl:matching-substring>` +
			`<xsl:non-matching-substring>[{.}]</xsl:non-matching-substring></xsl:analyze-string>`), `[a]1/4[b]2/4`},
		{total("99"), `0,2,12,=15`}, {total("1"), `0,2,!`},
		{root(`<r><xsl:try><a/>{1 idiv count(x)}<xsl:catch errors="p:*">no</xsl:catch><xsl:catch>{$err:code}</xsl:catch></xsl:try></r>`), `<r>err:FOAR0001</r>`},
		{failing + root(`<xsl:for-each select="7, 8"><xsl:variable name="v" select="."/><xsl:try select="p:f(.)"><xsl:catch>{$err:description, $err:value, $v, .};</xsl:catch></xsl:try></xsl:for-each>`),
			`no 7 7 7;no 8 8 8;`},
		{failing + `<xsl:template match="line[p:f(1)]">!</xsl:template>`, `peninknib`},
		{root(`<xsl:try><xsl:message terminate="yes" error-code="p:m" select="1, 2"/><xsl:catch errors="p:m">{$err:description}</xsl:catch></xsl:try>`), `1 2`},
	})
}

func TestStaticParams(t *testing.T) {
	source := version3(`<xsl:param name="by" static="yes" select="'n'"/><xsl:include href="absent.xsl" use-when="false()"/>` +
		root(`<xsl:value-of _select="//@{$by}"/><xsl:no-such use-when="$by = ''"/><a xsl:use-when="$by = 'sku'"/>`))
	for want, params := range map[string]map[string]string{"2 10 3": nil, "b a b<a/>": {"by": "sku"}} {
		sheet, err := xslt.Compile([]byte(source), xslt.CompileOptions{StaticParams: params})
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		if _, err = sheet.Transform(t.Context(), &out, orderDocument, xslt.Options{Embedded: true}); err != nil || out.String() != want {
			t.Errorf("got %s (error: %v), want %s", &out, err, want)
		}
	}
	_, err := transform(t, source, orderDocument, xslt.Options{Params: map[string]string{"by": "sku"}})
	expectErrorWith(t, source, err, "only when the stylesheet is compiled")
}

func TestWaysToStart(t *testing.T) {
	source := version3(`<xsl:param name="n" as="xs:integer" required="yes"/><xsl:template name="p:t">{$n + 1}</xsl:template><xsl:template match="/" mode="m">m</xsl:template>`)
	params := map[string]string{"n": "41"}
	if got, err := transform(t, source, "", xslt.Options{Embedded: true, Params: params, InitialTemplate: "{urn:p}t"}); got != "42" {
		t.Errorf("the initial template gives %q (error: %v)", got, err)
	}
	if got, err := transform(t, source, "<r/>", xslt.Options{Embedded: true, Params: params, InitialMode: "m"}); got != "m" {
		t.Errorf("the initial mode gives %q (error: %v)", got, err)
	}
	for code, options := range map[string]xslt.Options{
		"XTDE0050": {}, "XTDE0040": {Params: params, InitialTemplate: "t"}, "XTDE0045": {Params: params, InitialMode: "x"},
	} {
		_, err := transform(t, source, "<r/>", options)
		expectErrorWith(t, source, err, code)
	}
}

func TestALaterModuleMakesTheWholeStylesheetXSLT3(t *testing.T) {
	library := files{"lib/a.xsl": version3(`<xsl:function name="p:f">{doc(resolve-uri('d.xml'))}</xsl:function>`), "lib/d.xml": "<d>found</d>"}
	source := stylesheet(`<xsl:import href="lib/a.xsl"/>` + root(valueOf("p:f()")+valueOf("//line")))
	if got, err := transform(t, source, orderDocument, xslt.Options{Embedded: true, Load: library.load}); got != "foundpen" {
		t.Errorf("got %q (error: %v)", got, err)
	}
}

func TestFunctionAvailableGuardsAnUnknownFunction(t *testing.T) {
	expect(t, root(`<xsl:if test="function-available('current-date')">`+valueOf("current-date()")+`</xsl:if>ok`), "<r/>", "ok")
	source := stylesheet(root(`<xsl:if test="function-available('other')">` + valueOf("current-date()") + `</xsl:if>`))
	_, err := transform(t, source, "<r/>", xslt.Options{})
	expectErrorWith(t, source, err, `unknown function "current-date"`)
}

func TestEXSLTInXSLT3(t *testing.T) {
	const prefixes = ` xmlns:exsl="http://exslt.org/common" xmlns:set="http://exslt.org/sets" xmlns:dyn="http://exslt.org/dynamic" xmlns:func="http://exslt.org/functions"`
	template := func(content string) string {
		return `<xsl:template match="/"` + prefixes + `>` + content + `</xsl:template>`
	}
	expectAll(t, [][2]string{
		{template(`<xsl:variable name="v"><a>1</a><a>1</a></xsl:variable>{count(set:distinct(exsl:node-set($v)/a)), count(set:distinct(reverse(//@sku)))}`), `1 2`},
		{template(`<xsl:variable name="v" select="2"/>{dyn:evaluate('sum(1 to $v)')}`), `3`},
		{`<func:function name="p:f"` + prefixes + `><xsl:param name="n"/><func:result select="$n, ."/></func:function>` + template(`{(5, 6) ! p:f(1)}`), `1 5 1 6`},
	})
}

func TestAVariableFailsOnlyIfItIsUsed(t *testing.T) {
	const date = "\n" + `<xsl:variable name="date" select="xs:date(//line[1])"/>` + "\n" + `<xsl:variable name="year" select="year-from-date($date)"/>`
	expectAll(t, [][2]string{
		{root(date + `{if (//line[1] castable as xs:date) then $year else 'none'}`), `none`},
		{root(`<xsl:try>` + date + `<xsl:try select="$year"><xsl:catch>inner</xsl:catch></xsl:try><xsl:catch>outer</xsl:catch></xsl:try>`), `outer`},
	})
	for part, content := range map[string]string{
		"FORG0001":    date + `{$year}`,
		"message: no": `<xsl:variable name="unused">` + "\n" + `<xsl:message terminate="yes">no</xsl:message></xsl:variable>`,
	} {
		_, err := transform(t, version3(root(content)), orderDocument, xslt.Options{})
		expectErrorAtLine2(t, content, err, "main.xsl", part)
	}
}

func TestConcurrentXSLT3TransformationsKeepApart(t *testing.T) {
	sheet, err := xslt.Compile([]byte(version3(`<xsl:param name="n" as="xs:integer"/><xsl:variable name="one" static="yes" select="1"/>`+
		`<xsl:key name="k" match="line" use="xs:integer(@n) + $n"/>`+
		`<xsl:function name="p:f" cache="yes"><xsl:param name="a"/><xsl:sequence select="$a + $n"/></xsl:function>`+
		root(`<xsl:variable name="share" select="$one idiv ($n mod 2)"/>{function-lookup(xs:QName('p:f'), 1)($one), key('k', $n + 10), $share}`+
			`<xsl:for-each-group select="//line" group-by="@sku"><xsl:sort lang="en"/>{current-grouping-key()}</xsl:for-each-group>`))), xslt.CompileOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var workers sync.WaitGroup
	for worker := range 8 {
		workers.Go(func() {
			for n := worker * 100; n < worker*100+20; n++ {
				var out strings.Builder
				_, err := sheet.Transform(t.Context(), &out, orderDocument, xslt.Options{Embedded: true, Params: map[string]string{"n": strconv.Itoa(n)}})
				if want, fails := strconv.Itoa(n+1)+" ink 1ab", n%2 == 0; (err != nil) != fails || !fails && out.String() != want {
					t.Errorf("got %s (error: %v), want %s", &out, err, want)
				}
			}
		})
	}
	workers.Wait()
}
