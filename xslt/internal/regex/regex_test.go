package regex

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/xslt/internal/budget"
)

func started(t testing.TB, ctx context.Context, maxBytes int64) *budget.Budget {
	b := new(budget.Budget)
	b.Start(ctx, maxBytes, 0)
	t.Cleanup(b.Stop)
	return b
}

func TestMatches(t *testing.T) {
	b := started(t, context.Background(), 0)
	for _, c := range []struct{ pattern, flags, text, want string }{
		{`\d+`, "", "a12 ٣٤b5", "<12><٣٤><5>"},
		{`[a-z-[aeiou]]+`, "", "strange", "<str><ng>"},
		{`[^a-c-[x]]`, "", "axyc", "<y>"},
		{`[+-]|[-a]`, "", "+-a,", "<+><-><a>"},
		{`(['"]).*?\1`, "", `'a"b' "c"`, `<'a"b'><"c">`},
		{`(a)|b\1`, "", "b", "<b>"},
		{`(a)\10`, "", "aa0", "<aa0>"},
		{`(é)\1`, "i", "Éé", "<Éé>"},
		{`[^Q]`, "i", "qQr", "<r>"},
		{`\p{Lu}`, "i", "aB", "<B>"},
		{`\p{IsGreek}+\P{L}`, "", "aβγ!", "<βγ!>"},
		{`\p{Cn}`, "", "a\u0378", "<\u0378>"},
		{`\i\c*`, "", "1a:b-2 _", "<a:b-2><_>"},
		{`\w+`, "", "a_b+c", "<a><b+c>"},
		{`^.`, "m", "a\nb\n", "<a><b>"},
		{`.$`, "m", "a\nb", "<a><b>"},
		{`a$`, "", "a\n", ""},
		{`a.b`, "", "a\rb", ""},
		{`a.b`, "s", "a\nb", "<a\nb>"},
		{"a b [ ] \\ d", "x", "ab 1", "<ab 1>"},
		{`a.(`, "qi", "A.( ab(", "<A.(>"},
		{`(?:ab){2,3}`, "", "ab abababab", "<ababab>"},
		{`é{2,}?`, "", "ééééé", "<éé><éé>"},
		{`(a*)*b`, "", "aab", "<aab>"},
		{`(){2000000000}a`, "", "a", "<a>"},
		{`x*`, "", "axé", "<><x><><>"},
	} {
		got := ""
		for match := range Cached(b, c.pattern, c.flags).All(b, c.text) {
			got += "<" + c.text[match[0]:match[1]] + ">"
		}
		if got != c.want {
			t.Errorf("%s (%s) finds %q in %q, want %q", c.pattern, c.flags, got, c.text, c.want)
		}
	}
}

func TestInvalidPatternsAreRefused(t *testing.T) {
	for _, pattern := range strings.Fields(`( ) a** a{ a{2,1} a{,2} } ] [] [^] [a [b-a] [a-\d] [[a]] [a-[b]c] [--/]
		\ \b \0 \1 (a\1) [\1] (?=a) (?i)a \p{Xx} \p{IsNoSuchBlock} \pL \p{L *a a|+`) {
		if _, err := Compile(pattern, ""); err == nil || err.Local != "FORX0002" || strings.Contains(err.Error(), "%!") {
			t.Errorf("%s gives %v", pattern, err)
		}
	}
	if _, err := Compile("a", "g"); err == nil || err.Local != "FORX0001" {
		t.Errorf("the flag g gives %v", err)
	}
	for _, opening := range []string{"(", "[a-"} {
		if _, err := Compile(strings.Repeat(opening, 10000), ""); err == nil || err.Local != "XPDY0130" {
			t.Errorf("deep nesting of %s gives %v", opening, err)
		}
	}
}

// randomPattern repeats only what cannot be empty, because engines differ there.
func randomPattern(r *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	if depth == 0 {
		return pick("a", "b", "é", ".", "[ab]", "[^a]")
	}
	x, y := randomPattern(r, depth-1), randomPattern(r, r.IntN(depth))
	return pick(x+y, pick("[ab]+", ".*", "a{2,}?")+x, "("+x+"|"+y+")", y+"(?:"+x+")"+pick("*", "+", "?", "{2}", "{1,3}")+pick("", "?"))
}

func TestAgreesWithGoOnTheCommonSyntax(t *testing.T) {
	b, r := started(t, context.Background(), 0), rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		pattern, text := randomPattern(r, 4), ""
		for range r.IntN(16) {
			text += string([]rune("aabé")[r.IntN(4)])
		}
		var got [][]int
		re, _ := Compile(pattern, "")
		for match := range re.All(b, text) {
			got = append(got, slices.Clone(match))
		}
		if want := regexp.MustCompile(pattern).FindAllStringSubmatchIndex(text, -1); !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%s finds %v in %q, want %v", pattern, got, text, want)
		}
	}
}

func TestNestedRepeatsDoNotTakeExponentialTime(t *testing.T) {
	b, text := started(t, context.Background(), 0), strings.Repeat("a", 200)
	for _, pattern := range []string{`^(a+)+b`, `(a|aa)*b`, `(a*)*b`} {
		if Cached(b, pattern, "").Match(b, text) || !Cached(b, pattern, "").Match(b, text+"b") {
			t.Errorf("%s gives the wrong answer", pattern)
		}
	}
}

func TestALongRunIsNotScannedFromEachOfItsCharacters(t *testing.T) {
	b, text := started(t, context.Background(), 0), strings.Repeat(" ", 1<<20)+"x "
	for match := range Cached(b, `\s+$`, "").All(b, text) {
		text = text[match[0]:]
	}
	if text != " " {
		t.Errorf("the match has %d bytes", len(text))
	}
}

func FuzzCompileAndMatch(f *testing.F) {
	f.Add(`^(a|[b-d-[c]]+?){2,3}\1\p{Lu}*$`, "im", "abdbd\nÉ")
	f.Add(`(?: \s* | (é) )+ \.`, "xs", " é .")
	f.Fuzz(func(t *testing.T, pattern, flags, text string) {
		re, invalid := Compile(pattern, flags)
		if invalid != nil {
			return
		}
		var b budget.Budget
		b.Start(context.Background(), 1<<20, time.Second)
		defer b.Stop()
		err := budget.Catch(func() {
			end := 0
			for match := range re.All(&b, text) {
				if match[0] < end || match[1] < match[0] || match[1] > len(text) {
					t.Errorf("a match is %v, after one that ended at %d", match, end)
				}
				end = match[1]
			}
			if re.Match(&b, "") != re.MatchesEmpty() {
				t.Error("MatchesEmpty is wrong")
			}
		})
		if err != nil && !errors.Is(err, budget.ErrLimit) {
			t.Error(err)
		}
	})
}

func TestAMatchObeysTheBudget(t *testing.T) {
	b := started(t, context.Background(), 1<<20)
	err := budget.Catch(func() { Cached(b, `^(a|b)*c`, "").Match(b, strings.Repeat("ab", 1<<20)) })
	if !errors.Is(err, budget.ErrBytes) {
		t.Errorf("a deep match gives %v", err)
	}
	b.Charge(1 << 19) // aborts unless the stack was given back

	ctx, cancel := context.WithCancel(context.Background())
	b = started(t, ctx, 0)
	cancel()
	err = budget.Catch(func() { Cached(b, `(a+)+\1b`, "").Match(b, strings.Repeat("a", 200)) })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("an endless match gives %v", err)
	}
}
