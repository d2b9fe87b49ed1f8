package record

import (
	"cmp"
	"encoding/binary"
	"errors"
	"strings"
	"time"

	"github.com/wompmq/womp/internal/largecopy"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store"
)

// A message's content is what its producer sent, headers and body, in one
// immutable string. It is made once, stored as it is, and shared by every queue
// and outbox that holds the message.
//
// A skippable field has the same tag here and in a link's frame. The skippable fields
// that this version does not know are the message's Extensions, and stay with it.
const (
	contentBody          = 1 // the body's kind; the body is all that follows
	contentMode          = 2
	contentPriority      = 3 // plus one
	contentTimeToLive    = 4 // as the producer gave it; the entry says whether the message still expires
	contentDelay         = 5
	contentCorrelationID = 6
	contentType          = 7
	contentReplyTo       = 8
	contentKey           = 9
	contentGroup         = 10
	contentDuplicateID   = 11
	contentXHeader       = 12 // three texts: name, type and value
	contentMessageID     = 13 // present if another broker gave the id
	contentVia           = 14 // the brokers that the message has left, separated by commas
)

// EncodeContent returns the content of a message.
func EncodeContent(m *protocol.Message) string {
	var room [256]byte
	head := AppendNumberField(room[:0], contentMode, uint64(m.DeliveryMode))
	if m.Priority.Set {
		head = AppendNumberField(head, contentPriority, uint64(m.Priority.Value)+1)
	}
	head = AppendNumberField(head, contentTimeToLive, uint64(cmp.Or(m.TimeToLive, m.OriginalTimeToLive).Milliseconds()))
	head = AppendNumberField(head, contentDelay, uint64(m.Delay.Value.Milliseconds()))
	head = AppendTextField(head, contentCorrelationID, m.CorrelationID)
	head = AppendTextField(head, contentType, m.ContentType)
	head = AppendTextField(head, contentReplyTo, m.ReplyTo)
	head = AppendTextField(head, contentKey, m.Key)
	head = AppendTextField(head, contentGroup, m.Group)
	head = AppendTextField(head, contentDuplicateID, m.DuplicateID)
	head = AppendTextField(head, contentMessageID, m.MessageID)
	head = AppendTextField(head, contentVia, m.Via)
	for _, x := range m.XHeaders {
		head = AppendText(AppendText(AppendText(append(head, contentXHeader), x.Name), x.Type), x.Value)
	}
	head = append(head, m.Extensions...)
	head = binary.AppendUvarint(append(head, contentBody), uint64(m.BodyKind))

	var content strings.Builder
	content.Grow(len(head) + len(m.Body))
	content.Write(head)
	largecopy.Write(&content, m.Body)
	return content.String()
}

// DecodeContent overwrites m with substrings of content. It reuses m.XHeaders.
func DecodeContent(content string, m *protocol.Message) error {
	xHeaders := m.XHeaders[:0]
	*m = protocol.Message{}
	m.XHeaders = xHeaders
	f := NewReader(content)
	for f.More() {
		switch tag := f.Tag(); tag {
		case contentBody:
			m.BodyKind = protocol.BodyKind(f.NumberUpTo(uint64(protocol.BodyBytes)))
			m.Body, m.Extensions = f.Rest(), f.Skipped()
			return f.Err()
		case contentMode:
			m.DeliveryMode = protocol.DeliveryMode(f.NumberUpTo(uint64(protocol.NonPersistent)))
		case contentPriority:
			m.Priority = protocol.Some(int(f.NumberUpTo(maxPriority+1)) - 1)
		case contentTimeToLive:
			m.TimeToLive = time.Duration(f.Number()) * time.Millisecond
		case contentDelay:
			m.Delay = protocol.Some(time.Duration(f.Number()) * time.Millisecond)
		case contentCorrelationID:
			m.CorrelationID = f.Text()
		case contentType:
			m.ContentType = f.Text()
		case contentReplyTo:
			m.ReplyTo = f.Text()
		case contentKey:
			m.Key = f.Text()
		case contentGroup:
			m.Group = f.Text()
		case contentDuplicateID:
			m.DuplicateID = f.Text()
		case contentMessageID:
			m.MessageID = f.Text()
		case contentVia:
			m.Via = f.Text()
		case contentXHeader:
			m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: f.Text(), Type: f.Text(), Value: f.Text()})
		default:
			f.Skip(tag)
		}
	}
	f.Fail(errors.New("it has no body"))
	return f.Err()
}

// EditContent returns a changed copy of a content that is known to decode.
func EditContent(content string, edit func(*protocol.Message)) string {
	var m protocol.Message
	if err := DecodeContent(content, &m); err != nil {
		panic(err)
	}
	edit(&m)
	return EncodeContent(&m)
}

// WithoutExtensions drops the skippable fields that this version does not know.
func WithoutExtensions(content string) string {
	var m protocol.Message
	if DecodeContent(content, &m) != nil || m.Extensions == "" {
		return content
	}
	m.Extensions = ""
	return EncodeContent(&m)
}

// ContentPrice is the most that storing a content with its meta costs, without the price of its entries.
func ContentPrice(contentBytes int, key, group string) int64 {
	return store.PutPrice(5*numberFieldBytes+2*textFieldBytes+len(key)+len(group), contentBytes)
}
