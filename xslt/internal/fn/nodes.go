package fn

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// defineOnNode defines a function of one node, which gives the empty sequence for none.
func defineOnNode(name, result string, body func(c *expr.Context, n dom.Node) expr.Value) {
	expr.Define("fn:"+name+"($node as node()? := .) as "+result, func(a expr.Args) expr.Value {
		if a.IsEmpty(0) {
			return expr.Empty
		}
		return body(a.Context, a.Node(0))
	})
}

// optionalURI returns an xs:anyURI, or the empty sequence for "".
func optionalURI(c *expr.Context, uri string) expr.Value {
	if uri == "" {
		return expr.Empty
	}
	c.Charge(len(uri))
	return expr.AtomicValue(xsd.NewAnyURI(uri))
}

func init() {
	defineOnNode("node-name", "xs:QName?", func(_ *expr.Context, n dom.Node) expr.Value {
		if n.Name().Local == "" {
			return expr.Empty
		}
		return expr.AtomicValue(xsd.NewQName(n.Name()))
	})
	defineOnNode("nilled", "xs:boolean?", func(_ *expr.Context, n dom.Node) expr.Value {
		if n.Kind() != dom.Element {
			return expr.Empty
		}
		return expr.BoolValue(false)
	})
	defineOnNode("base-uri", "xs:anyURI?", func(c *expr.Context, n dom.Node) expr.Value { return optionalURI(c, n.BaseURI()) })
	defineOnNode("document-uri", "xs:anyURI?", func(c *expr.Context, n dom.Node) expr.Value {
		if n.Kind() != dom.Root {
			return expr.Empty
		}
		return optionalURI(c, n.Document().URI())
	})
	defineOnNode("root", "node()?", func(_ *expr.Context, n dom.Node) expr.Value {
		return expr.ItemValue(expr.NodeItem(n.Document().Root()))
	})
	defineOnNode("path", "xs:string?", nodePath)
	expr.Define("fn:has-children($node as node()? := .) as xs:boolean", func(a expr.Args) expr.Value {
		return expr.BoolValue(!a.IsEmpty(0) && a.Node(0).FirstChild().Exists())
	})
	expr.Define("fn:lang($language as xs:string?, $node as node() := .) as xs:boolean", func(a expr.Args) expr.Value {
		return expr.BoolValue(expr.HasLanguage(a.Node(1), a.String(0)))
	})
	expr.Define("fn:innermost($nodes as node()*) as node()*", innermost)
	expr.Define("fn:outermost($nodes as node()*) as node()*", outermost)

	expr.Define("fn:in-scope-prefixes($element as element()) as xs:string*", func(a expr.Args) expr.Value {
		out := a.NewBuilder()
		out.Add(expr.Item{Atomic: xsd.NewString("xml")})
		for _, binding := range a.Node(0).InScope(nil) {
			out.Add(expr.Item{Atomic: xsd.NewString(binding.Prefix)})
		}
		return out.Value()
	})
	expr.Define("fn:namespace-uri-for-prefix($prefix as xs:string?, $element as element()) as xs:anyURI?", func(a expr.Args) expr.Value {
		return optionalURI(a.Context, a.Node(1).Lookup(a.String(0)))
	})
	expr.Define("fn:static-base-uri() as xs:anyURI?", func(a expr.Args) expr.Value { return optionalURI(a.Context, a.Static.BaseURI) })
	expr.Define("fn:default-collation() as xs:string", func(a expr.Args) expr.Value {
		return expr.StringValue(cmp.Or(a.Static.CollationURI, collation.Codepoint))
	})
}

func isAncestor(ancestor, n dom.Node) bool {
	if n.Kind()&dom.ChildKind == 0 {
		n = n.Parent()
		return n.Exists() && (n == ancestor || ancestor.Contains(n))
	}
	return ancestor.Contains(n)
}

func innermost(a expr.Args) expr.Value {
	nodes, out := a.Value(0).ToNodesIn(a.Context), a.Take()
	for i, n := range nodes {
		if i == len(nodes)-1 || !isAncestor(n, nodes[i+1]) {
			out.Add(n)
		}
	}
	return expr.NodesValue(out.Nodes)
}

func outermost(a expr.Args) expr.Value {
	nodes, out := a.Value(0).ToNodesIn(a.Context), a.Take()
	for i, n := range nodes {
		if i == 0 || !isAncestor(out.Nodes[len(out.Nodes)-1], n) {
			out.Add(n)
		}
	}
	return expr.NodesValue(out.Nodes)
}

func nodePath(c *expr.Context, n dom.Node) expr.Value {
	var steps []string
	for ; n.Parent().Exists(); n = n.Parent() {
		step := pathStep(c, n)
		c.Charge(2 * len(step))
		steps = append(steps, step)
	}
	switch {
	case n.Kind() != dom.Root:
		steps = append(steps, "Q{"+expr.FunctionSpace+"}root()")
	case len(steps) == 0:
		return expr.StringValue("/")
	default:
		steps = append(steps, "")
	}
	slices.Reverse(steps)
	return expr.StringValue(strings.Join(steps, "/"))
}

func pathStep(c *expr.Context, n dom.Node) string {
	name, test := n.Name(), dom.Test{Kinds: n.Kind()}
	var step string
	switch n.Kind() {
	case dom.Attribute:
		if name.Space == "" {
			return "@" + name.Local
		}
		return "@Q{" + name.Space + "}" + name.Local
	case dom.Namespace:
		return "namespace::" + cmp.Or(name.Local, `*[Q{`+expr.FunctionSpace+`}local-name()=""]`)
	case dom.Element:
		step, test.Name = "Q{"+name.Space+"}"+name.Local, name
	case dom.Instruction:
		step, test.Name = "processing-instruction("+name.Local+")", name
	case dom.Comment:
		step = "comment()"
	default:
		step = "text()"
	}
	position := 0
	for sibling := (dom.Node{}); sibling != n; position++ {
		c.Tick()
		sibling = dom.Children(n.Parent(), sibling, &test)
	}
	return step + "[" + strconv.Itoa(position) + "]"
}
