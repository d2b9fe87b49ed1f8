package dom

// Test is a node test.
type Test struct {
	Kinds Kind
	// Name, if set, is the name that a node must have.
	Name *Name
	// Space, if set, is the namespace that a node's name must be in.
	Space string
	// NoSpace says that a node's name must be in no namespace.
	NoSpace bool
	// Local, if set, is the local name that a node must have.
	Local string
}

func (t *Test) accepts(d *Document, r *record) bool {
	return r.kind&t.Kinds != 0 && t.AcceptsName(d.names[r.name])
}

// AcceptsName reports whether a name passes the test.
func (t *Test) AcceptsName(name *Name) bool {
	if t.Name != nil {
		return t.Name.Same(name)
	}
	return (t.Space == name.Space || t.Space == "" && !t.NoSpace) && (t.Local == "" || t.Local == name.Local)
}

// Matches reports whether n passes the test.
func (t *Test) Matches(n Node) bool {
	if n.link != 0 {
		return t.Kinds&Namespace != 0 && t.Space == "" && (t.Local == "" || t.Local == n.doc.links[n.link].Prefix) &&
			(t.Name == nil || t.Name.Space == "" && t.Name.Local == n.doc.links[n.link].Prefix)
	}
	return t.accepts(n.doc, &n.doc.records[n.index])
}

// Walk steps along an axis of origin, in the axis's own direction. It returns
// the next node that passes t beyond last, or the first if last is none.
type Walk func(origin, last Node, t *Test) Node

// siblings scans a run of siblings, or of attributes, from index i up to end.
func (d *Document) siblings(i, end int32, t *Test) Node {
	for i < end {
		r := &d.records[i]
		if r.kind&t.Kinds != 0 && t.AcceptsName(d.names[r.name]) {
			return Node{doc: d, index: i}
		}
		i = r.end
	}
	return Node{}
}

// span scans every node but the attributes from index i up to end.
func (d *Document) span(i, end int32, t *Test) Node {
	kinds := t.Kinds & ChildKind
	for ; i < end; i++ {
		if r := &d.records[i]; r.kind&kinds != 0 && t.AcceptsName(d.names[r.name]) {
			return Node{doc: d, index: i}
		}
	}
	return Node{}
}

// Children walks the child axis.
func Children(origin, last Node, t *Test) Node {
	d := origin.doc
	r := &d.records[origin.index]
	switch {
	case last.doc != nil:
		return d.siblings(d.records[last.index].end, r.end, t)
	case r.kind > Element || origin.link != 0:
		return Node{}
	}
	return d.siblings(r.length, r.end, t)
}

// NamedChildren is Children for a test of elements that has a Name. Most stylesheets spend more time here than anywhere else.
func NamedChildren(origin, last Node, t *Test) Node {
	d := origin.doc
	parent := &d.records[origin.index]
	if parent.kind > Element || origin.link != 0 {
		return Node{}
	}
	records, names, want, i := d.records[:parent.end], d.names, t.Name, parent.length
	if last.doc != nil {
		i = records[last.index].end
	}
	// The loop makes no call, so it keeps its variables in registers.
	for uint(i) < uint(len(records)) && names[records[i].name].Key != want.Key {
		i = records[i].end
	}
	switch {
	case i >= parent.end:
		return Node{}
	case records[i].kind == Element && want.Same(names[records[i].name]):
		return Node{doc: d, index: i}
	}
	return d.siblings(i, parent.end, t)
}

// Attributes walks the attribute axis.
func Attributes(origin, last Node, t *Test) Node {
	r := &origin.doc.records[origin.index]
	if r.kind != Element || origin.link != 0 {
		return Node{}
	}
	return origin.doc.siblings(max(origin.index, last.index)+1, r.length, t)
}

// Descendants walks the descendant axis.
func Descendants(origin, last Node, t *Test) Node {
	if origin.link != 0 {
		return Node{}
	}
	return origin.doc.span(max(origin.index, last.index)+1, origin.doc.records[origin.index].end, t)
}

// DescendantAttributes walks the attributes of a node and of its descendants, as ".//@*" does.
func DescendantAttributes(origin, last Node, t *Test) Node {
	if origin.link != 0 {
		return Node{}
	}
	d := origin.doc
	for i, end := max(origin.index, last.index)+1, d.records[origin.index].end; i < end; i++ {
		if r := &d.records[i]; r.kind == Attribute && t.accepts(d, r) {
			return Node{doc: d, index: i}
		}
	}
	return Node{}
}

