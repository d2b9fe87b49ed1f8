package client

import (
	"time"

	"github.com/wompmq/womp/protocol"
)

// Message is a body and its headers.
//
// The strings of a received message share memory with the messages that arrived beside
// it. Use [strings.Clone] on a string that is kept for long.
type Message struct {
	// Body is text, or any bytes.
	Body string
	// BodyKind matters only to a sender. With protocol.BodyXML the body must be
	// well-formed, and reaches classic consumers as XML rather than as text. It may be
	// the bytes of a file in another encoding. A document with a DOCTYPE is not checked,
	// and is text to every consumer.
	BodyKind protocol.BodyKind
	// Headers are the application's own, which selectors can test.
	Headers []Header

	// DeliveryMode is the server's default, normally persistent, unless it is set.
	DeliveryMode protocol.DeliveryMode
	// Priority is 0 to 9, highest first, as in new(7). Nil is 4.
	Priority *int
	// TimeToLive is how long the message may wait. Zero is for ever.
	TimeToLive time.Duration
	// Delay is how long the message must wait before it is delivered.
	Delay time.Duration
	// Schedule has the server keep the message, and send a copy at each of its times. The
	// ID in the send's Receipt is then the schedule's. A received message has none.
	Schedule *Schedule
	// Key is a name by which Get can fetch the message.
	Key string
	// Group names messages that are handled in order, by one consumer at a time.
	Group string
	// DuplicateID makes the server drop a second message with the same id, even from
	// another process. The client's own resending does not need it.
	DuplicateID   string
	ContentType   string
	CorrelationID string
	ReplyTo       string

	// The server sets the fields below, and a send ignores them.

	ID          string
	Destination string // the queue or topic that it came from
	Timestamp   time.Time
	// DeliveryCount is 1 the first time, and more when it is redelivered.
	DeliveryCount int
	// OriginalDestination and DeadReason say where a dead letter came from, and why it
	// was dead-lettered.
	OriginalDestination, DeadReason string
	// OriginalTimeToLive is the TimeToLive that a dead letter had. It no longer expires.
	OriginalTimeToLive time.Duration
	// State is set by Browse.
	State protocol.State
}

// Header is a header that the application defines.
type Header = protocol.XHeader

// Header returns the value of the first header with that name, or "".
func (m *Message) Header(name string) string {
	for _, header := range m.Headers {
		if header.Name == name {
			return header.Value
		}
	}
	return ""
}

// toRequest makes r the PUT of m to m.Destination.
func (m *Message) toRequest(r *protocol.Request) {
	*r = protocol.Request{}
	r.Command, r.Destination = protocol.Put, m.Destination
	r.Body, r.BodyKind, r.XHeaders = m.Body, m.BodyKind, m.Headers
	r.DeliveryMode, r.TimeToLive, r.Schedule = m.DeliveryMode, m.TimeToLive, m.Schedule
	r.Key, r.Group, r.DuplicateID = m.Key, m.Group, m.DuplicateID
	r.ContentType, r.CorrelationID, r.ReplyTo = m.ContentType, m.CorrelationID, m.ReplyTo
	if m.Priority != nil {
		r.Priority = protocol.Some(*m.Priority)
	}
	if m.Delay != 0 {
		r.Delay = protocol.Some(m.Delay)
	}
}

// fromWire fills a zero Message with a received one.
func (m *Message) fromWire(w *protocol.Message) {
	m.Body, m.BodyKind, m.Headers = w.Body, w.BodyKind, w.XHeaders
	m.DeliveryMode, m.TimeToLive, m.Delay = w.DeliveryMode, w.TimeToLive, w.Delay.Value
	m.Key, m.Group, m.DuplicateID = w.Key, w.Group, w.DuplicateID
	m.ContentType, m.CorrelationID, m.ReplyTo = w.ContentType, w.CorrelationID, w.ReplyTo
	m.ID, m.Destination, m.Timestamp = w.MessageID, w.Destination, time.UnixMilli(w.Timestamp)
	m.DeliveryCount, m.State = w.DeliveryCount, w.State
	m.OriginalDestination, m.DeadReason, m.OriginalTimeToLive = w.OriginalDestination, w.DeadReason, w.OriginalTimeToLive
	if w.Priority.Set {
		m.Priority = new(w.Priority.Value)
	}
}
