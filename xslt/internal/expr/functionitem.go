package expr

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// function is a function item other than a map or an array.
type function struct {
	name   *dom.Name
	params []SequenceType
	result SequenceType
	// body takes arguments that are converted already, and are valid until it returns.
	body func(c *Context, args []Value) Value
	// held is the values that the body refers to.
	held []Value
	contents
}

// callHeight is the height of the closures that any dynamic call adds.
const callHeight = 8

// FunctionItem returns an anonymous function, whose body takes converted arguments.
func FunctionItem(params []SequenceType, result SequenceType, body func(c *Context, args []Value) Value) Item {
	return (&function{params: params, result: result, body: body}).item()
}

// newFunction counts f, and the values that its body will refer to.
func (c *Context) newFunction(f *function, held ...Value) *function {
	const functionBytes = 256
	c.Charge(functionBytes + len(held)*valueBytes)
	f.bytes, f.held = functionBytes, held
	for i := range held {
		f.include(&held[i])
	}
	return f
}

func (f *function) hasSignature(params []SequenceType, result *SequenceType) bool {
	same := func(a, b SequenceType) bool { return a.within(b) && b.within(a) }
	return slices.EqualFunc(f.params, params, same) && same(f.result, *result)
}

var (
	mapParams   = []SequenceType{exactlyOne(xsd.AnyAtomic)}
	arrayParams = []SequenceType{exactlyOne(xsd.Integer)}

	dynamicArgument = Role{"XPTY0004", "an argument of a function item"}
)

// signature returns the signature of a function, and aborts unless the function takes arity arguments.
func (it Item) signature(arity int) (params []SequenceType, result SequenceType) {
	switch {
	case !it.IsFunction():
		errcode.Raise("XPTY0004", "only a function can be called, but this is %s", it.Describe())
	case it.Arity() != arity:
		errcode.Raise("XPTY0004", "%s that takes %d arguments is called with %d", it.Describe(), it.Arity(), arity)
	case it.IsMap():
		return mapParams, SequenceType{}
	case it.IsArray():
		return arrayParams, SequenceType{}
	}
	return it.function().params, it.function().result
}

// Call calls a function, a map or an array.
func (c *Context) Call(f Item, args ...Value) Value {
	from := len(c.arguments)
	c.arguments = append(c.arguments, args...)
	return c.invoke(f, from)
}

// invoke calls f with the arguments from an index of c.arguments, and pops them.
func (c *Context) invoke(f Item, from int) Value {
	mark, args := c.Mark(), c.arguments[from:]
	params, _ := f.signature(len(args))
	for i := range args {
		args[i] = params[i].Convert(c, args[i], dynamicArgument)
	}
	result := Empty
	switch {
	case f.IsMap():
		if v := f.Map().Get(args[0].First().Atomic); v != nil {
			result = *v
		}
	case f.IsArray():
		result = f.Array().members[f.Array().Index(args[0].First().Atomic)]
	default:
		c.Climb(callHeight)
		result = f.function().body(c, args)
		c.Height -= callHeight
	}
	c.arguments = c.arguments[:from]
	c.Retain(mark, &result)
	return result
}

// applyPartially returns the function that calls f with some arguments fixed.
// The others have the type Unknown in args, which belongs to the result afterwards.
func (c *Context) applyPartially(f Item, args []Value) Item {
	params, result := f.signature(len(args))
	partial := &function{result: result}
	var open []int
	for i := range args {
		if args[i].Type == Unknown {
			open, partial.params = append(open, i), append(partial.params, params[i])
			continue
		}
		converted := params[i].Convert(c, args[i], dynamicArgument)
		args[i] = converted.Owned(c)
	}
	held := append(slices.Clip(args), ItemValue(f))
	fixed := held[:len(args)]
	partial.body = func(c *Context, given []Value) Value {
		from := len(c.arguments)
		c.arguments = append(c.arguments, fixed...)
		for j, i := range open {
			c.arguments[from+i] = given[j]
		}
		return c.invoke(f, from)
	}
	return c.newFunction(partial, held...).item()
}
