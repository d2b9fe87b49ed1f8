package xpath_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/antchfx/xmlquery"

	"github.com/wompmq/womp/xslt/tree"
	"github.com/wompmq/womp/xslt/xpath"
)

// generator makes documents whose elements are numbered in document order, and
// expressions over them.
type generator struct {
	*rand.Rand
	elements int
}

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) element(depth int) string {
	name := g.pick("a", "b", "c")
	g.elements++
	s := fmt.Sprintf(`<%s n="%d" v="%d">`, name, g.elements, g.IntN(4))
	for i := 0; depth > 0 && i < 1+g.IntN(4); i++ {
		s += g.element(depth - 1 - g.IntN(2))
	}
	return s + g.pick("", "", "1", "2") + "</" + name + ">"
}

// step keeps to what the other library gets right: it counts positions only
// on the child axis.
func (g *generator) step() string {
	axis := g.pick("child", "child", "descendant", "descendant-or-self", "parent", "ancestor", "ancestor-or-self",
		"following-sibling", "preceding-sibling", "following", "preceding", "self")
	s := axis + "::" + g.pick("a", "b", "c", "*")
	switch {
	case g.IntN(2) == 0:
		return s
	case axis == "child" && g.IntN(2) == 0:
		return s + "[" + g.pick("1", "2", "last()", "position() > 1", "position() <= 2") + "]"
	}
	return s + "[" + g.condition() + "]"
}

func (g *generator) condition() string {
	switch g.IntN(8) {
	case 0:
		return "(" + g.condition() + g.pick(") and (", ") or (") + g.condition() + ")"
	case 1:
		return "not(" + g.pick("a", "b/c", "@v = 1") + ")"
	case 2:
		return "count(" + g.pick("*", "a", "*/b") + ")" + g.comparison()
	case 3:
		return g.pick("@n mod 3", "@v * 2 - 1", "sum(*/@v)", "string-length(@n)", "floor(@n div 7)") + g.comparison()
	case 4:
		return g.pick("contains", "starts-with") + "(" + g.pick("@n", "concat(@v, @n)", "translate(@n, '12', '21')") + ", '1')"
	}
	return g.pick("@v", "*/@v", "b/@v", "../@v") + g.comparison()
}

func (g *generator) comparison() string {
	return g.pick(" = ", " != ", " < ", " <= ", " > ", " >= ") + strconv.Itoa(g.IntN(4))
}

func (g *generator) path() string {
	s := g.pick("/*/", "//a/", "//b/", "/*/*/") + g.step()
	// The other library loses nodes when one descendant step follows another.
	if next := g.step(); g.IntN(2) == 0 && strings.Count(s+next, "descendant") < 2 {
		s += "/" + next
	}
	return s
}

func TestPathsSelectWhatAnotherImplementationSelects(t *testing.T) {
	selected := 0
	for seed := range uint64(40) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		text := g.element(4)
		ours, theirs := parse(t, text), must(xmlquery.Parse(strings.NewReader(text)))
		for range 50 {
			source := g.path()
			if g.IntN(5) == 0 {
				source += " | " + g.path()
			}
			// The other library yields duplicates, and any order.
			set := map[int]bool{}
			for _, n := range must(xmlquery.QueryAll(theirs, source)) {
				if n.Type == xmlquery.ElementNode {
					set[must(strconv.Atoi(n.SelectAttr("n")))] = true
				}
			}
			want := slices.Sorted(maps.Keys(set))
			if got := numbers(t, source, ours); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %s selects %v, want %v, in %s", seed, source, got, want, text)
			}
			// Conditions and strings take other ways through the engine than node-sets.
			if got := must(compile(t, source).Boolean(t.Context(), ours)); got != (len(want) > 0) {
				t.Fatalf("seed %d: boolean(%s) is %v, but it selects %v", seed, source, got, want)
			}
			if selected += len(want); len(want) > 0 && !strings.Contains(source, "|") {
				if got := must(compile(t, source+"/@n").Number(t.Context(), ours)); got != float64(want[0]) {
					t.Fatalf("seed %d: the first of %s is %v, want %v", seed, source, got, want[0])
				}
			}
		}
	}
	if selected < 2000 {
		t.Errorf("the paths selected only %d nodes in all, which shows little", selected)
	}
}

func numbers(t *testing.T, source string, root tree.Node) (list []int) {
	for _, n := range must(compile(t, source).Nodes(t.Context(), root)) {
		list = append(list, must(strconv.Atoi(slices.Collect(n.Attributes())[0].Value())))
	}
	return list
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(t testing.TB, text string) tree.Node {
	t.Helper()
	root, err := tree.Parse(t.Context(), text)
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func compile(t testing.TB, source string) *xpath.Expr {
	t.Helper()
	e, err := xpath.Compile(source, xpath.Options{Namespaces: map[string]string{"p": "urn:p", "d": "urn:d"}})
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return e
}
