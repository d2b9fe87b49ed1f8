package xslt_test

import "testing"

func TestEXSLT(t *testing.T) {
	const prelude = `<xsl:variable name="tree"><a>1</a><a>2</a></xsl:variable>` +
		`<func:function name="p:list"><xsl:param name="nodes"/><func:result><xsl:for-each select="$nodes">[<xsl:value-of select="."/>]</xsl:for-each></func:result></func:function>` +
		`<func:function name="p:factorial"><xsl:param name="n" select="3"/><xsl:choose><xsl:when test="$n = 0"><func:result select="1"/></xsl:when>` +
		`<xsl:otherwise><func:result select="$n * p:factorial($n - 1)"/></xsl:otherwise></xsl:choose></func:function>` +
		`<func:function name="p:next"><xsl:variable name="v" select="following-sibling::*"/><func:result select="$v[1]"/></func:function>`
	for _, c := range [][2]string{
		{`sum(exsl:node-set($tree)/a)`, "3"}, {`count(exsl:node-set('')/self::text())`, "1"}, {`count(exsl:node-set(//n))`, "4"},
		{`concat(exsl:object-type($tree), exsl:object-type(r), exsl:object-type(1))`, "RTFnode-setnumber"},
		{`concat(p:factorial(5), p:factorial())`, "1206"}, {`p:list(//n[p:next() > .])`, "[1]"},
		{`dyn:evaluate(concat('count(//', 'n) + $tree'))`, "16"}, {`count(dyn:evaluate('(('))`, "0"},

		{`math:min(//n)`, "1"}, {`math:max(//n)`, "7"}, {`math:max(//s)`, "NaN"}, {`math:min(zz)`, "NaN"},
		{`p:list(math:highest(//n))`, "[7][7]"}, {`p:list(math:lowest(//n))`, "[1]"}, {`math:power(2, math:abs(-10))`, "1024"},
		{`math:sqrt(math:exp(0) * 9)`, "3"}, {`math:constant('PI', 4)`, "3.14"}, {`math:random() < 1`, "true"},

		{`p:list(set:distinct(//n))`, "[3][1][7]"}, {`p:list(set:difference(//n, //n[. = 7]))`, "[3][1]"},
		{`p:list(set:intersection(//n, //*[2]))`, "[1]"}, {`set:has-same-node(//n, //s)`, "false"},
		{`p:list(set:leading(//n, //n[3]))`, "[3][1]"}, {`p:list(set:trailing(//n, //n[3]))`, "[7]"}, {`p:list(set:leading(//n, //s))`, ""},

		{`p:list(str:tokenize(' a  b'))`, "[a][b]"}, {`p:list(str:tokenize('1-2é3', 'é-'))`, "[1][2][3]"}, {`p:list(str:tokenize('aé', ''))`, "[a][é]"},
		{`p:list(str:split('a, b,c', ', '))`, "[a][b,c]"}, {`str:concat(//n)`, "3177"}, {`str:padding(5, 'é-')`, "é-é-é"},
		{`str:align('é', '....', 'center')`, ".é.."}, {`str:align('a', '...', 'right')`, "..a"}, {`str:align('abc', '..')`, "ab"},
		{`str:replace('abc', //s, //n)`, "1c"}, {`str:replace('ab', '', '-')`, "a-b"}, {`str:replace('a', 'a', '') = ''`, "true"},
		{`str:encode-uri('a/é b', false())`, "a/%C3%A9%20b"}, {`str:encode-uri('a/', true())`, "a%2F"},
		{`str:decode-uri('%C3%A9 5% %2')`, "é 5% %2"}, {`str:decode-uri('%00')`, ""},

		{`date:date('2024-02-29T23:05:09+01:00')`, "2024-02-29+01:00"}, {`date:time('2024-02-29T23:05:09.5Z')`, "23:05:09.5Z"},
		{`date:date('2023-02-29')`, ""}, {`date:year('12:00:00')`, "NaN"}, {`date:leap-year('1900')`, "false"}, {`date:year() > 2000`, "true"},
		{`concat(date:day-name('2024-02-29'), date:month-abbreviation('--02'))`, "ThursdayFeb"},
		{`concat(date:week-in-year('2021-01-03'), ' ', date:day-in-year('2024-12-31'), ' ', date:day-in-week('2024-12-31'))`, "53 366 3"},
		{`date:add('2024-01-31', 'P1M')`, "2024-02-29"}, {`date:add('2024-01-01T00:00:00Z', '-PT1S')`, "2023-12-31T23:59:59Z"},
		{`date:difference('2024-01-01T00:00:00Z', '2024-01-02T02:30:00+01:00')`, "P1DT1H30M"}, {`date:difference('2024-03', '2023-01-15')`, "-P1Y2M"},
		{`date:add-duration('PT45M', 'PT45M')`, "PT1H30M"}, {`date:sum(str:split('P1D PT12H'))`, "P1DT12H"},
		{`date:seconds('1970-01-02')`, "86400"}, {`date:seconds('P1M')`, "NaN"}, {`date:duration(3661.5)`, "PT1H1M1.5S"},
		{`date:duration(3599.99999999999)`, "PT1H"}, {`date:duration(-86399.9999999)`, "-P1D"}, {`date:duration(-0.00000001)`, "P0D"},
		{`date:format-date('2024-02-09T15:04:05Z', "EEE d MMMM yy 'at' h:mm a")`, "Fri 9 February 24 at 3:04 PM"},
	} {
		expect(t, prelude+root(valueOf(c[0])), `<r><n>3</n><n>1</n><n>7</n><n>7</n><s>a</s><s>ab</s></r>`, c[1])
	}
}
