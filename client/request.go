package client

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// pendingRequest is a call of Client.Request that awaits its answer.
type pendingRequest struct {
	send   *Pending
	answer *Message
	err    error
	done   condition
}

func (request *pendingRequest) ended() bool { return request.answer != nil || request.err != nil }

func (request *pendingRequest) end(answer *Message, err error) {
	if !request.ended() {
		request.answer, request.err = answer, err
		request.done.broadcast()
	}
}

// Request sends a message and waits for the first answer, which a responder sends
// with [Delivery.Reply]. It sets m's ReplyTo, and its CorrelationID if that is
// empty.
//
// Answers come through a temporary queue, which is deleted when the connection is lost.
// If the connection is lost after m was sent, the error is ErrUnknownOutcome.
func (c *Client) Request(ctx context.Context, destination string, m Message) (*Message, error) {
	m.ReplyTo = "auto"
	m.CorrelationID = strings.TrimSpace(m.CorrelationID)
	if m.CorrelationID == "" {
		m.CorrelationID = rand.Text()
	}
	request := &pendingRequest{send: &Pending{client: c, message: m, bytes: len(m.Body)}}
	if err := request.send.message.prepare(destination); err != nil {
		return nil, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pendingRequests[m.CorrelationID] != nil {
		return nil, protocol.Errorf(protocol.InUse, "another request with the correlation-id %q awaits its answer", m.CorrelationID)
	}
	c.pendingRequests[m.CorrelationID] = request
	defer delete(c.pendingRequests, m.CorrelationID)

	if err := c.send(ctx, request.send); err != nil && request.answer == nil {
		return nil, err
	}
	for !request.ended() {
		if err := c.wait(ctx, &request.done); err != nil {
			request.end(nil, unknownOutcome(err))
		}
	}
	return request.answer, request.err
}
