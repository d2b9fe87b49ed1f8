package formats

import (
	"bufio"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

func init() {
	expr.Define("fn:parse-json($json as xs:string?, $options as map(*) := map{}) as item()?", func(a expr.Args) expr.Value {
		if a.IsEmpty(0) {
			return expr.Empty
		}
		return parseJSON(a.Context, a.String(0), optionsOf(a))
	})
	expr.Define("fn:json-doc($href as xs:string?, $options as map(*) := map{}) as item()?", func(a expr.Args) expr.Value {
		if a.IsEmpty(0) {
			return expr.Empty
		}
		return parseJSON(a.Context, readJSONFile(a), optionsOf(a))
	})
}

// ParseJSON parses a document as parse-json does with no options. A fault in
// the text aborts with a *dom.Error that has the file and the line.
func ParseJSON(c *expr.Context, text, file string) expr.Value {
	text, valid := decodeJSON(text)
	if !valid {
		budget.Abort(&dom.Error{File: file, Err: errors.New("the JSON text is not UTF-8")})
	}
	if fault := checkJSON(text); fault != nil {
		budget.Abort(&dom.Error{File: file, Line: fault.line, Err: errors.New("faulty JSON: " + fault.cause)})
	}
	return (&jsonReader{c: c, rest: text}).value(useFirst)
}

// The values of the option duplicates.
const (
	useFirst = "use-first"
	useLast  = "use-last"
	reject   = "reject"
	retain   = "retain"
)

func parseJSON(c *expr.Context, text string, o options) expr.Value {
	duplicates := o.choice("duplicates", useFirst, useLast, reject)
	return newJSONReader(c, text, o).value(duplicates)
}

// value reads a value as a map, an array, an atomic value or the empty sequence.
func (r *jsonReader) value(duplicates string) expr.Value {
	switch r.peek() {
	case '{':
		var entries expr.MapBuilder
		for range r.members {
			key := xsd.NewString(r.text())
			switch {
			case duplicates == useLast || entries.Get(key) == nil:
				entries.Put(r.c, key, r.value(duplicates))
			case duplicates == reject:
				rejectDuplicate(key.Text())
			default:
				r.skip()
			}
		}
		return expr.ItemValue(expr.MapItem(entries.Map()))
	case '[':
		const memberBytes = 80
		var members []expr.Value
		for range r.members {
			r.c.Charge(memberBytes)
			members = append(members, r.value(duplicates))
		}
		r.c.Scoped -= int64(len(members) * memberBytes) // NewArray charges them again
		return expr.ItemValue(expr.ArrayItem(expr.NewArray(r.c, members)))
	case '"':
		return expr.StringValue(r.text())
	case 't', 'f':
		return expr.BoolValue(r.literal() == "true")
	case 'n':
		r.literal()
		return expr.Empty
	}
	number, _ := strconv.ParseFloat(r.literal(), 64) // a number that is out of range gives an infinity, as a cast does
	return expr.DoubleValue(number)
}

func rejectDuplicate(key string) {
	errcode.Raise("FOJS0003", "a JSON object has the key %q twice", dom.Excerpt(key))
}

// readJSONFile returns the text of the file that the first argument names.
func readJSONFile(a expr.Args) string {
	href := a.String(0)
	if a.Load == nil || strings.Contains(href, "#") {
		errcode.Raise("FOUT1170", "%q is not the URI of a file that may be read", dom.Excerpt(href))
	}
	data, err := a.Load(dom.ResolveURI(href, a.Static.BaseURI))
	if errors.Is(err, budget.ErrLimit) {
		budget.Abort(err)
	}
	if err != nil {
		errcode.Raise("FOUT1170", "%q cannot be read: %v", dom.Excerpt(href), err)
	}
	a.Charge(len(data))
	text, valid := decodeJSON(string(data))
	if !valid {
		errcode.Raise("FOUT1200", "%q is neither UTF-8 nor UTF-16 with a byte order mark", dom.Excerpt(href))
	}
	return text
}

// decodeJSON returns text in UTF-8 and without its byte order mark.
func decodeJSON(data string) (text string, valid bool) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), data)
	return text, err == nil && utf8.ValidString(text)
}

// LooksLikeJSON reports whether a document starts as a JSON object or array does.
func LooksLikeJSON(data string) bool {
	text := bufio.NewReader(transform.NewReader(strings.NewReader(data), unicode.BOMOverride(transform.Nop)))
	for {
		first, err := text.ReadByte()
		if err != nil || !dom.IsSpace(first) {
			return first == '{' || first == '['
		}
	}
}
