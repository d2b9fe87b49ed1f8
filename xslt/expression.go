package xslt

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// failing returns an expression that aborts if it is evaluated.
func failing(err error) *expr.Expr {
	return expr.OfValue(func(*expr.Context, dom.Node) expr.Value {
		budget.Abort(err)
		return expr.Value{}
	})
}

// guarded compiles an expression of an attribute. In forwards-compatible mode
// an error waits until the expression is evaluated.
func (s *site) guarded(attribute string, compile func() *expr.Expr) (e *expr.Expr) {
	if err := s.attempt(attribute, func() { e = compile() }); err != nil {
		if !s.lenient {
			budget.Abort(err)
		}
		return failing(err)
	}
	s.reach(e.Height)
	return e
}

func (s *site) expression(attribute string) *expr.Expr {
	return s.guarded(attribute, func() *expr.Expr { return expr.Compile(s.attribute(attribute), s) })
}

// nodes compiles an attribute that must be a node-set, or else the default.
func (s *site) nodes(attribute, otherwise string) expr.NodesFunc {
	source := otherwise
	if s.has(attribute) {
		source = s.attribute(attribute)
	}
	return s.guarded(attribute, func() *expr.Expr {
		e := expr.Compile(source, s)
		e.Nodes()
		return e
	}).Nodes()
}

func (s *site) patterns(attribute string) (patterns []expr.Pattern) {
	s.try(attribute, func() { patterns = expr.CompilePattern(s.attribute(attribute), s) })
	for i, p := range patterns {
		s.reach(p.Height)
		if p.Uses&expr.UsesCurrent != 0 {
			patterns[i].Matches = func(c *expr.Context, n dom.Node) bool {
				current := c.Current
				c.Current = n
				matches := p.Matches(c, n)
				c.Current = current
				return matches
			}
		}
	}
	return patterns
}

func matchesAny(c *expr.Context, patterns []expr.Pattern, n dom.Node) bool {
	for i := range patterns {
		if patterns[i].Matches(c, n) {
			return true
		}
	}
	return false
}

// withoutVariables returns s for an attribute that may not refer to a variable.
func (s *site) withoutVariables(attribute string) *site {
	inner := *s
	if !s.lenient {
		inner.noVariable = attribute
	}
	return &inner
}

func constant(s string) *expr.Expr { return expr.OfConstant(expr.Value{Type: expr.String, Str: s}) }

// valueTemplate compiles an attribute with expressions in braces. An absent one is "".
func (s *site) valueTemplate(attribute string) *expr.Expr {
	return s.valueTemplateOf(attribute, s.attribute(attribute))
}

func (s *site) valueTemplateOf(attribute, text string) *expr.Expr {
	var parts []*expr.Expr
	var fixed strings.Builder
	for text != "" {
		switch {
		case strings.HasPrefix(text, "{{") || strings.HasPrefix(text, "}}"):
			fixed.WriteByte(text[0])
			text = text[2:]
		case text[0] == '}':
			s.fail(`in the attribute %s, a "}" outside an expression must be written "}}"`, attribute)
		case text[0] == '{':
			end := closingBrace(text)
			if end < 0 {
				s.fail(`in the attribute %s, %q has no closing "}" (write "{{" for a plain one)`, attribute, dom.Excerpt(text))
			}
			if fixed.Len() > 0 {
				parts = append(parts, constant(fixed.String()))
				fixed.Reset()
			}
			parts = append(parts, s.guarded(attribute, func() *expr.Expr { return expr.Compile(text[1:end], s) }))
			text = text[end+1:]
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
	if text, ok := e.Literal(); ok {
		var fixed T
		s.try("", func() { fixed = convert(text) })
		return func(*run, dom.Node) T { return fixed }
	}
	text := e.Text()
	return func(t *run, n dom.Node) T { return convert(text(&t.Context, n)) }
}

// computedChoice is choice for an attribute that is a value template.
func (s *site) computedChoice(attribute string, words ...string) func(*run, dom.Node) string {
	return derived(s, attribute, func(value string) string {
		// A name with a prefix is some other processor's extension.
		if value = dom.Trim(value); value != "" && !slices.Contains(words, value) && !s.lenient && !strings.Contains(value, ":") {
			budget.Fail("%s", notOneOf(attribute, value, words))
		}
		return value
	})
}
