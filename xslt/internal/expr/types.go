package expr

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// SequenceType is a sequence type. The zero value is item()*.
type SequenceType struct {
	ItemType
	NonEmpty, AtMostOne bool
}

// ItemKind is a class of items.
type ItemKind uint8

// The classes of items.
const (
	AnyItems ItemKind = iota
	NoItems           // the item type of empty-sequence()
	AtomicItems
	NodeItems
	FunctionItems
	MapItems
	ArrayItems
)

// ItemType is an item type.
type ItemType struct {
	Kind ItemKind
	// Atomic is the type of an atomic value, or of the keys of a map.
	Atomic xsd.Type
	Node   *dom.Test
	// DocumentElement, if set, is the test of the one element of a document node.
	DocumentElement *dom.Test
	// Parts is nil for map(*), array(*) and function(*). Otherwise it has the type
	// of the values or members, or those of the parameters and then of the result.
	Parts []SequenceType
}

func atomicType(t xsd.Type) ItemType { return ItemType{Kind: AtomicItems, Atomic: t} }

func exactlyOne(t xsd.Type) SequenceType { return SequenceType{atomicType(t), true, true} }

func zeroOrOne(t xsd.Type) SequenceType { return SequenceType{atomicType(t), false, true} }

var (
	emptyType = SequenceType{ItemType: ItemType{Kind: NoItems}, AtMostOne: true}
	anyNode   = ItemType{Kind: NodeItems, Node: &dom.Test{Kinds: dom.AnyKind}}
)

// Matches reports whether v is an instance of t.
func (t *SequenceType) Matches(c *Context, v *Value) bool {
	length := v.Len()
	switch {
	case length == 0 && t.NonEmpty || length > 1 && t.AtMostOne:
		return false
	case t.Kind == AnyItems:
		return true
	case v.isRange():
		length = 1
	}
	c.Tick()
	for i := range length {
		if !t.MatchesItem(c, v.At(i)) {
			return false
		}
	}
	return true
}

// MatchesItem reports whether an item is an instance of t.
func (t *ItemType) MatchesItem(c *Context, it Item) bool {
	switch t.Kind {
	case AtomicItems:
		return it.IsAtomic() && it.Type().Is(t.Atomic)
	case NodeItems:
		return it.IsNode() && t.matchesNode(it.Node())
	case MapItems:
		return it.IsMap() && (t.Parts == nil || c.entriesMatch(it.Map(), t.Atomic, &t.Parts[0]))
	case ArrayItems:
		return it.IsArray() && (t.Parts == nil || c.membersMatch(it.Array(), &t.Parts[0]))
	case FunctionItems:
		return it.IsFunction() && (t.Parts == nil || t.matchesSignature(c, it))
	}
	return t.Kind == AnyItems
}

func (t *ItemType) matchesNode(n dom.Node) bool {
	if !t.Node.Matches(n) {
		return false
	}
	if t.DocumentElement == nil {
		return true
	}
	content := &dom.Test{Kinds: dom.Element | dom.Text}
	first := dom.Children(n, dom.Node{}, content)
	return first.Exists() && t.DocumentElement.Matches(first) && !dom.Children(n, first, content).Exists()
}

func (c *Context) entriesMatch(m *Map, keys xsd.Type, values *SequenceType) bool {
	for key, v := range m.All() {
		if !key.Type().Is(keys) || !values.Matches(c, v) {
			return false
		}
	}
	return true
}

func (c *Context) membersMatch(a *Array, members *SequenceType) bool {
	return !slices.ContainsFunc(a.members, func(v Value) bool { return !members.Matches(c, &v) })
}

func (t *ItemType) matchesSignature(c *Context, it Item) bool {
	params, result := t.signature()
	switch {
	case len(params) != it.Arity():
		return false
	case it.IsMap():
		return params[0].within(exactlyOne(xsd.AnyAtomic)) && !result.NonEmpty && c.entriesMatch(it.Map(), xsd.AnyAtomic, result)
	case it.IsArray():
		return params[0].within(exactlyOne(xsd.Integer)) && c.membersMatch(it.Array(), result)
	}
	return t.acceptsSignature(it.function().params, it.function().result)
}

// signature returns the parts of a typed function test.
func (t *ItemType) signature() (params []SequenceType, result *SequenceType) {
	last := len(t.Parts) - 1
	return t.Parts[:last], &t.Parts[last]
}

func (t *ItemType) acceptsSignature(params []SequenceType, result SequenceType) bool {
	wantParams, wantResult := t.signature()
	return slices.EqualFunc(wantParams, params, SequenceType.within) && result.within(*wantResult)
}

// within reports whether t is a subtype of super.
func (t SequenceType) within(super SequenceType) bool {
	return (t.NonEmpty || !super.NonEmpty) && (t.AtMostOne || !super.AtMostOne) && t.isSubtype(&super.ItemType)
}

