package xslt

import (
	"unsafe"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

const (
	valueBytes = int(unsafe.Sizeof(expr.Value{}))
	itemBytes  = int(unsafe.Sizeof(expr.Item{}))
)

// local is a variable in scope, and leads to those that were in scope before it.
type local struct {
	name   name
	slot   int
	kind   expr.Type
	yields *expr.SequenceType // what is known of its value in XSLT 3.0, or nil
	// mayFail says that the slot may hold a postponed error in place of a value.
	mayFail bool
	outer   *local
}

// bind adds a local to those in scope at s, and returns it.
func (s *site) bind(n name, kind expr.Type, yields *expr.SequenceType) *local {
	l := &local{name: n, kind: kind, yields: yields, outer: s.locals}
	if s.locals != nil {
		l.slot = s.locals.slot + 1
	}
	if !s.lenient && !s.modern() && s.locals.find(n) != nil {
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

func (l *local) reference() *expr.Expr {
	slot := l.slot
	find := func(c *expr.Context) *expr.Value {
		t := runOf(c)
		return &t.locals[t.base+slot]
	}
	if l.mayFail {
		find = func(c *expr.Context) *expr.Value { return runOf(c).localOrFailure(slot) }
	}
	e := expr.OfVariable(l.kind, find).Using(expr.UsesLocals)
	if l.yields != nil {
		return e.Yielding(*l.yields)
	}
	return e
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
	if s.isStatic {
		return s.staticVariable(qualified)
	}
	if l := s.locals.find(n); l != nil {
		return l.reference()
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
		s.sheet.raise("XPST0008", "unknown variable $%s%s", dom.Excerpt(qualified.Qualified), suggest(n, known))
	}
	if s.frame != nil {
		s.frame.globals = append(s.frame.globals, g)
	}
	return g.reference()
}

// value compiles the select or the content of a variable-binding element, whose declared type may be nil.
func (s *site) value(declared *expr.SequenceType, role expr.Role) *expr.Expr {
	children := s.children()
	inner := *s
	inner.inFunction, inner.tailOf = false, nil
	switch {
	case s.selects(children, "XTSE0620"):
		return s.typed(s.expression("select"), declared, role)
	case declared != nil:
		return s.typed(temporary(inner.sequenceValue(children, declared)), declared, role)
	case len(children) == 0:
		return constant("")
	case s.modern():
		content := inner.sequence(children)
		return temporary(expr.OfNode(func(c *expr.Context, n dom.Node) dom.Node { return runOf(c).newDocument(content, n, s.baseURI) }))
	}
	return fragment(inner.sequence(children))
}

// typed converts the value of e to a declared type, unless that is nil.
func (s *site) typed(e *expr.Expr, declared *expr.SequenceType, role expr.Role) *expr.Expr {
	if declared != nil {
		s.try("", func() { e = expr.Coerce(e, *declared, role) })
	}
	return e
}

// temporary evaluates e in the temporary output state, which allows no xsl:result-document.
func temporary(e *expr.Expr) *expr.Expr {
	value := e.Value()
	return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value {
		t := runOf(c)
		outer := t.temporary
		t.temporary = true
		v := value(c, n)
		t.temporary = outer
		return v
	}).Yielding(e.Yields())
}

// fragment compiles content for a result tree fragment of XSLT 1.0.
func fragment(content instruction) *expr.Expr {
	e := expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value {
		tree := runOf(c).capture(content, n, false)
		if text, ok := tree.PlainText(); ok {
			c.Charge(len(text))
			return expr.Value{Type: expr.Fragment, Str: text}
		}
		return expr.Value{Type: expr.Fragment, Nodes: c.One(c.AdoptBuilt(tree))}
	})
	e.Type = expr.Fragment
	return e
}

// variable compiles a local xsl:variable.
func (s *site) variable() (instruction, *local) {
	s.check()
	if s.modern() && (s.has("visibility") || s.yes("static")) {
		s.failCode("XTSE0090", "only a top-level variable can be static, or have a visibility")
	}
	n := s.declaredName()
	e := s.value(s.declaredType(), expr.Role{Code: "XTTE0570", What: "the variable $" + n.String()})
	var yields *expr.SequenceType
	if s.modern() {
		yields = new(e.Yields())
	}
	value, l := e.Value(), s.bind(n, e.Type, yields)
	if _, isConstant := e.Constant(); s.modern() && !isConstant {
		l.mayFail = true
		return func(t *run, n dom.Node) { t.bindOrPostpone(l.slot, value, n) }, l
	}
	return func(t *run, n dom.Node) {
		v := value(&t.Context, n)
		t.locals[t.base+l.slot] = v
	}, l
}

func (t *run) clearSlots(slots []int) {
	for _, slot := range slots {
		t.locals[t.base+slot] = expr.Value{}
	}
}
