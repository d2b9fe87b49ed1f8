package expr

import (
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
)

func (k *compiler) lookup(t *syntax.Lookup) *Expr {
	base := k.compile(t.Base)
	containers := base.Value()
	if t.Key == nil {
		return OfValue(func(c *Context, n dom.Node) Value {
			v := containers(c, n)
			return c.lookUpAll(&v)
		}).over(base)
	}
	key := k.compile(t.Key).atomized()
	keyValue := key.Value()
	return OfValue(func(c *Context, n dom.Node) Value {
		v := containers(c, n)
		if v.Len() == 0 {
			return Empty
		}
		keys := keyValue(c, n)
		if v.Len() == 1 && keys.Len() == 1 {
			return *c.lookUp(v.At(0), keys.At(0))
		}
		out := c.NewBuilder()
		for container := range v.All() {
			mustBeContainer(container)
			for key := range keys.All() {
				c.Tick()
				out.Append(c.lookUp(container, key))
			}
		}
		return out.Value()
	}).over(base, key)
}

func mustBeContainer(it Item) {
	if !it.IsMap() && !it.IsArray() {
		errcode.Raise("XPTY0004", `"?" needs a map or an array, but this is %s`, it.Describe())
	}
}

func (c *Context) lookUp(container, key Item) *Value {
	mustBeContainer(container)
	if a := container.Array(); a != nil {
		position := arrayParams[0].promote(c, key, &Role{"XPTY0004", "the position in an array"})
		return &a.members[a.Index(position.Atomic)]
	}
	if v := container.Map().Get(key.Atomic); v != nil {
		return v
	}
	return &Empty
}

func (c *Context) lookUpAll(containers *Value) Value {
	out := c.NewBuilder()
	for container := range containers.All() {
		c.Tick()
		mustBeContainer(container)
		if a := container.Array(); a != nil {
			for i := range a.members {
				out.Append(&a.members[i])
			}
			continue
		}
		for _, v := range container.Map().All() {
			out.Append(v)
		}
	}
	return out.Value()
}
