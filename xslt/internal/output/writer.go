// Package output turns a transformation's result, event by event, into XML,
// HTML, text or a tree.
package output

import (
	"slices"
	"strconv"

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

	open      []element
	scope     []dom.Binding
	pending   bool // the innermost element's start has not been passed on
	attrs     []dom.Attr
	attrBytes int
	bindings  []dom.Binding // scratch
}

type element struct {
	name  *dom.Name
	scope int // where its own bindings start
}

// Reset starts a new result.
func (w *Writer) Reset(sink Sink, b *budget.Budget) {
	*w = Writer{sink: sink, budget: b, open: w.open[:0], scope: w.scope[:0], attrs: w.attrs[:0], bindings: w.bindings[:0]}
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
}

// Start opens an element.
func (w *Writer) Start(name *dom.Name) {
	w.flush()
	w.open = append(w.open, element{name, len(w.scope)})
	w.pending = true
}

// End closes the innermost element.
func (w *Writer) End() {
	w.flush()
	e := w.open[len(w.open)-1]
	w.open, w.scope = w.open[:len(w.open)-1], w.scope[:e.scope]
	w.sink.End(e.name)
}

// Text adds text.
func (w *Writer) Text(s string, unescaped bool) {
	if s != "" {
		w.flush()
		w.sink.Text(s, unescaped)
	}
}

// Comment adds a comment.
func (w *Writer) Comment(s string) {
	w.flush()
	w.sink.Comment(s)
}

// Instruction adds a processing instruction.
func (w *Writer) Instruction(target, data string) {
	w.flush()
	w.sink.Instruction(target, data)
}

// Attribute adds or replaces an attribute. It reports false if there is no
// element to take it, or that has children already.
func (w *Writer) Attribute(name *dom.Name, value string) bool {
	if !w.pending {
		return false
	}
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

// Namespace adds a namespace node, unless the element needs its prefix for
// another. It reports false where Attribute would.
func (w *Writer) Namespace(b dom.Binding) bool {
	if !w.pending {
		return false
	}
	w.budget.Tick()
	e := w.open[len(w.open)-1]
	if b.Prefix == e.name.Prefix && b.URI != e.name.Space {
		return true
	}
	if uri, at := w.lookup(b.Prefix); uri != b.URI && at < e.scope {
		w.declare(b)
	}
	return true
}

// lookup returns the namespace of a prefix, and the index of its binding or -1.
func (w *Writer) lookup(prefix string) (uri string, at int) {
	for at = len(w.scope) - 1; at >= 0; at-- {
		if w.scope[at].Prefix == prefix {
			return w.scope[at].URI, at
		}
	}
	if prefix == "xml" {
		return dom.XMLSpace, -1
	}
	return "", -1
}

func (w *Writer) declare(b dom.Binding) {
	if len(w.scope) >= dom.MaxBindings {
		budget.Exceed("more than %d namespace declarations are in force in the output", dom.MaxBindings)
	}
	w.scope = append(w.scope, b)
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
	w.budget.Keep(-w.attrBytes)
	w.sink.Start(e.name, w.scope[e.scope:], w.attrs)
	w.attrs, w.attrBytes = w.attrs[:0], 0
}

// bindAttribute returns name with a prefix that stands for its namespace: its
// own if that is free, else one in scope, else a new one.
func (w *Writer) bindAttribute(name *dom.Name, e *element, earlier []dom.Attr) *dom.Name {
	w.budget.Tick()
	if name.Prefix != "" {
		uri, at := w.lookup(name.Prefix)
		if uri == name.Space {
			return name
		}
		if at < e.scope && name.Prefix != e.name.Prefix &&
			!slices.ContainsFunc(earlier, func(a dom.Attr) bool { return a.Name.Prefix == name.Prefix }) {
			w.declare(dom.Binding{Prefix: name.Prefix, URI: name.Space})
			return name
		}
	}
	for i, b := range slices.Backward(w.scope) {
		if b.URI == name.Space && b.Prefix != "" {
			if _, at := w.lookup(b.Prefix); at == i {
				return name.WithPrefix(b.Prefix)
			}
		}
	}
	for n := 0; ; n++ {
		prefix := "ns" + strconv.Itoa(n)
		if _, at := w.lookup(prefix); at < 0 {
			w.declare(dom.Binding{Prefix: prefix, URI: name.Space})
			return name.WithPrefix(prefix)
		}
	}
}
