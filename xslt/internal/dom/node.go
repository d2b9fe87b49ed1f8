// Package dom holds XML documents in XPath's data model, and parses them.
//
// A document is one slice of pointer-free records in document order, each
// element followed by its attributes and then by its descendants:
//
//	<a x="1"><b>hi</b><c/></a>
//
//	index   0     1  2   3  4     5
//	        root  a  @x  b  "hi"  c
//	end     6     6  3   5  5     6
//
// So document order is the index, a subtree is the range up to end, and no
// walk needs recursion. Text is a span of the source where the source spells it
// plainly. Namespace nodes have no records: they are an element and a binding.
//
// The first record need not be a root. It may be a node of any kind that has no
// parent, as XSLT makes in a sequence; there a namespace node has a record.
package dom

import (
	"cmp"
	"strings"
	"unsafe"

	"github.com/wompmq/womp/xslt/internal/budget"
)

// Kind is the type of a node. Each is one bit, so that a set of kinds is a Kind too.
type Kind uint8

// The kinds of node.
const (
	Root Kind = 1 << iota
	Element
	Attribute
	Text
	Comment
	Instruction
	Namespace

	AnyKind   = Root | ChildKind | Attribute | Namespace
	ChildKind = Element | Text | Comment | Instruction
)

type record struct {
	kind      Kind
	copied    bool // the text is in Document.extra, not in the source
	unescaped bool // text made with disable-output-escaping
	role      attributeRole
	name      int32
	parent    int32
	end       int32
	// A leaf's text is at start, for length bytes. An element or root has its
	// innermost binding in start, and the index after its attributes in length.
	start, length int32
}

// attributeRole is what a DTD, or the name xml:id, says of an attribute.
type attributeRole uint8

const (
	idRole attributeRole = iota + 1
	referenceRole
)

const recordBytes = int(unsafe.Sizeof(record{}))

// Binding binds a prefix to a namespace. An empty URI undoes the default one.
type Binding struct{ Prefix, URI string }

// link is a binding in the chain that leads out to the root's, at index 1.
type link struct {
	Binding
	outer, depth int32
}

var rootLinks = [...]link{{}, {Binding: Binding{"xml", XMLSpace}}}

// Document is a tree. Its nodes never change once it is built.
type Document struct {
	// Serial orders this document among those of one transformation.
	Serial int
	// Base is the name of the file that the document came from.
	Base string
	// BaseURI is the base URI of a tree that was constructed.
	BaseURI string
	// Temporary says that the document is a value, which ends with its scope.
	Temporary bool
	// Indexes is free for the transformation that owns the document.
	Indexes any

	records  []record
	names    []*Name
	links    []link
	source   string
	extra    []byte // only ever appended to, so strings may alias it
	ids      map[string]int32
	unparsed map[string]UnparsedEntity
	lines    []int32      // by record, if asked for
	entities []entitySpan // inner ones first
}

// entitySpan is the range of records that came from an external entity.
type entitySpan struct {
	from, to int32
	base     string
}

// Root returns the topmost node, which may be of any kind in a constructed tree.
func (d *Document) Root() Node { return Node{doc: d} }

// Len returns the number of nodes, apart from namespace nodes.
func (d *Document) Len() int { return len(d.records) }

// NameCount returns one more than the greatest NameNumber in d.
func (d *Document) NameCount() int { return len(d.names) }

// Bytes estimates the memory that d holds.
func (d *Document) Bytes() int { return len(d.records)*recordBytes + len(d.source) + len(d.extra) }

// ElementByID returns the element with an attribute of type ID that has this value.
func (d *Document) ElementByID(id string) Node {
	if i, ok := d.ids[id]; ok {
		return Node{doc: d, index: i}
	}
	return Node{}
}

// UnparsedEntity is an entity that a DTD declares with a notation.
type UnparsedEntity struct {
	// File is the name of the file, or the system identifier if that is not local.
	File string
	// URI is the system identifier, made absolute.
	URI      string
	PublicID string
}

// UnparsedEntity returns the unparsed entity with this name, or the zero value.
func (d *Document) UnparsedEntity(name string) UnparsedEntity { return d.unparsed[name] }

// CopyUnparsedEntities gives a document that was just built the unparsed entities of original.
func (d *Document) CopyUnparsedEntities(original *Document) { d.unparsed = original.unparsed }

func (d *Document) text(r *record) string {
	if r.copied {
		return alias(d.extra[r.start : r.start+r.length])
	}
	return d.source[r.start : r.start+r.length]
}

// Node is a node of a document. Nodes compare with ==, and the zero Node is none.
type Node struct {
	doc   *Document
	index int32
	link  int32 // nonzero for a namespace node of the element at index
}

// NodeBytes is the size of a Node.
const NodeBytes = int(unsafe.Sizeof(Node{}))

// Exists reports whether n is a node.
func (n Node) Exists() bool { return n.doc != nil }

// Document returns the document that n belongs to.
func (n Node) Document() *Document { return n.doc }

// Place returns two numbers that tell n from the other nodes of its document.
func (n Node) Place() (index, namespace int) { return int(n.index), int(n.link) }

// Kind returns the type of n.
func (n Node) Kind() Kind {
	if n.link != 0 {
		return Namespace
	}
	return n.doc.records[n.index].kind
}

// Name returns the name of n, whose parts are empty if it has none.
func (n Node) Name() *Name {
	if n.link != 0 {
		return NewName("", n.doc.links[n.link].Prefix)
	}
	return n.doc.names[n.doc.records[n.index].name]
}

