package expr

import (
	"math"
	"strings"
	"sync"

	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// The namespaces of the standard functions.
const (
	FunctionSpace = "http://www.w3.org/2005/xpath-functions"
	MathSpace     = FunctionSpace + "/math"
	MapSpace      = FunctionSpace + "/map"
	ArraySpace    = FunctionSpace + "/array"
)

// Definition is a function that XPath 3.1 expressions can call.
type Definition struct {
	Name   *dom.Name
	Params []SequenceType
	// Result is trusted, not checked.
	Result SequenceType
	// Compile returns the expression for one call, whose arguments are converted already.
	Compile func(s *Static, args []*Expr) *Expr
	// Pure says that the result depends on neither the focus nor any other state that changes during a run.
	Pure bool

	variadic bool          // the last parameter can be repeated
	defaults []syntax.Expr // of the last parameters
}

// Takes reports whether the function can be called with so many arguments.
func (d *Definition) Takes(arity int) bool {
	return arity >= len(d.Params)-len(d.defaults) && (arity <= len(d.Params) || d.variadic)
}

func (d *Definition) param(i int) SequenceType { return d.Params[min(i, len(d.Params)-1)] }

// standardScope binds the prefixes that signatures use.
var standardScope = Namespaces{"fn": FunctionSpace, "math": MathSpace, "map": MapSpace, "array": ArraySpace, "xs": xsd.Space}

// MustType compiles a sequence type whose prefixes are the usual ones.
func MustType(source string) SequenceType {
	return (&Static{Scope: standardScope, Dialect: XPath31}).SequenceType(source)
}

// NewDefinition returns the function that has a signature such as
// "fn:root($node as node()? := .) as node()?". A default is compiled at each call that leaves it out.
func NewDefinition(signature string, compile func(s *Static, args []*Expr) *Expr) *Definition {
	parsed, s := syntax.ParseSignature(signature), &Static{Scope: standardScope, Dialect: XPath31}
	d := &Definition{Name: Resolve(parsed.Name, s), Result: s.sequenceType(&parsed.Result), Compile: compile, variadic: parsed.Variadic}
	for _, param := range parsed.Params {
		d.Params = append(d.Params, s.sequenceType(param.Type))
		if param.Default != nil {
			d.defaults = append(d.defaults, param.Default)
		}
	}
	return d
}

type expandedName struct{ space, local string }

// library holds the standard functions. It is complete before main starts. A
// signature is parsed when it is first needed, as most programs need none.
var library = map[expandedName][]func() *Definition{}

// DefineCompiled adds a function to the library, from an init function. The
// function may depend on its arguments, on the static context and on what stays
// the same during a run.
func DefineCompiled(signature string, compile func(s *Static, args []*Expr) *Expr) {
	prefix, local := dom.SplitName(signature[:strings.IndexByte(signature, '(')])
	name := expandedName{standardScope[prefix], local}
	library[name] = append(library[name], sync.OnceValue(func() *Definition {
		d := NewDefinition(signature, compile)
		d.Pure = true
		return d
	}))
}

// Body computes the result of a function.
type Body func(a Args) Value

// Define is DefineCompiled for a function that needs only the values of its arguments.
func Define(signature string, body Body) {
	DefineCompiled(signature, func(s *Static, args []*Expr) *Expr { return Apply(s, args, body) })
}

// Definitions returns the functions of the library.
func Definitions() (all []*Definition) {
	for _, overloads := range library {
		for _, definition := range overloads {
			all = append(all, definition())
		}
	}
	return all
}

// Apply returns the expression that evaluates args, and gives their values to body.
func Apply(s *Static, args []*Expr, body Body) *Expr {
	values := valueFuncs(args)
	return OfValue(func(c *Context, n dom.Node) Value {
		c.Tick()
		from := c.pushArguments(values, n)
		result := body(Args{c, s, c.arguments[from:]})
		c.arguments = c.arguments[:from]
		return result
	})
}

func valueFuncs(exprs []*Expr) []ValueFunc {
	values := make([]ValueFunc, len(exprs))
	for i, e := range exprs {
		values[i] = e.Value()
	}
	return values
}

// pushArguments evaluates arguments, and returns the index in c.arguments of the first.
func (c *Context) pushArguments(values []ValueFunc, n dom.Node) int {
	from := len(c.arguments)
	for _, value := range values {
		v := value(c, n)
		c.arguments = append(c.arguments, v)
	}
	return from
}

// Args is one call of a Body. The arguments have the types of the signature.
type Args struct {
	*Context
	Static *Static
	values []Value
}

// Len returns the number of arguments.
func (a Args) Len() int { return len(a.values) }

// Value returns an argument, which is valid until the Body returns.
func (a Args) Value(i int) *Value { return &a.values[i] }

// IsEmpty reports whether an argument is the empty sequence.
func (a Args) IsEmpty(i int) bool { return a.values[i].Len() == 0 }

// Items returns the items of an argument, which the caller must not change.
func (a Args) Items(i int) []Item { return a.values[i].Items(a.Context) }

// Item returns the item of an argument, or none.
func (a Args) Item(i int) Item { return a.values[i].First() }

// Atomic returns the atomic value of an argument, or the zero Atomic.
func (a Args) Atomic(i int) xsd.Atomic { return a.Item(i).Atomic }

// Node returns the node of an argument, or none.
func (a Args) Node(i int) dom.Node { return a.Item(i).Node() }

// String returns the string of an argument, which is "" for the empty sequence.
func (a Args) String(i int) string { return a.values[i].ToString(a.Context) }

// Double returns the number of an argument, which is NaN for the empty sequence.
func (a Args) Double(i int) float64 { return a.itemNumber(a.Item(i)) }

// Bool returns the boolean of an argument, which is false for the empty sequence.
func (a Args) Bool(i int) bool { return a.values[i].ToBool() }

// Int returns the integer of an argument, or the nearest that an int holds.
func (a Args) Int(i int) int {
	integer := a.Atomic(i)
	if n, fits := integer.Int64(); fits {
		return int(n)
	}
	if integer.Sign() < 0 {
		return math.MinInt
	}
	return math.MaxInt
}

// Collation returns the collation that an argument names, or the default one if
// the argument is absent or empty.
func (a Args) Collation(i int) *collation.Collation {
	if i >= a.Len() || a.IsEmpty(i) {
		return a.Static.Collation
	}
	found, known := collation.Lookup(dom.ResolveURI(a.String(i), a.Static.BaseURI))
	if !known {
		errcode.Raise("FOCH0002", "unknown collation %q", dom.Excerpt(a.String(i)))
	}
	return found
}
