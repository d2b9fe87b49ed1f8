//go:build unix

package cluster_test

import (
	"errors"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

// prepareTransfer prepares a transaction that moves a new message from the queue in to the queue out. Its id is the body.
func prepareTransfer(t *testing.T, conn *client.Client, body string) {
	t.Helper()
	ctx := testContext(t)
	put(t, conn, "in", body)
	// The leader may change at any time, which rolls an unprepared transaction back.
	testwait.Until(t, "a confirmed prepare", func() bool {
		d, err := conn.Get(ctx, "in", &client.GetOptions{Wait: testwait.Timeout})
		check(t, err)
		tx := conn.Begin()
		check(t, errors.Join(tx.Ack(d), tx.Put("out", client.Message{Body: body})))
		_, err = tx.Prepare(ctx, body)
		if errors.Is(err, client.ErrUnknownOutcome) {
			_ = conn.RollbackPrepared(ctx, body) // it may not have been prepared
		}
		return err == nil
	})
}

func TestPreparedTransactionsOutliveTheLeaderAndAreInItsBackup(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3).start()
	ctx, conn := testContext(t), c.dial(nil)
	for _, xid := range []string{"committed", "rolled-back", "forced"} {
		prepareTransfer(t, conn, xid)
	}
	c.expect("transactions commit forced", 0)
	leader, restored := c.leader(), newCluster(t, 1)
	wantText(t, leader.log(), "forcing the outcome", "xid=forced", "heuristic-commit", "remote=127.0.0.1")
	c.expect("backup "+restored[0].data(), 0)
	leader.kill()

	for _, conn := range []*client.Client{conn, restored.start().dial(nil)} {
		listed, err := conn.Prepared(ctx)
		if err != nil || len(listed) != 3 || listed[0].State != protocol.StatePrepared || listed[2].State != protocol.StateHeuristicCommit {
			t.Fatalf("listed: %+v, %v", listed, err)
		}
		if d, err := conn.Get(ctx, "in", nil); !errors.Is(err, client.ErrEmpty) {
			t.Fatalf("a message that is in doubt was delivered: %+v, %v", d, err)
		}
		wantBodies(t, conn, "out", "forced")
		check(t, conn.CommitPrepared(ctx, "committed"))
		check(t, conn.RollbackPrepared(ctx, "rolled-back"))
		wantBodies(t, conn, "out", "committed", "forced")
		wantBodies(t, conn, "in", "rolled-back")
	}
}
