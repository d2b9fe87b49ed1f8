package output

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// ParameterSpace is the namespace of the element output:serialization-parameters.
const ParameterSpace = "http://www.w3.org/2010/xslt-xquery-serialization"

// IsParameterElement reports whether n is an output:serialization-parameters.
func IsParameterElement(n dom.Node) bool {
	return n.Kind() == dom.Element && n.Name().Space == ParameterSpace && n.Name().Local == "serialization-parameters"
}

// Read sets the parameters that an output:serialization-parameters element holds.
func (o *Settings) Read(element dom.Node) {
	parameterAttributes(element)
	seen := map[[2]string]bool{}
	for _, child := range parameterChildren(element) {
		name := child.Name()
		if seen[[2]string{name.Space, name.Local}] {
			errcode.Raise("SEPM0019", "the serialization parameter %s is given twice", name.Qualified)
		}
		seen[[2]string{name.Space, name.Local}] = true
		switch {
		case name.Space != ParameterSpace && name.Space != "": // it is for another processor
		case name.Space == ParameterSpace && name.Local == "use-character-maps":
			o.readCharacterMap(child)
		case name.Space == ParameterSpace && slices.Contains(Parameters, name.Local):
			resolve := func(qualified string) *dom.Name { return ElementName(qualified, child, "SEPM0017") }
			o.Set(name.Local, parameterAttributes(child, "value")[0], resolve, "SEPM0017")
		default:
			errcode.Raise("SEPM0017", "<%s> is not a serialization parameter in the namespace %s", name.Qualified, ParameterSpace)
		}
	}
}

func (o *Settings) readCharacterMap(element dom.Node) {
	parameterAttributes(element)
	o.CharacterMap = map[rune]string{}
	for _, child := range parameterChildren(element) {
		if name := child.Name(); name.Space != ParameterSpace || name.Local != "character-map" {
			errcode.Raise("SEPM0017", "%s holds <%s>; it takes only character-map", element.Name().Qualified, name.Qualified)
		}
		values := parameterAttributes(child, "character", "map-string")
		r := Character(values[0], "SEPM0017")
		if _, mapped := o.CharacterMap[r]; mapped {
			errcode.Raise("SEPM0018", "the character %q is mapped twice", r)
		}
		o.CharacterMap[r] = values[1]
	}
}

// Character returns the character that a character map replaces. Text of any
// other length aborts with the error code given.
func Character(text, code string) rune {
	r, size := utf8.DecodeRuneInString(text)
	if size == 0 || size != len(text) {
		errcode.Raise(code, "a character map replaces single characters, not %q", dom.Excerpt(text))
	}
	return r
}

// ElementName expands a QName or a Q{uri}name as a tag at the element scope
// would, with the default namespace. It aborts with the error code given.
func ElementName(qualified string, scope dom.Node, code string) *dom.Name {
	if rest, found := strings.CutPrefix(qualified, "Q{"); found {
		if space, local, _ := strings.Cut(rest, "}"); dom.IsNCName(local) {
			return dom.NewName(space, local)
		}
	}
	if !dom.IsQName(qualified) {
		errcode.Raise(code, "%q is not the name of an element", dom.Excerpt(qualified))
	}
	prefix, _ := dom.SplitName(qualified)
	space := scope.Lookup(prefix)
	if space == "" && prefix != "" {
		errcode.Raise(code, "the prefix of %q is not declared", dom.Excerpt(qualified))
	}
	return dom.NewName(space, qualified)
}

func parameterChildren(element dom.Node) (children []dom.Node) {
	for n := element.FirstChild(); n.Exists(); n = n.NextSibling() {
		if n.Kind() == dom.Element {
			children = append(children, n)
		} else if n.Kind() == dom.Text && !dom.IsBlank(n.Value()) {
			errcode.Raise("SEPM0017", "%s cannot hold text", element.Name().Qualified)
		}
	}
	return children
}

// parameterAttributes returns the values of the attributes that an element must have, and refuses any others.
func parameterAttributes(element dom.Node, required ...string) (values []string) {
	for a := element.FirstAttribute(); a.Exists(); a = a.NextAttribute() {
		if name := a.Name(); name.Space == ParameterSpace || name.Space == "" && !slices.Contains(required, name.Local) {
			errcode.Raise("SEPM0017", "%s has no attribute %q", element.Name().Qualified, name.Qualified)
		}
	}
	for _, attribute := range required {
		value, found := element.Attribute("", attribute)
		if !found {
			errcode.Raise("SEPM0017", "%s needs the attribute %q", element.Name().Qualified, attribute)
		}
		values = append(values, value)
	}
	return values
}