// NameNumber returns a number for the name of an element or an attribute. Nodes of
// one document that have the same number have the same name and prefix.
func (n Node) NameNumber() int { return int(n.doc.records[n.index].name) }

// Parent returns the parent of n, if it has one.
func (n Node) Parent() Node {
	switch {
	case n.link != 0:
		return Node{doc: n.doc, index: n.index}
	case n.index == 0:
		return Node{}
	}
	return Node{doc: n.doc, index: n.doc.records[n.index].parent}
}

// HasAncestors reports whether the parent of n, the grandparent and so on have names with these keys.
func (n Node) HasAncestors(keys []uint64) bool {
	for _, key := range keys {
		n = n.Parent()
		if n.doc == nil || n.doc.names[n.doc.records[n.index].name].Key != key {
			return false
		}
	}
	return true
}

// FirstChild returns the first child of n, if it has one.
func (n Node) FirstChild() Node {
	if r := &n.doc.records[n.index]; r.kind <= Element && n.link == 0 && r.length < r.end {
		return Node{doc: n.doc, index: r.length}
	}
	return Node{}
}

// NextSibling returns the child of n's parent that follows n, if there is one.
func (n Node) NextSibling() Node {
	if r := &n.doc.records[n.index]; r.kind&ChildKind != 0 && n.link == 0 && r.end < n.doc.records[r.parent].end {
		return Node{doc: n.doc, index: r.end}
	}
	return Node{}
}

// FirstAttribute returns the first attribute of n, if it has one.
func (n Node) FirstAttribute() Node {
	if r := &n.doc.records[n.index]; r.kind == Element && n.link == 0 && n.index+1 < r.length {
		return Node{doc: n.doc, index: n.index + 1}
	}
	return Node{}
}

// NextAttribute returns the attribute after the attribute n, if there is one.
func (n Node) NextAttribute() Node {
	if records := n.doc.records; n.index > 0 && n.index+1 < records[records[n.index].parent].length {
		return Node{doc: n.doc, index: n.index + 1}
	}
	return Node{}
}

// Attribute returns the value of an attribute of n.
func (n Node) Attribute(space, local string) (value string, found bool) {
	d, first := n.doc, n.FirstAttribute()
	if !first.Exists() {
		return "", false
	}
	attributes := d.records[first.index:d.records[n.index].length]
	for i := range attributes {
		if name := d.names[attributes[i].name]; name.Local == local && name.Space == space {
			return d.text(&attributes[i]), true
		}
	}
	return "", false
}

// Value returns the text of a node that is neither an element nor a root.
func (n Node) Value() string {
	if n.link != 0 {
		return n.doc.links[n.link].URI
	}
	return n.doc.text(&n.doc.records[n.index])
}

// IsID reports whether n is an attribute of type ID.
func (n Node) IsID() bool { return n.doc.records[n.index].role == idRole }

// IsIDRef reports whether n is an attribute of type IDREF or IDREFS.
func (n Node) IsIDRef() bool { return n.doc.records[n.index].role == referenceRole }

// Unescaped reports whether n is text that was made with output escaping disabled.
func (n Node) Unescaped() bool { return n.doc.records[n.index].unescaped }

// StringValue returns XPath's string-value of n. Where that has to be joined
// from several nodes it is charged to b, unless b is nil.
func (n Node) StringValue(b *budget.Budget) string {
	d := n.doc
	r := &d.records[n.index]
	if n.link != 0 || r.kind > Element {
		return n.Value()
	}
	inside := d.records[r.length:r.end]
	if len(inside) == 1 && inside[0].kind == Text {
		return d.text(&inside[0])
	}
	total, last := 0, ""
	for i := range inside {
		if inside[i].kind == Text {
			last = d.text(&inside[i])
			total += len(last)
		}
	}
	if b != nil {
		b.Tick()
	}
	if total == len(last) {
		return last
	}
	if b != nil {
		b.Charge(total)
	}
	var joined strings.Builder
	joined.Grow(total)
	for i := range inside {
		if inside[i].kind == Text {
			joined.WriteString(d.text(&inside[i]))
		}
	}
	return joined.String()
}

// Contains reports whether m is a descendant of n.
func (n Node) Contains(m Node) bool {
	return n.doc == m.doc && n.link == 0 && m.index > n.index && m.index < n.doc.records[n.index].end &&
		m.Kind()&ChildKind != 0
}

// Before reports whether n precedes m in document order.
func (n Node) Before(m Node) bool {
	if n.doc != m.doc {
		return n.doc.Serial < m.doc.Serial
	}
	return n.index < m.index || n.index == m.index && n.link < m.link
}

// Compare orders two nodes by document order.
func Compare(n, m Node) int {
	switch {
	case n.doc != m.doc:
		return cmp.Compare(n.doc.Serial, m.doc.Serial)
	case n.index != m.index:
		return int(n.index - m.index)
	}
	return int(n.link - m.link)
}

// Line returns the line that n starts on, or 0 if lines were not recorded.
func (n Node) Line() int {
	if int(n.index) < len(n.doc.lines) {
		return int(n.doc.lines[n.index])
	}
	return 0
}

// Base returns the name of the file that n was read from.
func (n Node) Base() string {
	for _, span := range n.doc.entities {
		if n.index >= span.from && n.index < span.to {
			return span.base
		}
	}
	return n.doc.Base
}
