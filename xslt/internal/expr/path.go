package expr

import (
	"math"
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
)

type axis struct {
	walk      dom.Walk
	principal dom.Kind
	reverse   bool
}

var (
	childAxis            = &axis{dom.Children, dom.Element, false}
	attributeAxis        = &axis{dom.Attributes, dom.Attribute, false}
	selfAxis             = &axis{dom.Self, dom.Element, false}
	parentAxis           = &axis{dom.Parents, dom.Element, false}
	descendantAxis       = &axis{dom.Descendants, dom.Element, false}
	descendantOrSelfAxis = &axis{dom.DescendantsOrSelf, dom.Element, false}
	followingSiblingAxis = &axis{dom.FollowingSiblings, dom.Element, false}
	// descendantAttributeAxis is the two steps of ".//@name" in one.
	descendantAttributeAxis = &axis{dom.DescendantAttributes, dom.Attribute, false}

	axes = map[string]*axis{
		"child":              childAxis,
		"attribute":          attributeAxis,
		"self":               selfAxis,
		"parent":             parentAxis,
		"descendant":         descendantAxis,
		"descendant-or-self": descendantOrSelfAxis,
		"following-sibling":  followingSiblingAxis,
		"following":          {dom.Following, dom.Element, false},
		"namespace":          {dom.Namespaces, dom.Namespace, false},
		"ancestor":           {dom.Ancestors, dom.Element, true},
		"ancestor-or-self":   {dom.AncestorsOrSelf, dom.Element, true},
		"preceding-sibling":  {dom.PrecedingSiblings, dom.Element, true},
		"preceding":          {dom.Preceding, dom.Element, true},
	}
)

type step struct {
	axis *axis
	test dom.Test
	// The predicates are parted at the first that counts positions. Those
	// before it are tried during the walk, which can then stop early.
	plain, counting []predicate
	walk            dom.Walk
	// indexFrom is the size of subtree from which an index of names can serve the step.
	indexFrom int
	// equality, if set, is the first predicate, and compares with a literal.
	equality *equality
}

// next walks on to the next node that passes the test and the plain predicates.
func (s *step) next(c *Context, origin, last dom.Node) dom.Node {
	if s.equality != nil && origin.Document().Len() >= largeDocument {
		next, settled := s.nextEqual(c, origin, last)
		if settled {
			return next
		}
		last = next
	}
	for {
		c.Tick()
		if origin.Size() >= s.indexFrom {
			last = s.walkLarge(c, origin, last)
		} else {
			last = s.walk(origin, last, &s.test)
		}
		if len(s.plain) == 0 || !last.Exists() || holdAll(c, last, s.plain) {
			return last
		}
	}
}

// collect adds what the step selects from origin to out, in document order.
// If no predicate counts, the first few on the axis are enough.
func (s *step) collect(c *Context, origin dom.Node, out *Buffer, enough int) {
	if s.axis == childAxis && len(s.plain)+len(s.counting) == 0 && origin.Size() < s.indexFrom {
		// This is the commonest step by far, and needs none of what follows.
		c.Tick()
		for n := (dom.Node{}); enough > 0; enough-- {
			n = s.walk(origin, n, &s.test)
			if !n.Exists() {
				break
			}
			out.Add(n)
		}
		return
	}
	n, from := s.next(c, origin, dom.Node{}), len(out.Nodes)
	if !n.Exists() {
		return
	}
	wanted, counting := window{0, enough}, s.counting
	switch {
	case len(counting) > 0 && counting[0].isWindow():
		wanted, counting = counting[0].positions(c), counting[1:]
	case len(counting) > 0:
		wanted.end = math.MaxInt
	}
	if s.single() {
		wanted.end = min(wanted.end, 1)
	}
	for position := 1; n.Exists() && position <= wanted.end; position++ {
		if position > wanted.skip {
			out.Add(n)
		}
		if position < wanted.end {
			n = s.next(c, origin, n)
		}
	}
	for i := range counting {
		found := out.Nodes[from:]
		out.Nodes = out.Nodes[:from]
		counting[i].keep(c, found, out)
	}
	if s.axis.reverse {
		slices.Reverse(out.Nodes[from:])
	}
}

