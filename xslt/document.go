package xslt

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

func (s *site) documentFunction(args []*expr.Expr) *expr.Expr {
	if s.modern() {
		return s.documentsByURI(args)
	}
	references, ownBase := args[0].Value(), s.node.Base()
	var baseNode expr.NodeFunc
	if len(args) == 2 {
		baseNode = args[1].Argument().First()
	}
	return expr.OfNodes(func(c *expr.Context, n dom.Node) []dom.Node {
		v := references(c, n)
		var base dom.Node
		if baseNode != nil {
			base = baseNode(c, n)
		}
		out := c.Take()
		add := func(reference string, from dom.Node) {
			file := ownBase
			if from = cmp.Or(base, from); from.Exists() {
				file = cmp.Or(from.Base(), ownBase)
			}
			if found := runOf(c).document(reference, file); found.Exists() {
				out.Add(found)
			}
		}
		if v.Type != expr.NodeSet {
			add(v.ToString(c), dom.Node{})
			return out.Nodes
		}
		for _, each := range v.Nodes {
			add(c.StringOf(each), each)
		}
		return out.Sort()
	})
}

// document is the function of XSLT 1.0, in which a file that does not exist gives no node.
func (t *run) document(reference, base string) dom.Node {
	n, fresh, err := t.open(reference, base)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if fresh {
			t.warn("document() finds no file %q", dom.Excerpt(reference))
		}
	case err != nil:
		budget.Fail("document() cannot read %q: %w", dom.Excerpt(reference), err)
	}
	return n
}

// documentsByURI compiles the function document of XSLT 3.0.
func (s *site) documentsByURI(args []*expr.Expr) *expr.Expr {
	references := args[0].Value()
	var baseNode expr.ItemFunc
	if len(args) == 2 {
		baseNode = args[1].Item()
	}
	return expr.OfNodes(func(c *expr.Context, n dom.Node) []dom.Node {
		t, v := runOf(c), c.Flatten(references(c, n))
		out := c.Take()
		for item := range v.All() {
			base := s.baseURI
			switch {
			case !item.IsNode() && !item.Type().IsText():
				t.sheet.raise("XPTY0004", "document() takes URIs and nodes, but this is %s", item.Describe())
			case baseNode != nil:
				base = baseNode(c, n).Node().BaseURI()
			case item.IsNode():
				base = item.Node().BaseURI()
			}
			uri := dom.ResolveURI(dom.Trim(c.ItemString(item)), base)
			if base == "" && !strings.Contains(uri, ":") {
				t.sheet.raise("XTDE1162", "document() has no base URI to resolve %q against", dom.Excerpt(uri))
			}
			if found := t.documentAt(uri); found.Exists() {
				out.Add(found)
			}
		}
		return out.Sort()
	})
}

// documentAt returns the document with an absolute URI, or the element that its fragment identifier names.
func (t *run) documentAt(uri string) dom.Node {
	if _, id, found := strings.Cut(uri, "#"); found && !dom.IsNCName(id) {
		t.sheet.raise("XTDE1160", "the fragment identifier of %q is not an id", dom.Excerpt(uri))
	}
	n, _, err := t.open(uri, "")
	if err != nil {
		t.sheet.raise("FODC0002", "cannot read the document %q: %s", dom.Excerpt(uri), err)
	}
	return n
}

func (s *site) docFunction(args []*expr.Expr) *expr.Expr {
	reference := args[0].Item()
	return expr.OfNode(func(c *expr.Context, n dom.Node) dom.Node {
		if uri := reference(c, n); uri.Exists() {
			return runOf(c).documentAt(dom.ResolveURI(dom.Trim(uri.String()), s.baseURI))
		}
		return dom.Node{}
	})
}

func (s *site) docAvailable(args []*expr.Expr) *expr.Expr {
	reference := args[0].Item()
	return expr.OfBool(func(c *expr.Context, n dom.Node) bool {
		uri := reference(c, n)
		if !uri.Exists() {
			return false
		}
		found, _, _ := runOf(c).open(dom.ResolveURI(dom.Trim(uri.String()), s.baseURI), "")
		return found.Exists()
	})
}

// sourceDocument reads the whole document, which gives the same result as streaming it.
func (s *site) sourceDocument() instruction {
	href, accumulators, content := s.valueTemplate("href").Text(), s.usedAccumulators(), s.content()
	return func(t *run, n dom.Node) {
		uri := dom.ResolveURI(dom.Trim(href(&t.Context, n)), s.baseURI)
		root, outer := t.documentAt(uri), t.focus()
		if !root.Exists() {
			t.sheet.raise("XTDE1160", "the fragment identifier of %q names no element", dom.Excerpt(uri))
		}
		t.rule = nil
		applicable := t.restrictAccumulators(root, accumulators)
		defer func() { t.applicable = applicable }()
		content(t, t.focusOn(expr.NodeItem(root)))
		t.setFocus(outer)
	}
}

// openedDocument is the outcome of reading a file, which stays the same during a transformation.
type openedDocument struct {
	root dom.Node
	err  error
}

// open returns the root of a file, or the element that the reference's fragment
// identifier names. It also reports whether this was the first try at the file.
func (t *run) open(reference, base string) (n dom.Node, fresh bool, err error) {
	const entryBytes = 128
	t.Tick()
	file, err := dom.ResolveFile(reference, base)
	if err != nil {
		return n, false, err
	}
	opened, seen := t.documents[file]
	if !seen {
		if err := budget.Catch(func() { opened.root, opened.err = t.read(file) }); err != nil {
			if t.Tick(); !t.sheet.modern {
				budget.Abort(err)
			}
			opened.err = err
		}
		if t.sheet.modern && (errors.Is(opened.err, budget.ErrLimit) || errors.Is(opened.err, budget.ErrInternal)) {
			budget.Abort(opened.err)
		}
		if t.documents == nil {
			t.documents = map[string]openedDocument{}
		}
		t.Keep(entryBytes + len(file))
		t.documents[file] = opened
	}
	if _, id, _ := strings.Cut(reference, "#"); id != "" && opened.err == nil {
		return opened.root.Document().ElementByID(id), !seen, nil
	}
	return opened.root, !seen, opened.err
}

// load reads a file for unparsed-text() and its like.
func (t *run) load(uri string) ([]byte, error) {
	file, err := dom.ResolveFile(uri, "")
	switch {
	case err != nil:
		return nil, err
	case t.options.Load == nil:
		return nil, errNoLoader
	}
	return t.options.Load(file)
}

func (t *run) read(file string) (root dom.Node, err error) {
	var data []byte
	text, isModule := t.sheet.sources[file]
	switch {
	case file == t.options.Name && file != "" && t.input.IsNode():
		return t.input.Node(), nil
	case isModule:
	case t.options.Load == nil:
		return root, errNoLoader
	default:
		if data, err = t.options.Load(file); err != nil {
			return root, err
		}
	}
	d := t.sheet.documents.find(file, data)
	if d == nil {
		if !isModule {
			if text, err = dom.Decode(data); err != nil {
				return root, err
			}
		}
		options, selfContained := t.sheet.parseOptions(strings.Clone(file)), true
		options.Load = func(name string) ([]byte, error) {
			if selfContained = false; t.options.Load == nil {
				return nil, errNoLoader
			}
			return t.options.Load(name)
		}
		if d = dom.Parse(text, options, &t.Budget); selfContained {
			t.sheet.documents.add(d, data)
		}
	}
	t.Keep(d.Bytes())
	own := *d // for this run's serial number and indexes
	return t.Adopt(&own), nil
}
