package rest

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzAHeaderIsCarriedWhole(f *testing.F) {
	for _, seed := range []string{"", "plain", " padded\t", "a\r\nForged: yes", "péars", "=?UTF-8?B?eA==?=", "=?", "100%", "a %41", strings.Repeat("é", 100)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			t.Skip("the broker holds no such header")
		}
		value, name := encodeValue(text), encodeName(text)
		if strings.ContainsFunc(value+name, func(r rune) bool { return r < ' ' || r > '~' }) || strings.ContainsAny(name, ` :"(),/;<=>?@[\]{}`) {
			t.Errorf("HTTP cannot carry %q: %q", name, value)
		}
		if decodeValue(strings.TrimSpace(value)) != text || decodeName(name) != text {
			t.Errorf("%q came back as %q: %q", text, decodeName(name), decodeValue(value))
		}
	})
}
