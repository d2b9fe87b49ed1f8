package xslt

import (
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// focus is what for-each and apply-templates change. Between expressions the
// context item is the current item: a node, or else another item, or absent.
type focus struct {
	current        dom.Node
	currentItem    expr.Item
	position, size int
	currentRule    *rule
}

func (t *run) focus() focus { return focus{t.Current, t.CurrentItem, t.Position, t.Size, t.rule} }

func (t *run) setFocus(f focus) {
	t.Current, t.Position, t.Size, t.rule = f.current, f.position, f.size, f.currentRule
	t.Item, t.CurrentItem = f.currentItem, f.currentItem
}

// setCurrent makes an item, or none, the context item, and returns it if it is a node.
func (t *run) setCurrent(item expr.Item) dom.Node {
	t.Current = dom.Node{}
	if item.IsNode() {
		t.Current, item = item.Node(), expr.Item{}
	}
	t.Item, t.CurrentItem = item, item
	return t.Current
}

// focusOn is setCurrent for an item that is alone in its sequence.
func (t *run) focusOn(item expr.Item) dom.Node {
	t.Position, t.Size = 1, 1
	return t.setCurrent(item)
}

// contextItem returns the context item of an instruction, or none if it is absent.
func (t *run) contextItem(n dom.Node) expr.Item {
	if n.Exists() {
		return expr.NodeItem(n)
	}
	return t.Item
}

// selection is the items that an instruction goes through: nodes, in any order,
// or else items of any kind.
type selection struct {
	nodes []dom.Node
	items *expr.Value
}

type selectionFunc func(t *run, n dom.Node) selection

func selectionOf(v expr.Value) selection {
	if v.Type == expr.NodeSet {
		return selection{nodes: v.Nodes}
	}
	return selection{items: new(v)}
}

func (s *selection) len() int {
	if s.items == nil {
		return len(s.nodes)
	}
	return s.items.Len()
}

func (s *selection) at(i int) expr.Item {
	if s.items == nil {
		return expr.NodeItem(s.nodes[i])
	}
	return s.items.At(i)
}

// visit moves the focus to one item of a selection, and returns the item if it is a node.
func (t *run) visit(s *selection, i int) dom.Node {
	t.Position = i + 1
	if s.items != nil {
		return t.setCurrent(s.items.At(i))
	}
	t.Current = s.nodes[i]
	return t.Current
}

// selection compiles an expression for an instruction that goes through its
// items. In XSLT 1.0 they must be nodes.
func (s *site) selection(attribute, source string) selectionFunc {
	return s.selectionFrom(s.selectionExpression(attribute, source))
}

func (s *site) selectionExpression(attribute, source string) *expr.Expr {
	return s.guarded(attribute, func() *expr.Expr {
		e := s.xpath().Compile(source)
		if !s.modern() {
			e.Nodes()
		}
		return e
	})
}

func (s *site) selectionFrom(e *expr.Expr) selectionFunc {
	if !s.modern() || e.Type == expr.NodeSet {
		nodes := e.Nodes()
		return func(t *run, n dom.Node) selection { return selection{nodes: nodes(&t.Context, n)} }
	}
	value := e.Value()
	return func(t *run, n dom.Node) selection { return selectionOf(value(&t.Context, n)) }
}

func (s *site) selected() selectionFunc { return s.selection("select", s.attribute("select")) }

// contextItemType is an xsl:context-item or an xsl:global-context-item.
type contextItemType struct {
	use      string
	declared *expr.SequenceType
}

func (s *site) contextItemType() *contextItemType {
	s.mustBeEmpty()
	c := &contextItemType{use: s.choice("use", "required", "optional", "absent"), declared: s.declaredType()}
	if c.declared != nil && c.use == "absent" {
		s.failCode("XTSE3088", `%s has use="absent", so it cannot have an "as"`, s.tag())
	}
	if c.declared != nil && (!c.declared.NonEmpty || !c.declared.AtMostOne) {
		s.failCode("XTSE0020", `as is %q; it must be an item type, without "?", "*" or "+"`, s.attribute("as"))
	}
	return c
}

func (c *contextItemType) check(t *run, item expr.Item, codeIfAbsent string) {
	v := expr.ItemValue(item)
	switch {
	case !item.Exists() && c.use == "required":
		t.sheet.raise(codeIfAbsent, "a context item is required, and there is none")
	case item.Exists() && c.declared != nil && !c.declared.Matches(&t.Context, &v):
		t.sheet.raise("XTTE0590", "the context item is %s; it must be %s", item.Describe(), c.declared)
	}
}

func (s *site) declareGlobalContextItem() func() {
	c := s.contextItemType()
	setting := c.use + " " + dom.Trim(s.attribute("as"))
	const what = "the global context item"
	if earlier := s.definitions[what]; earlier != nil && (earlier.value != setting || earlier.site.module == s.module) {
		s.failCode("XTSE3087", "%s is already declared at %s", what, earlier.site.where())
	}
	s.defineAs("XTSE3087", what, setting)
	s.sheet.contextItem = c
	return nil
}
