package formats

import (
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// The vocabulary in which XML represents JSON.
var (
	mapName     = dom.NewName(expr.FunctionSpace, "map")
	arrayName   = dom.NewName(expr.FunctionSpace, "array")
	stringName  = dom.NewName(expr.FunctionSpace, "string")
	numberName  = dom.NewName(expr.FunctionSpace, "number")
	booleanName = dom.NewName(expr.FunctionSpace, "boolean")
	nullName    = dom.NewName(expr.FunctionSpace, "null")

	keyName        = dom.NewName("", "key")
	escapedName    = dom.NewName("", "escaped")
	escapedKeyName = dom.NewName("", "escaped-key")
)

func init() {
	expr.Define("fn:json-to-xml($json as xs:string?, $options as map(*) := map{}) as document-node()?", jsonToXML)
}

func jsonToXML(a expr.Args) expr.Value {
	if a.IsEmpty(0) {
		return expr.Empty
	}
	o := optionsOf(a)
	if o.flag("validate") {
		errcode.Raise("FOJS0004", "the option validate needs a schema-aware processor")
	}
	t := treeBuilder{duplicates: o.choice("duplicates", retain, useFirst, reject)}
	t.jsonReader = newJSONReader(a.Context, a.String(0), o)
	t.tree.Reset()
	t.element([]dom.Binding{{URI: expr.FunctionSpace}}, nil)
	return documentValue(a, t.tree.Document())
}

// treeBuilder builds the XML representation of the JSON that it reads.
type treeBuilder struct {
	*jsonReader
	tree       dom.Builder
	duplicates string
	charged    int
}

func (t *treeBuilder) element(declared []dom.Binding, attrs []dom.Attr) {
	switch t.peek() {
	case '{':
		t.tree.Start(mapName, declared, attrs)
		t.entries()
	case '[':
		t.tree.Start(arrayName, declared, attrs)
		for range t.members {
			t.element(nil, nil)
		}
	case '"':
		text := t.text()
		t.tree.Start(stringName, declared, t.markEscaped(attrs, escapedName, text))
		t.tree.Text(text, false)
	case 'n':
		t.literal()
		t.tree.Start(nullName, declared, attrs)
	case 't', 'f':
		t.tree.Start(booleanName, declared, attrs)
		t.tree.Text(t.literal(), false)
	default:
		t.tree.Start(numberName, declared, attrs)
		t.tree.Text(t.literal(), false)
	}
	t.tree.End()
	t.c.Charge(t.tree.Bytes() - t.charged)
	t.charged = t.tree.Bytes()
}

func (t *treeBuilder) entries() {
	seen := map[string]bool{}
	for range t.members {
		key := t.text()
		switch {
		case !seen[key]:
			t.element(nil, t.markEscaped([]dom.Attr{{Name: keyName, Value: key}}, escapedKeyName, key))
		case t.duplicates == reject:
			rejectDuplicate(key)
		default:
			t.skip()
		}
		if t.duplicates != retain {
			seen[key] = true
		}
	}
}

// markEscaped adds the attribute that says that text holds escape sequences, if it does.
func (t *treeBuilder) markEscaped(attrs []dom.Attr, marker *dom.Name, text string) []dom.Attr {
	if t.escape && strings.Contains(text, `\`) {
		return append(attrs, dom.Attr{Name: marker, Value: "true"})
	}
	return attrs
}