// covers reports whether the step selects from earlier all that it would from later.
func (s *step) covers(earlier, later dom.Node) bool {
	switch s.axis {
	case descendantAxis, descendantOrSelfAxis, descendantAttributeAxis:
		return len(s.counting) == 0 && earlier.Contains(later)
	case followingSiblingAxis:
		return len(s.counting) == 0 && earlier.Kind()&dom.ChildKind != 0 && earlier.Parent() == later.Parent()
	}
	return false
}

// crowdedNodes is how many nodes a buffer gathers before its duplicates are first dropped.
const crowdedNodes = 4096

// apply takes the step from each of a node-set.
func (s *step) apply(c *Context, origins []dom.Node, enough int) []dom.Node {
	out := c.Take()
	if len(origins) == 1 {
		s.collect(c, origins[0], out, enough)
		return out.Nodes
	}
	// Axes overlap, so duplicates are dropped along the way, to bound the memory.
	crowded := crowdedNodes
	var earlier dom.Node
	for _, origin := range origins {
		if earlier.Exists() && s.covers(earlier, origin) {
			continue
		}
		earlier = origin
		s.collect(c, origin, out, enough)
		if len(out.Nodes) > crowded {
			crowded += 2 * len(out.Sort())
		}
	}
	return out.Sort()
}

// single reports whether the step selects one node at most from each origin.
func (s *step) single() bool {
	return s.axis == selfAxis || s.axis == parentAxis || s.axis == attributeAxis && s.test.Name != nil
}

// passesAll reports whether the step is axis::node().
func (s *step) passesAll(a *axis) bool {
	return s.axis == a && s.test.Kinds == dom.AnyKind && len(s.plain)+len(s.counting) == 0
}

// contentKinds returns the kinds of children or attributes that the step selects all of, or 0 if it is another sort of step.
func (s *step) contentKinds() dom.Kind {
	switch {
	case s.test != dom.Test{Kinds: s.test.Kinds} || len(s.plain)+len(s.counting) > 0:
	case s.axis == childAxis:
		return s.test.Kinds & dom.ChildKind
	case s.axis == attributeAxis:
		return s.test.Kinds & dom.Attribute
	}
	return 0
}

// newPath compiles steps from the nodes of start.
func newPath(start *Expr, steps []*step) *Expr {
	steps = slices.DeleteFunc(steps, func(s *step) bool { return s.passesAll(selfAxis) })
	for _, s := range steps {
		s.chooseWalk()
	}
	if len(steps) == 0 && start.isContext {
		return start
	}
	relative := start.isContext
	origins := start.Nodes()
	var (
		required   []uint64
		equalities []*equality
	)
	if start.staysInTree {
		required, equalities = requiredKeys(steps), equalitiesOf(steps)
	}
	// enough applies to the last step only.
	evaluate := func(c *Context, n dom.Node, enough int) []dom.Node {
		if c.lacksAny(n, required) || len(equalities) > 0 && c.neverHolds(n, equalities) {
			return nil
		}
		nodes := origins(c, n)
		for i, s := range steps {
			switch {
			case len(nodes) == 0:
				return nil
			case i < len(steps)-1:
				nodes = s.apply(c, nodes, math.MaxInt)
			default:
				nodes = s.apply(c, nodes, enough)
			}
		}
		return nodes
	}
	e := OfNodes(func(c *Context, n dom.Node) []dom.Node { return evaluate(c, n, math.MaxInt) })
	if start.single && len(steps) == 1 {
		origin := start.first
		e.nodes = func(c *Context, n dom.Node) []dom.Node {
			if !relative || !n.Exists() {
				n = origin(c, n)
			}
			if !n.Exists() || c.lacksAny(n, required) {
				return nil
			}
			out := c.Take()
			steps[0].collect(c, n, out, math.MaxInt)
			return out.Nodes
		}
	}
	if relative && len(steps) > 1 && len(steps) <= longestSearch && !slices.ContainsFunc(steps, (*step).isOtherThanChildName) {
		e.nodes = childPath(steps, required, e.nodes)
	}
	if len(steps) > 0 {
		e.yields.ItemType = ItemType{Kind: NodeItems, Node: &steps[len(steps)-1].test}
	}
	e.staysInTree = start.staysInTree
	if relative && len(steps) == 1 {
		e.step, e.content = steps[0], steps[0].contentKinds()
	}
	e.single = start.single && !slices.ContainsFunc(steps, func(s *step) bool { return !s.single() })
	if search := depthFirst(steps); search != nil && start.single {
		e.first = from(start, search)
		if first := e.first; len(required) > 1 {
			e.first = func(c *Context, n dom.Node) dom.Node {
				if c.lacksAny(n, required) {
					return dom.Node{}
				}
				return first(c, n)
			}
		}
		if relative && steps[0].isNamedStepDown() {
			e.exists = existsBelow(steps[0], e.first)
		}
	} else if len(steps) > 0 {
		some := OfNodes(func(c *Context, n dom.Node) []dom.Node { return evaluate(c, n, 1) })
		if e.exists = some.Bool(); !steps[len(steps)-1].axis.reverse {
			e.first = some.First()
		}
	}
	e.over(start, &Expr{Height: min(len(steps), longestSearch)})
	for _, s := range steps {
		e.filteredBy(s.plain).filteredBy(s.counting)
	}
	return e
}

