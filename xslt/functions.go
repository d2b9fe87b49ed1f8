package xslt

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/exslt"
	_ "github.com/wompmq/womp/xslt/internal/fn" // defines most of XPath's functions
	"github.com/wompmq/womp/xslt/internal/xsd"
)

const (
	functionSpace = "http://exslt.org/functions"
	dynamicSpace  = "http://exslt.org/dynamic"
)

type callCompiler func(*site, []*expr.Expr) *expr.Expr

// siteFunction is a function of XSLT 1.0, or an extension, whose meaning depends on where it is called.
type siteFunction struct {
	min, max int
	compile  callCompiler
}

// typedFunction is a function that XSLT 3.0 adds to XPath's library.
type typedFunction struct {
	signature string
	compile   callCompiler
}

var (
	siteFunctions map[name]siteFunction
	// typedFunctions has each function's forms, by its local name.
	typedFunctions = map[string][]typedFunction{}
)

// staticFunctions are the typed functions that a static expression may call.
var staticFunctions = []string{
	"available-system-properties", "element-available", "function-available", "system-property", "type-available",
	"collection", "doc", "doc-available", "uri-collection",
}

func addFunction(signature string, compile callCompiler) {
	local, _, _ := strings.Cut(strings.TrimPrefix(signature, "fn:"), "(")
	typedFunctions[local] = append(typedFunctions[local], typedFunction{signature, compile})
}

func init() {
	siteFunctions = map[name]siteFunction{
		{"", "current"}:             {0, 0, (*site).currentFunction},
		{"", "key"}:                 {2, 2, (*site).keyFunction},
		{"", "document"}:            {1, 2, (*site).documentFunction},
		{"", "format-number"}:       {2, 3, (*site).formatNumber},
		{"", "generate-id"}:         {0, 1, func(_ *site, args []*expr.Expr) *expr.Expr { return expr.GenerateID.Compile(args) }},
		{"", "unparsed-entity-uri"}: {1, 1, unparsedEntity(func(e dom.UnparsedEntity) expr.Value { return expr.StringValue(e.File) })},
		{"", "system-property"}:     {1, 1, (*site).systemProperty},
		{"", "element-available"}:   {1, 1, (*site).elementAvailable},
		{"", "function-available"}:  {1, 1, (*site).functionAvailable},

		{dynamicSpace, "evaluate"}:     {1, 1, (*site).evaluate},
		{exslt.XalanSpace, "evaluate"}: {1, 1, (*site).evaluate},
	}

	addFunction("fn:current() as item()", (*site).currentFunction)
	addFunction("fn:current-group() as item()*", (*site).currentGroup)
	addFunction("fn:current-grouping-key() as xs:anyAtomicType*", (*site).currentGroupingKey)
	addFunction("fn:current-merge-group() as item()*", (*site).currentMergeGroup)
	addFunction("fn:current-merge-group($source as xs:string) as item()*", (*site).currentMergeGroup)
	addFunction("fn:current-merge-key() as xs:anyAtomicType*", (*site).currentMergeKey)
	addFunction("fn:accumulator-before($name as xs:string) as item()*", accumulatorFunction(false))
	addFunction("fn:accumulator-after($name as xs:string) as item()*", accumulatorFunction(true))
	addFunction("fn:regex-group($n as xs:integer) as xs:string", (*site).regexGroup)
	addFunction("fn:current-output-uri() as xs:anyURI?", func(*site, []*expr.Expr) *expr.Expr { return expr.OfConstant(expr.Empty) })
	addFunction("fn:key($name as xs:string, $value as item()*) as node()*", (*site).keyFunction)
	addFunction("fn:key($name as xs:string, $value as item()*, $top as node()) as node()*", (*site).keyFunction)
	addFunction("fn:copy-of($input as item()* := .) as item()*", eachItem(func(t *run, item expr.Item) expr.Item { return t.copyOf(item, true, "") }))
	addFunction("fn:snapshot($input as item()* := .) as item()*", eachItem((*run).snapshot))

	addFunction("fn:document($uris as item()*) as node()*", (*site).documentFunction)
	addFunction("fn:document($uris as item()*, $base as node()) as node()*", (*site).documentFunction)
	addFunction("fn:doc($uri as xs:string?) as document-node()?", (*site).docFunction)
	addFunction("fn:doc-available($uri as xs:string?) as xs:boolean", (*site).docAvailable)
	addFunction("fn:collection($uri as xs:string? := ()) as item()*", (*site).noCollection)
	addFunction("fn:uri-collection($uri as xs:string? := ()) as xs:anyURI*", (*site).noCollection)
	entityURI := unparsedEntity(func(e dom.UnparsedEntity) expr.Value { return expr.AtomicValue(xsd.NewAnyURI(e.URI)) })
	entityID := unparsedEntity(func(e dom.UnparsedEntity) expr.Value { return expr.StringValue(e.PublicID) })
	addFunction("fn:unparsed-entity-uri($name as xs:string, $doc as node() := .) as xs:anyURI", entityURI)
	addFunction("fn:unparsed-entity-public-id($name as xs:string, $doc as node() := .) as xs:string", entityID)

	addFunction("fn:system-property($name as xs:string) as xs:string", (*site).systemProperty)
	addFunction("fn:available-system-properties() as xs:QName*", (*site).availableSystemProperties)
	addFunction("fn:element-available($name as xs:string) as xs:boolean", (*site).elementAvailable)
	addFunction("fn:function-available($name as xs:string) as xs:boolean", (*site).functionAvailable)
	addFunction("fn:function-available($name as xs:string, $arity as xs:integer) as xs:boolean", (*site).functionAvailable)
	addFunction("fn:type-available($name as xs:string) as xs:boolean", (*site).typeAvailable)
}

