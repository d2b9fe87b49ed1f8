package xslt

import (
	"fmt"
	"slices"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// instructions has the compiler of each instruction but xsl:variable.
var instructions map[string]func(*site) instruction

func init() {
	instructions = map[string]func(*site) instruction{
		"analyze-string":         (*site).analyzeString,
		"apply-imports":          (*site).applyImports,
		"apply-templates":        (*site).applyTemplates,
		"assert":                 (*site).assert,
		"attribute":              (*site).computedAttribute,
		"break":                  (*site).breakIteration,
		"call-template":          (*site).callTemplate,
		"choose":                 (*site).choose,
		"comment":                (*site).comment,
		"copy":                   (*site).copy,
		"copy-of":                (*site).copyOf,
		"document":               (*site).document,
		"element":                (*site).computedElement,
		"fallback":               (*site).unusedFallback,
		"for-each":               (*site).forEach,
		"for-each-group":         (*site).forEachGroup,
		"fork":                   (*site).fork,
		"if":                     (*site).condition,
		"iterate":                (*site).iterate,
		"map":                    (*site).mapConstructor,
		"map-entry":              (*site).mapEntry,
		"merge":                  (*site).merge,
		"message":                (*site).message,
		"namespace":              (*site).namespace,
		"next-iteration":         (*site).nextIteration,
		"next-match":             (*site).nextMatch,
		"number":                 (*site).number,
		"on-empty":               (*site).sequenceInstruction,
		"on-non-empty":           (*site).sequenceInstruction,
		"perform-sort":           (*site).performSort,
		"processing-instruction": (*site).processingInstruction,
		"result-document":        (*site).resultDocument,
		"sequence":               (*site).sequenceInstruction,
		"source-document":        (*site).sourceDocument,
		"text":                   (*site).text,
		"try":                    (*site).tryCatch,
		"value-of":               (*site).valueOf,
		"where-populated":        (*site).wherePopulated,
	}
}

func nothing(*run, dom.Node) {}

func (s *site) content() instruction { return s.sequence(s.children()) }

// step is one child of a sequence constructor.
type step struct {
	run   instruction
	at    int
	binds bool
}

// steps compiles children. It also returns the slots of their variables, and s with those in scope.
func (s *site) steps(children []child) (steps []step, slots []int, after *site) {
	last := len(children) - 1
	for last > 0 && (isXSLT(children[last].element, "fallback") || children[last].isBlank()) {
		last--
	}
	for i, c := range children {
		if !c.element.Exists() {
			steps = append(steps, step{run: s.literalText(c.text, false), at: s.place()})
			continue
		}
		inner := s.enter(c.element)
		if inner.tailOf != nil && (i != last || !slices.ContainsFunc(tailInstructions, inner.is)) {
			inner.tailOf = nil
		}
		if !inner.is("variable") {
			steps = append(steps, step{run: inner.instruction(), at: inner.place()})
			continue
		}
		run, l := inner.variable()
		steps, slots, s = append(steps, step{run, inner.place(), true}), append(slots, l.slot), s.with(l)
	}
	return steps, slots, s
}

// sequence compiles content. The values that an instruction makes are released
// after it, except a variable's, which last to the end of the sequence.
func (s *site) sequence(children []child) instruction {
	steps, slots, _ := s.steps(children)
	if len(steps) == 0 {
		return nothing
	}
	if s.modern() && slices.ContainsFunc(children, dependsOnEmptiness) {
		return s.conditionalSequence(children, steps, slots)
	}
	if only := steps[0]; len(steps) == 1 && !only.binds {
		return func(t *run, n dom.Node) {
			at, start := t.at, t.Mark()
			t.at = only.at
			only.run(t, n)
			t.Release(start)
			t.at = at
		}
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
		t.clearSlots(slots)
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
		return s.fallback(s.sheet.errorf("XTDE1450", "the extension element %s is not available, and has no xsl:fallback", s.tag()))
	case name.Space != xslSpace:
		return s.literalElement()
	case instructions[name.Local] != nil && s.hasElement(name.Local):
		s.check()
		return instructions[name.Local](s)
	}
	hasFallback := slices.ContainsFunc(s.children(), func(c child) bool { return isXSLT(c.element, "fallback") })
	if s.modern() && s.is("evaluate") && hasFallback {
		return s.fallback(nil)
	}
	s.refuseOmitted()
	err := s.notAnInstruction()
	if !s.lenient || s.modern() && !hasFallback {
		s.fail("%w", err)
	}
	return s.fallback(err)
}

func (s *site) notAnInstruction() error {
	local, version := s.node.Name().Local, "1.0"
	switch {
	case s.hasElement(local) && misplaced[local] != "":
		return fmt.Errorf("%s belongs %s", s.tag(), misplaced[local])
	case s.hasElement(local) && declarations[local] != nil:
		return fmt.Errorf("%s belongs at the top level", s.tag())
	case s.modern():
		version = "3.0"
	}
	return fmt.Errorf("%s is not an instruction of XSLT %s%s%s", s.tag(), version, s.versionHint(), suggestElement(s, instructions, "variable"))
}

// unusedFallback compiles an xsl:fallback whose parent is known, for its errors alone.
func (s *site) unusedFallback() instruction {
	if s.modern() {
		s.content()
	}
	return nothing
}

// fallback compiles an unknown instruction, which fails only if it is reached
// and has no xsl:fallback.
func (s *site) fallback(err error) instruction {
	var fallbacks []instruction
	for _, c := range s.children() {
		if isXSLT(c.element, "fallback") {
			fallbacks = append(fallbacks, s.enter(c.element).content())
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

func (s *site) forEach() instruction {
	sorts, rest := s.leadingSites(s.children(), "sort")
	selected, content := sorted(s.selected(), sorts), s.sequence(rest)
	return func(t *run, n dom.Node) {
		items := selected(t, n)
		outer := t.focus()
		t.Size, t.rule = items.len(), nil
		for i := range items.len() {
			t.Tick()
			content(t, t.visit(&items, i))
		}
		t.setFocus(outer)
	}
}

func (s *site) condition() instruction {
	holds, content := s.expression("test").Bool(), s.content()
	return func(t *run, n dom.Node) {
		if holds(&t.Context, n) {
			content(t, n)
		}
	}
}

// branch is an xsl:when, or an xsl:otherwise, which has no condition.
type branch[T any] struct {
	holds   expr.BoolFunc
	content T
	at      int
}

// branches compiles the children of xsl:choose, or an xsl:if as one branch.
func branches[T any](s *site, compile func(*site) T) (all []branch[T]) {
	sites := []*site{s}
	if s.is("choose") {
		sites = s.elements("when", "otherwise")
	}
	for i, inner := range sites {
		if i > 0 && sites[i-1].is("otherwise") {
			inner.fail("%s cannot follow xsl:otherwise", inner.tag())
		}
		b := branch[T]{at: inner.place()}
		if !inner.is("otherwise") {
			b.holds = inner.expression("test").Bool()
		}
		b.content = compile(inner)
		all = append(all, b)
	}
	if len(all) == 0 || all[0].holds == nil {
		s.fail("%s needs at least one xsl:when", s.tag())
	}
	return all
}

func (s *site) choose() instruction {
	all := branches(s, (*site).content)
	if len(all) == 2 && all[1].holds == nil {
		holds, at, then, otherwise := all[0].holds, all[0].at, all[0].content, all[1].content
		return func(t *run, n dom.Node) {
			t.at = at
			if holds(&t.Context, n) {
				then(t, n)
			} else {
				otherwise(t, n)
			}
		}
	}
	return func(t *run, n dom.Node) {
		for i := range all {
			b := &all[i]
			if t.at = b.at; b.holds == nil || b.holds(&t.Context, n) {
				b.content(t, n)
				return
			}
		}
	}
}