func (s *step) isOtherThanChildName() bool {
	return s.axis != childAxis || s.test.Name == nil || s.test.Kinds != dom.Element || len(s.plain)+len(s.counting) > 0
}

// childPath compiles a path such as a/b/c, which needs only one buffer and no sorting. It leaves a large subtree to general.
func childPath(steps []*step, required []uint64, general NodesFunc) NodesFunc {
	return func(c *Context, n dom.Node) []dom.Node {
		if !n.Exists() || n.Size() >= largeSubtree {
			return general(c, n)
		}
		c.Tick()
		if c.lacksAny(n, required) {
			return nil
		}
		out := c.Take()
		collectChildPath(steps, n, out)
		return out.Nodes
	}
}

func collectChildPath(steps []*step, origin dom.Node, out *Buffer) {
	test := &steps[0].test
	for n := dom.NamedChildren(origin, dom.Node{}, test); n.Exists(); n = dom.NamedChildren(origin, n, test) {
		if len(steps) == 1 {
			out.Add(n)
		} else {
			collectChildPath(steps[1:], n, out)
		}
	}
}

// from searches from the one node of start.
func from(start *Expr, search NodeFunc) NodeFunc {
	origin, relative := start.first, start.isContext
	if relative && start.yields.NonEmpty {
		return search
	}
	return func(c *Context, n dom.Node) dom.Node {
		if !relative || !n.Exists() {
			n = origin(c, n)
		}
		if !n.Exists() {
			return n
		}
		return search(c, n)
	}
}

const longestSearch = 8

// depthFirst compiles the search for the first node of a path from one node,
// with no buffers. It returns nil unless the search meets nodes in document
// order: up through parents, then down through children, then any way forward
// that stays below.
func depthFirst(steps []*step) NodeFunc {
	if len(steps) == 0 || len(steps) > longestSearch {
		return nil
	}
	single := true
	for i, s := range steps {
		last := i == len(steps)-1
		switch {
		case len(s.counting) > 0 || s.axis.reverse:
			return nil
		case s.axis == childAxis || s.axis == attributeAxis || s.axis == selfAxis:
		case single && (last || s.axis == parentAxis):
		case last && s.axis == descendantAxis:
		default:
			return nil
		}
		single = single && s.single()
	}
	last := steps[len(steps)-1]
	search := func(c *Context, n dom.Node) dom.Node { return last.next(c, n, dom.Node{}) }
	for _, s := range slices.Backward(steps[:len(steps)-1]) {
		rest := search
		search = func(c *Context, origin dom.Node) dom.Node {
			for n := s.next(c, origin, dom.Node{}); n.Exists(); n = s.next(c, origin, n) {
				if found := rest(c, n); found.Exists() {
					return found
				}
			}
			return dom.Node{}
		}
	}
	return search
}
