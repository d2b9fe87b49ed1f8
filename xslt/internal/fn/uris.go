package fn

import (
	"regexp"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

func init() {
	defineEscape("encode-for-uri", func(c byte) bool {
		return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || strings.IndexByte("-_.~", c) >= 0
	})
	defineEscape("iri-to-uri", func(c byte) bool { return c > ' ' && c <= '~' && strings.IndexByte("<>\"{}|\\^`", c) < 0 })
	defineEscape("escape-html-uri", func(c byte) bool { return c >= ' ' && c <= '~' })
	defineOptional("fn:resolve-uri($reference as xs:string?) as xs:anyURI?", func(a expr.Args, reference xsd.Atomic) xsd.Atomic {
		if a.Static.BaseURI == "" && !hasScheme(reference.Text()) {
			errcode.Raise("FONS0005", "there is no base URI to resolve %.200q against", reference.Text())
		}
		return resolveURI(a.Context, reference.Text(), a.Static.BaseURI)
	})
	defineOptional("fn:resolve-uri($reference as xs:string?, $base as xs:string) as xs:anyURI?", func(a expr.Args, reference xsd.Atomic) xsd.Atomic {
		return resolveURI(a.Context, reference.Text(), a.String(1))
	})
}

// defineEscape defines a function that percent-encodes each byte that it does not keep.
func defineEscape(name string, keeps func(byte) bool) {
	const hexDigits = "0123456789ABCDEF"
	expr.Define("fn:"+name+"($s as xs:string?) as xs:string", func(a expr.Args) expr.Value {
		s := a.String(0)
		a.Charge(3 * len(s))
		var escaped strings.Builder
		for i := range len(s) {
			a.Tick()
			if c := s[i]; keeps(c) {
				escaped.WriteByte(c)
			} else {
				escaped.Write([]byte{'%', hexDigits[c>>4], hexDigits[c&15]})
			}
		}
		return expr.StringValue(escaped.String())
	})
}

var schemeSyntax = regexp.MustCompile(`^[a-zA-Z][-+.a-zA-Z0-9]*:`)

func hasScheme(uri string) bool { return schemeSyntax.MatchString(uri) }

// isReference reports whether s is an IRI reference, in the lenient sense of
// XML, which allows characters such as the space.
func isReference(s string) bool {
	if i := strings.IndexAny(s, ":/?#"); i >= 0 && s[i] == ':' && !hasScheme(s) || strings.Count(s, "#") > 1 {
		return false
	}
	for {
		_, after, found := strings.Cut(s, "%")
		if !found {
			return true
		}
		if len(after) < 2 || strings.Trim(after[:2], "0123456789abcdefABCDEF") != "" {
			return false
		}
		s = after
	}
}

func resolveURI(c *expr.Context, reference, base string) xsd.Atomic {
	const bytesPerByte = 36 // a path is split at each slash
	_, afterScheme, _ := strings.Cut(base, ":")
	switch {
	case !isReference(reference):
		errcode.Raise("FORG0002", "%.200q is not a URI reference", reference)
	case hasScheme(reference):
		return xsd.NewAnyURI(reference)
	case !isReference(base) || !hasScheme(base) || !strings.HasPrefix(afterScheme, "/") || strings.Contains(base, "#"):
		errcode.Raise("FORG0002", "%.200q cannot be a base URI, which is absolute and hierarchical, and has no fragment", base)
	}
	c.Charge(bytesPerByte * (len(reference) + len(base)))
	return xsd.NewAnyURI(dom.ResolveURI(reference, base))
}
