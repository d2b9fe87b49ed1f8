package xslt

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// template is content that has variables of its own: an xsl:template, a
// function, a global variable or an xsl:attribute-set.
type template struct {
	at   int
	site *site
	frame
	contextItem *contextItemType
	params      []param // in the first slots
	body        instruction
	empty       bool     // running it would do nothing
	descent     *descent // running it would do just this
}

// frame is what running a template takes.
type frame struct {
	slots, height int
	// globals are those that it refers to.
	globals []*global
}

// newTemplate starts a template at s, which then counts its variables.
func (s *site) newTemplate() *template {
	t := &template{site: s, at: s.place()}
	s.frame = &t.frame
	s.reach(0)
	return t
}

// parts returns the xsl:context-item and the xsl:param elements of a template, and its body.
func (t *template) parts() (contextItems, params []dom.Node, body []child) {
	body = t.site.children()
	if t.site.modern() && t.site.is("template") {
		contextItems, body = leading(body, "context-item")
	}
	params, body = leading(body, "param")
	return contextItems, params, body
}

func (t *template) compile() {
	contextItems, params, body := t.parts()
	for _, node := range contextItems {
		inner := t.site.enter(node)
		inner.check()
		if t.contextItem != nil {
			inner.fail("a template can have only one %s", inner.tag())
		}
		t.contextItem = inner.contextItemType()
		if t.contextItem.use == "absent" && !t.site.has("name") {
			inner.failCode("XTSE0020", `a template without a name cannot have use="absent"`)
		}
	}
	var s *site
	t.params, s = t.site.params(params)
	declared := s.declaredType()
	if declared == nil {
		t.body, t.empty = s.sequence(body), len(contextItems)+len(params)+len(body) == 0
		if len(contextItems)+len(params) == 0 && len(body) == 1 && isXSLT(body[0].element, "apply-templates") {
			t.descent = s.enter(body[0].element).descent()
		}
		return
	}
	value := s.typed(s.sequenceValue(body, declared), declared, expr.Role{Code: "XTTE0505", What: "the result of the template"}).Value()
	t.body = func(r *run, n dom.Node) {
		r.at = t.at
		v := value(&r.Context, n)
		r.emit(&v)
	}
}

func (s *site) declareTemplate() func() {
	switch {
	case !s.has("match") && !s.has("name"):
		s.failCode("XTSE0500", `%s needs the attribute "match" or "name"`, s.tag())
	case !s.has("match") && s.has("mode"):
		s.failCode("XTSE0500", `%s has a "mode", so it needs a "match"`, s.tag())
	case !s.has("match") && s.has("priority") && s.modern():
		s.failCode("XTSE0500", `%s has a "priority", so it needs a "match"`, s.tag())
	case !s.has("name") && s.has("visibility") && s.modern():
		s.failCode("XTSE0500", `%s has a "visibility", so it needs a "name"`, s.tag())
	}
	priority, explicit := s.priority()
	t := s.newTemplate()
	if s.has("name") {
		n := s.declaredName()
		s.define("XTSE0660", fmt.Sprintf("the template %q", n))
		s.sheet.templates[n] = t
	}
	return func() {
		if s.has("match") {
			modes, plain := s.templateModes(), isPlainPattern(s.attribute("match"))
			for _, pattern := range s.withoutVariables("a template's match").patterns("match") {
				if explicit {
					pattern.Priority = priority
				}
				s.rules = append(s.rules, declaredRule{rule{Pattern: pattern, template: t, level: s.module.level, whole: explicit, plain: plain}, modes})
			}
		}
		t.compile()
	}
}

var kindPatterns = []string{"*", "@*", "node()", "text()", "comment()", "processing-instruction()"}

// isPlainPattern reports whether each alternative of a pattern is just a name or a kind of node.
func isPlainPattern(source string) bool {
	for alternative := range strings.SplitSeq(source, "|") {
		alternative = dom.Trim(alternative)
		if !slices.Contains(kindPatterns, alternative) && !dom.IsQName(strings.TrimPrefix(alternative, "@")) {
			return false
		}
	}
	return true
}

