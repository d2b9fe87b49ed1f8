package xslt

import (
	"errors"
	"slices"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// errorVariables are in scope within xsl:catch, in the order of errorValues.
var errorVariables = []string{"code", "description", "value", "module", "line-number", "column-number"}

// catcher is an xsl:catch.
type catcher struct {
	codes   []dom.Test
	slots   []int
	content instruction
	at      int
}

func (s *site) tryCatch() instruction {
	children := withoutFallbacks(s.children())
	first := slices.IndexFunc(children, func(c child) bool { return isXSLT(c.element, "catch") })
	if first < 0 {
		s.fail("%s needs at least one xsl:catch", s.tag())
	}
	attempt := s.selectOrContentOutput(children[:first], "XTSE3140")
	var catchers []catcher
	for _, c := range children[first:] {
		if isXSLT(c.element, "catch") {
			catchers = append(catchers, s.enter(c.element).catcher())
		} else if !c.isBlank() {
			s.fail("in %s, only xsl:catch and xsl:fallback can follow xsl:catch", s.tag())
		}
	}
	return func(t *run, n dom.Node) {
		// The output is held back, so that a failure leaves none.
		var v expr.Value
		t.tries++
		err := t.attempt(func() { v = t.collect(attempt, n) })
		t.tries--
		if err == nil {
			t.emit(&v)
			return
		}
		if postponed, ok := errors.AsType[postponedError](err); ok && postponed.tries <= t.tries {
			budget.Abort(err) // the variable is outside this xsl:try
		}
		coded := errcode.Of(err)
		code := dom.NewName(coded.Space, coded.Local).WithPrefix(coded.Prefix)
		i := slices.IndexFunc(catchers, func(c catcher) bool { return c.catches(code) })
		if i < 0 {
			budget.Abort(err)
		}
		for j, value := range t.errorValues(coded, code) {
			t.locals[t.base+catchers[i].slots[j]] = value
		}
		t.at = catchers[i].at
		catchers[i].content(t, n)
		t.clearSlots(catchers[i].slots)
	}
}

// attempt runs f. If f aborts with an error that has a code, attempt undoes
// what f left half done, and returns the error.
func (t *run) attempt(f func()) error {
	saved, outer := t.Save(), t.checkpoint()
	err := errcode.Try(f)
	if err != nil {
		t.rollBack(&outer)
		t.Restore(saved)
	}
	return err
}

func (s *site) catcher() catcher {
	s.check()
	c := catcher{at: s.place()}
	codes := *s
	codes.elementSpace = ""
	for text := range dom.Words(s.attribute("errors")) {
		s.try("errors", func() { c.codes = append(c.codes, codes.xpath().NameTest(text)) })
	}
	if !s.has("errors") {
		c.codes = []dom.Test{{}}
	}
	for _, local := range errorVariables {
		s = s.with(s.bind(name{errcode.Space, local}, expr.Unknown, nil))
		c.slots = append(c.slots, s.locals.slot)
	}
	c.content = s.selectOrContentOutput(s.children(), "XTSE3150")
	return c
}

func (c catcher) catches(code *dom.Name) bool {
	return slices.ContainsFunc(c.codes, func(test dom.Test) bool { return test.AcceptsName(code) })
}

func (t *run) errorValues(err *errcode.Error, code *dom.Name) []expr.Value {
	value, supplied := err.Value.(expr.Value)
	if !supplied {
		value = expr.Empty
	}
	t.Charge(len(err.Description) + value.Bytes())
	at := t.sheet.places[t.at]
	return []expr.Value{
		expr.AtomicValue(xsd.NewQName(code)), expr.StringValue(err.Description), value,
		expr.StringValue(dom.FileURI(at.file)), expr.IntegerValue(at.line), expr.Empty,
	}
}
