package activemqxml

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol/xmlscan"
)

const maxNesting = 100

// position is a line of a file. A line of 0 stands for the whole file.
type position struct {
	file string
	line int
}

func (p position) String() string {
	if p.line == 0 {
		return p.file
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

// element is an XML element. Names have no namespace prefix, and are compared in any letter case.
type element struct {
	name       string
	at         position
	attributes []*attribute
	children   []*element
	text       string
	read       bool
	omission   string // why the element was read and yet not carried over
}

type attribute struct {
	name, value string
	at          position
	unresolved  error // why a placeholder in the value could not be replaced
	read        bool
	omission    string // why the attribute was read and yet not carried over
}

// parseDocument returns the root element of a file.
func parseDocument(path string, data []byte) (*element, error) {
	source, err := xmlscan.Decode(xmlscan.DeclarationFirst(string(data)))
	if err != nil {
		return nil, fmt.Errorf("%s:1: %w", path, err)
	}
	var scanner xmlscan.Scanner
	scanner.Reset(xmlscan.DeclarationFirst(source), xmlscan.Options{MaxDepth: maxNesting})
	document := &element{}
	open := []*element{document}
	for kind := scanner.Next(); kind != xmlscan.Done; kind = scanner.Next() {
		current := open[len(open)-1]
		switch kind {
		case xmlscan.StartTag:
			open = append(open, startElement(&scanner, path))
		case xmlscan.EndTag:
			open = open[:len(open)-1]
			open[len(open)-1].adopt(current)
		case xmlscan.Text, xmlscan.CDATA:
			current.text += scanner.Value()
		}
	}
	if malformed, ok := errors.AsType[*xmlscan.Error](scanner.Err()); ok {
		return nil, fmt.Errorf("%s:%d: %s", path, malformed.Line, malformed.Text)
	}
	if len(document.children) != 1 {
		return nil, fmt.Errorf("%s has no <broker> element, so it is not an activemq.xml", path)
	}
	return document.children[0], nil
}

func startElement(scanner *xmlscan.Scanner, path string) *element {
	_, local, prefixed := strings.Cut(scanner.Name, ":")
	if !prefixed {
		local = scanner.Name
	}
	e := &element{name: local, at: position{path, scanner.Line(scanner.Start)}}
	for i, line := range scanner.AttrLines() {
		a := scanner.Attrs[i]
		if _, declares := xmlscan.DeclaredPrefix(a.Name); !declares && !strings.HasSuffix(strings.ToLower(a.Name), ":schemalocation") {
			e.attributes = append(e.attributes, &attribute{name: a.Name, value: a.Value(), at: position{path, line}})
		}
	}
	return e
}

func (e *element) is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(e.name, name) })
}

// find returns the descendants at a path of names, and marks every element on the way as read.
func (e *element) find(path ...string) []*element {
	if len(path) == 0 {
		e.read = true
		return []*element{e}
	}
	var found []*element
	for _, child := range e.children {
		if child.is(path[0]) {
			child.read = true
			found = append(found, child.find(path[1:]...)...)
		}
	}
	return found
}

// within returns the children of the descendants at a path. The children are not marked as read.
func (e *element) within(path ...string) (children []*element) {
	for _, parent := range e.find(path...) {
		children = append(children, parent.children...)
	}
	return children
}

// walk visits an element and all of its descendants.
func (e *element) walk(visit func(*element)) {
	visit(e)
	for _, child := range e.children {
		child.walk(visit)
	}
}

func (e *element) attribute(name string) *attribute {
	i := slices.IndexFunc(e.attributes, func(a *attribute) bool { return strings.EqualFold(a.name, name) })
	if i < 0 {
		return nil
	}
	return e.attributes[i]
}

func (e *element) has(name string) bool { return e.attribute(name) != nil }

// sets reports whether a property is given in either of Spring's forms: as an attribute or as a child element.
func (e *element) sets(name string) bool {
	return e.has(name) || slices.ContainsFunc(e.children, func(child *element) bool { return child.is(name) })
}

// exactValue marks an attribute as read, and returns its value. The value is "" if the attribute is absent, and also
// if it has an unresolved placeholder, which is then listed.
func (e *element) exactValue(name string) string {
	a := e.attribute(name)
	if a == nil {
		return ""
	}
	a.read = true
	if a.unresolved != nil {
		a.omission = a.unresolved.Error()
		return ""
	}
	return a.value
}

// value is exactValue without the white space around the value.
func (e *element) value(name string) string { return strings.TrimSpace(e.exactValue(name)) }

// valueOr is value with a default for an absent attribute. An unresolved attribute is still "".
func (e *element) valueOr(name, fallback string) string {
	if !e.has(name) {
		return fallback
	}
	return e.value(name)
}

// flag reads a boolean as Spring spells it.
func (e *element) flag(name string, fallback bool) bool {
	switch strings.ToLower(e.value(name)) {
	case "true", "on", "yes", "1":
		return true
	case "false", "off", "no", "0":
		return false
	}
	e.omitAttribute(name, "it must be true or false")
	return fallback
}

// acceptIf marks an attribute as read if it asks for what WOMP does anyway.
func (e *element) acceptIf(name, value string) {
	if a := e.attribute(name); a != nil && strings.EqualFold(strings.TrimSpace(a.value), value) {
		a.read = true
	}
}

// omit lists an element as not carried over.
func (e *element) omit(format string, args ...any) { e.omission = fmt.Sprintf(format, args...) }

// omitAttribute lists an attribute as not carried over, if it is present. The first reason stands.
func (e *element) omitAttribute(name, format string, args ...any) {
	if a := e.attribute(name); a != nil && a.omission == "" {
		a.omission = fmt.Sprintf(format, args...)
	}
}
