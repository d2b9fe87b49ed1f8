package formats

import (
	"errors"
	"regexp"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/output"
)

func init() {
	expr.Define("fn:parse-xml($xml as xs:string?) as document-node()?", func(a expr.Args) expr.Value {
		if a.IsEmpty(0) {
			return expr.Empty
		}
		return documentValue(a, parseXML(a.Context, strings.TrimPrefix(a.String(0), byteOrderMark)))
	})
	expr.Define("fn:parse-xml-fragment($xml as xs:string?) as document-node()?", func(a expr.Args) expr.Value {
		if a.IsEmpty(0) {
			return expr.Empty
		}
		return documentValue(a, parseFragment(a.Context, strings.TrimPrefix(a.String(0), byteOrderMark)))
	})
}

// documentValue returns the root of a document that a function has made.
func documentValue(a expr.Args, d *dom.Document) expr.Value {
	d.BaseURI, d.Temporary = a.Static.BaseURI, true
	return expr.ItemValue(expr.NodeItem(a.Adopt(d)))
}

// parseXML reads no external DTD or entity, because the text may come from a message.
func parseXML(c *expr.Context, text string) (d *dom.Document) {
	const nodeBytes = 24
	// A tag makes at most two nodes, with the text after it, and an attribute makes one.
	estimate := nodeBytes * (2*strings.Count(text, "<") + strings.Count(text, "="))
	c.Charge(estimate + len(text))
	text = strings.Clone(text) // the tree keeps its text, which may be a small part of another string
	err := budget.Catch(func() { d = dom.Parse(text, dom.Options{}, &c.Budget) })
	if errors.Is(err, budget.ErrLimit) || errors.Is(err, budget.ErrInternal) {
		budget.Abort(errors.Unwrap(dom.Locate(err, "", 0)))
	}
	if err != nil {
		c.Tick() // the end of the caller's context is not a fault in the text
		errcode.Raise("FODC0006", "the text is not well-formed XML: %v", err)
	}
	c.Charge(d.Bytes() - estimate - len(text))
	return d
}

// textDeclaration is what an external entity may start with. Unlike a document's, it must name an encoding.
var textDeclaration = regexp.MustCompile(
	`^<\?xml(\s+version\s*=\s*("1\.\d+"|'1\.\d+'))?\s+encoding\s*=\s*("[A-Za-z][\w.-]*"|'[A-Za-z][\w.-]*')\s*\?>`)

func parseFragment(c *expr.Context, text string) *dom.Document {
	text = text[len(textDeclaration.FindString(text)):]
	wrapper := parseXML(c, "<fragment>"+text+"</fragment>").Root().FirstChild()
	var (
		tree output.Capture
		w    output.Writer
	)
	tree.Reset(&c.Budget, false)
	w.Reset(&tree, &c.Budget)
	for n := wrapper.FirstChild(); n.Exists(); n = n.NextSibling() {
		w.Copy(n)
	}
	tree.Finish()
	return tree.Tree.Document()
}
