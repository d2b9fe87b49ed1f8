package fn

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
)

func membersOf(a expr.Args, i int) []expr.Value { return a.Item(i).Array().Members() }

func memberOperands(members []expr.Value) operands {
	return operands{len(members), func(i int) expr.Value { return members[i] }}
}

// arrayOf returns a new array that has the members of all the parts.
func arrayOf(c *expr.Context, parts ...[]expr.Value) expr.Value {
	// The limit is tested before the members are allocated. NewArray charges them.
	mark := c.Mark()
	for _, part := range parts {
		c.Charge(len(part) * valueBytes)
	}
	c.Release(mark)
	return expr.ItemValue(expr.ArrayItem(expr.NewArray(c, slices.Concat(parts...))))
}

// computeArray returns the array of the values of compute for each index up to length.
func computeArray(c *expr.Context, length int, compute func(i int) expr.Value) expr.Value {
	members := make([]expr.Value, length)
	for i := range members {
		members[i] = compute(i)
	}
	return expr.ItemValue(expr.ArrayItem(expr.NewArray(c, members)))
}

func init() {
	expr.Define("array:size($array as array(*)) as xs:integer", func(a expr.Args) expr.Value { return expr.IntegerValue(len(membersOf(a, 0))) })
	expr.Define("array:get($array as array(*), $position as xs:integer) as item()*", func(a expr.Args) expr.Value {
		return membersOf(a, 0)[a.Item(0).Array().Index(a.Atomic(1))]
	})
	expr.Define("array:put($array as array(*), $position as xs:integer, $member as item()*) as array(*)", func(a expr.Args) expr.Value {
		members, i := membersOf(a, 0), a.Item(0).Array().Index(a.Atomic(1))
		return arrayOf(a.Context, members[:i], []expr.Value{*a.Value(2)}, members[i+1:])
	})
	expr.Define("array:append($array as array(*), $member as item()*) as array(*)", func(a expr.Args) expr.Value {
		return expr.ItemValue(expr.ArrayItem(a.Item(0).Array().Append(a.Context, *a.Value(1))))
	})
	expr.Define("array:subarray($array as array(*), $start as xs:integer) as array(*)", subarray)
	expr.Define("array:subarray($array as array(*), $start as xs:integer, $length as xs:integer) as array(*)", subarray)
	expr.Define("array:remove($array as array(*), $positions as xs:integer*) as array(*)", func(a expr.Args) expr.Value {
		members := slices.Clone(membersOf(a, 0))
		for position := range a.Value(1).All() {
			members[a.Item(0).Array().Index(position.Atomic)] = expr.Value{}
		}
		return arrayOf(a.Context, slices.DeleteFunc(members, func(v expr.Value) bool { return v.Type == expr.Unknown }))
	})
	expr.Define("array:insert-before($array as array(*), $position as xs:integer, $member as item()*) as array(*)", func(a expr.Args) expr.Value {
		members, i := membersOf(a, 0), arrayBoundary(a)
		return arrayOf(a.Context, members[:i], []expr.Value{*a.Value(2)}, members[i:])
	})
	expr.Define("array:head($array as array(*)) as item()*", func(a expr.Args) expr.Value { return someMembers(a)[0] })
	expr.Define("array:tail($array as array(*)) as array(*)", func(a expr.Args) expr.Value { return arrayOf(a.Context, someMembers(a)[1:]) })
	expr.Define("array:reverse($array as array(*)) as array(*)", func(a expr.Args) expr.Value {
		members := membersOf(a, 0)
		return computeArray(a.Context, len(members), func(i int) expr.Value { return members[len(members)-1-i] })
	})
	expr.Define("array:join($arrays as array(*)*) as array(*)", func(a expr.Args) expr.Value {
		var parts [][]expr.Value
		for array := range a.Value(0).All() {
			parts = append(parts, array.Array().Members())
		}
		return arrayOf(a.Context, parts...)
	})
	expr.Define("array:flatten($input as item()*) as item()*", func(a expr.Args) expr.Value { return a.Flatten(*a.Value(0)) })

	expr.Define("array:for-each($array as array(*), $f as function(item()*) as item()*) as array(*)", func(a expr.Args) expr.Value {
		members := membersOf(a, 0)
		return computeArray(a.Context, len(members), func(i int) expr.Value { return a.Call(a.Item(1), members[i]) })
	})
	expr.Define("array:for-each-pair($a as array(*), $b as array(*), $f as function(item()*, item()*) as item()*) as array(*)", func(a expr.Args) expr.Value {
		x, y := membersOf(a, 0), membersOf(a, 1)
		return computeArray(a.Context, min(len(x), len(y)), func(i int) expr.Value { return a.Call(a.Item(2), x[i], y[i]) })
	})
	expr.Define("array:filter($array as array(*), $f as function(item()*) as xs:boolean) as array(*)", func(a expr.Args) expr.Value {
		return arrayOf(a.Context, slices.DeleteFunc(slices.Clone(membersOf(a, 0)), func(member expr.Value) bool {
			keep := a.Call(a.Item(1), member)
			return !keep.ToBool()
		}))
	})
	expr.Define("array:fold-left($array as array(*), $zero as item()*, $f as function(item()*, item()*) as item()*) as item()*",
		func(a expr.Args) expr.Value { return foldLeft(a, memberOperands(membersOf(a, 0))) })
	expr.Define("array:fold-right($array as array(*), $zero as item()*, $f as function(item()*, item()*) as item()*) as item()*",
		func(a expr.Args) expr.Value { return foldRight(a, memberOperands(membersOf(a, 0))) })

	sortMembers := func(a expr.Args) expr.Value {
		members := membersOf(a, 0)
		order := sortedIndexes(a, memberOperands(members))
		return computeArray(a.Context, len(members), func(i int) expr.Value { return members[order[i]] })
	}
	expr.Define("array:sort($array as array(*), $collation as xs:string? := ()) as array(*)", sortMembers)
	expr.Define("array:sort($array as array(*), $collation as xs:string?, $key as function(item()*) as xs:anyAtomicType*) as array(*)", sortMembers)
}

func someMembers(a expr.Args) []expr.Value {
	members := membersOf(a, 0)
	if len(members) == 0 {
		errcode.Raise("FOAY0001", "the array is empty, so it has neither a head nor a tail")
	}
	return members
}

// arrayBoundary returns the index for the position in the second argument, which may be just after the last member.
func arrayBoundary(a expr.Args) int {
	if length := len(membersOf(a, 0)); a.Int(1) == length+1 {
		return length
	}
	return a.Item(0).Array().Index(a.Atomic(1))
}

func subarray(a expr.Args) expr.Value {
	members := membersOf(a, 0)[arrayBoundary(a):]
	if a.Len() < 3 {
		return arrayOf(a.Context, members)
	}
	length := a.Int(2)
	if length < 0 {
		errcode.Raise("FOAY0002", "the length of a subarray cannot be %s", a.String(2))
	}
	if length > len(members) {
		errcode.Raise("FOAY0001", "the array has %d members from position %d, not %s", len(members), a.Int(1), a.String(2))
	}
	return arrayOf(a.Context, members[:length])
}
