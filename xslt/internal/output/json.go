package output

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// jsonValue writes a sequence by the json method. Maps and arrays bound their own nesting.
func (s *Serializer) jsonValue(c *expr.Context, v *expr.Value, depth int) {
	c.Tick()
	if v.Len() > 1 {
		errcode.Raise("SERE0023", "JSON has no sequences, and this one has %d items; put them in an array", v.Len())
	}
	switch item := v.First(); {
	case !item.Exists():
		s.put("null")
	case item.IsMap():
		s.jsonObject(c, item.Map(), depth)
	case item.IsArray():
		s.put("[")
		members := item.Array().Members()
		for i := range members {
			s.jsonSeparator(i, depth+1)
			s.jsonValue(c, &members[i], depth+1)
		}
		s.jsonEnd(len(members), depth, "]")
	case item.IsNode():
		mark := c.Mark()
		s.jsonString(String(c, *v, Settings{
			Method: cmp.Or(s.settings.JSONNodeMethod, XML), OmitDeclaration: "yes", Indent: "no",
		}))
		c.Release(mark)
	case item.IsFunction():
		errcode.Raise("SERE0021", "a function cannot be written as JSON")
	case item.Type().IsNumeric():
		s.put(jsonNumber(item.Atomic))
	case item.Type() == xsd.Boolean:
		s.put(item.String())
	default:
		s.jsonString(item.String())
	}
	s.spill()
}

// jsonNumber writes a whole number without an exponent, since many readers take 1.0E6 for a fraction.
func jsonNumber(number xsd.Atomic) string {
	if number.Type().IsDecimal() {
		return number.String()
	}
	f := number.Float64()
	if math.IsNaN(f) || math.IsInf(f, 0) {
		errcode.Raise("SERE0020", "JSON has no number %s", number.String())
	}
	if f == math.Trunc(f) && math.Abs(f) < 1e18 {
		return strconv.FormatFloat(f, 'f', 0, 64)
	}
	return number.String()
}

func (s *Serializer) jsonObject(c *expr.Context, m *expr.Map, depth int) {
	s.put("{")
	var names map[string]bool
	if s.settings.AllowDuplicateNames != "yes" && !hasOnlyTextKeys(m) {
		names = map[string]bool{}
	}
	i := 0
	for key, value := range m.All() {
		name := key.String()
		if names[name] {
			errcode.Raise("SERE0022", "two keys of a map are both written as %q; allow-duplicate-names would permit that", name)
		}
		if names != nil {
			names[name] = true
		}
		s.jsonSeparator(i, depth+1)
		s.jsonString(name)
		if s.put(":"); s.settings.Indent == "yes" {
			s.put(" ")
		}
		s.jsonValue(c, value, depth+1)
		i++
	}
	s.jsonEnd(i, depth, "}")
}

func hasOnlyTextKeys(m *expr.Map) bool {
	for key := range m.All() {
		if !key.Type().IsText() {
			return false
		}
	}
	return true
}

func (s *Serializer) jsonSeparator(index, depth int) {
	if index > 0 {
		s.put(",")
	}
	if s.settings.Indent == "yes" {
		s.put(LineBreak(depth))
	}
}

func (s *Serializer) jsonEnd(members, depth int, bracket string) {
	if members > 0 {
		s.jsonSeparator(0, depth)
	}
	s.put(bracket)
}

// LineBreak returns a line end and the indentation for a depth.
func LineBreak(depth int) string { return indentation[:1+2*min(depth, deepestShown)] }

func (s *Serializer) jsonString(text string) {
	s.put(`"`)
	s.characters(text, jsonEscapes)
	s.put(`"`)
}

var jsonEscapes = func() *escapes {
	pairs := map[byte]string{}
	for r := range rune(utf8.RuneSelf - 1) {
		if NeedsJSONEscape(r) || r == '"' || r == '/' {
			pairs[byte(r)] = string(AppendJSONEscape(nil, r))
		}
	}
	return newEscapes(controlsInJSON, pairs)
}()

// NeedsJSONEscape reports whether r is a backslash or a control character.
func NeedsJSONEscape(r rune) bool { return r < ' ' || r == '\\' || r >= 0x7F && r <= 0x9F }

var shortJSONEscapes = map[rune]byte{'"': '"', '\\': '\\', '/': '/', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

// AppendJSONEscape appends the shortest escape sequence for r, which may be a surrogate.
func AppendJSONEscape(dst []byte, r rune) []byte {
	if letter, found := shortJSONEscapes[r]; found {
		return append(dst, '\\', letter)
	}
	if r > 0xFFFF {
		high, low := utf16.EncodeRune(r)
		return fmt.Appendf(dst, `\u%04X\u%04X`, high, low)
	}
	return fmt.Appendf(dst, `\u%04X`, r)
}
