package fn

import (
	"math"

	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
)

func init() {
	expr.Define("fn:tail($input as item()*) as item()*", func(a expr.Args) expr.Value { return a.Value(0).Slice(1, a.Value(0).Len()) })
	expr.Define("fn:subsequence($input as item()*, $start as xs:double) as item()*", subsequence)
	expr.Define("fn:subsequence($input as item()*, $start as xs:double, $length as xs:double) as item()*", subsequence)
	expr.Define("fn:reverse($input as item()*) as item()*", func(a expr.Args) expr.Value {
		input, out := a.Value(0), a.NewBuilder()
		for i := input.Len() - 1; i >= 0; i-- {
			out.Add(input.At(i))
		}
		return out.Value()
	})
	expr.Define("fn:remove($input as item()*, $position as xs:integer) as item()*", func(a expr.Args) expr.Value {
		input, position := a.Value(0), a.Int(1)
		if position < 1 || position > input.Len() {
			return *input
		}
		return concatenate(a.Context, input.Slice(0, position-1), input.Slice(position, input.Len()))
	})
	expr.Define("fn:insert-before($input as item()*, $position as xs:integer, $inserts as item()*) as item()*", func(a expr.Args) expr.Value {
		input := a.Value(0)
		at := min(max(a.Int(1), 1)-1, input.Len())
		return concatenate(a.Context, input.Slice(0, at), *a.Value(2), input.Slice(at, input.Len()))
	})
	defineCardinality("zero-or-one", "item()?", "FORG0003")
	defineCardinality("one-or-more", "item()+", "FORG0004")
	defineCardinality("exactly-one", "item()", "FORG0005")

	deepEqual := func(a expr.Args) expr.Value {
		return expr.BoolValue(a.DeepEqual(a.Value(0), a.Value(1), a.Collation(2)))
	}
	expr.Define("fn:deep-equal($a as item()*, $b as item()*) as xs:boolean", deepEqual)
	expr.Define("fn:deep-equal($a as item()*, $b as item()*, $collation as xs:string) as xs:boolean", deepEqual)
}

func concatenate(c *expr.Context, parts ...expr.Value) expr.Value {
	out := c.NewBuilder()
	for i := range parts {
		out.Append(&parts[i])
	}
	return out.Value()
}

func subsequence(a expr.Args) expr.Value {
	from, to := expr.Round(a.Double(1)), math.Inf(1)
	if a.Len() > 2 {
		to = from + expr.Round(a.Double(2))
	}
	from, to = max(from, 1), min(to, float64(a.Value(0).Len())+1)
	if from < to {
		return a.Value(0).Slice(int(from)-1, int(to)-1)
	}
	return expr.Empty
}

func defineCardinality(name, result, code string) {
	expr.Define("fn:"+name+"($input as item()*) as "+result, func(a expr.Args) expr.Value {
		length := a.Value(0).Len()
		if length == 0 && name != "zero-or-one" || length > 1 && name != "one-or-more" {
			errcode.Raise(code, "%s() is given %d items", name, length)
		}
		return *a.Value(0)
	})
}
