package xslt

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// tailInstructions may stand in the tail position of an xsl:iterate, or hand that position on to their content.
var tailInstructions = []string{"break", "next-iteration", "if", "choose", "try"}

// iteration is an xsl:iterate.
type iteration struct {
	params    []param
	firstSlot int
}

// loop is a running xsl:iterate. Nothing follows xsl:break and xsl:next-iteration,
// so they need only leave word here.
type loop struct {
	broken bool
	// next has the new value of each param, or else a value of the type Unknown.
	next []expr.Value
	// bytes and nextBytes are counted as kept, for each param's value and for its new one.
	bytes, nextBytes []int
	scoped           int64 // the scoped bytes before the first item
}

// liveBytes returns the memory that the loop has made and still has, which a param's new value cannot exceed.
func (l *loop) liveBytes(t *run) int {
	bytes := int(t.Scoped - l.scoped)
	for _, each := range l.bytes {
		bytes += each
	}
	return bytes
}

func (s *site) iterate() instruction {
	selected, it := s.selected(), new(iteration)
	if s.locals != nil {
		it.firstSlot = s.locals.slot + 1
	}
	params, rest := leading(s.children(), "param")
	for _, node := range params {
		if p := s.enter(node); p.isMandatory() {
			p.failCode("XTSE3520", "a param of %s needs a default", s.tag())
		} else if p.yes("tunnel") {
			p.failCode("XTSE0020", "only a template's param can tunnel")
		}
	}
	var inside *site
	it.params, inside = s.params(params)
	completions, rest := inside.leadingSites(rest, "on-completion")
	completion := instruction(nothing)
	for i, inner := range completions {
		if i > 0 {
			inner.fail("%s can have only one %s", s.tag(), inner.tag())
		}
		completion = inner.selectOrContentOutput(inner.children(), "XTSE3125")
	}
	body := *inside
	body.tailOf = it
	content := body.sequence(rest)
	return func(t *run, n dom.Node) {
		items, outer, outerLoop := selected(t, n), t.focus(), t.loop
		l := it.start(t, n)
		defer l.release(t)
		t.Size, t.rule, t.loop = items.len(), nil, l
		for i := 0; i < items.len() && !l.broken; i++ {
			t.Tick()
			content(t, t.visit(&items, i))
			it.advance(t, l)
		}
		if !l.broken {
			completion(t, t.focusOn(expr.Item{}))
		}
		clear(t.locals[t.base+it.firstSlot:][:len(it.params)])
		t.setFocus(outer)
		t.loop = outerLoop
	}
}

// start gives the params their first values.
func (it *iteration) start(t *run, n dom.Node) *loop {
	for i := range it.params {
		v := it.params[i].value(&t.Context, n)
		t.locals[t.base+it.firstSlot+i] = v
	}
	count := len(it.params)
	return &loop{next: make([]expr.Value, count), bytes: make([]int, count), nextBytes: make([]int, count), scoped: t.Scoped}
}

// advance gives the params the values that xsl:next-iteration left.
func (it *iteration) advance(t *run, l *loop) {
	for i := range l.next {
		if l.next[i].Type != expr.Unknown {
			t.Keep(-l.bytes[i])
			t.locals[t.base+it.firstSlot+i], l.bytes[i] = l.next[i], l.nextBytes[i]
			l.next[i], l.nextBytes[i] = expr.Value{}, 0
		}
	}
}

func (l *loop) release(t *run) {
	for i := range l.bytes {
		t.Keep(-l.bytes[i] - l.nextBytes[i])
	}
}

// leaveTail checks that the element is in the tail position of an xsl:iterate, which its content is not.
func (s *site) leaveTail() *iteration {
	it := s.tailOf
	if it == nil {
		s.failCode("XTSE3120", "%s must be the last thing that an xsl:iterate does for an item", s.tag())
	}
	s.tailOf = nil
	return it
}

func (s *site) breakIteration() instruction {
	s.leaveTail()
	content := s.selectOrContentOutput(s.children(), "XTSE3125")
	return func(t *run, n dom.Node) {
		content(t, n)
		t.loop.broken = true
	}
}

func (s *site) nextIteration() instruction {
	it, sites := s.leaveTail(), s.elements("with-param")
	passed := s.compileWithParams(sites)
	targets := make([]int, len(passed))
	for i, given := range passed {
		targets[i] = slices.IndexFunc(it.params, func(p param) bool { return p.id == given.id })
		if targets[i] < 0 || given.tunnel {
			sites[i].failCode("XTSE3130", "the xsl:iterate has no param %q", sites[i].name("name"))
		}
	}
	return func(t *run, n dom.Node) {
		arguments, _ := passed.push(t, n)
		for i, target := range targets {
			arguments[i].value = it.params[target].convert(t, arguments[i].value)
		}
		for i, target := range targets {
			v := arguments[i].value.Owned(&t.Context)
			// The new value may be a part of the old one or of what this item made, and may take over another param's.
			own := int(v.Compact(t.Scoped - t.loop.scoped + int64(t.loop.bytes[target])))
			t.loop.next[target], t.loop.nextBytes[target] = v, max(own, min(v.Bytes(), t.loop.liveBytes(t)))
			t.Keep(t.loop.nextBytes[target])
		}
		t.pop(arguments)
	}
}
