package expr

import (
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
)

// invariant is an expression whose value depends only on the document of the
// context node, such as count(//line). A rule that is tried on every line of an
// invoice would otherwise search the whole invoice each time.
type invariant struct {
	// covered says that an enclosing invariant evaluates this one just once.
	covered bool
}

// invariantKey names one form of an invariant.
type invariantKey struct {
	*invariant
	asBoolean bool
}

// invariantResult is the latest evaluation of an invariant. The value is kept
// from the second evaluation on a document, as most have only one.
type invariantResult struct {
	document *dom.Document
	value    *Value
}

// hoist makes e remember its value, if e is an invariant. The invariants among
// the operands of e are those of k.invariants from an index on.
func (k *compiler) hoist(tree syntax.Expr, e *Expr, from int) *Expr {
	if group, ok := tree.(*syntax.Sequence); ok && len(group.Items) == 1 {
		return e
	}
	operands := k.invariants[from:]
	k.invariants = k.invariants[:from]
	if _, isRoot := tree.(*syntax.Root); isRoot || e.Uses != usesRoot || e.ranges != 0 || k.isXPath1() {
		return e
	}
	if evaluatesOperandsOnce(tree) {
		for _, operand := range operands {
			operand.covered = true
		}
	}
	site := new(invariant)
	k.invariants = append(k.invariants, site)
	return site.remembering(e).Yielding(e.Yields()).over(e)
}

func evaluatesOperandsOnce(tree syntax.Expr) bool {
	switch t := tree.(type) {
	case *syntax.Binary:
		return t.Operator != "!"
	case *syntax.Call, *syntax.If:
		return true
	}
	return false
}

func (site *invariant) remembering(e *Expr) *Expr {
	if e.Type == Boolean {
		return OfBool(site.boolean(e.Bool()))
	}
	key, value := invariantKey{site, false}, e.Value()
	remembered := OfValue(func(c *Context, n dom.Node) Value { return c.invariantValue(key, value, n) })
	if e.Type == NodeSet {
		remembered = OfNodes(func(c *Context, n dom.Node) []dom.Node { return c.invariantValue(key, value, n).Nodes })
		remembered.exists, remembered.staysInTree = site.boolean(e.Bool()), e.staysInTree
	}
	return remembered
}

func (site *invariant) boolean(holds BoolFunc) BoolFunc {
	key, value := invariantKey{site, true}, OfBool(holds).Value()
	return func(c *Context, n dom.Node) bool {
		if site.covered {
			return holds(c, n)
		}
		return c.invariantValue(key, value, n).Truth
	}
}

func (c *Context) invariantValue(key invariantKey, evaluate ValueFunc, n dom.Node) Value {
	if key.covered || !n.Exists() || n.Document().Temporary {
		return evaluate(c, n)
	}
	latest := c.invariants[key]
	if latest.document == n.Document() && latest.value != nil {
		return *latest.value
	}
	v, result := evaluate(c, n), invariantResult{document: n.Document()}
	if latest.document == n.Document() && c.Spare(valueBytes+v.Bytes()) {
		result.value = new(v.Owned(c))
	}
	if c.invariants == nil {
		c.invariants = map[invariantKey]invariantResult{}
	}
	c.invariants[key] = result
	return v
}
