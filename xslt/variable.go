package xslt

import (
	"slices"
	"unsafe"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

const valueBytes = int(unsafe.Sizeof(expr.Value{}))

type valueFunc func(t *run, n dom.Node) expr.Value

// local is a variable in scope, and leads to those that were in scope before it.
type local struct {
	name  name
	slot  int
	kind  expr.Type
	outer *local
}

// bind adds a local to those in scope at s, and returns it.
func (s *site) bind(n name, kind expr.Type) *local {
	l := &local{name: n, kind: kind, outer: s.locals}
	if s.locals != nil {
		l.slot = s.locals.slot + 1
	}
	if s.locals.find(n) != nil && !s.lenient {
		s.fail("the variable %q is already defined in this template", n)
	}
	s.frame.slots = max(s.frame.slots, l.slot+1)
	return l
}

func (l *local) find(n name) *local {
	for l != nil && l.name != n {
		l = l.outer
	}
	return l
}

// with returns s with other locals in scope.
func (s *site) with(locals *local) *site {
	after := *s
	after.locals = locals
	return &after
}

// Variable implements expr.Scope.
func (s *site) Variable(qualified *dom.Name) *expr.Expr {
	n := nameOf(qualified)
	if s.noVariable != "" {
		budget.Fail("%s cannot refer to a variable", s.noVariable)
	}
	if l := s.locals.find(n); l != nil {
		slot := l.slot
		return expr.OfVariable(l.kind, func(c *expr.Context) *expr.Value {
			t := runOf(c)
			return &t.locals[t.base+slot]
		}).Using(expr.UsesLocals)
	}
	g := s.variables[n]
	if g == nil {
		known := map[name]bool{}
		for l := s.locals; l != nil; l = l.outer {
			known[l.name] = true
		}
		for each := range s.variables {
			known[each] = true
		}
		budget.Fail("unknown variable $%s%s", dom.Excerpt(qualified.Qualified), suggest(n, known))
	}
	if s.frame != nil {
		s.frame.globals = append(s.frame.globals, g)
	}
	return expr.OfVariable(expr.Unknown, func(c *expr.Context) *expr.Value {
		t := runOf(c)
		v := &t.globals[g.index]
		if v.Type == expr.Unknown {
			t.evaluateGlobal(g)
		}
		return &v.Value
	})
}

// value compiles the select or the content of a variable-binding element.
func (s *site) value() (valueFunc, expr.Type) {
	children := s.children()
	if s.has("select") {
		for _, c := range children {
			if c.element.Exists() || !dom.IsBlank(c.text) {
				s.fail(`%s has a "select", so it must be empty`, s.tag())
			}
		}
		e := s.expression("select")
		value := e.Value()
		return func(t *run, n dom.Node) expr.Value { return value(&t.Context, n) }, e.Type
	}
	if len(children) == 0 {
		return func(*run, dom.Node) expr.Value { return expr.Value{Type: expr.String} }, expr.String
	}
	inner := *s
	inner.inFunction = false
	content := inner.sequence(children)
	return func(t *run, n dom.Node) expr.Value {
		tree := t.capture(content, n, false)
		if text, ok := tree.PlainText(); ok {
			t.Charge(len(text))
			return expr.Value{Type: expr.Fragment, Str: text}
		}
		return expr.Value{Type: expr.Fragment, Nodes: t.One(t.AdoptBuilt(tree))}
	}, expr.Fragment
}

// variable compiles a local xsl:variable.
func (s *site) variable() (instruction, *local) {
	s.takes("name!", "select")
	value, kind := s.value()
	l := s.bind(s.name("name"), kind)
	return func(t *run, n dom.Node) {
		v := value(t, n)
		t.locals[t.base+l.slot] = v
	}, l
}

// global is a top-level variable or param. It is evaluated when first used.
type global struct {
	*template
	name     name
	external string // its name in Options.Params, if it is a param
	index    int
	value    valueFunc
}

type globalValue struct {
	expr.Value
	evaluating bool
}

func (s *site) declareGlobal() func() {
	s.takes("name!", "select")
	g := &global{template: s.newTemplate(), name: s.name("name"), index: len(s.sheet.globals)}
	if s.is("param") {
		g.external = g.name.String()
	}
	if earlier := s.variables[g.name]; earlier != nil {
		s.refuseRedefinition("variable", g.name, earlier.site)
	}
	s.variables[g.name] = g
	s.sheet.globals = append(s.sheet.globals, g)
	return func() { g.value, _ = s.value() }
}

func (c *compiler) refuseCircularGlobals() {
	if g, found := findCycle(c.sheet.globals, func(g *global) []*global { return g.globals }); found {
		g.site.fail("the variable %q is defined in terms of itself", g.name)
	}
}

func (t *run) evaluateGlobal(g *global) {
	slot, at := &t.globals[g.index], t.at
	t.at = g.at
	if given, found := t.options.Params[g.external]; found && g.external != "" {
		if !xmlscan.IsText(given) {
			budget.Fail("the value of the param %q is not UTF-8 text that XML can carry", g.name)
		}
		slot.Value, t.at = expr.Value{Type: expr.String, Str: given}, at
		return
	}
	if slot.evaluating {
		budget.Fail("the variable %q is defined in terms of itself", g.name)
	}
	slot.evaluating = true
	outer, mark, base := t.focus(), t.Mark(), t.enterFrame(&g.frame)
	t.setFocus(focus{current: t.root, position: 1, size: 1})
	v := g.value(t, t.root)
	t.Keep(t.Detach(mark, &v))
	t.leaveFrame(&g.frame, base)
	t.setFocus(outer)
	slot.Value, t.at = v, at
}

// passer compiles xsl:with-param elements.
type passer []param

func (s *site) passer(sites []*site) (p passer) {
	for _, inner := range sites {
		inner.takes("name!", "select")
		id := s.paramID(inner.name("name"))
		value, _ := inner.value()
		p = slices.DeleteFunc(p, func(earlier param) bool { return earlier.id == id }) // the last one counts
		p = append(p, param{id, inner.place(), value})
	}
	return p
}

// push evaluates the arguments. The caller pops them.
func (p passer) push(t *run, n dom.Node) []argument {
	from, at := len(t.arguments), t.at
	for i := range p {
		t.at = p[i].at
		v := p[i].value(t, n)
		t.arguments = append(t.arguments, argument{p[i].id, v})
	}
	t.at = at
	return t.arguments[from:]
}

func (t *run) pop(arguments []argument) {
	from := len(t.arguments) - len(arguments)
	clear(t.arguments[from:])
	t.arguments = t.arguments[:from]
}
