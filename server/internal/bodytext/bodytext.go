// Package bodytext keeps a message's body and the charset of its content type in agreement.
//
// A body of text is held in UTF-8, whatever its content type says, because an envelope carries characters.
// The charset applies to a body of bytes.
package bodytext

import (
	"fmt"

	"github.com/wompmq/womp/internal/charset"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
)

// Decode returns a message's body, decoded by the charset of its content type. Without a charset, the body is
// returned as it is, for a parser to read by its BOM or its declaration.
func Decode(m *protocol.Message) (string, error) {
	if m.BodyKind != protocol.BodyBytes {
		return m.Body, nil
	}
	text, err := charset.Decode(m.Body, charset.Of(m.Body, m.ContentType))
	if err != nil {
		return "", fmt.Errorf("the body cannot be read in the charset of its content-type: %w", err)
	}
	return text, nil
}

// MarkEncoded is for a protocol that brings bodies as bytes. It keeps a body in another charset
// from passing for text just because the same bytes are valid UTF-8.
func MarkEncoded(m *protocol.Message) {
	if m.BodyKind != protocol.BodyBytes && charset.DiffersFromUTF8(m.Body, m.ContentType) {
		m.BodyKind = protocol.BodyBytes
	}
}

// ContentType is for a protocol that delivers bodies as bytes. It returns the message's content type, with
// UTF-8 as the charset if the body is text that the original charset would have the consumer misread.
func ContentType(m *protocol.Message) string {
	if m.BodyKind != protocol.BodyBytes && charset.DiffersFromUTF8(m.Body, m.ContentType) && xmlscan.IsText(m.Body) {
		return charset.AsUTF8(m.ContentType)
	}
	return m.ContentType
}
