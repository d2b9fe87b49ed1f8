package xslt_test

import "testing"

func TestAccumulators(t *testing.T) {
	const declarations = `<xsl:output method="text"/>
		<xsl:variable name="tree"><a><b n="1"><b n="2"/></b><b n="4"/></a></xsl:variable>
		<xsl:accumulator name="total" as="xs:integer" initial-value="0">
			<xsl:accumulator-rule match="b" select="-1"/>
			<xsl:accumulator-rule match="b" select="$value + xs:integer(@n)"/>
		</xsl:accumulator>
		<xsl:accumulator name="closed" initial-value="()">
			<xsl:accumulator-rule match="b" phase="end"><xsl:sequence select="$value, accumulator-after('total')"/></xsl:accumulator-rule>
		</xsl:accumulator>
		<xsl:accumulator name="loop" initial-value="0"><xsl:accumulator-rule match="a" select="accumulator-after('loop')"/></xsl:accumulator>`
	for expression, want := range map[string]string{
		`$tree//b ! (accumulator-before('total') || '-' || accumulator-after('total'))`: "1-3 3-3 7-7",
		`$tree/accumulator-after('closed')`:                                             "3 3 7",
		`copy-of($tree/a/b[2]) ! accumulator-before('total')`:                           "7",
		`snapshot($tree/a/b/b)/ancestor-or-self::* ! accumulator-after('total')`:        "7 3 3",
		`$tree/accumulator-after('loop')`:                                               "[XTDE3400]",
		`$tree/accumulator-after('none')`:                                               "[XTDE3340]",
		`$tree//@n/accumulator-after('total')`:                                          "[XTTE3360]",
		`accumulator-after('total')`:                                                    "[XTDE3362]",
	} {
		expectOutput(t, declarations, valueOf(expression), want)
	}
	expectOutput(t, declarations+`<xsl:mode use-accumulators="total"/>`, valueOf(`accumulator-after('total')`), "0")
	for used, want := range map[string]string{"#all": "0", "closed": "[XTDE3362]"} {
		expectOutput(t, declarations, `<xsl:source-document href="parameters.xml" use-accumulators="`+used+`">`+
			valueOf(`accumulator-after('total')`)+`</xsl:source-document>`, want)
	}
	expectOutput(t, declarations+`<xsl:mode use-accumulators="none"/>`, "", "[XTSE3300]")
	expectOutput(t, declarations, `<xsl:variable name="c" as="element()"><xsl:copy-of select="$tree/a/b[2]" copy-accumulators="yes"/></xsl:variable>`+
		valueOf(`$c/accumulator-after('total')`), "7")
}
