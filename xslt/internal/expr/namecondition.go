package expr

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
)

var (
	nameFunctions = []string{"name", "local-name", "namespace-uri"}
	// stringFunctions read nothing but their arguments.
	stringFunctions = []string{
		"not", "contains", "starts-with", "ends-with", "matches", "concat", "translate",
		"substring", "substring-before", "substring-after", "lower-case", "upper-case",
	}
)

// nameCondition compiles what the predicates of the last step of a pattern ask of a node's name
// alone, as in *[ends-with(name(), 'Amount') and @currency]. It returns nil if they ask nothing.
//
// XSLT 1.0 has no such conditions, because there an error in an earlier predicate must be reported.
func (k *compiler) nameCondition(pattern syntax.Expr) BoolFunc {
	if path, ok := pattern.(*syntax.Path); ok {
		pattern = path.Steps[len(path.Steps)-1]
	}
	last, isStep := pattern.(*syntax.Step)
	if !isStep || k.isXPath1() {
		return nil
	}
	var conditions []predicate
	for _, tree := range last.Predicates {
		for _, operand := range operandsOf("and", tree) {
			if !k.readsOnlyName(operand) {
				continue
			}
			if condition := newPredicate(k.compile(operand)); !condition.counts {
				conditions = append(conditions, condition)
			}
		}
	}
	if conditions == nil {
		return nil
	}
	return ignoringErrors(func(c *Context, n dom.Node) bool { return holdAll(c, n, conditions) })
}

// ancestorKeys returns the Ancestors of a pattern. XSLT 1.0 has none, for the same reason as it has no nameCondition.
func (k *compiler) ancestorKeys(pattern syntax.Expr) (keys []uint64) {
	path, ok := pattern.(*syntax.Path)
	if !ok || k.isXPath1() {
		return nil
	}
	for i := len(path.Steps) - 1; i > 0 && k.isOneStepDown(path.Steps[i]); i-- {
		parent, isStep := path.Steps[i-1].(*syntax.Step)
		if !isStep || parent.Test.Kind != "name" {
			break
		}
		name := k.nameTest(parent.Test.Name, dom.Element).Name
		if name == nil {
			break
		}
		keys = append(keys, name.Key)
	}
	return keys
}

// readsOnlyName reports whether an expression is sure to have one value for all nodes of one name.
func (k *compiler) readsOnlyName(tree syntax.Expr) bool {
	all := func(trees ...syntax.Expr) bool {
		return !slices.ContainsFunc(trees, func(tree syntax.Expr) bool { return !k.readsOnlyName(tree) })
	}
	switch t := tree.(type) {
	case *syntax.Literal:
		return true
	case *syntax.Sequence:
		return all(t.Items...)
	case *syntax.Binary:
		return t.Operator != "!" && all(t.Left, t.Right)
	case *syntax.Call:
		name := resolve(t.Name, k, FunctionSpace)
		switch {
		case name.Space != FunctionSpace:
			return false
		case slices.Contains(nameFunctions, name.Local):
			return len(t.Args) == 0 || isContextItem(t.Args[0])
		}
		return slices.Contains(stringFunctions, name.Local) && all(t.Args...)
	}
	return false
}

func isContextItem(tree syntax.Expr) bool {
	_, is := tree.(*syntax.ContextItem)
	return is
}
