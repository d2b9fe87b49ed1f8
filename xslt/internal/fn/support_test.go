package fn

import (
	"context"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

var files = fstest.MapFS{
	"lines.txt":   {Data: []byte("\uFEFFa\r\nb\r\rc\n")},
	"utf16.txt":   {Data: []byte("\xFF\xFE\xE9\x00")},
	"latin1.txt":  {Data: []byte("\xE9")},
	"control.txt": {Data: []byte("\x01")},
}

// evaluate returns the items of a result with "|" between them. UCA in the
// source stands for the URI of that collation.
func evaluate(source string, trace func(string)) (result string, err error) {
	c := &expr.Context{Trace: trace}
	c.Load = func(uri string) ([]byte, error) { return fs.ReadFile(files, strings.TrimPrefix(uri, "womp:/")) }
	c.Start(context.Background(), 1<<20, 0)
	defer c.Stop()
	static := &expr.Static{
		Scope:   expr.Namespaces{"xs": xsd.Space, "fn": expr.FunctionSpace, "math": expr.MathSpace, "map": expr.MapSpace, "array": expr.ArraySpace},
		Dialect: expr.XPath31, BaseURI: "womp:/rule.xsl",
	}
	err = budget.Catch(func() {
		e := static.Compile(strings.ReplaceAll(source, "UCA", "'"+collation.UCA+"'"))
		result = c.Join(e.Value()(c, dom.Node{}), "|")
	})
	return result, err
}

// expect checks lines of the form "expression  ->  result or error code".
func expect(t *testing.T, lines string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		source, want, _ := strings.Cut(strings.TrimSpace(line), "  ->  ")
		got, err := evaluate(source, nil)
		if coded := errcode.Of(err); coded != nil {
			got = coded.Local
		}
		if got != want {
			t.Errorf("%s gives %q (%v), want %q", source, got, err, want)
		}
	}
}

func TestEverySignatureParses(t *testing.T) {
	if err := budget.Catch(func() { expr.Definitions() }); err != nil {
		t.Error(err)
	}
}
