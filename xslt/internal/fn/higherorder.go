package fn

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

const valueBytes = int(unsafe.Sizeof(expr.Value{}))

// operands is what a higher-order function works through: the items of a sequence, or the members of an array.
type operands struct {
	length int
	at     func(i int) expr.Value
}

func itemOperands(v *expr.Value) operands {
	return operands{v.Len(), func(i int) expr.Value { return expr.ItemValue(v.At(i)) }}
}

func init() {
	expr.Define("fn:function-arity($f as function(*)) as xs:integer", func(a expr.Args) expr.Value {
		return expr.IntegerValue(a.Item(0).Arity())
	})
	expr.Define("fn:function-name($f as function(*)) as xs:QName?", func(a expr.Args) expr.Value {
		if name := a.Item(0).FunctionName(); name != nil {
			return expr.AtomicValue(xsd.NewQName(name))
		}
		return expr.Empty
	})
	expr.Define("fn:apply($f as function(*), $arguments as array(*)) as item()*", func(a expr.Args) expr.Value {
		f, arguments := a.Item(0), a.Item(1).Array().Members()
		if f.Arity() != len(arguments) {
			errcode.Raise("FOAP0001", "apply() has %d arguments for a function that takes %d", len(arguments), f.Arity())
		}
		return a.Call(f, arguments...)
	})
	expr.Define("fn:for-each($input as item()*, $f as function(item()) as item()*) as item()*", func(a expr.Args) expr.Value {
		input := itemOperands(a.Value(0))
		return gather(a.Context, input.length, func(i int) expr.Value { return a.Call(a.Item(1), input.at(i)) })
	})
	expr.Define("fn:for-each-pair($a as item()*, $b as item()*, $f as function(item(), item()) as item()*) as item()*", func(a expr.Args) expr.Value {
		x, y := itemOperands(a.Value(0)), itemOperands(a.Value(1))
		return gather(a.Context, min(x.length, y.length), func(i int) expr.Value { return a.Call(a.Item(2), x.at(i), y.at(i)) })
	})
	expr.Define("fn:filter($input as item()*, $f as function(item()) as xs:boolean) as item()*", func(a expr.Args) expr.Value {
		input := itemOperands(a.Value(0))
		return gather(a.Context, input.length, func(i int) expr.Value {
			if keep := a.Call(a.Item(1), input.at(i)); keep.ToBool() {
				return input.at(i)
			}
			return expr.Empty
		})
	})
	expr.Define("fn:fold-left($input as item()*, $zero as item()*, $f as function(item()*, item()) as item()*) as item()*",
		func(a expr.Args) expr.Value { return foldLeft(a, itemOperands(a.Value(0))) })
	expr.Define("fn:fold-right($input as item()*, $zero as item()*, $f as function(item(), item()*) as item()*) as item()*",
		func(a expr.Args) expr.Value { return foldRight(a, itemOperands(a.Value(0))) })

	sortItems := func(a expr.Args) expr.Value {
		input := itemOperands(a.Value(0))
		order := sortedIndexes(a, input)
		return gather(a.Context, input.length, func(i int) expr.Value { return input.at(order[i]) })
	}
	expr.Define("fn:sort($input as item()*, $collation as xs:string? := ()) as item()*", sortItems)
	expr.Define("fn:sort($input as item()*, $collation as xs:string?, $key as function(item()) as xs:anyAtomicType*) as item()*", sortItems)
}

// gather concatenates the values of compute for each index up to length.
func gather(c *expr.Context, length int, compute func(i int) expr.Value) expr.Value {
	out, mark := c.NewBuilder(), c.Mark()
	for i := range length {
		c.Tick()
		v := compute(i)
		out.Append(&v)
		c.Release(mark)
	}
	return out.Value()
}

func foldLeft(a expr.Args, input operands) expr.Value {
	result, mark := *a.Value(1), a.Mark()
	for i := range input.length {
		result = a.Call(a.Item(2), result, input.at(i))
		a.Retain(mark, &result)
	}
	return result
}

func foldRight(a expr.Args, input operands) expr.Value {
	result, mark := *a.Value(1), a.Mark()
	for i := input.length - 1; i >= 0; i-- {
		result = a.Call(a.Item(2), input.at(i), result)
		a.Retain(mark, &result)
	}
	return result
}

// sortedIndexes sorts input by the collation and the key function of a call of sort().
func sortedIndexes(a expr.Args, input operands) []int {
	const indexBytes = 8
	strings := a.Collation(1)
	a.Charge(input.length * (valueBytes + indexBytes))
	keys, order := make([]expr.Value, input.length), make([]int, input.length)
	for i := range keys {
		a.Tick()
		key := input.at(i)
		if a.Len() > 2 {
			key = a.Call(a.Item(2), key)
		}
		keys[i], order[i] = a.Atomize(key), i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(compareSortKeys(a.Context, &keys[i], &keys[j], strings), i-j) })
	return order
}

func compareSortKeys(c *expr.Context, a, b *expr.Value, strings *collation.Collation) int {
	for i := range min(a.Len(), b.Len()) {
		c.Tick()
		x, y := a.At(i), b.At(i)
		order, ordered := xsd.Order(x.Atomic, y.Atomic, strings)
		if !ordered && !xsd.Equal(x.Atomic, y.Atomic, strings) {
			errcode.Raise("XPTY0004", "sort() cannot compare %s with %s", x.Describe(), y.Describe())
		}
		if ordered && order != 0 {
			return order
		}
	}
	return cmp.Compare(a.Len(), b.Len())
}
