package expr

import (
	"math"
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
)

func setOperation(operator string, left, right *Expr) *Expr {
	if operator == "|" {
		return union(left, right)
	}
	leftNodes, rightNodes, shared := left.Nodes(), right.Nodes(), operator == "intersect"
	return OfNodes(func(c *Context, n dom.Node) []dom.Node {
		candidates, others, out := leftNodes(c, n), rightNodes(c, n), c.Take()
		for _, candidate := range candidates {
			c.Tick()
			if _, found := slices.BinarySearchFunc(others, candidate, dom.Compare); found == shared {
				out.Add(candidate)
			}
		}
		return out.Nodes
	})
}

func union(left, right *Expr) *Expr {
	leftNodes, rightNodes := left.Nodes(), right.Nodes()
	e := OfNodes(func(c *Context, n dom.Node) []dom.Node { return merge(c, leftNodes(c, n), rightNodes(c, n)) })
	e.staysInTree = left.staysInTree && right.staysInTree
	if left.content != 0 && right.content != 0 {
		e.content = left.content | right.content
	}
	if first, second := left.step, right.step; first != nil && second != nil {
		if second.axis == attributeAxis {
			first, second = second, first
		}
		if first.axis == attributeAxis && second.axis == childAxis {
			e.nodes = attributesAndChildren(first, second)
		}
	}
	if left.Type == NodeSet && right.Type == NodeSet {
		inLeft, inRight := left.Bool(), right.Bool()
		e.exists = func(c *Context, n dom.Node) bool { return inLeft(c, n) || inRight(c, n) }
	}
	return e
}

// attributesAndChildren compiles a union such as "@*|node()", which needs no merging.
func attributesAndChildren(attributes, children *step) NodesFunc {
	return func(c *Context, n dom.Node) []dom.Node {
		if !n.Exists() {
			c.failNoContextNode()
		}
		out := c.Take()
		attributes.collect(c, n, out, math.MaxInt)
		children.collect(c, n, out, math.MaxInt)
		return out.Nodes
	}
}

func merge(c *Context, a, b []dom.Node) []dom.Node {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 {
		return a
	}
	c.Tick()
	out := c.Take()
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && b[0].Before(a[0]) {
			out.Add(b[0])
			b = b[1:]
			continue
		}
		if len(b) > 0 && a[0] == b[0] {
			b = b[1:]
		}
		out.Add(a[0])
		a = a[1:]
	}
	return out.Nodes
}
