package xmlscan

import (
	"math/bits"
	"strings"
	"unicode/utf8"
)

// The classes of an ASCII byte.
const (
	nameStart = 1 << iota
	nameChar
	space
	plainText // stands for itself in text
	plainAttr // stands for itself in an attribute, under either quote
)

var class = func() (table [256]uint8) {
	for c := byte(' '); c < utf8.RuneSelf; c++ {
		table[c] = plainText | plainAttr
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', c == '_', c == ':':
			table[c] |= nameStart | nameChar
		case '0' <= c && c <= '9', c == '-', c == '.':
			table[c] |= nameChar
		}
	}
	table['<'], table['&'] = 0, 0
	table[']'] = plainAttr
	table['"'], table['\''] = plainText, plainText
	table[' '] |= space
	table['\t'], table['\n'], table['\r'] = space|plainText, space|plainText, space
	return table
}()

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// word loads eight bytes, the first lowest. It compiles to one instruction.
func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// unusual sets the high bit of each byte of w that is a control character or not ASCII. The function equal does
// the same for each byte that is c. A borrow can also set the bit in a later byte, so only the first mark in a
// word is exact.
func unusual(w uint64) uint64       { return w | (w - ' '*ones) }
func equal(w uint64, c byte) uint64 { return (w ^ uint64(c)*ones) - ones }

// skipPlain returns the end of the run of text that stands for itself.
func skipPlain(s string, i int) int {
	for {
		for i+8 <= len(s) {
			w := word(s[i : i+8])
			if marks := (unusual(w) | equal(w, '<') | equal(w, '&') | equal(w, ']')) & highs; marks != 0 {
				i += bits.TrailingZeros64(marks) / 8
				break
			}
			i += 8
		}
		switch {
		case i >= len(s):
			return i
		case class[s[i]]&plainText != 0:
			i++
		case s[i] < utf8.RuneSelf:
			if s[i] != ']' || i+2 < len(s) && s[i+1] == ']' && s[i+2] == '>' {
				return i
			}
			i++
		default:
			end := skipNonASCII(s, i)
			if end == i {
				return i
			}
			i = end
		}
	}
}

// skipNonASCII returns the end of the run of legal characters beyond ASCII.
func skipNonASCII(s string, i int) int {
	for i < len(s) && s[i] >= utf8.RuneSelf {
		r, size := utf8.DecodeRuneInString(s[i:])
		if size == 1 || r == 0xFFFE || r == 0xFFFF {
			break
		}
		i += size
	}
	return i
}

// skipLegal returns the end of the run of characters that XML can carry.
func skipLegal(s string, i int) int {
	for rest := s[i:]; len(rest) >= 32; rest, i = rest[32:], i+32 {
		if (unusual(word(rest))|unusual(word(rest[8:]))|unusual(word(rest[16:]))|unusual(word(rest[24:])))&highs != 0 {
			break
		}
	}
	for {
		for i+8 <= len(s) {
			if marks := unusual(word(s[i:i+8])) & highs; marks != 0 {
				i += bits.TrailingZeros64(marks) / 8
				break
			}
			i += 8
		}
		if i >= len(s) {
			return i
		}
		if c := s[i]; ' ' <= c && c < utf8.RuneSelf || class[c]&space != 0 {
			i++
		} else if end := skipNonASCII(s, i); end > i {
			i = end
		} else {
			return i
		}
	}
}

func skipSpace(s string, i int) int {
	for i < len(s) && class[s[i]]&space != 0 {
		i++
	}
	return i
}

// skipName returns the end of the name at i, or i if none starts there.
func skipName(s string, i int) int {
	start := i
	if i < len(s) && class[s[i]]&(nameStart|nameChar) == nameChar {
		return i
	}
	for {
		for i < len(s) && class[s[i]]&nameChar != 0 {
			i++
		}
		if i >= len(s) || s[i] < utf8.RuneSelf {
			return i
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if size == 1 || !IsNameChar(r) || i == start && !IsNameStart(r) {
			return i
		}
		i += size
	}
}

// IsText reports whether s is UTF-8 of characters that XML can carry.
func IsText(s string) bool { return skipLegal(s, 0) == len(s) }

// IsName reports whether s is an XML name. A name may hold colons.
func IsName(s string) bool { return s != "" && skipName(s, 0) == len(s) }

// IsChar reports whether XML can carry r.
func IsChar(r rune) bool {
	return r == '\t' || r == '\n' || r == '\r' || ' ' <= r && r <= 0xD7FF ||
		0xE000 <= r && r <= 0xFFFD || 0x10000 <= r && r <= utf8.MaxRune
}

// IsNameStart reports whether a name may start with r.
func IsNameStart(r rune) bool {
	if r < utf8.RuneSelf {
		return r >= 0 && class[r]&nameStart != 0
	}
	return 0xC0 <= r && r <= 0x2FF && r != 0xD7 && r != 0xF7 || 0x370 <= r && r <= 0x1FFF && r != 0x37E ||
		r == 0x200C || r == 0x200D || 0x2070 <= r && r <= 0x218F || 0x2C00 <= r && r <= 0x2FEF ||
		0x3001 <= r && r <= 0xD7FF || 0xF900 <= r && r <= 0xFDCF || 0xFDF0 <= r && r <= 0xFFFD ||
		0x10000 <= r && r <= 0xEFFFF
}

// IsNameChar reports whether a name may go on with r.
func IsNameChar(r rune) bool {
	if r < utf8.RuneSelf {
		return r >= 0 && class[r]&nameChar != 0
	}
	return IsNameStart(r) || r == 0xB7 || 0x300 <= r && r <= 0x36F || r == 0x203F || r == 0x2040
}

// DeclaredPrefix returns the prefix that an attribute of this name binds to a
// namespace. The default namespace's is "".
func DeclaredPrefix(attribute string) (prefix string, ok bool) {
	if !strings.HasPrefix(attribute, "xmlns") {
		return "", false
	}
	if len(attribute) > len("xmlns:") && attribute[len("xmlns")] == ':' {
		return attribute[len("xmlns:"):], true
	}
	return "", len(attribute) == len("xmlns")
}
