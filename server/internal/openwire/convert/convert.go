// Package convert turns OpenWire's messages and destinations into WOMP's, and back, as spec/jms.md describes.
//
// A message that goes to WOMP and back arrives as it was sent, but without its compression.
package convert

import (
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/internal/openwire"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// ToWOMP fills m, which is empty, from a message that arrives at the time now, in milliseconds since 1970.
// The strings of m may share the memory of sent. The caller still has to validate the request that holds m.
func ToWOMP(sent *openwire.Message, m *protocol.Message, now int64, limits *protocol.Limits) *protocol.Error {
	if sent.Advisory != nil {
		return protocol.Errorf(protocol.BadFrame, "the message is an advisory, which only a broker sends")
	}
	m.Destination, m.ReplyTo = DestinationToWOMP(sent.Destination), DestinationToWOMP(sent.ReplyTo)
	m.Group, m.CorrelationID = sent.Group, correlationIDToWOMP(sent.CorrelationID)
	m.DeliveryMode = protocol.NonPersistent
	if sent.Persistent {
		m.DeliveryMode = protocol.Persistent
	}
	if sent.Priority != protocol.DefaultPriority {
		m.Priority = protocol.Some(min(max(int(sent.Priority), 0), 9))
	}
	if sent.Expiration > 0 {
		stompwire.ExpireIn(m, sent.Expiration-now)
	}
	if err := propertiesToWOMP(sent.Properties, m, limits); err != nil {
		return err
	}
	m.XHeaders = appendHeaders(m.XHeaders, sent, m)
	return bodyToWOMP(sent, m, limits)
}

// FromWOMP returns the OpenWire form of a message that a broker has delivered or listed.
func FromWOMP(m *protocol.Message, limits *protocol.Limits) (*openwire.Message, error) {
	return withBody(m, bodyFromWOMP(m, limits), limits)
}

// withBody is FromWOMP for a message whose body has been converted.
func withBody(m *protocol.Message, b body, limits *protocol.Limits) (*openwire.Message, error) {
	out := &openwire.Message{
		Kind:                b.kind,
		Content:             b.content,
		Destination:         DestinationFromWOMP(m.Destination, limits),
		OriginalDestination: DestinationFromWOMP(m.OriginalDestination, limits),
		ReplyTo:             DestinationFromWOMP(m.ReplyTo, limits),
		Group:               m.Group,
		CorrelationID:       correlationIDFromWOMP(m.CorrelationID),
		Persistent:          m.DeliveryMode != protocol.NonPersistent,
		Priority:            int8(m.Priority.Or(protocol.DefaultPriority)),
		Timestamp:           m.Timestamp,
		Redeliveries:        int32(max(m.DeliveryCount-1, 0)),
		BrokerIn:            m.Timestamp,
	}
	if m.TimeToLive > 0 {
		out.Expiration = m.Timestamp + m.TimeToLive.Milliseconds()
	}
	var properties openwire.Map
	for _, x := range m.XHeaders {
		if isHeader := restoreHeader(out, x, m); !isHeader {
			properties = appendProperty(properties, x)
		}
	}
	if out.ID == nil {
		out.ID = DeriveID(m.MessageID)
	}
	out.Producer = out.ID.Producer

	var contentType string
	if b.keepsContentType {
		contentType = m.ContentType
	}
	if out.Kind == openwire.BlobMessage {
		out.BlobURL, out.Content = out.Content, ""
	}
	properties = appendWOMPProperties(properties, m, contentType)
	if len(properties) == 0 {
		return out, nil
	}
	var err error
	out.Properties, err = openwire.EncodeMap(properties)
	return out, err
}

// bytesPrefix begins a correlation id that is given as hexadecimal digits.
const bytesPrefix = "bytes:"

// correlationIDToWOMP returns the header correlation-id. ActiveMQ's client sends the
// bytes of a correlation id as a string, which may hold characters that XML cannot carry.
func correlationIDToWOMP(id string) string {
	if !xmlscan.IsText(id) {
		return bytesPrefix + hex.EncodeToString([]byte(id))
	}
	return strings.Trim(id, xmlSpace)
}

func correlationIDFromWOMP(id string) string {
	digits, isBytes := strings.CutPrefix(id, bytesPrefix)
	if !isBytes {
		return id
	}
	decoded, err := hex.DecodeString(digits)
	if err != nil || !utf8.Valid(decoded) || correlationIDToWOMP(string(decoded)) != id {
		return id
	}
	return string(decoded)
}
