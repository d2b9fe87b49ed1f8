package fn

import (
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

func init() {
	expr.Define("fn:codepoints-to-string($codepoints as xs:integer*) as xs:string", codepointsToString)
	expr.Define("fn:string-to-codepoints($s as xs:string?) as xs:integer*", stringToCodepoints)
	expr.Define("fn:string-join($items as xs:anyAtomicType*, $separator as xs:string := '') as xs:string", func(a expr.Args) expr.Value {
		return expr.StringValue(a.Join(*a.Value(0), a.String(1)))
	})
	expr.Define("fn:normalize-unicode($s as xs:string?, $form as xs:string := 'NFC') as xs:string", normalizeUnicode)
	defineCaseMapping("upper-case", strings.ToUpper, cases.Upper)
	defineCaseMapping("lower-case", strings.ToLower, cases.Lower)

	expr.Define("fn:codepoint-equal($a as xs:string?, $b as xs:string?) as xs:boolean?", func(a expr.Args) expr.Value {
		if a.IsEmpty(0) || a.IsEmpty(1) {
			return expr.Empty
		}
		return expr.BoolValue(a.String(0) == a.String(1))
	})
	defineCollated("fn:compare($a as xs:string?, $b as xs:string?) as xs:integer?", func(a expr.Args) expr.Value {
		order := a.Collation(2).Compare(a.String(0), a.String(1))
		if a.IsEmpty(0) || a.IsEmpty(1) {
			return expr.Empty
		}
		return expr.IntegerValue(order)
	})
	defineCollated("fn:collation-key($s as xs:string) as xs:base64Binary", func(a expr.Args) expr.Value {
		key := a.Collation(1).Key(a.String(0))
		a.Charge(len(key))
		return expr.AtomicValue(xsd.NewText(xsd.Base64Binary, key))
	})

	defineSearch("contains", strings.Contains, func(c *collation.Collation, b *budget.Budget, s, sub string) bool {
		start, _ := c.Index(b, s, sub)
		return start >= 0
	})
	defineSearch("starts-with", strings.HasPrefix, (*collation.Collation).HasPrefix)
	defineSearch("ends-with", strings.HasSuffix, (*collation.Collation).HasSuffix)
	defineCollated("fn:contains-token($strings as xs:string*, $token as xs:string) as xs:boolean", containsToken)
	defineCut("substring-before", func(s string, start, _ int) string { return s[:start] })
	defineCut("substring-after", func(s string, _, end int) string { return s[end:] })
}

func codepointsToString(a expr.Args) expr.Value {
	a.Charge(utf8.UTFMax * a.Value(0).Len())
	var text strings.Builder
	for item := range a.Value(0).All() {
		a.Tick()
		n, fits := item.Int64()
		if !fits || n < 0 || n > utf8.MaxRune || !xmlscan.IsChar(rune(n)) {
			errcode.Raise("FOCH0001", "%s is not the code point of a character that XML allows", item.Atomic)
		}
		text.WriteRune(rune(n))
	}
	return expr.StringValue(text.String())
}

func stringToCodepoints(a expr.Args) expr.Value {
	codepoints := a.NewBuilder()
	for _, r := range a.String(0) {
		a.Tick()
		codepoints.Add(expr.Item{Atomic: integer(int(r))})
	}
	return codepoints.Value()
}

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func normalizeUnicode(a expr.Args) expr.Value {
	s, name := a.String(0), strings.ToUpper(dom.Trim(a.String(1)))
	form, known := normalForms[name]
	if !known && name != "" {
		errcode.Raise("FOCH0003", "%.40q is not a supported normalization form: use NFC, NFD, NFKC or NFKD", name)
	}
	if name == "" || form.QuickSpanString(s) == len(s) {
		return expr.StringValue(s)
	}
	var text strings.Builder
	var segments norm.Iter
	for segments.InitString(form, s); !segments.Done(); {
		a.Tick()
		segment := segments.Next()
		a.Charge(len(segment))
		text.Write(segment)
	}
	return expr.StringValue(text.String())
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func defineCaseMapping(name string, ascii func(string) string, full func(language.Tag, ...cases.Option) cases.Caser) {
	const greatestGrowth = 3
	expr.DefineCompiled("fn:"+name+"($s as xs:string?) as xs:string", func(_ *expr.Static, args []*expr.Expr) *expr.Expr {
		text := args[0].Text()
		return expr.OfString(func(c *expr.Context, n dom.Node) string {
			s := text(c, n)
			if isASCII(s) {
				c.Charge(len(s))
				return ascii(s)
			}
			c.Charge(greatestGrowth * len(s))
			return full(language.Und).String(s)
		})
	})
}

func defineSearch(name string, byCodepoint func(s, sub string) bool, collated func(*collation.Collation, *budget.Budget, string, string) bool) {
	for _, signature := range withCollation("fn:" + name + "($s as xs:string?, $sub as xs:string?) as xs:boolean") {
		expr.DefineCompiled(signature, func(static *expr.Static, args []*expr.Expr) *expr.Expr {
			if len(args) > 2 || static.Collation != nil {
				return expr.Apply(static, args, func(a expr.Args) expr.Value {
					return expr.BoolValue(collated(a.Collation(2), &a.Budget, a.String(0), a.String(1)))
				})
			}
			s, sub := args[0].Text(), args[1].Text()
			if list, ok := args[0].Literal(); ok && name == "contains" && len(list) >= longCodeList {
				return containedIn(list, sub)
			}
			return expr.OfBool(func(c *expr.Context, n dom.Node) bool { return byCodepoint(s(c, n), sub(c, n)) })
		})
	}
}

// longCodeList is the length in bytes from which a map is faster than a search.
const longCodeList = 128

// containedIn compiles contains() for a long literal. Such a literal is mostly a list of codes,
// as in contains(' EUR USD ', concat(' ', @currency, ' ')), and a code is then looked up in a map.
func containedIn(list string, sub expr.StringFunc) *expr.Expr {
	codes := sync.OnceValue(func() map[string]bool {
		words, codes := strings.Split(list, " "), map[string]bool{}
		for i := 1; i < len(words)-1; i++ {
			codes[words[i]] = true
		}
		return codes
	})
	return expr.OfBool(func(c *expr.Context, n dom.Node) bool {
		wanted := sub(c, n)
		if last := len(wanted) - 1; last > 0 && wanted[0] == ' ' && strings.IndexByte(wanted[1:], ' ') == last-1 {
			return codes()[wanted[1:last]]
		}
		return strings.Contains(list, wanted)
	})
}

// defineCut defines a function that returns the text on one side of the first match.
func defineCut(name string, side func(s string, start, end int) string) {
	cut := func(c *expr.Context, order *collation.Collation, s, sub string) string {
		if start, end := order.Index(&c.Budget, s, sub); start >= 0 {
			return side(s, start, end)
		}
		return ""
	}
	signatures := withCollation("fn:" + name + "($s as xs:string?, $sub as xs:string?) as xs:string")
	expr.DefineCompiled(signatures[0], func(static *expr.Static, args []*expr.Expr) *expr.Expr {
		s, sub := args[0].Text(), args[1].Text()
		return expr.OfString(func(c *expr.Context, n dom.Node) string { return cut(c, static.Collation, s(c, n), sub(c, n)) })
	})
	expr.Define(signatures[1], func(a expr.Args) expr.Value {
		return expr.StringValue(cut(a.Context, a.Collation(2), a.String(0), a.String(1)))
	})
}

func isSpace(r rune) bool { return r <= ' ' && dom.IsSpace(byte(r)) }

func containsToken(a expr.Args) expr.Value {
	order := a.Collation(2)
	wanted := order.Key(dom.Trim(a.String(1)))
	for item := range a.Value(0).All() {
		for token := range strings.FieldsFuncSeq(item.Text(), isSpace) {
			a.Tick()
			if order.Key(token) == wanted {
				return expr.BoolValue(true)
			}
		}
	}
	return expr.BoolValue(false)
}
