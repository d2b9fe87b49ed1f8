package output

import (
	"slices"
	"strconv"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// Namespaces gives the element just started its first namespace nodes. The list
// must never change: most elements have the same list as their parent, and the
// writer recognises a list that is in force already by its address.
func (w *Writer) Namespaces(list []dom.Binding) {
	w.listed = list
	if len(list) == 0 || len(w.inForce) == len(list) && &w.inForce[0] == &list[0] {
		return
	}
	inForce := true
	for _, b := range list {
		if uri, _ := w.lookup(b.Prefix); uri != b.URI {
			w.Namespace(b)
			inForce = false
		}
	}
	if w.budget.Tick(); inForce {
		w.inForce = list
	}
}

// StrictNamespace is Namespace by the rules of XSLT 3.0. It aborts if the
// element has another namespace node for the prefix. If the element's name has
// the prefix, the name gets a new one.
func (w *Writer) StrictNamespace(b dom.Binding) bool {
	if !w.pending || !w.InElement() {
		return false
	}
	w.afterAtomic = false
	e := &w.open[len(w.open)-1]
	uri, given := w.ownNamespace(b.Prefix)
	switch {
	case given && uri != b.URI:
		errcode.Raise("XTDE0430", "<%s> binds the prefix %q to both %q and %q", e.name.Qualified, b.Prefix, dom.Excerpt(uri), dom.Excerpt(b.URI))
	case given:
		return true
	case b.Prefix == "" && e.name.Space == "":
		errcode.Raise("XTDE0440", "<%s> is in no namespace, so it cannot have a default namespace", e.name.Qualified)
	case b.Prefix == e.name.Prefix && b.URI != e.name.Space:
		e.name = e.name.WithPrefix(w.unusedPrefix(b.Prefix + "_"))
	}
	w.added = append(w.added, b)
	return w.Namespace(b)
}

// WithoutTakenPrefix returns an attribute's name without its prefix, if the element
// has a namespace node that binds the prefix otherwise. The attribute then gets another.
func (w *Writer) WithoutTakenPrefix(name *dom.Name) *dom.Name {
	if uri, given := w.ownNamespace(name.Prefix); given && uri != name.Space {
		return name.WithPrefix("")
	}
	return name
}

// ownNamespace returns the pending element's own namespace node for a prefix.
func (w *Writer) ownNamespace(prefix string) (uri string, found bool) {
	for _, list := range [...][]dom.Binding{w.listed, w.added} {
		for _, b := range list {
			if b.Prefix == prefix {
				return b.URI, true
			}
		}
	}
	return "", false
}

// undeclareInherited leaves the pending element with only the namespaces that
// it was given, or that its names need.
func (w *Writer) undeclareInherited(e *element) {
	for i, b := range w.scope[:e.scope] {
		w.budget.Tick()
		_, at := w.lookup(b.Prefix)
		_, given := w.ownNamespace(b.Prefix)
		needed := e.name.Prefix == b.Prefix ||
			b.Prefix != "" && slices.ContainsFunc(w.attrs, func(a dom.Attr) bool { return a.Name.Prefix == b.Prefix })
		if at == i && b.URI != "" && !given && !needed {
			w.declare(dom.Binding{Prefix: b.Prefix})
		}
	}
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
	w.scope, w.inForce = append(w.scope, b), nil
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
			!slices.ContainsFunc(w.added, func(b dom.Binding) bool { return b.Prefix == name.Prefix }) &&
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
	prefix := w.unusedPrefix("ns")
	w.declare(dom.Binding{Prefix: prefix, URI: name.Space})
	return name.WithPrefix(prefix)
}

func (w *Writer) unusedPrefix(stem string) string {
	for n := 0; ; n++ {
		prefix := stem + strconv.Itoa(n)
		if _, at := w.lookup(prefix); at < 0 {
			return prefix
		}
	}
}
