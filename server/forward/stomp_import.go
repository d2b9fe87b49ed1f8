package forward

import (
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/bodytext"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// subscribe declares every queue first, so that no message is on its way if a declaration fails.
// It gives each header in ActiveMQ's spelling and in RabbitMQ's.
func (c *stompClient) subscribe(subscriptions []*subscription) (ids []string, err error) {
	e := stompwire.Encoder{Version: c.version}
	for _, s := range subscriptions {
		c.declare(&e, s.destination.String())
	}
	for i, s := range subscriptions {
		ids = append(ids, s.name)
		e.Begin("SUBSCRIBE")
		e.Header("destination", c.remoteName(s.destination.String()))
		e.Header("id", s.name)
		e.Header("ack", "client-individual")
		e.Number("activemq.prefetchSize", importPrefetch)
		e.Number("prefetch-count", importPrefetch)
		e.Header(stompwire.ViaHeader, "true")
		if s.destination.Kind == protocol.Topic {
			e.Header("activemq.subscriptionName", s.name)
			e.Header("durable", "true")
			e.Header("auto-delete", "false")
		}
		if i == len(subscriptions)-1 {
			e.Header("receipt", "subscribed")
		}
		e.End("")
	}
	return ids, c.write(e.Bytes)
}

func (c *stompClient) readMessage(f *frame) *incomingMessage {
	a := &incomingMessage{
		id: f.Get("message-id"), source: f.Get("destination"), subscriptionID: strings.Clone(f.Get("subscription")),
		ack: c.acknowledgement(&f.Frame), size: len(f.Body), received: time.Now(),
	}
	// The key of a message that is left is kept, so the key must not share the frame's memory.
	a.messageKey = string(a.ack)
	if c.product == activeMQ {
		a.messageKey = strings.Clone(a.id)
	}
	for _, h := range f.Headers {
		a.size += len(h.Name) + len(h.Value) + len(":\n")
	}
	limits := &c.srv.Config().Limits.Limits
	switch {
	case f.bodySkipped || a.size > limits.MaxFrameBytes:
		a.fault = overMaxFrame(limits)
	case c.mayLackBody(&f.Frame):
		a.fault = protocol.Errorf(protocol.BadFrame, "it came with no body and no content-length, as ActiveMQ sends a Map, Object or "+
			"Stream message; STOMP carries only text and bytes, so import it over openwire://")
	default:
		a.fault = c.convert(&f.Frame, a, limits)
	}
	return a
}

func (c *stompClient) acknowledgement(f *stompwire.Frame) []byte {
	e := stompwire.Encoder{Version: c.version}
	e.Begin("ACK")
	if e.Version == stompwire.V12 {
		e.Header("id", f.Get("ack"))
	} else {
		e.Header("message-id", f.Get("message-id"))
		e.Header("subscription", f.Get("subscription"))
	}
	e.End("")
	return e.Bytes
}

// convert fills the message of a.put.
func (c *stompClient) convert(f *stompwire.Frame, a *incomingMessage, limits *protocol.Limits) *protocol.Error {
	m := &a.put.Message
	f.Headers = slices.DeleteFunc(f.Headers, func(h stompwire.Header) bool { return isScheduleProperty(h.Name) })
	if c.product == rabbitMQ {
		if err := readExpiration(f, a.received); err != nil {
			return err
		}
	}
	isTextMessage := c.product == activeMQ && f.Get("content-length") == "" // which is characters, whatever its charset
	if isTextMessage {
		f.Body = fromModifiedUTF8(f.Body)
	}
	if err := stompwire.ReadMessage(f, m, func() time.Time { return a.received }); err != nil {
		return err
	}
	if !isTextMessage {
		bodytext.MarkEncoded(m)
	}
	if !strings.HasPrefix(m.ReplyTo, "/") || !isReachable(m.ReplyTo, limits) {
		setReplyToAside(m)
	}
	return nil
}
