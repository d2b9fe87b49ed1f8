package formats

import (
	"encoding/json"
	"errors"
	"iter"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/output"
)

// jsonReader walks JSON text that encoding/json has found valid, and so nested
// at most 10,000 deep. That package's decoder cannot do the walking: it hides
// the escape sequences and the unpaired surrogates, which the options act on.
type jsonReader struct {
	c    *expr.Context
	rest string

	// escape keeps special characters as escape sequences.
	escape bool
	// fallback, if it exists, is the function that replaces a character that XML lacks.
	fallback expr.Item
}

// jsonFault is a fault in JSON text.
type jsonFault struct {
	line  int
	cause string
}

func checkJSON(text string) *jsonFault {
	data := []byte(text)
	if json.Valid(data) {
		return nil
	}
	syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
	return &jsonFault{1 + strings.Count(text[:max(syntax.Offset-1, 0)], "\n"), syntax.Error()}
}

const byteOrderMark = "\uFEFF"

func newJSONReader(c *expr.Context, text string, o options) *jsonReader {
	o.flag("liberal") // it permits a processor to accept more, and this one does not
	r := &jsonReader{
		c: c, rest: strings.TrimPrefix(text, byteOrderMark),
		escape: o.flag("escape"), fallback: o.item("fallback", "function(xs:string) as xs:string"),
	}
	if r.escape && r.fallback.Exists() {
		errcode.Raise("FOJS0005", "the option fallback cannot go with escape")
	}
	if fault := checkJSON(r.rest); fault != nil {
		errcode.Raise("FOJS0001", "line %d of the JSON text: %s", fault.line, fault.cause)
	}
	return r
}

// peek skips white space and separators, and returns the first byte of the next token.
func (r *jsonReader) peek() byte {
	for dom.IsSpace(r.rest[0]) || r.rest[0] == ',' || r.rest[0] == ':' {
		r.rest = r.rest[1:]
	}
	return r.rest[0]
}

// members reads the brackets of an object or an array, and yields before each member.
func (r *jsonReader) members(yield func() bool) {
	r.rest = r.rest[1:]
	for r.peek() != '}' && r.rest[0] != ']' && yield() {
		r.c.Tick()
	}
	r.rest = r.rest[1:]
}

// literal reads a number, true, false or null.
func (r *jsonReader) literal() string {
	end := 0
	for end < len(r.rest) && r.rest[end] > ' ' && r.rest[end] != ',' && r.rest[end] != ']' && r.rest[end] != '}' {
		end++
	}
	literal := r.rest[:end]
	r.rest = r.rest[end:]
	return literal
}

// spelling reads a string, and returns what stands between its quotation marks.
func (r *jsonReader) spelling() string {
	end := 1
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end++
		}
	}
	spelling := r.rest[1:end]
	r.rest = r.rest[end+1:]
	return spelling
}

// skip reads a value and drops it.
func (r *jsonReader) skip() {
	switch r.peek() {
	case '{', '[':
		for range r.members {
			r.skip()
		}
	case '"':
		r.spelling()
	default:
		r.literal()
	}
}

// text reads a string, and returns its value as the options want it.
func (r *jsonReader) text() string {
	spelling := r.spelling()
	if !strings.ContainsFunc(spelling, func(ch rune) bool { return output.NeedsJSONEscape(ch) || !isXMLCharacter(ch) }) {
		return spelling
	}
	r.c.Charge(len(spelling))
	value := make([]byte, 0, len(spelling))
	for ch, written := range unescape(spelling) {
		r.c.Tick()
		switch valid := isXMLCharacter(ch); {
		case r.escape && (!valid || output.NeedsJSONEscape(ch)):
			r.c.Charge(len(`\uFFFF`))
			value = output.AppendJSONEscape(value, ch)
		case valid:
			value = utf8.AppendRune(value, ch)
		case r.fallback.Exists():
			if written[0] != '\\' {
				written = string(output.AppendJSONEscape(nil, ch))
			}
			result := r.c.Call(r.fallback, expr.StringValue(written))
			replacement := result.First().Text()
			r.c.Charge(len(replacement))
			value = append(value, replacement...)
		default:
			value = utf8.AppendRune(value, utf8.RuneError)
		}
	}
	return string(value)
}

func isXMLCharacter(r rune) bool {
	return r >= ' ' && r < 0xD800 || r == '\t' || r == '\n' || r == '\r' || r >= 0xE000 && r != 0xFFFE && r != 0xFFFF
}

// unescape yields each character of a JSON string, which may be an unpaired
// surrogate, and the way that it is written. A faulty escape sequence aborts.
func unescape(spelling string) iter.Seq2[rune, string] {
	return func(yield func(rune, string) bool) {
		for rest := spelling; rest != ""; {
			r, size := utf8.DecodeRuneInString(rest)
			if r == '\\' {
				r, size = escapeSequence(rest)
			}
			if utf16.IsSurrogate(r) && strings.HasPrefix(rest[size:], `\u`) {
				low, more := escapeSequence(rest[size:])
				if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
					r, size = pair, size+more
				}
			}
			if !yield(r, rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

func escapeSequence(s string) (r rune, size int) {
	const short, long = len(`\n`), len(`\uFFFF`)
	if len(s) >= short {
		if i := strings.IndexByte(`"\/bfnrt`, s[1]); i >= 0 {
			return rune("\"\\/\b\f\n\r\t"[i]), short
		}
	}
	if len(s) >= long && s[1] == 'u' {
		if code, err := strconv.ParseUint(s[short:long], 16, 16); err == nil {
			return rune(code), long
		}
	}
	budget.Abort(errcode.New("FOJS0007", "%q starts with an escape sequence that JSON does not have", dom.Excerpt(s)))
	return 0, 0
}

// keyIdentity returns a string that two keys share if they have the same characters, however those are escaped.
func keyIdentity(key string, escaped bool) string {
	if !escaped || !strings.Contains(key, `\`) {
		return key
	}
	var identity []byte
	for r := range unescape(key) {
		if utf16.IsSurrogate(r) {
			identity = append(identity, 0xFF, byte(r>>8), byte(r)) // no text has the byte 0xFF
		} else {
			identity = utf8.AppendRune(identity, r)
		}
	}
	return string(identity)
}
