package forward

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/pattern"
	"github.com/wompmq/womp/server/internal/stompwire"
)

const (
	importPrefetch = "1000"
	// tagAwaited marks the request whose reply the importer waits for.
	tagAwaited = 1
)

// importer acknowledges each message there once it is synced here.
type importer struct {
	bridge
	outcome chan *protocol.Error
}

// An arrival is a message that has yet to be stored, and the frame that then acknowledges it.
type arrival struct {
	put protocol.Request
	id  string
	ack []byte
}

func importMessages(c *connection) error {
	m := &importer{bridge: bridge{connection: c}, outcome: make(chan *protocol.Error, 1)}
	if err := c.open(m); err != nil {
		return err
	}
	if err := m.login("womp-" + c.session.Broker()); err != nil {
		return err
	}
	if err := m.subscribe(); err != nil {
		return err
	}
	for {
		arrivals, err := m.gather()
		if err := cmp.Or(m.store(arrivals), err); err != nil {
			return err
		}
		if err := m.fill(); err != nil {
			return err
		}
	}
}

// subscribe gives each header in ActiveMQ's spelling and in RabbitMQ's.
func (m *importer) subscribe() error {
	e := stompwire.Encoder{Version: m.decoder.Version}
	for i, d := range m.Destinations {
		destination := stompwire.SpellDestination(d.String())
		id := m.session.Broker() + destination
		e.Begin("SUBSCRIBE")
		e.Header("destination", destination)
		e.Header("id", id)
		e.Header("ack", "client-individual")
		e.Header("activemq.prefetchSize", importPrefetch)
		e.Header("prefetch-count", importPrefetch)
		e.Header(stompwire.ViaHeader, "true")
		if d.Kind == protocol.Topic {
			e.Header("activemq.subscriptionName", id)
			e.Header("durable", "true")
			e.Header("auto-delete", "false")
		}
		if i == len(m.Destinations)-1 {
			e.Header("receipt", "subscribed")
		}
		e.End("")
	}
	return m.write(e.Bytes)
}

// gather reads the frames that have come, up to the first that it cannot take.
func (m *importer) gather() (arrivals []arrival, err error) {
	for {
		ok, err := m.next()
		if !ok {
			return arrivals, err
		}
		switch f := &m.frame; f.Command {
		case "RECEIPT":
			m.greet()
		case "MESSAGE":
			a := arrival{id: f.Get("message-id"), ack: m.acknowledgement(f)}
			if err := m.read(f, &a.put); err != nil {
				return arrivals, fmt.Errorf("importing the message %.200s: %w", a.id, err)
			}
			arrivals = append(arrivals, a)
		}
	}
}

func (m *importer) acknowledgement(f *stompwire.Frame) []byte {
	e := stompwire.Encoder{Version: m.decoder.Version}
	if e.Begin("ACK"); e.Version == stompwire.V12 {
		e.Header("id", f.Get("ack"))
	} else {
		e.Header("message-id", f.Get("message-id"))
		e.Header("subscription", f.Get("subscription"))
	}
	e.End("")
	return e.Bytes
}

