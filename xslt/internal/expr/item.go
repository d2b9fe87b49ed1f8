package expr

import (
	"strconv"
	"unsafe"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// Item is an atomic value, a node, a map, an array or a function. The zero Item
// is none. Every kind is packed in the three words of an atomic value, so that
// an item travels in registers and needs no allocation.
type Item struct{ xsd.Atomic }

const itemBytes = int(unsafe.Sizeof(Item{}))

// The types of what is packed in an Item. The last two occur only inside a Value.
const (
	nodeTag = xsd.Foreign + iota
	mapTag
	arrayTag
	functionTag
	sliceTag
	rangeTag
)

// NodeItem returns n as an item, or none if n is none.
func NodeItem(n dom.Node) Item {
	if !n.Exists() {
		return Item{}
	}
	return Item{xsd.Pack(nodeTag, n.Position(), unsafe.Pointer(n.Document()))}
}

// MapItem returns m as an item.
func MapItem(m *Map) Item { return Item{xsd.Pack(mapTag, 0, unsafe.Pointer(m))} }

// ArrayItem returns a as an item.
func ArrayItem(a *Array) Item { return Item{xsd.Pack(arrayTag, 0, unsafe.Pointer(a))} }

func (f *function) item() Item { return Item{xsd.Pack(functionTag, 0, unsafe.Pointer(f))} }

func integerItem(i int) Item { return Item{xsd.NewInteger(int64(i))} }

// Exists reports whether it is an item.
func (it Item) Exists() bool { return it.Type() != xsd.None }

// IsAtomic reports whether it is an atomic value.
func (it Item) IsAtomic() bool { return it.Type() != xsd.None && it.Type() < xsd.Foreign }

// IsNode reports whether it is a node.
func (it Item) IsNode() bool { return it.Type() == nodeTag }

// IsMap reports whether it is a map.
func (it Item) IsMap() bool { return it.Type() == mapTag }

// IsArray reports whether it is an array.
func (it Item) IsArray() bool { return it.Type() == arrayTag }

// IsFunction reports whether it can be called, as maps and arrays can too.
func (it Item) IsFunction() bool { return it.Type() > nodeTag }

// Node returns the node that it is, or none if it is anything else.
func (it Item) Node() dom.Node {
	if it.Type() != nodeTag {
		return dom.Node{}
	}
	position, document := it.Unpack()
	return (*dom.Document)(document).NodeAt(position)
}

// Map returns the map that it is, or nil.
func (it Item) Map() *Map { return (*Map)(it.pointer(mapTag)) }

// Array returns the array that it is, or nil.
func (it Item) Array() *Array { return (*Array)(it.pointer(arrayTag)) }

func (it Item) function() *function { return (*function)(it.pointer(functionTag)) }

func (it Item) pointer(tag xsd.Type) unsafe.Pointer {
	if it.Type() != tag {
		return nil
	}
	_, p := it.Unpack()
	return p
}

// Arity returns the number of arguments of a function, a map or an array.
func (it Item) Arity() int {
	if f := it.function(); f != nil {
		return len(f.params)
	}
	return 1
}

// FunctionName returns the name of a function, or nil if it is anonymous.
func (it Item) FunctionName() *dom.Name {
	if f := it.function(); f != nil {
		return f.name
	}
	return nil
}

var nodeDescriptions = map[dom.Kind]string{
	dom.Root: "a document node", dom.Element: "the element ", dom.Attribute: "the attribute ", dom.Text: "a text node",
	dom.Comment: "a comment", dom.Instruction: "the processing instruction ", dom.Namespace: "the namespace node ",
}

// Describe says what it is, for an error message.
func (it Item) Describe() string {
	switch it.Type() {
	case xsd.None:
		return "an empty sequence"
	case nodeTag:
		return nodeDescriptions[it.Node().Kind()] + dom.Excerpt(it.Node().Name().Qualified)
	case mapTag:
		return "a map"
	case arrayTag:
		return "an array"
	case functionTag:
		return "a function"
	}
	return "the " + it.Type().String() + " " + strconv.Quote(dom.Excerpt(it.String()))
}

// ItemString is fn:string. It gives "" for none. For a constant, c may be nil.
func (c *Context) ItemString(it Item) string {
	switch {
	case it.Type().IsText():
		return it.Text()
	case it.IsAtomic():
		const mostCharactersPerByte = 3 // of a binary value or a large number
		if c != nil {
			c.Charge(mostCharactersPerByte * it.Bytes())
		}
		return it.String()
	case it.IsNode():
		return c.StringOf(it.Node())
	case it.Exists():
		errcode.Raise("FOTY0014", "%s has no string value", it.Describe())
	}
	return ""
}

// itemNumber is fn:number.
func (c *Context) itemNumber(it Item) float64 {
	if !it.IsAtomic() {
		it = c.atomizeOne(it, &Role{Code: "XPTY0004", What: "the argument of number()"})
	}
	if !it.Exists() {
		return notANumber
	}
	return it.Number()
}

// effectiveBoolean returns the effective boolean value of one item, or of none.
func (it Item) effectiveBoolean() bool {
	if it.IsAtomic() {
		return it.Truth()
	}
	if it.IsFunction() {
		errcode.Raise("FORG0006", "%s is neither true nor false", it.Describe())
	}
	return it.Exists()
}
