package xslt

import (
	"math"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// sortKey is an xsl:sort.
type sortKey struct {
	// In XSLT 1.0 a key is text or a number, and in XSLT 3.0 any atomic value.
	text   expr.StringFunc
	number expr.NumberFunc
	value  expr.ValueFunc

	lang, dataType, direction, caseOrder func(*run, dom.Node) string
	collation                            func(*run, dom.Node) *collation.Collation
	stable                               func(*run, dom.Node) bool // evaluated for its errors: every sort is stable
	site                                 *site
	at                                   int
}

func sortKeys(sorts []*site) []sortKey {
	keys := make([]sortKey, len(sorts))
	for i, s := range sorts {
		if i > 0 && s.modern() && s.has("stable") {
			s.failCode("XTSE1017", `only the first %s can have "stable"`, s.tag())
		}
		keys[i] = s.sortKey()
	}
	return keys
}

func (s *site) sortKey() sortKey {
	key := sortKey{
		site: s, at: s.place(), lang: s.language(),
		dataType:  s.computedChoice("data-type", "text", "number"),
		direction: s.computedChoice("order", "ascending", "descending"),
		caseOrder: s.computedChoice("case-order", "upper-first", "lower-first"),
	}
	if s.modern() {
		e := s.xpath().Compile(".")
		if s.has("select") || len(s.children()) > 0 {
			e = temporary(s.selectOrContent(s.children(), "XTSE1015"))
		}
		key.value, key.collation, key.stable = e.Value(), s.computedCollation("XTDE1035"), s.computedYes("stable")
		return key
	}
	s.mustBeEmpty()
	e := expr.ContextNode()
	if s.has("select") {
		e = s.expression("select")
	}
	key.text, key.number = e.Text(), e.Number()
	if e.Type == expr.Boolean || e.Type == expr.Unknown {
		key.number = expr.OfString(e.Text()).Number() // a key is a string first
	}
	return key
}

var languageSyntax = regexp.MustCompile(`^([a-zA-Z]{1,8}(-[a-zA-Z0-9]{1,8})*)?$`)

// language compiles the attribute lang.
func (s *site) language() func(*run, dom.Node) string {
	return derived(s, "lang", func(lang string) string {
		if s.modern() && !languageSyntax.MatchString(dom.Trim(lang)) {
			s.sheet.raise("XTDE0030", "lang is %q; it must be a language code, such as en-GB", dom.Excerpt(lang))
		}
		return lang
	})
}

// lookUpCollation returns the collation with a URI, or aborts with code.
func (s *site) lookUpCollation(uri, code string) *collation.Collation {
	known, found := collation.Lookup(dom.ResolveURI(dom.Trim(uri), s.baseURI))
	if !found {
		s.sheet.raise(code, "unknown collation %q", dom.Excerpt(uri))
	}
	return known
}

// computedCollation compiles the attribute collation, whose default is the default collation.
func (s *site) computedCollation(code string) func(*run, dom.Node) *collation.Collation {
	return derived(s, "collation", func(uri string) *collation.Collation {
		if !s.has("collation") {
			return s.collation
		}
		return s.lookUpCollation(uri, code)
	})
}

func (key *sortKey) collationFor(t *run, context dom.Node) *collation.Collation {
	lang, caseOrder := dom.Trim(key.lang(t, context)), key.caseOrder(t, context)
	if key.site.has("collation") || lang == "" && caseOrder == "" {
		return key.collation(t, context)
	}
	return collation.ForLanguage(lang, caseOrder)
}

// atom returns the value of a key of XSLT 3.0 for the context item, or none.
func (key *sortKey) atom(t *run, n dom.Node, dataType string) xsd.Atomic {
	v := t.Atomize(key.value(&t.Context, n))
	if v.Len() > 1 && !key.site.compatible {
		t.sheet.raise("XTTE1020", "a sort key must be one value, but this one is %d", v.Len())
	}
	switch first := v.First(); {
	case dataType == "number" && !first.Exists():
		return xsd.NewDouble(math.NaN())
	case dataType == "number":
		return xsd.NewDouble(first.Number())
	case dataType == "text" || key.site.compatible && dataType == "":
		return xsd.NewString(t.join(expr.ItemValue(first), ""))
	default:
		return first.Atomic
	}
}

// collators keeps the last collator, which is slow to make.
type collators struct {
	lang     string
	collator *collate.Collator
}

// collation returns a function whose results order, byte by byte, as its
// arguments do in a language. It returns nil for the order of code points.
func (t *run) collation(lang, caseOrder string) func(string) string {
	const workingBytes = 16 // that a byte of text may take while its key is made
	if lang == "" && caseOrder == "" {
		return nil
	}
	if t.collators.collator == nil || t.collators.lang != lang {
		lang = strings.Clone(lang)
		t.collators = collators{lang, collate.New(language.Make(lang), collate.IgnoreCase)}
	}
	collator := t.collators.collator
	var buffer collate.Buffer
	return func(text string) string {
		t.Charge(len(text) * workingBytes)
		buffer.Reset()
		key := append(collator.KeyFromString(&buffer, text), 0, 0)
		for _, r := range text {
			if unicode.IsUpper(r) == (caseOrder == "upper-first") {
				key = append(key, 1)
			} else {
				key = append(key, 2)
			}
		}
		return string(key)
	}
}
