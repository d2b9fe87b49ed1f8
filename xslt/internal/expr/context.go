package expr

import (
	"cmp"
	"slices"
	"time"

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
	// Item is the context item where the context node is none. If Item is none too, the focus is absent.
	Item Item
	// Current is what XSLT's current() returns. If Current is none, CurrentItem is.
	Current     dom.Node
	CurrentItem Item
	// Depth counts the calls that are active, and Height their closures. A MaxDepth of 0 is DefaultMaxDepth.
	Depth, MaxDepth, Height int
	// Load, if set, reads the resource at a URI.
	Load func(uri string) ([]byte, error)
	// Trace, if set, takes the output of fn:trace.
	Trace func(string)
	// Host is the transformation, for the functions and variables that it supplies.
	Host any

	buffers   []*Buffer
	taken     int
	documents int
	siblings  map[*step][]selection

	variables []Value // see frame
	captured  []Value // by the running inline function
	arguments []Value // of the calls that are being made
	released  int64   // the scoped bytes that have been released
	building  int64   // the kept bytes of the Builders that are in use

	id         *runID
	now        time.Time
	remembered map[any]any
	invariants map[invariantKey]invariantResult
	searched   *documentSearches // the latest of those in remembered
}

// runID tells one run from all others, by its address.
type runID struct{ _ byte }

func (c *Context) run() *runID {
	if c.id == nil {
		c.id = new(runID)
	}
	return c.id
}

// Now returns the current time, which stays the same for a whole run.
func (c *Context) Now() time.Time {
	if c.now.IsZero() {
		c.now = time.Now().UTC()
	}
	return c.now
}

// Remember returns what compute gave when it was first called for key in this run.
func (c *Context) Remember(key any, compute func() any) any {
	result, found := c.remembered[key]
	if found {
		return result
	}
	result = compute()
	if c.remembered == nil {
		c.remembered = map[any]any{}
	}
	c.remembered[key] = result
	return result
}

const (
	// DefaultMaxDepth bounds the calls that are active at once, where the caller names no limit.
	DefaultMaxDepth = 3000
	// maxActiveHeight bounds the closures that are active at once, and so keeps
	// the goroutine's stack far from its limit, whatever MaxDepth is.
	maxActiveHeight = 400_000
)

// Climb counts closures that are about to nest. The caller takes them off Height again.
func (c *Context) Climb(height int) {
	c.Tick()
	c.Height += height
	if c.Height > maxActiveHeight {
		budget.Exceed("the transformation is nested too deep, at %d calls", c.Depth)
	}
}

// Enter counts a call, whose closures have a height.
func (c *Context) Enter(height int) {
	c.Depth++
	if limit := cmp.Or(c.MaxDepth, DefaultMaxDepth); c.Depth > limit {
		budget.Reach(budget.ErrDepth, "calls are nested deeper than the limit of %d", limit)
	}
	c.Climb(height)
}

// Leave undoes Enter.
func (c *Context) Leave(height int) { c.Depth, c.Height = c.Depth-1, c.Height-height }

// Checkpoint is the state that an abort can leave changed.
type Checkpoint struct {
	mark                                Mark
	focus                               focus
	current                             dom.Node
	currentItem                         Item
	captured                            []Value
	depth, height, variables, arguments int
	building                            int64
}

// Save returns the present state.
func (c *Context) Save() Checkpoint {
	return Checkpoint{c.Mark(), c.focus(), c.Current, c.CurrentItem, c.captured, c.Depth, c.Height, len(c.variables), len(c.arguments), c.building}
}

// Restore returns to a state after an abort. No Builder from before Save may have been used since.
func (c *Context) Restore(s Checkpoint) {
	c.Release(s.mark)
	c.setFocus(s.focus)
	c.Current, c.CurrentItem, c.captured, c.Depth, c.Height = s.current, s.currentItem, s.captured, s.depth, s.height
	c.variables, c.arguments = c.variables[:s.variables], c.arguments[:s.arguments]
	c.Keep(int(s.building - c.building))
	c.building = s.building
}

// Mark is a point to release a Context's values back to.
type Mark struct {
	taken  int
	scoped int64
}

// Mark returns the present point.
func (c *Context) Mark() Mark { return Mark{c.taken, c.Scoped} }

// Release frees the values made since m.
func (c *Context) Release(m Mark) {
	c.released += c.Scoped - m.scoped
	c.taken, c.Scoped = m.taken, m.scoped
}

// Detach is Release for all but v, which it moves out of the buffers. It
// returns an estimate of the bytes that v holds, for the caller to count.
func (c *Context) Detach(m Mark, v *Value) (bytes int) {
	v.Nodes = slices.Clone(v.Nodes)
	bytes = int(c.Scoped - m.scoped)
	if len(v.Nodes) == 0 {
		bytes = int(v.Compact(int64(bytes)))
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
	*c = Context{buffers: c.buffers, variables: emptied(c.variables), arguments: emptied(c.arguments)}
}

func emptied(stack []Value) []Value {
	const keptValues = 64
	if cap(stack) > keptValues {
		return nil
	}
	clear(stack[:cap(stack)])
	return stack[:0]
}
