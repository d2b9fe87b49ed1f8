package xslt

import "github.com/wompmq/womp/xslt/internal/dom"

// descent is an xsl:apply-templates that selects all the attributes and children of some kinds, and has
// no params or sort keys. A template that holds nothing else is how a mode passes over the nodes that it
// has no other rule for, so it is run without the cost of a call.
type descent struct {
	kinds dom.Kind
	mode  *mode // nil for the current mode
	at    int
}

// descent returns the xsl:apply-templates at s as a descent, or nil if it is not one.
func (s *site) descent() *descent {
	if !s.has("select") || len(s.elements("sort", "with-param")) > 0 {
		return nil
	}
	kinds := s.selectionExpression("select", s.attribute("select")).ContentKinds()
	if kinds == 0 {
		return nil
	}
	return &descent{kinds, s.appliedMode(), s.place()}
}

// descend applies templates to the attributes and children of some kinds, which needs no buffer.
func (t *run) descend(parent dom.Node, kinds dom.Kind, m *mode) {
	if !hasContent(parent) {
		return
	}
	first := parent.NextContent(parent, kinds)
	if !first.Exists() {
		return
	}
	current, position, size, outerRule, outerMode := t.Current, t.Position, t.Size, t.rule, t.mode
	t.mode = m
	t.applyFrom(parent, first, kinds)
	t.Current, t.Position, t.Size, t.rule, t.mode = current, position, size, outerRule, outerMode
}

func hasContent(n dom.Node) bool { return n.Kind() <= dom.Element }

// applyFrom is the loop of descend, which starts at the first node and leaves the focus changed.
func (t *run) applyFrom(parent, first dom.Node, kinds dom.Kind) {
	m, mark, count := t.mode, t.Mark(), 0
	for i, n := 1, first; n.Exists(); i, n = i+1, parent.NextContent(n, kinds) {
		t.Current = n
		r := m.find(t, n, nil)
		if r != nil && r.descent != nil && !m.checked && (r.descent.mode == m || r.descent.mode == nil) {
			t.Enter(r.height)
			if hasContent(n) {
				if inner := n.NextContent(n, r.descent.kinds); inner.Exists() {
					at := t.at
					t.at = r.descent.at
					t.applyFrom(n, inner, r.descent.kinds)
					t.at = at
				}
			}
			t.Leave(r.height)
			continue
		}
		if count == 0 {
			count = i - 1 + countFrom(parent, n, kinds)
		}
		t.Position, t.Size = i, count
		t.applyRule(r, n, nil)
		t.Release(mark)
	}
}

func countFrom(parent, first dom.Node, kinds dom.Kind) (count int) {
	for n := first; n.Exists(); n = parent.NextContent(n, kinds) {
		count++
	}
	return count
}
