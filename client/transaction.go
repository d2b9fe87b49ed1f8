package client

import (
	"context"
	"errors"

	"github.com/wompmq/womp/protocol"
)

// Tx is a set of sends and acknowledgements that take effect together or not at
// all. It is kept in the client until Commit, so it survives a lost connection,
// unless it acknowledges a delivery that went with that connection. It is safe
// for concurrent use.
type Tx struct {
	client *Client
	id     string

	// Guarded by the client's mu, and fixed once done.
	puts  []Message
	acks  []*Delivery
	bytes int
	err   error // of the first Put or Ack that failed
	done  bool
}

// Begin starts a transaction, which must end in Commit or Rollback.
func (c *Client) Begin() *Tx {
	return &Tx{client: c, id: c.newID("t")}
}

// Put adds a message to the transaction. After an error, Commit fails too.
func (tx *Tx) Put(destination string, m Message) error {
	err := m.address(destination)
	tx.client.mu.Lock()
	defer tx.client.mu.Unlock()
	if tx.done {
		return ErrTxDone
	}
	if err != nil {
		return tx.spoil(err)
	}
	tx.puts = append(tx.puts, m)
	tx.bytes += len(m.Body)
	return nil
}

// Ack adds a delivery's acknowledgement to the transaction, which then settles it
// either way. The delivery no longer counts against its subscription's Prefetch.
// After an error, Commit fails too.
func (tx *Tx) Ack(d *Delivery) error {
	tx.client.mu.Lock()
	defer tx.client.mu.Unlock()
	switch {
	case tx.done:
		return ErrTxDone
	case d.conn.client != tx.client:
		return tx.spoil(errors.New("the delivery is another client's"))
	case d.gone() && !d.settled:
		d.settled = true
		return nil
	}
	if err := d.stale(); err != nil {
		return tx.spoil(err)
	}
	d.settled = true
	tx.acks = append(tx.acks, d)
	d.conn.post(protocol.Request{Command: protocol.Touch, Flags: protocol.FlagTaken, AckIDs: []string{d.ackID}}, nil)
	return nil
}

func (tx *Tx) spoil(err error) error {
	if tx.err == nil {
		tx.err = err
	}
	return err
}

// Commit makes the transaction take effect, and waits until that is synced to
// disk. After an error it has been rolled back, unless that is ErrUnknownOutcome.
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
		// A refused COMMIT may leave it open. If it does not, this fails, harmlessly.
		if c.conn != nil {
			c.conn.post(protocol.Request{Command: protocol.Rollback, Transaction: tx.id}, nil)
		}
	default:
		tx.returnDeliveries()
	}
	return err
}

// Rollback drops the transaction's messages, and returns its deliveries to their
// queues at once. Only the last of them counts a failure. After Commit it returns
// ErrTxDone and does nothing, so it can be deferred.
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
