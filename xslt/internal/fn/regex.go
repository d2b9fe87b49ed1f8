package fn

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/regex"
)

func init() {
	expr.DefineCompiled("fn:matches($s as xs:string?, $pattern as xs:string, $flags as xs:string := '') as xs:boolean", compileMatches)
	expr.DefineCompiled("fn:replace($s as xs:string?, $pattern as xs:string, $replacement as xs:string, $flags as xs:string := '') as xs:string", compileReplace)
	expr.DefineCompiled("fn:tokenize($s as xs:string?, $pattern as xs:string, $flags as xs:string := '') as xs:string*", compileTokenize)
	expr.Define("fn:tokenize($s as xs:string?) as xs:string*", func(a expr.Args) expr.Value {
		tokens := a.NewBuilder()
		for token := range strings.FieldsFuncSeq(a.String(0), isSpace) {
			a.Tick()
			tokens.Add(stringItem(token))
		}
		return tokens.Value()
	})
	expr.Define("fn:analyze-string($s as xs:string?, $pattern as xs:string, $flags as xs:string := '') as element(Q{"+expr.FunctionSpace+"}analyze-string-result)", analyzeString)
}

// compileRegexp compiles a constant pattern once. An error in the pattern stays
// a dynamic error, which xsl:try can catch.
func compileRegexp(pattern, flags *expr.Expr) func(*expr.Context, dom.Node) *regex.Regexp {
	source, sourceIsConstant := pattern.Literal()
	letters, flagsAreConstant := flags.Literal()
	if sourceIsConstant && flagsAreConstant {
		if re, err := regex.Compile(source, letters); err == nil {
			return func(*expr.Context, dom.Node) *regex.Regexp { return re }
		}
	}
	patternText, flagsText := pattern.Text(), flags.Text()
	return func(c *expr.Context, n dom.Node) *regex.Regexp {
		return regex.Cached(&c.Budget, patternText(c, n), flagsText(c, n))
	}
}

func neverEmpty(function string, re *regex.Regexp) *regex.Regexp {
	if re.MatchesEmpty() {
		errcode.Raise("FORX0003", "the regular expression of %s() must not match the empty string", function)
	}
	return re
}

func compileMatches(_ *expr.Static, args []*expr.Expr) *expr.Expr {
	text, pattern := args[0].Text(), compileRegexp(args[1], args[2])
	return expr.OfBool(func(c *expr.Context, n dom.Node) bool { return pattern(c, n).Match(&c.Budget, text(c, n)) })
}

func compileTokenize(_ *expr.Static, args []*expr.Expr) *expr.Expr {
	text, pattern := args[0].Text(), compileRegexp(args[1], args[2])
	return expr.OfValue(func(c *expr.Context, n dom.Node) expr.Value {
		s, re := text(c, n), neverEmpty("tokenize", pattern(c, n))
		if s == "" {
			return expr.Empty
		}
		tokens, end := c.NewBuilder(), 0
		for match := range re.All(&c.Budget, s) {
			tokens.Add(stringItem(s[end:match[0]]))
			end = match[1]
		}
		tokens.Add(stringItem(s[end:]))
		return tokens.Value()
	})
}

func compileReplace(_ *expr.Static, args []*expr.Expr) *expr.Expr {
	text, pattern, replacement := args[0].Text(), compileRegexp(args[1], args[3]), args[2].Text()
	return expr.OfString(func(c *expr.Context, n dom.Node) string {
		return replace(c, text(c, n), neverEmpty("replace", pattern(c, n)), replacement(c, n))
	})
}

func replace(c *expr.Context, s string, re *regex.Regexp, replacement string) string {
	var result strings.Builder
	write := func(part string) {
		c.Tick()
		c.Charge(len(part))
		result.WriteString(part)
	}
	if !re.IsLiteral() {
		expand(replacement, 0, func(string) {}, func(int) {}) // an error must not depend on a match
	}
	end := 0
	for match := range re.All(&c.Budget, s) {
		write(s[end:match[0]])
		end = match[1]
		if re.IsLiteral() {
			write(replacement)
			continue
		}
		expand(replacement, re.Groups(), write, func(group int) {
			if match[2*group] >= 0 {
				write(s[match[2*group]:match[2*group+1]])
			}
		})
	}
	if end == 0 {
		return s
	}
	write(s[end:])
	return result.String()
}

