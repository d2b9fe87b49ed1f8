package expr_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	_ "github.com/wompmq/womp/xslt/internal/fn"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

const order = `<order id="7" xmlns:t="urn:tax"><line n="1"><item>pear</item><price>2.50</price></line>` +
	`<line n="2"><item>fig</item><price>4</price><t:rate>19</t:rate></line><!--end--><?mark a?></order>`

var namespaces = expr.Namespaces{"xs": xsd.Space, "fn": expr.FunctionSpace, "map": expr.MapSpace, "array": expr.ArraySpace, "t": "urn:tax"}

// evaluation is the settings of a test's evaluations.
type evaluation struct {
	dialect  expr.Dialect
	document string
	maxBytes int64
	maxTime  time.Duration
}

var usual = evaluation{dialect: expr.XPath31, document: order}

// inContext calls f with the root of the document.
func (e evaluation) inContext(f func(s *expr.Static, c *expr.Context, root dom.Node)) error {
	c := &expr.Context{Position: 1, Size: 1}
	c.Start(context.Background(), e.maxBytes, e.maxTime)
	defer c.Stop()
	return budget.Catch(func() {
		f(&expr.Static{Scope: namespaces, Dialect: e.dialect}, c, c.Adopt(dom.Parse(e.document, dom.Options{}, &c.Budget)))
	})
}

// of returns the atomized items of a result, with "|" between them.
func (e evaluation) of(source string) (result string, err error) {
	err = e.inContext(func(s *expr.Static, c *expr.Context, root dom.Node) {
		result = c.Join(s.Compile(source).Value()(c, root), "|")
	})
	return result, err
}

// expect checks lines of the form "expression  ->  result". The result of an
// error is its code, or "error" if it has none.
func (e evaluation) expect(t *testing.T, lines string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		source, want, _ := strings.Cut(strings.TrimSpace(line), "  ->")
		got, err := e.of(source)
		if coded := errcode.Of(err); coded != nil {
			got = coded.Local
		} else if err != nil && !strings.Contains(err.Error(), "internal error") {
			got = "error"
		}
		if want = strings.TrimSpace(want); got != want || got == "" && err != nil {
			t.Errorf("%s gives %q (error: %v), want %q", source, got, err, want)
		}
	}
}