// read makes a PUT of a MESSAGE, or a PING of one that is only to be acknowledged.
func (m *importer) read(f *stompwire.Frame, r *protocol.Request) *protocol.Error {
	cfg := m.srv.Config()
	// The other broker has served any schedule, and must not serve it again if the message returns.
	f.Headers = slices.DeleteFunc(f.Headers, func(h stompwire.Header) bool {
		return strings.HasPrefix(h.Name, "AMQ_SCHEDULED_") || h.Name == "scheduledJobId" || h.Name == ""
	})
	for i, h := range f.Headers {
		f.Headers[i] = stompwire.Header{Name: asText(h.Name), Value: asText(h.Value)}
	}
	if err := stompwire.ReadMessage(f, &r.Message, time.Now); err != nil {
		return err
	}
	d, err := m.destinationOf(f, &cfg.Limits.Limits)
	if err != nil {
		return err
	}
	if d.Kind == protocol.Topic && slices.Contains(strings.Split(r.Via, ","), m.session.Broker()) && m.exports(cfg, d) {
		*r = protocol.Request{Command: protocol.Ping} // this broker's subscribers have had it
		return nil
	}
	r.Command, r.Destination, r.Via = protocol.Put, d.String(), extendVia(r.Via, m.Address)
	r.DeliveryMode = cmp.Or(r.DeliveryMode, protocol.Persistent)
	if to, err := protocol.ParseDestinations(nil, r.ReplyTo, &cfg.Limits.Limits); err != nil || !strings.HasPrefix(r.ReplyTo, "/") ||
		slices.ContainsFunc(to, func(d protocol.Destination) bool { return d.Kind > protocol.Topic || d.IsPattern() }) {
		if r.ReplyTo != "" {
			r.XHeaders = append(r.XHeaders, protocol.XHeader{Name: "original-reply-to", Value: r.ReplyTo})
		}
		r.ReplyTo = ""
	}
	return r.Validate(&cfg.Limits.Limits)
}

// destinationOf goes by the subscription, and by the message only to fill in a wildcard.
func (m *importer) destinationOf(f *stompwire.Frame, limits *protocol.Limits) (protocol.Destination, *protocol.Error) {
	for _, text := range []string{strings.TrimPrefix(f.Get("subscription"), m.session.Broker()), f.Get("destination")} {
		ds, _ := protocol.ParseDestinations(nil, text, limits)
		if len(ds) == 1 && !ds[0].IsPattern() && pattern.Common(ds, m.Destinations) != nil {
			return ds[0], nil
		}
	}
	return protocol.Destination{}, protocol.Errorf(protocol.BadDestination, "it comes from %.300q, which is no name that is imported here", f.Get("destination"))
}

func (m *importer) exports(cfg *config.Config, d protocol.Destination) bool {
	return slices.ContainsFunc(cfg.Links, func(l config.Link) bool {
		return l.Mode == config.Store && l.IsBridge() && pattern.Common(l.Destinations, []protocol.Destination{d}) != nil
	})
}

// asText replaces what XML cannot carry, so that no header holds a bridge up.
func asText(s string) string {
	if xmlscan.IsText(s) {
		return s
	}
	return strings.Map(func(r rune) rune {
		if !xmlscan.IsText(string(r)) {
			return '\uFFFD'
		}
		return r
	}, s)
}

// store uses one transaction, so that no message overtakes one that is refused.
// If that fails, it stores them one at a time for as long as they are taken.
func (m *importer) store(arrivals []arrival) error {
	if len(arrivals) > 1 {
		requests, acks := []protocol.Request{{Command: protocol.Begin, Transaction: "import"}}, []byte(nil)
		for _, a := range arrivals {
			a.put.Transaction = "import"
			requests, acks = append(requests, a.put), append(acks, a.ack...)
		}
		if err := m.call(append(requests, protocol.Request{Command: protocol.Commit, Transaction: "import"})...); err == nil {
			return m.acknowledge(acks)
		}
	}
	for _, a := range arrivals {
		if err := m.call(a.put); err != nil {
			return fmt.Errorf("importing the message %.200s: %w", a.id, err)
		}
		if err := m.acknowledge(a.ack); err != nil {
			return err
		}
	}
	return nil
}

func (m *importer) acknowledge(frames []byte) error {
	m.worked = true
	return m.write(frames)
}

// call returns the outcome of the last request.
func (m *importer) call(requests ...protocol.Request) error {
	last := len(requests) - 1
	for i := range last {
		requests[i].Flags = protocol.FlagQuiet
	}
	requests[last].Tag = tagAwaited
	m.submit(requests...)
	select {
	case err := <-m.outcome:
		if err != nil {
			return err
		}
		return nil
	case <-m.closed:
		return net.ErrClosed
	}
}

// Send implements server.Peer.
func (m *importer) Send(r *protocol.Reply) {
	if r.Tag == tagAwaited {
		m.outcome <- r.Err
	}
}
