package expr

import (
	"math"
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
)

type predicate struct {
	holds  BoolFunc
	counts bool // it may depend on the context position or size
	window *window
	last   bool // it is [last()]
	// fixed, if set, computes a value that does not depend on the focus.
	fixed  ValueFunc
	source *Expr
}

// window is the positions after skip, up to and including end.
type window struct{ skip, end int }

// newWindow returns the positions p for which "p operator f" holds, or nil.
func newWindow(operator comparison, f float64) *window {
	if f != math.Trunc(f) || f < 1 || f > math.MaxInt32-1 {
		return nil
	}
	switch p := int(f); operator {
	case equal:
		return &window{p - 1, p}
	case less:
		return &window{0, p - 1}
	case lessOrEqual:
		return &window{0, p}
	case greater:
		return &window{p, math.MaxInt}
	case greaterOrEqual:
		return &window{p - 1, math.MaxInt}
	}
	return nil
}

func newPredicate(e *Expr) predicate {
	p := predicate{counts: e.Uses&UsesPosition != 0, window: e.window, last: e.isLast, source: e}
	switch e.Type {
	case Number:
		number := e.Number()
		p.counts = true
		p.holds = func(c *Context, n dom.Node) bool { return number(c, n) == float64(c.Position) }
		if e.constant != nil {
			p.window = newWindow(equal, e.constant.Num)
		}
	default:
		if t := e.Yields(); !t.mayBeNumeric() {
			p.holds = e.Bool()
		} else {
			value := e.Value()
			p.counts = true
			p.holds = func(c *Context, n dom.Node) bool {
				v := value(c, n)
				if position, numeric := v.asPosition(); numeric {
					return position == float64(c.Position)
				}
				return v.ToBool()
			}
		}
		if e.constant != nil {
			if position, numeric := e.constant.asPosition(); numeric {
				p.window = newWindow(equal, position)
			}
		}
	}
	return p
}

// asPosition returns the number that v is, if it is one number.
func (v *Value) asPosition() (position float64, numeric bool) {
	if v.item.Type().IsNumeric() {
		return v.item.Float64(), true
	}
	return v.Num, v.Type == Number
}

func (k *compiler) predicates(trees []syntax.Expr, onNodes bool) []predicate {
	predicates := make([]predicate, len(trees))
	for i, tree := range trees {
		e := k.compileInFocus(tree, onNodes)
		predicates[i] = newPredicate(e)
		if e.Uses&usesFocus == 0 {
			predicates[i].fixed = e.Value()
		}
	}
	return predicates
}

// filteredBy records that e evaluates predicates.
func (e *Expr) filteredBy(predicates []predicate) *Expr {
	for _, p := range predicates {
		e.overEach(p.source)
	}
	return e
}

// isWindow reports whether p keeps positions that are known without a look at the items.
func (p *predicate) isWindow() bool { return p.window != nil || p.fixed != nil }

// positions returns the positions that p keeps, if isWindow says that it can.
func (p *predicate) positions(c *Context) (w window) {
	if p.window != nil {
		return *p.window
	}
	mark := c.Mark()
	v := p.fixed(c, dom.Node{})
	position, numeric := v.asPosition()
	switch {
	case !numeric && v.ToBool():
		w.end = math.MaxInt
	case numeric && position >= 1 && position <= maxRange && position == math.Trunc(position):
		w = window{int(position) - 1, int(position)}
	}
	c.Release(mark)
	return w
}

// span returns the indexes that p keeps of so many items, if it can tell without trying each.
func (p *predicate) span(c *Context, length int) (from, to int, known bool) {
	switch {
	case length == 0:
		return 0, 0, true
	case p.last:
		return length - 1, length, true
	case !p.isWindow():
		return 0, 0, false
	}
	w := p.positions(c)
	return min(w.skip, length), min(w.end, length), true
}

// holdAll tries predicates that do not count.
func holdAll(c *Context, n dom.Node, predicates []predicate) bool {
	mark, all := c.Mark(), true
	for i := 0; all && i < len(predicates); i++ {
		all = predicates[i].holds(c, n)
	}
	c.Release(mark)
	return all
}

// keep adds the nodes that p holds for to out. They may be out's own spare room.
func (p *predicate) keep(c *Context, nodes []dom.Node, out *Buffer) {
	if from, to, known := p.span(c, len(nodes)); known {
		for _, n := range nodes[from:to] {
			out.Add(n)
		}
		return
	}
	p.try(c, nodes, out)
}

// try is keep for a predicate that must be tried on each node.
func (p *predicate) try(c *Context, nodes []dom.Node, out *Buffer) {
	position, size, mark := c.Position, c.Size, c.Mark()
	c.Size = len(nodes)
	for i, n := range nodes {
		c.Tick()
		c.Position = i + 1
		holds := p.holds(c, n)
		c.Release(mark)
		if holds {
			out.Add(n)
		}
	}
	c.Position, c.Size = position, size
}

func (p *predicate) filterNodes(c *Context, nodes []dom.Node) []dom.Node {
	if from, to, known := p.span(c, len(nodes)); known {
		return nodes[from:to]
	}
	out := c.Take()
	p.try(c, nodes, out)
	return out.Nodes
}

func (p *predicate) filterItems(c *Context, v Value) Value {
	if v.Type == NodeSet {
		return NodesValue(p.filterNodes(c, v.Nodes))
	}
	if from, to, known := p.span(c, v.Len()); known {
		return v.Slice(from, to)
	}
	out := c.NewBuilder()
	c.eachInFocus(&v, func(n dom.Node) {
		if p.holds(c, n) {
			out.Add(v.At(c.Position - 1))
		}
	})
	return out.Value()
}

// filter compiles an expression with predicates after it.
func (k *compiler) filter(t *syntax.Filter) (e *Expr) {
	base := k.compile(t.Base)
	onNodes, yields := k.isXPath1() || base.Type == NodeSet, base.Yields()
	predicates := k.predicates(t.Predicates, onNodes || yields.Kind == NodeItems)
	if onNodes {
		source := base.Nodes()
		e = OfNodes(func(c *Context, n dom.Node) []dom.Node {
			nodes := source(c, n)
			for i := range predicates {
				nodes = predicates[i].filterNodes(c, nodes)
			}
			return nodes
		})
	} else {
		source := base.Value()
		e = OfValue(func(c *Context, n dom.Node) Value {
			v := source(c, n)
			for i := range predicates {
				v = predicates[i].filterItems(c, v)
			}
			return v
		})
	}
	if !k.isXPath1() {
		e.Yielding(SequenceType{ItemType: yields.ItemType, AtMostOne: yields.AtMostOne || keepOne(predicates)})
	}
	return e.over(base).filteredBy(predicates)
}

// keepOne reports whether predicates keep one item at most.
func keepOne(predicates []predicate) bool {
	return slices.ContainsFunc(predicates, func(p predicate) bool { return p.last || p.window != nil && p.window.end-p.window.skip == 1 })
}
