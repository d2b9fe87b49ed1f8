package xmlscan

import (
	"bytes"
	"strings"
	"testing"
)

func TestVerbatimPrefixStopsAtEveryOtherByteInEveryPlace(t *testing.T) {
	for length := 1; length <= 50; length++ {
		for at := range length {
			for c := range 256 {
				s := bytes.Repeat([]byte("a\n"), length)[:length]
				s[at] = byte(c)
				want := at
				if c == '\t' || c == '\n' || ' ' <= c && c < 0x80 && !strings.ContainsRune("<&>", rune(c)) {
					want = length
				}
				if got, words := verbatimPrefix(string(s)), verbatimWords(string(s)); got != want || words != want {
					t.Fatalf("%q: got %d, and %d by words; want %d", s, got, words, want)
				}
			}
		}
	}
}
