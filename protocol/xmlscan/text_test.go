package xmlscan

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

// awkward returns text in which the special characters fall on every position of a word.
func awkward(random *rand.Rand) string {
	pieces := []string{"a", "plain text ", strings.Repeat("long ", 13), "<", ">", "&", "]", "]]>", `"`, "'", "\r", "\n", "\r\n", "\t", "é", "€", "😀", "\x7f", "\uFFFD"}
	if random.IntN(4) == 0 {
		pieces = append(pieces, "\x00", "\x1f", "\xff", "\xc3", "\uFFFE", "\xed\xa0\x80")
	}
	var b strings.Builder
	for range random.IntN(12) {
		b.WriteString(pieces[random.IntN(len(pieces))])
	}
	return b.String()
}

func TestEscapedTextIsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		text := awkward(random)
		legal := utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !IsChar(r) })
		doc, attrLegal := EscapeAttr([]byte(`<a b="`), text)
		doc, textLegal := EscapeText(append(doc, `">.`...), text)
		if IsText(text) != legal || attrLegal != legal || textLegal != legal {
			t.Fatalf("%q: legal is %v, but got %v, %v, %v", text, legal, IsText(text), attrLegal, textLegal)
		}
		if escaped, _ := EscapeText(nil, text); IsPlain(text) != (string(escaped) == text) {
			t.Fatalf("%q: IsPlain is %v", text, IsPlain(text))
		}
		want := strings.Map(func(r rune) rune {
			if !IsChar(r) {
				return utf8.RuneError
			}
			return r
		}, text)
		var s Scanner
		s.Reset(string(doc)+"</a>", Options{})
		if s.Next() != StartTag || s.Attrs[0].Value() != want || s.Next() != Text || s.Value() != "."+want {
			t.Fatalf("%q as %q: %v", text, doc, s.Err())
		}
	}
}

func TestExpandAttrAsksForOtherEntities(t *testing.T) {
	unknown := errors.New("unknown")
	expand := func(dst []byte, entity string) ([]byte, error) {
		if entity != "e" {
			return dst, unknown
		}
		return append(dst, "E"...), nil
	}
	if got, err := ExpandAttr(nil, "a&e;&lt;\r\n&e;", expand); string(got) != "aE< E" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := ExpandAttr(nil, "&f;", expand); !errors.Is(err, unknown) {
		t.Errorf("got %v", err)
	}
}

func TestDecode(t *testing.T) {
	declare := func(label string) string { return `<?xml version="1.0" encoding = '` + label + `'?>` }
	for src, want := range map[string]string{
		"\uFEFF<é/>":                          "<é/>",
		"\xFF\xFE<\x00\xe9\x00=\xd8\x00\xde":  "<é😀",
		"\xFE\xFF\x00<\x00\xe9":               "<é",
		"<\x00\xe9\x00":                       "<é",
		"\x00<\x00\xe9":                       "<é",
		declare("iso-8859-1") + "\xe9\x80":    declare("iso-8859-1") + "é\u0080",
		declare("Windows-1252") + "\xe9\x80":  declare("Windows-1252") + "é€",
		declare("cp1252") + "\x80":            declare("cp1252") + "€",
		declare("Shift_JIS") + "\x92\x8d":     declare("Shift_JIS") + "注",
		declare("UTF-16") + "é":               declare("UTF-16") + "é",
		`<?xml-stylesheet encoding="koi8"?>é`: `<?xml-stylesheet encoding="koi8"?>é`,
	} {
		if got, err := Decode(src); got != want || err != nil {
			t.Errorf("%q: got %q, %v", src, got, err)
		}
	}
	for src, want := range map[string]string{
		declare("klingon"):               `unknown encoding "klingon"`,
		declare("windows-1252") + "\x81": "is not windows-1252",
		"\xFF\xFE<\x00a":                 "even number",
		"\xFF\xFE=\xd8a\x00":             "half of a surrogate pair",
	} {
		if _, err := Decode(src); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", src, err, want)
		}
	}
}
