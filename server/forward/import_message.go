package forward

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/bodytext"
	"github.com/wompmq/womp/server/internal/pattern"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// An incomingMessage is a message that has yet to be stored.
type incomingMessage struct {
	id, source   string        // the message's id and destination on the other broker
	subscription *subscription // nil if the other broker named none of the importer's
	ack          []byte        // the frame that acknowledges the message
	size         int
	received     time.Time
	put          protocol.Request // a PING if the message is only to be acknowledged
}

// request returns the message's PUT, with the time to live that is left.
func (a *incomingMessage) request() protocol.Request {
	r := a.put
	if r.TimeToLive > 0 {
		stompwire.ExpireIn(&r.Message, r.TimeToLive.Milliseconds()-time.Since(a.received).Milliseconds())
	}
	return r
}

// read converts a MESSAGE frame. If it also returns an error, the message cannot be imported whole.
func (m *importer) read(f *frame, now time.Time) (*incomingMessage, *protocol.Error) {
	a := &incomingMessage{
		id: f.Get("message-id"), source: f.Get("destination"), subscription: m.subscriptions[f.Get("subscription")],
		ack: m.acknowledgement(&f.Frame), size: len(f.Body), received: now,
	}
	for _, h := range f.Headers {
		a.size += len(h.Name) + len(h.Value) + len(":\n")
	}
	cfg := m.srv.Config()
	switch {
	case f.bodySkipped || a.size > cfg.Limits.MaxFrameBytes:
		return a, protocol.Errorf(protocol.TooLarge, "it is longer than max-frame, which is %d bytes", cfg.Limits.MaxFrameBytes)
	case m.mayLackBody(&f.Frame):
		return a, protocol.Errorf(protocol.BadFrame, "it came with no body and no content-length, as ActiveMQ sends a Map, Object or "+
			"Stream message; STOMP carries only text and bytes, so move it with a JMS client")
	}
	return a, m.convert(&f.Frame, a, cfg)
}

func (m *importer) acknowledgement(f *stompwire.Frame) []byte {
	e := stompwire.Encoder{Version: m.version}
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

// convert fills a.put.
func (m *importer) convert(f *stompwire.Frame, a *incomingMessage, cfg *config.Config) *protocol.Error {
	r, limits := &a.put, &cfg.Limits.Limits
	// The other broker has already applied any schedule, and must not apply it again if the message returns there.
	f.Headers = slices.DeleteFunc(f.Headers, func(h stompwire.Header) bool {
		return strings.HasPrefix(h.Name, "AMQ_SCHEDULED_") || h.Name == "scheduledJobId"
	})
	if m.product == rabbitMQ {
		if err := readExpiration(f, a.received); err != nil {
			return err
		}
	}
	isTextMessage := m.product == activeMQ && f.Get("content-length") == "" // which is characters, whatever its charset
	if isTextMessage {
		f.Body = fromModifiedUTF8(f.Body)
	}
	if err := stompwire.ReadMessage(f, &r.Message, func() time.Time { return a.received }); err != nil {
		return err
	}
	if !isTextMessage {
		bodytext.MarkEncoded(&r.Message)
	}
	d, err := m.destinationOf(a, limits)
	if err != nil {
		return err
	}
	if d.Kind == protocol.Topic && slices.Contains(strings.Split(r.Via, ","), m.session.Broker()) && exports(cfg, d) {
		*r = protocol.Request{Command: protocol.Ping} // this broker's subscribers have had it
		return nil
	}
	r.Command, r.Destination, r.Via = protocol.Put, d.String(), extendVia(r.Via, m.Address)
	r.DeliveryMode = cmp.Or(r.DeliveryMode, protocol.Persistent)
	if r.ReplyTo != "" && !isReachable(r.ReplyTo, limits) {
		r.XHeaders = append(r.XHeaders, protocol.XHeader{Name: "original-reply-to", Value: r.ReplyTo})
		r.ReplyTo = ""
	}
	return r.Validate(limits)
}

// isReachable reports whether a reply-to of the other broker names queues or topics that can be sent to here.
func isReachable(replyTo string, limits *protocol.Limits) bool {
	to, err := protocol.ParseDestinations(nil, replyTo, limits)
	return err == nil && strings.HasPrefix(replyTo, "/") &&
		!slices.ContainsFunc(to, func(d protocol.Destination) bool { return d.Kind > protocol.Topic || d.IsPattern() })
}

// destinationOf returns the subscription's destination, or the message's own if the subscription has a wildcard.
func (m *importer) destinationOf(a *incomingMessage, limits *protocol.Limits) (protocol.Destination, *protocol.Error) {
	if s := a.subscription; s != nil && !s.destination.IsPattern() {
		return s.destination, nil
	}
	ds, _ := protocol.ParseDestinations(nil, a.source, limits)
	if len(ds) == 1 && !ds[0].IsPattern() && pattern.Common(ds, m.Destinations) != nil {
		return ds[0], nil
	}
	return protocol.Destination{}, protocol.Errorf(protocol.BadDestination, "it comes from %.300q, which is no name that is imported here", a.source)
}

// exports reports whether a bridge sends the messages of d out.
func exports(cfg *config.Config, d protocol.Destination) bool {
	return slices.ContainsFunc(cfg.Links, func(l config.Link) bool {
		return l.Mode == config.Store && l.IsBridge() && pattern.Common(l.Destinations, []protocol.Destination{d}) != nil
	})
}
