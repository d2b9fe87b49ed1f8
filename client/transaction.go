package client

import (
	"context"
	"errors"

	"github.com/wompmq/womp/protocol"
)

// Tx is a set of sends and acknowledgements that take effect together or not at all. It
// is kept in the client until Commit, so it survives a lost connection, unless it
// acknowledges a delivery that came on the lost connection. It is safe for concurrent
// use.
type Tx struct {
	client *Client
	id     string

	// The client's mu guards these fields, which do not change once done is set.
	puts  []Message
	acks  []*Delivery
	bytes int
	err   error // the error of the first Put or Ack that failed
	done  bool
}

// Begin starts a transaction, which must end in Commit, Rollback or Prepare.
func (c *Client) Begin() *Tx {
	return &Tx{client: c, id: c.newID("t")}
}

// Put adds a message to the transaction. After an error, Commit fails too.
func (tx *Tx) Put(destination string, m Message) error {
	err := m.prepare(destination)
	tx.client.mu.Lock()
	defer tx.client.mu.Unlock()
	if tx.done {
		return ErrTxDone
	}
	if err != nil {
		return tx.recordError(err)
	}
	tx.puts = append(tx.puts, m)
	tx.bytes += len(m.Body)
	return nil
}

// Ack adds a delivery's acknowledgement to the transaction, and both Commit and
// Rollback then settle the delivery. The delivery no longer counts against its
// subscription's Prefetch. After an error, Commit fails too.
func (tx *Tx) Ack(d *Delivery) error {
	tx.client.mu.Lock()
	defer tx.client.mu.Unlock()
	switch {
	case tx.done:
		return ErrTxDone
	case d.conn.client != tx.client:
		return tx.recordError(errors.New("the delivery is another client's"))
	case d.discarded() && !d.settled:
		d.settled = true
		return nil
	}
	if err := d.staleError(); err != nil {
		return tx.recordError(err)
	}
	d.settled = true
	tx.acks = append(tx.acks, d)
	d.conn.post(protocol.Request{Command: protocol.Touch, Flags: protocol.FlagTaken, AckIDs: []string{d.ackID}}, nil)
	return nil
}

func (tx *Tx) recordError(err error) error {
	if tx.err == nil {
		tx.err = err
	}
	return err
}

// Commit makes the transaction take effect, and waits until that is synced to disk.
// After any error but ErrUnknownOutcome, the transaction has been rolled back.
func (tx *Tx) Commit(ctx context.Context) error {
	c := tx.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if tx.done {
		return ErrTxDone
	}
	tx.done = true

	send := &Pending{client: c, tx: tx, bytes: tx.bytes}
	err := tx.err
	if err == nil {
		err = c.send(ctx, send)
	}
	switch {
	case err == nil:
	case send.open:
		// A refused COMMIT may leave the transaction open. If it is not open, the
		// ROLLBACK fails harmlessly.
		if c.conn != nil {
			c.conn.post(protocol.Request{Command: protocol.Rollback, Transaction: tx.id}, nil)
		}
	default:
		tx.returnDeliveries()
	}
	return err
}

// Rollback drops the transaction's messages, and returns its deliveries to their queues.
// Only the last delivery counts a failure. While that message waits out its queue's retry
// delay, the subscriptions that the deliveries came from are sent nothing. After Commit,
// Rollback returns ErrTxDone and does nothing, so it can be deferred.
func (tx *Tx) Rollback() error {
	tx.client.mu.Lock()
	defer tx.client.mu.Unlock()
	if tx.done {
		return ErrTxDone
	}
	tx.done = true
	tx.returnDeliveries()
	return nil
}

func (tx *Tx) returnDeliveries() {
	conn := tx.client.conn
	var ids []string
	for _, d := range tx.acks {
		if d.conn == conn {
			ids = append(ids, d.ackID)
		}
	}
	if len(ids) > 0 {
		conn.postSettlement(protocol.Request{Command: protocol.Nack, Flags: protocol.FlagRecover, AckIDs: ids})
	}
}
