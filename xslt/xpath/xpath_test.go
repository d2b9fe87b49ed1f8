package xpath_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/tree"
	"github.com/wompmq/womp/xslt/xpath"
)

const document = `<!DOCTYPE r [<!ATTLIST a id ID #IMPLIED>]><r xmlns:p="urn:p" xml:lang="en-GB">` +
	`<a id="x">1<b>2</b><b>3</b></a><a id="y" p:c="4"><!--5--><p:b>6</p:b></a><?i 7?><div xmlns="urn:d">8</div></r>`

// values has the string of each expression. A node-set gives those of all its nodes.
var values = [][2]string{
	{`//b`, "2 3"}, {`//p:*`, "6"}, {`//d:div`, "8"}, {`//div`, ""}, {`//@p:c | //b[2] | //b`, "2 3 4"}, {`r/a/@*`, "x y 4"},
	{`//comment() | //processing-instruction('i')`, "5 7"}, {`//*[2]`, "3 6"}, {`(//*)[2]`, "123"}, {`//b[last()]`, "3"}, {`//b[1.5]`, ""},
	{`//p:b/preceding::*[1]`, "3"}, {`(//p:b/preceding::*)[1]`, "123"}, {`//p:b/ancestor::*[last()]/@xml:lang`, "en-GB"},
	{`//b[2]/preceding-sibling::node()[position() < 3]`, "1 2"}, {`//b/following::text()`, "3 6 8"}, {`//@p:c/following::*[1]`, "6"},
	{`//@p:c/preceding::b`, "2 3"}, {`//@id/following-sibling::node()`, ""}, {`//b/../@id`, "x"}, {`r/*[position() > 1][1]`, "6"},
	{`//d:div/namespace::*`, "http://www.w3.org/XML/1998/namespace urn:p urn:d"}, {`name(r/namespace::p/..)`, "r"}, {`id('y z x')/@id`, "x y"},

	{`1 + 2 * 3 - -4`, "11"}, {`7 div 2`, "3.5"}, {`-5 mod 2`, "-1"}, {`5.5 mod -2`, "1.5"}, {`1 div 0`, "Infinity"}, {`1 div -0`, "-Infinity"},
	{`0 div 0`, "NaN"}, {`-0`, "0"}, {`0.1 + 0.2`, "0.30000000000000004"}, {`1000000 * 1000000 * 1000000000`, "1000000000000000000000"},
	{`.0000001`, "0.0000001"}, {`number(' -1. ')`, "-1"}, {`number('1e3')`, "NaN"}, {`number('+1')`, "NaN"}, {`div div div`, "NaN"}, {`* * *`, "152967424"},
	{`round(2.5)`, "3"}, {`round(-2.5)`, "-2"}, {`1 div round(-0.2)`, "-Infinity"}, {`round(0.49999999999999994)`, "0"},
	{`floor(-1.5)`, "-2"}, {`ceiling(-1.5)`, "-1"}, {`sum(//b)`, "5"}, {`count(//node())`, "14"},

	{`//b = 3`, "true"}, {`//b != 3`, "true"}, {`zz != 3`, "false"}, {`zz = false()`, "true"}, {`//b = //p:b`, "false"}, {`//b != //b`, "true"},
	{`//b < //b`, "true"}, {`3 < //b`, "false"}, {`'1.0' = 1`, "true"}, {`'1.0' = '1'`, "false"}, {`'a' = true()`, "true"}, {`'a' < 'b'`, "false"},
	{`3 > 2 > 1`, "false"}, {`0 div 0 != 0 div 0`, "true"}, {`1 or 0 and 0`, "true"}, {`boolean(0 div 0)`, "false"},
	{`count(//b[lang('EN')])`, "2"}, {`count(//b[lang('e')])`, "0"},

	{`concat(name(//p:b), local-name(//p:b), namespace-uri(//p:b), name(zz))`, "p:bburn:p"}, {`string(//b)`, "2"}, {`string-length('é𝄞')`, "2"},
	{`substring('12345', 1.5, 2.6)`, "234"}, {`substring('12345', 0, 3)`, "12"}, {`substring('12345', 0 div 0)`, ""},
	{`substring('12345', -42, 1 div 0)`, "12345"}, {`substring('12345', -1 div 0, 1 div 0)`, ""}, {`substring('é𝄞x', 2, 1)`, "𝄞"},
	{`substring-before('a/b/c', '/')`, "a"}, {`substring-after('a/b/c', '/')`, "b/c"}, {`substring-after('a', '')`, "a"}, {`substring-before('a', 'z')`, ""},
	{"normalize-space(' a \t\n b\u00a0 ')", "a b\u00a0"}, {`translate('aébc', 'éaac', 'eAx')`, "Aeb"}, {`translate('123', //b, 'é')`, "1é3"},
	{`starts-with('ab', '') and contains('ab', 'b')`, "true"},
}

