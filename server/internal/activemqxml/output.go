package activemqxml

import (
	"errors"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/config"
)

// node is an element of config.xml.
type node struct {
	name       string
	attributes []string // names and values in turn
	text       string
	children   []node
}

func newNode(name string, attributes ...string) node { return node{name: name, attributes: attributes} }

// A section is some elements of config.xml whose validity does not depend on the other sections.
type section []node

// output is config.xml in the making.
type output struct {
	settings, virtualTopics, routes, links, users section
	queues                                        []node
}

// add appends nodes to the section, unless the server would then refuse the section. The error is the server's.
func (s *section) add(nodes ...node) error {
	longer := slices.Concat(*s, nodes)
	if _, err := config.Parse("", []byte(node{name: "config", children: longer}.String())); err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		_, cause, _ := strings.Cut(first, ": ")
		return errors.New(cause)
	}
	*s = longer
	return nil
}

// set adds an element that holds one value.
func (o *output) set(name, text string) error { return o.settings.add(node{name: name, text: text}) }

// setQueue gives attributes to the <queue> of a name, which it adds if need be.
func (o *output) setQueue(name string, attributes ...string) {
	i := slices.IndexFunc(o.queues, func(n node) bool { return n.attributes[1] == name })
	if i < 0 {
		i, o.queues = len(o.queues), append(o.queues, newNode("queue", "name", name))
	}
	o.queues[i].attributes = append(o.queues[i].attributes, attributes...)
}

func (o *output) document(report string) string {
	queues := section{{name: "queues", children: o.queues}}
	root := node{name: "config", children: slices.Concat(o.settings, queues, o.virtualTopics, o.routes, o.links, o.users)}
	return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!--\nConverted from ActiveMQ's configuration.\n\n" + commentText(report) + "-->\n" + root.String()
}

// commentText parts every two hyphens with a backslash, because XML allows no "--" within a comment.
func commentText(text string) string {
	for strings.Contains(text, "--") {
		text = strings.ReplaceAll(text, "--", `-\-`)
	}
	return text
}

func (n node) String() string { return string(n.appendTo(nil, "")) }

func (n node) appendTo(xml []byte, indent string) []byte {
	xml = append(xml, indent+"<"+n.name...)
	for pair := range slices.Chunk(n.attributes, 2) {
		xml = append(xml, " "+pair[0]+`="`...)
		xml = append(appendAttributeValue(xml, pair[1]), '"')
	}
	switch {
	case len(n.children) > 0:
		xml = append(xml, ">\n"...)
		for _, child := range n.children {
			xml = child.appendTo(xml, indent+"  ")
		}
		return append(xml, indent+"</"+n.name+">\n"...)
	case n.text != "":
		xml, _ = xmlscan.EscapeText(append(xml, '>'), n.text)
		return append(xml, "</"+n.name+">\n"...)
	}
	return append(xml, "/>\n"...)
}

// appendAttributeValue leaves ">" as it is, which XML allows, so that wildcards stay readable.
func appendAttributeValue(xml []byte, value string) []byte {
	escaped, _ := xmlscan.EscapeAttr(nil, value)
	return append(xml, strings.ReplaceAll(string(escaped), "&gt;", ">")...)
}
