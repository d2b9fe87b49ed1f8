package xslt_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt"
)

// The engine remembers which rules can match a name only in a document with many nodes of each name.
func TestRulesMatchInALargeDocumentAsInASmallOne(t *testing.T) {
	const line = `<line n="1" netAmount="2"><p:netAmount>1</p:netAmount><q:netAmount>0</q:netAmount><price><netAmount>3</netAmount></price>` +
		`<tax><code>S</code></tax><tax><code> Z</code></tax><code>x</code><n/><?n?></line>`
	rule := func(priority int, pattern string) string {
		return fmt.Sprintf(`<xsl:template priority="%d" match="%s">(%[1]d {name()})<xsl:next-match/></xsl:template>`, priority, pattern)
	}
	source := version3(`<xsl:mode on-no-match="shallow-skip"/>` +
		root(`<xsl:if test="every $i in 1 to 9 satisfies count(//tax[$i > 0]) > 0"><xsl:apply-templates/></xsl:if>`) +
		rule(1, `*[ends-with(name(), 'Amount') and . > 0]`) +
		rule(2, `*[starts-with(name(.), 'q:')]`) +
		rule(3, `@*[local-name() = 'n']`) +
		rule(4, `line/price/netAmount`) +
		rule(5, `tax[normalize-space(code) = 'Z']`) +
		rule(6, `tax[normalize-space(code) = 'S']/code`) +
		rule(7, `price/*[string-length(name()) - 8]`) +
		rule(8, `*[name() = 1]`) +
		rule(9, `*[name(..) = 'price' or name() = 'n']`) +
		rule(10, `order/line//netAmount`) +
		rule(11, `line/self::line/@netAmount`) +
		rule(12, `order/code | processing-instruction(n)`))
	const want = `(3 n)(11 netAmount)(1 p:netAmount)(2 q:netAmount)(10 netAmount)(9 netAmount)(7 netAmount)(4 netAmount)(1 netAmount)(6 code)(5 tax)(9 n)(12 n)`
	check := func(lines int, maxBytes int64) {
		document := `<order xmlns:p="urn:p" xmlns:q="urn:p">` + strings.Repeat(line, lines) + `</order>`
		got, err := transform(t, source, document, xslt.Options{Embedded: true, MaxBytes: maxBytes})
		if err != nil || got != strings.Repeat(want, lines) {
			t.Errorf("%d lines in %d bytes give %.400s (error: %v)\nwant %s for each", lines, maxBytes, got, err, want)
		}
	}
	check(1, 0)
	check(300, 0)
	// A low limit leaves room to remember only some of the rules, or only a part of an index.
	for maxBytes := int64(7_000); maxBytes < 12_000; maxBytes += 500 {
		check(15, maxBytes)
	}
	for maxBytes := int64(200_000); maxBytes < 500_000; maxBytes += 50_000 {
		check(300, maxBytes)
	}
}

func TestATemplateThatOnlyDescendsKeepsTheFocusAndTheMode(t *testing.T) {
	descend := func(attributes string) string {
		return `<xsl:template match="*|@*"><xsl:apply-templates ` + attributes + `/></xsl:template>`
	}
	const focus = `{name()} {position()}/{last()};`
	expectAll(t, [][2]string{
		{descend(`select="@*|*"`) + `<xsl:template match="@n">` + focus + `</xsl:template>`, "n 2/2;n 2/2;n 2/2;"},
		{descend(`select="node()|@*" mode="#current"`) + `<xsl:template match="text()">{.}` + focus + `</xsl:template>`, "pen 3/3;ink 3/3;nib 3/3;"},
		{descend(`select="*"`) + `<xsl:template match="line[@sku = 'a']"><xsl:next-match/>` + focus + `</xsl:template>`, "line 2/3;"},
		{descend(`select="*"`) + root(`<xsl:apply-templates select="*"/>`+focus), " 1/1;"},
		{
			descend(`select="*" mode="other"`) + root(`<xsl:apply-templates select="*"/>`) + `<xsl:template match="line" mode="other">` + focus + `</xsl:template>`,
			"line 1/3;line 2/3;line 3/3;",
		},
		{
			descend(`select="*"`) + root(`<xsl:apply-templates><xsl:with-param name="a" select="1" tunnel="yes"/><xsl:with-param name="b" select="2"/></xsl:apply-templates>`) +
				`<xsl:template match="line"><xsl:param name="a" tunnel="yes"/><xsl:param name="b" select="0"/>{$a}{$b}</xsl:template>`,
			"101010",
		},
		{root(`<xsl:for-each select="order/namespace::*, //@n, //text()"><xsl:apply-templates select="@*|node()"/></xsl:for-each>`), ""},
	})

	source := version3(`<xsl:mode on-multiple-match="fail"/>` + descend(`select="*"`) + descend(`select="*"`) + root(`<xsl:apply-templates select="*"/>`))
	_, err := transform(t, source, orderDocument, xslt.Options{})
	expectErrorWith(t, source, err, "XTDE0540")

	source = version3(descend(`select="*"`))
	for depth, want := range map[int]error{50: nil, 51: xslt.ErrMaxDepth} {
		if _, err := transform(t, source, nested("<a>", "", "</a>", depth), xslt.Options{MaxDepth: 50}); !errors.Is(err, want) {
			t.Errorf("at depth %d the error is %v, want %v", depth, err, want)
		}
	}
}

func TestAModeThatDropsTextStillAppliesItsOtherRules(t *testing.T) {
	const document = `<a>text<b c="d">text<!--e--><?f?></b></a>`
	for pattern, want := range map[string]string{"@c": "", "b": "x", "comment()": "x", "processing-instruction()": "x", "b/text()": "x"} {
		expect(t, `<xsl:template match="text()"/><xsl:template match="`+pattern+`">x</xsl:template>`, document, want)
	}
}

func TestLargeIndentedOutputIsWhole(t *testing.T) {
	source := stylesheet(`<xsl:output indent="yes"/>` + root(`<xsl:copy-of select="."/>`))
	// The lengths vary, so that the line breaks fall at all sorts of places in the buffers, which the later runs use again.
	for _, longest := range []int{7, 300, 100_000} {
		var document, want strings.Builder
		for i := 0; document.Len() < 300_000; i++ {
			text := strings.Repeat("x", 1+i*7919%longest) + "&amp;é"
			fmt.Fprintf(&document, "<a><b>%s</b></a><c><d/>%[1]s</c>", text)
			fmt.Fprintf(&want, "\n  <a>\n    <b>%s</b>\n  </a>\n  <c><d/>%[1]s</c>", text)
		}
		got, err := transform(t, source, "<r>"+document.String()+"</r>", xslt.Options{Embedded: true})
		if err != nil || got != "<r>"+want.String()+"\n</r>" {
			t.Errorf("with texts of up to %d bytes, the output differs: %.200q (error: %v)", longest, got, err)
		}
	}
}
