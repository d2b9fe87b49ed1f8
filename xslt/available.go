package xslt

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

const vendor, vendorURL = "WOMP", "https://github.com/wompmq/womp"

// The system properties in XSLT's namespace. The version is written as Xalan and libxslt write it.
var (
	xslt1Properties = map[string]string{"version": "1.0", "vendor": vendor, "vendor-url": vendorURL}
	xslt3Properties = map[string]string{
		"version": "3.0", "vendor": vendor, "vendor-url": vendorURL, "product-name": vendor, "product-version": "1",
		"xpath-version": "3.1", "xsd-version": "1.1", "is-schema-aware": "no", "supports-serialization": "yes",
		"supports-backwards-compatibility": "yes", "supports-namespace-axis": "yes", "supports-streaming": "no",
		"supports-dynamic-evaluation": "no", "supports-higher-order-functions": "yes",
	}
)

func (s *site) systemProperty(args []*expr.Expr) *expr.Expr {
	properties := xslt1Properties
	if s.modern() {
		properties = xslt3Properties
	}
	return expr.OfString(named(s, args[0], "XTDE1390", func(n name) string {
		if n.space != xslSpace {
			return ""
		}
		return properties[n.local]
	}))
}

func (*site) availableSystemProperties([]*expr.Expr) *expr.Expr {
	var names []expr.Item
	for _, local := range slices.Sorted(maps.Keys(xslt3Properties)) {
		names = append(names, expr.Item{Atomic: xsd.NewQName(dom.NewName(xslSpace, "xsl:"+local))})
	}
	return expr.OfConstant(expr.SequenceValue(names))
}

// instructionParts are the other elements that element-available() owns to in XSLT 1.0, as in Xalan and libxslt.
var instructionParts = []string{"variable", "param", "with-param", "sort", "when", "otherwise"}

func (s *site) elementAvailable(args []*expr.Expr) *expr.Expr {
	text := args[0].Text()
	return expr.OfBool(func(c *expr.Context, n dom.Node) bool {
		element := nameOf(s.expand(text(c, n), s.node.Lookup(""), "XTDE1440"))
		if element.space == xslSpace {
			return s.hasElement(element.local) && (s.modern() || instructions[element.local] != nil || slices.Contains(instructionParts, element.local))
		}
		return element == name{functionSpace, "result"} || element == name{functionSpace, "function"}
	})
}

func (s *site) functionAvailable(args []*expr.Expr) *expr.Expr {
	if !s.modern() {
		return expr.OfBool(named(s, args[0], "XTDE1400", func(n name) bool {
			return n.space == "" && expr.IsCore(n.local) || s.untypedFunction(n) != nil
		}))
	}
	// Only concat() takes more arguments than this, unless the stylesheet declares the function.
	const mostArguments = 10
	text, static := args[0].Text(), s.xpath()
	var arity expr.NumberFunc
	if len(args) == 2 {
		arity = args[1].Number()
	}
	return expr.OfBool(func(c *expr.Context, n dom.Node) bool {
		function := s.expand(text(c, n), expr.FunctionSpace, "XTDE1400")
		if arity != nil {
			wanted := arity(c, n)
			return wanted >= 0 && static.Definition(function, int(min(wanted, 1<<16))) != nil
		}
		for each := range s.functions {
			if each.name == nameOf(function) && !s.isStatic {
				return true
			}
		}
		for each := range mostArguments {
			if static.Definition(function, each) != nil {
				return true
			}
		}
		return false
	})
}

// otherTypes are the types of XML Schema that are not atomic.
var otherTypes = []string{"anyType", "anySimpleType", "untyped", "ENTITIES", "IDREFS", "NMTOKENS"}

func (s *site) typeAvailable(args []*expr.Expr) *expr.Expr {
	text := args[0].Text()
	return expr.OfBool(func(c *expr.Context, n dom.Node) bool {
		name := s.expand(text(c, n), s.elementSpace, "XTDE1428")
		_, isAtomic := xsd.TypeNamed(name.Local)
		return name.Space == xsd.Space && (isAtomic || slices.Contains(otherTypes, name.Local))
	})
}

var availabilityTest = regexp.MustCompile(`function-available\s*\(\s*["']\s*([^"'\s]+)`)

// askedFunctions returns the names that a module gives to function-available() as literals.
func askedFunctions(d *dom.Document) (names []string) {
	for n := d.Root(); n.Exists(); n = n.Next() {
		if n.Kind() == dom.Attribute && strings.Contains(n.Value(), "function-available") {
			for _, match := range availabilityTest.FindAllStringSubmatch(n.Value(), -1) {
				names = append(names, match[1])
			}
		}
	}
	return names
}

// isAskedFor reports whether some module asks function-available() about a function.
func (c *compiler) isAskedFor(qualified string) bool { return c.asked[qualified] }
