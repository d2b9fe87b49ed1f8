package linkwire

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
)

// The fields of a frame with a message.
const (
	messageBody = iota + 1 // the body's kind; the body is all that follows
	messageTicket
	messageSubject
	messageDestination
	messageID
	messageTimestamp
	messageMode
	messagePriority // plus one
	messageTimeToLive
	messageDelay
	messageCorrelationID
	messageContentType
	messageReplyTo
	messageKey
	messageGroup
	messageDuplicateID
	messageXHeader // three texts: name, type and value
	messageDeliveryCount
	messageOrigin
	messageDeadReason
	messageVia
)

// Overhead bounds what a frame adds to a message's own texts and body.
const Overhead = 256

const maxIDBytes = 128

func appendHead(dst []byte, r *protocol.Reply) []byte {
	dst = appendTextField(dst, messageTicket, r.AckID)
	dst = appendTextField(dst, messageSubject, r.Subscription)
	dst = appendTextField(dst, messageDestination, r.Destination)
	dst = appendTextField(dst, messageID, r.MessageID)
	dst = appendNumberField(dst, messageTimestamp, r.Timestamp)
	dst = appendNumberField(dst, messageMode, int64(r.DeliveryMode))
	if r.Priority.Set {
		dst = appendNumberField(dst, messagePriority, int64(r.Priority.Value)+1)
	}
	dst = appendNumberField(dst, messageTimeToLive, r.TimeToLive.Milliseconds())
	dst = appendNumberField(dst, messageDelay, r.Delay.Value.Milliseconds())
	dst = appendTextField(dst, messageCorrelationID, r.CorrelationID)
	dst = appendTextField(dst, messageContentType, r.ContentType)
	dst = appendTextField(dst, messageReplyTo, r.ReplyTo)
	dst = appendTextField(dst, messageKey, r.Key)
	dst = appendTextField(dst, messageGroup, r.Group)
	dst = appendTextField(dst, messageDuplicateID, r.DuplicateID)
	for _, x := range r.XHeaders {
		dst = appendText(appendText(appendText(append(dst, messageXHeader), x.Name), x.Type), x.Value)
	}
	dst = appendNumberField(dst, messageDeliveryCount, int64(r.DeliveryCount))
	dst = appendTextField(dst, messageOrigin, r.OriginalDestination)
	dst = appendTextField(dst, messageDeadReason, r.DeadReason)
	dst = appendTextField(dst, messageVia, r.Via)
	return binary.AppendUvarint(append(dst, messageBody), uint64(r.BodyKind))
}

func parseMessage(fields string, limits *protocol.Limits, m *protocol.Request) *protocol.Error {
	r := reader{rest: fields}
	for tag := r.tag(); tag != messageBody && r.err == nil; tag = r.tag() {
		readHeader(&r, tag, m)
		if len(m.XHeaders) > limits.MaxXHeaders {
			return protocol.Errorf(protocol.TooLarge, "the message has too many x-headers; max-x-headers is %d", limits.MaxXHeaders)
		}
	}
	m.BodyKind = protocol.BodyKind(r.number(int64(protocol.BodyBytes)))
	if m.Body = r.rest; r.err != nil {
		return r.err
	}
	if !isID(m.MessageID) || len(m.AckID) > maxIDBytes || !xmlscan.IsText(m.OriginalDestination) || !xmlscan.IsText(m.DeadReason) {
		return protocol.Errorf(protocol.BadHeader, "the message's id, ticket, original-destination or dead-reason is malformed")
	}
	if len(m.OriginalDestination)+len(m.DeadReason)+len(m.Via) > max(limits.MaxHeaderBytes, 8<<10) {
		return protocol.Errorf(protocol.TooLarge, "the message's history is longer than max-header-bytes, %d", limits.MaxHeaderBytes)
	}
	// What a broker added does not count against the limits.
	id, subject := m.MessageID, m.Subscription
	m.Command, m.MessageID, m.Subscription = protocol.Put, "", ""
	err := m.Validate(limits)
	m.MessageID, m.Subscription = id, subject
	return err
}

func readHeader(r *reader, tag byte, m *protocol.Request) {
	switch tag {
	case 0:
		r.fail("has no body")
	case messageTicket:
		m.AckID = r.text()
	case messageSubject:
		m.Subscription = r.text()
	case messageDestination:
		m.Destination = r.text()
	case messageID:
		m.MessageID = r.text()
	case messageTimestamp:
		m.Timestamp = r.number(maxMilliseconds)
	case messageMode:
		m.DeliveryMode = protocol.DeliveryMode(r.number(int64(protocol.NonPersistent)))
	case messagePriority:
		m.Priority = protocol.Some(int(r.number(10)) - 1)
	case messageTimeToLive:
		m.TimeToLive = time.Duration(r.number(maxMilliseconds)) * time.Millisecond
	case messageDelay:
		m.Delay = protocol.Some(time.Duration(r.number(maxMilliseconds)) * time.Millisecond)
	case messageCorrelationID:
		m.CorrelationID = r.text()
	case messageContentType:
		m.ContentType = r.text()
	case messageReplyTo:
		m.ReplyTo = r.text()
	case messageKey:
		m.Key = r.text()
	case messageGroup:
		m.Group = r.text()
	case messageDuplicateID:
		m.DuplicateID = r.text()
	case messageXHeader:
		m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: r.text(), Type: r.text(), Value: r.text()})
	case messageDeliveryCount:
		m.DeliveryCount = int(r.number(math.MaxUint16))
	case messageOrigin:
		m.OriginalDestination = r.text()
	case messageDeadReason:
		m.DeadReason = r.text()
	case messageVia:
		m.Via = r.text()
	default:
		r.unknown(tag)
	}
}

// isID reports whether s is safe in a URL, as every message id and broker name is.
func isID(s string) bool {
	for i := range len(s) {
		if c := s[i]; (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' {
			return false
		}
	}
	return s != "" && len(s) <= maxIDBytes
}
