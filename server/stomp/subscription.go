package stomp

import (
	"cmp"
	"math"
	"strings"

	"github.com/wompmq/womp/internal/formfeed"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// defaultPrefetch is the same as ActiveMQ's default.
const defaultPrefetch = 1000

type ackMode uint8

const (
	ackAuto ackMode = iota
	ackCumulative
	ackIndividual
)

var ackModes = map[string]ackMode{"": ackAuto, "auto": ackAuto, "client": ackCumulative, "client-individual": ackIndividual}

type subscription struct {
	serial      uint64
	id          string
	anonymous   bool   // as STOMP 1.0 allows; id is then made up
	destination string // as the client wrote it
	queueName   string // of the durable subscription that it shares under the name of an Artemis or RabbitMQ queue
	mode        ackMode
	bridged     bool        // it is another broker's bridge, which wants to know where a message has been
	pages       chan result // set for a browser

	// Guarded by the connection's mu.
	delivered      uint64
	ended          bool
	oldest, newest *delivery
	// The last destination delivered from, as the broker and the client write it.
	source, clientSource string
}

func (s *subscription) tag(kind uint64) uint64 { return s.serial<<tagBits | kind }

func anonymousID(destination string) string { return "/subscription/" + destination }

func (c *connection) subscribe(f *stompwire.Frame) *protocol.Error {
	c.lastSerial++
	s := &subscription{serial: c.lastSerial, id: strings.Clone(f.Get("id")), destination: strings.Clone(f.Get("destination"))}
	s.anonymous = s.id == ""
	if s.anonymous {
		s.id = anonymousID(s.destination)
	}
	s.bridged = f.IsTrue(stompwire.ViaHeader)
	var known bool
	s.mode, known = ackModes[strings.ToLower(strings.TrimSpace(f.Get("ack")))]
	if !known {
		return protocol.Errorf(protocol.BadHeader, "ack is %.40q; it must be auto, client or client-individual", f.Get("ack"))
	}
	if c.subscriptions[s.id] != nil {
		return protocol.Errorf(protocol.InUse, "this connection already has the subscription %.80q", s.id)
	}
	destination := c.resolve(s.destination, foreign.IsMulticast(f.Get(foreign.SubscriptionType)), f)
	if c.conn.Finishing() {
		return nil
	}
	if f.IsTrue("browser") {
		return c.browse(s, destination, f)
	}

	r := c.add(protocol.Subscribe, s.tag(tagPlain))
	readSelection(r, destination, f)
	r.Subscription = s.id
	if s.mode != ackAuto {
		r.AckMode = protocol.AckClient
	}
	err := foreign.ReadSubscribe(f, r, isTopic(destination), c.warnAbout(f))
	r.Prefetch = protocol.Some(r.Prefetch.Or(defaultPrefetch))
	if err := c.validate(r, cmp.Or(err, readGroupPrefetch(r, f))); err != nil {
		return err
	}
	if r.Flags.Has(extension.FlagNoClientID) && r.Flags.Has(protocol.FlagDurable) {
		s.queueName = strings.Clone(r.Name)
	}
	c.withReceipt(r, f)
	c.register(s)
	return nil
}

// readSelection reads the headers that subscribers and browsers share.
func readSelection(r *protocol.Request, destination string, f *stompwire.Frame) {
	r.Destination, r.Selector, r.Rule = destination, formfeed.ToSpace(strings.TrimSpace(f.Get("selector"))), strings.TrimSpace(f.Get("rule"))
	for _, h := range f.Headers {
		if name, ok := strings.CutPrefix(h.Name, "param."); ok {
			r.Params = append(r.Params, protocol.Param{Name: name, Value: h.Value})
		}
	}
}

func readGroupPrefetch(r *protocol.Request, f *stompwire.Frame) *protocol.Error {
	r.GroupPrefetch = defaultPrefetch
	text := f.Get("group-prefetch")
	if text == "" {
		return nil
	}
	n, err := stompwire.ParseNumber("group-prefetch", text)
	r.GroupPrefetch = int(min(max(n, 1), math.MaxInt32))
	return err
}

func (c *connection) register(s *subscription) {
	c.subscriptions[s.id] = s
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bySerial[s.serial] = s
}

func (c *connection) unsubscribe(f *stompwire.Frame) *protocol.Error {
	id, destination := f.Get("id"), f.Get("destination")
	var ending []*subscription
	if id != "" || destination == "" {
		if s := c.subscriptions[id]; s != nil {
			ending = append(ending, s)
		}
	} else {
		for _, s := range c.subscriptions {
			if s.destination == destination {
				ending = append(ending, s)
			}
		}
	}
	var queueName string
	if len(ending) == 1 {
		queueName = ending[0].queueName
	}
	name, flags := foreign.ReadUnsubscribe(f, queueName)
	switch {
	case id == "" && destination == "" && name == "":
		return protocol.Errorf(protocol.BadHeader, "UNSUBSCRIBE needs an id or a destination")
	case len(ending) == 0 && name == "":
		return protocol.Errorf(protocol.NotFound, "this connection has no subscription %.80q", cmp.Or(id, destination))
	}
	for _, s := range ending {
		c.forgetHeld(s)
		c.endSubscription(s)
	}

	if name == "" {
		c.withReceipt(c.add(protocol.Ping, tagPlain), f)
		return nil
	}
	r := c.add(protocol.Unsubscribe, tagPlain)
	r.Name = name
	r.Flags |= protocol.FlagRemove | flags
	if err := c.validate(r, nil); err != nil {
		return err
	}
	c.withReceipt(r, f)
	return nil
}

// endSubscription leaves s in bySerial until the broker's reply: a delivery that
// is on its way and needs no ACK must still be written.
func (c *connection) endSubscription(s *subscription) {
	delete(c.subscriptions, s.id)
	c.mu.Lock()
	s.ended = true
	for s.oldest != nil {
		c.outstanding.remove(s.oldest)
	}
	c.mu.Unlock()

	r := c.add(protocol.Ping, s.tag(tagEnded))
	r.Flags = 0
	if s.pages != nil {
		c.browserCount--
	} else {
		r.Command, r.Subscription = protocol.Unsubscribe, s.id
	}
}
