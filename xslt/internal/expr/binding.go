package expr

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
)

// frame is the variables of an expression, or of the body of an inline function.
// At run time they are the top of Context.variables, so each is found by its
// distance from the top, however the expression came to be evaluated.
type frame struct {
	variables []rangeVariable
	// outer is the frame around an inline function, from which the function copies captures.
	outer    *frame
	captures []capture
}

type rangeVariable struct {
	name *dom.Name
	// like is an expression of the variable's type.
	like *Expr
}

type capture struct {
	name  *dom.Name
	value *Expr
}

// rangeSet is a set of the variables of a frame, by index. Its top bit stands
// for all those that have no bit of their own, and for the captures.
type rangeSet uint64

const otherRanges rangeSet = 1 << 63

func rangeAt(index int) rangeSet { return 1 << min(index, 63) }

func referenceLike(like *Expr, ref RefFunc, ranges rangeSet) *Expr {
	e := OfVariable(like.Type, ref).Yielding(like.Yields())
	e.ranges = ranges
	return e
}

func fromTop(distance int) RefFunc {
	return func(c *Context) *Value { return &c.variables[len(c.variables)-distance] }
}

func (k *compiler) variable(f *frame, name *dom.Name) *Expr {
	for i, v := range slices.Backward(f.variables) {
		if v.name.Same(name) {
			return referenceLike(v.like, fromTop(len(f.variables)-i), rangeAt(i))
		}
	}
	if f.outer == nil {
		return k.Variable(name)
	}
	i := slices.IndexFunc(f.captures, func(c capture) bool { return c.name.Same(name) })
	if i < 0 {
		e := k.variable(f.outer, name)
		if e.Uses&UsesLocals == 0 && e.ranges == 0 {
			return e
		}
		i, f.captures = len(f.captures), append(f.captures, capture{name, e})
	}
	return referenceLike(f.captures[i].value, func(c *Context) *Value { return &c.captured[i] }, otherRanges)
}

func (k *compiler) binding(t *syntax.Binding) (e *Expr) {
	value, index := k.compile(t.Value), len(k.frame.variables)
	like := value
	if t.Keyword != "let" {
		like = new(Expr).Yielding(SequenceType{value.Yields().ItemType, true, true})
	}
	k.frame.variables = append(k.frame.variables, rangeVariable{Resolve(t.Name, k), like})
	body := k.compile(t.Body)
	k.frame.variables = k.frame.variables[:index]
	switch t.Keyword {
	case "let":
		e = let(value.Value(), body)
	case "for":
		e = forEach(value, body)
	default:
		e = quantified(t.Keyword == "some", value.Value(), body.Bool())
	}
	e.over(value, body)
	e.ranges &^= rangeAt(index) &^ otherRanges
	return e
}

func bound[T any, F ~func(*Context, dom.Node) T](value ValueFunc, body F) F {
	return func(c *Context, n dom.Node) T {
		v := value(c, n)
		c.variables = append(c.variables, v)
		result := body(c, n)
		c.variables = c.variables[:len(c.variables)-1]
		return result
	}
}

func let(value ValueFunc, body *Expr) *Expr {
	switch t := body.Yields(); {
	case body.Type == Boolean:
		return OfBool(bound(value, body.Bool()))
	case body.Type == NodeSet:
		return OfNodes(bound(value, body.Nodes())).Yielding(t)
	case t.AtMostOne:
		return OfItem(bound(value, body.Item())).Yielding(t)
	default:
		return OfValue(bound(value, body.Value())).Yielding(t)
	}
}

// appender compiles e for a loop that gathers its values.
func (e *Expr) appender() func(c *Context, n dom.Node, out *Builder) {
	if e.Yields().AtMostOne {
		item := e.Item()
		return func(c *Context, n dom.Node, out *Builder) { out.Add(item(c, n)) }
	}
	value := e.Value()
	return func(c *Context, n dom.Node, out *Builder) {
		v := value(c, n)
		out.Append(&v)
	}
}

// loopType returns the type of a loop that evaluates body for each item of source.
func loopType(source, body *Expr) SequenceType {
	outer, inner := source.Yields(), body.Yields()
	return SequenceType{inner.ItemType, outer.NonEmpty && inner.NonEmpty, outer.AtMostOne && inner.AtMostOne}
}

func forEach(source, body *Expr) *Expr {
	value, appendBody := source.Value(), body.appender()
	return OfValue(func(c *Context, n dom.Node) Value {
		v, out := value(c, n), c.NewBuilder()
		mark, top := c.Mark(), len(c.variables)
		for i := range v.Len() {
			c.Tick()
			c.variables = append(c.variables[:top], ItemValue(v.At(i)))
			appendBody(c, n, &out)
			c.Release(mark)
		}
		c.variables = c.variables[:top]
		return out.Value()
	}).Yielding(loopType(source, body))
}

// quantified compiles "some", which looks for an item that satisfies the
// condition, or "every", which looks for one that does not.
func quantified(some bool, source ValueFunc, satisfies BoolFunc) *Expr {
	return OfBool(func(c *Context, n dom.Node) bool {
		start := c.Mark()
		v := source(c, n)
		mark, top, found := c.Mark(), len(c.variables), false
		for i := 0; i < v.Len() && !found; i++ {
			c.Tick()
			c.variables = append(c.variables[:top], ItemValue(v.At(i)))
			found = satisfies(c, n) == some
			c.Release(mark)
		}
		c.variables = c.variables[:top]
		c.Release(start)
		return found == some
	})
}
