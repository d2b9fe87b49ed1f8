package expr

import (
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// Role says what a value is for, and which error it is if the value has the wrong type.
type Role struct {
	Code string
	// What starts the message, as in "the variable $x".
	What string
}

func operandRole(operator string) Role { return Role{"XPTY0004", `an operand of "` + operator + `"`} }

func (r *Role) tooMany(length int) {
	errcode.Raise(r.Code, "%s must be one item at most, but it is a sequence of %d", r.What, length)
}

func (r *Role) mismatch(want *SequenceType, found Item) {
	errcode.Raise(r.Code, "%s must be of the type %s, but it has %s", r.What, want, found.Describe())
}

// only returns the one item of v, or none.
func (r *Role) only(v *Value) Item {
	if v.Len() > 1 {
		r.tooMany(v.Len())
	}
	return v.First()
}

// check aborts unless v is an instance of t.
func (t *SequenceType) check(c *Context, v *Value, role *Role) {
	if t.Matches(c, v) {
		return
	}
	for it := range v.All() {
		if !t.MatchesItem(c, it) {
			role.mismatch(t, it)
		}
		if v.isRange() {
			break
		}
	}
	role.mismatch(t, role.only(v))
}

// Convert applies the function conversion rules to v, and aborts unless that gives an instance of t.
func (t *SequenceType) Convert(c *Context, v Value, role Role) Value {
	switch {
	case t.Kind == AtomicItems && t.AtMostOne:
		return ItemValue(t.promote(c, c.onlyAtomic(&v, &role), &role))
	case t.Kind == AtomicItems:
		v = c.Atomize(v)
		if t.Matches(c, &v) {
			return v
		}
		v = c.mapItems(&v, func(it Item) Item { return t.promote(c, it, &role) })
	case t.Kind == FunctionItems && t.Parts != nil:
		v = c.mapItems(&v, func(it Item) Item { return t.coerceFunction(c, it, &role) })
	}
	t.check(c, &v, &role)
	return v
}

func (c *Context) mapItems(v *Value, f func(Item) Item) Value {
	if v.Len() == 1 {
		return ItemValue(f(v.At(0)))
	}
	c.Charge(v.Len() * itemBytes)
	items := make([]Item, v.Len())
	for i := range items {
		c.Tick()
		items[i] = f(v.At(i))
	}
	return SequenceValue(items)
}

// promote converts an atomic value, or none, to the atomic type t.
func (t *SequenceType) promote(c *Context, it Item, role *Role) Item {
	if it.Type() == t.Atomic || !it.Exists() && !t.NonEmpty {
		return it
	}
	if it.Exists() {
		if promoted, ok := xsd.Promote(&c.Budget, it.Atomic, t.Atomic); ok {
			return Item{promoted}
		}
	}
	role.mismatch(t, it)
	return it
}

// coerceFunction wraps a function in one that has the signature of t.
func (t *SequenceType) coerceFunction(c *Context, it Item, role *Role) Item {
	params, result := t.signature()
	if !it.IsFunction() {
		role.mismatch(t, it)
	}
	if it.Arity() != len(params) {
		errcode.Raise(role.Code, "%s must be a function of %d arguments, not of %d", role.What, len(params), it.Arity())
	}
	if f := it.function(); f != nil && f.hasSignature(params, result) {
		return it
	}
	resultRole := Role{"XPTY0004", "the result of the function that is " + role.What}
	wrapper := c.newFunction(&function{name: it.FunctionName(), params: params, result: *result}, ItemValue(it))
	wrapper.body = func(c *Context, args []Value) Value { return result.Convert(c, c.Call(it, args...), resultRole) }
	return wrapper.item()
}

// Coerce returns the expression that applies the function conversion rules to the value of e.
func Coerce(e *Expr, t SequenceType, role Role) *Expr {
	if e.Yields().within(t) && (t.Kind != FunctionItems || t.Parts == nil) {
		return e
	}
	var coerced *Expr
	switch {
	case t.Kind == AtomicItems && t.AtMostOne:
		item := e.onlyAtomic(role)
		coerced = OfItem(func(c *Context, n dom.Node) Item { return t.promote(c, item(c, n), &role) })
		if e.Type == NodeSet && !t.NonEmpty && (t.Atomic == xsd.String || t.Atomic == xsd.AnyAtomic) {
			coerced.asText = OfNode(e.onlyNode(role)).Text()
		}
	case t.Kind == NodeItems && t.AtMostOne:
		item := e.onlyItem(role)
		coerced = OfNode(func(c *Context, n dom.Node) dom.Node {
			it := item(c, n)
			if it.Exists() && !t.MatchesItem(c, it) || !it.Exists() && t.NonEmpty {
				role.mismatch(&t, it)
			}
			return it.Node()
		})
	case e.Type == NodeSet && (t.Kind == NodeItems || t.Kind == AnyItems):
		nodes := e.Nodes()
		coerced = OfNodes(func(c *Context, n dom.Node) []dom.Node {
			v := NodesValue(nodes(c, n))
			t.check(c, &v, &role)
			return v.Nodes
		})
	default:
		value := e.Value()
		coerced = OfValue(func(c *Context, n dom.Node) Value { return t.Convert(c, value(c, n), role) })
	}
	return coerced.Yielding(t).over(e).foldedIf(e.constant != nil)
}

// onlyItem compiles e, of which its role allows one item at most.
func (e *Expr) onlyItem(role Role) ItemFunc {
	if e.Yields().AtMostOne {
		return e.Item()
	}
	value := e.Value()
	return func(c *Context, n dom.Node) Item {
		taken := c.taken
		v := value(c, n)
		it := role.only(&v)
		c.taken = taken
		return it
	}
}

// compatibleArgument applies the conversions of XPath 1.0 compatibility mode to an argument of the type t.
func compatibleArgument(e *Expr, t SequenceType) *Expr {
	if !t.AtMostOne {
		return e
	}
	first := e.Item()
	switch {
	case t.Kind == AtomicItems && t.Atomic == xsd.String:
		if e.Type == String {
			return e
		}
		return OfString(e.Text()).over(e)
	case t.Kind == AtomicItems && (t.Atomic == xsd.Double || t.Atomic == xsd.Numeric):
		return OfItem(func(c *Context, n dom.Node) Item {
			it := first(c, n)
			if it.Type().IsNumeric() {
				return it
			}
			return Item{xsd.NewDouble(c.itemNumber(it))}
		}).Yielding(exactlyOne(xsd.Numeric)).over(e)
	case e.Yields().AtMostOne:
		return e
	}
	return OfItem(first).Yielding(SequenceType{ItemType: e.Yields().ItemType, AtMostOne: true}).over(e)
}
