package expr

import (
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// This file defines the functions of XPath 3.1 that the compiler must see
// through, or that share their code with XPath 1.0. Package fn has the rest.

func init() {
	for signature, compile := range map[string]func(args []*Expr) *Expr{
		"fn:position() as xs:integer":                   position,
		"fn:last() as xs:integer":                       last,
		"fn:count($input as item()*) as xs:integer":     countItems,
		"fn:exists($input as item()*) as xs:boolean":    exists,
		"fn:empty($input as item()*) as xs:boolean":     func(args []*Expr) *Expr { return not([]*Expr{exists(args)}) },
		"fn:head($input as item()*) as item()?":         head,
		"fn:unordered($input as item()*) as item()*":    func(args []*Expr) *Expr { return args[0] },
		"fn:true() as xs:boolean":                       core["true"].Compile,
		"fn:false() as xs:boolean":                      core["false"].Compile,
		"fn:boolean($input as item()*) as xs:boolean":   core["boolean"].Compile,
		"fn:not($input as item()*) as xs:boolean":       not,
		"fn:string($item as item()? := .) as xs:string": core["string"].Compile,

		"fn:data($input as item()* := .) as xs:anyAtomicType*":     func(args []*Expr) *Expr { return args[0].atomized() },
		"fn:number($value as xs:anyAtomicType? := .) as xs:double": number,

		"fn:name($node as node()? := .) as xs:string":          core["name"].Compile,
		"fn:local-name($node as node()? := .) as xs:string":    core["local-name"].Compile,
		"fn:namespace-uri($node as node()? := .) as xs:anyURI": namespaceURI,
		"fn:generate-id($node as node()? := .) as xs:string":   GenerateID.Compile,

		"fn:concat($a as xs:anyAtomicType?, $b as xs:anyAtomicType?, ...) as xs:string":          Concat,
		"fn:string-length($s as xs:string? := string(.)) as xs:integer":                          stringLength,
		"fn:normalize-space($s as xs:string? := string(.)) as xs:string":                         core["normalize-space"].Compile,
		"fn:translate($s as xs:string?, $from as xs:string, $to as xs:string) as xs:string":      translate,
		"fn:substring($s as xs:string?, $start as xs:double) as xs:string":                       substring,
		"fn:substring($s as xs:string?, $start as xs:double, $length as xs:double) as xs:string": substring,
	} {
		DefineCompiled(signature, func(_ *Static, args []*Expr) *Expr { return compile(args) })
	}
}

func position([]*Expr) *Expr {
	e := OfItem(func(c *Context, n dom.Node) Item { c.ContextItem(n); return integerItem(c.Position) })
	e.isPosition = true
	return e.Using(UsesPosition)
}

func last([]*Expr) *Expr {
	e := OfItem(func(c *Context, n dom.Node) Item { c.ContextItem(n); return integerItem(c.Size) })
	e.isLast = true
	return e.Using(UsesPosition)
}

// length compiles the number of items of e.
func (e *Expr) length() func(*Context, dom.Node) int {
	value := e.Value()
	return func(c *Context, n dom.Node) int {
		mark := c.Mark()
		v := value(c, n)
		c.Release(mark)
		return v.Len()
	}
}

func countItems(args []*Expr) *Expr {
	length := args[0].length()
	return OfItem(func(c *Context, n dom.Node) Item { return integerItem(length(c, n)) })
}

func exists(args []*Expr) *Expr {
	if args[0].Yields().Kind == NodeItems {
		return OfBool(args[0].Bool())
	}
	length := args[0].length()
	return OfBool(func(c *Context, n dom.Node) bool { return length(c, n) > 0 })
}

func head(args []*Expr) *Expr {
	e := OfItem(args[0].Item())
	if args[0].Type == NodeSet {
		e = OfNode(args[0].First())
	}
	e.selectsOnly = true
	return e.Yielding(SequenceType{ItemType: args[0].Yields().ItemType, AtMostOne: true})
}

func number(args []*Expr) *Expr {
	item := args[0].Item()
	return OfNumber(func(c *Context, n dom.Node) float64 { return c.itemNumber(item(c, n)) })
}

func namespaceURI(args []*Expr) *Expr {
	text := core["namespace-uri"].Compile(args).Text()
	return OfItem(func(c *Context, n dom.Node) Item { return Item{xsd.NewAnyURI(text(c, n))} })
}

func stringLength(args []*Expr) *Expr {
	text := args[0].Text()
	return OfItem(func(c *Context, n dom.Node) Item { c.Tick(); return integerItem(utf8.RuneCountInString(text(c, n))) })
}
