package expr

import (
	"math"

	"github.com/wompmq/womp/xslt/internal/dom"
)

// documentSearches is how one run has searched one document by name. The index
// belongs to the run, because runs share documents and never change them.
type documentSearches struct {
	document *dom.Document
	// scanned estimates the nodes that were visited for want of an index.
	scanned int
	index   *dom.NameIndex
}

const (
	// largeSubtree is the size from which a step considers the index.
	largeSubtree = 128
	// An index is built once the scans have cost a few times as much as building it does.
	scansBeforeIndex = 4
	// nodesPerChild guesses how much less a scan of the children visits than one of the descendants.
	nodesPerChild = 16
)

// chooseWalk settles how the step searches, once its axis and its test are final.
func (s *step) chooseWalk() {
	s.walk, s.indexFrom = s.axis.walk, math.MaxInt
	if s.test.Name == nil || s.test.Kinds != s.axis.principal {
		return
	}
	switch s.axis {
	case childAxis:
		s.walk, s.indexFrom = dom.NamedChildren, largeSubtree
	case descendantAxis, descendantAttributeAxis:
		s.indexFrom = largeSubtree
	}
}

// walkLarge takes one stride of a step that searches a large subtree by name.
func (s *step) walkLarge(c *Context, origin, last dom.Node) dom.Node {
	d := origin.Document()
	if d.Temporary || origin.Kind() > dom.Element {
		return s.walk(origin, last, &s.test)
	}
	searches := c.searchesOf(d)
	switch {
	case searches.index != nil && s.axis == childAxis:
		return searches.index.Children(origin, last, &s.test)
	case searches.index != nil:
		return searches.index.Descendants(origin, last, &s.test)
	case last.Exists():
	case s.axis == childAxis:
		searches.scanned += origin.Size() / nodesPerChild
	default:
		searches.scanned += origin.Size()
	}
	if searches.scanned > scansBeforeIndex*d.Root().Size() && c.Spare(d.NameIndexBytes()) {
		searches.index = dom.NewNameIndex(d)
	}
	return s.walk(origin, last, &s.test)
}

func (c *Context) searchesOf(d *dom.Document) *documentSearches {
	if c.searched != nil && c.searched.document == d {
		return c.searched
	}
	c.searched = c.Remember(d, func() any { return &documentSearches{document: d} }).(*documentSearches)
	return c.searched
}

// lacksAny reports whether the index of the document of n shows that no node there has one of some names.
func (c *Context) lacksAny(n dom.Node, names []*dom.Name) bool {
	if c.searched == nil || c.searched.index == nil || c.searched.document != n.Document() {
		return false
	}
	for _, name := range names {
		if c.searched.index.Lacks(name) {
			return true
		}
	}
	return false
}

// requiredNames returns the names that a document must have for the steps to select anything in it.
func requiredNames(steps []*step) (names []*dom.Name) {
	for _, s := range steps {
		if s.test.Name != nil && s.test.Kinds&dom.Namespace == 0 {
			names = append(names, s.test.Name)
		}
	}
	return names
}
