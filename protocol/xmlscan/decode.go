package xmlscan

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/wompmq/womp/internal/charset"
)

// Decode returns a document's bytes as UTF-8, without a BOM. The encoding is the
// one that a BOM or the first character shows, else the one declared, else
// UTF-8, which costs no copy. The declaration is left as it was, so decode a
// document only once.
func Decode(document string) (string, error) {
	switch {
	case len(document) < 2 || document[0] == '<' && document[1] != '?' && document[1] != 0:
		return document, nil
	case strings.HasPrefix(document, bom):
		return document[len(bom):], nil
	case document[:2] == "\xFF\xFE":
		return fromUTF16(document[2:], 1)
	case document[:2] == "\xFE\xFF":
		return fromUTF16(document[2:], 0)
	case document[:2] == "<\x00":
		return fromUTF16(document, 1)
	case document[:2] == "\x00<":
		return fromUTF16(document, 0)
	}
	label := declaredEncoding(document)
	// A declaration that could be read a byte at a time is not in UTF-16, whatever
	// it says: some libraries write that into text that is then sent as UTF-8.
	for _, name := range [...]string{"utf-16", "utf-16le", "utf-16be"} {
		if strings.EqualFold(label, name) {
			return document, nil
		}
	}
	return charset.Decode(document, label)
}

// declaredEncoding returns the label of the declared encoding. It leaves checking the declaration to the Scanner.
func declaredEncoding(document string) string {
	if !strings.HasPrefix(document, "<?xml") || skipSpace(document, len("<?xml")) == len("<?xml") {
		return ""
	}
	declaration, _, _ := strings.Cut(document, "?>")
	_, rest, _ := strings.Cut(declaration, "encoding")
	rest = strings.TrimLeft(rest, "= \t\r\n")
	if rest == "" || rest[0] != '"' && rest[0] != '\'' {
		return ""
	}
	label, _, _ := strings.Cut(rest[1:], rest[:1])
	return label
}

// fromUTF16 is strict, where x/text would replace a lone surrogate. high is the
// index of the high byte in each unit.
func fromUTF16(data string, high int) (string, error) {
	if len(data)%2 != 0 {
		return "", fmt.Errorf("%w: UTF-16 takes an even number of bytes", ErrTruncated)
	}
	unit := func(i int) rune { return rune(data[i+high])<<8 | rune(data[i+1-high]) }
	var text strings.Builder
	text.Grow(len(data) / 2)
	for i := 0; i < len(data); i += 2 {
		r := unit(i)
		if utf16.IsSurrogate(r) {
			i += 2
			if i == len(data) {
				return "", fmt.Errorf("%w: inside a UTF-16 surrogate pair", ErrTruncated)
			}
			r = utf16.DecodeRune(r, unit(i))
			if r == utf8.RuneError {
				return "", errors.New("the text is not UTF-16: it holds half of a surrogate pair")
			}
		}
		text.WriteRune(r)
	}
	return text.String(), nil
}

// DeclarationFirst moves white space from before the XML declaration, where XML allows none, to after it. The
// lines that follow keep their numbers.
func DeclarationFirst(document string) string {
	const blanks = " \t\r\n"
	rest := strings.TrimLeft(document, blanks)
	attributes, ok := strings.CutPrefix(rest, "<?xml")
	if len(rest) == len(document) || !ok || strings.IndexAny(attributes, blanks) != 0 {
		return document
	}
	declaration, after, closed := strings.Cut(rest, "?>")
	if !closed {
		return document
	}
	return declaration + "?>" + document[:len(document)-len(rest)] + after
}
