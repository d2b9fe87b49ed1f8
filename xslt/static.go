package xslt

import (
	"context"
	"strings"
	"time"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

const (
	// shadowMark starts the name of a shadow attribute.
	shadowMark = "_"
	// maxStaticTime bounds all the evaluation that the compiling of one stylesheet does.
	maxStaticTime = 5 * time.Second
)

// staticVariable is a static variable or param, and leads to those declared before it.
type staticVariable struct {
	*global
	earlier *staticVariable
}

func (v *staticVariable) find(n name) *global {
	for ; v != nil; v = v.earlier {
		if v.name == n {
			return v.global
		}
	}
	return nil
}

// static returns s for an expression that is evaluated while the stylesheet is compiled.
func (s *site) static() *site {
	inner := *s
	inner.isStatic, inner.compatible, inner.locals, inner.frame = true, false, nil, nil
	return &inner
}

// evaluateStatic calls f with a run that has no input, and reads no file.
func (s *site) evaluateStatic(attribute string, f func(t *run)) {
	if s.staticRun == nil {
		s.staticRun = startRun(context.Background(), s.sheet, Options{MaxTime: maxStaticTime})
	}
	t := s.staticRun
	t.globals = append(t.globals, make([]globalValue, len(s.sheet.globals)-len(t.globals))...)
	mark := t.Mark()
	s.try(attribute, func() { f(t) })
	t.Release(mark)
}

// includes reports whether an element within s has no use-when that is false.
func (s *site) includes(node dom.Node) (included bool) {
	if !s.modern() {
		return true
	}
	_, plain := node.Attribute("", "use-when")
	_, shadowed := node.Attribute("", shadowMark+"use-when")
	if _, prefixed := node.Attribute(xslSpace, "use-when"); !plain && !shadowed && !prefixed {
		return true
	}
	inner := s.enterStatic(node).static()
	if shadowed && node.Name().Space == xslSpace {
		inner.shadows = map[string]string{"use-when": inner.evaluateShadow(shadowMark + "use-when")}
	}
	source, found := inner.standard("use-when")
	if !found {
		return true
	}
	inner.evaluateStatic("use-when", func(t *run) { included = inner.xpath().Compile(source).Bool()(&t.Context, dom.Node{}) })
	return included
}

// evaluateShadows gives an element of XSLT the attributes that its shadow attributes compute.
func (s *site) evaluateShadows() {
	for a := s.node.FirstAttribute(); a.Exists() && s.node.Name().Space == xslSpace; a = a.NextAttribute() {
		if target, found := strings.CutPrefix(a.Name().Qualified, shadowMark); found && a.Name().Space == "" {
			if s.shadows == nil {
				s.shadows = map[string]string{}
			}
			s.shadows[target] = s.evaluateShadow(a.Name().Local)
		}
	}
}

func (s *site) evaluateShadow(attribute string) (value string) {
	text := s.static().valueTemplate(attribute).Text()
	s.evaluateStatic(attribute, func(t *run) { value = text(&t.Context, dom.Node{}) })
	return value
}

// declareStatic compiles and evaluates a static variable or param, as its module
// is read. A transformation evaluates it again, so that no two share a value.
func (s *site) declareStatic() {
	s.check()
	if len(s.children()) > 0 {
		s.fail("a static variable or param must be empty")
	}
	if visibility := dom.Trim(s.attribute("visibility")); visibility != "" && visibility != "private" {
		s.failCode("XTSE0020", "a static variable must be private")
	}
	g := s.static().newGlobal()
	g.compile()
	s.declaredStatics[s] = g
	earlier := s.statics.find(g.name)
	if earlier != nil && earlier.site.module.level != s.module.level && earlier.site.module.isBeingRead() {
		return // the earlier one is in a module that imports this one
	}
	s.evaluateStatic("select", func(t *run) {
		v := t.global(g)
		if earlier != nil && earlier.site.module.level != s.module.level &&
			(earlier.site.is("param") != s.is("param") || !t.DeepEqual(v, t.global(earlier), nil)) {
			s.failCode("XTSE3450", "the static variable %q differs from the one at %s, which came into use first", g.name, earlier.site.where())
		}
	})
	s.lastStatic = &staticVariable{g, s.lastStatic}
}

// staticVariable returns a reference to a variable from a static expression.
func (s *site) staticVariable(qualified *dom.Name) *expr.Expr {
	g := s.statics.find(nameOf(qualified))
	if g == nil {
		s.sheet.raise("XPST0008", "$%s is not a static variable that is declared before this point", dom.Excerpt(qualified.Qualified))
	}
	return g.reference()
}
