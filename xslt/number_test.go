package xslt_test

import "testing"

func TestNumberingNodes(t *testing.T) {
	const document = `<r><c><n/><s><n/><n/></s></c><c><s/><s><n/></s><n/></c></r>`
	for attributes, want := range map[string][2]string{ // in document order, and the other way
		``:                                        {"1;1;2;1;1;", "1;1;2;1;1;"},
		`count="c"`:                               {"1;1;1;2;2;", "2;2;1;1;1;"},
		`count="s" format="(1)"`:                  {";(1);(1);(2);;", ";(2);(1);(1);;"},
		`count="c" from="s"`:                      {"1;;;;2;", "2;;;;1;"},
		`level="multiple" count="c|s|n"`:          {"1.1;1.2.1;1.2.2;2.2.1;2.3;", "2.3;2.2.1;1.2.2;1.2.1;1.1;"},
		`level="multiple" count="*" from="c"`:     {"1;2.1;2.2;2.1;3;", "3;2.1;2.2;2.1;1;"},
		`level="multiple" count="*" from="n"`:     {";;;;;", ";;;;;"},
		`level="multiple" count="*" format="A-i"`: {"A-i-i;A-i-ii-i;A-i-ii-ii;A-ii-ii-i;A-ii-iii;", "A-ii-iii;A-ii-ii-i;A-i-ii-ii;A-i-ii-i;A-i-i;"},
		`level="any"`:                             {"1;2;3;4;5;", "5;4;3;2;1;"},
		`level="any" from="c"`:                    {"1;2;3;1;2;", "2;1;3;2;1;"},
		`level="any" count="n[$odd]"`:             {"1;0;3;0;5;", "5;0;3;0;1;"},
	} {
		for i, order := range []string{"ascending", "descending"} {
			expect(t, root(`<xsl:for-each select="//n"><xsl:sort select="position()" order="`+order+`"/>`+
				`<xsl:variable name="odd" select="position() mod 2 = 1"/><xsl:number `+attributes+`/>;</xsl:for-each>`), document, want[i])
		}
	}
}

func TestNumberFormats(t *testing.T) {
	for attributes, want := range map[string]string{
		`value="2.5"`: "3", `value="0"`: "0", `value="'x'"`: "NaN", `value="7" format="001."`: "007.", `value="7" format="word"`: "7",
		`value="28" format="a"`: "ab", `value="702" format="A"`: "ZZ", `value="1994" format="I"`: "MCMXCIV", `value="49" format="{'i'}"`: "xlix",
		`value="3" format="i" letter-value="alphabetic"`: "k", `value="3" format="ア"`: "ウ", `value="12" format="๑"`: "๑๒",
		`value="13" format="α"`: "ν", `value="213" format="α" letter-value="traditional"`: "σιγ",
		`value="15" format="א" letter-value="traditional"`:         "טו",
		`value="1234567" grouping-separator="." grouping-size="3"`: "1.234.567", `value="1234" grouping-size="3"`: "1234",
	} {
		expect(t, root(`<xsl:number `+attributes+`/>`), "<r/>", want)
	}
}

func TestFormatNumber(t *testing.T) {
	const formats = `<xsl:decimal-format name="nl" decimal-separator="," grouping-separator="." NaN="?" infinity="veel" minus-sign="~"/>` +
		`<xsl:decimal-format name="ar" zero-digit="٠" digit="!"/>`
	for arguments, want := range map[string]string{
		`1234567.891, '#,##0.00'`: "1,234,567.89", `5, '000'`: "005", `0.5, '#.00'`: ".50", `0.5, '#.##'`: "0.5", `2, '.##'`: "2.0", `0, '#'`: "0",
		`2.5, '0'`: "2", `3.5, '0'`: "4", `0.999, '0.##'`: "1", `0.256, '0.#%'`: "25.6%", `0.256, '0‰'`: "256‰", `5, "'#'0 'o''clock'"`: "#5 o'clock",
		`-5, '$0'`: "-$5", `-5, '0.0;(#)'`: "(5.0)", `-5, '0;-0.0,0'`: "-5", `1 div 0, '0 m'`: "Infinity m", `'x', '$0'`: "NaN",
		`12345, '0.###E0'`: "1.234E4", `0.00123, '00.##E00'`: "12.3E-04", `12345, '##0.##E0'`: "12.345E3", `0, '0.0E0'`: "0.0E0", `9.99, '0.0E0'`: "1.0E1",
		`-1234.5, '#.##0,00', 'nl'`: "~1.234,50", `'x', '0', 'nl'`: "?", `-1 div 0, '0', 'nl'`: "~veel", `12, '!٠٠٠', 'ar'`: "٠١٢",
	} {
		expect(t, formats+root(valueOf(`format-number(`+arguments+`)`)), "<r/>", want)
	}
}
