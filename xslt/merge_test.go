package xslt_test

import "testing"

func TestMerge(t *testing.T) {
	source := func(attributes, key string) string {
		return `<xsl:merge-source ` + attributes + `><xsl:merge-key ` + key + `/></xsl:merge-source>`
	}
	merge := func(sources, action string) string {
		return `<xsl:merge>` + sources + `<xsl:merge-action><xsl:value-of select="` + action + `, ';'" separator=""/></xsl:merge-action></xsl:merge>`
	}
	odd, all := source(`name="odd" select="1, 3"`, ""), source(`select="1 to 3"`, "")
	for _, c := range [][2]string{
		{merge(odd+all, `position(), '/', last(), ':', count(current-merge-group()), current-merge-group('odd')`), "1/3:21;2/3:1;3/3:23;"},
		{merge(source(`for-each-item="'b a', 'c a'" select="tokenize(.)"`, `order="descending"`), `current-merge-key(), count(current-merge-group())`), "c1;b1;a2;"},
		{merge(source(`select="'10', '9'" sort-before-merge="yes"`, `data-type="number"`), `.`), "9;10;"},
		{merge(source(`for-each-source="'parameters.xml'" select="*/*"`, `select="name()"`), `name()`), "method;use-character-maps;"},
		{merge(source(`select="2, 1"`, ""), `.`), "[XTDE2220]"},
		{merge(odd+source(`select="'a'"`, ""), `.`), "[XTTE2230]"},
		{merge(odd+source(`select="1"`, `order="descending"`), `.`), "[XTDE2210]"},
		{merge(odd+odd, `.`), "[XTSE3190]"},
		{merge(odd, `current-merge-group('even')`), "[XTDE3490]"},
		{`<xsl:value-of select="current-merge-key()"/>`, "[XTDE3510]"},
	} {
		expectOutput(t, `<xsl:output method="text"/>`, c[0], c[1])
	}
}
