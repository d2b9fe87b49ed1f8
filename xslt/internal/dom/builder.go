package dom

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
)

// maxDocument bounds both a document's text and its nodes, whose places are 32 bits.
const maxDocument = math.MaxInt32 - 1

// Builder makes a document from events in document order. It can be used again
// after Reset, and keeps its memory.
type Builder struct {
	doc  Document
	open int32 // the element that takes the next child
}

// Attr is an attribute of an element that is being made.
type Attr struct {
	Name  *Name
	Value string
}

// Reset starts an empty document.
func (b *Builder) Reset() {
	d := &b.doc
	clear(d.names)
	clear(d.links)
	*d = Document{
		records: append(d.records[:0], record{kind: Root, start: 1, length: 1}),
		names:   append(d.names[:0], noName),
		links:   append(d.links[:0], rootLinks[:]...),
		extra:   d.extra[:0],
	}
	b.open = 0
}

// Bytes estimates the memory of the document so far.
func (b *Builder) Bytes() int {
	const nameBytes, linkBytes = 8, 40
	return b.doc.Bytes() + len(b.doc.names)*nameBytes + len(b.doc.links)*linkBytes
}

// add appends a record, and returns it to be filled in.
func (b *Builder) add(kind Kind, name int32) *record {
	d := &b.doc
	i := len(d.records)
	if i == cap(d.records) {
		b.grow()
	}
	d.records = d.records[:i+1]
	r := &d.records[i]
	*r = record{kind: kind, name: name, parent: b.open, end: int32(i + 1)}
	return r
}

func (b *Builder) grow() {
	n := len(b.doc.records)
	if n >= maxDocument/2 {
		budget.Exceed("a document has more than %d nodes", n)
	}
	b.doc.records = slices.Grow(b.doc.records, n/2+16)
}

// addText appends a leaf whose text is a copy of s.
func (b *Builder) addText(kind Kind, name int32, s string) *record {
	r := b.add(kind, name)
	r.copied, r.start, r.length = true, int32(len(b.doc.extra)), int32(len(s))
	b.store(s)
	return r
}

func (b *Builder) store(s string) {
	d := &b.doc
	if len(d.extra)+len(s) > maxDocument {
		budget.Exceed("a document has more than %d bytes of text", maxDocument)
	}
	if len(s) > cap(d.extra)-len(d.extra) {
		d.extra = slices.Grow(d.extra, max(len(s), len(d.extra)))
	}
	d.extra = append(d.extra, s...)
}

func (b *Builder) addName(name *Name) int32 {
	b.doc.names = append(b.doc.names, name)
	return int32(len(b.doc.names) - 1)
}

// bind returns the scope that has one more binding than scope.
func (b *Builder) bind(scope int32, binding Binding) int32 {
	d := &b.doc
	depth := d.links[scope].depth + 1
	if depth > MaxBindings {
		budget.Exceed("more than %d namespace declarations are in force", MaxBindings)
	}
	d.links = append(d.links, link{binding, scope, depth})
	return int32(len(d.links) - 1)
}

// openElement adds an element. Its attributes follow, and then endAttributes.
func (b *Builder) openElement(name, scope int32) {
	r := b.add(Element, name)
	r.start = scope
	b.open = r.end - 1
}

func (b *Builder) endAttributes() { b.doc.records[b.open].length = int32(len(b.doc.records)) }

// Start opens an element.
func (b *Builder) Start(name *Name, declared []Binding, attrs []Attr) {
	scope := b.doc.records[b.open].start
	for _, binding := range declared {
		scope = b.bind(scope, binding)
	}
	b.openElement(b.addName(name), scope)
	for _, a := range attrs {
		r := b.addText(Attribute, b.addName(a.Name), a.Value)
		if a.Name.Qualified == "xml:id" {
			r.role = idRole
			b.noteID(strings.Clone(Trim(a.Value)))
		}
	}
	b.endAttributes()
}

