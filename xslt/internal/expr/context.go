package expr

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
)

// Context is the state of one evaluation or transformation, apart from the
// context node, which is passed along as an argument.
//
// Node-sets live in buffers that are taken and released as a stack. A node-set
// that an expression returns is read-only, and is valid until the caller
// releases a Mark from before the call.
type Context struct {
	budget.Budget
	Position, Size int
	// Current is what XSLT's current() returns.
	Current dom.Node
	// Host is the transformation, for the functions and variables that it supplies.
	Host any

	buffers   []*Buffer
	taken     int
	documents int
	siblings  map[*step][]selection
}

// Mark is a point to release a Context's values back to.
type Mark struct {
	taken  int
	scoped int64
}

// Mark returns the present point.
func (c *Context) Mark() Mark { return Mark{c.taken, c.Scoped} }

// Release frees the values made since m.
func (c *Context) Release(m Mark) { c.taken, c.Scoped = m.taken, m.scoped }

// Detach is Release for all but v, which it moves out of the buffers. It
// returns an estimate of the bytes that v holds, for the caller to count.
func (c *Context) Detach(m Mark, v *Value) (bytes int) {
	v.Nodes = slices.Clone(v.Nodes)
	bytes = int(c.Scoped - m.scoped)
	if len(v.Nodes) == 0 {
		bytes = min(bytes, len(v.Str))
	}
	c.Release(m)
	return bytes + len(v.Nodes)*dom.NodeBytes
}

// StringOf returns the string-value of n.
func (c *Context) StringOf(n dom.Node) string { return n.StringValue(&c.Budget) }

// NumberOf returns the string-value of n as a number.
func (c *Context) NumberOf(n dom.Node) float64 {
	scoped := c.Scoped
	f := ParseNumber(n.StringValue(&c.Budget))
	c.Scoped = scoped
	return f
}

// Adopt gives a document its place after those that c has seen, and returns its root.
func (c *Context) Adopt(d *dom.Document) dom.Node {
	c.documents++
	d.Serial = c.documents
	return d.Root()
}

// Reset readies c for another use, and lets go of the documents that it saw.
func (c *Context) Reset() {
	const keptBuffers, keptNodes = 256, 1 << 17
	c.buffers = slices.Delete(c.buffers, min(len(c.buffers), keptBuffers), len(c.buffers))
	room := keptNodes
	for _, b := range c.buffers {
		clear(b.Nodes[:b.counted])
		if b.counted = 0; cap(b.Nodes) > room {
			b.Nodes = nil
		}
		room -= cap(b.Nodes)
	}
	*c = Context{buffers: c.buffers}
}

// Buffer gathers a node-set.
type Buffer struct {
	Nodes []dom.Node
	// counted is how much of Nodes' capacity the budget knows of. No more is used.
	counted int
	c       *Context
}

// Take returns an empty buffer.
func (c *Context) Take() *Buffer {
	if c.taken == len(c.buffers) {
		c.buffers = append(c.buffers, &Buffer{c: c})
	}
	b := c.buffers[c.taken]
	c.taken++
	b.Nodes = b.Nodes[:0]
	return b
}

// One returns the node-set that holds just n, or nothing if n is none.
func (c *Context) One(n dom.Node) []dom.Node {
	if !n.Exists() {
		return nil
	}
	b := c.Take()
	b.Add(n)
	return b.Nodes
}

// Add appends a node.
func (b *Buffer) Add(n dom.Node) {
	if len(b.Nodes) == b.counted {
		b.grow()
	}
	b.Nodes = append(b.Nodes, n)
}

func (b *Buffer) grow() {
	if b.c.Reclaim == nil {
		b.c.Reclaim = b.c.dropIdleBuffers
	}
	more := b.counted/2 + 8
	b.c.Keep(more * dom.NodeBytes)
	b.Nodes = slices.Grow(b.Nodes, more)
	b.counted += more
}

func (c *Context) dropIdleBuffers() {
	for _, b := range c.buffers[c.taken:] {
		c.Keep(-b.counted * dom.NodeBytes)
		b.Nodes, b.counted = nil, 0
	}
}

// Sort puts the buffer in document order, without duplicates, and returns it.
func (b *Buffer) Sort() []dom.Node {
	for i := 1; i < len(b.Nodes); i++ {
		if !b.Nodes[i-1].Before(b.Nodes[i]) {
			slices.SortFunc(b.Nodes, func(n, m dom.Node) int {
				b.c.Tick()
				return dom.Compare(n, m)
			})
			b.Nodes = slices.Compact(b.Nodes)
			break
		}
	}
	return b.Nodes
}
