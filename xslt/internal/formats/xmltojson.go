package formats

import (
	"math"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/output"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// maxJSONDepth bounds the recursion of jsonWriter. It is the depth that JSON is read to.
const maxJSONDepth = 10_000

func init() {
	expr.Define("fn:xml-to-json($input as node()?, $options as map(*) := map{}) as xs:string?", xmlToJSON)
}

func xmlToJSON(a expr.Args) expr.Value {
	if a.IsEmpty(0) {
		return expr.Empty
	}
	w := jsonWriter{c: a.Context, indent: optionsOf(a).flag("indent")}
	top := a.Node(0)
	if top.Kind() == dom.Root {
		elements := childElements(top)
		if len(elements) != 1 {
			errcode.Raise("FOJS0006", "xml-to-json takes a document with one element, and this has %d", len(elements))
		}
		top = elements[0]
	}
	w.value(top, 0)
	return expr.StringValue(string(w.text))
}

// jsonWriter writes the JSON that XML represents.
type jsonWriter struct {
	c       *expr.Context
	indent  bool
	text    []byte
	charged int
}

func (w *jsonWriter) put(text string) { w.text = append(w.text, text...) }

// charge counts the text that was written since the last call.
func (w *jsonWriter) charge() {
	w.c.Tick()
	w.c.Charge(len(w.text) - w.charged)
	w.charged = len(w.text)
}

func (w *jsonWriter) value(n dom.Node, depth int) {
	if depth > maxJSONDepth {
		budget.Exceed("the input of xml-to-json is nested more than %d deep", maxJSONDepth)
	}
	name := n.Name()
	if n.Kind() != dom.Element || name.Space != expr.FunctionSpace {
		errcode.Raise("FOJS0006", "xml-to-json takes elements in the namespace %s, and %q is not one", expr.FunctionSpace, name.Qualified)
	}
	w.checkAttributes(n, depth)
	switch name.Local {
	case "map":
		w.container(n, depth, "{", "}")
	case "array":
		w.container(n, depth, "[", "]")
	case "string":
		w.quote(w.content(n), w.marked(n, "escaped"))
	case "number":
		number := w.cast(n, w.content(n), xsd.Double)
		if f := number.Float64(); math.IsNaN(f) || math.IsInf(f, 0) {
			errcode.Raise("FOJS0006", "JSON has no number %s", number.String())
		}
		w.put(number.String())
	case "boolean":
		w.put(w.cast(n, w.content(n), xsd.Boolean).String())
	case "null":
		if !dom.IsBlank(w.content(n)) {
			errcode.Raise("FOJS0006", "<%s> must be empty", name.Qualified)
		}
		w.put("null")
	default:
		errcode.Raise("FOJS0006", "<%s> does not represent JSON; map, array, string, number, boolean and null do", name.Qualified)
	}
	w.charge()
}

func (w *jsonWriter) checkAttributes(n dom.Node, depth int) {
	for a := n.FirstAttribute(); a.Exists(); a = a.NextAttribute() {
		name := a.Name()
		switch {
		case name.Space != "" && name.Space != expr.FunctionSpace:
		case name.Same(escapedName):
			w.cast(n, a.Value(), xsd.Boolean)
		case (name.Same(keyName) || name.Same(escapedKeyName)) && (depth == 0 || n.Parent().Name().Same(mapName)):
		default:
			errcode.Raise("FOJS0006", "<%s> cannot have the attribute %q here", n.Name().Qualified, name.Qualified)
		}
	}
}

func (w *jsonWriter) container(n dom.Node, depth int, opening, closing string) {
	w.put(opening)
	keys := map[string]bool{}
	members := childElements(n)
	for i, member := range members {
		if i > 0 {
			w.put(",")
		}
		w.breakLine(depth + 1)
		if opening == "{" {
			w.key(member, keys)
		}
		w.value(member, depth+1)
	}
	if len(members) > 0 {
		w.breakLine(depth)
	}
	w.put(closing)
}

func (w *jsonWriter) breakLine(depth int) {
	if w.indent {
		w.put(output.LineBreak(depth))
	}
}

// key writes the key of a map's member, and adds it to those seen.
func (w *jsonWriter) key(member dom.Node, seen map[string]bool) {
	key, found := member.Attribute("", "key")
	if !found {
		errcode.Raise("FOJS0006", "<%s> is in a map, so it needs the attribute key", member.Name().Qualified)
	}
	escaped := w.marked(member, "escaped-key")
	identity := keyIdentity(key, escaped)
	if seen[identity] {
		errcode.Raise("FOJS0006", "a map has the key %q twice", dom.Excerpt(key))
	}
	seen[identity] = true
	w.quote(key, escaped)
	if w.put(":"); w.indent {
		w.put(" ")
	}
}

// quote writes a string. If it is escaped already, its escape sequences are checked and kept.
func (w *jsonWriter) quote(text string, escaped bool) {
	const uncharged = 32 << 10
	w.put(`"`)
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\\' && escaped:
			_, size = escapeSequence(text)
			w.put(text[:size])
		case r == '"' || r == '/' || output.NeedsJSONEscape(r):
			w.text = output.AppendJSONEscape(w.text, r)
		default:
			w.put(text[:size])
		}
		text = text[size:]
		if len(w.text)-w.charged > uncharged {
			w.charge()
		}
	}
	w.put(`"`)
}

func (w *jsonWriter) marked(n dom.Node, attribute string) bool {
	value, found := n.Attribute("", attribute)
	return found && w.cast(n, value, xsd.Boolean).Bool()
}

func (w *jsonWriter) cast(n dom.Node, text string, to xsd.Type) xsd.Atomic {
	value, valid := xsd.TryCast(&w.c.Budget, xsd.NewString(text), to)
	if !valid {
		errcode.Raise("FOJS0006", "<%s> has %q where an %s must be", n.Name().Qualified, dom.Excerpt(text), to)
	}
	return value
}

// content returns the text of an element that may hold no other.
func (w *jsonWriter) content(n dom.Node) string {
	for child := n.FirstChild(); child.Exists(); child = child.NextSibling() {
		if child.Kind() == dom.Element {
			errcode.Raise("FOJS0006", "<%s> cannot hold the element <%s>", n.Name().Qualified, child.Name().Qualified)
		}
	}
	return w.c.StringOf(n)
}

// childElements returns the elements in a node that may hold no text but white space.
func childElements(n dom.Node) (elements []dom.Node) {
	for child := n.FirstChild(); child.Exists(); child = child.NextSibling() {
		if child.Kind() == dom.Element {
			elements = append(elements, child)
		} else if child.Kind() == dom.Text && !dom.IsBlank(child.Value()) {
			errcode.Raise("FOJS0006", "the text %q stands outside any string, number or boolean", dom.Excerpt(dom.Trim(child.Value())))
		}
	}
	return elements
}
