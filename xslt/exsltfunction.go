package xslt

import (
	"fmt"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// functionResult is what the func:result of the running func:function gave.
type functionResult struct {
	value expr.Value
	set   bool
	bytes int // counted as kept until the function returns
}

func (s *site) declareEXSLTFunction() func() {
	s.takes("name!")
	n := s.name("name")
	if n.space == "" {
		s.fail("the function %q needs a prefix", n)
	}
	s.define("XTSE0770", fmt.Sprintf("the function %q", n))
	s.inFunction = true
	f := s.newTemplate()
	_, params, _ := f.parts()
	s.exsltFunctions[n] = f.asFunction(len(params))
	return f.compile
}

func (s *site) functionResult() instruction {
	s.takes("select")
	if !s.inFunction {
		s.fail("%s belongs in func:function, outside any variable or other result", s.tag())
	}
	value := s.value(nil, expr.Role{}).Value()
	return func(t *run, n dom.Node) {
		mark := t.Mark()
		v := value(&t.Context, n)
		if t.result.set {
			budget.Fail("the function reaches a second %s", s.tag())
		}
		*t.result = functionResult{set: true, bytes: t.Detach(mark, &v)}
		t.result.value = v
		t.Keep(t.result.bytes)
	}
}

func (f *template) asFunction(params int) *expr.Function {
	return &expr.Function{Max: params, Compile: func(args []*expr.Expr) *expr.Expr {
		values := make([]expr.ValueFunc, len(args))
		for i, arg := range args {
			values[i] = arg.Value()
		}
		return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value {
			return runOf(c).callEXSLTFunction(f, values, n)
		}).Using(expr.UsesPosition)
	}}
}

func (t *run) callEXSLTFunction(f *template, values []expr.ValueFunc, n dom.Node) expr.Value {
	mark, from := t.Mark(), len(t.arguments)
	for i, value := range values {
		v := value(&t.Context, n)
		t.arguments = append(t.arguments, argument{f.params[i].id, v})
	}
	arguments := t.arguments[from:]
	result := functionResult{value: expr.Value{Type: expr.String}}
	outer, outerItem, outerResult := t.focus(), t.Item, t.result
	t.Current, t.result = n, &result
	if t.sheet.modern {
		t.CurrentItem = t.Item
		before := t.checkpoint()
		before.focus, before.item, before.result, before.arguments = outer, outerItem, outerResult, from
		defer t.rollBack(&before)
	}
	made := t.capture(func(t *run, n dom.Node) { t.call(f, n, arguments) }, n, false)
	if text, plain := made.PlainText(); !plain || !dom.IsBlank(text) {
		budget.Fail("the function %q makes output; it can only give a func:result", f.site.attribute("name"))
	}
	t.setFocus(outer)
	t.Item, t.result = outerItem, outerResult
	t.pop(arguments)
	t.Release(mark)
	t.Keep(-result.bytes)
	// A string may be a variable's of the function, whose bytes were just released.
	t.Charge(max(result.bytes, len(result.value.Str)))
	return result.value
}