// DescendantsOrSelf walks the descendant-or-self axis.
func DescendantsOrSelf(origin, last Node, t *Test) Node {
	if last.doc == nil && t.Matches(origin) {
		return origin
	}
	return Descendants(origin, last, t)
}

// Self walks the self axis.
func Self(origin, last Node, t *Test) Node {
	if last.doc == nil && t.Matches(origin) {
		return origin
	}
	return Node{}
}

// Parents walks the parent axis.
func Parents(origin, last Node, t *Test) Node {
	if parent := origin.Parent(); parent.doc != nil {
		return Self(parent, last, t)
	}
	return Node{}
}

// Ancestors walks the ancestor axis.
func Ancestors(origin, last Node, t *Test) Node {
	if last.doc == nil {
		last = origin
	}
	for {
		if last = last.Parent(); last.doc == nil || t.Matches(last) {
			return last
		}
	}
}

// AncestorsOrSelf walks the ancestor-or-self axis.
func AncestorsOrSelf(origin, last Node, t *Test) Node {
	if last.doc == nil && t.Matches(origin) {
		return origin
	}
	return Ancestors(origin, last, t)
}

// FollowingSiblings walks the following-sibling axis.
func FollowingSiblings(origin, last Node, t *Test) Node {
	if origin.Kind()&ChildKind == 0 {
		return Node{}
	}
	d := origin.doc
	r := &d.records[max(origin.index, last.index)]
	return d.siblings(r.end, d.records[r.parent].end, t)
}

// PrecedingSiblings walks the preceding-sibling axis.
func PrecedingSiblings(origin, last Node, t *Test) Node {
	if origin.Kind()&ChildKind == 0 {
		return Node{}
	}
	if last.doc == nil {
		last = origin
	}
	d := origin.doc
	parent := d.records[origin.index].parent
	for i := last.index - 1; i >= d.records[parent].length; i-- {
		for d.records[i].parent != parent {
			i = d.records[i].parent
		}
		if t.accepts(d, &d.records[i]) {
			return Node{doc: d, index: i}
		}
	}
	return Node{}
}

// Following walks the following axis.
func Following(origin, last Node, t *Test) Node {
	d := origin.doc
	from := d.records[origin.index].end
	if last.doc != nil || origin.link != 0 {
		from = max(origin.index, last.index) + 1
	}
	return d.span(from, d.records[0].end, t)
}

// Preceding walks the preceding axis.
func Preceding(origin, last Node, t *Test) Node {
	if last.doc == nil {
		last = origin
	}
	d := origin.doc
	for i := last.index - 1; i > 0; i-- {
		if r := &d.records[i]; r.kind != Attribute && r.end <= origin.index && t.accepts(d, r) {
			return Node{doc: d, index: i}
		}
	}
	return Node{}
}

// Namespaces walks the namespace axis.
func Namespaces(origin, last Node, t *Test) Node {
	if origin.Kind() != Element {
		return Node{}
	}
	var room [16]int32
	for _, i := range origin.visibleLinks(room[:0]) {
		if n := (Node{doc: origin.doc, index: origin.index, link: i}); i > last.link && t.Matches(n) {
			return n
		}
	}
	return Node{}
}

// Previous returns the node before n in document order that is neither an
// attribute nor a namespace: the union of the preceding and ancestor axes.
func (n Node) Previous() Node {
	if n.link != 0 || n.index == 0 {
		return n.Parent()
	}
	if r := &n.doc.records[n.index-1]; r.kind == Attribute {
		return Node{doc: n.doc, index: r.parent}
	}
	return Node{doc: n.doc, index: n.index - 1}
}

// Next returns the node after n in document order, namespace nodes aside.
func (n Node) Next() Node {
	if int(n.index)+1 < len(n.doc.records) {
		return Node{doc: n.doc, index: n.index + 1}
	}
	return Node{}
}

// NextContent returns the next attribute or child of n that is of some kinds. It
// looks beyond last, which is n itself to begin with. n must be an element or a root.
func (n Node) NextContent(last Node, kinds Kind) Node {
	records, i := n.doc.records[:n.doc.records[n.index].end], n.index+1
	if last.index != n.index {
		i = records[last.index].end
	}
	for ; int(i) < len(records); i = records[i].end {
		if records[i].kind&kinds != 0 {
			return Node{doc: n.doc, index: i}
		}
	}
	return Node{}
}