func (t *ItemType) isSubtype(super *ItemType) bool {
	switch {
	case super.Kind == AnyItems || t.Kind == NoItems || t.Kind == AtomicItems && t.Atomic == xsd.Error:
		return true
	case super.Kind == FunctionItems:
		return t.Kind >= FunctionItems && (super.Parts == nil || t.fitsSignature(super))
	case t.Kind != super.Kind:
		return false
	case t.Kind == AtomicItems:
		return t.Atomic.Is(super.Atomic)
	case t.Kind == NodeItems:
		return narrower(t.Node, super.Node) &&
			(super.DocumentElement == nil || t.DocumentElement != nil && narrower(t.DocumentElement, super.DocumentElement))
	}
	return super.Parts == nil || (t.Kind == ArrayItems || t.keys().Is(super.Atomic)) && t.values().within(super.Parts[0])
}

func (t *ItemType) keys() xsd.Type {
	if t.Parts == nil {
		return xsd.AnyAtomic
	}
	return t.Atomic
}

// values returns the type of the values of a map, or of the members of an array.
func (t *ItemType) values() SequenceType {
	if t.Parts == nil {
		return SequenceType{}
	}
	return t.Parts[0]
}

func (t *ItemType) fitsSignature(super *ItemType) bool {
	switch {
	case t.Kind == MapItems:
		result := t.values()
		result.NonEmpty = false
		return super.acceptsSignature([]SequenceType{exactlyOne(xsd.AnyAtomic)}, result)
	case t.Kind == ArrayItems:
		return super.acceptsSignature([]SequenceType{exactlyOne(xsd.Integer)}, t.values())
	case t.Parts == nil:
		return false
	}
	params, result := t.signature()
	return super.acceptsSignature(params, *result)
}

// narrower reports whether super is sure to pass all the nodes that test does.
func narrower(test, super *dom.Test) bool {
	return test.Kinds&^super.Kinds == 0 && super.Space == "" && super.Local == "" && !super.NoSpace &&
		(super.Name == nil || test.Name != nil && test.Name.Same(super.Name))
}

// either returns a type of which both t and other are subtypes.
func (t SequenceType) either(other SequenceType) SequenceType {
	result := SequenceType{NonEmpty: t.NonEmpty && other.NonEmpty, AtMostOne: t.AtMostOne && other.AtMostOne}
	switch {
	case t.isSubtype(&other.ItemType):
		result.ItemType = other.ItemType
	case other.isSubtype(&t.ItemType):
		result.ItemType = t.ItemType
	case t.Kind == AtomicItems && other.Kind == AtomicItems:
		result.ItemType = atomicType(xsd.AnyAtomic)
	case t.Kind == NodeItems && other.Kind == NodeItems:
		result.ItemType = ItemType{Kind: NodeItems, Node: &dom.Test{Kinds: t.Node.Kinds | other.Node.Kinds}}
	}
	return result
}

func (t *ItemType) isAtomic(super xsd.Type) bool { return t.Kind == AtomicItems && t.Atomic.Is(super) }

func (t *ItemType) mayBeNumeric() bool {
	return t.Kind == AnyItems || t.isAtomic(xsd.Numeric) || t.Kind == AtomicItems && t.Atomic == xsd.AnyAtomic
}

// String returns t as XPath writes it.
func (t SequenceType) String() string {
	switch item := t.ItemType.String(); {
	case t.Kind == NoItems || t.NonEmpty && t.AtMostOne:
		return item
	case t.NonEmpty:
		return item + "+"
	case t.AtMostOne:
		return item + "?"
	default:
		return item + "*"
	}
}

// String returns t as XPath writes it.
func (t ItemType) String() string {
	parts := make([]string, len(t.Parts))
	for i, part := range t.Parts {
		parts[i] = part.String()
	}
	keyword := [...]string{AnyItems: "item", NoItems: "empty-sequence", FunctionItems: "function", MapItems: "map", ArrayItems: "array"}[t.Kind]
	switch {
	case t.Kind == AtomicItems:
		return t.Atomic.String()
	case t.DocumentElement != nil:
		return "document-node(" + testString(t.DocumentElement) + ")"
	case t.Kind == NodeItems:
		return testString(t.Node)
	case t.Kind <= NoItems:
		return keyword + "()"
	case t.Parts == nil:
		return keyword + "(*)"
	case t.Kind == FunctionItems:
		return "function(" + strings.Join(parts[:len(parts)-1], ", ") + ") as " + parts[len(parts)-1]
	case t.Kind == MapItems:
		return "map(" + t.Atomic.String() + ", " + parts[0] + ")"
	}
	return "array(" + parts[0] + ")"
}

func testString(test *dom.Test) string {
	name := ""
	if test.Name != nil {
		name = test.Name.Qualified
	}
	for keyword, kinds := range kindTests {
		if kinds == test.Kinds {
			return keyword + "(" + name + ")"
		}
	}
	return "a node of a schema type"
}
