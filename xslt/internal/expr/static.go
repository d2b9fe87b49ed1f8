package expr

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
	"github.com/wompmq/womp/xslt/internal/numeral"
)

// Scope gives the names in an expression their meaning.
type Scope interface {
	// Namespace returns the namespace of a prefix, or "".
	Namespace(prefix string) string
	// Variable returns a new reference to a variable, or aborts.
	Variable(name *dom.Name) *Expr
	// Function returns a function that is not one of XPath 1.0's own, or aborts.
	// XPath 3.1 asks Static.Functions instead.
	Function(name *dom.Name) *Function
}

// Namespaces is a Scope that binds prefixes, and has no variables and no functions.
type Namespaces map[string]string

// Namespace implements Scope. The prefix "xml" is always bound.
func (s Namespaces) Namespace(prefix string) string {
	if prefix == "xml" {
		return dom.XMLSpace
	}
	return s[prefix]
}

// Variable implements Scope.
func (Namespaces) Variable(name *dom.Name) *Expr {
	budget.Fail("unknown variable $%s", dom.Excerpt(name.Qualified))
	return nil
}

// Function implements Scope.
func (Namespaces) Function(name *dom.Name) *Function {
	budget.Fail("unknown function %q%s", dom.Excerpt(name.Qualified), Suggest(name.Qualified, CoreNames()))
	return nil
}

// Dialect is a version of XPath.
type Dialect uint8

// The dialects.
const (
	XPath1 Dialect = iota
	// XPath1Wildcards is XPath 1.0 with the name tests *:name, Q{uri}name and Q{uri}*.
	XPath1Wildcards
	XPath31
	// XPath31Compatible is XPath 3.1 in XPath 1.0 compatibility mode.
	XPath31Compatible
)

// Static is the static context of expressions. It must not change once it is in use.
type Static struct {
	Scope
	Dialect Dialect
	// ElementSpace is the namespace of the element and type names that have no prefix.
	ElementSpace string
	BaseURI      string
	// Collation is the default collation, and CollationURI its name. Both are zero for the codepoint collation.
	Collation    *collation.Collation
	CollationURI string
	// DecimalFormat, if set, returns a decimal format, or nil. The default format has the name nil.
	DecimalFormat func(name *dom.Name) *numeral.DecimalFormat
	// Functions, if set, returns a function of the host, or nil. function-lookup()
	// calls it, and compiles a call of the result, during a run.
	Functions func(name *dom.Name, arity int) *Definition
	// Missing, if set, can give an expression for the call of an unknown function, in place of an error.
	Missing func(name *dom.Name, arity int) *Expr
}

func (s *Static) isXPath1() bool { return s.Dialect < XPath31 }

func (s *Static) grammar() syntax.Grammar {
	return [...]syntax.Grammar{syntax.XPath1, syntax.XPath1Wildcards, syntax.XPath31, syntax.XPath31}[s.Dialect]
}

// Compile compiles an expression.
func (s *Static) Compile(source string) *Expr {
	return s.newCompiler().compile(syntax.Parse(source, s.grammar()))
}

// CompileEnclosed compiles the XPath 3.1 expression that source starts with,
// which may be empty. It returns the length up to and with the closing "}".
func (s *Static) CompileEnclosed(source string) (e *Expr, length int) {
	tree, length := syntax.ParseEnclosed(source)
	return s.newCompiler().compile(tree), length
}

// Resolve expands a qualified name, or one written as Q{uri}local. Without a prefix it is in no namespace.
func Resolve(qualified string, scope Scope) *dom.Name { return resolve(qualified, scope, "") }

func resolve(qualified string, scope Scope, defaultSpace string) *dom.Name {
	if space, local, braced := cutBraced(qualified); braced && dom.IsNCName(local) {
		if space == dom.XMLNSSpace {
			errcode.Raise("XQST0070", "no name can be in the namespace %s", space)
		}
		return dom.NewName(space, local)
	}
	if !dom.IsQName(qualified) {
		budget.Fail("%q is not a valid name", dom.Excerpt(qualified))
	}
	if prefix, _ := dom.SplitName(qualified); prefix != "" {
		return dom.NewName(namespaceOf(prefix, scope), qualified)
	}
	return dom.NewName(defaultSpace, qualified)
}

// cutBraced parts Q{space}local.
func cutBraced(name string) (space, local string, braced bool) {
	rest, opened := strings.CutPrefix(name, "Q{")
	space, local, closed := strings.Cut(rest, "}")
	if !opened || !closed || strings.Contains(space, "{") {
		return "", "", false
	}
	return strings.Join(slices.Collect(dom.Words(space)), " "), local, true
}

func namespaceOf(prefix string, scope Scope) string {
	space := scope.Namespace(prefix)
	if space == "" || prefix == "" {
		budget.Fail("the prefix %q is not declared", dom.Excerpt(prefix))
	}
	return space
}

// NameTest compiles a name or a wildcard as a test of elements.
func (s *Static) NameTest(text string) dom.Test { return s.nameTest(text, dom.Element) }

func (s *Static) nameTest(text string, kind dom.Kind) dom.Test {
	test := dom.Test{Kinds: kind}
	space, local, braced := cutBraced(text)
	switch {
	case text == "*":
	case braced && local == "*":
		test.Space, test.NoSpace = space, space == ""
	case strings.HasSuffix(text, ":*"):
		test.Space = namespaceOf(text[:len(text)-2], s)
	case s.Dialect != XPath1 && strings.HasPrefix(text, "*:") && dom.IsNCName(text[2:]):
		test.Local = text[2:]
	case kind == dom.Element:
		test.Name = resolve(text, s, s.ElementSpace)
	default:
		test.Name = Resolve(text, s)
	}
	return test
}
