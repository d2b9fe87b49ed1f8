package expr

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/dom"
)

// core is XPath 1.0's function library.
var core = map[string]*Function{
	"last": {0, 0, func([]*Expr) *Expr {
		return OfNumber(func(c *Context, _ dom.Node) float64 { return float64(c.Size) }).Using(UsesPosition)
	}},
	"position": {0, 0, func([]*Expr) *Expr {
		e := OfNumber(func(c *Context, _ dom.Node) float64 { return float64(c.Position) })
		e.isPosition = true
		return e.Using(UsesPosition)
	}},
	"count":         {1, 1, count},
	"id":            {1, 1, id},
	"local-name":    nameFunction(func(name *dom.Name) string { return name.Local }),
	"namespace-uri": nameFunction(func(name *dom.Name) string { return name.Space }),
	"name":          nameFunction(func(name *dom.Name) string { return name.Qualified }),

	"string":           {0, 1, func(args []*Expr) *Expr { return OfString(orContext(args).Text()) }},
	"concat":           {2, -1, Concat},
	"starts-with":      stringTest(strings.HasPrefix),
	"contains":         stringTest(strings.Contains),
	"substring-before": stringCut(true),
	"substring-after":  stringCut(false),
	"substring":        {2, 3, substring},
	"string-length": {0, 1, func(args []*Expr) *Expr {
		text := orContext(args).Text()
		return OfNumber(func(c *Context, n dom.Node) float64 { c.Tick(); return float64(utf8.RuneCountInString(text(c, n))) })
	}},
	"normalize-space": {0, 1, func(args []*Expr) *Expr {
		text := orContext(args).Text()
		return OfString(func(c *Context, n dom.Node) string { return normalizeSpace(c, text(c, n)) })
	}},
	"translate": {3, 3, translate},

	"boolean": {1, 1, func(args []*Expr) *Expr { return OfBool(args[0].Bool()) }},
	"not":     {1, 1, not},
	"true":    {0, 0, func([]*Expr) *Expr { return OfConstant(Value{Type: Boolean, Truth: true}) }},
	"false":   {0, 0, func([]*Expr) *Expr { return OfConstant(Value{Type: Boolean}) }},
	"lang":    {1, 1, lang},

	"number":  {0, 1, func(args []*Expr) *Expr { return OfNumber(orContext(args).Number()) }},
	"sum":     {1, 1, sum},
	"floor":   NumberFunction(math.Floor),
	"ceiling": NumberFunction(math.Ceil),
	"round":   NumberFunction(Round),
}

// CoreNames returns the names of XPath's own functions.
func CoreNames() []string { return slices.Collect(maps.Keys(core)) }

// IsCore reports whether name is one of XPath's own functions.
func IsCore(name string) bool { return core[name] != nil }

func not(args []*Expr) *Expr {
	holds := args[0].Bool()
	return OfBool(func(c *Context, n dom.Node) bool { return !holds(c, n) })
}

func orContext(args []*Expr) *Expr {
	if len(args) == 0 {
		return ContextNode()
	}
	return args[0]
}

// NumberFunction returns f as a function of one number.
func NumberFunction(f func(float64) float64) *Function {
	return &Function{1, 1, func(args []*Expr) *Expr {
		number := args[0].Number()
		return OfNumber(func(c *Context, n dom.Node) float64 { return f(number(c, n)) })
	}}
}

func nameFunction(part func(*dom.Name) string) *Function {
	return &Function{0, 1, func(args []*Expr) *Expr {
		first := orContext(args).Argument().First()
		return OfString(func(c *Context, n dom.Node) string {
			if n = first(c, n); n.Exists() {
				return part(n.Name())
			}
			return ""
		})
	}}
}

func count(args []*Expr) *Expr {
	nodes := args[0].Argument().Nodes()
	return OfNumber(func(c *Context, n dom.Node) float64 {
		mark := c.Mark()
		total := len(nodes(c, n))
		c.Release(mark)
		return float64(total)
	})
}

func sum(args []*Expr) *Expr {
	nodes := args[0].Argument().Nodes()
	return OfNumber(func(c *Context, n dom.Node) (total float64) {
		c.Tick()
		mark := c.Mark()
		for _, each := range nodes(c, n) {
			total += c.NumberOf(each)
		}
		c.Release(mark)
		return total
	})
}

// EachString calls f with the string-value of each node of a node-set, or with
// any other value as a string.
func (v *Value) EachString(c *Context, f func(string)) {
	if v.Type != NodeSet {
		f(v.ToString(c))
		return
	}
	for _, n := range v.Nodes {
		c.Tick()
		f(c.StringOf(n))
	}
}

func id(args []*Expr) *Expr {
	value := args[0].Value()
	return OfNodes(func(c *Context, n dom.Node) []dom.Node {
		v := value(c, n)
		out := c.Take()
		v.EachString(c, func(ids string) {
			for id := range dom.Words(ids) {
				if element := n.Document().ElementByID(id); element.Exists() {
					out.Add(element)
				}
			}
		})
		return out.Sort()
	})
}

func lang(args []*Expr) *Expr {
	text := args[0].Text()
	return OfBool(func(c *Context, n dom.Node) bool { return HasLanguage(n, text(c, n)) })
}

// HasLanguage reports whether xml:lang gives n the language want, or a variant of that language.
func HasLanguage(n dom.Node, want string) bool {
	for ; n.Exists(); n = n.Parent() {
		if have, found := n.Attribute(dom.XMLSpace, "lang"); found {
			if len(have) > len(want) && have[len(want)] == '-' {
				have = have[:len(want)]
			}
			return strings.EqualFold(have, want)
		}
	}
	return false
}

// GenerateID is XSLT's generate-id(). It lives here so that a comparison of
// two ids, the heart of grouping by key, can compare the nodes instead.
var GenerateID = &Function{0, 1, func(args []*Expr) *Expr {
	first := orContext(args).Argument().First()
	e := OfString(func(c *Context, n dom.Node) string {
		if n = first(c, n); !n.Exists() {
			return ""
		}
		index, namespace := n.Place()
		id := strconv.AppendInt(append(make([]byte, 0, 32), "id"...), int64(n.Document().Serial), 10)
		id = strconv.AppendInt(append(id, 'n'), int64(index), 10)
		if namespace != 0 {
			id = strconv.AppendInt(append(id, 's'), int64(namespace), 10)
		}
		return string(id)
	})
	e.identity = first
	return e
}}
