package forward

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/pattern"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// An incomingMessage is a message that has yet to be stored.
type incomingMessage struct {
	id, source     string // the message's id and destination on the other broker
	subscriptionID string
	messageKey     string // by which the other broker finds the message that is acknowledged
	delivery       *delivery
	ack            []byte // the frame that acknowledges the message
	size           int
	received       time.Time
	put            protocol.Request // a PING if the message is only to be acknowledged
	fault          *protocol.Error  // why the message cannot be imported whole, or nil
}

// request returns the message's PUT, with the time to live that is left.
func (a *incomingMessage) request() protocol.Request {
	r := a.put
	if r.TimeToLive > 0 {
		stompwire.ExpireIn(&r.Message, r.TimeToLive.Milliseconds()-time.Since(a.received).Milliseconds())
	}
	return r
}

func overMaxFrame(limits *protocol.Limits) *protocol.Error {
	return protocol.Errorf(protocol.TooLarge, "it is longer than max-frame, which is %d bytes", limits.MaxFrameBytes)
}

// completePut makes a PUT of a message that the client has converted. After an error, the message cannot be imported whole.
func (m *importer) completePut(a *incomingMessage) *protocol.Error {
	r, cfg := &a.put, m.srv.Config()
	if a.fault != nil || r.Command == protocol.Ping {
		return a.fault
	}
	d, err := m.destinationOf(a, &cfg.Limits.Limits)
	if err != nil {
		return err
	}
	if d.Kind == protocol.Topic && slices.Contains(strings.Split(r.Via, ","), m.session.Broker()) && exports(cfg, d) {
		*r = protocol.Request{Command: protocol.Ping} // this broker's subscribers have had it
		return nil
	}
	r.Command, r.Destination, r.Via = protocol.Put, d.String(), extendVia(r.Via, m.Address)
	r.DeliveryMode = cmp.Or(r.DeliveryMode, protocol.Persistent)
	return r.Validate(&cfg.Limits.Limits)
}

// isReachable reports whether a reply-to of the other broker names queues or topics that can be sent to here.
func isReachable(replyTo string, limits *protocol.Limits) bool {
	to, err := protocol.ParseDestinations(nil, replyTo, limits)
	return err == nil && !slices.ContainsFunc(to, func(d protocol.Destination) bool { return d.Kind > protocol.Topic || d.IsPattern() })
}

// setReplyToAside keeps a reply-to that is not reachable as an x-header.
func setReplyToAside(m *protocol.Message) {
	if m.ReplyTo != "" {
		m.XHeaders = append(m.XHeaders, protocol.XHeader{Name: "original-reply-to", Value: m.ReplyTo})
		m.ReplyTo = ""
	}
}

// destinationOf returns the subscription's destination, or the message's own if the subscription has a wildcard.
func (m *importer) destinationOf(a *incomingMessage, limits *protocol.Limits) (protocol.Destination, *protocol.Error) {
	if s := m.subscriptions[a.subscriptionID]; s != nil && !s.destination.IsPattern() {
		return s.destination, nil
	}
	ds, err := protocol.ParseDestinations(nil, a.source, limits)
	if err != nil {
		return protocol.Destination{}, err
	}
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
