package xslt

import (
	"fmt"
	"maps"
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/output"
)

// characterMap is an xsl:character-map.
type characterMap struct {
	site *site
	own  map[rune]string
	// all includes the characters of the maps that this one uses. It is nil until it is needed.
	all map[rune]string
}

func (s *site) declareCharacterMap() func() {
	n, m := s.declaredName(), &characterMap{site: s, own: map[rune]string{}}
	s.define("XTSE1580", fmt.Sprintf("the character map %q", n))
	for _, inner := range s.elements("output-character") {
		inner.mustBeEmpty()
		inner.try("", func() { m.own[output.Character(inner.attribute("character"), "XTSE0020")] = inner.attribute("string") })
	}
	if s.outputs.characterMaps == nil {
		s.outputs.characterMaps = map[name]*characterMap{}
	}
	s.outputs.characterMaps[n] = m
	return nil
}

// usedCharacterMaps returns the maps that the attribute use-character-maps names.
func (s *site) usedCharacterMaps() (used []*characterMap) {
	for qualified := range dom.Words(s.attribute("use-character-maps")) {
		n := s.resolve("use-character-maps", qualified)
		if s.outputs.characterMaps[n] == nil {
			s.failCode("XTSE1590", "unknown character map %q%s", n, suggest(n, s.outputs.characterMaps))
		}
		used = append(used, s.outputs.characterMaps[n])
	}
	return used
}

func (c *compiler) finishCharacterMaps() {
	uses := func(m *characterMap) []*characterMap { return m.site.usedCharacterMaps() }
	if m, found := findCycle(slices.Collect(maps.Values(c.outputs.characterMaps)), uses); found {
		m.site.failCode("XTSE1600", "the character map %q uses itself", m.site.attribute("name"))
	}
}

// usedCharacters returns the replacements of the maps that s uses. The last for a character counts.
func (s *site) usedCharacters() (characters map[rune]string) {
	const entryBytes = 32
	for _, m := range s.usedCharacterMaps() {
		if m.all == nil {
			m.all = mergeCharacters(m.site.usedCharacters(), m.own)
		}
		characters = mergeCharacters(characters, m.all)
	}
	s.budget.Keep(len(characters) * entryBytes)
	return characters
}

// mergeCharacters returns the entries of both maps, and changes neither.
func mergeCharacters(earlier, later map[rune]string) map[rune]string {
	if len(earlier) == 0 {
		return later
	}
	merged := maps.Clone(earlier)
	maps.Copy(merged, later)
	return merged
}
