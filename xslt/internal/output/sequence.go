package output

import (
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// String serializes a sequence to a string, which it charges to c.
func String(c *expr.Context, v expr.Value, settings Settings) string {
	var (
		s    Serializer
		text strings.Builder
	)
	settings.Charset.nominal = true
	func() {
		defer func() { c.Keep(-s.kept) }() // also when xsl:try goes on after an error
		s.Reset(&text, &settings, false, &c.Budget)
		s.Items(c, v)
		s.Close()
	}()
	c.Charge(text.Len())
	return text.String()
}

// Items writes a sequence as the whole result.
func (s *Serializer) Items(c *expr.Context, v expr.Value) {
	switch s.method {
	case JSON:
		s.jsonValue(c, &v, 0)
		if s.settings.Indent == "yes" && !s.embedded && !s.charset.nominal {
			s.put("\n")
		}
	case Adaptive:
		s.adaptiveResult(c, &v)
	default:
		s.document(c, c.Flatten(v))
	}
}

// document writes the document that sequence normalization makes of v.
func (s *Serializer) document(c *expr.Context, v expr.Value) {
	var w Writer
	w.Reset(s, s.budget)
	var previous expr.Item
	for item := range v.All() {
		c.Tick()
		if separator := s.settings.ItemSeparator; separator != nil && previous.Exists() {
			w.Text(*separator, false)
		} else if previous.Exists() && previous.IsAtomic() && item.IsAtomic() {
			w.Text(" ", false)
		}
		switch {
		case item.IsAtomic():
			w.Text(item.String(), false)
		case !item.IsNode():
			errcode.Raise("SENR0001", "the result holds %s, which only the output methods json and adaptive can write", item.Describe())
		case item.Node().Kind()&(dom.Attribute|dom.Namespace) != 0:
			errcode.Raise("SENR0001", "the result holds the attribute or namespace node %q outside any element", item.Node().Name().Qualified)
		default:
			w.Copy(item.Node())
		}
		previous = item
	}
}
