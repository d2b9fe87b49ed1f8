package dom

import (
	"iter"
	"strings"
)

// IsSpace reports whether c is one of XML's four white space characters.
func IsSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

// IsBlank reports whether s is all white space.
func IsBlank(s string) bool {
	for i := range len(s) {
		if !IsSpace(s[i]) {
			return false
		}
	}
	return true
}

// Trim removes white space from both ends of s.
func Trim(s string) string {
	for s != "" && IsSpace(s[0]) {
		s = s[1:]
	}
	for s != "" && IsSpace(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

// Words yields the parts of s between runs of white space.
func Words(s string) iter.Seq[string] {
	return strings.FieldsFuncSeq(s, func(r rune) bool { return r <= ' ' && IsSpace(byte(r)) })
}

// Excerpt shortens s for an error message.
func Excerpt(s string) string {
	const most = 120
	if len(s) <= most {
		return s
	}
	return strings.ToValidUTF8(s[:most], "") + "…"
}
