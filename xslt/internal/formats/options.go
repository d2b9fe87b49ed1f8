// Package formats has the XPath functions that read and write JSON and XML
// text: parse-json, json-doc, json-to-xml, xml-to-json, parse-xml,
// parse-xml-fragment and serialize. Importing it adds them to the library.
package formats

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// options is the map of options that a function was given. The zero value has no entries.
type options struct {
	c       *expr.Context
	entries *expr.Map
}

// optionsOf returns the options in a call's second argument.
func optionsOf(a expr.Args) options { return options{a.Context, a.Item(1).Map()} }

// get returns an option converted to a type. It is empty if the option is absent.
func (o options) get(name, sequenceType string) expr.Value {
	if o.entries == nil {
		return expr.Empty
	}
	value := o.entries.Get(xsd.NewString(name))
	if value == nil {
		return expr.Empty
	}
	required := expr.MustType(sequenceType)
	return required.Convert(o.c, *value, expr.Role{Code: "XPTY0004", What: "the option " + name})
}

func (o options) item(name, itemType string) expr.Item {
	value := o.get(name, itemType)
	return value.First()
}

// flag returns a boolean option, which is false by default.
func (o options) flag(name string) bool {
	item := o.item(name, "xs:boolean")
	return item.Exists() && item.Bool()
}

// choice returns an option that is one of a few words, the first by default.
func (o options) choice(name string, words ...string) string {
	item := o.item(name, "xs:string")
	if !item.Exists() {
		return words[0]
	}
	if !slices.Contains(words, item.Text()) {
		errcode.Raise("FOJS0005", "the option %s is %q; it must be one of %s", name, item.Text(), strings.Join(words, ", "))
	}
	return item.Text()
}
