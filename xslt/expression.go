package xslt

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// xpath returns the static context of the expressions in this element.
func (s *site) xpath() *expr.Static {
	if !s.modern() {
		return &expr.Static{Scope: s}
	}
	dialect := expr.XPath31
	if s.compatible {
		dialect = expr.XPath31Compatible
	}
	return &expr.Static{
		Scope: s, Dialect: dialect, ElementSpace: s.elementSpace, BaseURI: s.baseURI, Collation: s.collation, CollationURI: s.collationURI,
		DecimalFormat: s.decimalFormat, Functions: s.definition, Missing: s.missingFunction,
	}
}

// failing returns an expression that aborts if it is evaluated.
func failing(err error) *expr.Expr {
	return expr.OfValue(func(*expr.Context, dom.Node) expr.Value {
		budget.Abort(err)
		return expr.Value{}
	})
}

// guarded compiles an expression of an attribute. In the forwards-compatible
// mode of XSLT 1.0, an error waits until the expression is evaluated.
func (s *site) guarded(attribute string, compile func() *expr.Expr) (e *expr.Expr) {
	if err := s.attempt(attribute, func() { e = compile() }); err != nil {
		if !s.forgives() {
			budget.Abort(err)
		}
		return failing(err)
	}
	s.reach(e.Height)
	return e
}

func (s *site) expression(attribute string) *expr.Expr {
	return s.guarded(attribute, func() *expr.Expr { return s.xpath().Compile(s.attribute(attribute)) })
}

// coerced compiles an attribute whose value is converted to a type.
func (s *site) coerced(attribute string, to expr.SequenceType, code string) *expr.Expr {
	role := expr.Role{Code: code, What: "the " + attribute + " of " + s.tag()}
	return s.guarded(attribute, func() *expr.Expr { return expr.Coerce(s.xpath().Compile(s.attribute(attribute)), to, role) })
}

// declaredType returns the attribute "as", or nil.
func (s *site) declaredType() (declared *expr.SequenceType) {
	if s.has("as") && s.modern() {
		declared = new(expr.SequenceType)
		s.try("as", func() { *declared = s.xpath().SequenceType(s.attribute("as")) })
	}
	return declared
}

func (s *site) patterns(attribute string) (patterns []expr.Pattern) {
	inner := *s
	inner.inPattern = true
	s.try(attribute, func() { patterns = inner.xpath().CompilePattern(s.attribute(attribute)) })
	for i, p := range patterns {
		s.reach(p.Height)
		if p.Uses&expr.UsesCurrent != 0 {
			patterns[i].Matches = func(c *expr.Context, n dom.Node) bool {
				current, currentItem := c.Current, c.CurrentItem
				c.Current, c.CurrentItem = n, c.Item
				matches := p.Matches(c, n)
				c.Current, c.CurrentItem = current, currentItem
				return matches
			}
		}
	}
	return patterns
}

// matchesAny tries n, or the context item if that is not a node.
func matchesAny(c *expr.Context, patterns []expr.Pattern, n dom.Node) bool {
	for i := range patterns {
		if (n.Exists() || patterns[i].Items) && patterns[i].Matches(c, n) {
			return true
		}
	}
	return false
}

// withoutVariables returns s for an attribute that may not refer to a variable in XSLT 1.0.
func (s *site) withoutVariables(attribute string) *site {
	inner := *s
	if !s.lenient && !s.modern() {
		inner.noVariable = attribute
	}
	return &inner
}

func constant(s string) *expr.Expr { return expr.OfConstant(expr.StringValue(s)) }

// joined compiles the value of e as simple content.
func joined(e *expr.Expr, separator expr.StringFunc) *expr.Expr {
	if known := e.Yields(); known.AtMostOne && (known.Kind == expr.AtomicItems || known.Kind == expr.NodeItems) {
		return e.Joined("")
	}
	value := e.Value()
	return expr.OfString(func(c *expr.Context, n dom.Node) string { return runOf(c).join(value(c, n), separator(c, n)) })
}

// firstItem compiles the string of the first item of e, as XSLT 1.0 takes it.
func (s *site) firstItem(e *expr.Expr) *expr.Expr {
	if !s.modern() {
		return e
	}
	value := e.Value()
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		atoms := c.Atomize(value(c, n))
		return runOf(c).join(atoms.Slice(0, min(1, atoms.Len())), "")
	})
}

