package expr

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
)

func (k *compiler) inlineFunction(t *syntax.InlineFunction) *Expr {
	inner := &frame{outer: k.frame}
	var params []SequenceType
	for _, param := range t.Params {
		name, declared := Resolve(param.Name, k), k.sequenceType(param.Type)
		if slices.ContainsFunc(inner.variables, func(v rangeVariable) bool { return v.name.Same(name) }) {
			errcode.Raise("XQST0039", "the function has two parameters named $%s", dom.Excerpt(param.Name))
		}
		params, inner.variables = append(params, declared), append(inner.variables, rangeVariable{name, new(Expr).Yielding(declared)})
	}
	result := k.sequenceType(t.Result)
	k.frame = inner
	body := Coerce(k.compileInFocus(t.Body, false), result, Role{"XPTY0004", "the result of an inline function"})
	k.frame = inner.outer

	value, captures := body.Value(), make([]*Expr, len(inner.captures))
	for i, c := range inner.captures {
		captures[i] = c.value
	}
	captureValues := valueFuncs(captures)
	return OfItem(func(c *Context, n dom.Node) Item {
		captured := make([]Value, len(captureValues))
		for i, captureValue := range captureValues {
			v := captureValue(c, n)
			captured[i] = v.Owned(c)
		}
		f := c.newFunction(&function{params: params, result: result}, captured...)
		f.body = func(c *Context, args []Value) Value {
			outer := c.captured
			c.captured = captured
			c.Enter(body.Height)
			v := c.evaluateBody(value, args, focus{})
			c.Leave(body.Height)
			c.captured = outer
			return v
		}
		return f.item()
	}).Yielding(functionType(params, result)).over(captures...).Using(body.Uses & usesState)
}

func functionType(params []SequenceType, result SequenceType) SequenceType {
	return SequenceType{ItemType{Kind: FunctionItems, Parts: append(slices.Clip(params), result)}, true, true}
}

// evaluateBody evaluates the body of a function item, whose variables are args. current() is absent there.
func (c *Context) evaluateBody(body ValueFunc, args []Value, f focus) Value {
	outer, current, currentItem, top := c.focus(), c.Current, c.CurrentItem, len(c.variables)
	c.variables = append(c.variables, args...)
	c.setFocus(f)
	c.Current, c.CurrentItem = dom.Node{}, Item{}
	v := body(c, f.item.Node())
	c.setFocus(outer)
	c.Current, c.CurrentItem, c.variables = current, currentItem, c.variables[:top]
	return v
}
