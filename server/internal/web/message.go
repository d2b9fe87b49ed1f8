package web

import (
	"encoding/base64"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol"
)

// Message is a message as JSON, under the wire's names.
type Message struct {
	MessageID           string         `json:"message-id"`
	Destination         string         `json:"destination"`
	State               protocol.State `json:"state,omitempty"`
	Timestamp           int64          `json:"timestamp"`
	DeliveryMode        string         `json:"delivery-mode,omitempty"`
	DeliveryCount       int            `json:"delivery-count"`
	Priority            int            `json:"priority"`
	TimeToLive          int64          `json:"time-to-live,omitempty"`
	Delay               int64          `json:"delay,omitempty"`
	ContentType         string         `json:"content-type,omitempty"`
	CorrelationID       string         `json:"correlation-id,omitempty"`
	ReplyTo             string         `json:"reply-to,omitempty"`
	Key                 string         `json:"key,omitempty"`
	Group               string         `json:"group,omitempty"`
	DuplicateID         string         `json:"duplicate-id,omitempty"`
	OriginalDestination string         `json:"original-destination,omitempty"`
	DeadReason          string         `json:"dead-reason,omitempty"`
	OriginalTimeToLive  int64          `json:"original-time-to-live,omitempty"`
	XHeaders            []XHeader      `json:"x-headers,omitempty"`
	Size                int            `json:"size"`
	Encoding            string         `json:"encoding,omitempty"`
	Body                string         `json:"body"`
	Truncated           bool           `json:"truncated,omitempty"`
}

// XHeader is an x-header as JSON.
type XHeader struct {
	ID    string `json:"id"`
	Type  string `json:"type,omitempty"`
	Value string `json:"value"`
}

// Describe returns a message as JSON, with at most maxBodyBytes of its body.
func Describe(m *protocol.Message, maxBodyBytes int) Message {
	d := Message{
		MessageID:           m.MessageID,
		Destination:         m.Destination,
		State:               m.State,
		Timestamp:           m.Timestamp,
		DeliveryCount:       m.DeliveryCount,
		Priority:            m.Priority.Or(protocol.DefaultPriority),
		TimeToLive:          m.TimeToLive.Milliseconds(),
		Delay:               m.Delay.Value.Milliseconds(),
		ContentType:         m.ContentType,
		CorrelationID:       m.CorrelationID,
		ReplyTo:             m.ReplyTo,
		Key:                 m.Key,
		Group:               m.Group,
		DuplicateID:         m.DuplicateID,
		OriginalDestination: m.OriginalDestination,
		DeadReason:          m.DeadReason,
		OriginalTimeToLive:  m.OriginalTimeToLive.Milliseconds(),
		Size:                len(m.Body),
		Body:                m.Body[:min(len(m.Body), maxBodyBytes)],
		Truncated:           len(m.Body) > maxBodyBytes,
	}
	if m.DeliveryMode != 0 {
		d.DeliveryMode = m.DeliveryMode.String()
	}
	for _, x := range m.XHeaders {
		d.XHeaders = append(d.XHeaders, XHeader{x.Name, x.Type, x.Value})
	}
	if !IsText(m) {
		d.Encoding, d.Body = "base64", base64.StdEncoding.EncodeToString([]byte(d.Body))
		return d
	}
	for d.Truncated && !utf8.RuneStart(m.Body[len(d.Body)]) {
		d.Body = d.Body[:len(d.Body)-1]
	}
	return d
}

// IsText reports whether a body is UTF-8 text.
func IsText(m *protocol.Message) bool {
	return m.BodyKind != protocol.BodyBytes && utf8.ValidString(m.Body)
}

// Page is one page of a BROWSE as JSON.
type Page struct {
	Messages []Message `json:"messages"`
	Next     string    `json:"next,omitempty"`
}

// DescribePage returns the reply to a BROWSE as JSON.
func DescribePage(reply *protocol.Reply, maxBodyBytes int) Page {
	page := Page{Messages: make([]Message, len(reply.Messages)), Next: reply.Next}
	for i := range reply.Messages {
		page.Messages[i] = Describe(&reply.Messages[i], maxBodyBytes)
	}
	return page
}
