package xslt

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// counter finds the numbers of a node for xsl:number.
type counter struct {
	count, from []expr.Pattern // either may be empty
	// stable says that what the patterns match does not change during a run.
	stable bool
}

// tally remembers the last count at each level. Nodes are mostly numbered in
// order, so the next count stops there, and numbering them all takes linear time.
type tally struct{ levels []counted }

type counted struct {
	node   dom.Node
	like   dom.Test // what was counted, if there is no pattern
	number int
}

// numbers appends the numbers of n.
func (c *counter) numbers(t *run, n dom.Node, level string, numbers []int64) []int64 {
	if level == "any" {
		return append(numbers, int64(c.anyLevel(t, n)))
	}
	return c.ancestry(t, n, level == "multiple", numbers)
}

func (s *site) counter() *counter {
	c := new(counter)
	if s.has("count") {
		c.count = s.patterns("count")
	}
	if s.has("from") {
		c.from = s.patterns("from")
	}
	c.stable = !slices.ContainsFunc(slices.Concat(c.count, c.from), func(p expr.Pattern) bool { return p.Uses&expr.UsesLocals != 0 })
	return c
}

// like returns the test for nodes like n, if there is no pattern to count by.
func (c *counter) like(n dom.Node) (test dom.Test) {
	if len(c.count) == 0 {
		if test.Kinds = n.Kind(); test.Kinds&(dom.Root|dom.Text|dom.Comment) == 0 {
			test.Name = n.Name()
		}
	}
	return test
}

func (c *counter) counts(t *run, n dom.Node, like *dom.Test) bool {
	if t.Tick(); len(c.count) == 0 {
		return like.Matches(n)
	}
	return matchesAny(&t.Context, c.count, n)
}

// recall returns the last count at a level, if it counted the same nodes.
func (c *counter) recall(t *run, level int, like dom.Test) counted {
	if y := t.counters[c]; y != nil && level < len(y.levels) {
		if last := y.levels[level]; last.like.Kinds == like.Kinds && (like.Name == nil || like.Name.Same(last.like.Name)) {
			return last
		}
	}
	return counted{}
}

func (c *counter) remember(t *run, level int, result counted) {
	if !c.stable {
		return
	}
	if t.counters == nil {
		t.counters = map[*counter]*tally{}
	}
	if t.counters[c] == nil {
		t.counters[c] = new(tally)
	}
	if y := t.counters[c]; level < len(y.levels) {
		y.levels[level] = result
	} else if level == len(y.levels) {
		y.levels = append(y.levels, result)
	}
}

func (c *counter) anyLevel(t *run, n dom.Node) (number int) {
	like := c.like(n)
	last := c.recall(t, 0, like)
	for m := n; m.Exists(); m = m.Previous() {
		if m == last.node && m.Kind()&(dom.Attribute|dom.Namespace) == 0 {
			number += last.number
			break
		}
		if c.counts(t, m, &like) {
			number++
		}
		if matchesAny(&t.Context, c.from, m) {
			break
		}
	}
	c.remember(t, 0, counted{n, like, number})
	return number
}

// ancestry appends the number among its siblings of the nearest counted
// ancestor, or of all of them.
func (c *counter) ancestry(t *run, n dom.Node, all bool, numbers []int64) []int64 {
	like, ancestors := c.like(n), t.Take()
	for m := n; m.Exists() && (all || len(ancestors.Nodes) == 0); m = m.Parent() {
		// In XSLT 1.0, Xalan and libxslt agree that a list ends at the node itself if it
		// matches from. In XSLT 3.0, the node that matches from may be counted too.
		isStart := (all || m != n || t.sheet.modern) && matchesAny(&t.Context, c.from, m)
		if (!isStart || t.sheet.modern) && c.counts(t, m, &like) {
			ancestors.Add(m)
		}
		if isStart {
			break
		}
	}
	slices.Reverse(ancestors.Nodes)
	anyChild := dom.Test{Kinds: dom.ChildKind}
	for level, m := range ancestors.Nodes {
		last, number := c.recall(t, level, like), 0
		for sibling := m; sibling.Exists(); sibling = dom.PrecedingSiblings(m, sibling, &anyChild) {
			if sibling == last.node {
				number += last.number
				break
			}
			if c.counts(t, sibling, &like) {
				number++
			}
		}
		c.remember(t, level, counted{m, like, number})
		numbers = append(numbers, int64(number))
	}
	return numbers
}
