package stompwire

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/internal/extension"
)

// The longest duration of the wire: 100 years.
const maxMilliseconds = 100 * 365 * 24 * 60 * 60 * 1000

const maxViaBytes = 2048

// ViaHeader lists the brokers that a message has left. Only bridges write it, or are sent it.
const ViaHeader = "womp-via"

// isMapped reports whether a header means something to STOMP or to ActiveMQ,
// and so is never an x-header.
func isMapped(name string) bool {
	switch name {
	case "destination", "persistent", "priority", "expires", "reply-to", "correlation-id", "content-type", "JMSXGroupID",
		"content-length", "receipt", "transaction", ViaHeader,
		"message-id", "timestamp", "redelivered", "JMSXDeliveryCount", "subscription", "ack":
		return true
	default:
		return false
	}
}

// ReadMessage fills m, which is empty, from a SEND or a MESSAGE. It leaves out
// the headers that a broker sets, and keeps destinations as they are spelled.
// now is asked only about a message that expires.
func ReadMessage(f *Frame, m *protocol.Message, now func() time.Time) *protocol.Error {
	m.Body = f.Body
	if !xmlscan.IsText(f.Body) {
		m.BodyKind = protocol.BodyBytes
	}
	var seen nameSet
	var expires int64
	var jmsType string
	for _, h := range f.Headers {
		if !seen.add(h.Name) {
			continue
		}
		if h.Name == "type" {
			jmsType = h.Value
		}
		if !isMapped(h.Name) {
			m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: h.Name, Value: h.Value})
		} else if err := readHeader(h.Name, strings.TrimSpace(h.Value), m, &expires); err != nil {
			return err
		}
	}
	// The header type is also kept as it is, for the selectors and the clients that read it.
	if jmsType != "" && seen.add("JMSType") {
		m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: "JMSType", Value: jmsType})
	}
	if expires > 0 {
		ExpireIn(m, expires-now().UnixMilli())
	}
	return nil
}

// ExpireIn gives m the milliseconds that it has left to live, which may be none.
func ExpireIn(m *protocol.Message, milliseconds int64) {
	if milliseconds <= 0 {
		m.State = extension.StateExpired
	}
	m.TimeToLive = Duration(max(milliseconds, 1))
}

// Duration returns that many milliseconds, but no more than the wire carries.
func Duration(milliseconds int64) time.Duration {
	return time.Duration(min(milliseconds, maxMilliseconds)) * time.Millisecond
}

func readHeader(name, value string, m *protocol.Message, expires *int64) (err *protocol.Error) {
	if value == "" {
		return nil
	}
	var n int64
	switch name {
	case "destination":
		m.Destination = value
	case "reply-to":
		m.ReplyTo = value
	case "correlation-id":
		m.CorrelationID = value
	case "content-type":
		m.ContentType = value
	case ViaHeader:
		err = SetVia(m, value)
	case "JMSXGroupID":
		m.Group = value
	case "persistent":
		switch {
		case IsTrue(value):
			m.DeliveryMode = protocol.Persistent
		case strings.EqualFold(value, "false"):
			m.DeliveryMode = protocol.NonPersistent
		default:
			err = protocol.Errorf(protocol.BadHeader, "persistent is %.40q; it must be true or false", value)
		}
	case "priority":
		n, err = ParseNumber(name, value)
		m.Priority = protocol.Some(int(min(n, 9))) // as ActiveMQ does
	case "expires":
		*expires, err = ParseNumber(name, value)
	}
	return err
}

// SetVia gives m the value of a ViaHeader.
func SetVia(m *protocol.Message, value string) *protocol.Error {
	if len(value) > maxViaBytes || !xmlscan.IsText(value) {
		return protocol.Errorf(protocol.BadHeader, "%s must be text of at most %d bytes", ViaHeader, maxViaBytes)
	}
	m.Via = value
	return nil
}

// ParseNumber reads a header that is a whole number, 0 or more.
func ParseNumber(name, value string) (int64, *protocol.Error) {
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	if err != nil || n < 0 {
		return 0, protocol.Errorf(protocol.BadHeader, "%s is %.40q; it must be a whole number, 0 or more", name, value)
	}
	return n, nil
}

// Message adds the headers that a producer gives a message, for a SEND or a
// MESSAGE. Its destination and reply-to are the caller's to add.
func (e *Encoder) Message(m *protocol.Message) {
	if m.DeliveryMode == protocol.NonPersistent {
		e.Bytes = append(e.Bytes, "persistent:false\n"...)
	} else {
		e.Bytes = append(e.Bytes, "persistent:true\n"...)
	}
	e.Number("priority", int64(m.Priority.Or(protocol.DefaultPriority)))
	var expires int64
	if m.TimeToLive > 0 {
		expires = m.Timestamp + m.TimeToLive.Milliseconds()
	}
	e.Number("expires", expires)
	e.Optional("correlation-id", m.CorrelationID)
	e.Optional("content-type", m.ContentType)
	e.Optional("JMSXGroupID", m.Group)

	// These names may be x-headers too, and no name is written twice.
	var seen nameSet
	once := func(name, value string) {
		if value != "" && seen.add(name) {
			e.Header(name, value)
		}
	}
	once("original-destination", SpellDestination(m.OriginalDestination))
	once("dead-reason", m.DeadReason)
	if m.OriginalTimeToLive != 0 {
		once("original-time-to-live", strconv.FormatInt(m.OriginalTimeToLive.Milliseconds(), 10))
	}
	var jmsType string
	for _, h := range m.XHeaders {
		endsBrowsing := h.Name == "browser" && strings.TrimSpace(h.Value) == "end"
		repeatsType := h.Name == "JMSType" && slices.Contains(m.XHeaders, protocol.XHeader{Name: "type", Value: h.Value})
		// A message that an earlier release stored may have this x-header, and the receiver must not delay it.
		delays := h.Name == "AMQ_SCHEDULED_DELAY"
		if !isMapped(h.Name) && !endsBrowsing && !repeatsType && !delays && seen.add(h.Name) {
			e.Header(h.Name, h.Value)
			if h.Name == "JMSType" {
				jmsType = h.Value
			}
		}
	}
	once("type", jmsType)
	once("key", m.Key)
	once("duplicate-id", m.DuplicateID)
}

// SpellDestination writes a destination as ActiveMQ's STOMP does. A temporary
// one is spelled as another connection's.
func SpellDestination(destination string) string {
	for _, p := range prefixes {
		if name, ok := strings.CutPrefix(destination, p.wire); ok {
			return p.stomp + name
		}
	}
	return destination
}

// WireDestination is the reverse of SpellDestination for another connection's
// temporary destination. The wire reads every other spelling as it is.
func WireDestination(destination string) string {
	for _, p := range prefixes[2:] {
		if name, ok := strings.CutPrefix(destination, p.stomp); ok {
			return p.wire + name
		}
	}
	return destination
}

var prefixes = [...]struct{ wire, stomp string }{
	{"queue://", "/queue/"},
	{"topic://", "/topic/"},
	{"temp-queue://", "/remote-temp-queue/"},
	{"temp-topic://", "/remote-temp-topic/"},
}

// nameSet allocates nothing for an ordinary message, and stays quick for any.
type nameSet struct {
	few   [16]string
	count int
	more  map[string]bool
}

// add reports whether name is new.
func (s *nameSet) add(name string) bool {
	switch {
	case slices.Contains(s.few[:s.count], name), s.more[name]:
		return false
	case s.count < len(s.few):
		s.few[s.count] = name
		s.count++
	case s.more == nil:
		s.more = map[string]bool{name: true}
	default:
		s.more[name] = true
	}
	return true
}
