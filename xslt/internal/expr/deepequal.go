package expr

import (
	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// DeepEqual is fn:deep-equal.
func (c *Context) DeepEqual(a, b *Value, strings *collation.Collation) bool {
	c.Tick()
	if a.Len() != b.Len() {
		return false
	}
	for i := range a.Len() {
		if !c.equalItems(a.At(i), b.At(i), strings) {
			return false
		}
	}
	return true
}

func (c *Context) equalItems(x, y Item, strings *collation.Collation) bool {
	c.Tick()
	switch {
	case x.function() != nil || y.function() != nil:
		errcode.Raise("FOTY0015", "deep-equal() cannot compare a function")
	case x.IsAtomic() && y.IsAtomic():
		return xsd.Equal(x.Atomic, y.Atomic, strings)
	case x.Type() != y.Type():
	case x.IsNode():
		return c.equalTrees(x.Node(), y.Node(), strings)
	case x.IsMap():
		for key, v := range x.Map().All() {
			if other := y.Map().Get(key); other == nil || !c.DeepEqual(v, other, strings) {
				return false
			}
		}
		return x.Map().Len() == y.Map().Len()
	case len(x.Array().members) == len(y.Array().members):
		for i := range x.Array().members {
			if !c.DeepEqual(&x.Array().members[i], &y.Array().members[i], strings) {
				return false
			}
		}
		return true
	}
	return false
}

// equalTrees walks two trees side by side, with no recursion, since a document can be of any depth.
func (c *Context) equalTrees(x, y dom.Node, strings *collation.Collation) bool {
	significant := &dom.Test{Kinds: dom.Element | dom.Text}
	for top := x; ; {
		c.Tick()
		if !c.equalNodes(x, y, strings) {
			return false
		}
		nextX, nextY := dom.Children(x, dom.Node{}, significant), dom.Children(y, dom.Node{}, significant)
		for !nextX.Exists() && !nextY.Exists() {
			if x == top {
				return true
			}
			nextX, nextY = dom.FollowingSiblings(x, dom.Node{}, significant), dom.FollowingSiblings(y, dom.Node{}, significant)
			x, y = x.Parent(), y.Parent()
		}
		if !nextX.Exists() || !nextY.Exists() {
			return false
		}
		x, y = nextX, nextY
	}
}

// equalNodes compares all of two nodes but their children.
func (c *Context) equalNodes(x, y dom.Node, strings *collation.Collation) bool {
	if x.Kind() != y.Kind() || !x.Name().Same(y.Name()) {
		return false
	}
	if x.Kind()&(dom.Root|dom.Element) == 0 {
		return strings.Compare(x.Value(), y.Value()) == 0
	}
	surplus := 0
	for a := y.FirstAttribute(); a.Exists(); a = a.NextAttribute() {
		surplus++
	}
	for a := x.FirstAttribute(); a.Exists(); a = a.NextAttribute() {
		c.Tick()
		other, found := y.Attribute(a.Name().Space, a.Name().Local)
		if !found || strings.Compare(a.Value(), other) != 0 {
			return false
		}
		surplus--
	}
	return surplus == 0
}
