package expr

import (
	"math"
	"slices"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
)

// Pattern is one alternative of an XSLT pattern.
type Pattern struct {
	// Matches tries a node. It leaves no values behind.
	Matches BoolFunc
	// Test is passed by every node that matches, and so can index the pattern.
	Test     dom.Test
	Priority float64
	Uses     Uses
	Height   int
}

// CompilePattern compiles a pattern to its alternatives.
func CompilePattern(source string, scope Scope) []Pattern {
	p := parser{lexer: lexer{source: source}, scope: scope}
	p.next()
	patterns := []Pattern{p.pattern()}
	for p.accept("|") {
		patterns = append(patterns, p.pattern())
	}
	if p.kind != endToken {
		p.unexpected(`"/" or "|" in a pattern`)
	}
	return patterns
}

func (p *parser) pattern() Pattern {
	pattern := Pattern{Priority: 0.5}
	whole := &Expr{} // gathers what the steps use
	add := func(anyAncestor bool) *step {
		s := p.step()
		if s.axis != childAxis && s.axis != attributeAxis {
			budget.Fail("a pattern can use only the child and attribute axes")
		}
		if s.axis == childAxis {
			s.test.Kinds &= dom.ChildKind
		} else {
			s.test.Kinds &= dom.Attribute
		}
		pattern.Matches, pattern.Test = s.matcher(pattern.Matches, anyAncestor), s.test
		whole = (&Expr{}).over(whole).filteredBy(s.plain).filteredBy(s.counting)
		return s
	}
	switch {
	case p.kind == callToken && (p.text == "id" || p.text == "key"):
		whole = p.call()
		pattern.Matches, pattern.Test.Kinds = memberOf(whole.Nodes()), dom.AnyKind
	case p.accept("//"):
		add(false)
	case p.accept("/"):
		pattern.Matches = func(_ *Context, n dom.Node) bool { return n.Kind() == dom.Root }
		if pattern.Test.Kinds = dom.Root; p.startsStep() {
			add(false)
		}
	default:
		if s := add(false); len(s.plain)+len(s.counting) == 0 && !p.is("/") && !p.is("//") {
			pattern.Priority = TestPriority(&s.test)
		}
	}
	for p.is("/") || p.is("//") {
		anyAncestor := p.is("//")
		p.next()
		add(anyAncestor)
	}
	pattern.Uses, pattern.Height = whole.Uses, whole.Height
	return pattern
}

// TestPriority returns the default priority of a pattern that is just this test.
func TestPriority(t *dom.Test) float64 {
	switch {
	case t.Name != nil:
		return 0
	case t.Space != "":
		return -0.25
	}
	return -0.5
}

func memberOf(nodes NodesFunc) BoolFunc {
	return func(c *Context, n dom.Node) bool {
		mark := c.Mark()
		_, found := slices.BinarySearchFunc(nodes(c, n), n, dom.Compare)
		c.Release(mark)
		return found
	}
}

// matcher compiles a step of a pattern. The node's parent, or any ancestor,
// must match above, if that is not nil.
func (s *step) matcher(above BoolFunc, anyAncestor bool) BoolFunc {
	own := func(_ *Context, n dom.Node) bool { return s.test.Matches(n) }
	switch {
	case len(s.counting) > 0:
		stable := (&Expr{}).filteredBy(s.plain).filteredBy(s.counting).Uses == 0
		own = func(c *Context, n dom.Node) bool { return s.test.Matches(n) && s.selects(c, n, stable) }
	case len(s.plain) > 0:
		own = func(c *Context, n dom.Node) bool { return s.test.Matches(n) && holdAll(c, n, s.plain) }
	}
	switch {
	case above == nil:
		return own
	case !anyAncestor:
		return func(c *Context, n dom.Node) bool { return own(c, n) && above(c, n.Parent()) }
	}
	return func(c *Context, n dom.Node) bool {
		if own(c, n) {
			for n = n.Parent(); n.Exists(); n = n.Parent() {
				if c.Tick(); above(c, n) {
					return true
				}
			}
		}
		return false
	}
}

// selection is what a step selects from one parent.
type selection struct {
	parent dom.Node
	nodes  []dom.Node
}

// selects reports whether the step, taken from n's parent, selects n. Siblings
// are tried one after another, so the answer of a stable step is remembered:
// otherwise item[last()] would take quadratic time. So is that for the parents
// further up, whose children are still being visited.
func (s *step) selects(c *Context, n dom.Node, stable bool) bool {
	parent := n.Parent()
	known := c.siblings[s]
	for len(known) > 0 && known[len(known)-1].parent != parent && !known[len(known)-1].parent.Contains(parent) {
		c.Keep(-len(known[len(known)-1].nodes) * dom.NodeBytes)
		known = known[:len(known)-1]
		c.siblings[s] = known
	}
	var nodes []dom.Node
	mark := c.Mark()
	if len(known) > 0 && known[len(known)-1].parent == parent {
		nodes = known[len(known)-1].nodes
	} else {
		out := c.Take()
		s.collect(c, parent, out, math.MaxInt)
		if nodes = out.Nodes; stable {
			if c.siblings == nil {
				c.siblings = map[*step][]selection{}
			}
			c.Keep(len(nodes) * dom.NodeBytes)
			c.siblings[s] = append(c.siblings[s], selection{parent, slices.Clone(nodes)})
		}
	}
	_, found := slices.BinarySearchFunc(nodes, n, dom.Compare)
	c.Release(mark)
	return found
}
