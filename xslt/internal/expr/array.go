package expr

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// Array is an immutable array.
type Array struct {
	members []Value
	tail    *arrayTail
	contents
}

// arrayTail is shared by the arrays that Append made in one slice. Only the
// longest of them may use the room after its end, and only in the owner's run.
type arrayTail struct {
	owner  *runID
	length int
}

// NewArray returns an array of members. The slice belongs to the array afterwards.
func NewArray(c *Context, members []Value) *Array {
	c.Charge(len(members) * valueBytes)
	a := &Array{members: members}
	for i := range members {
		c.Tick()
		members[i] = members[i].Owned(c)
		a.include(&members[i])
	}
	return a
}

// Members returns the members, which the caller must not change.
func (a *Array) Members() []Value { return slices.Clip(a.members) }

// Append returns an array with one more member.
func (a *Array) Append(c *Context, member Value) *Array {
	longer := *a
	if a.tail == nil || a.tail.owner != c.run() || a.tail.length != len(a.members) {
		c.Charge(len(a.members) * valueBytes)
		longer.members, longer.tail = a.Members(), &arrayTail{owner: c.run()}
	}
	c.Charge(valueBytes)
	longer.members = append(longer.members, member.Owned(c))
	longer.tail.length = len(longer.members)
	longer.include(&member)
	return &longer
}

// Index turns the position of a member, an integer from 1, into its index.
func (a *Array) Index(position xsd.Atomic) int {
	i, fits := position.Int64()
	if !fits || i < 1 || i > int64(len(a.members)) {
		errcode.Raise("FOAY0001", "the array has %d members, so it has no member %s", len(a.members), position.String())
	}
	return int(i - 1)
}

// Flatten replaces each array in v by the items of its members, at any depth.
func (c *Context) Flatten(v Value) Value {
	if !v.item.IsArray() && !slices.ContainsFunc(v.slice(), Item.IsArray) {
		return v
	}
	out := c.NewBuilder()
	c.eachLeaf(&v, out.Add)
	return out.Value()
}

// eachLeaf calls visit with each item of v, and of the arrays in v, that is not an array.
func (c *Context) eachLeaf(v *Value, visit func(Item)) {
	c.Tick()
	for i := range v.Len() {
		c.Tick()
		it := v.At(i)
		if !it.IsArray() {
			visit(it)
			continue
		}
		members := it.Array().members
		for j := range members {
			c.eachLeaf(&members[j], visit)
		}
	}
}