// valueTemplate compiles an attribute with expressions in braces. An absent one is "".
func (s *site) valueTemplate(attribute string) *expr.Expr {
	return s.valueTemplateOf(attribute, s.attribute(attribute))
}

// valueTemplateOf compiles the text of an attribute, or of a text node if attribute is "".
func (s *site) valueTemplateOf(attribute, text string) *expr.Expr {
	where := "the attribute " + attribute
	if attribute == "" {
		where = "text"
	}
	var parts []*expr.Expr
	var fixed strings.Builder
	for text != "" {
		switch {
		case strings.HasPrefix(text, "{{") || strings.HasPrefix(text, "}}"):
			fixed.WriteByte(text[0])
			text = text[2:]
		case text[0] == '}':
			s.failCode("XTSE0370", `in %s, a "}" outside an expression must be written "}}"`, where)
		case text[0] == '{':
			if !strings.Contains(text, "}") || !s.modern() && closingBrace(text) < 0 {
				s.failCode("XTSE0350", `in %s, %q has no closing "}" (write "{{" for a plain one)`, where, dom.Excerpt(text))
			}
			if fixed.Len() > 0 {
				parts = append(parts, constant(fixed.String()))
				fixed.Reset()
			}
			e, length := s.enclosed(attribute, text[1:])
			parts, text = append(parts, e), text[1+length:]
		default:
			fixed.WriteByte(text[0])
			text = text[1:]
		}
	}
	if fixed.Len() > 0 || len(parts) == 0 {
		parts = append(parts, constant(fixed.String()))
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return expr.Concat(parts)
}

// enclosed compiles the expression that text starts with, for its string. The length includes the closing brace.
func (s *site) enclosed(attribute, text string) (e *expr.Expr, length int) {
	if !s.modern() {
		end := closingBrace(text)
		return s.guarded(attribute, func() *expr.Expr { return s.xpath().Compile(text[:end]) }), end + 1
	}
	s.guarded(attribute, func() *expr.Expr {
		e, length = s.xpath().CompileEnclosed(text)
		return e
	})
	if s.compatible && attribute != "" {
		return s.firstItem(e), length
	}
	return joined(e, constant(" ").Text()), length
}

func closingBrace(text string) int {
	var quote byte
	for i := range len(text) {
		switch c := text[i]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '}':
			return i
		}
	}
	return -1
}

// derived compiles a value template whose string convert turns into something
// else, or aborts on. If the string is fixed, that happens now.
func derived[T any](s *site, attribute string, convert func(string) T) func(*run, dom.Node) T {
	e := s.valueTemplate(attribute)
	if text, ok := e.Literal(); ok && (!s.modern() || !strings.Contains(s.attribute(attribute), "{")) {
		var fixed T
		s.try("", func() { fixed = convert(text) })
		return func(*run, dom.Node) T { return fixed }
	}
	text := e.Text()
	return func(t *run, n dom.Node) T { return convert(text(&t.Context, n)) }
}

// computedChoice is choice for an attribute that is a value template.
func (s *site) computedChoice(attribute string, words ...string) func(*run, dom.Node) string {
	mayBeEmpty := !s.modern() || !s.has(attribute)
	return derived(s, attribute, func(value string) string {
		value = dom.Trim(value)
		// A name with a prefix is some other processor's extension.
		extension := strings.Contains(value, ":") && (!s.modern() || attribute == "data-type")
		if (value != "" || !mayBeEmpty) && !slices.Contains(words, value) && !s.forgives() && !extension {
			s.sheet.raise("XTDE0030", "%s", notOneOf(attribute, value, words))
		}
		return value
	})
}

// computedYes is yes for an attribute that is a value template.
func (s *site) computedYes(attribute string) func(*run, dom.Node) bool {
	present := s.has(attribute)
	return derived(s, attribute, func(value string) bool {
		yes, known := booleans[dom.Trim(value)]
		if !known && present {
			s.sheet.raise("XTDE0030", "%s", notOneOf(attribute, value, []string{"yes", "no"}))
		}
		return yes
	})
}
