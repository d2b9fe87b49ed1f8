package xslt

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

var atomicType = expr.MustType("xs:anyAtomicType")

// sequenceValue compiles content for the sequence that it makes. The caller will
// convert that to a declared type, unless it is nil.
//
// Most functions are some variables and then one xsl:sequence, perhaps within
// xsl:choose. Such content is evaluated as an expression, and needs no collector.
func (s *site) sequenceValue(children []child, declared *expr.SequenceType) *expr.Expr {
	if len(children) == 0 {
		return expr.OfConstant(expr.Empty)
	}
	variables, last := children[:len(children)-1], children[len(children)-1].element
	onlyVariables := !slices.ContainsFunc(variables, func(c child) bool { return !isXSLT(c.element, "variable") })
	if !onlyVariables || !isXSLT(last, "sequence") && !isXSLT(last, "choose") && !isXSLT(last, "if") {
		content, atomizes := s.sequence(children), declared != nil && declared.Kind == expr.AtomicItems
		return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value { return runOf(c).collectAs(content, n, atomizes) })
	}
	steps, slots, after := s.steps(variables)
	inner := after.enter(last)
	inner.check()
	e := inner.instructionValue(declared)
	value, place := e.Value(), inner.place()
	return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value {
		t := runOf(c)
		at := t.at
		for i := range steps {
			t.at = steps[i].at
			steps[i].run(t, n)
		}
		t.at = place
		v := value(c, n)
		t.clearSlots(slots)
		t.at = at
		return v
	}).Yielding(e.Yields())
}

// instructionValue compiles xsl:sequence, xsl:choose or xsl:if as an expression.
func (s *site) instructionValue(declared *expr.SequenceType) *expr.Expr {
	if s.is("sequence") {
		return s.selectOrContent(withoutFallbacks(s.children()), "XTSE3185")
	}
	all := branches(s, func(inner *site) expr.ValueFunc { return inner.sequenceValue(inner.children(), declared).Value() })
	return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value {
		t := runOf(c)
		for i := range all {
			b := &all[i]
			if t.at = b.at; b.holds == nil || b.holds(c, n) {
				return b.content(c, n)
			}
		}
		return expr.Empty
	})
}

// selectOrContent compiles the select attribute, or else the content, for a sequence. To have both is the error code.
func (s *site) selectOrContent(content []child, code string) *expr.Expr {
	if s.selects(content, code) {
		return s.expression("select")
	}
	return s.sequenceValue(content, nil)
}

// selectOrContentOutput is selectOrContent for an instruction that outputs the sequence.
func (s *site) selectOrContentOutput(content []child, code string) instruction {
	if !s.selects(content, code) {
		return s.sequence(content)
	}
	value := s.expression("select").Value()
	return func(t *run, n dom.Node) {
		v := value(&t.Context, n)
		t.emit(&v)
	}
}

func (s *site) sequenceInstruction() instruction {
	return s.selectOrContentOutput(withoutFallbacks(s.children()), "XTSE3185")
}

// fork runs its branches in turn, which gives the same result without streaming.
func (s *site) fork() instruction {
	var children []child
	groupings := 0
	for _, inner := range s.elements("sequence", "for-each-group", "fallback") {
		if inner.is("for-each-group") {
			groupings++
		}
		children = append(children, child{element: inner.node})
	}
	if children = withoutFallbacks(children); groupings > 0 && len(children) > 1 {
		s.fail("%s takes either xsl:sequence elements or one xsl:for-each-group", s.tag())
	}
	return s.sequence(children)
}

func (s *site) mapEntry() instruction {
	key := s.coerced("key", atomicType, "XPTY0004").Item()
	value := s.selectOrContent(withoutFallbacks(s.children()), "XTSE3280").Value()
	return func(t *run, n dom.Node) {
		var entries expr.MapBuilder
		k, v := key(&t.Context, n), value(&t.Context, n)
		entries.Put(&t.Context, k.Atomic, v.Owned(&t.Context))
		t.emitItem(expr.MapItem(entries.Map()))
	}
}

func (s *site) mapConstructor() instruction {
	content := s.content()
	return func(t *run, n dom.Node) {
		var entries expr.MapBuilder
		parts := t.collect(content, n)
		for part := range parts.All() {
			if !part.IsMap() {
				t.sheet.raise("XTTE3375", "the content of %s must be maps, but has %s", s.tag(), part.Describe())
			}
			for key, v := range part.Map().All() {
				if t.Tick(); entries.Get(key) != nil {
					t.sheet.raise("XTDE3365", "%s has the key %q twice", s.tag(), dom.Excerpt(key.String()))
				}
				entries.Put(&t.Context, key, *v)
			}
		}
		t.emitItem(expr.MapItem(entries.Map()))
	}
}
