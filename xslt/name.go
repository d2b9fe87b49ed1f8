package xslt

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

const xslSpace = "http://www.w3.org/1999/XSL/Transform"

// reservedSpaces are the namespaces in which an XSLT 3.0 stylesheet may not declare a name.
var reservedSpaces = []string{
	xslSpace, expr.FunctionSpace, expr.FunctionSpace + "/math", expr.FunctionSpace + "/map", expr.FunctionSpace + "/array",
	dom.XMLSpace, dom.XMLNSSpace, xsd.Space, xsd.Space + "-instance", errcode.Space,
}

// name is an expanded name, as a map's key.
type name struct{ space, local string }

func nameOf(n *dom.Name) name { return name{n.Space, n.Local} }

// parseName reads a name as String writes it.
func parseName(text string) name {
	if space, local, found := strings.Cut(text, "}"); found && strings.HasPrefix(space, "{") {
		return name{space[1:], local}
	}
	return name{local: text}
}

func (n name) String() string {
	if n.space == "" {
		return n.local
	}
	return "{" + n.space + "}" + n.local
}

func suggest[T any](n name, known map[name]T) string {
	var locals []string
	for each := range known {
		if each.space == n.space {
			locals = append(locals, each.local)
		}
	}
	return expr.Suggest(n.local, locals)
}

// name returns an attribute that is a qualified name.
func (s *site) name(attribute string) name {
	return s.resolve(attribute, dom.Trim(s.attribute(attribute)))
}

// declaredName returns the name that a declaration or a variable gives itself.
func (s *site) declaredName() name {
	n := s.name("name")
	if n != initialTemplate || !s.is("template") {
		s.refuseReserved(n)
	}
	return n
}

func (s *site) refuseReserved(n name) {
	if s.modern() && slices.Contains(reservedSpaces, n.space) {
		s.failCode("XTSE0080", "the name %q is in the namespace %s, which is reserved", n.local, n.space)
	}
}

func (s *site) resolve(attribute, qualified string) (n name) {
	s.try(attribute, func() { n = nameOf(expr.Resolve(qualified, s)) })
	return n
}

// Namespace implements expr.Scope.
func (s *site) Namespace(prefix string) string { return s.node.Lookup(prefix) }

// expand expands a name that is computed while the stylesheet runs. A name
// without a prefix is in defaultSpace. If the name is faulty, it aborts with code.
func (s *site) expand(qualified, defaultSpace, code string) (n *dom.Name) {
	qualified = dom.Trim(qualified)
	if err := budget.Catch(func() { n = expr.Resolve(qualified, s) }); err != nil {
		budget.Abort(s.sheet.errorf(code, "%s", describe(err)))
	}
	if defaultSpace != "" && dom.IsNCName(qualified) {
		return dom.NewName(defaultSpace, qualified)
	}
	return n
}

// elementName expands a name as a tag would, with the default namespace. It aborts.
func (s *site) elementName(qualified string) *dom.Name {
	return s.expand(qualified, s.node.Lookup(""), "XTDE0830")
}

// describe returns the text of an error without its code.
func describe(err error) string {
	if coded := errcode.Of(err); coded != nil {
		return coded.Description
	}
	return err.Error()
}
