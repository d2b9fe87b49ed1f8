package fn

import (
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
)

func init() {
	// Without a schema only an attribute can be an ID, so these two functions are the same.
	expr.Define("fn:id($ids as xs:string*, $node as node() := .) as element()*", elementsWithIDs)
	expr.Define("fn:element-with-id($ids as xs:string*, $node as node() := .) as element()*", elementsWithIDs)
	expr.Define("fn:idref($ids as xs:string*, $node as node() := .) as node()*", referencesToIDs)
}

// searchedDocument returns the document of the node in the second argument.
func searchedDocument(a expr.Args) *dom.Document {
	d := a.Node(1).Document()
	if d.Root().Kind() != dom.Root {
		errcode.Raise("FODC0001", "IDs can be found only under a document node, but the root of this tree is %s", expr.NodeItem(d.Root()).Describe())
	}
	return d
}

func elementsWithIDs(a expr.Args) expr.Value {
	d, out := searchedDocument(a), a.Take()
	for ids := range a.Value(0).All() {
		for id := range dom.Words(ids.Text()) {
			a.Tick()
			if element := d.ElementByID(id); element.Exists() && dom.IsNCName(id) {
				out.Add(element)
			}
		}
	}
	return expr.NodesValue(out.Sort())
}

func referencesToIDs(a expr.Args) expr.Value {
	const entryBytes = 48
	d, out, wanted := searchedDocument(a), a.Take(), map[string]bool{}
	a.Charge(a.Value(0).Len() * entryBytes)
	for it := range a.Value(0).All() {
		id := dom.Trim(it.Text())
		wanted[id] = dom.IsNCName(id)
	}
	for n := d.Root(); n.Exists(); n = n.Next() {
		a.Tick()
		if !n.IsIDRef() {
			continue
		}
		for id := range dom.Words(n.Value()) {
			if wanted[id] {
				out.Add(n)
				break
			}
		}
	}
	return expr.NodesValue(out.Nodes)
}
