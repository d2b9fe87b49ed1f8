package expr

import (
	"cmp"
	"maps"
	"slices"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
)

// contextNode returns the expression "." for a path to start from.
func (k *compiler) contextNode() *Expr {
	if k.focusIsNode {
		return ContextNode()
	}
	e := OfNode(func(c *Context, n dom.Node) dom.Node {
		if !n.Exists() {
			c.failNoContextNode()
		}
		return n
	})
	e.isContext, e.staysInTree = true, true
	return e.Using(usesItem)
}

func (c *Context) failNoContextNode() {
	errcode.Raise("XPTY0020", "a path must start from a node, but the context item is %s", c.ContextItem(dom.Node{}).Describe())
}

func (k *compiler) root() *Expr {
	e := OfNode(func(c *Context, n dom.Node) dom.Node {
		if !n.Exists() {
			c.failNoContextNode()
		}
		root := n.Document().Root()
		if root.Kind() != dom.Root {
			errcode.Raise("XPDY0050", `"/" needs a document node, but the root of this tree is %s`, NodeItem(root).Describe())
		}
		return root
	})
	e.staysInTree = true
	return e.Using(usesRoot)
}

// path compiles steps. Each run of axis steps becomes one expression.
func (k *compiler) path(trees []syntax.Expr) *Expr {
	var (
		start *Expr // nil for the context node
		steps []*step
	)
	for i, tree := range trees {
		switch t := tree.(type) {
		case *syntax.AnyDepth:
			steps = append(steps, &step{axis: descendantOrSelfAxis, test: dom.Test{Kinds: dom.AnyKind}})
		case *syntax.Step:
			steps = appendStep(steps, k.step(t))
		case *syntax.ContextItem:
			steps = append(steps, &step{axis: selfAxis, test: dom.Test{Kinds: dom.AnyKind}})
		default:
			switch {
			case i == 0:
				start = k.compile(t)
			case isAnyDepthOfOneNode(start, steps) && isUnionOfChildSteps(t):
				// "//(a|b)" means "/(.//a|.//b)", whose searches can use the index of names.
				start, steps = otherStep(cmp.Or(start, k.contextNode()), k.compileInFocus(atAnyDepth(t), true)), nil
			default:
				start, steps = otherStep(k.axisSteps(start, steps), k.compileInFocus(t, true)), nil
			}
		}
	}
	return k.axisSteps(start, steps)
}

// isAnyDepthOfOneNode reports whether a path so far is one node at most, and then "//".
func isAnyDepthOfOneNode(start *Expr, steps []*step) bool {
	return len(steps) == 1 && steps[0].passesAll(descendantOrSelfAxis) && (start == nil || start.Yields().AtMostOne)
}

// isUnionOfChildSteps reports whether tree is a step on the child axis, or a short union of such steps.
func isUnionOfChildSteps(tree syntax.Expr) bool {
	const mostSteps = 8
	steps := operandsOf("|", tree)
	return len(steps) <= mostSteps && !slices.ContainsFunc(steps, func(operand syntax.Expr) bool {
		s, isStep := operand.(*syntax.Step)
		return !isStep || axisName(s) != "child"
	})
}

// atAnyDepth puts ".//" before each step of a union.
func atAnyDepth(tree syntax.Expr) (union syntax.Expr) {
	for _, s := range operandsOf("|", tree) {
		path := &syntax.Path{Steps: []syntax.Expr{&syntax.ContextItem{}, &syntax.AnyDepth{}, s}}
		if union == nil {
			union = path
		} else {
			union = &syntax.Binary{Operator: "|", Left: union, Right: path}
		}
	}
	return union
}

// operandsOf returns the operands of a chain of one operator, without their parentheses.
func operandsOf(operator string, tree syntax.Expr) (all []syntax.Expr) {
	for pending := []syntax.Expr{tree}; len(pending) > 0; {
		tree, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if chain, ok := tree.(*syntax.Binary); ok && chain.Operator == operator {
			pending = append(pending, chain.Right, chain.Left)
		} else if group, ok := tree.(*syntax.Sequence); ok && len(group.Items) == 1 {
			pending = append(pending, group.Items[0])
		} else {
			all = append(all, tree)
		}
	}
	return all
}

// appendStep appends s to steps. It makes "//name" or "//@name" one step where that means the same.
func appendStep(steps []*step, s *step) []*step {
	if last := len(steps) - 1; last >= 0 && steps[last].passesAll(descendantOrSelfAxis) && len(s.counting) == 0 {
		switch s.axis {
		case childAxis:
			s.axis, steps = descendantAxis, steps[:last]
		case attributeAxis:
			s.axis, steps = descendantAttributeAxis, steps[:last]
		}
	}
	return append(steps, s)
}

var pathStart = Role{"XPTY0019", `the left operand of "/"`}

func (k *compiler) axisSteps(start *Expr, steps []*step) *Expr {
	switch {
	case len(steps) == 0:
		return start
	case start == nil:
		start = k.contextNode()
	case !k.isXPath1():
		start = start.asNodeSet(pathStart)
	}
	return newPath(start, steps)
}

