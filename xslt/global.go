package xslt

import (
	"errors"
	"fmt"
	"slices"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// global is a top-level variable or param. It is evaluated when first used.
type global struct {
	*template
	name     name
	external string // its name among the supplied params, if it is a param
	index    int
	binding  param
}

type globalValue struct {
	expr.Value
	evaluating bool
}

func (s *site) newGlobal() *global {
	g := &global{template: s.newTemplate(), name: s.declaredName(), index: len(s.sheet.globals)}
	g.binding.declared = s.declaredType()
	if s.is("param") {
		g.external = g.name.String()
	}
	if s.modern() && s.yes("tunnel") {
		s.failCode("XTSE0020", "only a template's param can tunnel")
	}
	s.sheet.globals = append(s.sheet.globals, g)
	return g
}

func (g *global) compile() {
	if g.external != "" {
		g.binding = g.site.param(g.name, "XTDE0050")
		return
	}
	g.binding.value = g.site.value(g.binding.declared, expr.Role{Code: "XTTE0570", What: "the variable $" + g.name.String()}).Value()
}

func (s *site) declareGlobal() (later func()) {
	g := s.declaredStatics[s]
	if g == nil {
		g = s.newGlobal()
		later = g.compile
	}
	s.define("XTSE0630", fmt.Sprintf("the variable %q", g.name))
	s.variables[g.name] = g
	return later
}

// refuseCircularGlobals finds the cycles that are certain. In XSLT 3.0 two
// variables may hold functions that call each other, so longer cycles show only in a run.
func (c *compiler) refuseCircularGlobals() {
	uses := func(g *global) []*global {
		if !c.modern() {
			return g.globals
		}
		return slices.DeleteFunc(slices.Clone(g.globals), func(used *global) bool { return used != g })
	}
	if g, found := findCycle(c.sheet.globals, uses); found {
		g.site.failCode("XPST0008", "the variable %q is defined in terms of itself", g.name)
	}
}

// noteSuppliedParams lists the params that a transformation must supply, and those that it cannot.
func (c *compiler) noteSuppliedParams() {
	for _, g := range c.sheet.globals {
		if g.external != "" && c.variables[g.name] == g && (g.site.isStatic || g.site.isMandatory()) {
			c.sheet.checkedParams = append(c.sheet.checkedParams, g)
		}
	}
}

func (t *run) checkParams() {
	for _, g := range t.sheet.checkedParams {
		t.at = g.at
		_, supplied := t.options.Params[g.external]
		switch {
		case supplied && g.site.isStatic:
			budget.Fail("the param %q is static, so it can be set only when the stylesheet is compiled", g.name)
		case !supplied && !g.site.isStatic:
			t.sheet.raise("XTDE0050", "the param %q is required, and has no value", g.name)
		}
	}
	t.at = 0
}

func (g *global) reference() *expr.Expr {
	e := expr.OfVariable(expr.Unknown, func(c *expr.Context) *expr.Value { return runOf(c).global(g) })
	if g.binding.declared != nil {
		return e.Yielding(*g.binding.declared)
	}
	return e
}

func (t *run) global(g *global) *expr.Value {
	v := &t.globals[g.index].Value
	if v.Type == expr.Unknown {
		t.evaluateGlobal(g)
	}
	return v
}

func (t *run) evaluateGlobal(g *global) {
	slot, at := &t.globals[g.index], t.at
	t.at = g.at
	if slot.evaluating {
		t.sheet.raise("XTDE0640", "the variable %q is defined in terms of itself", g.name)
	}
	slot.evaluating = true
	outer, mark := t.checkpoint(), t.Mark()
	t.isolate()
	t.Climb(g.height)
	t.enterFrame(&g.frame)
	var v expr.Value
	uncatchable(func() { v = t.globalValue(g) })
	t.Keep(t.Detach(mark, &v))
	t.Height -= g.height
	t.rollBack(&outer)
	slot.Value, t.at = v, at
}

// uncatchable runs f, and takes the code off an error. An error in a global
// variable or a key ends the transformation, wherever its first use happens to be.
func uncatchable(f func()) {
	if err := errcode.Try(f); err != nil {
		if located, ok := errors.AsType[*dom.Error](err); ok {
			budget.Abort(&dom.Error{File: located.File, Line: located.Line, Err: fatalError{located.Err}})
		}
		budget.Abort(fatalError{err})
	}
}

// fatalError hides an error's code from errcode.Of, and still matches its causes.
type fatalError struct{ error }

func (e fatalError) Is(target error) bool { return errors.Is(e.error, target) }

func (t *run) globalValue(g *global) expr.Value {
	supplied, input := t.options.Params, t.input
	if g.site.isStatic {
		supplied = g.site.staticParams
	}
	if g.site.isStatic || t.sheet.contextItem != nil && t.sheet.contextItem.use == "absent" {
		input = expr.Item{}
	}
	given, found := supplied[g.external]
	switch {
	case !found || g.external == "":
		return g.binding.value(&t.Context, t.focusOn(input))
	case !xmlscan.IsText(given):
		budget.Fail("the value of the param %q is not UTF-8 text that XML can carry", g.name)
	case t.sheet.modern:
		return g.binding.convert(t, expr.AtomicValue(xsd.NewUntyped(given)))
	}
	return expr.StringValue(given)
}
