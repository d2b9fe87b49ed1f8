package client

import (
	"context"
	"errors"
	"fmt"

	"github.com/wompmq/womp/protocol"
)

// These errors say that an administrator has forced the outcome of a prepared
// transaction. The server reports that outcome until [Client.ForgetPrepared].
var (
	ErrHeuristicCommit   = errors.New("the transaction was committed by force")
	ErrHeuristicRollback = errors.New("the transaction was rolled back by force")
)

// Prepare is the first phase of a two-phase commit, and takes the place of Commit. It
// stores the transaction under xid, an id that no other transaction on the server has.
// From then on the server can always commit it, and only [Client.CommitPrepared] or
// [Client.RollbackPrepared] ends it, on any connection and after any restart.
//
// An empty transaction is not stored. Prepare then reports readOnly, and there is no
// second phase. After any error but ErrUnknownOutcome, the transaction has been rolled
// back. After ErrUnknownOutcome it may be prepared, so call RollbackPrepared.
func (tx *Tx) Prepare(ctx context.Context, xid string) (readOnly bool, err error) {
	c := tx.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if tx.done {
		return false, ErrTxDone
	}
	tx.done = true

	start := xaRequest(protocol.ActionStart, xid)
	var conn *connection
	err = errors.Join(tx.err, validate(&start))
	if err == nil {
		conn, err = c.awaitConnection(ctx)
	}
	if err != nil {
		tx.returnDeliveries()
		return false, err
	}
	// The rest waits for the start's reply, or it could prepare another transaction with that id.
	// If the caller has given up by then, its RollbackPrepared may already be ahead of the work.
	var prepare *call
	givenUp := false
	last := conn.post(start, func(started *call) {
		if started.err == nil && !givenUp {
			prepare = tx.postBranch(conn, xid)
		} else {
			tx.returnDeliveries()
		}
	})
	err = c.await(ctx, last)
	givenUp = err != nil
	if !givenUp {
		last = prepare
		err = c.await(ctx, last)
	}
	if err != nil && !last.refused() {
		return false, unknownOutcome(err)
	}
	return last.reply.State == protocol.StateReadOnly, err
}

// postBranch posts the transaction's work and its prepare, which it returns. The
// prepare's reply tells of the first request that was refused.
func (tx *Tx) postBranch(conn *connection, xid string) *call {
	for _, d := range tx.acks {
		conn.post(protocol.Request{Command: protocol.Ack, Transaction: xid, AckIDs: []string{d.ackID}}, nil)
	}
	for i := range tx.puts {
		var put protocol.Request
		tx.puts[i].toRequest(&put)
		put.Transaction = xid
		conn.post(put, nil)
	}
	return conn.post(xaRequest(protocol.ActionPrepare, xid), nil)
}

func xaRequest(action protocol.Action, xid string) protocol.Request {
	return protocol.Request{Command: protocol.XA, Action: action, Transaction: xid}
}

// Prepared lists the transactions that are in doubt, and those whose forced outcome has
// not been forgotten. A user who is no administrator gets only the user's own.
func (c *Client) Prepared(ctx context.Context) ([]protocol.TransactionStats, error) {
	return listStats(ctx, c, xaRequest(protocol.ActionRecover, ""), "transaction", func(e *element) protocol.TransactionStats {
		return protocol.TransactionStats{
			XID:      e.SelectAttr("xid"),
			State:    protocol.State(e.SelectAttr("state")),
			User:     e.SelectAttr("user"),
			Prepared: e.number("prepared"),
			Sent:     e.number("sent"),
			Received: e.number("received"),
		}
	})
}

// CommitPrepared commits a prepared transaction. After ErrUnknownOutcome, call it again:
// protocol.NotFound then means that the first call committed the transaction.
func (c *Client) CommitPrepared(ctx context.Context, xid string) error {
	return c.resolve(ctx, protocol.ActionCommit, xid)
}

// RollbackPrepared rolls a prepared transaction back. The error is protocol.NotFound if
// the server has no such transaction.
func (c *Client) RollbackPrepared(ctx context.Context, xid string) error {
	return c.resolve(ctx, protocol.ActionRollback, xid)
}

// ForceCommit lets an administrator commit a prepared transaction whose transaction
// manager is gone. The server logs who did that, and remembers the outcome.
func (c *Client) ForceCommit(ctx context.Context, xid string) error {
	return c.resolve(ctx, protocol.ActionForceCommit, xid)
}

// ForceRollback is ForceCommit with the opposite outcome.
func (c *Client) ForceRollback(ctx context.Context, xid string) error {
	return c.resolve(ctx, protocol.ActionForceRollback, xid)
}

// ForgetPrepared makes the server forget a forced outcome.
func (c *Client) ForgetPrepared(ctx context.Context, xid string) error {
	return c.resolve(ctx, protocol.ActionForget, xid)
}

func (c *Client) resolve(ctx context.Context, action protocol.Action, xid string) error {
	call, err := c.do(ctx, xaRequest(action, xid))
	switch {
	case err == nil || call == nil:
		return err
	case call.reply.State == protocol.StateHeuristicCommit:
		return fmt.Errorf("%w: %w", ErrHeuristicCommit, err)
	case call.reply.State == protocol.StateHeuristicRollback:
		return fmt.Errorf("%w: %w", ErrHeuristicRollback, err)
	}
	return err
}
