package expr

import (
	"math"

	"github.com/wompmq/womp/xslt/internal/dom"
)

func operateXPath1(operator string, left, right *Expr) *Expr {
	if op, ok := comparisons[operator]; ok {
		return compare(op, left, right)
	}
	if operator == "|" {
		return union(left, right)
	}
	a, b := left.Number(), right.Number()
	switch operator {
	case "+":
		return OfNumber(func(c *Context, n dom.Node) float64 { return a(c, n) + b(c, n) })
	case "-":
		return OfNumber(func(c *Context, n dom.Node) float64 { return a(c, n) - b(c, n) })
	case "*":
		return OfNumber(func(c *Context, n dom.Node) float64 { return a(c, n) * b(c, n) })
	case "div":
		return OfNumber(func(c *Context, n dom.Node) float64 { return a(c, n) / b(c, n) })
	}
	return OfNumber(func(c *Context, n dom.Node) float64 { return remainder(a(c, n), b(c, n)) })
}

func remainder(x, y float64) float64 {
	// math.Mod loops over the bits; whole numbers are the usual case.
	if x > 0 && x < 1e15 && y >= 1 && y < 1e15 && x == math.Trunc(x) && y == math.Trunc(y) {
		return float64(int64(x) % int64(y))
	}
	return math.Mod(x, y)
}

type comparison uint8

const (
	equal comparison = iota
	unequal
	less
	lessOrEqual
	greater
	greaterOrEqual
)

var comparisons = map[string]comparison{
	"=": equal, "!=": unequal, "<": less, "<=": lessOrEqual, ">": greater, ">=": greaterOrEqual,
}

// mirrored returns the comparison that holds with the operands swapped.
func (op comparison) mirrored() comparison {
	return [...]comparison{equal, unequal, greater, greaterOrEqual, less, lessOrEqual}[op]
}

func (op comparison) numbers(a, b float64) bool {
	switch op {
	case equal:
		return a == b
	case unequal:
		return a != b
	case less:
		return a < b
	case lessOrEqual:
		return a <= b
	case greater:
		return a > b
	}
	return a >= b
}

func (e *Expr) scalar() bool { return e.Type == Boolean || e.Type == Number || e.Type == String }

// compare picks the way to compare at compile time where the types allow it.
func compare(op comparison, left, right *Expr) *Expr {
	if left.scalar() && right.Type == NodeSet {
		op, left, right = op.mirrored(), right, left
	}
	equality, want := op <= unequal, op == equal
	switch {
	case equality && left.identity != nil && right.identity != nil:
		a, b := left.identity, right.identity
		return OfBool(func(c *Context, n dom.Node) bool { return (a(c, n) == b(c, n)) == want })
	case equality && (left.Type == Boolean || right.Type == Boolean):
		a, b := left.Bool(), right.Bool()
		return OfBool(func(c *Context, n dom.Node) bool { return (a(c, n) == b(c, n)) == want })
	case equality && left.Type == String && right.Type == String:
		a, b := left.Text(), right.Text()
		return OfBool(func(c *Context, n dom.Node) bool { c.Tick(); return (a(c, n) == b(c, n)) == want })
	case left.scalar() && right.scalar():
		a, b := left.Number(), right.Number()
		e := OfBool(func(c *Context, n dom.Node) bool { c.Tick(); return op.numbers(a(c, n), b(c, n)) })
		if left.isPosition && right.constant != nil {
			e.window = newWindow(op, right.constant.ToNumber(nil))
		}
		return e
	case equality && left.single && right.Type == String:
		a, b := left.first, right.Text()
		return OfBool(func(c *Context, n dom.Node) bool {
			first := a(c, n)
			return first.Exists() && (c.StringOf(first) == b(c, n)) == want
		})
	}
	a, b := left.Value(), right.Value()
	return OfBool(func(c *Context, n dom.Node) bool {
		c.Tick()
		mark := c.Mark()
		x, y := a(c, n), b(c, n)
		if x.Type >= Single || y.Type >= Single {
			x, y = c.toXPath1(x), c.toXPath1(y)
		}
		holds := op.values(c, &x, &y)
		c.Release(mark)
		return holds
	})
}

// values follows section 3.4 of XPath. A fragment is a node-set of one node,
// so it compares as a string does, but for always being true.
func (op comparison) values(c *Context, a, b *Value) bool {
	if a.Type != NodeSet && b.Type == NodeSet {
		op, a, b = op.mirrored(), b, a
	}
	equality := op <= unequal
	switch {
	case (a.Type == Boolean || b.Type == Boolean) && (equality || a.Type >= NodeSet || b.Type >= NodeSet):
		return op.numbers(boolToNumber(a.ToBool()), boolToNumber(b.ToBool()))
	case b.Type == NodeSet && equality:
		return op.stringSets(c, a.Nodes, b.Nodes)
	case b.Type == NodeSet:
		return op.anyNumber(c, a.Nodes, op.easiest(c, b.Nodes))
	case a.Type == NodeSet && equality && b.Type != Number:
		return op.anyString(c, a.Nodes, b.ToString(c))
	case a.Type == NodeSet:
		return op.anyNumber(c, a.Nodes, b.ToNumber(c))
	case equality && a.Type != Number && b.Type != Number:
		return (a.ToString(c) == b.ToString(c)) == (op == equal)
	}
	return op.numbers(a.ToNumber(c), b.ToNumber(c))
}

func (op comparison) anyNumber(c *Context, nodes []dom.Node, f float64) bool {
	for _, n := range nodes {
		if op.numbers(c.NumberOf(n), f) {
			return true
		}
	}
	return false
}

func (op comparison) anyString(c *Context, nodes []dom.Node, s string) bool {
	scoped := c.Scoped
	for _, n := range nodes {
		c.Tick()
		holds := (c.StringOf(n) == s) == (op == equal)
		if c.Scoped = scoped; holds {
			return true
		}
	}
	return false
}

// easiest returns the number among nodes that an ordering holds against if it does against any.
func (op comparison) easiest(c *Context, nodes []dom.Node) float64 {
	best := math.NaN()
	for _, n := range nodes {
		if f := c.NumberOf(n); math.IsNaN(best) || op.numbers(best, f) {
			best = f
		}
	}
	return best
}

func (op comparison) stringSets(c *Context, a, b []dom.Node) bool {
	const few, entryBytes = 4, 48
	if len(a) > len(b) {
		a, b = b, a
	}
	switch {
	case len(a) == 0:
		return false
	case op == unequal:
		s := c.StringOf(a[0])
		return op.anyString(c, b, s) || op.anyString(c, a[1:], s)
	case len(a) <= few:
		for _, n := range a {
			if op.anyString(c, b, c.StringOf(n)) {
				return true
			}
		}
		return false
	}
	c.Charge(len(a) * entryBytes)
	seen := make(map[string]bool, len(a))
	for _, n := range a {
		seen[c.StringOf(n)] = true
	}
	scoped := c.Scoped
	for _, n := range b {
		if seen[c.StringOf(n)] {
			return true
		}
		c.Scoped = scoped
	}
	return false
}
