package expr_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

func TestSyntax(t *testing.T) {
	usual.expect(t, `
		'it''s', "a ""b"""  ->  it's|a "b"
		1 (: one (: nested :) :) + 1  ->  2
		1 instance of xs:integer, 1. instance of xs:decimal, .1e1 instance of xs:double  ->  true|true|true
		2 + 3 * 4 - -1, 7 idiv 2 || 7 mod 2, - 1 ! (. + 1)  ->  15|31|-2
		count((for, if, div div div, return))  ->  0
		'a' => upper-case() => (concat#2)('b')  ->  Ab
		map{'a':map{'b':1}?b}?a, let $m := map{'k':2} return map{$m?k:true()}(2)  ->  1|true
		count(/ *), count((/) | /order)  ->  1|2
		1 = 1 = 1  ->  error
		1div 2  ->  error
		(: open  ->  error
		if (1) then 2  ->  error
		item()  ->  error
		Q{urn:tax  ->  error
		1 instance of xs:money  ->  XPST0051
		//schema-element(line)  ->  XPST0008
		substring('a')  ->  XPST0017
		function($a, $a) { 1 }  ->  XQST0039`)
}

func TestAnEnclosedExpressionEndsAtItsOwnBrace(t *testing.T) {
	for source, want := range map[string]string{`map{1:'}'}(1) (: } :)} '`: " '", `}}`: "}", `//Q{urn:tax}rate}x`: "x"} {
		var length int
		err := budget.Catch(func() { _, length = (&expr.Static{Scope: namespaces, Dialect: expr.XPath31}).CompileEnclosed(source) })
		if err != nil || source[length:] != want {
			t.Errorf("%s leaves %q (error: %v), want %q", source, source[length:], err, want)
		}
	}
}

func TestPaths(t *testing.T) {
	usual.expect(t, `
		//*:rate, //Q{urn:tax}rate, //Q{urn:tax}*, count(//line[2]/Q{}*)  ->  19|19|19|2
		//line/(price, item)  ->  pear|2.50|fig|4
		//line ! (price, item)  ->  2.50|pear|4|fig
		reverse(//line)/item, reverse(//line)/string(item)  ->  pear|fig|fig|pear
		//line/(position() || '/' || last())  ->  1/2|2/2
		//line/(item, 1)  ->  XPTY0018
		(1, 2)/item  ->  XPTY0019
		1 ! item  ->  XPTY0020
		//item except //line[1]/*, //price intersect //line[1]/*  ->  fig|2.50
		//line union 1  ->  XPTY0004
		(//line)[1] << (//line)[2], (//line)[1] >> (//line)[2], /order is //line[1]/.., count(() is /)  ->  true|false|true|0
		//attribute(n), //element(item, xs:untyped), count(//element(*, xs:string)), //processing-instruction(mark)  ->  1|2|pear|fig|0|a
		count(self::document-node(element(order))), count(self::document-node(element(line)))  ->  1|0
		//line[2]/(*|@*), //@*[1]  ->  2|fig|4|19|7|1|2
		//t:rate/preceding-sibling::*[1], (//t:rate/preceding-sibling::*)[1], //t:rate/ancestor::*[last()]/@id  ->  4|fig|7
		for $i in (2, 0, 3, 1.5, 'all') return /order/line[$i]/@n, for $i in 2 return //t:rate/preceding-sibling::*[$i], //refund[error()]  ->  2|1|2|fig
		function() { item }()  ->  XPDY0002`)
}

func TestSequences(t *testing.T) {
	usual.expect(t, `
		(1, (), (2, 3)), 5 to 4, 4 to 5  ->  1|2|3|4|5
		(10 to 20)[3], (10 to 20)[last()], (10 to 20)[. mod 5 = 0], (10 to 20)[position() lt 3], (10 to 20)[1.5]  ->  12|20|10|15|20|10|11
		for $i in (2, 0, 9) return ('a', 'b')[$i], let $all := true() return ('c', 'd')[$all]  ->  b|c|d
		(1, 2)[(1, 2)]  ->  FORG0006
		99999999999999999998 to 99999999999999999999  ->  99999999999999999998|99999999999999999999
		for $a in (1, 2), $b in ($a to 2) return $a || $b  ->  11|12|22
		let $a := 1, $a := $a + 1 return (let $b := $a * 10 return $b) + $a  ->  22
		some $p in //price satisfies $p > 3, every $p in //price satisfies $p > 3, every $p in () satisfies false()  ->  true|false|true
		if (//refund) then error() else 'none'  ->  none`)
}

