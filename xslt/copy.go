package xslt

import (
	"cmp"
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

var optionalItem = expr.MustType("item()?")

// addCopy copies a node, and all that is in it, into the tree that is being written.
func (t *run) addCopy(n dom.Node, namespaces bool) {
	added := true
	switch kind := n.Kind(); {
	case kind == dom.Text:
		t.Tick()
		t.out.Text(n.Value(), n.Unescaped())
	case kind == dom.Attribute:
		t.addAttribute(n.Name(), n.Value())
	case kind == dom.Namespace && t.sheet.modern:
		added = t.out.StrictNamespace(dom.Binding{Prefix: n.Name().Local, URI: n.Value()})
	case namespaces:
		added = t.out.Copy(n)
	default:
		added = t.out.CopyWithoutNamespaces(n)
	}
	if !added {
		t.refuseLate(n.Name())
	}
}

// copyOf returns a deep copy of an item that has no parent. An element's own
// xml:base is resolved against baseURI, unless that is "".
func (t *run) copyOf(item expr.Item, namespaces bool, baseURI string) expr.Item {
	if !item.IsNode() {
		return item
	}
	n := item.Node()
	add := func(t *run, n dom.Node) { t.addCopy(n, namespaces) }
	switch n.Kind() {
	case dom.Root:
		root := t.newDocument(add, n, n.BaseURI())
		root.Document().CopyUnparsedEntities(n.Document())
		return expr.NodeItem(root)
	case dom.Element:
		inherited := n.BaseURI()
		if _, found := n.Attribute(dom.XMLSpace, "base"); found {
			inherited = n.Document().BaseURI
			if n.Parent().Exists() {
				inherited = n.Parent().BaseURI()
			}
			inherited = cmp.Or(baseURI, inherited)
		}
		return expr.NodeItem(t.newElement(add, n, inherited))
	}
	return t.newLeaf(n.Kind(), n.Name(), n.Value())
}

// emitCopy outputs a deep copy of an item.
func (t *run) emitCopy(item expr.Item, namespaces bool, baseURI string) {
	if t.receiver == nil && item.IsNode() {
		t.addCopy(item.Node(), namespaces)
		return
	}
	t.emitItem(t.copyOf(item, namespaces, baseURI))
}

func (s *site) copyOf() instruction {
	s.mustBeEmpty()
	value, namespaces := s.expression("select").Value(), !s.no("copy-namespaces")
	if s.modern() && s.yes("copy-accumulators") {
		return func(t *run, n dom.Node) {
			v := value(&t.Context, n)
			for item := range v.All() {
				t.emitItem(t.noteCopy(t.copyOf(item, namespaces, s.baseURI), item))
			}
		}
	}
	if s.modern() {
		return func(t *run, n dom.Node) {
			v := value(&t.Context, n)
			for i := range v.Len() {
				t.emitCopy(v.At(i), namespaces, s.baseURI)
			}
		}
	}
	return func(t *run, n dom.Node) {
		v := value(&t.Context, n)
		if len(v.Nodes) == 0 {
			t.out.Text(v.ToString(&t.Context), false)
		}
		for _, each := range v.Nodes {
			t.addCopy(each, true)
		}
	}
}

// copying is how xsl:copy, or the built-in rule shallow-copy, copies an item.
type copying struct {
	content                              instruction
	sets                                 []*attributeSet
	dropsNamespaces, withholdsNamespaces bool
}

func (s *site) copy() instruction {
	c := &copying{sets: s.usedSets(), content: s.content(), dropsNamespaces: s.no("copy-namespaces"), withholdsNamespaces: s.no("inherit-namespaces")}
	if !s.modern() || !s.has("select") {
		return func(t *run, n dom.Node) { t.shallowCopy(c, n) }
	}
	selected := s.coerced("select", optionalItem, "XTTE3180").Item()
	return func(t *run, n dom.Node) {
		if item := selected(&t.Context, n); item.Exists() {
			outer := t.focus()
			t.rule = nil
			t.shallowCopy(c, t.focusOn(item))
			t.setFocus(outer)
		}
	}
}

// shallowCopy outputs a copy of the context item.
func (t *run) shallowCopy(c *copying, n dom.Node) {
	switch {
	case !n.Exists() && !t.Item.Exists():
		t.sheet.raise("XTTE0945", "xsl:copy needs a context item, and there is none")
	case !n.Exists():
		t.emitItem(t.Item)
	case n.Kind() == dom.Element && t.receiver == nil:
		c.writeElement(t, n)
	case n.Kind()&(dom.Root|dom.Element) == 0 && t.receiver == nil:
		t.addCopy(n, true)
	case n.Kind()&(dom.Root|dom.Element) == 0:
		t.emitItem(t.copyOf(expr.NodeItem(n), true, ""))
	case n.Kind() == dom.Root && !t.sheet.modern:
		c.content(t, n)
	case n.Kind() == dom.Root && t.receiver == nil:
		t.emitDocument(c.content, n, "")
	case n.Kind() == dom.Root:
		root := t.newDocument(c.content, n, n.BaseURI())
		root.Document().CopyUnparsedEntities(n.Document())
		t.emitItem(expr.NodeItem(root))
	default:
		t.emitItem(expr.NodeItem(t.newElement(c.writeElement, n, n.BaseURI())))
	}
}

func (c *copying) writeElement(t *run, n dom.Node) {
	if c.dropsNamespaces {
		t.out.Start(n.Name())
	} else {
		t.out.StartCopy(n)
	}
	if c.withholdsNamespaces {
		t.out.WithholdNamespaces()
	}
	if len(c.sets) > 0 {
		t.useSets(c.sets, n)
	}
	c.content(t, n)
	t.out.End()
}

// snapshot returns a copy of an item that still has its ancestors, with their attributes.
func (t *run) snapshot(item expr.Item) expr.Item {
	if !item.IsNode() || !item.Node().Parent().Exists() {
		return t.copyOf(item, true, "")
	}
	n := item.Node()
	var ancestors []dom.Node
	for m := n.Parent(); m.Exists() && m.Kind() == dom.Element; m = m.Parent() {
		ancestors = append(ancestors, m)
	}
	write := func(t *run, n dom.Node) {
		for _, m := range slices.Backward(ancestors) {
			t.out.StartCopy(m)
			for a := m.FirstAttribute(); a.Exists(); a = a.NextAttribute() {
				t.addCopy(a, true)
			}
		}
		if n.Kind()&dom.ChildKind != 0 {
			t.addCopy(n, true)
		}
		for range ancestors {
			t.out.End()
		}
	}
	var parent dom.Node
	top, depth := n.Document().Root(), len(ancestors)
	if top.Kind() == dom.Root {
		parent = t.newDocument(write, n, top.BaseURI())
		parent.Document().CopyUnparsedEntities(n.Document())
	} else {
		parent, depth = t.newElement(write, n, n.Document().BaseURI), depth-1
	}
	for range depth {
		parent = parent.FirstChild()
	}
	switch like := (&dom.Test{Kinds: n.Kind(), Name: n.Name()}); n.Kind() {
	case dom.Attribute:
		return expr.NodeItem(dom.Attributes(parent, dom.Node{}, like))
	case dom.Namespace:
		return expr.NodeItem(dom.Namespaces(parent, dom.Node{}, like))
	}
	return expr.NodeItem(parent.FirstChild())
}
