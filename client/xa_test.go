package client_test

import (
	"context"
	"errors"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

func (c testClient) prepare(tx *client.Tx, xid string) {
	c.t.Helper()
	if readOnly, err := tx.Prepare(c.ctx, xid); err != nil || readOnly {
		c.t.Fatalf("the prepare of %s: read-only is %v, and the error is %v", xid, readOnly, err)
	}
}

func TestPreparedTransactionsAreEndedAfterARestart(t *testing.T) {
	srv, c := start(t, "")
	c.put("in", "a", "b")
	c.prepare(c.forwardInTx(c.get("in"), "out"), "first")
	c.prepare(c.forwardInTx(c.get("in"), "out"), `<second> & "é"`)
	srv.Restart()

	listed, err := c.Prepared(c.ctx)
	check(t, err)
	if len(listed) != 2 || listed[0].XID != "first" || listed[0].State != protocol.StatePrepared || listed[0].Sent != 1 || listed[0].Received != 1 {
		t.Fatalf("in doubt: %+v", listed)
	}
	wantBodies(t, c.bodies("out"))
	check(t, c.CommitPrepared(c.ctx, listed[0].XID))
	check(t, c.RollbackPrepared(c.ctx, listed[1].XID))
	wantError(t, c.CommitPrepared(c.ctx, "first"), protocol.NotFound)
	wantBodies(t, c.bodies("out"), "a")
	wantBodies(t, c.bodies("in"), "b")
}

func TestAPrepareThatFailsReturnsItsDeliveries(t *testing.T) {
	_, c := start(t, smallQueues)
	taken := c.Begin()
	check(t, taken.Put("small.q", client.Message{Body: "first"}))
	c.prepare(taken, "taken")
	for xid, code := range map[string]protocol.Code{"taken": protocol.InUse, "": protocol.BadHeader, "free": protocol.QueueFull} {
		c.put("in", "a")
		tx := c.forwardInTx(c.get("in"), "small.q")
		_, err := tx.Prepare(c.ctx, xid)
		wantError(t, err, code)
		wantError(t, tx.Rollback(), client.ErrTxDone)
		if d := c.get("in"); d.DeliveryCount != 2 {
			t.Fatalf("after the prepare of %q, the next delivery has the count %d", xid, d.DeliveryCount)
		} else {
			check(t, d.Ack(c.ctx))
		}
	}
	if readOnly, err := c.Begin().Prepare(c.ctx, "empty"); err != nil || !readOnly {
		t.Errorf("an empty transaction: read-only is %v, and the error is %v", readOnly, err)
	}
}

// canceledByWaiting is a context that ends as soon as a call waits with it.
type canceledByWaiting struct {
	context.Context
	cancel context.CancelFunc
}

func (ctx canceledByWaiting) Done() <-chan struct{} {
	ctx.cancel()
	return ctx.Context.Done()
}

func TestAPrepareThatIsGivenUpAndRolledBackReturnsItsDeliveries(t *testing.T) {
	_, c := start(t, "")
	for range 20 { // the rollback may reach the server before or after the transaction's work
		c.put("in", "a")
		ctx, cancel := context.WithCancel(c.ctx)
		if _, err := c.forwardInTx(c.get("in"), "out").Prepare(canceledByWaiting{ctx, cancel}, "x"); err != nil {
			wantError(t, err, client.ErrUnknownOutcome)
		}
		if err := c.RollbackPrepared(c.ctx, "x"); !errors.Is(err, protocol.NotFound) {
			check(t, err)
		}
		check(t, c.get("in").Ack(c.ctx))
	}
	wantBodies(t, c.bodies("out"))
}

func TestAForcedOutcomeIsAnErrorUntilItIsForgotten(t *testing.T) {
	_, c := start(t, "")
	c.put("in", "a", "b")
	c.prepare(c.forwardInTx(c.get("in"), "out"), "a")
	c.prepare(c.forwardInTx(c.get("in"), "out"), "b")
	check(t, c.ForceCommit(c.ctx, "a"))
	check(t, c.ForceRollback(c.ctx, "b"))
	wantError(t, c.RollbackPrepared(c.ctx, "a"), client.ErrHeuristicCommit)
	wantError(t, c.CommitPrepared(c.ctx, "b"), client.ErrHeuristicRollback)
	check(t, c.ForgetPrepared(c.ctx, "b"))
	wantError(t, c.CommitPrepared(c.ctx, "b"), protocol.NotFound)
	wantBodies(t, c.bodies("out"), "a")
}
