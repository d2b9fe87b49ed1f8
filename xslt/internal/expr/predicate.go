package expr

import (
	"math"

	"github.com/wompmq/womp/xslt/internal/dom"
)

type predicate struct {
	holds  BoolFunc
	counts bool // it may depend on the context position or size
	window *window
	uses   Uses
	height int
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

func (w *window) of(nodes []dom.Node) []dom.Node {
	return nodes[min(w.skip, len(nodes)):min(w.end, len(nodes))]
}

func newPredicate(e *Expr) predicate {
	p := predicate{counts: e.Uses&UsesPosition != 0, window: e.window, uses: e.Uses, height: e.Height}
	switch e.Type {
	case Number:
		number := e.Number()
		p.counts = true
		p.holds = func(c *Context, n dom.Node) bool { return number(c, n) == float64(c.Position) }
		if e.constant != nil {
			p.window = newWindow(equal, e.constant.Num)
		}
	case Unknown:
		value := e.Value()
		p.counts = true
		p.holds = func(c *Context, n dom.Node) bool {
			v := value(c, n)
			if v.Type == Number {
				return v.Num == float64(c.Position)
			}
			return v.ToBool()
		}
	default:
		p.holds = e.Bool()
	}
	return p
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
	if p.window != nil {
		for _, n := range p.window.of(nodes) {
			out.Add(n)
		}
		return
	}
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

// filter compiles an expression with predicates after it.
func filter(e *Expr, predicates []predicate) *Expr {
	source := e.Nodes()
	return OfNodes(func(c *Context, n dom.Node) []dom.Node {
		nodes := source(c, n)
		for i := range predicates {
			if p := &predicates[i]; p.window != nil {
				nodes = p.window.of(nodes)
			} else {
				out := c.Take()
				p.keep(c, nodes, out)
				nodes = out.Nodes
			}
		}
		return nodes
	})
}
