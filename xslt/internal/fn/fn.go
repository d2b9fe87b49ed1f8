// Package fn adds most of XPath's Functions and Operators 3.1 to the library of
// package expr: the functions on strings, numbers, dates, names, URIs and text
// files, and the aggregates. Importing the package registers them.
package fn

import (
	"strings"

	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// defineOptional defines a function whose result is empty if its first argument is.
func defineOptional(signature string, body func(a expr.Args, first xsd.Atomic) xsd.Atomic) {
	expr.Define(signature, func(a expr.Args) expr.Value {
		if a.IsEmpty(0) {
			return expr.Empty
		}
		return expr.AtomicValue(body(a, a.Atomic(0)))
	})
}

// withCollation returns a signature, and the same with a collation as one more parameter.
func withCollation(signature string) [2]string {
	end := strings.LastIndex(signature, ") as ")
	return [2]string{signature, signature[:end] + ", $collation as xs:string" + signature[end:]}
}

// defineCollated defines a function with and without a collation as its last parameter.
func defineCollated(signature string, body func(a expr.Args) expr.Value) {
	for _, signature := range withCollation(signature) {
		expr.Define(signature, body)
	}
}

func stringItem(s string) expr.Item { return expr.Item{Atomic: xsd.NewString(s)} }

func integer(n int) xsd.Atomic { return xsd.NewInteger(int64(n)) }
