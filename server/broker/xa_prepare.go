package broker

import (
	"cmp"
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/record"
)

// tryPrepare prepares the transaction of a branch, or else aborts it. It starts again after it has had to wait.
func (b *Broker) tryPrepare(req *request, tx *transaction) *protocol.Error {
	switch {
	case tx.ended:
		return notOpen(tx.id)
	case tx.failure != nil:
		b.failCommit(req, tx, tx.failure)
	case tx.operations() == 0:
		b.endTransaction(req.conn, tx)
		req.awaitAllRecords() // it may have left out a duplicate of a message that is not synced yet
		req.replyWithState(protocol.StateReadOnly)
	default:
		tx.inHolders.Remove() // from here on, its memory is not taken away
		b.prepareInSteps(req, tx)
	}
	return nil
}

func (b *Broker) prepareInSteps(req *request, tx *transaction) {
	retry := func() *protocol.Error {
		req.conn.noteLog()
		return b.tryPrepare(req, tx)
	}
	c := newLargeCommit(req, tx)
	c.preparing = true
	c.start(func(err *protocol.Error) *protocol.Error {
		switch err {
		case nil:
			req.replyWithState(protocol.StatePrepared)
		case errNeedsJob:
			c.plan.awaitEvaluations(req, retry)
		case errThrottled:
			req.awaitLog(retry)
		default:
			b.failCommit(req, tx, err)
		}
		return nil
	})
}

// fund returns what pays for the commit's own records. A branch that only acknowledges must be able to drain a full disk.
func (c *largeCommit) fund() journal.Fund {
	if c.preparing && c.entries == 0 {
		return journal.SettlementRoom
	}
	return journal.Headroom
}

// checkPrepare ends the check of a prepare, whose other records have that price.
func (c *largeCommit) checkPrepare(price int64) *protocol.Error {
	price += c.transaction.branch.Price()
	err := c.broker.journal.CheckPrice(c.fund(), price)
	if c.entries > 0 {
		err = c.plan.checkPrice(price)
	}
	if err != nil {
		return err
	}
	return c.open()
}

// prepare takes the place of the commit record. It ends with the one step after which the branch is prepared.
func (c *largeCommit) prepare() *protocol.Error {
	b, tx, br := c.broker, c.transaction, c.transaction.branch
	err := c.holdForBranch(br)
	if err == nil {
		err = cmp.Or(b.branches.checkNumber(br.User), c.checkUncountedBytes(), b.journal.CheckPrice(c.fund(), br.Price()))
	}
	if err != nil {
		c.releaseHolds(br)
		return err
	}
	br.PreparedAt, br.Sent, br.Received = b.wall.Now(), int64(len(tx.messages)), int64(len(tx.acked))
	b.journal.Batch.Set(record.BranchKey(c.id), br.Encode())
	c.request.awaitAllRecords()
	b.endTransaction(c.request.conn, tx)
	br.id, br.commit = c.id, c
	b.branches.addRecorded(br)
	c.chargeUncountedBytes()
	// The branch may stay in doubt for days, and must not keep the messages' contents or the connection in memory.
	tx.conn, tx.messages, tx.duplicates = nil, nil, nil
	c.request, c.duplicateKeys, c.plan = nil, nil, plan{}
	return nil
}

func (table *branchTable) addRecorded(br *branch) {
	table.byXID.Set(br.XID, br)
	table.recorded.PushBack(&br.inRecorded, br)
	table.recordedByUser.Set(br.User, table.recordedByUser.Get(br.User)+1)
	if br.Heuristic == 0 {
		table.inDoubt.PushBack(&br.inDoubt, br)
	} else {
		table.heuristic++
	}
}

// holdForBranch keeps the branch's queues from being removed, and its duplicate ids from being used.
func (c *largeCommit) holdForBranch(br *branch) *protocol.Error {
	for _, key := range c.addedKeys {
		c.spend(duplicateKeyWork)
		c.broker.branches.duplicateKeys.Set(key, br)
	}
	for _, q := range c.queues {
		c.spend(1)
		br.holdQueue(q)
	}
	for _, d := range c.transaction.acked {
		if err := c.goOn(); err != nil {
			return err
		}
		c.broker.meter.Charge(1)
		br.holdQueue(d.queue)
	}
	return c.goOn()
}

func (br *branch) holdQueue(q *queue) {
	if !br.queues.Contains(q) {
		br.queues.Add(q)
		q.branches++
	}
}

func (c *largeCommit) releaseHolds(br *branch) {
	for key := range paced(c.task, duplicateKeyWork, slices.Values(c.addedKeys)) {
		c.broker.branches.duplicateKeys.Delete(key)
	}
	for q := range paced(c.task, 1, br.queues.All) {
		br.queues.Remove(q)
		q.branches--
	}
}

// checkNotInDoubt refuses a message whose duplicate id belongs to a message of a prepared branch. To
// call it a duplicate would lose it if the branch rolled back, and to store it might store it twice.
func (table *branchTable) checkNotInDoubt(duplicateKey string) *protocol.Error {
	if table.duplicateKeys.Get(duplicateKey) == nil {
		return nil
	}
	return protocol.Errorf(protocol.InUse, "a message with this duplicate-id is in an XA transaction that is prepared; try again once that has ended")
}

// isInDoubt reports whether a prepared branch has acknowledged the delivery.
func (d *delivery) isInDoubt() bool {
	return d.transaction != nil && d.transaction.branch != nil && d.transaction.branch.commit != nil
}
