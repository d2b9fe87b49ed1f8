package expr

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// Function is a function of XPath 1.0, which converts its own arguments.
type Function struct {
	// Min and Max bound the number of arguments. A negative Max is no bound.
	Min, Max int
	// Compile returns a new expression for one call.
	Compile func(args []*Expr) *Expr
}

func (f *Function) takes(arity int) bool { return arity >= f.Min && (arity <= f.Max || f.Max < 0) }

func (k *compiler) callXPath1(t *syntax.Call) *Expr {
	f := core[t.Name]
	if f == nil {
		f = k.Function(Resolve(t.Name, k))
	}
	args := k.compileAll(t.Args)
	switch n := len(args); {
	case f.takes(n):
	case f.Max < 0:
		budget.Fail("%s() takes at least %d arguments, not %d", t.Name, f.Min, n)
	case f.Min != f.Max:
		budget.Fail("%s() takes %d to %d arguments, not %d", t.Name, f.Min, f.Max, n)
	case f.Min == 1:
		budget.Fail("%s() takes 1 argument, not %d", t.Name, n)
	default:
		budget.Fail("%s() takes %d arguments, not %d", t.Name, f.Min, n)
	}
	return f.Compile(args).Using(usesItem).over(args...)
}

// Untyped offers a function of XPath 1.0 to XPath 3.1. It returns nil if the
// function does not take so many arguments.
func Untyped(name *dom.Name, arity int, f *Function) *Definition {
	if !f.takes(arity) || arity > maxArity {
		return nil
	}
	return &Definition{Name: name, Params: make([]SequenceType, arity), Compile: func(_ *Static, args []*Expr) *Expr {
		args = slices.Clone(args)
		for i, arg := range args {
			if arg.Type == Unknown {
				value := arg.Value()
				args[i] = OfValue(func(c *Context, n dom.Node) Value { return c.toXPath1(value(c, n)) })
			}
		}
		e := f.Compile(args)
		if e.Type != Unknown {
			return e
		}
		value := e.Value()
		return OfValue(func(c *Context, n dom.Node) Value { return c.fromXPath1(value(c, n)) }).over(e)
	}}
}

// toXPath1 converts a sequence to the nearest value of XPath 1.0.
func (c *Context) toXPath1(v Value) Value {
	switch first := v.First(); {
	case v.Type < Single:
		return v
	case first.IsNode():
		return NodesValue(v.ToNodesIn(c))
	case v.Len() > 1:
		(&Role{"XPTY0004", "an atomic argument of an XPath 1.0 function"}).tooMany(v.Len())
	case first.Type() == xsd.Boolean:
		return BoolValue(first.Bool())
	case first.Type().IsNumeric():
		return Value{Type: Number, Num: first.Float64()}
	}
	return StringValue(v.ToString(c))
}

func (c *Context) fromXPath1(v Value) Value {
	switch v.Type {
	case Number:
		return DoubleValue(v.Num)
	case Fragment:
		return NodesValue(c.FragmentRoot(&v))
	}
	return v
}

// ToNodesIn returns the nodes of any sequence in document order, and aborts if it has another item.
func (v *Value) ToNodesIn(c *Context) []dom.Node {
	if v.Type < Single {
		return v.ToNodes()
	}
	return c.sortedNodes(v, &Role{"XPTY0004", "a node-set"})
}
