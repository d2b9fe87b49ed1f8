package expr_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// codedLines makes a document that is large enough for an index of values. Some lines are
// nested, and some have no code, two codes or a code in another namespace.
func codedLines(last string) string {
	random := rand.New(rand.NewPCG(22, 2))
	code := func() string { return []string{"S", "s", " S ", "Z", ""}[random.IntN(5)] }
	var out strings.Builder
	out.WriteString(`<order xmlns:t="urn:tax">`)
	for i := range 400 {
		fmt.Fprintf(&out, `<line code="%s" n="%d"><tax><code>%s</code></tax><t:code>%s</t:code>`, code(), i%3, code(), code())
		for range random.IntN(3) {
			fmt.Fprintf(&out, `<code>%s</code>`, code())
		}
		if i%7 == 0 {
			fmt.Fprintf(&out, `<line code="%s" n="0"><code>%s</code></line>`, code(), code())
		}
		out.WriteString("</line>")
	}
	return out.String() + last + "</order>"
}

// repeated evaluates an expression often enough for every index to be built, and gives the distinct results.
func repeated(source string) string {
	return `distinct-values(for $i in 1 to 9 return (if ($i) then . else ())/(` + source + `))`
}

func TestSearchesByValueAgreeWithScans(t *testing.T) {
	e := evaluation{dialect: expr.XPath31, document: codedLines("")}
	for _, path := range []string{"//line[P]", "order/line[P]", "//line/line[P]", "//line[P][@n = 1]", "order/line[P][2]", "//line//line[P]/code", "//code/preceding::line[P][1]"} {
		// All the operands are in one run, so that no index may answer for another. A predicate in parentheses gets no index.
		var comparisons []string
		for _, operand := range []string{"code", "@code", "t:code", "tax/code", "tax/normalize-space(code)", "code/upper-case(.)", "normalize-space()", "*", "code[1]"} {
			for _, literal := range []string{"S", "", "absent"} {
				predicate := operand + " = '" + literal + "'"
				indexed, scanned := strings.Replace(path, "P", predicate, 1), strings.Replace(path, "P", "("+predicate+")", 1)
				comparisons = append(comparisons, fmt.Sprintf(
					"deep-equal((%s) ! generate-id(), (%s) ! generate-id()), exists(%[1]s) = exists(%[2]s)", indexed, scanned))
			}
		}
		e.expect(t, "distinct-values(("+strings.Join(comparisons, ", ")+"))  ->  true")
	}
}

func TestAnIndexOfValuesNeitherAddsNorHidesAnError(t *testing.T) {
	e := evaluation{dialect: expr.XPath31, document: codedLines("<extra><line><tax/><tax/></line></extra>")}
	e.expect(t, repeated(`count(order/line[normalize-space(tax) = 'Z']) = count(order/line[tax = 'Z'])`)+`  ->  true`)
	e.expect(t, `(`+repeated(`count(order/line[normalize-space(tax) = 'Z'])`)+`, //line[normalize-space(tax) = 'Z'])  ->  XPTY0004`)
}

func TestAnIndexOfValuesFollowsTheCollation(t *testing.T) {
	e := evaluation{dialect: expr.XPath31, document: codedLines("")}
	var got string
	err := e.inContext(func(s *expr.Static, c *expr.Context, root dom.Node) {
		s.Collation, _ = collation.Lookup(expr.FunctionSpace + "/collation/html-ascii-case-insensitive")
		got = c.Join(s.Compile(repeated(`count(//line[@code = 's']) = count(//line[lower-case(@code) = 's'])`)).Value()(c, root), "|")
	})
	if got != "true" || err != nil {
		t.Errorf("the result is %q (error: %v), want true", got, err)
	}
}

func TestAnIndexOfValuesKeepsToTheLimits(t *testing.T) {
	// The operand takes more than the limit on the last line, which the expression never asks about.
	e := evaluation{dialect: expr.XPath31, maxBytes: 1 << 20, document: codedLines("<extra><line><tax>" + strings.Repeat("x", 2<<20) + "</tax></line></extra>")}
	e.expect(t, repeated(`count(order/line[upper-case(tax) = 'Z']) = count(order/line[tax = 'Z'])`)+`  ->  true`)

	e = evaluation{dialect: expr.XPath31, maxTime: 20 * time.Millisecond, document: codedLines("")}
	if _, err := e.of(`every $i in 1 to 1000000000 satisfies //line[@code = 'S'][$i > 0]`); !errors.Is(err, budget.ErrTime) {
		t.Errorf("the error is %v, want the limit on time", err)
	}
}

func TestSearchesForTheValueOfAVariableAgreeWithScans(t *testing.T) {
	e := evaluation{dialect: expr.XPath31, document: codedLines(`<line n="1.00" code="S"/><line n="1.0000000000000000001" code="1"/>`)}
	for operand, values := range map[string]string{
		"xs:decimal(@n)": "[1, 1.0, 1e0, 2, 1.0000000000000000001, 3, xs:untypedAtomic('1'), (), (0, 2), //@n[. = 2]]",
		"@n":             "['1', xs:untypedAtomic('1.00'), 1, xs:anyURI('2'), (), ('0', '2'), (//@n)[1]]",
		"code":           "['S', 'Z', '', 'absent']",
	} {
		e.expect(t, fmt.Sprintf(`let $all := %s return every $i in (1 to array:size($all)) ! (., .) satisfies let $v := $all($i) return `+
			`deep-equal(//line[@code][%s = $v] ! generate-id(), //line[@code][(%[2]s = $v)] ! generate-id())  ->  true`, values, operand))
	}
	e.expect(t, `(`+repeated(`count(//line[xs:decimal(@n) = 1])`)+`, //line[xs:decimal(@n) = '1'])  ->  XPTY0004`)
}
