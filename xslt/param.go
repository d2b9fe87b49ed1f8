package xslt

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// param is an xsl:param with its default, or an xsl:with-param.
type param struct {
	id     int
	at     int
	tunnel bool
	value  expr.ValueFunc
	// declared is the type that a supplied value is converted to, or nil.
	declared *expr.SequenceType
	role     expr.Role
}

// argument is a value that is passed to the param with the same id.
type argument struct {
	id    int
	value expr.Value
}

func (c *compiler) paramID(n name) int {
	id, known := c.paramIDs[n]
	if !known {
		id = len(c.paramIDs)
		c.paramIDs[n] = id
	}
	return id
}

// params compiles the xsl:param elements within s, and returns s with them in scope.
func (s *site) params(nodes []dom.Node) (params []param, after *site) {
	for _, node := range nodes {
		inner := s.enter(node)
		inner.check()
		n := inner.declaredName()
		if s.modern() && inner.yes("static") {
			inner.failCode("XTSE0020", "only a top-level param can be static")
		}
		if s.modern() && slices.ContainsFunc(params, func(p param) bool { return p.id == s.paramID(n) }) {
			inner.failCode("XTSE0580", "the param %q is already defined", n)
		}
		p := inner.param(n, "XTDE0700")
		params = append(params, p)
		s = s.with(inner.bind(n, expr.Unknown, p.declared))
	}
	return params, s
}

// param compiles an xsl:param. If it has no default, its value aborts with codeIfMissing.
func (s *site) param(n name, codeIfMissing string) param {
	p := param{id: s.paramID(n), at: s.place(), tunnel: s.modern() && s.yes("tunnel"), declared: s.declaredType()}
	p.role = expr.Role{Code: "XTTE0590", What: "the param $" + n.String()}
	if s.isMandatory() {
		p.value = failing(s.sheet.errorf(codeIfMissing, "the param %q is required, and has no value", n)).Value()
	} else {
		p.value = s.value(p.declared, expr.Role{Code: "XTTE0600", What: "the default of " + p.role.What}).Value()
	}
	return p
}

// isMandatory reports whether an xsl:param has no default that its type allows.
func (s *site) isMandatory() bool {
	if !s.modern() {
		return false
	}
	hasDefault, declared := s.has("select") || len(s.children()) > 0, s.declaredType()
	if s.yes("required") && hasDefault {
		s.fail("a required param cannot have a default")
	}
	return s.yes("required") || !hasDefault && declared != nil && declared.NonEmpty
}

func (p *param) convert(t *run, v expr.Value) expr.Value {
	if p.declared == nil {
		return v
	}
	t.at = p.at
	return p.declared.Convert(&t.Context, v, p.role)
}

// bindParams sets the first locals of the running template.
func (t *run) bindParams(params []param, n dom.Node, arguments []argument) {
params:
	for slot := range params {
		p, supplied := &params[slot], arguments
		if p.tunnel {
			supplied = t.tunnel
		}
		for i := range supplied {
			if supplied[i].id != p.id {
				continue
			}
			if t.locals[t.base+slot] = supplied[i].value; p.declared != nil {
				v := p.convert(t, supplied[i].value)
				t.locals[t.base+slot] = v
			}
			continue params
		}
		t.at = p.at
		v := p.value(&t.Context, n)
		t.locals[t.base+slot] = v
	}
}

// withParams is the compiled xsl:with-param elements of one instruction.
type withParams []param

func (s *site) compileWithParams(sites []*site) (p withParams) {
	for _, inner := range sites {
		n := inner.name("name")
		id := s.paramID(n)
		isSame := func(earlier param) bool { return earlier.id == id }
		if s.modern() && slices.ContainsFunc(p, isSame) {
			inner.failCode("XTSE0670", "the param %q is passed twice", n)
		}
		value := inner.value(inner.declaredType(), expr.Role{Code: "XTTE0570", What: "the param $" + n.String()}).Value()
		p = slices.DeleteFunc(p, isSame) // in XSLT 1.0 the last one counts
		p = append(p, param{id: id, at: inner.place(), tunnel: s.modern() && inner.yes("tunnel"), value: value})
	}
	return p
}

// push evaluates the arguments, and adds those that tunnel to t.tunnel. The
// caller pops the arguments, and sets t.tunnel back to outerTunnel.
func (p withParams) push(t *run, n dom.Node) (arguments, outerTunnel []argument) {
	from, at, tunnel := len(t.arguments), t.at, t.tunnel
	for i := range p {
		t.at = p[i].at
		passed := argument{p[i].id, p[i].value(&t.Context, n)}
		if !p[i].tunnel {
			t.arguments = append(t.arguments, passed)
			continue
		}
		t.Charge((len(tunnel) + 1) * valueBytes)
		tunnel = slices.DeleteFunc(slices.Clone(tunnel), func(a argument) bool { return a.id == passed.id })
		tunnel = append(tunnel, passed)
	}
	outerTunnel, t.tunnel, t.at = t.tunnel, tunnel, at
	return t.arguments[from:], outerTunnel
}

func (t *run) pop(arguments []argument) {
	from := len(t.arguments) - len(arguments)
	clear(t.arguments[from:])
	t.arguments = t.arguments[:from]
}
