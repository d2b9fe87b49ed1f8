package client

import (
	"context"
	"slices"
	"time"

	"github.com/wompmq/womp/protocol"
)

// Receipt is the server's confirmation of a send.
type Receipt struct {
	// ID and Timestamp are the message's. Both may be missing from a duplicate's
	// receipt.
	ID        string
	Timestamp time.Time
	// Duplicate says that the server had the message already: by its DuplicateID,
	// or from before the connection was lost.
	Duplicate bool
}

// Pending is a send that may still await its confirmation.
type Pending struct {
	client  *Client
	message Message
	tx      *Tx // set instead of message when the send is a transaction
	bytes   int
	async   bool

	// Guarded by the client's mu. See outbox.
	transmitted bool
	inDoubt     bool // an earlier copy may have been stored
	sendFiller  bool // a filler is transmitted instead of the send
	open        bool // the send's transaction was begun on this connection
	finished    bool
	fillers     int
	sequence    uint64
	refusal     error
	receipt     Receipt
	err         error
	done        condition
}

// Put sends a message, and waits until the server confirms it: for a persistent
// message, until it is synced to disk. If ctx ends first, the message is not
// sent again, and the error is ErrUnknownOutcome if it had been sent at all.
func (c *Client) Put(ctx context.Context, destination string, m Message) (Receipt, error) {
	send := &Pending{client: c, message: m, bytes: len(m.Body)}
	if err := send.message.prepare(destination); err != nil {
		return Receipt{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.send(ctx, send)
	return send.receipt, err
}

// PutAsync sends a message without waiting for its confirmation, which is many times
// faster than one Put after another. It waits only while the window is full, and ctx
// bounds only that. [Pending.Wait] returns the outcome of one send, and [Client.Flush]
// the outcome of many. A refused message does not stop later messages. A call that is
// not a send, such as Get or Purge, can overtake the message.
func (c *Client) PutAsync(ctx context.Context, destination string, m Message) (*Pending, error) {
	send := &Pending{client: c, message: m, bytes: len(m.Body), async: true}
	if err := send.message.prepare(destination); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.enqueue(ctx, send); err != nil {
		return nil, err
	}
	return send, nil
}

// Wait returns the send's outcome. If ctx ends first the send goes on, and Wait
// can be called again.
func (p *Pending) Wait(ctx context.Context) (Receipt, error) {
	p.client.mu.Lock()
	defer p.client.mu.Unlock()
	if err := p.wait(ctx); err != nil {
		return Receipt{}, unknownOutcome(err)
	}
	return p.receipt, p.err
}

// Flush waits for the outcome of every earlier PutAsync. It returns the first failure
// of a PutAsync since the last Flush.
func (c *Client) Flush(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, send := range slices.Backward(slices.Clone(c.outbox.queue.Items())) {
		if err := send.wait(ctx); err != nil {
			return unknownOutcome(err)
		}
	}
	failure := c.outbox.failure
	c.outbox.failure = nil
	return failure
}

// prepare gives a copy of the caller's message its destination, clones the fields that
// the caller could still change, and validates the message.
func (m *Message) prepare(destination string) error {
	m.Destination = destination
	m.Headers = slices.Clone(m.Headers)
	if m.Priority != nil {
		m.Priority = new(*m.Priority)
	}
	if m.Schedule != nil {
		m.Schedule = new(*m.Schedule)
	}
	if m.BodyKind == protocol.BodyXML {
		if err := m.prepareXML(); err != nil {
			return err
		}
	}
	var request protocol.Request
	m.toRequest(&request)
	return validate(&request)
}

// enqueue waits, with mu held, for room in the outbox.
func (c *Client) enqueue(ctx context.Context, send *Pending) error {
	for c.err == nil && !c.outbox.hasRoom() {
		if err := c.wait(ctx, &c.outbox.room); err != nil {
			return err
		}
	}
	if c.err != nil {
		return c.err
	}
	if ctx.Err() != nil {
		return c.contextError(ctx)
	}
	idle := !c.outbox.hasNext()
	c.outbox.add(send)
	if idle && c.conn != nil {
		c.conn.wake()
	}
	return nil
}

// send enqueues a send and waits for its outcome. The caller holds mu.
func (c *Client) send(ctx context.Context, send *Pending) error {
	if err := c.enqueue(ctx, send); err != nil {
		return err
	}
	if err := send.wait(ctx); err != nil {
		c.outbox.abandon(send, err)
	}
	return send.err
}

// wait returns an error only if ctx ends before the send does.
func (p *Pending) wait(ctx context.Context) error {
	for !p.finished {
		if err := p.client.wait(ctx, &p.done); err != nil && !p.finished {
			return err
		}
	}
	return nil
}
