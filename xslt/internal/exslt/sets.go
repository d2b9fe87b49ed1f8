package exslt

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

var sets = module{
	"difference":   ofTwoSets(func(c *expr.Context, a, b []dom.Node) []dom.Node { return sift(c, a, b, false) }),
	"intersection": intersection,
	"has-same-node": function(2, 2, func(args []*expr.Expr) *expr.Expr {
		return expr.OfBool(intersection.Compile(args).Bool())
	}),
	"leading":  ofTwoSets(func(_ *expr.Context, a, b []dom.Node) []dom.Node { before, _ := part(a, b); return before }),
	"trailing": ofTwoSets(func(_ *expr.Context, a, b []dom.Node) []dom.Node { _, after := part(a, b); return after }),
	"distinct": function(1, 1, distinct),
}

var intersection = ofTwoSets(func(c *expr.Context, a, b []dom.Node) []dom.Node { return sift(c, a, b, true) })

func ofTwoSets(f func(c *expr.Context, a, b []dom.Node) []dom.Node) *expr.Function {
	return function(2, 2, func(args []*expr.Expr) *expr.Expr {
		a, b := args[0].Argument().Nodes(), args[1].Argument().Nodes()
		return expr.OfNodes(func(c *expr.Context, n dom.Node) []dom.Node { return f(c, a(c, n), b(c, n)) })
	})
}

// sift returns the nodes of a that are in b, or those that are not.
func sift(c *expr.Context, a, b []dom.Node, shared bool) []dom.Node {
	out := c.Take()
	for _, n := range a {
		c.Tick()
		if _, found := slices.BinarySearchFunc(b, n, dom.Compare); found == shared {
			out.Add(n)
		}
	}
	return out.Nodes
}

// part returns the nodes of a on either side of the first node of b.
func part(a, b []dom.Node) (before, after []dom.Node) {
	if len(b) == 0 {
		return a, a
	}
	if i, found := slices.BinarySearchFunc(a, b[0], dom.Compare); found {
		return a[:i], a[i+1:]
	}
	return nil, nil
}

func distinct(args []*expr.Expr) *expr.Expr {
	const entryBytes = 48
	nodes := args[0].Argument().Nodes()
	return expr.OfNodes(func(c *expr.Context, n dom.Node) []dom.Node {
		all, out, seen := nodes(c, n), c.Take(), map[string]bool{}
		mark := c.Mark()
		for _, each := range all {
			if s := c.StringOf(each); !seen[s] {
				c.Charge(entryBytes)
				seen[s] = true
				out.Add(each)
			}
		}
		c.Release(mark)
		return out.Nodes
	})
}
