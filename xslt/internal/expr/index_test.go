package expr_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// randomTree writes elements whose names differ in how common they are. Two prefixes have one namespace.
func randomTree(out *strings.Builder, random *rand.Rand, depth int) {
	name := []string{"a", "a", "a", "a", "b", "b", "t:c", "u:c"}[random.IntN(8)]
	if random.IntN(200) == 0 {
		name = "rare"
	}
	fmt.Fprintf(out, `<%s %s="%d" xmlns:t="urn:tax" xmlns:u="urn:tax">`, name, []string{"a", "n", "t:c"}[random.IntN(3)], random.IntN(5))
	for range depth + random.IntN(depth+1) {
		randomTree(out, random, depth-1)
	}
	fmt.Fprintf(out, "<?a?></%s>", name)
}

func TestSearchesByNameAgreeWithScans(t *testing.T) {
	var document strings.Builder
	randomTree(&document, rand.New(rand.NewPCG(22, 1)), 5)
	e := evaluation{dialect: expr.XPath31, document: document.String()}
	// The first searches are scans, until the index is worth building.
	for _, name := range []string{"a", "b", "c", "rare", "absent"} {
		test, scan := strings.Replace(name, "c", "t:c", 1), "*[local-name() = '"+name+"']"
		for _, path := range []string{"X", ".//X", ".//@X", "X/X", "descendant::X[2]", "(a|b)/X", ".//b/X[@n]", "../X/@X"} {
			e.expect(t, fmt.Sprintf(`every $n in (//node(), //@*) satisfies `+
				`deep-equal($n/(%s) ! generate-id(), $n/(%s) ! generate-id()) and $n/(exists(%[1]s) = exists(%[2]s))  ->  true`,
				strings.ReplaceAll(path, "X", test), strings.ReplaceAll(path, "X", scan)))
		}
	}
}

func TestWhatDependsOnlyOnTheDocumentIsNotEvaluatedForEachNode(t *testing.T) {
	evaluations := 0
	err := usual.inContext(func(s *expr.Static, c *expr.Context, root dom.Node) {
		counted := expr.NewDefinition("fn:counted($s as xs:string) as xs:string", func(s *expr.Static, args []*expr.Expr) *expr.Expr {
			return expr.Apply(s, args, func(a expr.Args) expr.Value { evaluations++; return *a.Value(0) })
		})
		counted.Pure = true
		s.Functions = func(*dom.Name, int) *expr.Definition { return counted }
		s.Compile(`//node()[. = counted(/order/@id)]`).Value()(c, root)
	})
	if err != nil || evaluations != 2 {
		t.Errorf("it is evaluated %d times (error: %v), want 2", evaluations, err)
	}
}

func TestRememberedValuesFollowTheDocumentAndTheVariables(t *testing.T) {
	usual.expect(t, `
		for $n in (1, 1, 1, 2) return //line[@n = $n]/item  ->  pear|pear|pear|fig
		for $i in 1 to 3 return (//item ! upper-case(.), count(//line))  ->  PEAR|FIG|2|PEAR|FIG|2|PEAR|FIG|2
		count((for $i in 1 to 4 return analyze-string(/order/@id, '7'))/.)  ->  4`)
	var got []string
	err := usual.inContext(func(s *expr.Static, c *expr.Context, root dom.Node) {
		other, count := c.Adopt(dom.Parse("<line/>", dom.Options{}, &c.Budget)), s.Compile("count(//line)").Text()
		for _, n := range []dom.Node{root, root, root, other, other, other, root} {
			got = append(got, count(c, n))
		}
	})
	if counts := strings.Join(got, ""); counts != "2221112" || err != nil {
		t.Errorf("the counts are %s (error: %v)", counts, err)
	}
}

func TestShorterWaysAlongAPathAgreeWithThePlainOne(t *testing.T) {
	var document strings.Builder
	randomTree(&document, rand.New(rand.NewPCG(22, 3)), 4)
	e := evaluation{dialect: expr.XPath31, document: document.String()}
	for _, pair := range [][2]string{
		{"a/b/t:c", "a ! b ! t:c"},
		{"a/rare/rare", "a ! rare ! rare"},
		{"rare/@n", "rare ! @n"},
		{"@t:c", "@*[local-name() = 'c']"},
		{"b/processing-instruction(a)", "b ! processing-instruction()"},
		{".//(b|t:c)", "descendant::*[self::b or self::t:c]"},
		{".//(b[1]|a[last()])", "descendant::*[. is ../b[1] or . is ../a[last()]]"},
		{".//(b|@n)", "(descendant::b, descendant-or-self::*/@n)/."},
	} {
		e.expect(t, fmt.Sprintf(`every $n in (/, //node(), //@*) satisfies count($n/root()//a[$n]) > 0 and `+
			`deep-equal($n/(%s) ! generate-id(), $n/(%s) ! generate-id()) and $n/(exists(%[1]s) = exists(%[2]s))  ->  true`, pair[0], pair[1]))
	}
	usual.expect(t, `
		//(price|item)  ->  pear|2.50|fig|4
		1 ! (.//(price|item))  ->  XPTY0020
		(1)//(price|item)  ->  XPTY0019
		order/line/upper-case(item)  ->  PEAR|FIG
		order/line/concat('[', t:rate, ']')  ->  []|[19]
		order/upper-case(line)  ->  XPTY0004
		1 ! upper-case(line)  ->  XPTY0020`)
}

func TestContainsWithALongLiteralAgreesWithASearch(t *testing.T) {
	list := "first " + strings.Repeat("AA BB ", 30) + "C  é last"
	for _, wanted := range []string{" AA ", " A ", " first ", " last ", "first ", " last", " AA BB ", " BB BB ", " é ", " ", "  ", "   ", "", "A B", " C  "} {
		usual.expect(t, fmt.Sprintf("contains('%s', '%s')  ->  %t", list, wanted, strings.Contains(list, wanted)))
	}
}
