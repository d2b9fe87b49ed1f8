package convert

import (
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/internal/bodytext"
	"github.com/wompmq/womp/server/internal/openwire"
)

const (
	typeNoBody   = "application/vnd.womp.no-body"
	typeNullText = "application/vnd.womp.null-text"
	typeMap      = "application/vnd.womp.map+xml"
	typeStream   = "application/vnd.womp.stream+xml"
	typeObject   = "application/x-java-serialized-object"
	typeBlob     = "application/vnd.womp.blob-url"

	utf8Parameter = "charset=utf-8"
)

// unconvertedTypes are the content types of bodies that stay as OpenWire encodes them. Java's strings may
// hold half of a surrogate pair, which UTF-8 cannot, and a map or a stream may be too large as XML.
var unconvertedTypes = map[openwire.MessageKind]string{
	openwire.PlainMessage:  "application/vnd.womp.openwire-message",
	openwire.TextMessage:   "application/vnd.womp.openwire-text",
	openwire.MapMessage:    "application/vnd.womp.openwire-map",
	openwire.StreamMessage: "application/vnd.womp.openwire-stream",
}

// bodyToWOMP gives m its body, and the content type that the body needs.
func bodyToWOMP(sent *openwire.Message, m *protocol.Message, limits *protocol.Limits) *protocol.Error {
	body, err := sent.Body(limits.MaxFrameBytes)
	if errors.Is(err, openwire.ErrBodyTooLarge) {
		return protocol.Errorf(protocol.TooLarge, "without its compression, the body is longer than max-frame, which is %d bytes", limits.MaxFrameBytes)
	} else if err != nil {
		return protocol.Errorf(protocol.BadFrame, "%v", err)
	}
	if err := setBody(m, sent, body, limits); err != nil {
		m.Body, m.BodyKind, m.ContentType = body, protocol.BodyBytes, unconvertedTypes[sent.Kind]
	}
	return nil
}

// setBody returns an error for a body that has no form but OpenWire's own.
func setBody(m *protocol.Message, sent *openwire.Message, body string, limits *protocol.Limits) error {
	switch sent.Kind {
	case openwire.TextMessage:
		return setText(m, body)
	case openwire.MapMessage:
		entries, err := openwire.DecodeMap(body, maxBodyValues(limits))
		if err != nil {
			return err
		}
		return setXML(m, formatMap(entries), typeMap, limits)
	case openwire.StreamMessage:
		values, err := openwire.DecodeStream(body, maxBodyValues(limits))
		if err != nil {
			return err
		}
		return setXML(m, formatStream(values), typeStream, limits)
	case openwire.BytesMessage:
		m.Body, m.BodyKind = body, protocol.BodyBytes
	case openwire.ObjectMessage:
		m.Body, m.BodyKind, m.ContentType = body, protocol.BodyBytes, typeObject
	case openwire.BlobMessage:
		m.Body, m.ContentType = sent.BlobURL, typeBlob
	case openwire.PlainMessage:
		if body != "" {
			return errors.New("a message of no kind has a body")
		}
		m.ContentType = typeNoBody
	}
	return nil
}

// maxBodyValues is how many values the XML of a map or a stream can have within one frame.
func maxBodyValues(limits *protocol.Limits) int { return limits.MaxFrameBytes / minValueBytes }

func setText(m *protocol.Message, body string) error {
	text, null, err := openwire.DecodeText(body)
	m.Body = text
	switch {
	case err != nil:
		return err
	case null:
		m.ContentType = typeNullText
	case !xmlscan.IsText(text):
		m.BodyKind, m.ContentType = protocol.BodyBytes, cmp.Or(m.ContentType, "text/plain")
		if !saysUTF8(m.ContentType) {
			m.ContentType += "; " + utf8Parameter
		}
	}
	return nil
}

func setXML(m *protocol.Message, xml, contentType string, limits *protocol.Limits) error {
	if len(xml) > limits.MaxFrameBytes {
		return errors.New("the body is too large as XML")
	}
	m.Body, m.BodyKind, m.ContentType = xml, protocol.BodyXML, contentType
	return nil
}

// A body is the OpenWire form of a message's body.
type body struct {
	kind             openwire.MessageKind
	content          string // for a blob, its URL
	keepsContentType bool   // the kind does not say what the content type is, so a property must
}

// bodyFromWOMP makes a text or bytes of a body that does not fit its content type.
func bodyFromWOMP(m *protocol.Message, limits *protocol.Limits) body {
	if m.ContentType != "" {
		if kind, content, fits := typedBody(m, limits); fits {
			return body{kind: kind, content: content}
		}
	}
	if isText(m) {
		return body{kind: openwire.TextMessage, content: openwire.EncodeText(m.Body), keepsContentType: true}
	}
	return body{kind: openwire.BytesMessage, content: m.Body, keepsContentType: true}
}

func isText(m *protocol.Message) bool {
	if m.BodyKind != protocol.BodyBytes {
		return utf8.ValidString(m.Body)
	}
	return saysUTF8(m.ContentType) && !xmlscan.IsText(m.Body) && utf8.ValidString(m.Body)
}

func saysUTF8(contentType string) bool {
	return strings.Contains(strings.ToLower(contentType), utf8Parameter)
}

func typedBody(m *protocol.Message, limits *protocol.Limits) (kind openwire.MessageKind, content string, fits bool) {
	mediaType, _, _ := strings.Cut(m.ContentType, ";")
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))
	switch mediaType {
	case typeNoBody:
		return openwire.PlainMessage, "", m.Body == ""
	case typeNullText:
		return openwire.TextMessage, "", m.Body == ""
	case typeObject:
		return openwire.ObjectMessage, m.Body, true
	case typeBlob:
		return openwire.BlobMessage, m.Body, utf8.ValidString(m.Body)
	case typeMap:
		content, err := encodeXML(m, limits, parseMap, openwire.EncodeMap)
		return openwire.MapMessage, content, err == nil
	case typeStream:
		content, err := encodeXML(m, limits, parseStream, openwire.EncodeStream)
		return openwire.StreamMessage, content, err == nil
	}
	for kind, unconverted := range unconvertedTypes {
		if mediaType == unconverted {
			return kind, m.Body, true
		}
	}
	return 0, "", false
}

// encodeXML returns the OpenWire content of a body that is a <map> or a <stream>.
func encodeXML[T any](m *protocol.Message, limits *protocol.Limits, parse func(string, int) (T, error), encode func(T) (string, error)) (string, error) {
	xml, err := bodytext.Decode(m)
	if err != nil {
		return "", err
	}
	values, err := parse(xml, maxBodyValues(limits))
	if err != nil {
		return "", err
	}
	return encode(values)
}
