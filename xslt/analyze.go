package xslt

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/regex"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

var optionalString = expr.MustType("xs:string?")

// capturedGroups is one substring of an xsl:analyze-string.
type capturedGroups struct {
	input string
	// spans has the start and the end of the substring, and of each group if it is a match.
	spans   []int
	matches bool
}

func (c *capturedGroups) group(i int) string {
	if i < 0 || i >= len(c.spans)/2 || c.spans[2*i] < 0 {
		return ""
	}
	return c.input[c.spans[2*i]:c.spans[2*i+1]]
}

func (s *site) analyzeString() instruction {
	matching, nonMatching := s.substringContent()
	input, expression := s.coerced("select", optionalString, "XPTY0004").Text(), s.regularExpression()
	return func(t *run, n dom.Node) {
		substrings := t.partString(input(&t.Context, n), expression(t, n))
		outer, outerCaptured := t.focus(), t.captured
		t.Size, t.rule = len(substrings), nil
		for i := range substrings {
			t.Tick()
			substring, content := &substrings[i], nonMatching
			t.Position, t.captured = i+1, nil
			if substring.matches {
				content, t.captured = matching, substring
			}
			content(t, t.setCurrent(expr.Item{Atomic: xsd.NewString(substring.group(0))}))
		}
		t.setFocus(outer)
		t.captured = outerCaptured
	}
}

func (s *site) substringContent() (matching, nonMatching instruction) {
	order := []string{"matching-substring", "non-matching-substring", "fallback"}
	contents, reached := []instruction{nothing, nothing}, -1
	sites := s.elements(order...)
	for _, inner := range sites {
		i := slices.IndexFunc(order, inner.is)
		if i < len(contents) {
			if i <= reached {
				inner.fail("%s is repeated or out of order; the order is xsl:%s", inner.tag(), strings.Join(order, ", xsl:"))
			}
			contents[i] = inner.content()
		}
		reached = i
	}
	if len(sites) == 0 || sites[0].is("fallback") {
		s.failCode("XTSE1130", "%s needs xsl:matching-substring or xsl:non-matching-substring", s.tag())
	}
	return contents[0], contents[1]
}

// regularExpression compiles the attributes regex and flags.
func (s *site) regularExpression() func(*run, dom.Node) *regex.Regexp {
	refuse := func(err *errcode.Error) {
		code := "XTDE1140"
		if err.Local == "FORX0001" {
			code = "XTDE1145"
		}
		s.sheet.raise(code, "%s", err.Description)
	}
	pattern, flags := s.valueTemplate("regex"), s.valueTemplate("flags")
	fixedPattern, patternIsFixed := pattern.Literal()
	if fixedFlags, ok := flags.Literal(); ok && patternIsFixed {
		compiled, err := regex.Compile(fixedPattern, fixedFlags)
		if err != nil {
			s.try("regex", func() { refuse(err) })
		}
		return func(*run, dom.Node) *regex.Regexp { return compiled }
	}
	patternText, flagsText := pattern.Text(), flags.Text()
	return func(t *run, n dom.Node) (compiled *regex.Regexp) {
		pattern, flags := patternText(&t.Context, n), flagsText(&t.Context, n)
		if err := errcode.Try(func() { compiled = regex.Cached(&t.Budget, pattern, flags) }); err != nil {
			refuse(errcode.Of(err))
		}
		return compiled
	}
}

// partString returns the matches, and the substrings between them.
func (t *run) partString(input string, expression *regex.Regexp) (substrings []capturedGroups) {
	const substringBytes, offsetBytes = 64, 8
	add := func(spans []int, matches bool) {
		t.Charge(substringBytes + len(spans)*offsetBytes)
		substrings = append(substrings, capturedGroups{input, slices.Clone(spans), matches})
	}
	if input == "" {
		return nil
	}
	done := 0
	for spans := range expression.All(&t.Budget, input) {
		if spans[0] > done {
			add([]int{done, spans[0]}, false)
		}
		add(spans, true)
		done = spans[1]
	}
	if done < len(input) {
		add([]int{done, len(input)}, false)
	}
	return substrings
}

func (s *site) regexGroup(args []*expr.Expr) *expr.Expr {
	number := args[0].Number()
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		i, captured := number(c, n), runOf(c).captured
		if captured == nil || s.inPattern {
			return ""
		}
		return captured.group(int(max(-1, min(i, float64(len(captured.spans))))))
	}).Using(expr.UsesLocals)
}
