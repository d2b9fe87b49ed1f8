package expr

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

var valueComparisons = map[string]comparison{
	"eq": equal, "ne": unequal, "lt": less, "le": lessOrEqual, "gt": greater, "ge": greaterOrEqual,
}

func (op comparison) relation() xsd.Relation {
	return [...]xsd.Relation{xsd.Eq, xsd.Ne, xsd.Lt, xsd.Le, xsd.Gt, xsd.Ge}[op]
}

func nodeComparison(operator string, left, right *Expr) *Expr {
	optional, role := SequenceType{ItemType: anyNode, AtMostOne: true}, operandRole(operator)
	a, b := Coerce(left, optional, role).Item(), Coerce(right, optional, role).Item()
	want := map[string]int{"<<": -1, "is": 0, ">>": 1}[operator]
	return OfItem(func(c *Context, n dom.Node) Item {
		x, y := a(c, n).Node(), b(c, n).Node()
		if !x.Exists() || !y.Exists() {
			return Item{}
		}
		return Item{xsd.NewBoolean((x == y) == (want == 0) && (want == 0 || x.Before(y) == (want < 0)))}
	}).Yielding(zeroOrOne(xsd.Boolean))
}

// shortComparison compiles a comparison that needs no atomic values, or returns nil.
func (k *compiler) shortComparison(op comparison, left, right *Expr) *Expr {
	if op <= unequal && k.Collation == nil && left.Type == String && right.Type == String {
		return compare(op, left, right)
	}
	if !left.isPosition || right.constant == nil || !right.constant.item.Type().IsInteger() {
		return nil
	}
	position, limit := left.Item(), right.constant.item.Float64()
	e := OfBool(func(c *Context, n dom.Node) bool { return op.numbers(position(c, n).Float64(), limit) })
	e.window = newWindow(op, limit)
	return e
}

func (k *compiler) valueComparison(operator string, left, right *Expr) *Expr {
	op, role := valueComparisons[operator], operandRole(operator)
	if e := k.shortComparison(op, left, right); e != nil {
		return e
	}
	a, b, relation, strings := left.onlyAtomic(role), right.onlyAtomic(role), op.relation(), k.Collation
	return OfItem(func(c *Context, n dom.Node) Item {
		c.Tick()
		x, y := a(c, n), b(c, n)
		if !x.Exists() || !y.Exists() {
			return Item{}
		}
		return Item{xsd.NewBoolean(xsd.Compare(relation, x.Atomic, y.Atomic, strings))}
	}).Yielding(zeroOrOne(xsd.Boolean))
}

// comparator is a general comparison.
type comparator struct {
	op         comparison
	strings    *collation.Collation
	compatible bool
	static     *Static // for the prefix of an untyped value that is compared with a QName
}

// byCodepoints reports whether two strings compare as Go's == and != do.
func (g *comparator) byCodepoints() bool { return g.op <= unequal && g.strings == nil }

func isPlainText(it Item) bool { return it.Type() == xsd.String || it.Type() == xsd.UntypedAtomic }

// pair compares two atomic values.
func (g *comparator) pair(c *Context, x, y Item) bool {
	c.Tick()
	switch {
	case g.byCodepoints() && isPlainText(x) && isPlainText(y):
		return (x.Text() == y.Text()) == (g.op == equal)
	case x.Type() == xsd.UntypedAtomic && y.Type() == xsd.QName:
		x = g.static.castItem(c, x, xsd.QName)
	case x.Type() == xsd.QName && y.Type() == xsd.UntypedAtomic:
		y = g.static.castItem(c, y, xsd.QName)
	case !g.compatible:
	case g.op > unequal || x.Type().IsNumeric() || y.Type().IsNumeric():
		return g.op.numbers(x.Number(), y.Number())
	case x.Type().IsString() || y.Type().IsString():
		x, y = Item{xsd.NewString(x.String())}, Item{xsd.NewString(y.String())}
	}
	return xsd.CompareGeneral(&c.Budget, g.op.relation(), x.Atomic, y.Atomic, g.strings)
}

