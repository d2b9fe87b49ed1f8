package xslt

import (
	"github.com/wompmq/womp/xslt/internal/dom"
)

func (s *site) applyTemplates() instruction {
	var sorts, params []*site
	for _, inner := range s.elements("sort", "with-param") {
		if inner.is("sort") {
			sorts = append(sorts, inner)
		} else {
			params = append(params, inner)
		}
	}
	selected := selectChildren
	if s.has("select") {
		selected = s.selected()
	}
	selected = sorted(selected, sorts)
	var named *mode
	if word := dom.Trim(s.attribute("mode")); word != "#current" || !s.modern() {
		named = s.namedMode(word)
	}
	passer := s.passer(params)
	return func(t *run, n dom.Node) {
		m, items := named, selected(t, n)
		if m == nil {
			m = t.mode
		}
		if len(passer) == 0 {
			t.applyTemplates(items, m, nil)
			return
		}
		arguments, tunnel := passer.push(t, n)
		t.applyTemplates(items, m, arguments)
		t.pop(arguments)
		t.tunnel = tunnel
	}
}

func selectChildren(t *run, n dom.Node) selection {
	if !n.Exists() {
		t.sheet.raise("XTTE0510", `xsl:apply-templates without a "select" needs a node, but the context item is %s`, t.ContextItem(n).Describe())
	}
	children := t.Take()
	for child := n.FirstChild(); child.Exists(); child = child.NextSibling() {
		children.Add(child)
	}
	return selection{nodes: children.Nodes}
}

func selectAttributes(t *run, n dom.Node) selection {
	attributes := t.Take()
	for a := n.FirstAttribute(); a.Exists(); a = a.NextAttribute() {
		attributes.Add(a)
	}
	return selection{nodes: attributes.Nodes}
}

func (t *run) applyTemplates(items selection, m *mode, arguments []argument) {
	if items.len() == 0 {
		return
	}
	outer, outerMode, mark, checked := t.focus(), t.mode, t.Mark(), m.isChecked()
	t.Size, t.mode = items.len(), m
	for i := range items.len() {
		n := t.visit(&items, i)
		r := m.find(t, n, nil)
		if checked {
			m.checkMatch(t, r, n)
		}
		t.applyRule(r, n, arguments)
		t.Release(mark)
	}
	t.setFocus(outer)
	t.mode = outerMode
}

// applyRule runs r, or the built-in rule if that is nil.
func (t *run) applyRule(r *rule, n dom.Node, arguments []argument) {
	const builtInHeight = 4
	if r != nil {
		t.rule = r
		t.call(r.template, n, arguments)
		return
	}
	if !t.sheet.modern {
		arguments = nil
	}
	t.Climb(builtInHeight)
	t.applyBuiltInRule(n, arguments)
	t.Height -= builtInHeight
}

// builtInRules are the values of on-no-match.
var builtInRules = []string{"text-only-copy", "shallow-copy", "deep-copy", "shallow-skip", "deep-skip", "fail"}

func (t *run) applyBuiltInRule(n dom.Node, arguments []argument) {
	var kind dom.Kind
	if n.Exists() {
		kind = n.Kind()
	}
	isParent := kind&(dom.Root|dom.Element) != 0
	switch m := t.mode; m.onNoMatch {
	case "", "text-only-copy":
		switch {
		case isParent:
			t.applyTemplates(selectChildren(t, n), m, arguments)
		case kind&(dom.Text|dom.Attribute) != 0:
			t.emitText(n.Value(), false)
		case kind == 0 && t.Item.IsAtomic():
			t.emitText(t.Item.String(), false)
		case kind == 0:
			t.applyToMembers(arguments)
		}
	case "shallow-copy":
		t.shallowCopy(&copying{content: func(t *run, n dom.Node) { t.applyToContent(n, arguments) }}, n)
	case "deep-copy":
		t.emitCopy(t.contextItem(n), true, "")
	case "shallow-skip":
		if isParent {
			t.applyToContent(n, arguments)
		} else if kind == 0 {
			t.applyToMembers(arguments)
		}
	case "deep-skip":
		if kind == dom.Root {
			t.applyTemplates(selectChildren(t, n), m, arguments)
		}
	default:
		t.sheet.raise("XTDE0555", "no template rule of %s matches %s", m, t.contextItem(n).Describe())
	}
}

func (t *run) applyToContent(n dom.Node, arguments []argument) {
	t.applyTemplates(selectAttributes(t, n), t.mode, arguments)
	t.applyTemplates(selectChildren(t, n), t.mode, arguments)
}

// applyToMembers applies templates to the members of the context item, if it is an array.
func (t *run) applyToMembers(arguments []argument) {
	if !t.Item.IsArray() {
		return
	}
	all := t.NewBuilder()
	for _, member := range t.Item.Array().Members() {
		all.Append(&member)
	}
	t.applyTemplates(selectionOf(all.Value()), t.mode, arguments)
}

func (s *site) applyImports() instruction {
	var params []*site
	if s.modern() {
		params = s.elements("with-param")
	} else {
		s.mustBeEmpty()
	}
	return s.applyOverridden(params, func(current, r *rule) bool {
		return r.level.precedence >= current.level.lowest && r.level.precedence < current.level.precedence
	})
}

func (s *site) nextMatch() instruction {
	var params []*site
	for _, inner := range s.elements("with-param", "fallback") {
		if inner.is("with-param") {
			params = append(params, inner)
		}
	}
	return s.applyOverridden(params, func(current, r *rule) bool {
		return r.rank > current.rank && (r.template != current.template || !r.whole)
	})
}

// applyOverridden compiles an instruction that applies the best of the rules that the current rule overrides.
func (s *site) applyOverridden(params []*site, overrides func(current, r *rule) bool) instruction {
	passer := s.passer(params)
	return func(t *run, n dom.Node) {
		current := t.rule
		if current == nil {
			t.sheet.raise("XTDE0560", "%s needs a current template rule, and xsl:for-each and top-level variables have none", s.tag())
		}
		arguments, tunnel := passer.push(t, n)
		r := t.mode.find(t, n, func(r *rule) bool { return overrides(current, r) })
		if t.mode.isChecked() {
			t.mode.checkMatch(t, r, n)
		}
		t.applyRule(r, n, arguments)
		t.pop(arguments)
		t.rule, t.tunnel = current, tunnel
	}
}
