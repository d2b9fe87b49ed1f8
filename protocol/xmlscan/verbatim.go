package xmlscan

import "math/bits"

// verbatim holds the ASCII bytes that stand for themselves as element content.
var verbatim = func() (table [256]bool) {
	for c := range table {
		table[c] = class[c]&plainText != 0
	}
	table[']'], table['>'] = true, false
	return table
}()

// verbatimWords returns how many verbatim bytes s starts with, looking at eight at a time.
func verbatimWords(s string) int {
	for i := 0; ; i++ {
		for i+8 <= len(s) {
			w := word(s[i : i+8])
			if marks := (unusual(w) | equal(w, '<') | equal(w, '&') | equal(w, '>')) & highs; marks != 0 {
				i += bits.TrailingZeros64(marks) / 8
				break
			}
			i += 8
		}
		if i == len(s) || !verbatim[s[i]] {
			return i
		}
	}
}
