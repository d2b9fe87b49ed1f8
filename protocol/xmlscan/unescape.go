package xmlscan

import (
	"strings"
	"unicode/utf8"
)

// character reads the character reference or predefined entity at the start of s, which begins with "&". The size
// is 0 if there is neither.
func character(s string) (r rune, size int) {
	switch {
	case strings.HasPrefix(s, "&lt;"):
		return '<', 4
	case strings.HasPrefix(s, "&gt;"):
		return '>', 4
	case strings.HasPrefix(s, "&amp;"):
		return '&', 5
	case strings.HasPrefix(s, "&quot;"):
		return '"', 6
	case strings.HasPrefix(s, "&apos;"):
		return '\'', 6
	case !strings.HasPrefix(s, "&#"):
		return 0, 0
	}
	base, i := rune(10), len("&#")
	if strings.HasPrefix(s, "&#x") {
		base, i = 16, len("&#x")
	}
	for ; i < len(s) && r <= utf8.MaxRune; i++ {
		switch c := rune(s[i]); {
		case '0' <= c && c <= '9':
			r = r*base + c - '0'
		case base == 16 && 'a' <= c|0x20 && c|0x20 <= 'f':
			r = r*base + (c | 0x20) - 'a' + 10
		case c == ';' && IsChar(r):
			return r, i + 1
		default:
			return 0, 0
		}
	}
	return 0, 0
}

// NormalizeLineEnds appends raw with each CR LF and each lone CR as an LF.
func NormalizeLineEnds(dst []byte, raw string) []byte {
	for {
		before, after, found := strings.Cut(raw, "\r")
		dst = append(dst, before...)
		if !found {
			return dst
		}
		dst, raw = append(dst, '\n'), strings.TrimPrefix(after, "\n")
	}
}

// UnescapeText appends the text that raw stands for: line ends are normalised,
// and character references and predefined entities replaced.
func UnescapeText(dst []byte, raw string) []byte {
	carriage := strings.IndexByte(raw, '\r') >= 0
	for raw != "" {
		n := strings.IndexByte(raw, '&')
		if n < 0 {
			n = len(raw)
		}
		if carriage {
			dst = NormalizeLineEnds(dst, raw[:n])
		} else {
			dst = append(dst, raw[:n]...)
		}
		raw = raw[n:]
		if raw == "" {
			break
		}
		r, size := character(raw)
		if size == 0 {
			r, size = '&', 1
		}
		dst, raw = utf8.AppendRune(dst, r), raw[size:]
	}
	return dst
}

// ExpandAttr is UnescapeText for an attribute's value, in which each literal tab
// and line end also becomes a space. If expand is not nil, it appends the value
// of each entity that is not predefined, and only its first error is returned.
func ExpandAttr(dst []byte, raw string, expand func(dst []byte, entity string) ([]byte, error)) ([]byte, error) {
	for i := 0; i < len(raw); i++ {
		c := raw[i]
		switch c {
		case '\r':
			if strings.HasPrefix(raw[i+1:], "\n") {
				i++
			}
			c = ' '
		case '\t', '\n':
			c = ' '
		case '&':
			if r, size := character(raw[i:]); size > 0 {
				dst, i = utf8.AppendRune(dst, r), i+size-1
				continue
			}
			if end := skipName(raw, i+1); expand != nil && end > i+1 && strings.HasPrefix(raw[end:], ";") {
				var err error
				dst, err = expand(dst, raw[i+1:end])
				if err != nil {
					return dst, err
				}
				i = end
				continue
			}
		}
		dst = append(dst, c)
	}
	return dst, nil
}
