package xslt

import (
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// signature tells a function from the others.
type signature struct {
	name  name
	arity int
}

// function is an xsl:function.
type function struct {
	*template
	definition expr.Definition
	result     expr.ValueFunc
	// memoizes says that equal arguments must give the very same result, or should do so quickly.
	memoizes bool
	// yields says that an extension function of the same name is preferred.
	yields bool
}

func (s *site) declareFunction() func() {
	n := s.declaredName()
	if n.space == "" {
		s.failCode("XTSE0740", "the function %q needs a prefix", n)
	}
	if s.has("override") && s.has("override-extension-function") && s.yes("override") != s.yes("override-extension-function") {
		s.failCode("XTSE0020", `"override" and "override-extension-function" disagree`)
	}
	if !strings.ContainsAny(s.attribute("streamability"), ":{") {
		s.choice("streamability", "unclassified", "absorbing", "inspection", "filter", "shallow-descent", "deep-descent", "ascent")
	}
	f := &function{template: s.newTemplate(), yields: s.no("override") || s.no("override-extension-function")}
	f.memoizes = s.yes("cache") || dom.Trim(s.attribute("new-each-time")) != "maybe" && s.no("new-each-time")
	declared := s.declaredType()
	f.definition = expr.Definition{Name: expr.Resolve(dom.Trim(s.attribute("name")), s), Result: orAny(declared), Pure: true, Compile: f.compileCall}
	params, body := s.leadingSites(s.children(), "param")
	inside := s
	for _, p := range params {
		p.locals = inside.locals
		inside = inside.with(p.functionParam())
		f.definition.Params = append(f.definition.Params, orAny(inside.locals.yields))
	}
	s.define("XTSE0770", fmt.Sprintf("the function %q with %d arguments", n, len(params)))
	s.functions[signature{n, len(params)}] = f
	return func() {
		role := expr.Role{Code: "XTTE0780", What: "the result of " + f.definition.Name.Qualified + "()"}
		f.result = inside.typed(inside.sequenceValue(body, declared), declared, role).Value()
	}
}

func orAny(declared *expr.SequenceType) expr.SequenceType {
	if declared == nil {
		return expr.SequenceType{}
	}
	return *declared
}

func (s *site) functionParam() *local {
	n := s.declaredName()
	switch {
	case s.has("select") || len(s.children()) > 0:
		s.failCode("XTSE0760", "a function's param cannot have a default")
	case s.no("required") || s.yes("tunnel") || s.yes("static"):
		s.failCode("XTSE0020", "a function's param is always required, and can neither tunnel nor be static")
	case s.locals.find(n) != nil:
		s.failCode("XTSE0580", "the param %q is already defined", n)
	}
	return s.bind(n, expr.Unknown, s.declaredType())
}

func (f *function) compileCall(_ *expr.Static, args []*expr.Expr) *expr.Expr {
	values := make([]expr.ValueFunc, len(args))
	for i, arg := range args {
		values[i] = arg.Value()
	}
	return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value { return runOf(c).callFunction(f, values, n) })
}

func (t *run) callFunction(f *function, values []expr.ValueFunc, n dom.Node) expr.Value {
	mark, at, outer := t.Mark(), t.at, t.checkpoint()
	defer t.rollBack(&outer)
	base := t.enterFrame(&f.frame)
	own := t.base
	t.base = base // the arguments are evaluated in the caller's frame
	for i, value := range values {
		v := value(&t.Context, n)
		t.locals[own+i] = v
	}
	t.Enter(f.height)
	t.isolate()
	t.base, t.at = own, f.at
	t.focusOn(expr.Item{})
	var v expr.Value
	if f.memoizes {
		v = t.memoized(f, len(values))
	} else {
		v = f.result(&t.Context, dom.Node{})
	}
	t.Leave(f.height)
	t.Retain(mark, &v)
	t.at = at
	return v
}

// memo has the results of one function, by an encoding of the arguments.
type memo struct {
	results map[string]expr.Value
	// identities numbers the items that have been arguments, and keeps each alive.
	identities map[identity]int
}

// identity is equal for two items only if no function can tell them apart.
type identity struct {
	kind        xsd.Type
	text, space string
	position    int64
	owner       unsafe.Pointer
}

func (m *memo) identify(t *run, item expr.Item) int {
	id := identity{kind: item.Type()}
	switch {
	case !item.IsAtomic():
		id.position, id.owner = item.Unpack()
	case id.kind == xsd.QName:
		id.text, id.space = item.String(), item.Name().Space
	default:
		id.text = item.String()
	}
	if _, known := m.identities[id]; !known {
		v := expr.ItemValue(item)
		t.Keep(groupBytes + max(len(id.text), min(v.Bytes(), int(t.Scoped))))
		id.text = strings.Clone(id.text)
		m.identities[id] = len(m.identities)
	}
	return m.identities[id]
}

// memoized returns the result of the running function, from an earlier call if there was one.
func (t *run) memoized(f *function, arity int) expr.Value {
	if t.memos == nil {
		t.memos = map[*function]*memo{}
	}
	if t.memos[f] == nil {
		t.memos[f] = &memo{results: map[string]expr.Value{}, identities: map[identity]int{}}
	}
	m := t.memos[f]
	var encoded []byte
	for _, argument := range slices.Clone(t.locals[t.base : t.base+arity]) {
		for item := range argument.All() {
			t.Tick()
			encoded = fmt.Append(encoded, m.identify(t, item), ",")
		}
		encoded = append(encoded, ';')
	}
	v, known := m.results[string(encoded)]
	if !known {
		mark := t.Mark()
		v = f.result(&t.Context, dom.Node{})
		t.Keep(t.Detach(mark, &v) + groupBytes + valueBytes + len(encoded))
		m.results[string(encoded)] = v
	}
	return v
}
