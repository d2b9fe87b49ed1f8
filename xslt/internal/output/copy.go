package output

import "github.com/wompmq/womp/xslt/internal/dom"

// StartCopy opens a copy of an element, with its namespaces but not its attributes.
func (w *Writer) StartCopy(n dom.Node) {
	w.Start(n.Name())
	w.bindings = n.InScope(w.bindings[:0])
	w.listed = w.bindings
	for _, b := range w.bindings {
		w.Namespace(b)
	}
}

// Copy adds a copy of n and all that is in it. It reports false where Attribute would.
func (w *Writer) Copy(n dom.Node) bool { return w.copyNode(n, true) }

// CopyWithoutNamespaces is Copy, except that the elements keep only the namespaces that their names need.
func (w *Writer) CopyWithoutNamespaces(n dom.Node) bool { return w.copyNode(n, false) }

func (w *Writer) copyNode(n dom.Node, namespaces bool) bool {
	switch n.Kind() {
	case dom.Attribute:
		return w.Attribute(n.Name(), n.Value())
	case dom.Namespace:
		return w.Namespace(dom.Binding{Prefix: n.Name().Local, URI: n.Value()})
	case dom.Root:
		w.afterAtomic = false
		for child := n.FirstChild(); child.Exists(); child = child.NextSibling() {
			w.copyTree(child, namespaces)
		}
	default:
		w.copyTree(n, namespaces)
	}
	return true
}

func (w *Writer) copyTree(top dom.Node, namespaces bool) {
	for n := top; ; {
		w.budget.Tick()
		switch n.Kind() {
		case dom.Element:
			w.startWithAttributes(n, n == top, namespaces)
			if child := n.FirstChild(); child.Exists() {
				n = child
				continue
			}
			w.End()
		case dom.Text:
			w.Text(n.Value(), n.Unescaped())
		case dom.Comment:
			w.Comment(n.Value())
		default:
			w.Instruction(n.Name().Local, n.Value())
		}
		for {
			if n == top {
				return
			}
			if next := n.NextSibling(); next.Exists() {
				n = next
				break
			}
			n = n.Parent()
			w.End()
		}
	}
}

func (w *Writer) startWithAttributes(n dom.Node, top, namespaces bool) {
	switch {
	case !namespaces || !n.Document().HasNamespaces():
		w.Start(n.Name())
	case top:
		w.StartCopy(n)
	default:
		w.Start(n.Name())
		w.bindings = n.Declared(w.bindings[:0])
		for _, b := range w.bindings {
			w.Namespace(b)
		}
	}
	for a := n.FirstAttribute(); a.Exists(); a = a.NextAttribute() {
		w.attrs = append(w.attrs, dom.Attr{Name: a.Name(), Value: a.Value()})
	}
}
