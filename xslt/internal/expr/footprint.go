package expr

import (
	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// A footprint is an upper bound of the memory that a clone of a value keeps alive.
// It counts shared parts again each time, so it is only ever used to lower another
// upper bound: the memory that was allocated while the value was computed.
const maxFootprint = 1 << 50

// maxContainment bounds the nesting of maps, arrays and functions inside each
// other, and so the stack of all the code that walks them.
const maxContainment = 10_000

// contents describes what a map, an array or a function holds.
type contents struct {
	bytes int64
	depth int
}

// include records that the container holds v.
func (s *contents) include(v *Value) {
	s.bytes = min(s.bytes+int64(valueBytes)+v.footprint(maxFootprint), maxFootprint)
	s.depth = max(s.depth, v.item.contents().depth+1)
	for _, it := range v.slice() {
		s.depth = max(s.depth, it.contents().depth+1)
	}
	if s.depth > maxContainment {
		budget.Exceed("maps, arrays and functions are nested more than %d deep", maxContainment)
	}
}

func (it Item) contents() contents {
	switch it.Type() {
	case mapTag:
		return it.Map().contents
	case arrayTag:
		return it.Array().contents
	case functionTag:
		return it.function().contents
	}
	return contents{}
}

func (it Item) footprint() int64 {
	const containerBytes = 128
	switch {
	case it.IsAtomic():
		return int64(it.Bytes())
	case it.IsNode():
		return nodeFootprint(it.Node())
	}
	return containerBytes + it.contents().bytes
}

func nodeFootprint(n dom.Node) int64 {
	if d := n.Document(); d.Temporary {
		return int64(d.Bytes() + dom.LeafBytes)
	}
	return 0
}

// footprint returns the footprint of v, or enough if that is less.
func (v *Value) footprint(enough int64) int64 {
	bytes := int64(len(v.Str) + len(v.Nodes)*dom.NodeBytes + len(v.slice())*itemBytes)
	if v.Type == Single {
		bytes = v.item.footprint()
	}
	for i := 0; i < len(v.Nodes) && bytes < enough; i++ {
		bytes += nodeFootprint(v.Nodes[i])
	}
	for i, items := 0, v.slice(); i < len(items) && bytes < enough; i++ {
		bytes += items[i].footprint()
	}
	return min(bytes, enough)
}

// allocated returns the scoped bytes that have been charged so far, released or not.
func (c *Context) allocated() int64 { return c.released + c.Scoped }

// worthCloning reports whether a value is so much smaller than what was allocated
// for it that the value should be cloned, and the rest let go. The margin keeps
// the time spent on cloning in proportion to the time spent on allocating.
func worthCloning(footprint, allocated int64) bool { return allocated > footprint+footprint/4 }

// Compact returns the memory that v keeps alive, out of the bytes that were
// allocated while v was computed. It replaces v by a clone if that frees much.
func (v *Value) Compact(allocated int64) int64 {
	footprint := v.footprint(allocated)
	if allocated <= 0 || !worthCloning(footprint, allocated) {
		return allocated
	}
	*v = v.Clone()
	return footprint
}

// Retain is Release for all but v, which stays valid and charged.
func (c *Context) Retain(m Mark, v *Value) {
	m.scoped += v.Compact(c.Scoped - m.scoped)
	moved := c.taken > m.taken && len(v.Nodes) > 0
	c.Release(m)
	if moved {
		// The nodes may be in this very buffer, but never before the place that they go to.
		out := c.Take()
		for _, n := range v.Nodes {
			out.Add(n)
		}
		v.Nodes = out.Nodes
	}
}

// RetainAtomic is Retain for one atomic value, or none.
func (c *Context) RetainAtomic(m Mark, a xsd.Atomic) xsd.Atomic {
	v := AtomicValue(a)
	c.Retain(m, &v)
	return v.First().Atomic
}

// Bytes returns the footprint of v.
func (v *Value) Bytes() int { return int(v.footprint(maxFootprint)) }
