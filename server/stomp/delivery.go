package stomp

import (
	"cmp"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// ackSeparator joins a message-id and an ack-id in STOMP 1.2's ack header, so
// that one index serves an ACK that names either. A message-id never has one.
const ackSeparator = "@"

// delivery is a message that the client has yet to acknowledge.
type delivery struct {
	messageID, ackID string
	subscription     *subscription
	order            uint64 // within its subscription

	older, newer *delivery // the neighbours on the subscription's list
	sameMessage  *delivery // another delivery of this message, such as to a second subscription
}

// outstanding indexes a connection's deliveries by message-id. Each is also on
// its subscription's list, in order.
type outstanding map[string]*delivery

// insert puts d on its subscription's list, after older or else first.
func (o outstanding) insert(d, older *delivery) {
	s := d.subscription
	d.older = older
	if older != nil {
		d.newer, older.newer = older.newer, d
	} else {
		d.newer, s.oldest = s.oldest, d
	}
	if d.newer != nil {
		d.newer.older = d
	} else {
		s.newest = d
	}
	d.sameMessage, o[d.messageID] = o[d.messageID], d
}

// restore puts a delivery that was removed back in its place.
func (o outstanding) restore(d *delivery) {
	var older *delivery
	for next := d.subscription.oldest; next != nil && next.order < d.order; next = next.newer {
		older = next
	}
	o.insert(d, older)
}

func (o outstanding) remove(d *delivery) {
	s := d.subscription
	if d.older != nil {
		d.older.newer = d.newer
	} else {
		s.oldest = d.newer
	}
	if d.newer != nil {
		d.newer.older = d.older
	} else {
		s.newest = d.older
	}
	switch first := o[d.messageID]; {
	case first != d:
		for first.sameMessage != d {
			first = first.sameMessage
		}
		first.sameMessage = d.sameMessage
	case d.sameMessage != nil:
		o[d.messageID] = d.sameMessage
	default:
		delete(o, d.messageID)
	}
	d.older, d.newer, d.sameMessage = nil, nil, nil
}

// reference is how an ACK or NACK names a delivery. Only messageID is always there.
type reference struct {
	messageID, ackID, subscription string
}

func readReference(f *stompwire.Frame, version stompwire.Version) reference {
	id, messageID := f.Get("id"), f.Get("message-id")
	if version < stompwire.V12 {
		id, messageID = messageID, id
	}
	ref := reference{subscription: f.Get("subscription")}
	ref.messageID, ref.ackID, _ = strings.Cut(strings.TrimSpace(cmp.Or(id, messageID)), ackSeparator)
	return ref
}

func (ref reference) names(d *delivery) bool {
	if ref.ackID != "" {
		return d.messageID == ref.messageID && d.ackID == ref.ackID
	}
	return d.messageID == ref.messageID && (ref.subscription == "" || d.subscription.anonymous || ref.subscription == d.subscription.id)
}

// find returns the earliest delivery that ref could mean, or nil.
func (o outstanding) find(ref reference) (found *delivery) {
	for d := o[ref.messageID]; d != nil; d = d.sameMessage {
		if ref.names(d) {
			found = d
		}
	}
	return found
}

// take removes the delivery that ref names, with the older ones that a
// cumulative ACK covers. It returns them oldest first, linked by newer.
func (c *connection) take(ref reference, command protocol.Command) (first *delivery) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for d := c.outstanding.find(ref); d != nil; {
		older := d.older
		c.outstanding.remove(d)
		d.newer, first = first, d
		if d.subscription.mode != ackCumulative || command != protocol.Ack {
			break
		}
		d = older
	}
	return first
}

// settle runs an ACK or a NACK. Each delivery gets a request of its own, because
// one that was purged meanwhile would fail the others.
func (c *connection) settle(f *stompwire.Frame, command protocol.Command) *protocol.Error {
	ref := readReference(f, c.version)
	if ref.messageID == "" {
		return protocol.Errorf(protocol.BadHeader, "%s needs an id or a message-id", f.Command)
	}
	var t *transaction
	if id := f.Get("transaction"); id != "" {
		t = c.transactions[id]
		if t == nil {
			return notOpen(id)
		}
	}

	var flags protocol.Flags
	if command == protocol.Nack {
		flags = foreign.ReadNack(f, c.warnAbout(f))
	}

	first := c.take(ref, command)
	switch {
	case first == nil:
		c.settleUnknown(f, ref, t)
	case t != nil:
		c.hold(f, t, command, first)
	default:
		d := first
		for ; d.newer != nil; d = d.newer {
			// The receipt comes after these replies, and so after their sync.
			c.withReceipt(c.addSettlement(command, tagImplied, d), f).RequestID = ""
		}
		c.withReceipt(c.addSettlement(command, tagLenient, d), f).Flags |= flags
	}
	return nil
}

func (c *connection) addSettlement(command protocol.Command, tag uint64, d *delivery) *protocol.Request {
	r := c.add(command, tag)
	r.AckIDs = append(r.AckIDs, d.ackID)
	return r
}

// settleUnknown answers an ACK or NACK of a message that is not outstanding.
func (c *connection) settleUnknown(f *stompwire.Frame, ref reference, t *transaction) {
	s := c.subscriptions[ref.subscription]
	needless := ref.messageID == browsedAck || s != nil && (s.mode == ackAuto || s.pages != nil)
	if needless || t != nil && t.holds(ref) {
		c.withReceipt(c.add(protocol.Ping, tagPlain), f)
		return
	}
	r := c.withReceipt(c.add(protocol.Ack, tagLenient), f)
	r.Transaction = f.Get("transaction") // which then fails
	r.Err = protocol.Errorf(protocol.StaleAck,
		"the message %.60q is not outstanding on this connection: it is settled, or went back to its queue", ref.messageID)
}
