package openwire

import (
	"compress/zlib"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

// ErrBodyTooLarge is the cause of the error for a body that is over the caller's limit.
var ErrBodyTooLarge = errors.New("a message's body is too large")

// Body returns a message's content without its compression, or an error if that has more than maxBytes.
//
// DecodeText, DecodeMap and DecodeStream read the body of a TextMessage, a MapMessage and a StreamMessage. The body of a
// BytesMessage is its bytes, and that of an ObjectMessage is Java's serialised form. A null text or object has no body.
func (m *Message) Body(maxBytes int) (string, error) {
	body := m.Content
	if m.Compressed && body != "" {
		var err error
		if m.Kind == BytesMessage {
			body, err = inflateBytes(body, maxBytes+1)
		} else {
			body, err = inflate(body, maxBytes+1)
		}
		if err != nil {
			return "", fmt.Errorf("a message's compressed body cannot be read: %w", err)
		}
	}
	if len(body) > maxBytes {
		return "", fmt.Errorf("%w: it has more than %d bytes", ErrBodyTooLarge, maxBytes)
	}
	return body, nil
}

// inflateBytes reads the content of a compressed BytesMessage, which starts with the length of the body. Only that
// length says where the body ends, because ActiveMQ's client also compresses the unused end of its buffer.
func inflateBytes(content string, maxBytes int) (string, error) {
	if len(content) < 4 {
		return "", io.ErrUnexpectedEOF
	}
	declared := binary.BigEndian.Uint32([]byte(content[:4]))
	length := int(min(int64(declared), int64(maxBytes)))
	padded, err := inflate(content[4:], maxBytes)
	if err != nil {
		return "", err
	}
	if len(padded) < length {
		return "", fmt.Errorf("it declares %d bytes, but holds %d", declared, len(padded))
	}
	return strings.Clone(padded[:length]), nil // the copy lets the padding be freed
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
	encoded := toModifiedUTF8(text)
	var length [4]byte
	binary.BigEndian.PutUint32(length[:], uint32(len(encoded)))
	return string(length[:]) + encoded
}
