// Package output turns a transformation's result, event by event, into XML,
// HTML, text or a tree.
package output

import (
	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
)

// Sink takes a result whose namespaces are all declared.
type Sink interface {
	Start(name *dom.Name, declared []dom.Binding, attrs []dom.Attr)
	End(name *dom.Name)
	Text(s string, unescaped bool)
	Comment(s string)
	Instruction(target, data string)
}

// Writer stands before a Sink. It holds each start tag back until its
// attributes are known, and declares the namespaces that the names need.
type Writer struct {
	sink   Sink
	budget *budget.Budget

	open        []element
	scope       []dom.Binding
	outside     int  // how many open elements are outside the innermost document node
	afterAtomic bool // the last item was an atomic value

	pending   bool // the innermost element's start has not been passed on
	attrs     []dom.Attr
	attrBytes int
	// The pending element's own namespace nodes, including those that it would
	// inherit anyway: the list given to Namespaces, and those added one by one.
	listed, added []dom.Binding
	inForce       []dom.Binding // a list that scope has all of, or nil

	bindings []dom.Binding // scratch
}

type element struct {
	name  *dom.Name
	scope int // where its own bindings start
	// withholds says that the element's children do not inherit its namespaces.
	withholds bool
}

// Reset starts a new result.
func (w *Writer) Reset(sink Sink, b *budget.Budget) {
	w.sink, w.budget = sink, b
	w.open, w.scope, w.attrs, w.listed, w.added = w.open[:0], w.scope[:0], w.attrs[:0], w.listed[:0], w.added[:0]
	w.inForce = w.inForce[:0]
	w.outside, w.afterAtomic, w.pending, w.attrBytes = 0, false, false, 0
}

// Release lets go of the strings that w has seen.
func (w *Writer) Release() {
	const kept = 64
	if max(cap(w.open), cap(w.scope), cap(w.attrs), cap(w.bindings)) > kept {
		*w = Writer{}
	}
	clear(w.scope[:cap(w.scope)])
	clear(w.attrs[:cap(w.attrs)])
	clear(w.bindings[:cap(w.bindings)])
	clear(w.open[:cap(w.open)])
	w.listed, w.added, w.inForce = nil, nil, nil
}

// Abandon gives back the memory of a start tag that an error left unfinished.
func (w *Writer) Abandon() {
	w.budget.Keep(-w.attrBytes)
	w.attrBytes = 0
}

// Start opens an element.
func (w *Writer) Start(name *dom.Name) {
	w.flush()
	w.open = append(w.open, element{name: name, scope: len(w.scope)})
	w.pending, w.afterAtomic = true, false
}

// WithholdNamespaces keeps the children of the innermost element from inheriting its namespaces.
func (w *Writer) WithholdNamespaces() { w.open[len(w.open)-1].withholds = true }

// StartDocument starts the content of a document node, which takes no
// attributes. It returns what EndDocument needs.
func (w *Writer) StartDocument() (outside int) {
	outside = w.outside
	w.outside, w.afterAtomic = len(w.open), false
	return outside
}

// EndDocument ends the content of a document node.
func (w *Writer) EndDocument(outside int) { w.outside, w.afterAtomic = outside, false }

// InElement reports whether the node being filled is an element, rather than a document.
func (w *Writer) InElement() bool { return len(w.open) > w.outside }

// End closes the innermost element.
func (w *Writer) End() {
	w.flush()
	e := w.open[len(w.open)-1]
	if e.scope < len(w.scope) {
		w.inForce = nil
	}
	w.open, w.scope = w.open[:len(w.open)-1], w.scope[:e.scope]
	w.afterAtomic = false
	w.sink.End(e.name)
}

// Text adds text.
func (w *Writer) Text(s string, unescaped bool) {
	w.afterAtomic = false
	if s != "" {
		w.flush()
		w.sink.Text(s, unescaped)
	}
}

// Atomic adds the text of an atomic value, with a space before it if it follows another.
func (w *Writer) Atomic(s string) {
	if w.afterAtomic {
		w.Text(" ", false)
	}
	w.Text(s, false)
	w.afterAtomic = true
}

// Comment adds a comment.
func (w *Writer) Comment(s string) {
	w.flush()
	w.afterAtomic = false
	w.sink.Comment(s)
}

// Instruction adds a processing instruction.
func (w *Writer) Instruction(target, data string) {
	w.flush()
	w.afterAtomic = false
	w.sink.Instruction(target, data)
}

// Attribute adds or replaces an attribute. It reports false if there is no
// element to take it, or that has children already.
func (w *Writer) Attribute(name *dom.Name, value string) bool {
	if !w.pending || !w.InElement() {
		return false
	}
	w.afterAtomic = false
	const attrBytes = 24
	w.budget.Tick()
	w.budget.Keep(len(value) + attrBytes)
	w.attrBytes += len(value) + attrBytes
	for i := range w.attrs {
		if w.attrs[i].Name.Same(name) {
			w.attrs[i].Value = value
			return true
		}
	}
	w.attrs = append(w.attrs, dom.Attr{Name: name, Value: value})
	return true
}

func (w *Writer) flush() {
	if w.pending {
		w.startTag()
	}
}

func (w *Writer) startTag() {
	w.pending = false
	e := &w.open[len(w.open)-1]
	if len(w.scope) > 0 || e.name.Space != "" {
		if uri, _ := w.lookup(e.name.Prefix); uri != e.name.Space {
			w.declare(dom.Binding{Prefix: e.name.Prefix, URI: e.name.Space})
		}
	}
	for i := range w.attrs {
		if name := w.attrs[i].Name; name.Space != "" {
			w.attrs[i].Name = w.bindAttribute(name, e, w.attrs[:i])
		}
	}
	if len(w.open) > 1 && w.open[len(w.open)-2].withholds {
		w.undeclareInherited(e)
	}
	w.listed, w.added = w.listed[:0], w.added[:0]
	w.budget.Keep(-w.attrBytes)
	w.sink.Start(e.name, w.scope[e.scope:], w.attrs)
	w.attrs, w.attrBytes = w.attrs[:0], 0
}