// noteID records an id of the open element. The first element with an id has it.
func (b *Builder) noteID(id string) {
	d := &b.doc
	if d.ids == nil {
		d.ids = map[string]int32{}
	}
	if _, taken := d.ids[id]; !taken {
		d.ids[id] = b.open
	}
}

// End closes the open element.
func (b *Builder) End() {
	r := &b.doc.records[b.open]
	r.end, b.open = int32(len(b.doc.records)), r.parent
}

// lastText returns the text node that more text would join, or nil.
func (b *Builder) lastText() *record {
	if r := &b.doc.records[len(b.doc.records)-1]; r.kind == Text && r.parent == b.open {
		return r
	}
	return nil
}

// Text adds text, which joins any text just before it.
func (b *Builder) Text(s string, unescaped bool) {
	last := b.lastText()
	switch {
	case s == "":
	case last == nil || last.unescaped != unescaped:
		b.addText(Text, 0, s).unescaped = unescaped
	default:
		if !last.copied {
			before := b.doc.text(last)
			last.copied, last.start = true, int32(len(b.doc.extra))
			b.store(before)
		}
		b.store(s)
		last.length += int32(len(s))
	}
}

// LoneText adds a text node of its own, even an empty one.
func (b *Builder) LoneText(s string) { b.addText(Text, 0, s) }

// Comment adds a comment.
func (b *Builder) Comment(s string) { b.addText(Comment, 0, s) }

// Instruction adds a processing instruction.
func (b *Builder) Instruction(target, data string) {
	b.addText(Instruction, b.addName(NewName("", strings.Clone(target))), data)
}

// PlainText returns the document's text, if it holds nothing else.
func (b *Builder) PlainText() (text string, ok bool) {
	records := b.doc.records
	if len(records) == 1 || len(records) == 2 && records[1].kind == Text && !records[1].unescaped {
		return string(b.doc.extra), true
	}
	return "", false
}

// Document returns a copy of what was built, which shares no memory with b.
func (b *Builder) Document() *Document {
	b.doc.records[0].end = int32(len(b.doc.records))
	d := b.doc
	d.records, d.names, d.links, d.extra = slices.Clone(d.records), slices.Clone(d.names), slices.Clone(d.links), slices.Clone(d.extra)
	return &d
}

// ParentlessElement is Document for a root that holds just one element. It
// leaves the root out, so that the element has no parent.
func (b *Builder) ParentlessElement() *Document {
	d := b.Document()
	d.records = d.records[1:]
	for i := range d.records {
		r := &d.records[i]
		r.parent, r.end = max(r.parent-1, 0), r.end-1
		if r.kind == Element {
			r.length--
		}
	}
	d.ids = nil // id() searches only a tree that has a root
	return d
}

// NewUnescapedText is NewLeaf for text that is made with output escaping disabled.
func NewUnescapedText(value string) *Document {
	d := NewLeaf(Text, nil, value)
	d.records[0].unescaped = true
	return d
}

// LeafBytes estimates the memory of a document from NewLeaf, apart from its text.
const LeafBytes = 320

// NewLeaf returns a document that is one node without a parent or children. The
// name is nil for text and comments, and holds the prefix of a namespace node. The value is copied.
func NewLeaf(kind Kind, name *Name, value string) *Document {
	if len(value) > maxDocument {
		budget.Exceed("a document has more than %d bytes of text", maxDocument)
	}
	leaf := &struct {
		Document
		record [1]record
		name   [1]*Name
	}{record: [1]record{{kind: kind, end: 1, length: int32(len(value))}}, name: [1]*Name{cmp.Or(name, noName)}}
	leaf.Document = Document{Temporary: true, records: leaf.record[:], names: leaf.name[:], source: strings.Clone(value)}
	if kind == Attribute && name.Qualified == "xml:id" {
		leaf.record[0].role = idRole
	}
	return &leaf.Document
}
