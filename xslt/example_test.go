package xslt_test

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/wompmq/womp/xslt"
)

func Example() {
	sheet, err := xslt.Compile([]byte(`
		<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
		  <xsl:output method="text"/>
		  <xsl:param name="currency"/>
		  <xsl:template match="/">
		    <xsl:value-of select="concat($currency, format-number(sum(//price), '0.00'))"/>
		  </xsl:template>
		</xsl:stylesheet>`), xslt.CompileOptions{Name: "total.xsl"})
	if err != nil {
		log.Fatal(err)
	}
	const order = `<order><price>18.50</price><price>7</price></order>`
	options := xslt.Options{Params: map[string]string{"currency": "€"}, MaxTime: 10 * time.Second}
	if _, err := sheet.Transform(context.Background(), os.Stdout, order, options); err != nil {
		log.Fatal(err)
	}
	// Output: €25.50
}
