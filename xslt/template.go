package xslt

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// template is content that has variables of its own: an xsl:template, a
// func:function or an xsl:attribute-set.
type template struct {
	at   int
	site *site
	frame
	params []param // in the first slots
	body   instruction
}

// frame is what running a template takes.
type frame struct {
	slots, height int
	// globals are those that it refers to.
	globals []*global
}

// param is an xsl:param with its default, or an xsl:with-param.
type param struct {
	id    int
	at    int
	value valueFunc
}

// argument is a value that is passed to the param with the same id.
type argument struct {
	id    int
	value expr.Value
}

// rule is a template with one alternative of its pattern.
type rule struct {
	expr.Pattern
	*template
	mode  *mode
	level *level
	rank  int // of the rules that match, the one with the least rank is taken
}

type mode struct {
	rules []*rule
	// Each list is in order of rank.
	byName map[uint64][]*rule
	byKind [8][]*rule // the rules that want no name
}

func kindIndex(k dom.Kind) int { return bits.TrailingZeros8(uint8(k)) & 7 }

func (c *compiler) mode(n name) *mode {
	if c.modes[n] == nil {
		c.modes[n] = &mode{byName: map[uint64][]*rule{}}
	}
	return c.modes[n]
}

func (s *site) modeAttribute() *mode {
	if !s.has("mode") || s.lenient && !dom.IsQName(dom.Trim(s.attribute("mode"))) {
		return s.sheet.defaultMode
	}
	return s.mode(s.name("mode"))
}

func (m *mode) index() {
	slices.Reverse(m.rules) // of equal rules, the last wins
	slices.SortStableFunc(m.rules, func(a, b *rule) int {
		return cmp.Or(b.level.precedence-a.level.precedence, cmp.Compare(b.Priority, a.Priority))
	})
	for rank, r := range m.rules {
		if r.rank = rank; r.Test.Name != nil {
			m.byName[r.Test.Name.Key] = append(m.byName[r.Test.Name.Key], r)
			continue
		}
		for i := range m.byKind {
			if r.Test.Kinds&(1<<i) != 0 {
				m.byKind[i] = append(m.byKind[i], r)
			}
		}
	}
}

// find returns the rule for n: among all, or those that importer imports.
func (m *mode) find(t *run, n dom.Node, importer *level) *rule {
	kind := n.Kind()
	var named []*rule
	if kind&(dom.Element|dom.Attribute|dom.Instruction) != 0 {
		named = m.byName[n.Name().Key]
	}
	for general := m.byKind[kindIndex(kind)]; len(named)+len(general) > 0; {
		var r *rule
		if len(general) == 0 || len(named) > 0 && named[0].rank < general[0].rank {
			r, named = named[0], named[1:]
		} else {
			r, general = general[0], general[1:]
		}
		if importer != nil && (r.level.precedence < importer.lowest || r.level.precedence >= importer.precedence) {
			continue
		}
		at := t.at
		t.at = r.at
		matches := r.Matches(&t.Context, n)
		if t.at = at; matches {
			return r
		}
	}
	return nil
}

// newTemplate starts a template at s, which then counts its variables.
func (s *site) newTemplate() *template {
	t := &template{site: s, at: s.place()}
	s.frame = &t.frame
	s.reach(0)
	return t
}

func (t *template) compile() {
	s := t.site
	params, rest := s.leading("param")
	for _, node := range params {
		inner := s.enter(node)
		inner.takes("name!", "select")
		n := inner.name("name")
		otherwise, _ := inner.value()
		t.params = append(t.params, param{s.paramID(n), inner.place(), otherwise})
		s = s.with(inner.bind(n, expr.Unknown))
	}
	t.body = s.sequence(rest)
}

func (c *compiler) paramID(n name) int {
	id, known := c.paramIDs[n]
	if !known {
		id = len(c.paramIDs)
		c.paramIDs[n] = id
	}
	return id
}

