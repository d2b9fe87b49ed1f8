package expr

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
)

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