// untypedFunction returns a function of XSLT 1.0 or an extension, or nil.
func (s *site) untypedFunction(n name) *expr.Function {
	if own := s.exsltFunctions[n]; own != nil && !s.isStatic {
		return own
	}
	if f, found := siteFunctions[n]; found {
		return &expr.Function{Min: f.min, Max: f.max, Compile: func(args []*expr.Expr) *expr.Expr { return f.compile(s, args) }}
	}
	return exslt.Lookup(n.space, n.local)
}

// Function implements expr.Scope, for XSLT 1.0. A missing function is an error only
// if it is called, provided that it is an extension or that function-available() asks for it.
func (s *site) Function(qualified *dom.Name) *expr.Function {
	n := nameOf(qualified)
	if f := s.untypedFunction(n); f != nil {
		return f
	}
	known := exslt.Names(n.space)
	for _, each := range slices.Concat(slices.Collect(maps.Keys(siteFunctions)), slices.Collect(maps.Keys(s.exsltFunctions))) {
		if each.space == n.space {
			known = append(known, each.local)
		}
	}
	if n.space == "" {
		known = append(known, expr.CoreNames()...)
	}
	err := fmt.Errorf("unknown function %q%s", dom.Excerpt(qualified.Qualified), expr.Suggest(n.local, known))
	if n.space == "" && !s.lenient && !s.isAskedFor(n.local) {
		budget.Abort(err)
	}
	return &expr.Function{Max: -1, Compile: func([]*expr.Expr) *expr.Expr { return failing(err) }}
}

// definition returns a function that the stylesheet or XSLT 3.0 adds to XPath's, or nil.
func (s *site) definition(qualified *dom.Name, arity int) *expr.Definition {
	n := nameOf(qualified)
	if n.space == expr.FunctionSpace {
		if s.isStatic && !slices.Contains(staticFunctions, n.local) {
			return nil
		}
		for _, f := range typedFunctions[n.local] {
			d := expr.NewDefinition(f.signature, func(_ *expr.Static, args []*expr.Expr) *expr.Expr { return f.compile(s, args) })
			if d.Takes(arity) {
				return d
			}
		}
		return nil
	}
	var extension *expr.Definition
	if f := s.untypedFunction(n); f != nil && n.space != "" {
		extension = expr.Untyped(qualified, arity, f)
	}
	if own := s.functions[signature{n, arity}]; own != nil && !s.isStatic && (extension == nil || !own.yields) {
		return &own.definition
	}
	return extension
}

