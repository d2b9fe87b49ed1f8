// Package tree parses XML into the read-only tree that XPath works on.
//
// It reads XML 1.0 with namespaces, and the entities, default attributes and
// ids of an internal DTD subset, whose expansion is bounded. It never reads a
// file or the network.
package tree

import (
	"context"
	"iter"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
)

// Parse returns the root node of a document. Text that is valid UTF-8 is taken
// as such, whatever encoding it declares; any other is decoded by its BOM or its
// declaration. The tree refers to text, and takes about 24 bytes for each node.
func Parse(ctx context.Context, text string) (Node, error) {
	text, err := dom.DecodeText(text)
	if err != nil {
		return Node{}, err
	}
	var (
		b    budget.Budget
		root dom.Node
	)
	b.Start(ctx, 0, 0)
	defer b.Stop()
	err = budget.Catch(func() { root = dom.Parse(text, dom.Options{}, &b).Root() })
	return Node(root), err
}

// Decode turns the bytes of a document into UTF-8, by its BOM or else the
// encoding that it declares.
func Decode(data []byte) (string, error) { return dom.Decode(data) }

// Node is a node of a document. Nodes are small, compare with ==, and are safe
// for concurrent use. The zero Node is not a node, and its methods panic.
type Node dom.Node

// Kind is the type of a node.
type Kind uint8

// The kinds of node.
const (
	Root                  = Kind(dom.Root)
	Element               = Kind(dom.Element)
	Attribute             = Kind(dom.Attribute)
	Text                  = Kind(dom.Text)
	Comment               = Kind(dom.Comment)
	ProcessingInstruction = Kind(dom.Instruction)
	Namespace             = Kind(dom.Namespace)
)

// Name is the name of an element or attribute. Local is also the target of a
// processing instruction, and the prefix that a namespace node binds.
type Name struct{ Space, Prefix, Local string }

// Kind returns the type of n.
func (n Node) Kind() Kind { return Kind(dom.Node(n).Kind()) }

// Name returns the name of n, which is empty for a root, text or comment.
func (n Node) Name() Name {
	name := dom.Node(n).Name()
	return Name{name.Space, name.Prefix, name.Local}
}

// Value returns XPath's string-value of n: for an element, all the text in it.
func (n Node) Value() string { return dom.Node(n).StringValue(nil) }

// Parent returns the parent of n. Only a root has none.
func (n Node) Parent() (parent Node, ok bool) {
	p := dom.Node(n).Parent()
	return Node(p), p.Exists()
}

// Children yields the children of n, in order.
func (n Node) Children() iter.Seq[Node] {
	return chain(dom.Node(n).FirstChild(), dom.Node.NextSibling)
}

// Attributes yields the attributes of n, in order. Namespace declarations are not among them.
func (n Node) Attributes() iter.Seq[Node] {
	return chain(dom.Node(n).FirstAttribute(), dom.Node.NextAttribute)
}

// DeclaredNamespaces yields the prefix and the URI of each namespace that the element n
// declares. The prefix of the default namespace is empty.
func (n Node) DeclaredNamespaces() iter.Seq2[string, string] {
	return func(yield func(prefix, uri string) bool) {
		if n.Kind() != Element {
			return
		}
		for _, binding := range dom.Node(n).Declared(nil) {
			if !yield(binding.Prefix, binding.URI) {
				return
			}
		}
	}
}

func chain(first dom.Node, next func(dom.Node) dom.Node) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for n := first; n.Exists() && yield(Node(n)); {
			n = next(n)
		}
	}
}
