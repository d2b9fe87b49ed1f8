package expr

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
)

// Pattern is one alternative of an XSLT pattern.
type Pattern struct {
	// Matches tries the context item. It leaves no values behind.
	Matches BoolFunc
	// Test is passed by every node that matches, and so can index the pattern.
	Test dom.Test
	// MatchesName, if set, holds for every node that matches, and reads only the name of the node.
	MatchesName BoolFunc
	// Ancestors has the Name.Key of the parent of every node that matches, then of the grandparent, as far as they are known.
	Ancestors []uint64
	// Items says that an item other than a node can match.
	Items    bool
	Priority float64
	Uses     Uses
	Height   int
}

// CompilePattern compiles a pattern to its alternatives.
func (s *Static) CompilePattern(source string) (patterns []Pattern) {
	tree := syntax.Parse(source, s.grammar())
	k := s.newCompiler()
	if pattern, ok := k.predicatePattern(tree); ok {
		return []Pattern{pattern}
	}
	k.focusIsNode = true
	for _, alternative := range k.alternatives(tree) {
		k.checkPattern(alternative, true)
		m := k.matcher(alternative, nil)
		pattern := k.newPattern(m, k.defaultPriority(alternative))
		pattern.MatchesName, pattern.Ancestors = k.nameCondition(alternative), k.ancestorKeys(alternative)
		patterns = append(patterns, pattern)
	}
	return patterns
}

func (k *compiler) newPattern(m *matcher, priority float64) Pattern {
	pattern := Pattern{Matches: m.matches, Test: m.test, Priority: priority, Uses: m.Uses &^ usesFocus, Height: m.Height}
	if k.isXPath1() {
		return pattern
	}
	pattern.Matches = func(c *Context, n dom.Node) bool { return n.Exists() && m.matches(c, n) }
	if m.canFail {
		matches := ignoringErrors(m.matches)
		pattern.Matches = func(c *Context, n dom.Node) bool { return n.Exists() && m.test.Matches(n) && matches(c, n) }
	}
	return pattern
}

// ignoringErrors makes a dynamic error mean that an item does not match.
func ignoringErrors(matches BoolFunc) BoolFunc {
	return func(c *Context, n dom.Node) (found bool) {
		saved := c.Save()
		err := errcode.Try(func() { found = matches(c, n) })
		if err == nil {
			return found
		}
		if errcode.Of(err).Local == "XTDE0640" {
			budget.Abort(err) // a circular definition is a fault of the stylesheet, whatever the item
		}
		c.Restore(saved)
		return false
	}
}

// predicatePattern compiles "." with any predicates, if that is what tree is.
func (k *compiler) predicatePattern(tree syntax.Expr) (pattern Pattern, ok bool) {
	pattern = Pattern{Test: dom.Test{Kinds: dom.AnyKind}, Priority: -1, Items: true}
	var trees []syntax.Expr
	if filter, ok := tree.(*syntax.Filter); ok {
		tree, trees, pattern.Priority = filter.Base, filter.Predicates, 1
	}
	if _, ok := tree.(*syntax.ContextItem); !ok {
		return Pattern{}, false
	}
	predicates := k.predicates(trees, false)
	whole := new(Expr).filteredBy(predicates)
	pattern.Uses, pattern.Height = whole.Uses, whole.Height
	pattern.Matches = ignoringErrors(func(c *Context, n dom.Node) bool { return holdAlone(c, n, predicates) })
	return pattern, true
}

// holdAlone tries predicates on an item that is the only one of its sequence.
func holdAlone(c *Context, n dom.Node, predicates []predicate) bool {
	position, size := c.Position, c.Size
	c.Position, c.Size = 1, 1
	holds := holdAll(c, n, predicates)
	c.Position, c.Size = position, size
	return holds
}

func (k *compiler) alternatives(tree syntax.Expr) (all []syntax.Expr) {
	for pending := []syntax.Expr{tree}; len(pending) > 0; {
		tree, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if union, ok := tree.(*syntax.Binary); ok && union.Operator == "|" {
			pending = append(pending, union.Right, union.Left)
		} else if group, ok := tree.(*syntax.Sequence); ok && len(group.Items) == 1 && !k.isXPath1() {
			pending = append(pending, group.Items[0])
		} else {
			all = append(all, tree)
		}
	}
	return all
}

