// Package exslt has the EXSLT functions that need nothing of a stylesheet, and
// the names under which Xalan, Saxon and MSXML offer the same.
package exslt

import (
	"maps"
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// XalanSpace is the namespace of Xalan's own extensions.
const XalanSpace = "http://xml.apache.org/xalan"

type module map[string]*expr.Function

var (
	xalan = module{
		"nodeset": nodeSet, "distinct": sets["distinct"], "difference": sets["difference"],
		"intersection": sets["intersection"], "tokenize": stringModule["tokenize"],
	}
	modules = map[string]module{
		"http://exslt.org/common":           {"node-set": nodeSet, "object-type": objectType},
		"http://exslt.org/math":             mathModule,
		"http://exslt.org/sets":             sets,
		"http://exslt.org/strings":          stringModule,
		"http://exslt.org/dates-and-times":  dates,
		XalanSpace:                          xalan,
		"http://xml.apache.org/xslt":        xalan,
		"http://icl.com/saxon":              {"node-set": nodeSet},
		"http://xmlsoft.org/XSLT/namespace": {"node-set": nodeSet},
		"urn:schemas-microsoft-com:xslt":    {"node-set": nodeSet},
	}
)

// Lookup returns a function, or nil.
func Lookup(space, local string) *expr.Function { return modules[space][local] }

// Names returns the names of the functions in a namespace.
func Names(space string) []string { return slices.Collect(maps.Keys(modules[space])) }

func function(least, most int, compile func(args []*expr.Expr) *expr.Expr) *expr.Function {
	return &expr.Function{Min: least, Max: most, Compile: compile}
}

// optionalText compiles an argument as a string, or else its default.
func optionalText(args []*expr.Expr, i int, otherwise string) expr.StringFunc {
	if i < len(args) {
		return args[i].Text()
	}
	return func(*expr.Context, dom.Node) string { return otherwise }
}

// textNode returns a new node, which may be empty, so that it compares as s does.
func textNode(c *expr.Context, s string) dom.Node {
	var b dom.Builder
	b.Reset()
	b.LoneText(s)
	return c.AdoptBuilt(&b).FirstChild()
}

var nodeSet = function(1, 1, func(args []*expr.Expr) *expr.Expr {
	value := args[0].Value()
	return expr.OfNodes(func(c *expr.Context, n dom.Node) []dom.Node {
		switch v := value(c, n); v.Type {
		case expr.NodeSet:
			return v.Nodes
		case expr.Fragment:
			return c.FragmentRoot(&v)
		default:
			return c.One(textNode(c, v.ToString(c)))
		}
	})
})

var objectType = function(1, 1, func(args []*expr.Expr) *expr.Expr {
	value := args[0].Value()
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		if v := value(c, n); v.Type != expr.Fragment {
			return v.Type.String()
		}
		return "RTF"
	})
})