func (s *site) priority() (priority float64, explicit bool) {
	priority, explicit = parseDecimal(s.attribute("priority"))
	if !s.modern() {
		priority = expr.ParseNumber(s.attribute("priority"))
		explicit = !math.IsNaN(priority)
	}
	if s.has("priority") && !explicit && !s.forgives() {
		s.failCode("XTSE0530", "priority is %q; it must be a number", s.attribute("priority"))
	}
	return priority, explicit
}

// declareSimplified takes a literal result element as the template for the root.
func (s *site) declareSimplified() func() {
	t := s.newTemplate()
	return func() {
		root := rule{Pattern: s.xpath().CompilePattern("/")[0], template: t, level: s.module.level}
		s.rules = append(s.rules, declaredRule{root, []*mode{s.mode(name{})}})
		t.body = s.sequence([]child{{element: s.node}})
	}
}

// enterFrame makes room for local variables, and returns what leaveFrame needs.
func (t *run) enterFrame(f *frame) (base int) {
	base, t.base = t.base, len(t.locals)
	if f.slots > 0 {
		t.Keep(f.slots * valueBytes)
		t.locals = slices.Grow(t.locals, f.slots)[:t.base+f.slots]
	}
	return base
}

func (t *run) leaveFrame(base int) {
	t.dropLocals(t.base)
	t.base = base
}

func (t *run) dropLocals(from int) {
	if slots := len(t.locals) - from; slots > 0 {
		t.Keep(-slots * valueBytes)
		clear(t.locals[from:])
		t.locals = t.locals[:from]
	}
}

// call runs a template. Its caller releases the values of its params.
func (t *run) call(template *template, n dom.Node, arguments []argument) {
	t.Enter(template.height)
	base, at := t.base, t.at
	if template.slots > 0 {
		t.enterFrame(&template.frame)
	}
	if template.contextItem != nil {
		t.at = template.at
		t.runWithContextItem(template, n, arguments)
	} else {
		if len(template.params) > 0 {
			t.bindParams(template.params, n, arguments)
		}
		template.body(t, n)
	}
	if template.slots > 0 {
		t.leaveFrame(base)
	}
	t.at = at
	t.Leave(template.height)
}

func (t *run) runWithContextItem(template *template, n dom.Node, arguments []argument) {
	outer := t.focus()
	template.contextItem.check(t, t.contextItem(n), "XTTE3090")
	if template.contextItem.use == "absent" {
		n, t.rule = t.focusOn(expr.Item{}), nil
	}
	t.bindParams(template.params, n, arguments)
	template.body(t, n)
	t.setFocus(outer)
}

func (s *site) callTemplate() instruction {
	n := s.name("name")
	template, sites := s.sheet.templates[n], s.elements("with-param")
	passed := s.compileWithParams(sites)
	if template == nil {
		s.failCode("XTSE0650", "unknown template %q%s", n, suggest(n, s.sheet.templates))
	}
	if s.modern() {
		s.checkArguments(template, sites)
	}
	return func(t *run, n dom.Node) {
		arguments, tunnel := passed.push(t, n)
		t.call(template, n, arguments)
		t.pop(arguments)
		t.tunnel = tunnel
	}
}

// checkArguments compares the xsl:with-param elements of a call with the template's params.
func (s *site) checkArguments(template *template, withParams []*site) {
	declared := map[name]bool{}
	_, params, _ := template.parts()
	for _, node := range params {
		p := template.site.enter(node)
		if p.check(); p.yes("tunnel") {
			continue
		}
		n := p.name("name")
		declared[n] = true
		if p.yes("required") && !slices.ContainsFunc(withParams, func(w *site) bool { return w.name("name") == n && !w.yes("tunnel") }) {
			s.failCode("XTSE0690", "the template %q requires the param %q", s.name("name"), n)
		}
	}
	for _, w := range withParams {
		if n := w.name("name"); !declared[n] && !w.yes("tunnel") && !s.compatible {
			w.failCode("XTSE0680", "the template %q has no param %q%s", s.name("name"), n, suggest(n, declared))
		}
	}
}
