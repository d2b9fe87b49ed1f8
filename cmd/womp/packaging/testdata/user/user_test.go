package user

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/server/servertest"
	"github.com/wompmq/womp/xslt"
)

func TestAnOrderGoesThroughAnEmbeddedServerAndAStylesheet(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	c, err := client.Dial(t.Context(), servertest.Start(t, servertest.Options{}).Addr(), nil)
	must(err)
	defer c.Close()
	_, err = c.Put(t.Context(), "orders", client.Message{Body: `<orders><order price="2"/><order price="3"/></orders>`})
	must(err)
	order, err := c.Get(t.Context(), "orders", nil)
	must(err)
	sheet, err := xslt.Compile([]byte(`<total xsl:version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
		<xsl:value-of select="sum(//@price)"/></total>`), xslt.CompileOptions{})
	must(err)
	var total strings.Builder
	_, err = sheet.Transform(t.Context(), &total, order.Body, xslt.Options{Embedded: true})
	must(err)
	if total.String() != "<total>5</total>" {
		t.Errorf("got %q", &total)
	}
}
