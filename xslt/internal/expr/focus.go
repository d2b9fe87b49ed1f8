package expr

import (
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// focus is a context item with its position and size. The zero value is an absent focus.
type focus struct {
	item           Item
	position, size int
}

// Focus makes an item the context item, and returns the context node to pass along.
func (c *Context) Focus(it Item) dom.Node {
	c.Item = it
	return it.Node()
}

// ContextItem returns the context item, given the context node, and aborts if the focus is absent.
func (c *Context) ContextItem(n dom.Node) Item {
	if n.Exists() {
		return NodeItem(n)
	}
	if !c.Item.Exists() {
		errcode.Raise("XPDY0002", "there is no context item here")
	}
	return c.Item
}

func (c *Context) focus() focus { return focus{c.Item, c.Position, c.Size} }

func (c *Context) setFocus(f focus) { c.Item, c.Position, c.Size = f.item, f.position, f.size }

// eachInFocus makes each item of v the focus in turn, and releases the values that visit leaves.
func (c *Context) eachInFocus(v *Value, visit func(n dom.Node)) {
	outer, mark := c.focus(), c.Mark()
	c.Size = v.Len()
	for i := range c.Size {
		c.Tick()
		c.Position = i + 1
		visit(c.Focus(v.At(i)))
		c.Release(mark)
	}
	c.setFocus(outer)
}