// anyWith compares each item of a sequence with one atomic value.
func (g *comparator) anyWith(c *Context, xs *Value, y Item) bool {
	scoped := c.Scoped
	for i := range xs.Len() {
		x, holds := xs.At(i), false
		if x.IsArray() {
			members := c.Atomize(ItemValue(x))
			holds = g.anyWith(c, &members, y)
		} else {
			holds = g.pair(c, c.atomizeLeaf(x), y)
		}
		c.Scoped = scoped
		if holds {
			return true
		}
	}
	return false
}

func (g *comparator) sequences(c *Context, xs, ys Value) bool {
	const few = 8
	if g.compatible && (isBoolean(&xs) || isBoolean(&ys)) {
		return g.op.numbers(boolToNumber(xs.ToBool()), boolToNumber(ys.ToBool()))
	}
	if xs.Len() == 0 {
		return false
	}
	ys = c.Atomize(ys)
	if ys.Len() > 1 {
		xs = c.Atomize(xs)
	}
	if xs.Len() > few && ys.Len() > few && g.op == equal && g.strings == nil && isAllText(&xs) && isAllText(&ys) {
		return shareText(c, xs.slice(), ys.slice())
	}
	for i := range ys.Len() {
		c.Tick()
		if g.anyWith(c, &xs, ys.At(i)) {
			return true
		}
	}
	return false
}

func isBoolean(v *Value) bool { return v.Type == Boolean || v.item.Type() == xsd.Boolean }

func isAllText(v *Value) bool {
	return !v.isRange() && !slices.ContainsFunc(v.slice(), func(it Item) bool { return !isPlainText(it) })
}

func shareText(c *Context, xs, ys []Item) bool {
	const entryBytes = 48
	if len(xs) > len(ys) {
		xs, ys = ys, xs
	}
	c.Charge(len(xs) * entryBytes)
	seen := make(map[string]bool, len(xs))
	for _, x := range xs {
		c.Tick()
		seen[x.Text()] = true
	}
	return slices.ContainsFunc(ys, func(y Item) bool { c.Tick(); return seen[y.Text()] })
}

// isSingleAtomic reports whether e atomizes to one value at most.
func (e *Expr) isSingleAtomic() bool {
	t := e.Yields()
	return t.AtMostOne && (t.Kind == AtomicItems || t.Kind == NodeItems)
}

func (k *compiler) generalComparison(op comparison, left, right *Expr) *Expr {
	if e := k.shortComparison(op, left, right); e != nil {
		return e
	}
	if left.isSingleAtomic() && !right.isSingleAtomic() {
		op, left, right = op.mirrored(), right, left
	}
	g := &comparator{op, k.Collation, k.Dialect == XPath31Compatible, k.Static}
	if g.byCodepoints() && left.Type == NodeSet && right.Type == String {
		return nodesWithString(op, left, right.Text())
	}
	xs := left.Value()
	if g.compatible || !right.isSingleAtomic() {
		ys := right.Value()
		return OfBool(func(c *Context, n dom.Node) bool {
			mark := c.Mark()
			holds := g.sequences(c, xs(c, n), ys(c, n))
			c.Release(mark)
			return holds
		})
	}
	b := right.onlyAtomic(Role{})
	if left.isSingleAtomic() {
		a := left.onlyAtomic(Role{})
		return OfBool(func(c *Context, n dom.Node) bool {
			x, y := a(c, n), b(c, n)
			return x.Exists() && y.Exists() && g.pair(c, x, y)
		})
	}
	return OfBool(func(c *Context, n dom.Node) (holds bool) {
		mark := c.Mark()
		if v := xs(c, n); v.Len() > 0 {
			y := b(c, n)
			holds = y.Exists() && g.anyWith(c, &v, y)
		}
		c.Release(mark)
		return holds
	})
}

func nodesWithString(op comparison, left *Expr, text StringFunc) *Expr {
	if left.single {
		return compare(op, left, OfString(text))
	}
	nodes := left.Nodes()
	return OfBool(func(c *Context, n dom.Node) bool {
		mark := c.Mark()
		all := nodes(c, n)
		holds := len(all) > 0 && op.anyString(c, all, text(c, n))
		c.Release(mark)
		return holds
	})
}
