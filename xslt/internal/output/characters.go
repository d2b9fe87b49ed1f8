package output

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

var normalizationForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

// characters writes the content of a text or an attribute node. A character in
// the character map is replaced, and all others are normalized and escaped.
func (s *Serializer) characters(text string, e *escapes) {
	if !s.rewrites {
		s.escape(text, e)
		return
	}
	done := 0
	for i, r := range text {
		if replacement, mapped := s.settings.CharacterMap[r]; mapped {
			s.escape(s.normalize(text[done:i]), e)
			s.verbatim(replacement, "a character map")
			s.spill()
			s.doubtful = true
			done = i + utf8.RuneLen(r)
		}
	}
	s.escape(s.normalize(text[done:]), e)
}

func (s *Serializer) normalize(text string) string {
	form, wanted := normalizationForms[s.settings.NormalizationForm]
	if !wanted {
		return text
	}
	return s.normalizeTo(form, text)
}

// normalizeTo works piece by piece, because a decomposition can be eleven times as long as its source.
func (s *Serializer) normalizeTo(form norm.Form, text string) string {
	if form.QuickSpanString(text) == len(text) {
		return text
	}
	var (
		pieces     norm.Iter
		normalized []byte
	)
	scoped := s.budget.Scoped
	for pieces.InitString(form, text); !pieces.Done(); {
		piece := pieces.Next()
		s.budget.Tick()
		s.budget.Charge(len(piece))
		normalized = append(normalized, piece...)
	}
	s.budget.Scoped = scoped
	return string(normalized)
}

// mapsToQuote reports whether the character map puts a quotation mark into an attribute's value.
func (s *Serializer) mapsToQuote(value string) bool {
	return s.rewrites && strings.ContainsFunc(value, func(r rune) bool {
		return strings.Contains(s.settings.CharacterMap[r], `"`)
	})
}

// holdText keeps text back until the text node is complete, since a character
// may combine with one that a later event brings.
func (s *Serializer) holdText(text string) {
	s.keep(len(text))
	s.held = append(s.held, text...)
}

// endText writes the text that holdText kept back.
func (s *Serializer) endText() {
	if len(s.held) > 0 {
		s.writeHeld()
	}
}

func (s *Serializer) writeHeld() {
	text := string(s.held)
	s.held = s.held[:0]
	s.text(text, false)
	s.keep(-len(text))
}
