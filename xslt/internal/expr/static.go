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
	"github.com/wompmq/womp/xslt/internal/xsd"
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

// Compile compiles an XPath 1.0 expression.
func Compile(source string, scope Scope) *Expr { return (&Static{Scope: scope}).Compile(source) }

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

// NameTest compiles a name test of XPath 1.0 as a test of elements.
func NameTest(text string, scope Scope) dom.Test { return (&Static{Scope: scope}).NameTest(text) }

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

// SequenceType compiles a sequence type.
func (s *Static) SequenceType(source string) SequenceType {
	t := syntax.ParseSequenceType(source)
	return s.sequenceType(&t)
}

// sequenceType compiles a declared type, which is item()* if there is none.
func (s *Static) sequenceType(t *syntax.SequenceType) SequenceType {
	switch {
	case t == nil:
		return SequenceType{}
	case t.Item.Kind == "empty-sequence":
		return emptyType
	}
	return SequenceType{s.itemType(&t.Item), t.Occurrence == 0 || t.Occurrence == '+', t.Occurrence == 0 || t.Occurrence == '?'}
}

func (s *Static) itemType(t *syntax.ItemType) ItemType {
	var parts []SequenceType
	for i := range t.Parts {
		parts = append(parts, s.sequenceType(&t.Parts[i]))
	}
	switch t.Kind {
	case "item":
		return ItemType{}
	case "name":
		return atomicType(s.atomicTypeNamed(t.Name))
	case "function":
		return ItemType{Kind: FunctionItems, Parts: parts}
	case "array":
		return ItemType{Kind: ArrayItems, Parts: parts}
	case "map":
		if parts == nil {
			return ItemType{Kind: MapItems}
		}
		return ItemType{Kind: MapItems, Atomic: parts[0].Atomic, Parts: parts[1:]}
	}
	result := ItemType{Kind: NodeItems, Node: s.kindTest(t)}
	if parts != nil {
		result.DocumentElement = &parts[0].Node
	}
	return result
}

func (s *Static) atomicTypeNamed(qualified string) xsd.Type {
	name := resolve(qualified, s, s.ElementSpace)
	t, known := xsd.TypeNamed(name.Local)
	if !known || name.Space != xsd.Space {
		errcode.Raise("XPST0051", "%s is not an atomic type", dom.Excerpt(qualified))
	}
	return t
}

var kindTests = map[string]dom.Kind{
	"node": dom.AnyKind, "text": dom.Text, "comment": dom.Comment, "processing-instruction": dom.Instruction,
	"element": dom.Element, "attribute": dom.Attribute, "document-node": dom.Root, "namespace-node": dom.Namespace,
}

func (s *Static) kindTest(t *syntax.ItemType) dom.Test {
	test := dom.Test{Kinds: kindTests[t.Kind]}
	switch {
	case test.Kinds == 0:
		errcode.Raise("XPST0008", "%s(%s) needs a schema, and this processor is not schema-aware", t.Kind, dom.Excerpt(t.Name))
	case t.Name == "":
	case test.Kinds == dom.Instruction:
		test.Name = s.instructionTarget(t.Name[1 : len(t.Name)-1])
	default:
		test = s.nameTest(t.Name, test.Kinds)
	}
	if t.Annotation != "" && !s.annotates(t.Annotation, test.Kinds) {
		test.Kinds = 0
	}
	return test
}

func (s *Static) instructionTarget(target string) *dom.Name {
	if s.isXPath1() {
		return dom.NewName("", target)
	}
	if !dom.IsNCName(dom.Trim(target)) {
		errcode.Raise("XPTY0004", "%q cannot be the target of a processing instruction", dom.Excerpt(target))
	}
	return dom.NewName("", dom.Trim(target))
}

// annotates reports whether the nodes of a kind, which no schema has validated, have the named type.
func (s *Static) annotates(qualified string, kind dom.Kind) bool {
	name := resolve(qualified, s, s.ElementSpace)
	kinds, general := map[string]dom.Kind{
		"anyType": dom.Element | dom.Attribute, "untyped": dom.Element,
		"anySimpleType": dom.Attribute, "anyAtomicType": dom.Attribute, "untypedAtomic": dom.Attribute,
	}[name.Local]
	_, atomic := xsd.TypeNamed(name.Local)
	_, list := listTypes[name.Local]
	if name.Space != xsd.Space || !general && !atomic && !list {
		errcode.Raise("XPST0008", "unknown type %s", dom.Excerpt(qualified))
	}
	return kinds&kind != 0
}
