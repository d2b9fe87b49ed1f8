package expr

import (
	"iter"
	"slices"
	"unsafe"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

const valueBytes = int(unsafe.Sizeof(Value{}))

// Empty is the empty sequence.
var Empty = Value{Type: NodeSet}

// BoolValue returns an xs:boolean.
func BoolValue(b bool) Value { return Value{Type: Boolean, Truth: b} }

// StringValue returns an xs:string.
func StringValue(s string) Value { return Value{Type: String, Str: s} }

// IntegerValue returns an xs:integer.
func IntegerValue(i int) Value { return Value{Type: Single, item: integerItem(i)} }

// DoubleValue returns an xs:double.
func DoubleValue(f float64) Value { return Value{Type: Single, item: Item{xsd.NewDouble(f)}} }

// AtomicValue returns the sequence of a, which is empty for the zero Atomic.
func AtomicValue(a xsd.Atomic) Value { return ItemValue(Item{a}) }

// ItemValue returns the sequence of one item, which is empty for none.
func ItemValue(it Item) Value {
	if !it.Exists() {
		return Value{Type: NodeSet}
	}
	return Value{Type: Single, item: it}
}

// NodesValue returns the sequence of distinct nodes that are in document order.
func NodesValue(nodes []dom.Node) Value { return Value{Type: NodeSet, Nodes: nodes} }

// SequenceValue returns the sequence of items, which must not change afterwards.
func SequenceValue(items []Item) Value {
	switch len(items) {
	case 0:
		return Empty
	case 1:
		return Value{Type: Single, item: items[0]}
	}
	return Value{Type: Sequence, item: Item{xsd.Pack(sliceTag, int64(len(items)), unsafe.Pointer(&items[0]))}}
}

// maxRange is the longest range of integers, whose length Value.Num holds exactly.
const maxRange = 1 << 53

// rangeValue returns consecutive integers, which take no memory.
func rangeValue(first int64, length int) Value {
	switch {
	case length <= 0:
		return Empty
	case length == 1:
		return AtomicValue(xsd.NewInteger(first))
	}
	return Value{Type: Sequence, Num: float64(length), item: Item{xsd.Pack(rangeTag, first, nil)}}
}

func (v *Value) isRange() bool { return v.item.Type() == rangeTag }

// slice returns the items of a Sequence that is not a range, or else nil.
func (v *Value) slice() []Item {
	if v.item.Type() != sliceTag {
		return nil
	}
	length, first := v.item.Unpack()
	return unsafe.Slice((*Item)(first), length)
}

// Len returns the number of items.
func (v *Value) Len() int {
	switch {
	case v.Type == NodeSet:
		return len(v.Nodes)
	case v.Type != Sequence:
		return 1
	case v.isRange():
		return int(v.Num)
	}
	length, _ := v.item.Unpack()
	return int(length)
}

// At returns the item at an index from 0.
func (v *Value) At(i int) Item {
	switch v.Type {
	case Single:
		return v.item
	case NodeSet:
		return NodeItem(v.Nodes[i])
	case Sequence:
		if v.isRange() {
			first, _ := v.item.Unpack()
			return Item{xsd.NewInteger(first + int64(i))}
		}
		return v.slice()[i]
	case String:
		return Item{xsd.NewString(v.Str)}
	case Boolean:
		return Item{xsd.NewBoolean(v.Truth)}
	case Number:
		return Item{xsd.NewDouble(v.Num)}
	}
	if len(v.Nodes) > 0 {
		return NodeItem(v.Nodes[0])
	}
	return Item{xsd.NewUntyped(v.Str)}
}

// First returns the first item, or none.
func (v *Value) First() Item {
	if v.Type == NodeSet && len(v.Nodes) == 0 {
		return Item{}
	}
	return v.At(0)
}

// Slice returns the items from one index up to another.
func (v *Value) Slice(from, to int) Value {
	switch {
	case from >= to:
		return Empty
	case v.Type == NodeSet:
		return NodesValue(v.Nodes[from:to])
	case v.Type != Sequence:
		return *v
	case v.isRange():
		first, _ := v.item.Unpack()
		return rangeValue(first+int64(from), to-from)
	}
	return SequenceValue(v.slice()[from:to])
}

// All yields the items.
func (v *Value) All() iter.Seq[Item] {
	return func(yield func(Item) bool) {
		for i, length := 0, v.Len(); i < length; i++ {
			if !yield(v.At(i)) {
				return
			}
		}
	}
}

// Items returns the items in a slice that the caller must not change.
func (v *Value) Items(c *Context) []Item {
	if items := v.slice(); items != nil || v.Len() == 0 {
		return items
	}
	c.Charge(v.Len() * itemBytes)
	items := make([]Item, v.Len())
	for i := range items {
		items[i] = v.At(i)
	}
	return items
}

// Owned returns v in a form that stays valid when the buffers of c are released.
func (v *Value) Owned(c *Context) Value {
	switch {
	case v.Type == NodeSet && len(v.Nodes) == 0:
		return Empty
	case len(v.Nodes) == 0:
		return *v
	}
	c.Charge(len(v.Nodes) * dom.NodeBytes)
	return Value{Type: v.Type, Nodes: slices.Clone(v.Nodes)}
}
