package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/record"
)

// resolveBranch commits a prepared branch, or rolls it back for a reason. Nobody sees the outcome before its record is synced.
func (b *Broker) resolveBranch(req *request, br *branch, commits bool, reason string) {
	c := br.commit
	br.commit = nil
	br.inDoubt.Remove()
	if br.Heuristic == 0 {
		b.journal.Batch.Unset(record.BranchKey(br.id))
	} else {
		b.journal.Batch.Set(record.BranchKey(br.id), br.Encode())
	}
	if commits {
		b.journal.Batch.Unset(record.CommitKey(br.id))
	}
	req.awaitAllRecords()
	sequence := req.requiredSequence
	req.awaitTask(func(t *task) {
		c.task, br.resolver = t, t
		t.awaitSync(sequence)
		switch {
		case sequence > b.journal.Committed(): // the broker is stopping, and the next start does the rest
		case commits:
			c.publish()
		default:
			c.rollBackPrepared(br, reason)
		}
		t.unlockAll()
		c.releaseHolds(br)
		c.releaseUncountedBytes()
		br.resolver = nil
		if br.Heuristic == 0 {
			b.branches.remove(br)
		}
	}, func() *protocol.Error {
		req.ok()
		return nil
	})
}

func (c *largeCommit) rollBackPrepared(br *branch, reason string) {
	c.undo()
	if br.Heuristic == 0 {
		c.requeueAcked(c.transaction, true, reason)
		return
	}
	// The consumers have done nothing wrong and know of no rollback, so none of them would redeliver a message itself.
	for _, d := range c.transaction.acked {
		c.pause()
		c.requeue(d, backlog.Outcome{})
	}
}

// forceBranch resolves a prepared branch without its transaction manager, and keeps the outcome for that to find.
func (b *Broker) forceBranch(req *request, br *branch, outcome record.Heuristic) *protocol.Error {
	if err := b.journal.CheckPrice(journal.SettlementRoom, br.Price()); err != nil {
		return err
	}
	br.Heuristic = outcome
	b.branches.heuristic++
	b.logBranch("forcing the outcome of an XA transaction", req.conn, br)
	b.resolveBranch(req, br, outcome == record.HeuristicCommit, "")
	return nil
}

func (b *Broker) forgetBranch(req *request, br *branch) {
	b.logBranch("forgetting the forced outcome of an XA transaction", req.conn, br)
	b.journal.Batch.Unset(record.BranchKey(br.id))
	b.branches.heuristic--
	b.branches.remove(br)
	req.awaitRecords()
	req.ok()
}

func (b *Broker) logBranch(event string, by *Conn, br *branch) {
	b.logger.Warn(event, "xid", br.XID, "outcome", br.state(), "sent", br.Sent, "received", br.Received,
		"by", by.user.Name(), "connection", by.id, "remote", by.remote)
}

func (table *branchTable) remove(br *branch) {
	table.byXID.Delete(br.XID)
	br.inRecorded.Remove()
	table.recordedByUser.Set(br.User, table.recordedByUser.Get(br.User)-1)
}
