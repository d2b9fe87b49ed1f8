package client

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/antchfx/xmlquery"

	"github.com/wompmq/womp/internal/charset"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
)

// Document parses the body as XML, for queries with package xmlquery. The entities and default
// attributes that a DOCTYPE declares are applied. No file or URL that it names is read.
func (m *Message) Document() (*xmlquery.Node, error) {
	text, err := m.xmlText()
	if err != nil {
		return nil, fmt.Errorf("the body is not XML: %w", err)
	}
	document, err := parseDocument(text)
	if err != nil {
		return nil, fmt.Errorf("the body is not XML: %w", err)
	}
	return document, nil
}

// parseDocument takes text in UTF-8.
func parseDocument(text string) (*xmlquery.Node, error) {
	text = strings.TrimLeft(strings.TrimPrefix(text, "\uFEFF"), " \t\r\n")
	if subset, _ := findDoctype(text); subset != "" {
		expanded, err := applyDoctype(text)
		if err != nil {
			return nil, err
		}
		text = expanded
	}

	// xmlquery accepts much that is not well-formed.
	var scanner xmlscan.Scanner
	scanner.Reset(text, xmlscan.Options{})
	for scanner.Next() != xmlscan.Done {
	}
	if err := scanner.Err(); err != nil {
		return nil, err
	}

	asItIs := func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	return xmlquery.ParseWithOptions(strings.NewReader(text), xmlquery.ParserOptions{
		Decoder: &xmlquery.DecoderOptions{Strict: true, CharsetReader: asItIs},
	})
}

// xmlText returns an XML body in UTF-8. Text is UTF-8 already, whatever it declares. Bytes are read
// by their BOM, or else the content type's charset, or else their declaration.
func (m *Message) xmlText() (string, error) {
	isUTF8 := utf8.ValidString(m.Body) && !strings.ContainsRune(m.Body, 0)
	if isUTF8 && m.BodyKind != protocol.BodyBytes {
		return m.Body, nil
	}
	if name := charset.Of(m.Body, m.ContentType); name != "" {
		return charset.Decode(m.Body, name)
	}
	if isUTF8 {
		return m.Body, nil
	}
	return xmlscan.Decode(m.Body)
}

// prepareXML puts a body of the kind BodyXML in UTF-8. A DOCTYPE cannot stand inside the envelope,
// so a document that has one goes as text.
func (m *Message) prepareXML() error {
	text, err := m.xmlText()
	if err != nil {
		return protocol.Errorf(protocol.BadXML, "in the payload, %v", err)
	}
	m.Body = text
	if _, found := findDoctype(text); found {
		m.Body = withoutDeclaration(text)
		m.BodyKind, m.ContentType = protocol.BodyText, cmp.Or(m.ContentType, "application/xml")
	}
	return nil
}

// withoutDeclaration drops a BOM and an XML declaration, which may name an encoding that the text no longer has.
func withoutDeclaration(document string) string {
	const blanks = " \t\r\n"
	document = strings.TrimLeft(strings.TrimPrefix(document, "\uFEFF"), blanks)
	attributes, declared := strings.CutPrefix(document, "<?xml")
	if _, rest, closed := strings.Cut(attributes, "?>"); declared && closed && strings.IndexAny(attributes, blanks) == 0 {
		return strings.TrimLeft(rest, blanks)
	}
	return document
}
