package output

import (
	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
)

// Capture is the Sink for the content of a variable, an attribute or a message.
type Capture struct {
	Tree dom.Builder

	budget   *budget.Budget
	textOnly bool
	counted  int
}

const nodeBytes = 32

// Reset starts a new result. With textOnly, its string-value alone is kept.
func (c *Capture) Reset(b *budget.Budget, textOnly bool) {
	c.Tree.Reset()
	c.budget, c.textOnly, c.counted = b, textOnly, 0
}

// Finish gives the result's bytes back to the budget: from here on they are
// the business of whoever takes it from Tree.
func (c *Capture) Finish() { c.budget.Keep(-c.counted) }

// Release empties Tree, and lets go of its memory if that is much.
func (c *Capture) Release() {
	const keptBytes = 16 << 10
	if c.counted > keptBytes {
		c.Tree = dom.Builder{}
	}
}

func (c *Capture) count(bytes int) {
	c.counted += bytes
	c.budget.Keep(bytes)
}

// Start implements Sink.
func (c *Capture) Start(name *dom.Name, declared []dom.Binding, attrs []dom.Attr) {
	if c.textOnly {
		return
	}
	c.count(len(name.Qualified) + nodeBytes*(1+len(declared)))
	for _, a := range attrs {
		c.count(len(a.Name.Qualified) + len(a.Value) + nodeBytes)
	}
	c.Tree.Start(name, declared, attrs)
}

// End implements Sink.
func (c *Capture) End(*dom.Name) {
	if !c.textOnly {
		c.count(nodeBytes) // for the text that may follow
		c.Tree.End()
	}
}

// Text implements Sink.
func (c *Capture) Text(s string, unescaped bool) {
	if unescaped = unescaped && !c.textOnly; unescaped {
		c.count(2 * nodeBytes)
	}
	c.count(len(s))
	c.Tree.Text(s, unescaped)
}

// Comment implements Sink.
func (c *Capture) Comment(s string) {
	if !c.textOnly {
		c.count(len(s) + 2*nodeBytes)
		c.Tree.Comment(s)
	}
}

// Instruction implements Sink.
func (c *Capture) Instruction(target, data string) {
	if !c.textOnly {
		c.count(len(target) + len(data) + 4*nodeBytes)
		c.Tree.Instruction(target, data)
	}
}
