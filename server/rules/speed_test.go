package rules_test

import (
	"io"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/rules"
	"github.com/wompmq/womp/xslt"
)

// BenchmarkSortInvoice sets what the server does for a message, and for a
// request, beside the engine alone.
func BenchmarkSortInvoice(b *testing.B) {
	source, body := example(b, "rules/sortinvoice.xsl"), example(b, "orders/ten.xml")
	d := newDirectory(b)
	d.writeOld("sortinvoice.xsl", source)
	b.Run("engine", func(b *testing.B) {
		sheet, err := xslt.Compile([]byte(source), xslt.CompileOptions{})
		for err == nil && b.Loop() {
			_, err = sheet.Transform(b.Context(), io.Discard, body, xslt.Options{})
		}
		if err != nil {
			b.Fatal(err)
		}
	})
	b.Run("apply", func(b *testing.B) {
		rule := d.load("sortinvoice")
		for b.Loop() {
			if err := rule.Apply(b.Context(), &protocol.Message{Body: body}, nil, rules.Limits{Time: 10 * time.Second}); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			if _, err := d.Load("sortinvoice"); err != nil {
				b.Fatal(err)
			}
		}
	})
}
