package openwire

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Java's modified UTF-8 differs from UTF-8 in two ways. NUL takes two bytes, and a
// character beyond U+FFFF is a pair of surrogates, each of which takes three bytes.
const modifiedNUL = "\xC0\x80"

func toModifiedUTF8(text string) string {
	if !needsModifying(text) {
		return text
	}
	encoded := make([]byte, 0, len(text)+len(text)/2)
	for _, r := range text {
		switch {
		case r == 0:
			encoded = append(encoded, modifiedNUL...)
		case r > 0xFFFF:
			high, low := utf16.EncodeRune(r)
			encoded = appendSurrogate(appendSurrogate(encoded, high), low)
		default:
			encoded = utf8.AppendRune(encoded, r)
		}
	}
	return string(encoded)
}

// needsModifying looks for a NUL, and for each byte that begins a character beyond U+FFFF.
// In a long text, these few searches for one byte are much faster than one loop over the characters.
func needsModifying(text string) bool {
	if len(text) < 32 {
		return strings.ContainsFunc(text, func(r rune) bool { return r == 0 || r > 0xFFFF })
	}
	return strings.IndexByte(text, 0) >= 0 || hasFourByteLead(text)
}

// hasFourByteLead reports whether text has a byte with which UTF-8 begins a character beyond U+FFFF.
func hasFourByteLead(text string) bool {
	for _, b := range [...]byte{0xF0, 0xF1, 0xF2, 0xF3, 0xF4} {
		if strings.IndexByte(text, b) >= 0 {
			return true
		}
	}
	return false
}

func appendSurrogate(dst []byte, r rune) []byte {
	return append(dst, 0xED, 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
}

// fromModifiedUTF8 also takes ordinary UTF-8, which clients in other languages send.
func fromModifiedUTF8(encoded string) (text string, ok bool) {
	if utf8.ValidString(encoded) {
		return encoded, true
	}
	var decoded strings.Builder
	decoded.Grow(len(encoded))
	for encoded != "" {
		r, size := utf8.DecodeRuneInString(encoded)
		switch {
		case r != utf8.RuneError || size > 1:
		case strings.HasPrefix(encoded, modifiedNUL):
			r, size = 0, len(modifiedNUL)
		default:
			r, size = utf16.DecodeRune(surrogateAt(encoded, 0), surrogateAt(encoded, 3)), 6
			if r == utf8.RuneError {
				return "", false
			}
		}
		decoded.WriteRune(r)
		encoded = encoded[size:]
	}
	return decoded.String(), true
}

// surrogateAt returns 0 if no surrogate begins at the offset i.
func surrogateAt(encoded string, i int) rune {
	if len(encoded) < i+3 || encoded[i] != 0xED || encoded[i+1]&0xE0 != 0xA0 || encoded[i+2]&0xC0 != 0x80 {
		return 0
	}
	return 0xD000 | rune(encoded[i+1]&0x3F)<<6 | rune(encoded[i+2]&0x3F)
}
