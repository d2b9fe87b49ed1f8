// Package collation compares and searches strings under the collations of
// XPath 3.1: code points, ASCII without case, and the Unicode Collation
// Algorithm.
package collation

import (
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// The URIs of the collations. Parameters may follow UCA.
const (
	Codepoint     = "http://www.w3.org/2005/xpath-functions/collation/codepoint"
	ASCIICaseless = "http://www.w3.org/2005/xpath-functions/collation/html-ascii-case-insensitive"
	UCA           = "http://www.w3.org/2013/collation/UCA"
)

// collatedBytes is how much of a string the Unicode Collation Algorithm sees.
// The rest is ordered by code point. The algorithm cannot be interrupted, and
// it takes many times the memory of its input.
const collatedBytes = 32 << 10

// Collation is an order of strings. The nil Collation orders by code point. A
// Collation is safe for concurrent use.
type Collation struct {
	// collators holds *collate.Collator. It is nil for ASCIICaseless.
	collators  *sync.Pool
	upperFirst bool
	caseLevel  bool // case counts, though the strength is below tertiary
	identical  bool // code points break a tie
	blanked    bool // spaces and punctuation are left out
}

var asciiCaseless = &Collation{}

// Lookup returns the collation that an absolute URI names.
func Lookup(uri string) (c *Collation, found bool) {
	switch base, query, _ := strings.Cut(uri, "?"); {
	case uri == Codepoint:
		return nil, true
	case uri == ASCIICaseless:
		return asciiCaseless, true
	case base == UCA:
		c = cachedUCA(query)
	}
	return c, c != nil
}

// ForLanguage returns the collation for the lang and case-order attributes of
// xsl:sort. Either may be empty.
func ForLanguage(lang, caseOrder string) *Collation {
	if lang == "" && caseOrder == "" {
		return nil
	}
	return cachedUCA("lang=" + url.QueryEscape(lang) + ";caseFirst=" + url.QueryEscape(strings.TrimSuffix(caseOrder, "-first")))
}

// recent keeps collations by their parameters, since a collator is slow to make.
var recent struct {
	sync.Mutex
	byQuery map[string]*Collation
}

func cachedUCA(query string) *Collation {
	const maxCollations, maxQueryBytes = 64, 1024
	if len(query) > maxQueryBytes {
		return nil
	}
	recent.Lock()
	defer recent.Unlock()
	c, found := recent.byQuery[query]
	if !found {
		if recent.byQuery == nil || len(recent.byQuery) == maxCollations {
			recent.byQuery = map[string]*Collation{}
		}
		query = strings.Clone(query)
		c = newUCA(query)
		recent.byQuery[query] = c
	}
	return c
}

// supported gives the values that each parameter but lang may have.
var supported = map[string][]string{
	"fallback":      {"yes", "no"},
	"strength":      {"primary", "secondary", "tertiary", "quaternary", "identical", "1", "2", "3", "4", "5"},
	"alternate":     {"non-ignorable", "shifted", "blanked"},
	"maxVariable":   {"punct"},
	"backwards":     {"yes", "no"},
	"normalization": {"yes", "no"},
	"caseLevel":     {"yes", "no"},
	"caseFirst":     {"upper", "lower"},
	"numeric":       {"yes", "no"},
}

// newUCA returns nil if the query forbids a fallback and asks for something
// that is not supported.
func newUCA(query string) *Collation {
	tag, settings, exact := language.Und, map[string]string{}, true
	for parameter := range strings.SplitSeq(query, ";") {
		name, value, _ := strings.Cut(parameter, "=")
		switch {
		case parameter == "":
		case name == "lang":
			parsed, err := language.Parse(value)
			tag, exact = parsed, exact && err == nil
		case slices.Contains(supported[name], value):
			settings[name] = value
		default:
			exact = false
		}
	}
	if !exact && settings["fallback"] == "no" {
		return nil
	}
	c := &Collation{upperFirst: settings["caseFirst"] == "upper"}
	set := func(key, value string) {
		if changed, err := tag.SetTypeForKey(key, value); err == nil {
			tag = changed
		}
	}
	strength := 3
	if i := slices.Index(supported["strength"], settings["strength"]); i >= 0 {
		strength = i%5 + 1
	}
	c.identical, c.caseLevel = strength == 5, strength < 3 && settings["caseLevel"] == "yes"
	set("ks", [...]string{1: "level1", "level2", "level3", "level4", "level4"}[strength])
	switch alternate := settings["alternate"]; {
	case alternate == "shifted" && strength > 3:
		set("ka", "shifted")
	case alternate == "shifted" || alternate == "blanked":
		c.blanked = true
	}
	for name, key := range map[string]string{"backwards": "kb", "numeric": "kn"} {
		if settings[name] == "yes" {
			set(key, "true")
		}
	}
	c.collators = &sync.Pool{New: func() any { return collate.New(tag) }}
	return c
}

// Compare returns -1, 0 or 1.
func (c *Collation) Compare(a, b string) int {
	if c == nil {
		return strings.Compare(a, b)
	}
	return strings.Compare(c.Key(a), c.Key(b))
}

// Key returns bytes that compare with other keys as s compares with other strings.
func (c *Collation) Key(s string) string {
	switch {
	case c == nil:
		return s
	case c.collators == nil:
		return lowerASCII(s)
	}
	end := min(len(s), collatedBytes)
	for end < len(s) && !utf8.RuneStart(s[end]) {
		end++
	}
	collator := c.collators.Get().(*collate.Collator)
	defer c.collators.Put(collator)
	var buffer collate.Buffer
	tailored := strings.Map(c.tailor, s[:end])
	key := string(collator.KeyFromString(&buffer, tailored))
	if c.caseLevel {
		key += "\x00\x00" + strings.Map(caseWeight, tailored)
	}
	switch {
	case c.identical && s != "":
		return key + "\x00\x00" + s
	case end < len(s):
		return key + "\x00\x00" + s[end:]
	}
	return key
}

// tailor applies the settings that the collator lacks to one character.
func (c *Collation) tailor(r rune) rune {
	switch {
	case c.blanked && (unicode.IsSpace(r) || unicode.IsPunct(r)):
		return -1
	case c.upperFirst && unicode.IsUpper(r):
		return unicode.ToLower(r)
	case c.upperFirst:
		return unicode.ToUpper(r)
	}
	return r
}

func caseWeight(r rune) rune {
	switch {
	case unicode.IsUpper(r):
		return 2
	case unicode.IsLetter(r):
		return 1
	}
	return -1
}

func lowerASCII(s string) string {
	lower := []byte(s)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}
