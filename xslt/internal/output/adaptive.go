package output

import (
	"math"
	"strconv"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

var (
	adaptiveStringEscapes = func() *escapes {
		e := newEscapes(controlsAsTheyAre, map[byte]string{'"': `""`})
		e.place = "a string"
		return e
	}()

	usualPrefixes = map[string]string{
		"http://www.w3.org/2005/xpath-functions":       "fn",
		"http://www.w3.org/2005/xpath-functions/math":  "math",
		"http://www.w3.org/2005/xpath-functions/map":   "map",
		"http://www.w3.org/2005/xpath-functions/array": "array",
		xsd.Space: "xs",
	}
)

// adaptiveResult writes a sequence by the adaptive method, whose form is close to XPath's syntax.
func (s *Serializer) adaptiveResult(c *expr.Context, v *expr.Value) {
	separator := "\n"
	if s.settings.ItemSeparator != nil {
		separator = *s.settings.ItemSeparator
	}
	s.adaptiveItems(c, v, separator)
}

func (s *Serializer) adaptiveItems(c *expr.Context, v *expr.Value, separator string) {
	for i := range v.Len() {
		if i > 0 {
			s.verbatim(separator, "the item separator")
		}
		s.adaptiveItem(c, v.At(i))
		s.spill()
	}
}

func (s *Serializer) adaptiveMember(c *expr.Context, v *expr.Value) {
	if v.Len() == 1 {
		s.adaptiveItem(c, v.First())
	} else {
		s.put("(")
		s.adaptiveItems(c, v, ",")
		s.put(")")
	}
	s.spill()
}

func (s *Serializer) adaptiveItem(c *expr.Context, item expr.Item) {
	c.Tick()
	switch {
	case item.IsAtomic():
		s.adaptiveAtomic(item.Atomic)
	case item.IsNode():
		s.adaptiveNode(c, item.Node())
	case item.IsMap():
		s.put("map{")
		separator := ""
		for key, value := range item.Map().All() {
			s.put(separator)
			s.adaptiveAtomic(key)
			s.put(":")
			s.adaptiveMember(c, value)
			separator = ","
		}
		s.put("}")
	case item.IsArray():
		s.put("[")
		members := item.Array().Members()
		for i := range members {
			if i > 0 {
				s.put(",")
			}
			s.adaptiveMember(c, &members[i])
		}
		s.put("]")
	default:
		s.verbatim(functionName(item.FunctionName())+"#"+strconv.Itoa(item.Arity()), "a name")
	}
}

func functionName(name *dom.Name) string {
	switch {
	case name == nil:
		return "(anonymous-function)"
	case usualPrefixes[name.Space] != "":
		return usualPrefixes[name.Space] + ":" + name.Local
	}
	return "Q{" + name.Space + "}" + name.Local
}

func (s *Serializer) adaptiveNode(c *expr.Context, n dom.Node) {
	switch n.Kind() {
	case dom.Attribute:
		s.adaptiveAttribute(n.Name().Qualified, n.Value())
	case dom.Namespace:
		s.adaptiveAttribute(strings.TrimSuffix("xmlns:"+n.Name().Local, ":"), n.Value())
	default:
		settings := *s.settings
		settings.Method, settings.Charset = XML, s.charset
		if n.Kind()&(dom.Root|dom.Element) == 0 || s.embedded {
			settings.OmitDeclaration, settings.Standalone, settings.DoctypeSystem = "yes", "", ""
		}
		mark := c.Mark()
		s.escape(String(c, expr.ItemValue(expr.NodeItem(n)), settings), noEscapes)
		c.Release(mark)
	}
}

func (s *Serializer) adaptiveAttribute(name, value string) {
	s.verbatim(name+`="`, "a name")
	s.characters(value, xmlAttrEscapes)
	s.put(`"`)
}

func (s *Serializer) adaptiveAtomic(a xsd.Atomic) {
	switch t := a.Type(); {
	case t.IsText():
		s.put(`"`)
		s.characters(a.Text(), adaptiveStringEscapes)
		s.put(`"`)
	case t == xsd.Boolean:
		s.put(a.String() + "()")
	case t.IsDecimal():
		s.put(a.String())
	case t == xsd.Double:
		s.put(doubleLiteral(a))
	case t == xsd.QName:
		s.verbatim("Q{"+a.Name().Space+"}"+a.Name().Local, "a name")
	default:
		s.put(t.Primitive().String() + `("` + a.String() + `")`)
	}
}

func doubleLiteral(a xsd.Atomic) string {
	f := a.Float64()
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return a.String()
	}
	mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	power, _ := strconv.Atoi(exponent)
	return mantissa + "e" + strconv.Itoa(power)
}