// missingFunction lets an unknown function wait until it is called, where XSLT 1.0 behaviour is on.
func (s *site) missingFunction(qualified *dom.Name, arity int) *expr.Expr {
	if !s.compatible || slices.Contains(reservedSpaces, qualified.Space) && !s.isAskedFor(qualified.Qualified) {
		return nil
	}
	return failing(s.sheet.errorf("XTDE1425", "unknown function %q with %d arguments", dom.Excerpt(qualified.Qualified), arity))
}

func (s *site) currentFunction([]*expr.Expr) *expr.Expr {
	if !s.modern() {
		return expr.OfNode(func(c *expr.Context, _ dom.Node) dom.Node { return c.Current }).Using(expr.UsesCurrent)
	}
	return expr.OfItem(func(c *expr.Context, _ dom.Node) expr.Item {
		if c.Current.Exists() {
			return expr.NodeItem(c.Current)
		}
		if !c.CurrentItem.Exists() {
			s.sheet.raise("XTDE1360", "current() has no item here")
		}
		return c.CurrentItem
	}).Using(expr.UsesCurrent)
}

// eachItem compiles a function that copies each item of its argument.
func eachItem(f func(*run, expr.Item) expr.Item) callCompiler {
	return func(_ *site, args []*expr.Expr) *expr.Expr {
		input := args[0].Value()
		return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value {
			v, out := input(c, n), c.NewBuilder()
			for item := range v.All() {
				c.Tick()
				out.Add(runOf(c).noteCopy(f(runOf(c), item), item))
			}
			return out.Value()
		})
	}
}

// noCollection compiles collection() and uri-collection(). A Loader cannot list files, so they can never succeed.
func (s *site) noCollection([]*expr.Expr) *expr.Expr {
	s.sheet.raise("FODC0002", "collection() and uri-collection() are not supported: this processor has no collections")
	return nil
}

func unparsedEntity(property func(dom.UnparsedEntity) expr.Value) callCompiler {
	return func(s *site, args []*expr.Expr) *expr.Expr {
		text, node := args[0].Text(), expr.ContextNode().First()
		if len(args) == 2 {
			item := args[1].Item()
			node = func(c *expr.Context, n dom.Node) dom.Node { return item(c, n).Node() }
		}
		return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value {
			d := node(c, n).Document()
			if d.Root().Kind() != dom.Root {
				s.sheet.raise("XTDE1370", "only a tree whose root is a document node has unparsed entities")
			}
			return property(d.UnparsedEntity(text(c, n)))
		})
	}
}

// evaluate is dyn:evaluate. A string that is no expression gives an empty node-set.
func (s *site) evaluate(args []*expr.Expr) *expr.Expr {
	const compiledBytes, evaluateHeight = 256, 4
	text, scope := args[0].Text(), *s
	scope.frame = nil // it is complete, and shared
	return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value {
		t, source := runOf(c), text(c, n)
		c.Charge(len(source) * compiledBytes)
		var e *expr.Expr
		if err := budget.Catch(func() { e = scope.xpath().Compile(source) }); err != nil {
			t.warn("evaluate() cannot compile %q: %w", dom.Excerpt(source), err)
			return expr.Value{Type: expr.NodeSet}
		}
		t.Climb(e.Height + evaluateHeight)
		v := e.Value()(c, n)
		t.Height -= e.Height + evaluateHeight
		return v
	}).Using(expr.UsesPosition | expr.UsesLocals | expr.UsesCurrent)
}