// expand passes each part of a replacement to text or to group.
func expand(replacement string, groups int, text func(string), group func(int)) {
	for rest := replacement; rest != ""; {
		i := strings.IndexAny(rest, `\$`)
		if i < 0 {
			text(rest)
			return
		}
		text(rest[:i])
		sign, after := rest[i], rest[i+1:]
		switch {
		case sign == '\\' && (strings.HasPrefix(after, `\`) || strings.HasPrefix(after, "$")):
			text(after[:1])
			rest = after[1:]
		case sign == '$' && startsWithDigit(after):
			number := int(after[0] - '0')
			for rest = after[1:]; startsWithDigit(rest) && number*10+int(rest[0]-'0') <= max(groups, 9); rest = rest[1:] {
				number = number*10 + int(rest[0]-'0')
			}
			if number <= groups {
				group(number)
			}
		default:
			errcode.Raise("FORX0004", `in the replacement "%.100s", a $ needs a digit after it, and a \ needs a $ or a \`, replacement)
		}
	}
}

func startsWithDigit(s string) bool { return s != "" && s[0] >= '0' && s[0] <= '9' }

// An analysis builds the result of fn:analyze-string.
type analysis struct {
	c    *expr.Context
	tree dom.Builder
	re   *regex.Regexp
	text string
}

var (
	resultName   = dom.NewName(expr.FunctionSpace, "analyze-string-result")
	matchName    = dom.NewName(expr.FunctionSpace, "match")
	nonMatchName = dom.NewName(expr.FunctionSpace, "non-match")
	groupName    = dom.NewName(expr.FunctionSpace, "group")
	numberName   = dom.NewName("", "nr")
)

func analyzeString(a expr.Args) expr.Value {
	re := neverEmpty("analyze-string", regex.Cached(&a.Budget, a.String(1), a.String(2)))
	s := analysis{c: a.Context, re: re, text: a.String(0)}
	a.Charge(2 * len(s.text))
	s.tree.Reset()
	s.tree.Start(resultName, []dom.Binding{{URI: expr.FunctionSpace}}, nil)
	end := 0
	for match := range re.All(&a.Budget, s.text) {
		s.nonMatch(end, match[0])
		s.start(matchName)
		s.content(match, 0)
		s.tree.End()
		end = match[1]
	}
	s.nonMatch(end, len(s.text))
	s.tree.End()
	result := s.tree.ParentlessElement()
	result.Temporary = true
	return expr.ItemValue(expr.NodeItem(a.Adopt(result)))
}

func (s *analysis) start(name *dom.Name, attrs ...dom.Attr) {
	const elementBytes = 256 // with its attribute and text nodes, in the builder and in the copy
	s.c.Tick()
	s.c.Charge(elementBytes)
	s.tree.Start(name, nil, attrs)
}

func (s *analysis) write(start, end int) {
	if start < end {
		s.tree.Text(s.text[start:end], false)
	}
}

func (s *analysis) nonMatch(start, end int) {
	if start < end {
		s.start(nonMatchName)
		s.write(start, end)
		s.tree.End()
	}
}

// content writes the text of a group, with the groups inside it marked.
func (s *analysis) content(match []int, parent int) {
	var groups []int
	for group := parent + 1; group <= s.re.Groups() && s.re.Parent(group) >= parent; group++ {
		if s.re.Parent(group) == parent {
			groups = append(groups, group)
		}
	}
	slices.SortStableFunc(groups, func(g, h int) int { return match[2*g] - match[2*h] })
	position, end := match[2*parent], match[2*parent+1]
	for _, group := range groups {
		// A group may hold what it matched in an earlier turn of its parent.
		if match[2*group] < position || match[2*group+1] > end {
			continue
		}
		s.write(position, match[2*group])
		s.start(groupName, dom.Attr{Name: numberName, Value: strconv.Itoa(group)})
		s.content(match, group)
		s.tree.End()
		position = match[2*group+1]
	}
	s.write(position, end)
}
