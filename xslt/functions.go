package xslt

import (
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/exslt"
	"github.com/wompmq/womp/xslt/internal/numeral"
)

const (
	functionSpace = "http://exslt.org/functions"
	dynamicSpace  = "http://exslt.org/dynamic"
)

// siteFunction is a function whose meaning depends on where it is called.
type siteFunction struct {
	min, max int
	compile  func(*site, []*expr.Expr) *expr.Expr
}

var siteFunctions map[name]siteFunction

func init() {
	siteFunctions = map[name]siteFunction{
		{"", "current"}:             {0, 0, (*site).currentFunction},
		{"", "key"}:                 {2, 2, (*site).keyFunction},
		{"", "document"}:            {1, 2, (*site).documentFunction},
		{"", "format-number"}:       {2, 3, (*site).formatNumber},
		{"", "generate-id"}:         {0, 1, func(_ *site, args []*expr.Expr) *expr.Expr { return expr.GenerateID.Compile(args) }},
		{"", "unparsed-entity-uri"}: {1, 1, (*site).unparsedEntityURI},
		{"", "system-property"}:     {1, 1, (*site).systemProperty},
		{"", "element-available"}:   {1, 1, (*site).elementAvailable},
		{"", "function-available"}:  {1, 1, (*site).functionAvailable},

		{dynamicSpace, "evaluate"}:     {1, 1, (*site).evaluate},
		{exslt.XalanSpace, "evaluate"}: {1, 1, (*site).evaluate},
	}
}

func (s *site) function(n name) *expr.Function {
	if own := s.functions[n]; own != nil {
		return own.asFunction()
	}
	if f, found := siteFunctions[n]; found {
		return &expr.Function{Min: f.min, Max: f.max, Compile: func(args []*expr.Expr) *expr.Expr { return f.compile(s, args) }}
	}
	return exslt.Lookup(n.space, n.local)
}

// Function implements expr.Scope. A missing extension function is an error
// only if it is called, so that function-available() can guard it.
func (s *site) Function(qualified *dom.Name) *expr.Function {
	n := nameOf(qualified)
	if f := s.function(n); f != nil {
		return f
	}
	known := exslt.Names(n.space)
	for _, each := range slices.Concat(slices.Collect(maps.Keys(siteFunctions)), slices.Collect(maps.Keys(s.functions))) {
		if each.space == n.space {
			known = append(known, each.local)
		}
	}
	if n.space == "" {
		known = append(known, expr.CoreNames()...)
	}
	err := fmt.Errorf("unknown function %q%s", dom.Excerpt(qualified.Qualified), expr.Suggest(n.local, known))
	if n.space == "" && !s.lenient {
		budget.Abort(err)
	}
	return &expr.Function{Max: -1, Compile: func([]*expr.Expr) *expr.Expr { return failing(err) }}
}

func (*site) currentFunction([]*expr.Expr) *expr.Expr {
	return expr.OfNode(func(c *expr.Context, _ dom.Node) dom.Node { return c.Current }).Using(expr.UsesCurrent)
}

func (*site) unparsedEntityURI(args []*expr.Expr) *expr.Expr {
	text := args[0].Text()
	return expr.OfString(func(c *expr.Context, n dom.Node) string { return n.Document().UnparsedEntity(text(c, n)).File })
}

func (s *site) systemProperty(args []*expr.Expr) *expr.Expr {
	return expr.OfValue(named(s, args[0], func(n name) expr.Value {
		switch n {
		case name{xslSpace, "version"}:
			return expr.Value{Type: expr.String, Str: "1.0"} // as Xalan and libxslt write it
		case name{xslSpace, "vendor-url"}:
			return expr.Value{Type: expr.String, Str: "https://github.com/wompmq/womp"}
		case name{xslSpace, "vendor"}:
			return expr.Value{Type: expr.String, Str: "WOMP"}
		}
		return expr.Value{Type: expr.String}
	}))
}

// instructionParts are the other elements that element-available() owns to, as in Xalan and libxslt.
var instructionParts = []string{"variable", "param", "with-param", "sort", "when", "otherwise"}

