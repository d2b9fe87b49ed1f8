package expr

import (
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// equality is a predicate on elements of one name that compares an operand from inside the element with a
// literal or a variable, as in line[normalize-space(category) = 'S']. A valueIndex can answer it.
type equality struct {
	key     equalityKey
	test    dom.Test
	operand ValueFunc
	wanted  *Expr
}

// equalityKey is the same for all equalities with the same name and operand, in whatever expression they stand.
type equalityKey = unique.Handle[string]

// operandFunctions are the functions, by namespace, that the operand of an equality may call.
var operandFunctions = map[string][]string{
	FunctionSpace: {"normalize-space", "upper-case", "lower-case", "string"},
	xsd.Space:     {"decimal", "integer"},
}

// indexEqualities lets an index answer those plain predicates of a step that are equalities. The step must test for an element's name.
func (k *compiler) indexEqualities(s *step, trees []syntax.Expr) {
	for i := range s.plain {
		e := k.equality(s.test, trees[i])
		if e == nil {
			continue
		}
		s.plain[i].holds = e.indexed(s.plain[i].holds)
		if i == 0 && e.wanted.constant != nil {
			s.equality = e
		}
	}
}

// equality compiles a predicate on the elements that pass a test, or returns nil if it is not an equality.
func (k *compiler) equality(test dom.Test, predicate syntax.Expr) *equality {
	comparison, ok := predicate.(*syntax.Binary)
	if !ok || comparison.Operator != "=" || k.Dialect != XPath31 || k.Collation != nil {
		return nil
	}
	switch comparison.Right.(type) {
	case *syntax.Literal, *syntax.Variable:
	default:
		return nil
	}
	operand, ok := k.canonical(comparison.Left)
	if !ok {
		return nil
	}
	return &equality{unique.Make(canonicalName(test.Name) + operand), test, k.compileInFocus(comparison.Left, true).Value(), k.compile(comparison.Right)}
}

func canonicalName(name *dom.Name) string { return strconv.Quote(name.Space) + name.Local }

// canonical writes an expression so that its meaning depends on no static context. It takes
// only ".", steps down by name, operandFunctions and paths of these, which all stay inside the context node.
func (k *compiler) canonical(tree syntax.Expr) (text string, ok bool) {
	var operands []syntax.Expr
	switch t := tree.(type) {
	case *syntax.ContextItem:
		text, ok = ".", true
	case *syntax.Step:
		axis := axes[axisName(t)]
		if t.Test.Kind != "name" || len(t.Predicates) > 0 || axis != childAxis && axis != attributeAxis {
			return "", false
		}
		if name := k.nameTest(t.Test.Name, axis.principal).Name; name != nil {
			text, ok = axisName(t)+canonicalName(name), true
		}
	case *syntax.Path:
		text, operands, ok = "/", t.Steps, true
	case *syntax.Call:
		name := resolve(t.Name, k, FunctionSpace)
		text, operands, ok = name.Local, t.Args, slices.Contains(operandFunctions[name.Space], name.Local)
	}
	parts := make([]string, len(operands))
	for i := 0; ok && i < len(operands); i++ {
		parts[i], ok = k.canonical(operands[i])
	}
	return text + "(" + strings.Join(parts, ",") + ")", ok
}
