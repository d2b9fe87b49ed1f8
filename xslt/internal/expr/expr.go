// Package expr compiles expressions of XPath 1.0 and 3.1, and XSLT patterns, to closures.
//
// An expression is compiled for the type that its user wants, so a condition
// stops at the first node that it finds and arithmetic never boxes a number.
// Failures, at compile time too, abort as package budget describes.
package expr

import (
	"math"
	"strconv"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// The compiled forms of an expression. Each takes the context node, or none if
// the context item is Context.Item.
type (
	BoolFunc   func(c *Context, n dom.Node) bool
	NumberFunc func(c *Context, n dom.Node) float64
	StringFunc func(c *Context, n dom.Node) string
	NodesFunc  func(c *Context, n dom.Node) []dom.Node
	NodeFunc   func(c *Context, n dom.Node) dom.Node
	ItemFunc   func(c *Context, n dom.Node) Item
	ValueFunc  func(c *Context, n dom.Node) Value
	// RefFunc finds a variable. The pointer is valid until the next evaluation.
	RefFunc func(c *Context) *Value
)

// Uses is a set of things that an expression depends on.
type Uses uint8

// What an expression can depend on.
const (
	UsesPosition Uses = 1 << iota // position() or last()
	UsesLocals                    // a variable whose value changes during a transformation
	UsesCurrent                   // current()
	usesItem                      // the context item
	usesRoot                      // the root of the tree of the context node
	usesState                     // anything else that changes during a transformation
	makesNodes                    // two evaluations can give different nodes or functions

	usesFocus = UsesPosition | usesItem | usesRoot
)

// Expr is a compiled expression. One of its forms is set, and its methods
// derive the others.
type Expr struct {
	Type Type
	Uses Uses
	// Height is how deep its evaluation nests.
	Height int

	boolean BoolFunc
	number  NumberFunc
	text    StringFunc
	nodes   NodesFunc
	item    ItemFunc
	value   ValueFunc
	ref     RefFunc

	// What is known beyond that, for shorter ways to the same result.
	yields      SequenceType
	ranges      rangeSet // the variables of enclosing expressions that it refers to
	constant    *Value
	first       NodeFunc // the first node in document order
	exists      BoolFunc
	asText      StringFunc // the string of its one item, or "" if it has none
	single      bool       // it has one node at most
	identity    NodeFunc   // it is generate-id() of this node
	isPosition  bool
	isContext   bool     // it is the context node, and is sure to be there if yields.NonEmpty
	staysInTree bool     // its nodes are in the tree of the context node
	step        *step    // it is just this step from the context node
	content     dom.Kind // see ContentKinds
	isLast      bool
	selectsOnly bool    // it is a call whose nodes all come from its arguments
	window      *window // as a predicate, it keeps just these positions
}

// OfBool returns the expression that f computes.
func OfBool(f BoolFunc) *Expr { return &Expr{Type: Boolean, boolean: f} }

// OfNumber returns the expression that f computes.
func OfNumber(f NumberFunc) *Expr { return &Expr{Type: Number, number: f} }

// OfString returns the expression that f computes.
func OfString(f StringFunc) *Expr { return &Expr{Type: String, text: f} }

// OfNodes returns the expression that f computes, in document order.
func OfNodes(f NodesFunc) *Expr { return &Expr{Type: NodeSet, nodes: f} }

// OfItem returns the expression of the one item, or none, that f computes.
func OfItem(f ItemFunc) *Expr { return &Expr{item: f, yields: SequenceType{AtMostOne: true}} }

// OfValue returns the expression that f computes.
func OfValue(f ValueFunc) *Expr { return &Expr{value: f} }

// OfNode returns the node-set of the one node, or none, that f finds.
func OfNode(f NodeFunc) *Expr {
	e := OfNodes(func(c *Context, n dom.Node) []dom.Node { return c.One(f(c, n)) })
	e.first, e.single = f, true
	return e
}

// OfVariable returns a reference to a variable, whose type may be Unknown.
func OfVariable(t Type, f RefFunc) *Expr { return &Expr{Type: t, ref: f} }

// OfConstant returns the expression that is always v.
func OfConstant(v Value) *Expr {
	e := &Expr{Type: v.Type, constant: &v, ref: func(*Context) *Value { return &v }, yields: emptyType}
	if v.Type >= Single {
		e.Type = Unknown
	}
	for it := range v.All() {
		if !it.IsAtomic() {
			e.yields = SequenceType{}
			break
		}
		e.yields = e.yields.either(exactlyOne(it.Type()))
		if v.isRange() {
			break
		}
	}
	e.yields.NonEmpty, e.yields.AtMostOne = v.Len() > 0, v.Len() <= 1
	return e
}

// Constant returns the value of e, if that is known before any run.
func (e *Expr) Constant() (v *Value, ok bool) { return e.constant, e.constant != nil }

// ContentKinds returns the kinds of node if e is all the attributes and children
// of those kinds that the context node has, as "@*|*" is. Otherwise it returns 0.
func (e *Expr) ContentKinds() dom.Kind { return e.content }

// Yielding records that every value of e has the type t, and returns e.
func (e *Expr) Yielding(t SequenceType) *Expr {
	e.yields = t
	return e
}

// Yields returns a type that every value of e has.
func (e *Expr) Yields() SequenceType {
	t := e.yields
	switch e.Type {
	case Boolean:
		return exactlyOne(xsd.Boolean)
	case Number:
		return exactlyOne(xsd.Double)
	case String:
		return exactlyOne(xsd.String)
	case NodeSet:
		if t.Kind == AnyItems {
			t.ItemType = anyNode
		}
	}
	t.AtMostOne = t.AtMostOne || e.single || e.item != nil
	return t
}

// Using records that e depends on u, and returns e.
func (e *Expr) Using(u Uses) *Expr {
	e.Uses |= u
	return e
}

// Literal returns the string that e is, if it is a literal.
func (e *Expr) Literal() (s string, ok bool) {
	if e.constant == nil || e.Type != String {
		return "", false
	}
	return e.constant.Str, true
}

// Bool compiles boolean(e).
func (e *Expr) Bool() BoolFunc {
	switch {
	case e.boolean != nil:
		return e.boolean
	case e.exists != nil:
		return e.exists
	case e.item != nil:
		item := e.item
		return func(c *Context, n dom.Node) bool { return item(c, n).effectiveBoolean() }
	case e.ref != nil:
		ref := e.ref
		return func(c *Context, _ dom.Node) bool { return ref(c).ToBool() }
	case e.number != nil:
		number := e.number
		return func(c *Context, n dom.Node) bool { f := number(c, n); return f != 0 && !math.IsNaN(f) }
	case e.text != nil:
		text := e.text
		return func(c *Context, n dom.Node) bool { return text(c, n) != "" }
	case e.nodes != nil:
		first := e.First()
		return func(c *Context, n dom.Node) bool { return first(c, n).Exists() }
	}
	value := e.value
	return func(c *Context, n dom.Node) bool { v := value(c, n); return v.ToBool() }
}

// Number compiles number(e).
func (e *Expr) Number() NumberFunc {
	switch {
	case e.number != nil:
		return e.number
	case e.item != nil:
		item := e.item
		return func(c *Context, n dom.Node) float64 { return c.itemNumber(item(c, n)) }
	case e.constant != nil && e.constant.isAtomized():
		f := e.constant.ToNumber(nil)
		return func(*Context, dom.Node) float64 { return f }
	case e.ref != nil:
		ref := e.ref
		return func(c *Context, _ dom.Node) float64 { return ref(c).ToNumber(c) }
	case e.boolean != nil:
		boolean := e.boolean
		return func(c *Context, n dom.Node) float64 { return boolToNumber(boolean(c, n)) }
	case e.value != nil:
		value := e.value
		return func(c *Context, n dom.Node) float64 { v := value(c, n); return v.ToNumber(c) }
	}
	text := e.Text()
	return func(c *Context, n dom.Node) float64 { return ParseNumber(text(c, n)) }
}

// Text compiles string(e).
func (e *Expr) Text() StringFunc {
	switch {
	case e.text != nil:
		return e.text
	case e.asText != nil:
		return e.asText
	case e.item != nil:
		item := e.item
		return func(c *Context, n dom.Node) string { return c.ItemString(item(c, n)) }
	case e.constant != nil && e.constant.isAtomized():
		s := e.constant.ToString(nil)
		return func(*Context, dom.Node) string { return s }
	case e.ref != nil:
		ref := e.ref
		return func(c *Context, _ dom.Node) string { return ref(c).ToString(c) }
	case e.boolean != nil:
		boolean := e.boolean
		return func(c *Context, n dom.Node) string { return strconv.FormatBool(boolean(c, n)) }
	case e.number != nil:
		number := e.number
		return func(c *Context, n dom.Node) string { return FormatNumber(number(c, n)) }
	case e.nodes != nil:
		first := e.First()
		return func(c *Context, n dom.Node) string {
			if n = first(c, n); n.Exists() {
				return c.StringOf(n)
			}
			return ""
		}
	}
	value := e.value
	return func(c *Context, n dom.Node) string { v := value(c, n); return v.ToString(c) }
}

// Nodes compiles e as a node-set. It aborts now if e cannot be one, except that
// a variable is only judged when it is used.
func (e *Expr) Nodes() NodesFunc {
	switch {
	case e.nodes != nil:
		return e.nodes
	case e.ref != nil && (e.constant == nil || e.Type == NodeSet):
		ref := e.ref
		return func(c *Context, _ dom.Node) []dom.Node { return ref(c).ToNodesIn(c) }
	case e.Type != Unknown:
		failNotNodes(e.Type)
	}
	value := e.Value()
	return func(c *Context, n dom.Node) []dom.Node { v := value(c, n); return v.ToNodesIn(c) }
}

// Argument returns e for a function that takes a node-set. There a result tree
// fragment counts as its root, as other processors allow.
func (e *Expr) Argument() *Expr {
	if e.Type != Unknown && e.Type != Fragment {
		return e
	}
	value := e.Value()
	return OfNodes(func(c *Context, n dom.Node) []dom.Node {
		v := value(c, n)
		if v.Type == Fragment {
			return c.FragmentRoot(&v)
		}
		return v.ToNodesIn(c)
	})
}

// FragmentRoot returns the node-set that holds the root of a fragment.
func (c *Context) FragmentRoot(v *Value) []dom.Node {
	if len(v.Nodes) > 0 {
		return v.Nodes
	}
	var b dom.Builder
	b.Reset()
	b.Text(v.Str, false)
	return c.One(c.AdoptBuilt(&b))
}

// AdoptBuilt counts and adopts the document in b, and returns its root.
func (c *Context) AdoptBuilt(b *dom.Builder) dom.Node {
	const documentBytes = 256
	c.Charge(b.Bytes() + documentBytes)
	d := b.Document()
	d.Temporary = true
	return c.Adopt(d)
}

// First compiles the search for the first node of e in document order.
func (e *Expr) First() NodeFunc {
	if e.first != nil {
		return e.first
	}
	nodes := e.Nodes()
	return func(c *Context, n dom.Node) (first dom.Node) {
		taken := c.taken
		if all := nodes(c, n); len(all) > 0 {
			first = all[0]
		}
		c.taken = taken
		return first
	}
}

// Item compiles the first item of e, or none.
func (e *Expr) Item() ItemFunc {
	boolean, number, text, ref := e.boolean, e.number, e.text, e.ref
	switch {
	case e.item != nil:
		return e.item
	case e.constant != nil:
		it := e.constant.First()
		return func(*Context, dom.Node) Item { return it }
	case ref != nil:
		return func(c *Context, _ dom.Node) Item { return ref(c).First() }
	case boolean != nil:
		return func(c *Context, n dom.Node) Item { return Item{xsd.NewBoolean(boolean(c, n))} }
	case number != nil:
		return func(c *Context, n dom.Node) Item { return Item{xsd.NewDouble(number(c, n))} }
	case text != nil:
		return func(c *Context, n dom.Node) Item { return Item{xsd.NewString(text(c, n))} }
	case e.nodes != nil:
		first := e.First()
		return func(c *Context, n dom.Node) Item { return NodeItem(first(c, n)) }
	}
	value := e.value
	return func(c *Context, n dom.Node) Item {
		taken := c.taken
		v := value(c, n)
		c.taken = taken
		return v.First()
	}
}

// Value compiles e for a user that takes any type.
func (e *Expr) Value() ValueFunc {
	boolean, number, text, nodes, ref := e.boolean, e.number, e.text, e.nodes, e.ref
	switch {
	case ref != nil:
		return func(c *Context, _ dom.Node) Value { return *ref(c) }
	case boolean != nil:
		return func(c *Context, n dom.Node) Value { return Value{Type: Boolean, Truth: boolean(c, n)} }
	case number != nil:
		return func(c *Context, n dom.Node) Value { return Value{Type: Number, Num: number(c, n)} }
	case text != nil:
		return func(c *Context, n dom.Node) Value { return Value{Type: String, Str: text(c, n)} }
	case nodes != nil:
		return func(c *Context, n dom.Node) Value { return Value{Type: NodeSet, Nodes: nodes(c, n)} }
	case e.item != nil:
		item := e.item
		return func(c *Context, n dom.Node) Value { return ItemValue(item(c, n)) }
	}
	return e.value
}

// ContextNode returns the expression ".".
func ContextNode() *Expr {
	e := OfNode(func(_ *Context, n dom.Node) dom.Node { return n })
	e.isContext, e.staysInTree = true, true
	return e.Yielding(SequenceType{anyNode, true, true}).Using(usesItem)
}
