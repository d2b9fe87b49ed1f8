package expr

import (
	"cmp"
	"math"
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
)

// matcher tells whether a part of a pattern selects a node.
type matcher struct {
	// Expr gathers what the part uses, and is never evaluated.
	Expr
	matches BoolFunc
	// test is passed by every node that matches.
	test    dom.Test
	canFail bool
}

// after records that m evaluates other too, if that is not nil.
func (m *matcher) after(other *matcher) *matcher {
	if other != nil {
		m.over(&other.Expr)
		m.canFail = m.canFail || other.canFail
	}
	return m
}

func (m *matcher) with(predicates []predicate) *matcher {
	m.filteredBy(predicates)
	m.canFail = m.canFail || len(predicates) > 0
	return m
}

var anyNodeTest = dom.Test{Kinds: dom.AnyKind}

// matcher compiles a part of a pattern. A node matches if the part selects that
// node from some origin, which must match above unless above is nil.
func (k *compiler) matcher(tree syntax.Expr, above *matcher) *matcher {
	switch t := tree.(type) {
	case *syntax.Root:
		if above == nil {
			return &matcher{matches: func(_ *Context, n dom.Node) bool { return n.Kind() == dom.Root }, test: dom.Test{Kinds: dom.Root}}
		}
	case *syntax.AnyDepth:
		return (&matcher{matches: anyAncestorOrSelf(above.matches), test: anyNodeTest}).after(above)
	case *syntax.Path:
		return k.pathMatcher(t.Steps, above)
	case *syntax.Step:
		return k.stepMatcher(t, above)
	case *syntax.Sequence:
		return k.matcher(t.Items[0], above)
	case *syntax.Binary:
		if t.Operator == "|" || k.isOneStepDown(t) {
			return combine(t.Operator, k.matcher(t.Left, above), k.matcher(t.Right, above))
		}
	case *syntax.Filter:
		predicates := k.predicates(t.Predicates, true)
		if !slices.ContainsFunc(predicates, func(p predicate) bool { return p.counts }) {
			base := k.matcher(t.Base, above)
			matches := func(c *Context, n dom.Node) bool { return base.matches(c, n) && holdAll(c, n, predicates) }
			return (&matcher{matches: matches, test: base.test}).after(base).with(predicates)
		}
	}
	// The calls that a pattern can start with give the same nodes from every origin in one tree.
	e := k.compile(tree)
	if _, isCall := tree.(*syntax.Call); isCall {
		e.Uses &^= usesItem
	}
	return selectionMatcher(e, above)
}

func (k *compiler) pathMatcher(steps []syntax.Expr, above *matcher) *matcher {
	if _, anyDepth := steps[1].(*syntax.AnyDepth); anyDepth && above == nil {
		if _, absolute := steps[0].(*syntax.Root); absolute {
			inDocument := func(_ *Context, n dom.Node) bool { return n.Document().Root().Kind() == dom.Root && !isAttached(n) }
			above, steps = &matcher{matches: inDocument}, steps[2:]
		}
	}
	for _, step := range steps {
		above = k.matcher(step, above)
	}
	return above
}

// isAttached reports whether n is an attribute or a namespace node of an element, and so is no node's descendant.
func isAttached(n dom.Node) bool {
	return n.Kind()&(dom.Attribute|dom.Namespace) != 0 && n.Parent().Exists()
}

// anyOrigin matches the nodes from which a whole pattern is evaluated: the root of a tree, and its descendants.
var anyOrigin = &matcher{matches: func(_ *Context, n dom.Node) bool { return !isAttached(n) }}

// anyAncestorOrSelf reports whether a node is on the descendant-or-self axis of one that matches.
func anyAncestorOrSelf(matches BoolFunc) BoolFunc {
	return func(c *Context, n dom.Node) bool {
		if isAttached(n) {
			return matches(c, n)
		}
		for ; n.Exists(); n = n.Parent() {
			c.Tick()
			if matches(c, n) {
				return true
			}
		}
		return false
	}
}

// isOneStepDown reports whether the parent of a node is the only origin from which tree can select it.
func (k *compiler) isOneStepDown(tree syntax.Expr) bool {
	switch t := tree.(type) {
	case *syntax.Step:
		return axisName(t) == "child" || axisName(t) == "attribute"
	case *syntax.Sequence:
		return k.isOneStepDown(t.Items[0])
	case *syntax.Binary:
		return k.isOneStepDown(t.Right) && k.isOneStepDown(t.Left)
	}
	return false
}

