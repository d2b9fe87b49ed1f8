package xslt

import (
	"cmp"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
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
	var kinds dom.Kind
	if s.has("select") {
		e := s.selectionExpression("select", s.attribute("select"))
		selected, kinds = s.selectionFrom(e), e.ContentKinds()
	}
	selected = sorted(selected, sorts)
	named, passed := s.appliedMode(), s.compileWithParams(params)
	if named != nil && !s.has("select") && len(sorts)+len(params) == 0 {
		return func(t *run, n dom.Node) { t.applyToChildren(t.parentToApplyTo(n), named, nil) }
	}
	descends := kinds != 0 && len(sorts)+len(params) == 0
	return func(t *run, n dom.Node) {
		if descends && n.Exists() {
			t.descend(n, kinds, cmp.Or(named, t.mode))
			return
		}
		m, items := named, selected(t, n)
		if m == nil {
			m = t.mode
		}
		if len(passed) == 0 {
			t.applyTemplates(items, m, nil)
			return
		}
		arguments, tunnel := passed.push(t, n)
		t.applyTemplates(items, m, arguments)
		t.pop(arguments)
		t.tunnel = tunnel
	}
}

// appliedMode returns the mode of an xsl:apply-templates, or nil for the current one.
func (s *site) appliedMode() *mode {
	if word := dom.Trim(s.attribute("mode")); word != "#current" || !s.modern() {
		return s.namedMode(word)
	}
	return nil
}

func (t *run) parentToApplyTo(n dom.Node) dom.Node {
	if !n.Exists() {
		t.sheet.raise("XTTE0510", `xsl:apply-templates without a "select" needs a node, but the context item is %s`, t.ContextItem(n).Describe())
	}
	return n
}

func selectChildren(t *run, n dom.Node) selection {
	children := t.Take()
	for child := t.parentToApplyTo(n).FirstChild(); child.Exists(); child = child.NextSibling() {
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
	if items.items != nil {
		t.applyToItems(items.items, m, arguments)
		return
	}
	if len(items.nodes) == 0 {
		return
	}
	// Nothing looks at the other context item while the context node exists, so less than a focus is saved.
	current, position, size, outerRule, outerMode := t.Current, t.Position, t.Size, t.rule, t.mode
	mark := t.Mark()
	t.Size, t.mode = len(items.nodes), m
	for i, n := range items.nodes {
		t.Current, t.Position = n, i+1
		t.applyRule(m.find(t, n, nil), n, arguments)
		t.Release(mark)
	}
	t.Current, t.Position, t.Size, t.rule, t.mode = current, position, size, outerRule, outerMode
}

// applyToChildren is applyTemplates for the commonest selection, which needs no buffer.
func (t *run) applyToChildren(parent dom.Node, m *mode, arguments []argument) {
	first, count := parent.FirstChild(), 0
	for n := first; n.Exists(); n = n.NextSibling() {
		count++
	}
	current, position, size, outerRule, outerMode := t.Current, t.Position, t.Size, t.rule, t.mode
	mark := t.Mark()
	t.Size, t.mode = count, m
	for i, n := 1, first; i <= count; i, n = i+1, n.NextSibling() {
		if (m.copiesText || m.dropsText) && n.Kind() == dom.Text {
			if m.copiesText {
				t.emitText(n.Value(), false)
			}
			continue
		}
		t.Current, t.Position = n, i
		t.applyRule(m.find(t, n, nil), n, arguments)
		t.Release(mark)
	}
	t.Current, t.Position, t.Size, t.rule, t.mode = current, position, size, outerRule, outerMode
}

func (t *run) applyToItems(items *expr.Value, m *mode, arguments []argument) {
	outer, outerMode, mark := t.focus(), t.mode, t.Mark()
	t.Size, t.mode = items.Len(), m
	for i := range items.Len() {
		t.Position = i + 1
		n := t.setCurrent(items.At(i))
		t.applyRule(m.find(t, n, nil), n, arguments)
		t.Release(mark)
	}
	t.setFocus(outer)
	t.mode = outerMode
}

// applyRule runs r, or the built-in rule if that is nil.
func (t *run) applyRule(r *rule, n dom.Node, arguments []argument) {
	const builtInHeight, declaredHeight = 2, 6
	m := t.mode
	if t.Tick(); m.checked {
		m.checkMatch(t, r, n)
	}
	if r != nil {
		if t.rule = r; !r.empty {
			t.call(r.template, n, arguments)
		}
		return
	}
	if !t.sheet.modern {
		arguments = nil
	}
	if m.onNoMatch != "" || !n.Exists() {
		t.Climb(declaredHeight)
		t.applyDeclaredRule(n, arguments)
		t.Height -= declaredHeight
		return
	}
	switch n.Kind() {
	case dom.Root, dom.Element:
		if m.skipsElements {
			return
		}
		t.Climb(builtInHeight)
		t.applyToChildren(n, m, arguments)
		t.Height -= builtInHeight
	case dom.Text, dom.Attribute:
		t.emitText(n.Value(), false)
	}
}

// builtInRules are the values of on-no-match.
var builtInRules = []string{"text-only-copy", "shallow-copy", "deep-copy", "shallow-skip", "deep-skip", "fail"}

// applyDeclaredRule runs the built-in rule that xsl:mode asks for, or the usual one for an item that is not a node.
func (t *run) applyDeclaredRule(n dom.Node, arguments []argument) {
	var kind dom.Kind
	if n.Exists() {
		kind = n.Kind()
	}
	isParent := kind&(dom.Root|dom.Element) != 0
	switch m := t.mode; m.onNoMatch {
	case "":
		if t.Item.IsAtomic() {
			t.emitText(t.Item.String(), false)
		}
		t.applyToMembers(arguments)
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
			t.applyToChildren(n, m, arguments)
		}
	default:
		t.sheet.raise("XTDE0555", "no template rule of %s matches %s", m, t.contextItem(n).Describe())
	}
}

func (t *run) applyToContent(n dom.Node, arguments []argument) {
	t.applyTemplates(selectAttributes(t, n), t.mode, arguments)
	t.applyToChildren(n, t.mode, arguments)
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
	passed := s.compileWithParams(params)
	return func(t *run, n dom.Node) {
		current := t.rule
		if current == nil {
			t.sheet.raise("XTDE0560", "%s needs a current template rule, and xsl:for-each and top-level variables have none", s.tag())
		}
		arguments, tunnel := passed.push(t, n)
		r := t.mode.find(t, n, func(r *rule) bool { return overrides(current, r) })
		t.applyRule(r, n, arguments)
		t.pop(arguments)
		t.rule, t.tunnel = current, tunnel
	}
}
