package output

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
)

const (
	xhtmlSpace  = "http://www.w3.org/1999/xhtml"
	svgSpace    = "http://www.w3.org/2000/svg"
	mathMLSpace = "http://www.w3.org/1998/Math/MathML"
)

// knownToHTML5 reports whether an HTML5 parser knows the elements of a namespace by their local names alone.
func knownToHTML5(space string) bool {
	return space == xhtmlSpace || space == svgSpace || space == mathMLSpace
}

// normalizePrefixes takes the prefix off an XHTML, SVG or MathML element, and
// returns the declarations that the start tag then needs. It adds those to s.scope.
func (s *Serializer) normalizePrefixes(name *dom.Name, declared []dom.Binding, attrs []dom.Attr) (*dom.Name, []dom.Binding) {
	if knownToHTML5(name.Space) && name.Prefix != "" {
		name = name.WithPrefix("")
	}
	outer := len(s.scope)
	s.declare(dom.Binding{Prefix: name.Prefix, URI: name.Space})
	for _, b := range declared {
		if !knownToHTML5(b.URI) && b.Prefix != name.Prefix {
			s.declare(b)
		}
	}
	for _, a := range attrs {
		if a.Name.Prefix != "" && a.Name.Prefix != "xml" {
			s.declare(dom.Binding{Prefix: a.Name.Prefix, URI: a.Name.Space})
		}
	}
	return name, s.scope[outer:]
}

// declare adds a binding to s.scope, unless the binding is in force already.
func (s *Serializer) declare(wanted dom.Binding) {
	s.budget.Tick()
	uri := ""
	for _, b := range slices.Backward(s.scope) {
		if b.Prefix == wanted.Prefix {
			uri = b.URI
			break
		}
	}
	if uri != wanted.URI {
		s.scope = append(s.scope, wanted)
	}
}
