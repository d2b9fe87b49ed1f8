package xmlscan

import (
	"math/bits"
	"strings"
	"unicode/utf8"
)

// IsPlain reports whether s, as element content, stands for itself: EscapeText
// would not change it.
func IsPlain(s string) bool {
	if len(s) >= long {
		// Each search uses vector instructions, so four beat one loop in Go.
		return strings.IndexByte(s, '<') < 0 && strings.IndexByte(s, '&') < 0 &&
			strings.IndexByte(s, '>') < 0 && strings.IndexByte(s, '\r') < 0 && IsText(s)
	}
	for i := range len(s) {
		if !verbatim[s[i]] {
			return s[i] >= utf8.RuneSelf && !strings.ContainsAny(s, "<&>\r") && IsText(s)
		}
	}
	return true
}

const long = 64

// EscapeText appends s as element content that a parser reads back as s. What
// XML cannot carry becomes U+FFFD, and legal is then false.
func EscapeText(dst []byte, s string) (escaped []byte, legal bool) {
	if len(s) >= long && IsPlain(s) {
		return append(dst, s...), true
	}
	legal = true
	from := 0
	for i := 0; ; {
		for i+8 <= len(s) {
			w := word(s[i : i+8])
			if marks := (unusual(w) | equal(w, '<') | equal(w, '&') | equal(w, '>')) & highs; marks != 0 {
				i += bits.TrailingZeros64(marks) / 8
				break
			}
			i += 8
		}
		if i+8 > len(s) {
			for i < len(s) && verbatim[s[i]] {
				i++
			}
			if i == len(s) {
				return append(dst, s[from:]...), legal
			}
		}
		switch c := s[i]; {
		case verbatim[c]:
			i++
			continue
		case c == '<':
			dst = append(append(dst, s[from:i]...), "&lt;"...)
		case c == '>':
			dst = append(append(dst, s[from:i]...), "&gt;"...)
		case c == '&':
			dst = append(append(dst, s[from:i]...), "&amp;"...)
		case c == '\r':
			dst = append(append(dst, s[from:i]...), "&#13;"...)
		default:
			if end := skipWide(s, i); end > i {
				i = end
				continue
			}
			_, size := utf8.DecodeRuneInString(s[i:])
			dst, legal = append(append(dst, s[from:i]...), "\uFFFD"...), false
			i += size - 1
		}
		i++
		from = i
	}
}

// verbatim holds the bytes that EscapeText copies.
var verbatim = func() (table [256]bool) {
	for c := range table {
		table[c] = class[c]&plainText != 0
	}
	table[']'], table['>'] = true, false
	return table
}()

// EscapeAttr is EscapeText for an attribute's value between double quotes.
func EscapeAttr(dst []byte, s string) (escaped []byte, legal bool) {
	legal = true
	from := 0
	for i := 0; i <= len(s); i++ {
		var reference string
		if i < len(s) {
			switch s[i] {
			case '"':
				reference = "&quot;"
			case '\t':
				reference = "&#9;"
			case '\n':
				reference = "&#10;"
			default:
				continue
			}
		}
		var ok bool
		dst, ok = EscapeText(dst, s[from:i])
		dst, legal, from = append(dst, reference...), legal && ok, i+1
	}
	return dst, legal
}