func (s *site) elementAvailable(args []*expr.Expr) *expr.Expr {
	text := args[0].Text()
	return expr.OfBool(func(c *expr.Context, n dom.Node) bool {
		element := nameOf(s.elementName(dom.Trim(text(c, n))))
		if element.space == xslSpace {
			return instructions[element.local] != nil || slices.Contains(instructionParts, element.local)
		}
		return element == name{functionSpace, "result"} || element == name{functionSpace, "function"}
	})
}

func (s *site) functionAvailable(args []*expr.Expr) *expr.Expr {
	return expr.OfBool(named(s, args[0], func(n name) bool { return n.space == "" && expr.IsCore(n.local) || s.function(n) != nil }))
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
		if err := budget.Catch(func() { e = expr.Compile(source, &scope) }); err != nil {
			t.warn("evaluate() cannot compile %q: %w", dom.Excerpt(source), err)
			return expr.Value{Type: expr.NodeSet}
		}
		t.climb(e.Height + evaluateHeight)
		v := e.Value()(c, n)
		t.height -= e.Height + evaluateHeight
		return v
	}).Using(expr.UsesPosition | expr.UsesLocals | expr.UsesCurrent)
}

func (s *site) declareDecimalFormat() func() {
	format := numeral.DefaultDecimalFormat
	characters := map[string]*rune{
		"decimal-separator": &format.Decimal, "grouping-separator": &format.Grouping, "minus-sign": &format.Minus,
		"percent": &format.Percent, "per-mille": &format.PerMille, "zero-digit": &format.Zero, "digit": &format.Digit,
		"pattern-separator": &format.PatternSeparator,
	}
	attributes := slices.Sorted(maps.Keys(characters))
	s.takes(append(attributes, "name", "infinity", "NaN")...)
	s.mustBeEmpty()
	for _, attribute := range attributes {
		if value := s.attribute(attribute); utf8.RuneCountInString(value) == 1 {
			*characters[attribute], _ = utf8.DecodeRuneInString(value)
		} else if s.has(attribute) && !s.lenient {
			s.fail("%s is %q; it must be one character", attribute, value)
		}
	}
	if s.has("infinity") {
		format.Infinity = s.attribute("infinity")
	}
	if s.has("NaN") {
		format.NaN = s.attribute("NaN")
	}
	if !format.HasDigits() {
		s.fail("zero-digit is %q, which nine more digits do not follow", format.Zero)
	}
	var n name
	if s.has("name") {
		n = s.name("name")
	}
	if earlier := s.decimalFormats[n]; earlier != nil && *earlier != format {
		s.fail("this decimal format is already declared with other values")
	}
	s.decimalFormats[n] = &format
	return nil
}

func (s *site) formatNumber(args []*expr.Expr) *expr.Expr {
	unnamed := s.decimalFormats[name{}]
	if unnamed == nil {
		unnamed = &numeral.DefaultDecimalFormat
	}
	which := func(*expr.Context, dom.Node) *numeral.DecimalFormat { return unnamed }
	if len(args) == 3 {
		which = named(s, args[2], func(n name) *numeral.DecimalFormat {
			if s.decimalFormats[n] == nil {
				budget.Fail("unknown decimal format %q%s", dom.Excerpt(n.String()), suggest(n, s.decimalFormats))
			}
			return s.decimalFormats[n]
		})
	}
	number, text := args[0].Number(), args[1].Text()
	if source, ok := args[1].Literal(); ok && len(args) == 2 {
		if picture, err := unnamed.Parse(source); err == nil {
			return expr.OfString(func(c *expr.Context, n dom.Node) string { return picture.Format(number(c, n)) })
		}
	}
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		const digitBytes = 8
		f, source := number(c, n), text(c, n)
		c.Charge(len(source) * digitBytes)
		picture, err := which(c, n).Parse(source)
		if err != nil {
			budget.Fail("format-number() cannot use the pattern %q: %w", dom.Excerpt(source), err)
		}
		return picture.Format(f)
	})
}