func TestComparisonsAndArithmetic(t *testing.T) {
	usual.expect(t, `
		//price = 2.5, //price = '2.5', //price != //price, () = (), (1, 2) = [3, [2]]  ->  true|false|true|false|true
		//line[2]/price eq '4', count(() eq 1), '10' < '9', //line[2]/price < 10  ->  true|0|true|true
		((1 to 20) ! string()) = ((20 to 40) ! string()), ((1 to 19) ! string()) = ((20 to 40) ! string())  ->  true|false
		//line[2]/price eq 4  ->  XPTY0004
		//price eq '4'  ->  XPTY0004
		xs:untypedAtomic('t:rate') = node-name(//t:rate), node-name(//t:rate) = //item  ->  true|false
		//item = 1  ->  FORG0001
		map{} = 1  ->  FOTY0013
		0.1 + 0.2, 1 div 4, //line[1]/price * 1000000, count(() + 1), [2] + 1  ->  0.3|0.25|2.5E6|0|3
		'1' + 1  ->  XPTY0004
		if (false()) then 1 div 0 else -xs:integer('3')  ->  -3`)
}

func TestCompatibilityMode(t *testing.T) {
	evaluation{dialect: expr.XPath31Compatible, document: order}.expect(t, `
		//price + 1, '1' + true(), () + 1, 1 div 0, -'2'  ->  3.5|2|NaN|INF|-2
		'10' < '9', //item = 1, //refund = false(), 2 = true(), '1.0' = 1  ->  false|false|true|true|true
		concat(//item, 1), substring(12345, '2', 2), name(//line/*), round('1.6')  ->  pear1|23|item|2
		sort((2, 1)), format-date(xs:date('2025-01-02'), '[D]')  ->  1|2|2
		xs:date('2025-01-02') - xs:date('2025-01-01')  ->  P1D`)
}

func TestXPath1RefusesLaterSyntax(t *testing.T) {
	evaluation{dialect: expr.XPath1, document: order}.expect(t, `
		1 = 1 = 1  ->  true
		6 div2  ->  3
		//*:rate  ->  error
		//Q{urn:tax}rate  ->  error
		1, 2  ->  error
		1e3  ->  error
		//line/string()  ->  error
		.[1]  ->  error`)
}

func TestTypes(t *testing.T) {
	usual.expect(t, `
		(1, 2) instance of xs:decimal+, (1, 2) instance of xs:integer?, () instance of empty-sequence(), 1e0 instance of xs:numeric  ->  true|false|true|true
		//@id instance of attribute(id), data(//@id) instance of xs:untypedAtomic, data(//comment()) instance of xs:string  ->  true|true|true
		map{1:'a'} instance of map(xs:integer, xs:string), map{1:'a'} instance of map(xs:string, item()), [1, ()] instance of array(xs:integer)  ->  true|false|false
		abs#1 instance of function(xs:integer) as item()*, abs#1 instance of function(item()) as item()*  ->  true|false
		map{1:2} instance of function(xs:integer) as xs:integer?, map{1:2} instance of function(xs:integer) as xs:integer  ->  true|false
		function($m as map(*)) as xs:int { error() } instance of function(map(xs:string, item())) as xs:integer  ->  true
		//line[1]/@n cast as xs:integer + 1, count(() cast as xs:date?), 'x' castable as xs:integer, () castable as xs:integer  ->  2|0|false|false
		namespace-uri-from-QName(xs:QName('t:rate')), 'u:rate' castable as xs:QName, count(xs:NMTOKENS('a b'))  ->  urn:tax|false|2
		() cast as xs:date  ->  XPTY0004
		1 cast as xs:anyAtomicType  ->  XPST0080
		(1, 2) treat as xs:integer  ->  XPDY0050`)
}

func TestFunctionItems(t *testing.T) {
	usual.expect(t, `
		let $add := function($a as xs:double, $b) { $a + $b } return $add(//line[1]/price, 1)  ->  3.5
		(for $i in 1 to 3 return function() { function() { $i * 10 } }) ! .()()  ->  10|20|30
		(for $line in //line return let $parts := $line/* return function() { count($parts) }) ! .()  ->  2|3
		let $f := function($f, $n) { if ($n = 0) then 1 else let $m := $n return $f($f, $n - 1) * $m } return $f($f, 5)  ->  120
		substring(?, 2, ?)('pear', 2), concat#3('a', ?, 'c')('b'), function-arity(concat(?, 1, ?))  ->  ea|abc|2
		(//line/item/string#0) ! .(), (('a', 'b') ! position#0) ! .()  ->  pear|fig|1|2
		function-lookup(xs:QName('xs:integer'), 1)('4') + 1, count(function-lookup(xs:QName('fn:abs'), 2))  ->  5|0
		function($f as function(xs:integer) as xs:double) { $f(1) instance of xs:double }(function($x) { $x })  ->  true
		function($f as function() as item()) { 1 }(abs#1)  ->  XPTY0004
		function() as xs:integer { 'a' }()  ->  XPTY0004
		abs#1(1, 2)  ->  XPTY0004
		'abs'(1)  ->  XPTY0004
		string(abs#1)  ->  FOTY0014
		boolean([1])  ->  FORG0006`)
}