func (k *compiler) step(t *syntax.Step) *step {
	s := &step{axis: axes[axisName(t)]}
	if s.axis == nil {
		budget.Fail("unknown axis %q%s", dom.Excerpt(t.Axis), Suggest(t.Axis, slices.Collect(maps.Keys(axes))))
	}
	var predicates []predicate
	if t.Test.Kind == "name" {
		s.test = k.nameTest(t.Test.Name, s.axis.principal)
	} else {
		s.test = k.kindTest(&t.Test)
		if t.Test.Parts != nil {
			kind := k.itemType(&t.Test)
			predicates = append(predicates, newPredicate(OfBool(func(_ *Context, n dom.Node) bool { return kind.matchesNode(n) })))
		}
	}
	predicates = append(predicates, k.predicates(t.Predicates, true)...)
	plain := slices.IndexFunc(predicates, func(p predicate) bool { return p.counts })
	if plain < 0 {
		plain = len(predicates)
	}
	s.plain, s.counting = predicates[:plain], predicates[plain:]
	if t.Test.Kind == "name" && s.test.Name != nil && s.axis.principal == dom.Element {
		k.indexEqualities(s, t.Predicates)
	}
	return s
}

func axisName(t *syntax.Step) string {
	switch {
	case t.Axis != "":
		return t.Axis
	case t.Test.Kind == "attribute":
		return "attribute"
	case t.Test.Kind == "namespace-node":
		return "namespace"
	}
	return "child"
}

func mustBeNode(it Item, role *Role) dom.Node {
	if !it.IsNode() {
		role.mismatch(&SequenceType{ItemType: anyNode}, it)
	}
	return it.Node()
}

// asNodeSet returns the expression that has the nodes of e in document order. Its role allows only nodes.
func (e *Expr) asNodeSet(role Role) *Expr {
	if e.Type == NodeSet {
		return e
	}
	if e.Yields().AtMostOne {
		item := e.Item()
		return OfNode(func(c *Context, n dom.Node) dom.Node {
			if it := item(c, n); it.Exists() {
				return mustBeNode(it, &role)
			}
			return dom.Node{}
		}).over(e)
	}
	value := e.Value()
	return OfNodes(func(c *Context, n dom.Node) []dom.Node {
		v := value(c, n)
		return c.sortedNodes(&v, &role)
	}).over(e)
}

func (c *Context) sortedNodes(v *Value, role *Role) []dom.Node {
	switch v.Type {
	case NodeSet:
		return v.Nodes
	case Fragment:
		return c.FragmentRoot(v)
	}
	out := c.Take()
	for i := range v.Len() {
		out.Add(mustBeNode(v.At(i), role))
	}
	return out.Sort()
}

// simpleMap compiles "left ! right".
func simpleMap(left, right *Expr) *Expr {
	source, value, appendRight := left.Value(), right.Value(), right.appender()
	return OfValue(func(c *Context, n dom.Node) Value {
		v := source(c, n)
		if v.Len() == 1 {
			outer := c.focus()
			c.Position, c.Size = 1, 1
			result := value(c, c.Focus(v.At(0)))
			c.setFocus(outer)
			return result
		}
		out := c.NewBuilder()
		c.eachInFocus(&v, func(n dom.Node) { appendRight(c, n, &out) })
		return out.Value()
	}).Yielding(loopType(left, right)).over(left).overEach(right)
}

// otherStep compiles "left/right" where right is not an axis step.
func otherStep(left, right *Expr) *Expr {
	left = Coerce(left, SequenceType{ItemType: anyNode}, pathStart)
	if right.Type == NodeSet && right.Uses&makesNodes == 0 {
		source, nodes := left.Value(), right.Nodes()
		return OfNodes(func(c *Context, n dom.Node) []dom.Node {
			v, out, crowded := source(c, n), c.Take(), crowdedNodes
			c.eachInFocus(&v, func(n dom.Node) {
				for _, found := range nodes(c, n) {
					out.Add(found)
				}
				if len(out.Nodes) > crowded {
					crowded += 2 * len(out.Sort())
				}
			})
			return out.Sort()
		}).over(left).overEach(right)
	}
	mapped := simpleMap(left, right)
	switch mapped.Yields().Kind {
	case NodeItems:
		return mapped.asNodeSet(pathStart)
	case AnyItems:
		value := mapped.Value()
		return OfValue(func(c *Context, n dom.Node) Value { return c.pathResult(value(c, n)) }).Yielding(mapped.Yields()).over(mapped)
	}
	return mapped
}

// pathResult sorts v if it is nodes, and aborts if it mixes nodes with other items.
func (c *Context) pathResult(v Value) Value {
	if !slices.ContainsFunc(v.slice(), Item.IsNode) {
		return v
	}
	return NodesValue(c.sortedNodes(&v, &Role{"XPTY0018", "a path that selects a node"}))
}
