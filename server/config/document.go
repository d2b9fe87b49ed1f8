package config

import (
	"encoding/xml"
	"errors"
	"strings"

	"github.com/antchfx/xmlquery"
	"github.com/wompmq/womp/protocol/xmlscan"
)

const maxNesting = 100

// location holds the line numbers of an element, of each of its attributes, and of its first text.
type location struct {
	line       int
	attributes []int
	text       int
}

type locations map[*xmlquery.Node]*location

// parseDocument returns the root element, or nil after a mistake.
//
// xmlquery builds the tree. It accepts a second root and a repeated attribute, and miscounts lines, so xmlscan
// first checks the text and finds the line numbers.
func (r *reader) parseDocument(data []byte) *xmlquery.Node {
	source, err := xmlscan.Decode(xmlscan.DeclarationFirst(string(data)))
	if err != nil {
		r.fail(1, "%w", err)
		return nil
	}
	rootText, found, err := scan(xmlscan.DeclarationFirst(source))
	if malformed, ok := errors.AsType[*xmlscan.Error](err); ok {
		r.fail(malformed.Line, "%s", malformed.Text)
		return nil
	}
	document, err := xmlquery.Parse(strings.NewReader(rootText))
	if err != nil {
		line := found[0].line
		if malformed, ok := errors.AsType[*xml.SyntaxError](err); ok {
			line, err = line+malformed.Line-1, errors.New(malformed.Msg)
		}
		r.fail(line, "%w", err)
		return nil
	}

	r.locations = locations{}
	var locate func(parent *xmlquery.Node)
	locate = func(parent *xmlquery.Node) {
		for _, node := range childElements(parent) {
			r.locations[node] = found[len(r.locations)]
			locate(node)
		}
	}
	locate(document)
	return childElements(document)[0]
}

// scan returns the root element's text, and every element's location in document order.
func scan(source string) (rootText string, found []*location, err error) {
	var s xmlscan.Scanner
	s.Reset(source, xmlscan.Options{MaxDepth: maxNesting})
	var open []*location
	var start, end int
	for kind := s.Next(); kind != xmlscan.Done; kind = s.Next() {
		switch kind {
		case xmlscan.StartTag:
			if len(found) == 0 {
				start = s.Start
			}
			p := &location{line: s.Line(s.Start), attributes: s.AttrLines()}
			found, open = append(found, p), append(open, p)
		case xmlscan.EndTag:
			open, end = open[:len(open)-1], s.End
		case xmlscan.Text, xmlscan.CDATA:
			if text := strings.TrimSpace(s.Raw); text != "" && open[len(open)-1].text == 0 {
				open[len(open)-1].text = s.Line(s.Start + strings.Index(s.Raw, text))
			}
		}
	}
	if err := s.Err(); err != nil {
		return "", nil, err
	}
	return source[start:end], found, nil
}

func childElements(parent *xmlquery.Node) []*xmlquery.Node {
	var elements []*xmlquery.Node
	for node := parent.FirstChild; node != nil; node = node.NextSibling {
		if node.Type == xmlquery.ElementNode {
			elements = append(elements, node)
		}
	}
	return elements
}

// ownText returns an element's text without its children's, trimmed.
func ownText(element *xmlquery.Node) string {
	var text strings.Builder
	for node := element.FirstChild; node != nil; node = node.NextSibling {
		if node.Type == xmlquery.TextNode || node.Type == xmlquery.CharDataNode {
			text.WriteString(node.Data)
		}
	}
	return strings.TrimSpace(text.String())
}
