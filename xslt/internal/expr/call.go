package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// maxArity bounds a reference to a variadic function, such as concat#3.
const maxArity = 1000

// Definition returns the function with a name and a number of arguments, or nil.
func (s *Static) Definition(name *dom.Name, arity int) *Definition {
	if s.Functions != nil {
		if d := s.Functions(name, arity); d != nil {
			return d
		}
	}
	if name.Space == xsd.Space && arity == 1 {
		return constructorFunction(name)
	}
	for _, definition := range library[expandedName{name.Space, name.Local}] {
		if d := definition(); d.Takes(arity) {
			return d
		}
	}
	return nil
}

// missing returns what the host puts in place of an unknown function, or aborts.
func (s *Static) missing(name *dom.Name, arity int) *Expr {
	const usualArities = 8
	if s.Missing != nil {
		if e := s.Missing(name, arity); e != nil {
			return e
		}
	}
	var arities, known []string
	for other := range usualArities {
		if s.Definition(name, other) != nil {
			arities = append(arities, strconv.Itoa(other))
		}
	}
	if arities != nil {
		errcode.Raise("XPST0017", "the number of arguments of %s() must be %s, not %d", name.Qualified, strings.Join(arities, " or "), arity)
	}
	for each := range library {
		if each.space == name.Space {
			known = append(known, each.local)
		}
	}
	errcode.Raise("XPST0017", "unknown function %q%s", dom.Excerpt(name.Qualified), Suggest(name.Local, known))
	return nil
}

func (k *compiler) call(t *syntax.Call) *Expr {
	switch {
	case k.isXPath1():
		return k.callXPath1(t)
	case slices.Contains(t.Args, nil):
		return k.dynamicCall(k.functionReference(t.Name, len(t.Args)), t.Args)
	}
	name, args := resolve(t.Name, k, FunctionSpace), k.compileAll(t.Args)
	d := k.Definition(name, len(args))
	if d == nil {
		return k.missing(name, len(args))
	}
	return k.callDefinition(d, name, args)
}

func (k *compiler) argument(e *Expr, t SequenceType, role Role) *Expr {
	if k.Dialect == XPath31Compatible {
		e = compatibleArgument(e, t)
	}
	return Coerce(e, t, role)
}

func (k *compiler) callDefinition(d *Definition, name *dom.Name, args []*Expr) *Expr {
	role := func(i int) Role {
		return Role{"XPTY0004", "argument " + strconv.Itoa(i+1) + " of " + name.Qualified + "()"}
	}
	for i, arg := range args {
		args[i] = k.argument(arg, d.param(i), role(i))
	}
	for i := len(args); i < len(d.Params); i++ {
		standard := (&Static{Scope: standardScope, Dialect: XPath31, BaseURI: k.BaseURI, CollationURI: k.CollationURI}).newCompiler()
		byDefault := standard.compileInFocus(d.defaults[len(d.defaults)-len(d.Params)+i], k.focusIsNode)
		args = append(args, Coerce(byDefault, d.Params[i], role(i)))
	}
	// The function may have returned one of its arguments, so the result is a copy.
	e := *d.Compile(k.Static, args).asXPath31()
	if !e.Yields().within(d.Result) {
		e.Yielding(d.Result)
	}
	if !d.Pure {
		e.Uses |= usesItem | usesState
	}
	if kind := e.Yields().Kind; kind != AtomicItems && kind != NoItems && !e.selectsOnly {
		e.Uses |= makesNodes
	}
	return e.over(args...)
}

// asXPath31 turns a number of XPath 1.0, which is written in its own way, into an xs:double.
func (e *Expr) asXPath31() *Expr {
	if e.Type != Number {
		return e
	}
	return OfItem(e.Item()).Yielding(exactlyOne(xsd.Double)).over(e)
}

func (k *compiler) functionReference(qualified string, arity int) *Expr {
	name := resolve(qualified, k, FunctionSpace)
	d := k.Definition(name, arity)
	if d == nil {
		return k.missing(name, arity)
	}
	return k.reference(d, name, arity)
}

// reference compiles the function item of a definition. The item keeps the focus in which it is made.
func (s *Static) reference(d *Definition, name *dom.Name, arity int) *Expr {
	if arity > maxArity {
		budget.Exceed("a function item cannot take more than %d arguments", maxArity)
	}
	params, args := make([]SequenceType, arity), make([]*Expr, arity)
	for i := range args {
		params[i] = d.param(i)
		args[i] = OfVariable(Unknown, fromTop(arity-i)).Yielding(params[i])
		args[i].ranges = otherRanges
	}
	call := s.newCompiler().callDefinition(d, name, args)
	body := call.Value()
	if d.Name != nil {
		name = d.Name
	}
	return OfItem(func(c *Context, n dom.Node) Item {
		var kept focus
		if call.Uses&usesFocus != 0 {
			kept = c.focus()
			if n.Exists() {
				kept.item = NodeItem(n)
			}
		}
		f := c.newFunction(&function{name: name, params: params, result: d.Result}, ItemValue(kept.item))
		f.body = func(c *Context, args []Value) Value { return c.evaluateBody(body, args, kept) }
		return f.item()
	}).Yielding(functionType(params, d.Result)).Using(call.Uses & (usesFocus | usesState))
}

func (k *compiler) dynamicCall(callee *Expr, trees []syntax.Expr) *Expr {
	target := callee.onlyItem(Role{"XPTY0004", "the function of a dynamic call"})
	args := make([]*Expr, len(trees))
	for i, tree := range trees {
		if tree == nil {
			args[i] = OfValue(func(*Context, dom.Node) Value { return Value{} })
		} else {
			args[i] = k.compile(tree)
		}
	}
	values := valueFuncs(args)
	if !slices.Contains(trees, nil) {
		return OfValue(func(c *Context, n dom.Node) Value {
			f := target(c, n)
			return c.invoke(f, c.pushArguments(values, n))
		}).Using(makesNodes).over(callee).over(args...)
	}
	return OfItem(func(c *Context, n dom.Node) Item {
		f, from := target(c, n), c.pushArguments(values, n)
		fixed := slices.Clone(c.arguments[from:])
		c.arguments = c.arguments[:from]
		return c.applyPartially(f, fixed)
	}).Yielding(SequenceType{ItemType{Kind: FunctionItems}, true, true}).over(callee).over(args...)
}

func init() {
	DefineCompiled("fn:function-lookup($name as xs:QName, $arity as xs:integer) as function(*)?", func(s *Static, args []*Expr) *Expr {
		const compiledBytes = 512
		name, arity := args[0].Item(), args[1].Item()
		return OfItem(func(c *Context, n dom.Node) Item {
			wanted := name(c, n).Name()
			count, fits := arity(c, n).Int64()
			if !fits || count < 0 {
				return Item{}
			}
			d := s.Definition(wanted, int(count))
			if d == nil {
				return Item{}
			}
			c.Charge((min(int(count), maxArity) + 1) * compiledBytes)
			return s.reference(d, wanted, int(count)).item(c, n)
		}).Using(usesFocus | usesState)
	})
}
