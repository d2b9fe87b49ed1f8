package exslt

import (
	"math"
	"math/rand/v2"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

var mathModule = module{
	"min":     extreme(math.Min),
	"max":     extreme(math.Max),
	"lowest":  nodesAtExtreme(math.Min),
	"highest": nodesAtExtreme(math.Max),
	"abs":     expr.NumberFunction(math.Abs),
	"sqrt":    expr.NumberFunction(math.Sqrt),
	"log":     expr.NumberFunction(math.Log),
	"exp":     expr.NumberFunction(math.Exp),
	"sin":     expr.NumberFunction(math.Sin),
	"cos":     expr.NumberFunction(math.Cos),
	"tan":     expr.NumberFunction(math.Tan),
	"asin":    expr.NumberFunction(math.Asin),
	"acos":    expr.NumberFunction(math.Acos),
	"atan":    expr.NumberFunction(math.Atan),
	"atan2":   ofTwoNumbers(math.Atan2),
	"power":   ofTwoNumbers(math.Pow),
	"random": function(0, 0, func([]*expr.Expr) *expr.Expr {
		return expr.OfNumber(func(*expr.Context, dom.Node) float64 { return rand.Float64() })
	}),
	"constant": function(2, 2, constant),
}

func ofTwoNumbers(f func(a, b float64) float64) *expr.Function {
	return function(2, 2, func(args []*expr.Expr) *expr.Expr {
		a, b := args[0].Number(), args[1].Number()
		return expr.OfNumber(func(c *expr.Context, n dom.Node) float64 { return f(a(c, n), b(c, n)) })
	})
}

// fold returns NaN if there are no nodes, or one is not a number.
func fold(c *expr.Context, nodes []dom.Node, pick func(a, b float64) float64) float64 {
	c.Tick()
	if len(nodes) == 0 {
		return math.NaN()
	}
	best := c.NumberOf(nodes[0])
	for _, n := range nodes[1:] {
		best = pick(best, c.NumberOf(n))
	}
	return best
}

func extreme(pick func(a, b float64) float64) *expr.Function {
	return function(1, 1, func(args []*expr.Expr) *expr.Expr {
		nodes := args[0].Argument().Nodes()
		return expr.OfNumber(func(c *expr.Context, n dom.Node) float64 { return fold(c, nodes(c, n), pick) })
	})
}

func nodesAtExtreme(pick func(a, b float64) float64) *expr.Function {
	return function(1, 1, func(args []*expr.Expr) *expr.Expr {
		nodes := args[0].Argument().Nodes()
		return expr.OfNodes(func(c *expr.Context, n dom.Node) []dom.Node {
			all := nodes(c, n)
			best, out := fold(c, all, pick), c.Take()
			for _, each := range all {
				if c.NumberOf(each) == best {
					out.Add(each)
				}
			}
			return out.Nodes
		})
	})
}

// constants has EXSLT's names, its misspelt SQRRT2 included.
var constants = map[string]float64{
	"PI": math.Pi, "E": math.E, "SQRRT2": math.Sqrt2, "SQRT2": math.Sqrt2, "LN2": math.Ln2, "LN10": math.Ln10,
	"LOG2E": math.Log2E, "SQRT1_2": 1 / math.Sqrt2,
}

// constant cuts a constant to so many characters, as EXSLT's own implementation does.
func constant(args []*expr.Expr) *expr.Expr {
	name, precision := args[0].Text(), args[1].Number()
	return expr.OfNumber(func(c *expr.Context, n dom.Node) float64 {
		value, known := constants[name(c, n)]
		if length := precision(c, n); known && length >= 1 {
			text := expr.FormatNumber(value)
			return expr.ParseNumber(text[:expr.OffsetOf(text, length)])
		}
		return math.NaN()
	})
}
