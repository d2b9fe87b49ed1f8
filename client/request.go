package client

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// inquiry is a Request that awaits its answer.
type inquiry struct {
	send   *Pending
	answer *Message
	err    error
	done   condition
}

func (q *inquiry) ended() bool { return q.answer != nil || q.err != nil }

func (q *inquiry) end(answer *Message, err error) {
	if !q.ended() {
		q.answer, q.err = answer, err
		q.done.broadcast()
	}
}

// Request sends a message and waits for the first answer, which a responder sends
// with [Delivery.Reply]. It sets m's ReplyTo, and its CorrelationID if that is
// empty.
//
// Answers come through a temporary queue, which goes with its connection. If the
// connection is lost after m was sent, the error is ErrUnknownOutcome.
func (c *Client) Request(ctx context.Context, destination string, m Message) (*Message, error) {
	m.ReplyTo = "auto"
	if m.CorrelationID = strings.TrimSpace(m.CorrelationID); m.CorrelationID == "" {
		m.CorrelationID = rand.Text()
	}
	q := &inquiry{send: &Pending{client: c, message: m, bytes: len(m.Body)}}
	if err := q.send.message.address(destination); err != nil {
		return nil, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inquiries[m.CorrelationID] != nil {
		return nil, protocol.Errorf(protocol.InUse, "another request with the correlation-id %q awaits its answer", m.CorrelationID)
	}
	c.inquiries[m.CorrelationID] = q
	defer delete(c.inquiries, m.CorrelationID)

	if err := c.send(ctx, q.send); err != nil && q.answer == nil {
		return nil, err
	}
	for !q.ended() {
		if err := c.wait(ctx, &q.done); err != nil {
			q.end(nil, unknownOutcome(err))
		}
	}
	return q.answer, q.err
}
