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
	values  map[equalityKey]*valueIndex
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
	if s.axis != childAxis && s.axis != descendantAxis {
		s.equality = nil
	}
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

// indexOf returns the index of the document of n, if that is the document that was last searched and it has one.
func (c *Context) indexOf(n dom.Node) *dom.NameIndex {
	if c.searched == nil || c.searched.document != n.Document() {
		return nil
	}
	return c.searched.index
}

// lacksAny reports whether the index of the document of n shows that the document lacks one of the requiredKeys.
func (c *Context) lacksAny(n dom.Node, keys []uint64) bool {
	if index := c.indexOf(n); index != nil {
		for _, key := range keys {
			if index.Lacks(key) {
				return true
			}
		}
	}
	return false
}

func (s *step) isNamed() bool { return s.test.Name != nil && s.test.Kinds&dom.Namespace == 0 }

// isNamedStepDown reports whether the step selects children or attributes by name.
func (s *step) isNamedStepDown() bool {
	return s.isNamed() && (s.axis == childAxis || s.axis == attributeAxis)
}

// requiredKeys returns the names, and the pairs of a parent's name and a child's, that
// a document must have for the steps to select anything in it.
func requiredKeys(steps []*step) (keys []uint64) {
	for i, s := range steps {
		switch {
		case i > 0 && steps[i-1].isNamed() && s.isNamedStepDown():
			keys = append(keys, dom.PairKey(steps[i-1].test.Name.Key, s.test.Name.Key))
		case s.isNamed():
			keys = append(keys, s.test.Name.Key)
		}
	}
	return keys
}

// existsBelow compiles whether a relative path selects anything, given the search for its first
// node. The index mostly settles that without a search, where a rule forbids an element or an attribute.
func existsBelow(start *step, first NodeFunc) BoolFunc {
	key := start.test.Name.Key
	return func(c *Context, n dom.Node) bool {
		if index := c.indexOf(n); index != nil && index.LacksUnder(n, key) {
			return false
		}
		return first(c, n).Exists()
	}
}
