package expr

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// valueIndex finds the elements of one document for which the equalities with one key hold.
type valueIndex struct {
	// untilBuilt counts down the elements that are tried one by one, for want of the index.
	untilBuilt int
	// elements has, for each value of the operand, the elements in document order. It is nil
	// until the index is built, and stays nil if the operand fails or there is no room.
	elements map[xsd.Key]*elementList
	// decimals says that the values are decimals. Otherwise they are text.
	decimals bool
	// isDense says that the operand is empty for no element. A comparison
	// with an empty operand does not evaluate its variable, which might fail.
	isDense bool
}

// elementList is elements in document order. A nil one is empty.
type elementList struct {
	nodes []dom.Node
	// cursor is where the latest search ended. Most searches end there too, or one further on.
	cursor int
}

// from returns the elements that do not precede n.
func (l *elementList) from(n dom.Node) []dom.Node {
	if l == nil {
		return nil
	}
	if l.cursor < len(l.nodes) && l.nodes[l.cursor].Before(n) {
		l.cursor++
	}
	if l.cursor < len(l.nodes) && l.nodes[l.cursor].Before(n) || l.cursor > 0 && !l.nodes[l.cursor-1].Before(n) {
		l.cursor, _ = slices.BinarySearchFunc(l.nodes, n, dom.Compare)
	}
	return l.nodes[l.cursor:]
}

const (
	// largeDocument is the number of nodes from which a valueIndex is considered.
	largeDocument = 2048
	// An index is built once one in so many of its elements has been tried. That happens only
	// in a run that searches the document again and again, since it needs the index of names.
	elementsPerTry = 4
)

// lookUp returns the elements whose operand equals wanted, unless the index is not built or wanted is of another type.
func (x *valueIndex) lookUp(wanted *Value) (elements *elementList, known bool) {
	if x == nil || x.elements == nil || wanted.Len() != 1 {
		return nil, false
	}
	it := wanted.First()
	if x.decimals && !it.Type().IsDecimal() || !x.decimals && !isPlainText(it) {
		return nil, false
	}
	return x.elements[it.GroupKey(nil)], true
}

// indexed returns a predicate that is the same as holds, and builds and uses the index where that is worthwhile.
func (e *equality) indexed(holds BoolFunc) BoolFunc {
	wanted := e.wanted.Value()
	return func(c *Context, n dom.Node) bool {
		if n.Document().Len() < largeDocument {
			return holds(c, n)
		}
		switch index := c.valueIndexOf(e, n.Document()); {
		case index == nil:
		case index.elements == nil:
			index.count(c, e, n.Document())
		case index.isDense || e.wanted.constant != nil:
			if elements, known := index.lookUp(new(wanted(c, n))); known {
				rest := elements.from(n)
				return len(rest) > 0 && rest[0] == n
			}
		}
		return holds(c, n)
	}
}

// elementsWith returns the elements in the document of n for which an equality with a literal holds, if an index knows them.
func (c *Context) elementsWith(e *equality, n dom.Node) (elements *elementList, known bool) {
	if c.indexOf(n) == nil {
		return nil, false
	}
	return c.searched.values[e.key].lookUp(e.wanted.constant)
}

// nextEqual is next for a step with an equality. If the index cannot tell, the walk must go on from the node that is returned.
func (s *step) nextEqual(c *Context, origin, last dom.Node) (next dom.Node, settled bool) {
	elements, known := c.elementsWith(s.equality, origin)
	if !known {
		return last, false
	}
	start := cmp.Or(last, origin)
	candidates := elements.from(start)
	if len(candidates) > 0 && candidates[0] == start {
		candidates = candidates[1:]
	}
	for _, n := range candidates {
		c.Tick()
		switch {
		case !origin.Contains(n):
			return dom.Node{}, true
		case s.axis == childAxis && n.Parent() != origin:
			// Many candidates further down would take longer to pass than the children do.
			return last, false
		case holdAll(c, n, s.plain[1:]):
			return n, true
		}
		last = n
	}
	return dom.Node{}, true
}

func equalitiesOf(steps []*step) (all []*equality) {
	for _, s := range steps {
		if s.equality != nil {
			all = append(all, s.equality)
		}
	}
	return all
}

// neverHolds reports whether an index shows that one of some equalities holds nowhere in the document of n.
func (c *Context) neverHolds(n dom.Node, equalities []*equality) bool {
	return slices.ContainsFunc(equalities, func(e *equality) bool {
		elements, known := c.elementsWith(e, n)
		return known && elements == nil
	})
}

// valueIndexOf returns the index, built or not, for an equality. It returns nil if there can be none so far.
func (c *Context) valueIndexOf(e *equality, d *dom.Document) *valueIndex {
	const indexBytes = 64
	names := c.indexOf(d.Root())
	if names == nil {
		return nil
	}
	index := c.searched.values[e.key]
	if index == nil && c.Spare(indexBytes) {
		index = &valueIndex{untilBuilt: names.Count(e.test.Name)/elementsPerTry + 1}
		if c.searched.values == nil {
			c.searched.values = map[equalityKey]*valueIndex{}
		}
		c.searched.values[e.key] = index
	}
	return index
}

// count notes that one more element is tried, and builds the index when that is due.
func (x *valueIndex) count(c *Context, e *equality, d *dom.Document) {
	x.untilBuilt--
	if x.untilBuilt != 0 {
		return
	}
	// The operand is now evaluated for elements that the stylesheet may never ask about, so it must not fail the run.
	saved := c.Save()
	err := budget.Catch(func() { *x = c.newValueIndex(e, d.Root()) })
	if err != nil && errcode.Of(err) == nil && !errors.Is(err, budget.ErrBytes) {
		budget.Abort(err)
	}
	c.Restore(saved)
}

// newValueIndex builds an index. The result has no elements if there is no room for them.
func (c *Context) newValueIndex(e *equality, root dom.Node) valueIndex {
	const entryBytes = 96
	names, mark := c.indexOf(root), c.Mark()
	x := valueIndex{elements: map[xsd.Key]*elementList{}, isDense: true}
	for n := names.Descendants(root, dom.Node{}, &e.test); n.Exists(); n = names.Descendants(root, n, &e.test) {
		c.Tick()
		values := c.Atomize(e.operand(c, n))
		x.isDense = x.isDense && values.Len() > 0
		for value := range values.All() {
			x.decimals = value.Type().IsDecimal()
			key := value.GroupKey(nil)
			found := x.elements[key]
			bytes := 2 * dom.NodeBytes
			if found == nil {
				bytes += entryBytes + key.Bytes()
			}
			if !c.Spare(bytes) {
				return valueIndex{}
			}
			if found == nil {
				if !x.decimals {
					key = xsd.NewString(strings.Clone(value.Text())).GroupKey(nil) // the text may be part of a longer string
				}
				x.elements[key] = &elementList{nodes: []dom.Node{n}}
			} else if found.nodes[len(found.nodes)-1] != n {
				found.nodes = append(found.nodes, n)
			}
		}
		c.Release(mark)
	}
	return x
}
