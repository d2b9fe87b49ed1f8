package xslt

import (
	"fmt"
	"maps"
	"slices"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// instructions has the compiler of each instruction but xsl:variable.
var instructions map[string]func(*site) instruction

func init() {
	instructions = map[string]func(*site) instruction{
		"apply-templates":        (*site).applyTemplates,
		"apply-imports":          (*site).applyImports,
		"call-template":          (*site).callTemplate,
		"for-each":               (*site).forEach,
		"if":                     (*site).condition,
		"choose":                 (*site).choose,
		"message":                (*site).message,
		"fallback":               func(s *site) instruction { s.takes(); return nothing },
		"text":                   (*site).text,
		"value-of":               (*site).valueOf,
		"number":                 (*site).number,
		"element":                (*site).computedElement,
		"attribute":              (*site).computedAttribute,
		"comment":                (*site).comment,
		"processing-instruction": (*site).processingInstruction,
		"copy":                   (*site).copy,
		"copy-of":                (*site).copyOf,
	}
}

// misplaced says where XSLT's other elements belong.
var misplaced = map[string]string{
	"param":      "at the top level, or first in xsl:template",
	"sort":       "in xsl:apply-templates, or first in xsl:for-each",
	"with-param": "in xsl:apply-templates or xsl:call-template",
	"when":       "in xsl:choose",
	"otherwise":  "in xsl:choose",
	"import":     "at the top level",
	"include":    "at the top level",
}

func nothing(*run, dom.Node) {}

func (s *site) content() instruction { return s.sequence(s.children()) }

// sequence compiles content. The values that an instruction makes are released
// after it, except a variable's, which last to the end of the sequence.
func (s *site) sequence(children []child) instruction {
	type step struct {
		run   instruction
		at    int
		binds bool
	}
	var steps []step
	var slots []int
	for _, c := range children {
		if !c.element.Exists() {
			steps = append(steps, step{run: literalText(c.text, false), at: s.place()})
			continue
		}
		inner := s.enter(c.element)
		if !inner.is("variable") {
			steps = append(steps, step{run: inner.instruction(), at: inner.place()})
			continue
		}
		run, l := inner.variable()
		steps, slots, s = append(steps, step{run, inner.place(), true}), append(slots, l.slot), s.with(l)
	}
	if len(steps) == 0 {
		return nothing
	}
	return func(t *run, n dom.Node) {
		at, start := t.at, t.Mark()
		mark := start
		for i := range steps {
			s := &steps[i]
			t.at = s.at
			if s.run(t, n); s.binds {
				mark = t.Mark()
			} else {
				t.Release(mark)
			}
		}
		for _, slot := range slots {
			t.locals[t.base+slot] = expr.Value{}
		}
		t.Release(start)
		t.at = at
	}
}

func (s *site) instruction() instruction {
	name := s.node.Name()
	switch {
	case name.Space == functionSpace && name.Local == "result":
		return s.functionResult()
	case name.Space != xslSpace && name.Space != "" && slices.Contains(s.extensions, name.Space):
		return s.fallback(fmt.Errorf("the extension element %s is not available, and has no xsl:fallback", s.tag()))
	case name.Space != xslSpace:
		return s.literalElement()
	case instructions[name.Local] != nil:
		return instructions[name.Local](s)
	}
	err := fmt.Errorf("%s is not an instruction of XSLT 1.0%s", s.tag(),
		expr.Suggest(name.Local, append(slices.Collect(maps.Keys(instructions)), "variable")))
	if where := misplaced[name.Local]; where != "" {
		err = fmt.Errorf("%s belongs %s", s.tag(), where)
	} else if declarations[name.Local] != nil {
		err = fmt.Errorf("%s belongs at the top level", s.tag())
	}
	if !s.lenient {
		s.fail("%w", err)
	}
	return s.fallback(err)
}

// fallback compiles an unknown instruction, which fails only if it is reached
// and has no xsl:fallback.
func (s *site) fallback(err error) instruction {
	var fallbacks []instruction
	for _, c := range s.children() {
		if c.element.Exists() {
			if inner := s.enter(c.element); inner.is("fallback") {
				fallbacks = append(fallbacks, inner.content())
			}
		}
	}
	return func(t *run, n dom.Node) {
		if len(fallbacks) == 0 {
			budget.Abort(err)
		}
		for _, content := range fallbacks {
			content(t, n)
		}
	}
}

func (s *site) applyTemplates() instruction {
	s.takes("select", "mode")
	var sorts, params []*site
	for _, inner := range s.elements("sort", "with-param") {
		if inner.is("sort") {
			sorts = append(sorts, inner)
		} else {
			params = append(params, inner)
		}
	}
	selected, m, passer := sorted(s.nodes("select", "node()"), sorts), s.modeAttribute(), s.passer(params)
	if len(passer) == 0 {
		return func(t *run, n dom.Node) { t.applyTemplates(selected(&t.Context, n), m, nil) }
	}
	return func(t *run, n dom.Node) {
		nodes := selected(&t.Context, n)
		arguments := passer.push(t, n)
		t.applyTemplates(nodes, m, arguments)
		t.pop(arguments)
	}
}

func (s *site) applyImports() instruction {
	s.takes()
	s.mustBeEmpty()
	return func(t *run, n dom.Node) {
		r := t.rule
		if r == nil {
			budget.Fail("%s needs a current template rule, and xsl:for-each and top-level variables have none", s.tag())
		}
		t.applyRule(r.mode.find(t, n, r.level), r.mode, n, nil)
		t.rule = r
	}
}

func (s *site) callTemplate() instruction {
	s.takes("name!")
	n := s.name("name")
	template, passer := s.templates[n], s.passer(s.elements("with-param"))
	if template == nil {
		s.fail("unknown template %q%s", n, suggest(n, s.templates))
	}
	return func(t *run, n dom.Node) {
		arguments := passer.push(t, n)
		t.call(template, n, arguments)
		t.pop(arguments)
	}
}

func (s *site) forEach() instruction {
	s.takes("select!")
	leading, rest := s.leading("sort")
	var sorts []*site
	for _, node := range leading {
		sorts = append(sorts, s.enter(node))
	}
	selected, content := sorted(s.nodes("select", ""), sorts), s.sequence(rest)
	return func(t *run, n dom.Node) {
		nodes := selected(&t.Context, n)
		outer := t.focus()
		t.Size, t.rule = len(nodes), nil
		for i, each := range nodes {
			t.Tick()
			t.Current, t.Position = each, i+1
			content(t, each)
		}
		t.setFocus(outer)
	}
}

func (s *site) condition() instruction {
	s.takes("test!")
	holds, content := s.expression("test").Bool(), s.content()
	return func(t *run, n dom.Node) {
		if holds(&t.Context, n) {
			content(t, n)
		}
	}
}

func (s *site) choose() instruction {
	type branch struct {
		holds   expr.BoolFunc
		content instruction
		at      int
	}
	s.takes()
	var branches []branch
	var otherwise instruction
	for _, inner := range s.elements("when", "otherwise") {
		if otherwise != nil {
			inner.fail("%s cannot follow xsl:otherwise", inner.tag())
		}
		if inner.is("when") {
			inner.takes("test!")
			branches = append(branches, branch{inner.expression("test").Bool(), inner.content(), inner.place()})
		} else {
			inner.takes()
			otherwise = inner.content()
		}
	}
	if len(branches) == 0 {
		s.fail("%s needs at least one xsl:when", s.tag())
	}
	return func(t *run, n dom.Node) {
		for i := range branches {
			b := &branches[i]
			if t.at = b.at; b.holds(&t.Context, n) {
				b.content(t, n)
				return
			}
		}
		if otherwise != nil {
			otherwise(t, n)
		}
	}
}

func (s *site) message() instruction {
	s.takes("terminate")
	terminate, text := s.yes("terminate"), s.captureText()
	return func(t *run, n dom.Node) {
		message := text(&t.Context, n)
		if terminate {
			budget.Fail("the stylesheet stopped with the message: %s", dom.Trim(message))
		}
		if t.options.Message != nil {
			t.options.Message(message)
		}
	}
}
