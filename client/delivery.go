package client

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
)

const maxReasonBytes = 1024

// Delivery is a message that the server holds for this client until it is
// settled, by one of Ack, Nack, Retry, DeadLetter and Release. Each waits for the
// server's confirmation. They fail with protocol.StaleAck if the delivery is
// settled already, or has returned to its queue because its AckTimeout passed or
// its subscription or connection ended.
type Delivery struct {
	Message

	conn  *connection
	ackID string
	// fleeting marks a plain topic subscription's delivery, of which the server
	// keeps no copy once the connection is lost.
	fleeting bool
	settled  bool // guarded by the client's mu
}

func newDelivery(conn *connection, reply *protocol.Reply) *Delivery {
	d := &Delivery{conn: conn, ackID: reply.AckID}
	d.fromWire(&reply.Message)
	return d
}

// Ack says that the message has been handled. Once it returns nil, the message
// never comes again.
func (d *Delivery) Ack(ctx context.Context) error {
	return d.tell(ctx, protocol.Request{Command: protocol.Ack})
}

// Nack says that handling the message failed. It comes again after the queue's
// retry delay, and after too many failures is dead-lettered with the reason.
func (d *Delivery) Nack(ctx context.Context, reason string) error {
	return d.tell(ctx, nack(reason))
}

// Retry is Nack with a delay of the caller's choosing.
func (d *Delivery) Retry(ctx context.Context, delay time.Duration, reason string) error {
	request := nack(reason)
	request.Delay = protocol.Some(max(delay, 0))
	return d.tell(ctx, request)
}

// DeadLetter moves the message to its dead-letter queue at once.
func (d *Delivery) DeadLetter(ctx context.Context, reason string) error {
	request := nack(reason)
	request.Flags = protocol.FlagDead
	return d.tell(ctx, request)
}

// Release returns the message to its place as if it had never been delivered.
func (d *Delivery) Release(ctx context.Context) error {
	return d.tell(ctx, protocol.Request{Command: protocol.Nack, Flags: protocol.FlagUnseen})
}

// Touch restarts the delivery's AckTimeout. It does not settle it.
func (d *Delivery) Touch(ctx context.Context) error {
	return d.tell(ctx, protocol.Request{Command: protocol.Touch})
}

// tell sends a request about the delivery, on the connection that holds it.
func (d *Delivery) tell(ctx context.Context, request protocol.Request) error {
	c := d.conn.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if d.gone() && !d.settled && request.Command == protocol.Ack {
		d.settled = true
		return nil
	}
	if err := d.stale(); err != nil {
		return err
	}

	d.settled = request.Command != protocol.Touch
	request.AckIDs = []string{d.ackID}
	call := d.conn.post(request, nil)
	switch err := c.await(ctx, call); {
	case err == nil, call.refused():
		return err
	case call.ended && !call.sent:
		return errConnectionGone()
	default:
		return unknownOutcome(err)
	}
}

// gone reports whether the server has dropped the message with its connection.
func (d *Delivery) gone() bool { return d.fleeting && d.conn != d.conn.client.conn }

// stale says why the delivery is known to be past settling, if it is.
func (d *Delivery) stale() error {
	switch {
	case d.settled:
		return protocol.Errorf(protocol.StaleAck, "the delivery is settled already")
	case d.conn != d.conn.client.conn:
		return errConnectionGone()
	}
	return nil
}

func errConnectionGone() error {
	return protocol.Errorf(protocol.StaleAck, "the connection that held the delivery has ended")
}

// nack returns a NACK whose reason is cut and cleaned to fit a header, so that
// no error's text can make it fail.
func nack(reason string) protocol.Request {
	reason = strings.Map(func(r rune) rune {
		if !xmlscan.IsChar(r) {
			return '\uFFFD'
		}
		return r
	}, reason[:min(len(reason), maxReasonBytes)])
	return protocol.Request{Command: protocol.Nack, Reason: reason}
}

// Reply sends m to the delivery's ReplyTo as its answer. It does not settle the
// delivery. An answer to a requester that has gone is dropped without error.
func (d *Delivery) Reply(ctx context.Context, m Message) error {
	if d.ReplyTo == "" {
		return protocol.Errorf(protocol.BadDestination, "message %s has no reply-to", d.ID)
	}
	if m.CorrelationID = d.CorrelationID; m.CorrelationID == "" {
		m.CorrelationID = d.ID
	}
	_, err := d.conn.client.Put(ctx, d.ReplyTo, m)
	if errors.Is(err, protocol.NotFound) && strings.HasPrefix(d.ReplyTo, "temp-") {
		return nil
	}
	return err
}
