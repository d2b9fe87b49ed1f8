package xslt

import (
	"fmt"
	"maps"
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// accumulator is an xsl:accumulator.
type accumulator struct {
	*template
	name    name
	initial expr.ValueFunc
	rules   []accumulatorRule // the last in the stylesheet comes first
}

type accumulatorRule struct {
	patterns []expr.Pattern
	atEnd    bool
	value    expr.ValueFunc
	at       int
}

// event is the start or the end of a node, in a walk through a tree.
type event struct {
	node  dom.Node
	atEnd bool
}

// next returns the event after e, whose node does not exist at the end of the tree.
func (e event) next() event {
	switch {
	case !e.atEnd && e.node.FirstChild().Exists():
		return event{node: e.node.FirstChild()}
	case !e.atEnd:
		return event{e.node, true}
	case e.node.NextSibling().Exists():
		return event{node: e.node.NextSibling()}
	}
	return event{e.node.Parent(), true}
}

// eventNumber numbers an event of the node at an index of its document.
func eventNumber(index int, atEnd bool) int {
	if atEnd {
		return 2*index + 1
	}
	return 2 * index
}

// accumulation is the values of one accumulator in one tree. It is extended
// only as far as is asked for, so that accumulators can use each other.
type accumulation struct {
	values []expr.Value
	// counts has, by event number, how many values there were after the event, or 0 before that is known.
	counts  []int32
	next    event
	running bool
}

type accumulationKey struct {
	*accumulator
	*dom.Document
}

// copiedNode is a copy that keeps the accumulator values of its original.
type copiedNode struct{ copy, original dom.Node }

func (s *site) declareAccumulator() func() {
	a := &accumulator{template: s.newTemplate(), name: s.declaredName()}
	s.define("XTSE3350", fmt.Sprintf("the accumulator %q", a.name))
	s.sheet.accumulators[a.name] = a
	return func() {
		declared, role := s.declaredType(), expr.Role{Code: "XPTY0004", What: fmt.Sprintf("the accumulator %q", a.name)}
		a.initial = s.typed(s.expression("initial-value"), declared, role).Value()
		for _, inner := range slices.Backward(s.elements("accumulator-rule")) {
			withValue := inner.with(inner.bind(name{local: "value"}, expr.Unknown, declared)) // in the first slot
			a.rules = append(a.rules, accumulatorRule{
				patterns: inner.patterns("match"), atEnd: inner.choice("phase", "start", "end") == "end", at: inner.place(),
				value: inner.typed(withValue.selectOrContent(inner.children(), "XTSE0010"), declared, role).Value(),
			})
		}
		if len(a.rules) == 0 {
			s.fail("%s needs at least one xsl:accumulator-rule", s.tag())
		}
	}
}

// usedAccumulators returns the accumulators that the attribute use-accumulators names.
func (s *site) usedAccumulators() (used []*accumulator) {
	if dom.Trim(s.attribute("use-accumulators")) == "#all" {
		return slices.Collect(maps.Values(s.sheet.accumulators))
	}
	for qualified := range dom.Words(s.attribute("use-accumulators")) {
		n := s.resolve("use-accumulators", qualified)
		switch a := s.sheet.accumulators[n]; {
		case a == nil:
			s.failCode("XTSE3300", "unknown accumulator %q%s", n, suggest(n, s.sheet.accumulators))
		case slices.Contains(used, a):
			s.failCode("XTSE3300", "use-accumulators names %q twice", n)
		default:
			used = append(used, a)
		}
	}
	return used
}

// declareModeAccumulators notes which accumulators apply to the input, if a transformation starts in m.
func (s *site) declareModeAccumulators(m *mode) (later func()) {
	if !s.has("use-accumulators") {
		return nil
	}
	s.defineAs("XTSE0545", fmt.Sprintf("use-accumulators of %s", m), fmt.Sprint(slices.Sorted(dom.Words(s.attribute("use-accumulators")))))
	return func() { m.accumulators = s.usedAccumulators() }
}

// accumulatorFunction compiles accumulator-before or accumulator-after.
func accumulatorFunction(atEnd bool) callCompiler {
	return func(s *site, args []*expr.Expr) *expr.Expr {
		which := named(s, args[0], "XTDE3340", func(n name) *accumulator {
			if s.sheet.accumulators[n] == nil {
				s.sheet.raise("XTDE3340", "unknown accumulator %q%s", dom.Excerpt(n.String()), suggest(n, s.sheet.accumulators))
			}
			return s.sheet.accumulators[n]
		})
		return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value {
			t, a := runOf(c), which(c, n)
			switch {
			case !t.contextItem(n).Exists():
				s.sheet.raise("XTDE3350", "the accumulator %q needs a context item, and there is none", a.name)
			case !n.Exists() || n.Kind()&(dom.Attribute|dom.Namespace) != 0:
				s.sheet.raise("XTTE3360", "the accumulator %q has values only at nodes, other than attributes and namespaces", a.name)
			}
			d, index := t.original(n)
			if !t.applies(a, d) {
				s.sheet.raise("XTDE3362", "the accumulator %q does not apply to this document; name it in use-accumulators of xsl:mode or xsl:source-document", a.name)
			}
			return t.accumulated(a, d, eventNumber(index, atEnd))
		}).Using(expr.UsesLocals)
	}
}

