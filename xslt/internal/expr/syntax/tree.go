// Package syntax parses XPath 1.0 and XPath 3.1 to syntax trees.
//
// Names stay as they are written, since only the compiler knows the namespaces.
// A syntax error aborts as package budget describes.
package syntax

// Grammar is a version of the language.
type Grammar uint8

// The grammars.
const (
	XPath1 Grammar = iota
	// XPath1Wildcards is XPath 1.0 with the name tests *:name, Q{uri}name and Q{uri}*.
	XPath1Wildcards
	XPath31
)

// Expr is an expression: a pointer to one of the structs of this file that embed node.
type Expr interface{ isExpr() }

type node struct{}

func (node) isExpr() {}

// LiteralKind is the type of a literal.
type LiteralKind uint8

// The kinds of literal.
const (
	String LiteralKind = iota
	Integer
	Decimal
	Double
)

type (
	// Literal is a string or a number.
	Literal struct {
		node
		Kind LiteralKind
		Text string
	}
	// Variable is $Name.
	Variable struct {
		node
		Name string
	}
	// ContextItem is ".".
	ContextItem struct{ node }
	// Root is the "/" that starts an absolute path.
	Root struct{ node }
	// Sequence is expressions in parentheses, or with commas between them.
	Sequence struct {
		node
		Items []Expr
	}
	// Binary is an operator between two expressions. "union" is given as "|".
	Binary struct {
		node
		Operator    string
		Left, Right Expr
	}
	// Unary is one or more signs before an expression.
	Unary struct {
		node
		Negative bool
		Operand  Expr
	}
	// TypeOperation has the Operator "instance", "treat", "castable" or "cast".
	TypeOperation struct {
		node
		Operator string
		Operand  Expr
		Type     SequenceType
	}
	// Path is two or more expressions with "/" between them.
	Path struct {
		node
		Steps []Expr
	}
	// AnyDepth is the step descendant-or-self::node() that "//" stands for.
	AnyDepth struct{ node }
	// Step is an axis step. Axis is "" where the default axis is meant.
	Step struct {
		node
		Axis string
		// Test has the Kind "name" for a name test.
		Test       ItemType
		Predicates []Expr
	}
	// Filter is an expression other than a step, with predicates after it.
	Filter struct {
		node
		Base       Expr
		Predicates []Expr
	}
	// Call is a static function call. A nil argument is the placeholder "?".
	Call struct {
		node
		Name string
		Args []Expr
	}
	// DynamicCall is a call of a function item. A nil argument is the placeholder "?".
	DynamicCall struct {
		node
		Function Expr
		Args     []Expr
	}
	// FunctionReference is Name#Arity.
	FunctionReference struct {
		node
		Name  string
		Arity int
	}
	// InlineFunction is function(Params) as Result { Body }. Result may be nil.
	InlineFunction struct {
		node
		Params []Param
		Result *SequenceType
		Body   Expr
	}
	// Binding has the Keyword "for", "let", "some" or "every". It binds one
	// variable, so an expression with several clauses is several Bindings.
	Binding struct {
		node
		Keyword, Name string
		Value, Body   Expr
	}
	// If is a conditional.
	If struct {
		node
		Condition, Then, Else Expr
	}
	// Map is a map constructor.
	Map struct {
		node
		Keys, Values []Expr
	}
	// Array is an array constructor. A Curly one has one expression in Members,
	// and each item of that expression becomes a member.
	Array struct {
		node
		Members []Expr
		Curly   bool
	}
	// Lookup is Base?Key. A nil Key is the wildcard.
	Lookup struct {
		node
		Base, Key Expr
	}
)

// Param is a parameter of a function. Type may be nil. Only a parameter in a
// Signature can have a Default.
type Param struct {
	Name    string
	Type    *SequenceType
	Default Expr
}

// Signature declares a function of a library.
type Signature struct {
	Name   string
	Params []Param
	// Variadic says that the last parameter can be repeated.
	Variadic bool
	Result   SequenceType
}

// SequenceType is an item type with an Occurrence of '?', '*', '+' or 0.
type SequenceType struct {
	Item       ItemType
	Occurrence byte
}

// ItemType is an item type or a node test.
type ItemType struct {
	// Kind is the keyword before the parentheses, or "name" for a name alone.
	Kind string
	// Name is the name that stands alone or in the parentheses, or "".
	Name string
	// Annotation is the type name in element(Name, Annotation) or attribute(Name, Annotation).
	Annotation string
	// Parts are the types in the parentheses of a document, map, array or
	// function test. Those of a function test end with the type of the result.
	Parts []SequenceType
}
