package expr

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// sequence compiles the comma operator.
func sequence(operands []*Expr) *Expr {
	t := emptyType
	for _, operand := range operands {
		nonEmpty := t.NonEmpty || operand.Yields().NonEmpty
		t = t.either(operand.Yields())
		t.NonEmpty, t.AtMostOne = nonEmpty, false
	}
	if !slices.ContainsFunc(operands, func(e *Expr) bool { return e.constant == nil || e.constant.Len() > 1 }) {
		var items []Item
		for _, operand := range operands {
			items = slices.AppendSeq(items, operand.constant.All())
		}
		return OfConstant(SequenceValue(items))
	}
	values := valueFuncs(operands)
	return OfValue(func(c *Context, n dom.Node) Value {
		out, mark := c.NewBuilder(), c.Mark()
		for _, value := range values {
			v := value(c, n)
			out.Append(&v)
			c.Release(mark)
		}
		return out.Value()
	}).Yielding(t).over(operands...)
}

func integerRange(from, to *Expr) *Expr {
	first, last := from.Item(), to.Item()
	return OfValue(func(c *Context, n dom.Node) Value {
		low, high := first(c, n), last(c, n)
		if !low.Exists() || !high.Exists() || xsd.Compare(xsd.Gt, low.Atomic, high.Atomic, nil) {
			return Empty
		}
		span, fits := xsd.Arithmetic(&c.Budget, xsd.Subtract, high.Atomic, low.Atomic).Int64()
		if !fits || span >= maxRange {
			budget.Exceed("a range has more than %d integers", maxRange)
		}
		start, lowFits := low.Int64()
		if _, highFits := high.Int64(); lowFits && highFits {
			return rangeValue(start, int(span)+1)
		}
		offsets := rangeValue(0, int(span)+1)
		return c.mapItems(&offsets, func(offset Item) Item {
			c.Charge(low.Bytes())
			return Item{xsd.Arithmetic(&c.Budget, xsd.Add, low.Atomic, offset.Atomic)}
		})
	}).Yielding(SequenceType{ItemType: atomicType(xsd.Integer)})
}

func mapConstructor(keys, values []*Expr) *Expr {
	keyFuncs, valueFuncs := make([]ItemFunc, len(keys)), valueFuncs(values)
	for i, key := range keys {
		keyFuncs[i] = Coerce(key, exactlyOne(xsd.AnyAtomic), Role{"XPTY0004", "the key of a map entry"}).Item()
	}
	return OfItem(func(c *Context, n dom.Node) Item {
		var out MapBuilder
		for i, keyFunc := range keyFuncs {
			key := keyFunc(c, n)
			out.Put(c, key.Atomic, valueFuncs[i](c, n))
			if out.m.Len() <= i {
				errcode.Raise("XQDY0137", "the map has two entries whose key is %s", key.Describe())
			}
		}
		return MapItem(out.Map())
	}).Yielding(SequenceType{ItemType{Kind: MapItems}, true, true}).over(keys...).over(values...)
}

func arrayConstructor(operands []*Expr, curly bool) *Expr {
	values := valueFuncs(operands)
	return OfItem(func(c *Context, n dom.Node) Item {
		if curly {
			v := values[0](c, n)
			return ArrayItem(c.arrayOfItems(&v))
		}
		members := make([]Value, len(values))
		for i, value := range values {
			members[i] = value(c, n)
		}
		return ArrayItem(NewArray(c, members))
	}).Yielding(SequenceType{ItemType{Kind: ArrayItems}, true, true}).over(operands...)
}

func (c *Context) arrayOfItems(v *Value) *Array {
	// The limit is tested before the members are allocated. NewArray charges them.
	scoped := c.Scoped
	c.Charge(v.Len() * valueBytes)
	c.Scoped = scoped
	members := make([]Value, v.Len())
	for i := range members {
		members[i] = ItemValue(v.At(i))
	}
	return NewArray(c, members)
}
