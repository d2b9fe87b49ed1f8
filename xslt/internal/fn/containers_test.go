package fn

import "testing"

func TestSubsequences(t *testing.T) {
	expect(t, `
		tail(1 to 3), tail(()), reverse(('a', 'b')), remove(4 to 6, 2), remove(7, 0)  ->  2|3|b|a|4|6|7
		insert-before((1, 2), 2, ('a', 'b')), insert-before(3, -1, 'c'), insert-before(4, 99999999999999999999, 'd')  ->  1|a|b|2|c|3|4|d
		subsequence(1 to 5, 1.5, 2), subsequence(1 to 5, 0, 2), subsequence(1 to 5, 5), subsequence(1 to 5, -1 div 0e0, 1 div 0e0)  ->  2|3|1|5
		zero-or-one((1, 2))  ->  FORG0003
		one-or-more(())  ->  FORG0004
		exactly-one(())  ->  FORG0005
		deep-equal((1, [map{'a': 0e0 div 0}]), (1.0, [map{'a': xs:float('NaN')}])), deep-equal([1], [(1, 1)]), deep-equal(1, '1')  ->  true|false|false
		deep-equal('a', 'A', UCA || '?strength=primary'), deep-equal(map{1: 1}, map{1: 1, 2: 2})  ->  true|false
		deep-equal(abs#1, abs#1)  ->  FOTY0015`)
}

func TestHigherOrderFunctions(t *testing.T) {
	expect(t, `
		for-each(('a', 'b'), upper-case#1), filter(1 to 6, function($i) { $i mod 3 = 0 }), for-each-pair(1 to 3, ('x', 'y'), concat#2)  ->  A|B|3|6|1x|2y
		fold-left(1 to 3, '>', concat#2), fold-right(1 to 3, '<', concat#2)  ->  >123|123<
		sort((3, 0e0 div 0, 1)), sort(('b', 'A', 'C'), UCA), sort(('xb', 'ya', 'za'), (), substring(?, 2))  ->  NaN|1|3|A|b|C|ya|za|xb
		sort(([1, 2], [1], [0, 9])) ! string-join(?*)  ->  09|1|12
		apply(concat#3, [1, (), 2]), function-name(xs:date#1), count(function-name(abs(?))), function-arity([])  ->  12|xs:date|0|1
		sort((1, 'a'))  ->  XPTY0004
		filter(1, abs#1)  ->  XPTY0004
		apply(abs#1, [])  ->  FOAP0001`)
}

func TestMapFunctions(t *testing.T) {
	expect(t, `
		map{'b': 1, 'a': ()} ! (map:size(.), map:keys(.), map:contains(., 'a'), map:contains(., 'c'), map:get(., 'b'))  ->  2|b|a|true|false|1
		map:for-each(map:remove(map:put(map:entry(1, 'a'), 2, 'b'), (1, 3)), concat#2)  ->  2b
		for $way in ('use-first', 'use-last', 'combine') return map:merge((map{1: 'a'}, map{1e0: 'b'}), map{'duplicates': $way})?1  ->  a|b|a|b
		map:size(map:merge(())), map:find([map{'id': 1, 'more': (map{'id': 2}, 5)}], 'id')?*  ->  0|1|2
		map:merge((map{1: 1}, map{1: 2}), map{'duplicates': 'reject'})  ->  FOJS0003
		map:merge((), map{'duplicates': 'sum'})  ->  FOJS0005`)
}

func TestArrayFunctions(t *testing.T) {
	expect(t, `
		[1, (2, 3), 4] ! (array:size(.), array:get(., 2), array:head(.), array:size(array:tail(.)), array:reverse(.)?*)  ->  3|2|3|1|2|4|2|3|1
		[1, 2, 3] ! (array:put(., 2, 'x'), array:insert-before(., 4, 'x'), array:remove(., (3, 1)), array:subarray(., 2, 1), array:subarray(., 4)) ! string-join(?*)  ->  1x3|123x|2|2|
		array:size(array:join(([1], [], [(2, 3)]))), array:flatten((1, [[2], 3]))  ->  2|1|2|3
		array:for-each([(1, 2), ()], count#1)?*, array:filter([1, (), 2], exists#1)?*, array:for-each-pair([1, 2], [3], concat#2)?*  ->  2|0|1|2|13
		array:fold-left([1, 2], '>', concat#2), array:fold-right([1, 2], '<', concat#2), array:sort([(2, 1), -3], (), count#1)?*  ->  >12|12<|-3|2|1
		array:head([])  ->  FOAY0001
		array:subarray([1], 1, 2)  ->  FOAY0001
		array:subarray([1], 1, -1)  ->  FOAY0002
		array:insert-before([1], 3, 0)  ->  FOAY0001`)
}
