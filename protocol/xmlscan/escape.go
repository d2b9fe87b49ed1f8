package xmlscan

import "unicode/utf8"

// IsPlain reports whether s, as element content, stands for itself: EscapeText
// would not change it.
func IsPlain(s string) bool {
	for i := 0; ; {
		i += verbatimPrefix(s[i:])
		if i == len(s) {
			return true
		}
		end := skipNonASCII(s, i)
		if end == i {
			return false
		}
		i = end
	}
}

// EscapeText appends s as element content that a parser reads back as s. What
// XML cannot carry becomes U+FFFD, and legal is then false.
func EscapeText(dst []byte, s string) (escaped []byte, legal bool) {
	legal = true
	from := 0
	for i := 0; ; {
		i += verbatimPrefix(s[i:])
		if i == len(s) {
			return append(dst, s[from:]...), legal
		}
		switch s[i] {
		case '<':
			dst = append(append(dst, s[from:i]...), "&lt;"...)
		case '>':
			dst = append(append(dst, s[from:i]...), "&gt;"...)
		case '&':
			dst = append(append(dst, s[from:i]...), "&amp;"...)
		case '\r':
			dst = append(append(dst, s[from:i]...), "&#13;"...)
		default:
			if end := skipNonASCII(s, i); end > i {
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