func (s *site) declareTemplate() func() {
	s.takes("match", "name", "priority", "mode")
	if !s.has("match") && !s.has("name") {
		s.fail(`%s needs the attribute "match" or "name"`, s.tag())
	}
	if !s.has("match") && s.has("mode") {
		s.fail(`%s has a "mode", so it needs a "match"`, s.tag())
	}
	priority := expr.ParseNumber(s.attribute("priority"))
	if s.has("priority") && math.IsNaN(priority) && !s.lenient {
		s.fail("priority is %q; it must be a number", s.attribute("priority"))
	}
	t := s.newTemplate()
	if s.has("name") {
		n := s.name("name")
		if earlier := s.templates[n]; earlier != nil {
			s.refuseRedefinition("template", n, earlier.site)
		}
		s.templates[n] = t
	}
	return func() {
		if s.has("match") {
			m := s.modeAttribute()
			for _, pattern := range s.withoutVariables("a template's match").patterns("match") {
				if !math.IsNaN(priority) {
					pattern.Priority = priority
				}
				m.rules = append(m.rules, &rule{Pattern: pattern, template: t, mode: m, level: s.module.level})
			}
		}
		t.compile()
	}
}

// declareSimplified takes a literal result element as the template for the root.
func (s *site) declareSimplified() func() {
	t := s.newTemplate()
	return func() {
		m := s.sheet.defaultMode
		m.rules = append(m.rules, &rule{Pattern: expr.CompilePattern("/", s)[0], template: t, mode: m, level: s.module.level})
		t.body = s.sequence([]child{{element: s.node}})
	}
}

// enterFrame makes room for local variables, and returns what leaveFrame needs.
func (t *run) enterFrame(f *frame) (base int) {
	t.climb(f.height)
	base, t.base = t.base, len(t.locals)
	if f.slots > 0 {
		t.Keep(f.slots * valueBytes)
		t.locals = slices.Grow(t.locals, f.slots)[:t.base+f.slots]
	}
	return base
}

func (t *run) leaveFrame(f *frame, base int) {
	if f.slots > 0 {
		t.Keep(-f.slots * valueBytes)
		clear(t.locals[t.base:])
		t.locals = t.locals[:t.base]
	}
	t.base = base
	t.height -= f.height
}

// call runs a template. Its caller releases the values of its params.
func (t *run) call(template *template, n dom.Node, arguments []argument) {
	if t.depth++; t.depth > t.options.MaxDepth {
		budget.Reach(budget.ErrDepth, "calls are nested deeper than the limit of %d", t.options.MaxDepth)
	}
	base, at := t.enterFrame(&template.frame), t.at
params:
	for slot := range template.params {
		p := &template.params[slot]
		for i := range arguments {
			if arguments[i].id == p.id {
				t.locals[t.base+slot] = arguments[i].value
				continue params
			}
		}
		t.at = p.at
		v := p.value(t, n)
		t.locals[t.base+slot] = v
	}
	template.body(t, n)
	t.leaveFrame(&template.frame, base)
	t.at = at
	t.depth--
}

func (t *run) applyTemplates(nodes []dom.Node, m *mode, arguments []argument) {
	outer, mark := t.focus(), t.Mark()
	t.Size = len(nodes)
	for i, n := range nodes {
		t.Current, t.Position = n, i+1
		t.applyRule(m.find(t, n, nil), m, n, arguments)
		t.Release(mark)
	}
	t.setFocus(outer)
}

// applyRule runs r, or the built-in rule if that is nil.
func (t *run) applyRule(r *rule, m *mode, n dom.Node, arguments []argument) {
	const builtInHeight = 2
	if r != nil {
		t.rule = r
		t.call(r.template, n, arguments)
		return
	}
	switch t.Tick(); n.Kind() {
	case dom.Root, dom.Element:
		children := t.Take()
		for child := n.FirstChild(); child.Exists(); child = child.NextSibling() {
			children.Add(child)
		}
		t.climb(builtInHeight)
		t.applyTemplates(children.Nodes, m, nil)
		t.height -= builtInHeight
	case dom.Text, dom.Attribute:
		t.out.Text(n.Value(), false)
	}
}