func combine(operator string, left, right *matcher) *matcher {
	m, a, b := &matcher{test: left.test}, left.matches, right.matches
	if operator == "|" {
		m.test = dom.Test{Kinds: left.test.Kinds | right.test.Kinds}
		m.matches = func(c *Context, n dom.Node) bool { c.Tick(); return a(c, n) || b(c, n) }
	} else {
		shared := operator == "intersect"
		m.matches = func(c *Context, n dom.Node) bool { return a(c, n) && b(c, n) == shared }
	}
	return m.after(left).after(right)
}

// selectionMatcher evaluates e from each origin that could select a node.
func selectionMatcher(e *Expr, above *matcher) *matcher {
	value := e.Value()
	selects := func(c *Context, origin, n dom.Node) bool {
		mark := c.Mark()
		v := value(c, origin)
		found := v.contains(n)
		c.Release(mark)
		return found
	}
	m := &matcher{test: anyNodeTest, canFail: true}
	m.over(e)
	if above == nil && e.Uses&usesItem == 0 {
		m.matches = func(c *Context, n dom.Node) bool { return selects(c, n, n) }
		return m
	}
	above = cmp.Or(above, anyOrigin)
	m.matches = func(c *Context, n dom.Node) bool {
		for origin := n; origin.Exists(); origin = origin.Parent() {
			if above.matches(c, origin) && selects(c, origin, n) {
				return true
			}
		}
		return false
	}
	return m.after(above)
}

func (v *Value) contains(n dom.Node) bool {
	if v.Type == NodeSet {
		_, found := slices.BinarySearchFunc(v.Nodes, n, dom.Compare)
		return found
	}
	return v.First().Node() == n || slices.ContainsFunc(v.slice(), func(it Item) bool { return it.Node() == n })
}

func (k *compiler) stepMatcher(t *syntax.Step, above *matcher) *matcher {
	s := k.step(t)
	switch {
	case t.Axis == "" && t.Test.Kind == "document-node" && above == nil:
		s.axis = selfAxis
	case s.axis == childAxis || s.axis == descendantAxis:
		s.test.Kinds &= dom.ChildKind
	case s.axis.principal != dom.Element:
		s.test.Kinds &= s.axis.principal
	}
	descends := s.axis == descendantOrSelfAxis || s.axis == descendantAxis
	if descends || s.axis == selfAxis {
		above = cmp.Or(above, anyOrigin)
	}
	if descends && len(s.counting) == 0 {
		// The step selects what "//" and then the same step on the child or self axis would.
		s.axis = map[*axis]*axis{descendantAxis: childAxis, descendantOrSelfAxis: selfAxis}[s.axis]
		above, descends = k.matcher(&syntax.AnyDepth{}, above), false
	}
	s.chooseWalk()
	own := s.ownMatcher()
	m := &matcher{matches: own, test: s.test}
	switch {
	case descends:
		m = selectionMatcher(newPath(ContextNode(), []*step{s}), above)
		selects := m.matches
		m.test = s.test
		m.matches = func(c *Context, n dom.Node) bool { return s.test.Matches(n) && selects(c, n) }
	case above == nil:
	case s.axis == selfAxis:
		origin := above.matches
		m.matches = func(c *Context, n dom.Node) bool { return own(c, n) && origin(c, n) }
	case len(s.plain)+len(s.counting) > 0 && !k.isXPath1():
		// The names of the ancestors are cheaper to test than a predicate.
		origin := above.matches
		m.matches = func(c *Context, n dom.Node) bool {
			return s.test.Matches(n) && n.Parent().Exists() && origin(c, n.Parent()) && own(c, n)
		}
	default:
		origin := above.matches
		m.matches = func(c *Context, n dom.Node) bool { return own(c, n) && n.Parent().Exists() && origin(c, n.Parent()) }
	}
	return m.after(above).with(s.plain).with(s.counting)
}

// ownMatcher compiles whether a step selects a node from the parent, or on the self axis from the node.
func (s *step) ownMatcher() BoolFunc {
	switch {
	case len(s.counting) > 0:
		stable := new(Expr).filteredBy(s.plain).filteredBy(s.counting).Uses&(UsesLocals|UsesCurrent|usesState) == 0
		return func(c *Context, n dom.Node) bool {
			switch {
			case !s.test.Matches(n):
				return false
			case s.axis == selfAxis || !n.Parent().Exists():
				return holdAll(c, n, s.plain) && holdAlone(c, n, s.counting)
			}
			return s.selects(c, n, stable)
		}
	case len(s.plain) > 0:
		return func(c *Context, n dom.Node) bool { return s.test.Matches(n) && holdAll(c, n, s.plain) }
	}
	return func(_ *Context, n dom.Node) bool { return s.test.Matches(n) }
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