func (k *compiler) defaultPriority(tree syntax.Expr) float64 {
	switch t := tree.(type) {
	case *syntax.Binary:
		if t.Operator != "|" {
			return k.defaultPriority(t.Left)
		}
	case *syntax.Root:
		if !k.isXPath1() {
			return -0.5
		}
	case *syntax.Step:
		if len(t.Predicates) == 0 {
			return k.nodeTestPriority(&t.Test)
		}
	}
	return 0.5
}

func (k *compiler) nodeTestPriority(t *syntax.ItemType) float64 {
	switch {
	case t.Kind == "name":
		test := k.NameTest(t.Name)
		return TestPriority(&test)
	case len(t.Parts) > 0:
		return k.nodeTestPriority(&t.Parts[0].Item)
	case t.Name != "" && t.Annotation != "":
		return 0.25
	case t.Name != "" || t.Annotation != "":
		return 0
	}
	return -0.5
}

// TestPriority returns the default priority of a pattern that is just this test.
func TestPriority(t *dom.Test) float64 {
	switch {
	case t.Name != nil:
		return 0
	case t.Space != "" || t.Local != "" || t.NoSpace:
		return -0.25
	}
	return -0.5
}

var patternAxes = []string{"child", "attribute", "self", "descendant", "descendant-or-self", "namespace"}

// checkPattern aborts unless an expression has the form of a pattern. Only the
// first step of a path can be a variable or a call.
func (k *compiler) checkPattern(tree syntax.Expr, first bool) {
	k.depth++
	defer func() { k.depth-- }()
	if k.depth > maxHeight {
		failTooHigh()
	}
	switch t := tree.(type) {
	case *syntax.Root, *syntax.AnyDepth:
	case *syntax.Step:
		if k.isXPath1() && !slices.Contains(patternAxes[:2], axisName(t)) {
			budget.Fail("a pattern can use only the child and attribute axes")
		}
		if !slices.Contains(patternAxes, axisName(t)) {
			errcode.Raise("XTSE0340", "a pattern cannot use the axis %q", dom.Excerpt(t.Axis))
		}
	case *syntax.Path:
		for i, step := range t.Steps {
			k.checkPattern(step, i == 0)
		}
	case *syntax.Call:
		k.checkPatternCall(t, first)
	default:
		if k.isXPath1() || !k.checkCompoundPattern(tree, first) {
			failNotPattern()
		}
	}
}

func failNotPattern() {
	errcode.Raise("XTSE0340", `expected "/" or "|" in a pattern, but this is an expression of another kind`)
}

// checkCompoundPattern checks the forms that XSLT 3.0 added, and reports whether tree has one of them.
func (k *compiler) checkCompoundPattern(tree syntax.Expr, first bool) bool {
	switch t := tree.(type) {
	case *syntax.Variable:
		return first
	case *syntax.Filter:
		k.checkPattern(t.Base, first)
		return true
	case *syntax.Sequence:
		if len(t.Items) == 1 {
			k.checkPattern(t.Items[0], true)
			return true
		}
	case *syntax.Binary:
		k.checkPattern(t.Left, true)
		k.checkPattern(t.Right, true)
		return t.Operator == "|" || t.Operator == "intersect" || t.Operator == "except"
	}
	return false
}

func (k *compiler) checkPatternCall(t *syntax.Call, first bool) {
	if k.isXPath1() {
		if t.Name != "id" && t.Name != "key" {
			budget.Fail("expected a name or a node test, but found a call of %s()", dom.Excerpt(t.Name))
		}
		return
	}
	name := resolve(t.Name, k, FunctionSpace)
	if !first || name.Space != FunctionSpace || !slices.Contains([]string{"doc", "id", "element-with-id", "key", "root"}, name.Local) {
		errcode.Raise("XTSE0340", "a pattern cannot call %s() here; it can start with doc(), id(), element-with-id(), key() or root()", dom.Excerpt(t.Name))
	}
	for _, arg := range t.Args {
		switch arg.(type) {
		case *syntax.Literal, *syntax.Variable:
		default:
			errcode.Raise("XTSE0340", "in a pattern, an argument of %s() must be a literal or a variable", name.Local)
		}
	}
}