// applicable is the accumulators that may be used on a document. A document that has no such entry takes all.
type applicable struct {
	document     *dom.Document
	accumulators []*accumulator
	outer        *applicable
}

// restrictAccumulators lets only some accumulators apply to the document of n. It returns the entries from before.
func (t *run) restrictAccumulators(n dom.Node, used []*accumulator) (outer *applicable) {
	outer = t.applicable
	if len(t.sheet.accumulators) > 0 {
		t.applicable = &applicable{n.Document(), used, outer}
	}
	return outer
}

func (t *run) applies(a *accumulator, d *dom.Document) bool {
	for entry := t.applicable; entry != nil; entry = entry.outer {
		if entry.document == d {
			return slices.Contains(entry.accumulators, a)
		}
	}
	return true
}

// noteCopy lets a copy that has a tree of its own keep the accumulator values of its original. It returns the copy.
func (t *run) noteCopy(duplicate, original expr.Item) expr.Item {
	if len(t.sheet.accumulators) == 0 || !duplicate.IsNode() {
		return duplicate
	}
	if t.copies == nil {
		t.copies = map[*dom.Document]copiedNode{}
	}
	d := duplicate.Node().Document()
	t.Keep(dom.LeafBytes + d.Bytes())
	t.copies[d] = copiedNode{duplicate.Node(), original.Node()}
	return duplicate
}

// original returns the place of the node whose accumulator values n has.
func (t *run) original(n dom.Node) (d *dom.Document, index int) {
	for {
		c, isCopy := t.copies[n.Document()]
		if !isCopy {
			index, _ = n.Place()
			return n.Document(), index
		}
		for !c.copy.Contains(n) && c.copy != n { // n is an ancestor in a snapshot
			c = copiedNode{c.copy.Parent(), c.original.Parent()}
		}
		n = c.original.Document().NodeAt(c.original.Position() + n.Position() - c.copy.Position())
	}
}

// accumulated returns the value of an accumulator after an event.
func (t *run) accumulated(a *accumulator, d *dom.Document, number int) expr.Value {
	if t.accumulations == nil {
		t.accumulations = map[accumulationKey]*accumulation{}
	}
	walk := t.accumulations[accumulationKey{a, d}]
	if walk == nil {
		t.Keep(dom.LeafBytes + d.Bytes()) // the key keeps the tree alive, and counts is smaller than the tree
		walk = &accumulation{next: event{node: d.Root()}, counts: make([]int32, eventNumber(d.Len(), false))}
		t.accumulations[accumulationKey{a, d}] = walk
	}
	if walk.counts[number] == 0 {
		t.extend(walk, a, number)
	}
	return walk.values[walk.counts[number]-1]
}

// extend applies an accumulator's rules up to an event.
func (t *run) extend(walk *accumulation, a *accumulator, number int) {
	if walk.running {
		t.sheet.raise("XTDE3400", "the accumulator %q is defined in terms of itself", a.name)
	}
	walk.running = true
	defer func() { walk.running = false }()
	outer, at := t.checkpoint(), t.at
	t.isolate()
	t.Enter(a.height)
	t.enterFrame(&a.frame)
	add := func(value expr.ValueFunc, n dom.Node) {
		mark := t.Mark()
		v := value(&t.Context, n)
		t.Keep(valueBytes + t.Detach(mark, &v))
		walk.values = append(walk.values, v)
	}
	for ; walk.counts[number] == 0; walk.next = walk.next.next() {
		t.Tick()
		n := t.focusOn(expr.NodeItem(walk.next.node))
		if len(walk.values) == 0 {
			t.at = a.at
			add(a.initial, n)
		}
		for _, r := range a.rules {
			if t.at = r.at; r.atEnd == walk.next.atEnd && matchesAny(&t.Context, r.patterns, n) {
				t.locals[t.base] = walk.values[len(walk.values)-1]
				add(r.value, n)
				break
			}
		}
		index, _ := n.Place()
		walk.counts[eventNumber(index, walk.next.atEnd)] = int32(len(walk.values))
	}
	t.Leave(a.height)
	t.rollBack(&outer)
	t.at = at
}