func TestValues(t *testing.T) {
	root := parse(t, document)
	for _, c := range values {
		e := compile(t, c[0])
		got := must(e.Text(t.Context(), root))
		if nodes, err := e.Nodes(t.Context(), root); err == nil {
			var each []string
			for _, n := range nodes {
				each = append(each, n.Value())
			}
			got = strings.Join(each, " ")
		}
		if got != c[1] {
			t.Errorf("%s is %q, want %q", c[0], got, c[1])
		}
	}
}

func TestNameTestsThatNeedNoPrefix(t *testing.T) {
	root := parse(t, document)
	for source, want := range map[string]string{
		`count(//*:b)`: "3", `//Q{urn:p}b`: "6", `count(//Q{}b)`: "2", `//Q{urn:d}*`: "8", `count(r/Q{}*)`: "2", `//@*:c * //*:div`: "32",
	} {
		if got := must(compile(t, source).Text(t.Context(), root)); got != want {
			t.Errorf("%s is %q, want %q", source, got, want)
		}
	}
}

func TestWhatDoesNotCompile(t *testing.T) {
	for source, want := range map[string]string{
		``: "expected a value", `a b`: "expected an operator", `a/`: "a name or a node test", `'a`: "no closing quote", `a ! b`: "unexpected character",
		`chld::a`: `did you mean "child"`, `cont(a)`: "unknown function", `not()`: "takes 1 argument", `$v`: "unknown variable",
		`Q{urn:a`: "no closing", `z:a`: "not declared", `count(1)`: "a node-set is needed", `.[1]`: "expected an operator", strings.Repeat("(", 1000): "nested more than",
	} {
		if _, err := xpath.Compile(source, xpath.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("for %.20s the error is %v, want %q", source, err, want)
		}
	}
}

func TestAnEvaluationIsBounded(t *testing.T) {
	root := parse(t, "<r>"+strings.Repeat("<a/>", 1000)+"</r>")
	if _, err := must(xpath.Compile("//a", xpath.Options{MaxBytes: 1000})).Nodes(t.Context(), root); !errors.Is(err, xpath.ErrLimit) {
		t.Errorf("past MaxBytes the error is %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := compile(t, "//a[//a[//a[//a[//b]]]]").Boolean(ctx, root); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("past the deadline the error is %v", err)
	}
}

// FuzzEvaluate checks the short ways to a boolean and a string against the whole node-set.
func FuzzEvaluate(f *testing.F) {
	for _, c := range values {
		f.Add(c[0])
	}
	root := parse(f, document)
	f.Fuzz(func(t *testing.T, source string) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		e, err := xpath.Compile(source, xpath.Options{Namespaces: map[string]string{"p": "urn:p", "d": "urn:d"}, MaxBytes: 1 << 20})
		if err == nil {
			err = compareForms(ctx, t, e, root)
		}
		if errors.Is(err, budget.ErrInternal) {
			t.Fatal(err)
		}
	})
}

func compareForms(ctx context.Context, t *testing.T, e *xpath.Expr, root tree.Node) error {
	holds, errBoolean := e.Boolean(ctx, root)
	text, errText := e.Text(ctx, root)
	nodes, errNodes := e.Nodes(ctx, root)
	err := errors.Join(errBoolean, errText, errNodes)
	if err == nil && (holds != (len(nodes) > 0) || holds && text != nodes[0].Value()) {
		t.Fatalf("it is %v and %q, but has %d nodes", holds, text, len(nodes))
	}
	return err
}
