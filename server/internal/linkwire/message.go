package linkwire

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/internal/record"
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
	messagePriority // stored plus one, so that zero differs from absent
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

	messageOriginalTimeToLive = record.SkippableNumber + 2
)

// Overhead bounds what a frame adds to a message's own texts and body.
const Overhead = 256

const maxIDBytes = 128

func appendHead(dst []byte, r *protocol.Reply) []byte {
	dst = record.AppendTextField(dst, messageTicket, r.AckID)
	dst = record.AppendTextField(dst, messageSubject, r.Subscription)
	dst = record.AppendTextField(dst, messageDestination, r.Destination)
	dst = record.AppendTextField(dst, messageID, r.MessageID)
	dst = record.AppendNumberField(dst, messageTimestamp, r.Timestamp)
	dst = record.AppendNumberField(dst, messageMode, int64(r.DeliveryMode))
	if r.Priority.Set {
		dst = record.AppendNumberField(dst, messagePriority, int64(r.Priority.Value)+1)
	}
	dst = record.AppendNumberField(dst, messageTimeToLive, r.TimeToLive.Milliseconds())
	dst = record.AppendNumberField(dst, messageDelay, r.Delay.Value.Milliseconds())
	dst = record.AppendTextField(dst, messageCorrelationID, r.CorrelationID)
	dst = record.AppendTextField(dst, messageContentType, r.ContentType)
	dst = record.AppendTextField(dst, messageReplyTo, r.ReplyTo)
	dst = record.AppendTextField(dst, messageKey, r.Key)
	dst = record.AppendTextField(dst, messageGroup, r.Group)
	dst = record.AppendTextField(dst, messageDuplicateID, r.DuplicateID)
	for _, x := range r.XHeaders {
		dst = record.AppendText(record.AppendText(record.AppendText(append(dst, messageXHeader), x.Name), x.Type), x.Value)
	}
	dst = record.AppendNumberField(dst, messageDeliveryCount, int64(r.DeliveryCount))
	dst = record.AppendTextField(dst, messageOrigin, r.OriginalDestination)
	dst = record.AppendTextField(dst, messageDeadReason, r.DeadReason)
	dst = record.AppendTextField(dst, messageVia, r.Via)
	dst = record.AppendNumberField(dst, messageOriginalTimeToLive, r.OriginalTimeToLive.Milliseconds())
	dst = append(dst, r.Extensions...)
	return binary.AppendUvarint(append(dst, messageBody), uint64(r.BodyKind))
}

func parseMessage(fields string, limits *protocol.Limits, m *protocol.Request) *protocol.Error {
	r := record.NewReader(fields)
	for r.More() && r.Rest()[0] != messageBody {
		readHeader(&r, r.Tag(), m)
		if len(m.XHeaders) > limits.MaxXHeaders {
			return protocol.Errorf(protocol.TooLarge, "the message has too many x-headers; max-x-headers is %d", limits.MaxXHeaders)
		}
	}
	if !r.More() {
		r.Fail(errors.New("it has no body"))
		return badFrame(r.Err())
	}
	r.Tag()
	m.BodyKind = protocol.BodyKind(r.NumberUpTo(uint64(protocol.BodyBytes)))
	m.Body, m.Extensions = r.Rest(), r.Skipped()
	if r.Err() != nil {
		return badFrame(r.Err())
	}
	if !isID(m.MessageID) || len(m.AckID) > maxIDBytes || !xmlscan.IsText(m.OriginalDestination) || !xmlscan.IsText(m.DeadReason) {
		return protocol.Errorf(protocol.BadHeader, "the message's id, ticket, original-destination or dead-reason is malformed")
	}
	if len(m.OriginalDestination)+len(m.DeadReason)+len(m.Via)+len(m.Extensions) > max(limits.MaxHeaderBytes, 8<<10) {
		return protocol.Errorf(protocol.TooLarge, "the message's history is longer than max-header-bytes, %d", limits.MaxHeaderBytes)
	}
	// What a broker added does not count against the limits.
	id, subject := m.MessageID, m.Subscription
	m.Command, m.MessageID, m.Subscription = protocol.Put, "", ""
	err := m.Validate(limits)
	m.MessageID, m.Subscription = id, subject
	return err
}

func readHeader(r *record.Reader[string], tag byte, m *protocol.Request) {
	switch tag {
	case messageTicket:
		m.AckID = r.Text()
	case messageSubject:
		m.Subscription = r.Text()
	case messageDestination:
		m.Destination = r.Text()
	case messageID:
		m.MessageID = r.Text()
	case messageTimestamp:
		m.Timestamp = int64(r.NumberUpTo(maxMilliseconds))
	case messageMode:
		m.DeliveryMode = protocol.DeliveryMode(r.NumberUpTo(uint64(protocol.NonPersistent)))
	case messagePriority:
		m.Priority = protocol.Some(int(r.NumberUpTo(10)) - 1)
	case messageTimeToLive:
		m.TimeToLive = time.Duration(r.NumberUpTo(maxMilliseconds)) * time.Millisecond
	case messageDelay:
		m.Delay = protocol.Some(time.Duration(r.NumberUpTo(maxMilliseconds)) * time.Millisecond)
	case messageCorrelationID:
		m.CorrelationID = r.Text()
	case messageContentType:
		m.ContentType = r.Text()
	case messageReplyTo:
		m.ReplyTo = r.Text()
	case messageKey:
		m.Key = r.Text()
	case messageGroup:
		m.Group = r.Text()
	case messageDuplicateID:
		m.DuplicateID = r.Text()
	case messageXHeader:
		m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: r.Text(), Type: r.Text(), Value: r.Text()})
	case messageDeliveryCount:
		m.DeliveryCount = int(r.NumberUpTo(math.MaxUint16))
	case messageOrigin:
		m.OriginalDestination = r.Text()
	case messageDeadReason:
		m.DeadReason = r.Text()
	case messageOriginalTimeToLive:
		m.OriginalTimeToLive = time.Duration(r.NumberUpTo(maxMilliseconds)) * time.Millisecond
	case messageVia:
		m.Via = r.Text()
	default:
		r.Skip(tag)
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
