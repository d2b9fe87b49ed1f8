package fn

import (
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
)

func init() {
	expr.Define("fn:error($code as xs:QName? := (), $description as xs:string := 'error() was called', $value as item()* := ()) as item()*", raise)
	expr.Define("fn:trace($value as item()*, $label as xs:string := '') as item()*", trace)
}

func raise(a expr.Args) expr.Value {
	err := errcode.New("FOER0000", "%s", a.String(1))
	if !a.IsEmpty(0) {
		code := a.Atomic(0).Name()
		err.Space, err.Prefix, err.Local = code.Space, code.Prefix, code.Local
	}
	err.Value = a.Value(2).Owned(a.Context)
	budget.Abort(err)
	return expr.Empty
}

func trace(a expr.Args) expr.Value {
	const shownItems = 100
	value := a.Value(0)
	if a.Trace == nil {
		return *value
	}
	parts := []string{}
	for i := range min(value.Len(), shownItems) {
		if item := value.At(i); item.IsFunction() {
			parts = append(parts, item.Describe())
		} else {
			parts = append(parts, a.ItemString(item))
		}
		a.Charge(len(parts[i]))
	}
	if value.Len() > shownItems {
		parts = append(parts, "...")
	}
	line := "(" + strings.Join(parts, ", ") + ")"
	if label := a.String(1); label != "" {
		line = label + ": " + line
	}
	a.Trace(line)
	return *value
}
