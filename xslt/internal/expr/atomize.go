package expr

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

const stringKinds = dom.Comment | dom.Instruction | dom.Namespace

// typedValue atomizes a node.
func (c *Context) typedValue(n dom.Node) Item {
	if n.Kind()&stringKinds != 0 {
		return Item{xsd.NewString(n.Value())}
	}
	return Item{xsd.NewUntyped(c.StringOf(n))}
}

// atomizeLeaf atomizes an item that is not an array.
func (c *Context) atomizeLeaf(it Item) Item {
	if it.IsNode() {
		return c.typedValue(it.Node())
	}
	if it.IsFunction() {
		errcode.Raise("FOTY0013", "%s cannot be atomized", it.Describe())
	}
	return it
}

// atomizeOne atomizes an item, or none, whose role allows one value at most.
func (c *Context) atomizeOne(it Item, role *Role) Item {
	if !it.IsArray() {
		return c.atomizeLeaf(it)
	}
	v := c.Atomize(ItemValue(it))
	return role.only(&v)
}

func (v *Value) isAtomized() bool {
	switch v.Type {
	case NodeSet, Fragment:
		return v.Len() == 0
	case Single:
		return v.item.IsAtomic()
	}
	return !slices.ContainsFunc(v.slice(), func(it Item) bool { return !it.IsAtomic() })
}

// Atomize is fn:data.
func (c *Context) Atomize(v Value) Value {
	switch {
	case v.isAtomized():
		return v
	case v.Len() == 1 && !v.item.IsArray():
		return ItemValue(c.atomizeLeaf(v.At(0)))
	case v.Type == NodeSet:
		c.Charge(len(v.Nodes) * itemBytes)
		items := make([]Item, len(v.Nodes))
		for i, n := range v.Nodes {
			items[i] = c.typedValue(n)
		}
		return SequenceValue(items)
	}
	out := c.NewBuilder()
	c.eachLeaf(&v, func(it Item) { out.Add(c.atomizeLeaf(it)) })
	return out.Value()
}

// Join atomizes v, and joins the strings of the values.
func (c *Context) Join(v Value, separator string) string {
	if v.Len() <= 1 && !v.item.IsArray() {
		return c.ItemString(c.atomizeLeaf(v.First()))
	}
	var out strings.Builder
	before := ""
	c.eachLeaf(&v, func(it Item) {
		scoped := c.Scoped
		s := c.atomizeLeaf(it).String()
		c.Scoped = scoped
		c.Charge(len(before) + len(s))
		out.WriteString(before)
		out.WriteString(s)
		before = separator
	})
	return out.String()
}

// Joined returns the expression that atomizes e and joins the strings of the values.
func (e *Expr) Joined(separator string) *Expr {
	if e.Type == String {
		return e
	}
	if t := e.Yields(); t.AtMostOne && (t.Kind == AtomicItems || t.Kind == NodeItems) {
		return OfString(e.Text()).over(e)
	}
	value := e.Value()
	return OfString(func(c *Context, n dom.Node) string {
		taken := c.taken
		s := c.Join(value(c, n), separator)
		c.taken = taken
		return s
	}).over(e)
}

// atomized returns the expression data(e).
func (e *Expr) atomized() *Expr {
	t := e.Yields()
	if t.Kind == AtomicItems || t.Kind == NoItems {
		return e
	}
	result := SequenceType{ItemType: atomicType(xsd.AnyAtomic)}
	if t.Kind == NodeItems {
		result.AtMostOne, result.NonEmpty = t.AtMostOne, t.NonEmpty
		if t.Node.Kinds&stringKinds == 0 {
			result.Atomic = xsd.UntypedAtomic
		}
	}
	if result.AtMostOne {
		return OfItem(e.onlyAtomic(Role{})).Yielding(result).over(e)
	}
	value := e.Value()
	return OfValue(func(c *Context, n dom.Node) Value { return c.Atomize(value(c, n)) }).Yielding(result).over(e)
}

// onlyAtomic compiles the atomized value of e, of which its role allows one at most.
func (e *Expr) onlyAtomic(role Role) ItemFunc {
	t := e.Yields()
	switch {
	case t.AtMostOne && t.Kind == AtomicItems:
		return e.Item()
	case e.Type == NodeSet:
		node := e.onlyNode(role)
		return func(c *Context, n dom.Node) Item {
			if n = node(c, n); n.Exists() {
				return c.typedValue(n)
			}
			return Item{}
		}
	case e.item != nil:
		item := e.item
		return func(c *Context, n dom.Node) Item { return c.atomizeOne(item(c, n), &role) }
	case e.ref != nil:
		ref := e.ref
		return func(c *Context, _ dom.Node) Item { return c.onlyAtomic(ref(c), &role) }
	}
	value := e.Value()
	return func(c *Context, n dom.Node) Item {
		taken := c.taken
		v := value(c, n)
		it := c.onlyAtomic(&v, &role)
		c.taken = taken
		return it
	}
}

func (c *Context) onlyAtomic(v *Value, role *Role) Item {
	switch {
	case v.item.IsAtomic():
		return v.item
	case v.Len() <= 1:
		return c.atomizeOne(v.First(), role)
	}
	atomized := c.Atomize(*v)
	return role.only(&atomized)
}

// onlyNode compiles a node-set, of which its role allows one node at most.
func (e *Expr) onlyNode(role Role) NodeFunc {
	if e.Yields().AtMostOne {
		return e.First()
	}
	nodes := e.Nodes()
	ofAll := func(c *Context, n dom.Node) (only dom.Node) {
		taken := c.taken
		switch all := nodes(c, n); len(all) {
		case 0:
		case 1:
			only = all[0]
		default:
			role.tooMany(len(all))
		}
		c.taken = taken
		return only
	}
	s := e.step
	if s == nil || s.axis != childAxis || len(s.plain)+len(s.counting) > 0 {
		return ofAll
	}
	// The commonest operand, a child, needs no buffer unless there is an error to report.
	return func(c *Context, n dom.Node) dom.Node {
		if n.Exists() && n.Size() < s.indexFrom {
			c.Tick()
			if first := s.walk(n, dom.Node{}, &s.test); !first.Exists() || !s.walk(n, first, &s.test).Exists() {
				return first
			}
		}
		return ofAll(c, n)
	}
}
