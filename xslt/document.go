package xslt

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"strings"
	"sync"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

func (s *site) documentFunction(args []*expr.Expr) *expr.Expr {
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

// document returns the root of a file, or the element that the reference's
// fragment identifier names. A file that does not exist gives no node.
func (t *run) document(reference, base string) dom.Node {
	const entryBytes = 128
	t.Tick()
	file, err := dom.ResolveFile(reference, base)
	root, seen := t.documents[file]
	if err == nil && !seen {
		root, err = t.read(file)
		if errors.Is(err, fs.ErrNotExist) {
			t.warn("document() finds no file %q", dom.Excerpt(reference))
			err = nil
		}
		if t.documents == nil {
			t.documents = map[string]dom.Node{}
		}
		t.Keep(entryBytes + len(file))
		t.documents[file] = root
	}
	if err != nil {
		budget.Fail("document() cannot read %q: %w", dom.Excerpt(reference), err)
	}
	if _, id, _ := strings.Cut(reference, "#"); id != "" && root.Exists() {
		return root.Document().ElementByID(id)
	}
	return root
}

func (t *run) read(file string) (root dom.Node, err error) {
	var data []byte
	text, isModule := t.sheet.sources[file]
	switch {
	case file == t.options.Name && file != "":
		return t.root, nil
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
		options, selfContained := dom.Options{Base: strings.Clone(file), Strip: t.sheet.stripper()}, true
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

// documentCache spares a stylesheet from parsing a file again while its bytes
// stay the same.
type documentCache struct {
	mu      sync.Mutex
	entries map[string]cachedDocument
	bytes   int
}

type cachedDocument struct {
	data     []byte
	document *dom.Document
}

func (c *documentCache) find(file string, data []byte) *dom.Document {
	c.mu.Lock()
	entry := c.entries[file]
	c.mu.Unlock()
	if !bytes.Equal(entry.data, data) {
		return nil
	}
	return entry.document
}

func (c *documentCache) add(d *dom.Document, data []byte) {
	const maxBytes, entryBytes = 32 << 20, 1 << 10
	size := d.Bytes() + len(data) + entryBytes
	if size > maxBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += size; c.entries == nil || c.bytes > maxBytes {
		c.entries, c.bytes = map[string]cachedDocument{}, size
	}
	c.entries[d.Base] = cachedDocument{data, d}
}
