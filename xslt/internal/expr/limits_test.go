package expr_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

var small = evaluation{dialect: expr.XPath31, document: order, maxBytes: 4 << 20}

const (
	kilobyte = `string-join((1 to 100) ! 'ten bytes.')`
	// doubled has 2^60 members, in no memory to speak of.
	doubled = `fold-left(1 to 60, [], function($a, $i) { [$a, $a] })`
)

func expectLimit(t *testing.T, e evaluation, limit error, sources ...string) {
	t.Helper()
	for _, source := range sources {
		if _, err := e.of(source); !errors.Is(err, limit) {
			t.Errorf("%.100s ends with %v, want %v", source, err, limit)
		}
	}
}

func TestValuesCountAgainstTheMemoryLimit(t *testing.T) {
	expectLimit(t, small, budget.ErrBytes,
		`count((1 to 1000000000) ! .)`,
		`count((0, 1 to 1000000000))`,
		`count(reverse(1 to 1000000000))`,
		`count(sort(1 to 1000000000))`,
		`count(99999999999999999999 to 100000000001000000000)`,
		`array:size(array{1 to 1000000000})`,
		`1 to 1000000000`,
		`count(for $i in 1 to 10000 return `+kilobyte+`)`,
		`count(for $i in 1 to 10000 return let $s := `+kilobyte+` return map{1: [$s]})`,
		`count(for $i in 1 to 10000 return let $s := `+kilobyte+` return function() { $s })`,
		`count(for $i in 1 to 10000 return concat(`+kilobyte+`, ?))`,
		`count(for $i in 1 to 10000 return analyze-string(`+kilobyte+`, 'x')/*)`,
		`map:size(fold-left(1 to 1000000, map{}, function($m, $i) { map:put($m, $i, $i) }))`,
		`array:size(fold-left(1 to 1000000, [], array:append#2))`,
		`array:size(fold-left(1 to 60, [1], function($a, $i) { array:join(($a, $a)) }))`,
		`count(fold-left(1 to 60, 1, function($s, $i) { $s, $s }))`,
		`fold-left(1 to 60, 'a', function($s, $i) { $s || $s })`)
}

func TestValuesThatAreDroppedDoNotCount(t *testing.T) {
	small.expect(t, `
		count(1 to 1000000000), (1 to 1000000000)[last()], subsequence(1 to 1000000000, 5, 1)  ->  1000000000|1000000000|5
		sum(for $i in 1 to 6000 return string-length(`+kilobyte+`))  ->  6000000
		count((1 to 6000)[`+kilobyte+` = 'x']), every $i in 1 to 6000 satisfies `+kilobyte+`  ->  0|true
		string-length(fold-left(1 to 6000, '', function($s, $i) { `+kilobyte+` }))  ->  1000
		let $big := array{1 to 10000} return count(for $i in 1 to 1000 return [$big])  ->  1000
		map:size(fold-left(1 to 5000, map{}, function($m, $i) { map:put($m, $i, $i) }))  ->  5000
		fold-left(1 to 50000, map{}, function($m, $i) { map:put($m, 'last', $i) })?last  ->  50000`)
}

func TestLoopsStopAtTheTimeLimit(t *testing.T) {
	expectLimit(t, evaluation{dialect: expr.XPath31, document: order, maxTime: time.Millisecond}, budget.ErrTime,
		`(1 to 1000000000000)[. = 0]`,
		`some $i in 1 to 1000000000000 satisfies $i = 0`,
		`for $i in 1 to 1000000000000 return ()`,
		`(1 to 1000000000000) = 0`,
		`deep-equal(1 to 1000000000000, 1 to 1000000000000)`,
		`fold-left(1 to 1000000000000, 0, function($a, $b) { $b })`,
		`map{}?(1 to 1000000000000)`,
		`map:remove(map{}, 1 to 1000000000000)`,
		`data(`+doubled+`)`,
		`array:flatten(`+doubled+`)`,
		`map:find(`+doubled+`, 1)`,
		`let $a := `+doubled+` return deep-equal($a, $a)`,
		doubled+` instance of `+strings.Repeat("array(", 60)+"*"+strings.Repeat(")", 60))
}

func TestRecursionAndNestingAreBounded(t *testing.T) {
	expectLimit(t, usual, budget.ErrDepth,
		`let $f := function($f) { $f($f) } return $f($f)`,
		`let $f := function($f) { for-each($f, $f) } return $f($f)`)
	repeat := func(before, middle, after string) string {
		return strings.Repeat(before, 20_000) + middle + strings.Repeat(after, 20_000)
	}
	expectLimit(t, usual, budget.ErrLimit,
		`fold-left(1 to 20000, [], function($a, $i) { [$a] })`,
		`fold-left(1 to 20000, abs#1, function($f, $i) { $f(?) })`,
		`concat#1000000`,
		`1 to 100000000000000000`,
		repeat("(", "1", ")"), repeat("[", "1", "]"), repeat("map{1:", "1", "}"), repeat("function(){", "1", "}"),
		repeat("if (1) then 1 else ", "1", ""), "for "+repeat("$a in 1, ", "$a in 1 return 1", ""), "1 instance of "+repeat("array(", "*", ")"),
		repeat("", "1", "!."), repeat("", "1", "=>abs()"), repeat("", "map{}", "?a"), repeat("", "abs#1", "(?)"), repeat("", ".", "/root()"))
}

func TestLongPatternsAreBounded(t *testing.T) {
	for _, more := range []string{"/a", "//a", " except a", "/(a|b)"} {
		if _, err := matched("a" + strings.Repeat(more, 20_000)); !errors.Is(err, budget.ErrLimit) {
			t.Errorf("a pattern of many %q ends with %v", more, err)
		}
	}
}

func FuzzEvaluation(f *testing.F) {
	for _, seed := range []string{
		`for $l in //line[price > 1] return map{$l/@n: [$l/*]}?*?1`, `let $f := concat(?, 1) return (1 to 3)[. ne 2] ! $f(.)`,
		`//line/(item | @n)[1] treat as node()+ instance of element(item)*`, `sort(//price, (), function($p as node()) { -$p })`,
		`line[1]//(* except item) | document-node(element(*))`, `.[position() = last()]`, `'1' cast as xs:integer? => string()`,
	} {
		f.Add(seed, uint8(expr.XPath31))
		f.Add(seed, uint8(expr.XPath31Compatible))
	}
	f.Fuzz(func(t *testing.T, source string, dialect uint8) {
		e := evaluation{expr.Dialect(dialect % 4), order, 1 << 20, 100 * time.Millisecond}
		_, asExpression := e.of(source)
		asPattern := e.inContext(func(s *expr.Static, c *expr.Context, root dom.Node) {
			for _, p := range s.CompilePattern(source) {
				for n := root; n.Exists(); n = n.Next() {
					p.Matches(c, n)
				}
			}
		})
		if err := errors.Join(asExpression, asPattern); errors.Is(err, budget.ErrInternal) {
			t.Error(err)
		}
	})
}
