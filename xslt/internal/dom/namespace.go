package dom

import "slices"

// MaxBindings bounds the namespace declarations in force at one element, and
// with that the cost of looking up a prefix.
const MaxBindings = 4096

// scope returns the innermost link at an element or root.
func (n Node) scope() int32 { return n.doc.records[n.index].start }

func (d *Document) lookup(scope int32, prefix string) string {
	for ; scope != 0; scope = d.links[scope].outer {
		if d.links[scope].Prefix == prefix {
			return d.links[scope].URI
		}
	}
	return ""
}

// Lookup returns the namespace that prefix has at the element n, or "".
func (n Node) Lookup(prefix string) string { return n.doc.lookup(n.scope(), prefix) }

// visibleLinks appends the links that give an element its namespace nodes,
// outermost first.
func (n Node) visibleLinks(dst []int32) []int32 {
	links := n.doc.links
	var seen map[string]bool
	if links[n.scope()].depth > 16 {
		seen = map[string]bool{}
	}
	for i := n.scope(); i != 0; i = links[i].outer {
		prefix := links[i].Prefix
		if seen[prefix] || seen == nil && slices.ContainsFunc(dst, func(j int32) bool { return links[j].Prefix == prefix }) {
			continue
		}
		if seen != nil {
			seen[prefix] = true
		}
		dst = append(dst, i)
	}
	dst = slices.DeleteFunc(dst, func(i int32) bool { return links[i].URI == "" })
	slices.Reverse(dst)
	return dst
}

// InScope appends the namespaces of the element n, that of xml aside, outermost first.
func (n Node) InScope(dst []Binding) []Binding {
	if n.scope() == 1 {
		return dst
	}
	var room [16]int32
	for _, i := range n.visibleLinks(room[:0])[1:] {
		dst = append(dst, n.doc.links[i].Binding)
	}
	return dst
}

// Declared appends the bindings that the element n adds to those of its parent.
func (n Node) Declared(dst []Binding) []Binding {
	from, outer := len(dst), int32(1)
	if n.index > 0 {
		outer = n.Parent().scope()
	}
	for i := n.scope(); i != outer; i = n.doc.links[i].outer {
		dst = append(dst, n.doc.links[i].Binding)
	}
	slices.Reverse(dst[from:])
	return dst
}

// HasNamespaces reports whether any element of d declares a namespace.
func (d *Document) HasNamespaces() bool { return len(d.links) > len(rootLinks) }
