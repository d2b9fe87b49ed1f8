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

// Delivery is a message that the server holds for this client until it is settled, by
// one of Ack, Nack, Retry, DeadLetter and Release. Each of these methods waits for the
// server's confirmation. Each fails with protocol.StaleAck if the delivery is settled
// already, or has returned to its queue because its AckTimeout passed or its
// subscription or connection ended.
type Delivery struct {
	Message

	conn  *connection
	ackID string
	// nonDurable marks a delivery to a topic subscription that is neither durable nor
	// shared. The server keeps no copy of the message once the connection is lost.
	nonDurable bool
	settled    bool // guarded by the client's mu
}

func newDelivery(conn *connection, reply *protocol.Reply) *Delivery {
	d := &Delivery{conn: conn, ackID: reply.AckID}
	d.fromWire(&reply.Message)
	return d
}

// Ack says that the message has been handled. Once it returns nil, the message is never
// redelivered.
func (d *Delivery) Ack(ctx context.Context) error {
	return d.sendRequest(ctx, protocol.Request{Command: protocol.Ack})
}

// Nack says that handling the message failed. The message is redelivered after the
// queue's retry delay, and after too many failures is dead-lettered with the reason.
func (d *Delivery) Nack(ctx context.Context, reason string) error {
	return d.sendRequest(ctx, nack(reason))
}

// Retry is Nack with a delay of the caller's choosing.
func (d *Delivery) Retry(ctx context.Context, delay time.Duration, reason string) error {
	request := nack(reason)
	request.Delay = protocol.Some(max(delay, 0))
	return d.sendRequest(ctx, request)
}

// DeadLetter moves the message to its dead-letter queue at once.
func (d *Delivery) DeadLetter(ctx context.Context, reason string) error {
	request := nack(reason)
	request.Flags = protocol.FlagDead
	return d.sendRequest(ctx, request)
}

// Release returns the message to its place as if it had never been delivered.
func (d *Delivery) Release(ctx context.Context) error {
	return d.sendRequest(ctx, protocol.Request{Command: protocol.Nack, Flags: protocol.FlagUnseen})
}

// Touch restarts the delivery's AckTimeout. It does not settle the delivery.
func (d *Delivery) Touch(ctx context.Context) error {
	return d.sendRequest(ctx, protocol.Request{Command: protocol.Touch})
}

// sendRequest sends a request about the delivery, on the connection that the delivery
// came on.
func (d *Delivery) sendRequest(ctx context.Context, request protocol.Request) error {
	c := d.conn.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if d.discarded() && !d.settled && request.Command == protocol.Ack {
		d.settled = true
		return nil
	}
	if err := d.staleError(); err != nil {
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

// discarded reports whether the server dropped the message when the connection ended.
func (d *Delivery) discarded() bool { return d.nonDurable && d.conn != d.conn.client.conn }

// staleError returns an error if the delivery is known to be impossible to settle.
func (d *Delivery) staleError() error {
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

// nack returns a NACK request. The reason is truncated and cleaned to fit a header, so
// that the text of an error can never make the NACK fail.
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
	m.CorrelationID = d.CorrelationID
	if m.CorrelationID == "" {
		m.CorrelationID = d.ID
	}
	_, err := d.conn.client.Put(ctx, d.ReplyTo, m)
	if errors.Is(err, protocol.NotFound) && strings.HasPrefix(d.ReplyTo, "temp-") {
		return nil
	}
	return err
}