func TestMapsAndArrays(t *testing.T) {
	usual.expect(t, `
		map{'a': 1, 2: (3, 4)} ! (?a, ?2, ?('a', 'none'), ?*, .(2e0))  ->  1|3|4|1|1|3|4|3|4
		[1, (2, 3)] ! (?2, ?*, .(1)), array{1, (2, 3)}?2, ([1], [2])?1  ->  2|3|1|2|3|1|2|1|2
		(for $line in //line return map{'parts': $line/*})?parts  ->  pear|2.50|fig|4|19
		map{1: 'a', 1.0: 'b'}  ->  XQDY0137
		map{(): 1}  ->  XPTY0004
		[1]?2  ->  FOAY0001
		[1]?a  ->  XPTY0004
		1?a  ->  XPTY0004`)
}

func TestVersionsOfAMapOrAnArrayStayApart(t *testing.T) {
	usual.expect(t, `
		let $a := map{1:'a'}, $b := map:put($a, 2, 'b'), $c := map:put($a, 2, 'c'), $d := map:remove($b, 1) return ($a, $b, $c, $d) ! string-join(?*)  ->  a|ab|ac|b
		let $all := fold-left(1 to 100, map{}, function($ms, $i) { $ms, map:put($ms[last()], $i mod 12, $i) }) return $all[position() = (5, 30, 101)] ! (map:size(.), ?1)  ->  4|1|12|25|12|97
		map:keys(map:put(map:remove(map{1:0, 2:0}, 1), 1, 0)) => sort()  ->  1|2
		let $a := array:append([1], 2), $b := array:append($a, 3), $c := array:append($a, 4) return ($a, $b, $c) ! string-join(?*)  ->  12|123|124`)
}

// matched returns the names of the elements and attributes, and "/" for the root, that a pattern matches.
func matched(source string) (names string, err error) {
	err = usual.inContext(func(s *expr.Static, c *expr.Context, root dom.Node) {
		patterns := s.CompilePattern(source)
		for n := root; n.Exists(); n = n.Next() {
			for _, p := range patterns {
				if p.Test.Matches(n) && p.Matches(c, n) {
					names += " " + n.Name().Local + map[dom.Kind]string{dom.Root: "/"}[n.Kind()]
					break
				}
			}
		}
	})
	return strings.TrimSpace(names), err
}

func TestPatterns(t *testing.T) {
	for source, want := range map[string]string{
		"document-node(element(order))":       "/",
		"*:rate union @id":                    "id rate",
		"line/(item|t:rate)":                  "item item rate",
		"line[2]/(* except item)":             "price rate",
		"order/descendant::price[2]":          "price",
		"(//item)[2]":                         "item",
		"(item|price)[2]":                     "price price",
		"line/self::*[t:rate]//*[last()]":     "rate",
		"descendant::* intersect line[1]/*":   "item price",
		"line/*[xs:decimal(.) gt 3]":          "price rate",
		".[. instance of attribute()][. = 2]": "n",
		"line/descendant::*[. > 3]":           "price rate",
		"line[1]//self::node()[name()]":       "line item price",
		"root()/order":                        "order",
	} {
		if got, err := matched(source); got != want || err != nil {
			t.Errorf("%s matches %q (error: %v), want %q", source, got, err, want)
		}
	}
	for _, source := range []string{"..", "a/following::b", "a/$b", "a or b", "count(a)", "id(@n)", "(a, b)", "a | .", "1"} {
		if _, err := matched(source); err == nil || !strings.Contains(err.Error(), "XTSE0340") {
			t.Errorf("%s is taken as a pattern (error: %v)", source, err)
		}
	}
}

func TestDefaultPriorities(t *testing.T) {
	static := &expr.Static{Scope: namespaces, Dialect: expr.XPath31}
	for source, want := range map[string]float64{
		".": -1, ".[1]": 1, "/": -0.5, "element()": -0.5, "*:a": -0.25, "Q{}*": -0.25, "(a)": 0, "a except b[1]": 0,
		"document-node(element(a))": 0, "element(*, xs:untyped)": 0, "element(a, xs:untyped)": 0.25, "a[1]": 0.5, "//a": 0.5,
	} {
		if got := static.CompilePattern(source)[0].Priority; got != want {
			t.Errorf("%s has the priority %v, want %v", source, got, want)
		}
	}
}
