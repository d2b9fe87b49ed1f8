package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/antchfx/xmlquery"
	"github.com/wompmq/womp/internal/spelling"
	"github.com/wompmq/womp/protocol"
)

// schema says what one element may hold, and where each value goes. Its names are in lower case, and match in any
// letter case.
type schema struct {
	text       setter
	attributes map[string]setter
	required   []string
	children   map[string]child
	// finish runs once the element is read without a mistake.
	finish func(line int) error
}

// child is a kind of element within another.
type child struct {
	open    func() schema // called anew for each such element
	repeats bool
	early   bool // read before its siblings, whose values depend on it
}

// setter parses a trimmed value and stores it. The text of its error is appended to `NAME is "VALUE"; `.
type setter func(text string) error

func into[T any](field *T, parse func(string) (T, error)) setter {
	return func(text string) error {
		value, err := parse(text)
		if err == nil {
			*field = value
		}
		return err
	}
}

func intoOptional[T any](field *protocol.Optional[T], parse func(string) (T, error)) setter {
	return func(text string) error {
		field.Set = true
		return into(&field.Value, parse)(text)
	}
}

func appendTo[T any](list *[]T, parse func(string) ([]T, error)) setter {
	return func(text string) error {
		values, err := parse(text)
		*list = append(*list, values...)
		return err
	}
}

// leaf is an element that holds one value.
func leaf(text setter) child {
	return child{open: func() schema { return schema{text: text} }}
}

// ConversionAdvice says what to do with ActiveMQ's configuration.
const ConversionAdvice = "convert it with: womp config from-activemq FILE > config.xml"

func (r *reader) readRoot(root *xmlquery.Node) {
	if strings.EqualFold(root.Data, "beans") || strings.EqualFold(root.Data, "broker") {
		r.fail(r.locations[root].line, "the root element is <%s>, as in ActiveMQ's activemq.xml; %s", root.Data, ConversionAdvice)
		return
	}
	if !strings.EqualFold(root.Data, "config") {
		r.fail(r.locations[root].line, "the root element is <%s>; it must be <config>", root.Data)
		return
	}
	r.read(root, r.configSchema())
}

func (r *reader) read(element *xmlquery.Node, s schema) {
	at, earlier := r.locations[element], len(r.problems)
	r.readAttributes(element, s)
	r.readChildren(element, s)
	switch text := ownText(element); {
	case s.text != nil:
		if err := s.text(text); err != nil {
			r.fail(max(at.line, at.text), "<%s> is %.60q; %w", element.Data, text, err)
		}
	case text != "":
		r.fail(at.text, "<%s> takes no text, but holds %.60q", element.Data, text)
	}
	if s.finish != nil && len(r.problems) == earlier {
		if err := s.finish(at.line); err != nil {
			r.fail(at.line, "%w", err)
		}
	}
}

func (r *reader) readAttributes(element *xmlquery.Node, s schema) {
	at, seen := r.locations[element], map[string]bool{}
	for i, attribute := range element.Attr {
		name, line := strings.ToLower(attribute.Name.Local), at.attributes[i]
		set, known := s.attributes[name]
		switch {
		case attribute.Name.Space == "xmlns", name == "xmlns", attribute.Name.Space != "" && !known:
			continue // the attribute belongs to XML or another namespace, such as xsi:schemaLocation
		case !known:
			r.fail(line, "<%s> has no attribute %q%s", element.Data, attribute.Name.Local, hint(name, s.attributes))
		case seen[name]:
			r.fail(line, "<%s> has %s twice", element.Data, name)
		default:
			text := strings.TrimSpace(attribute.Value)
			shown := fmt.Sprintf("is %.60q", text)
			if name == "hash" || strings.Contains(text, "@") && strings.Contains(text, "://") {
				shown = "is wrong" // it may hold a password, written there by mistake
			}
			if err := set(text); err != nil {
				r.fail(line, "%s of <%s> %s; %w", name, element.Data, shown, err)
			}
		}
		seen[name] = true
	}
	for _, name := range s.required {
		if !seen[name] {
			r.fail(at.line, "<%s> needs the attribute %s", element.Data, name)
		}
	}
}

func (r *reader) readChildren(element *xmlquery.Node, s schema) {
	firstLines := map[string]int{}
	for _, early := range []bool{true, false} {
		for _, node := range childElements(element) {
			name, line := strings.ToLower(node.Data), r.locations[node].line
			switch c, known := s.children[name]; {
			case c.early != early:
			case !known:
				r.fail(line, "<%s> has no element <%s>%s", element.Data, node.Data, childHint(name, s))
			case firstLines[name] != 0 && !c.repeats:
				r.fail(line, "<%s> is already given on line %d", node.Data, firstLines[name])
			default:
				firstLines[name] = line
				r.read(node, c.open())
			}
		}
	}
}

// childHint is hint for an element. It also recognises a known name in the wrong place.
func childHint(name string, s schema) string {
	if s.attributes[name] != nil {
		return " (it is an attribute)"
	}
	for _, parent := range slices.Sorted(maps.Keys(s.children)) {
		if _, ok := s.children[parent].open().children[name]; ok {
			return fmt.Sprintf(" (it belongs in <%s>)", parent)
		}
	}
	return hint(name, s.children)
}

// hint names the nearest known name, or all of them if none is near.
func hint[T any](name string, known map[string]T) string {
	names := slices.Sorted(maps.Keys(known))
	nearest := spelling.Nearest(name, names, spelling.InsertionsAndDeletions, 2+len(name)/6)
	switch {
	case nearest != "":
		return fmt.Sprintf(" (did you mean %q?)", nearest)
	case len(names) > 0:
		return "; it takes " + strings.Join(names, ", ")
	default:
		return ""
	}
}
