package openwire

import (
	"compress/zlib"
	"fmt"
	"io"
	"strings"
)

// Body returns a message's content without its compression, or an error if that has more than maxBytes.
//
// DecodeText, DecodeMap and DecodeStream read the body of a TextMessage, a MapMessage and a StreamMessage. The body of a
// BytesMessage is its bytes, and that of an ObjectMessage is Java's serialised form. A null text or object has no body.
func (m *Message) Body(maxBytes int) (string, error) {
	body := m.Content
	if m.Compressed && body != "" {
		if m.Kind == BytesMessage {
			body = body[min(len(body), 4):] // the length of the plain bytes comes first
		}
		var err error
		body, err = inflate(body, maxBytes+1)
		if err != nil {
			return "", fmt.Errorf("a message's compressed body cannot be read: %w", err)
		}
	}
	if len(body) > maxBytes {
		return "", fmt.Errorf("a message's body has more than %d bytes", maxBytes)
	}
	return body, nil
}

// inflate stops after maxBytes.
func inflate(compressed string, maxBytes int) (string, error) {
	reader, err := zlib.NewReader(strings.NewReader(compressed))
	if err != nil {
		return "", err
	}
	var plain strings.Builder
	_, err = io.Copy(&plain, io.LimitReader(reader, int64(maxBytes)))
	return plain.String(), err
}

// DecodeText reads the body of a TextMessage, and reports whether the text is null.
func DecodeText(body string) (text string, null bool, err error) {
	if body == "" || body == "\xFF\xFF\xFF\xFF" {
		return "", true, nil
	}
	r := valueReader{coder: coder{reading: true, in: body}}
	text = r.readText(4)
	return text, false, r.finish("text")
}

// EncodeText returns the body of a TextMessage whose text is not null.
func EncodeText(text string) string {
	var c coder
	c.javaText(&text, 4)
	return string(c.out)
}
