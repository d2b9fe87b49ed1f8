package broker

import (
	"math"
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dedup"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/record"
)

// commit runs COMMIT.
func (b *Broker) commit(req *request, r *protocol.Request) *protocol.Error {
	tx, err := req.conn.localTransaction(r)
	if err != nil {
		return err
	}
	return b.tryCommit(req, tx, dedup.Sequence{Producer: r.ProducerID, Number: r.Sequence}.Clone(), b.maxStepWork())
}

// tryCommit commits a transaction, or else aborts it. It commits in this step unless that is more
// than maxWork. It starts again after a job has evaluated slow selectors.
func (b *Broker) tryCommit(req *request, tx *transaction, sequence dedup.Sequence, maxWork int) *protocol.Error {
	c := req.conn
	if tx.ended {
		return notOpen(tx.id)
	}
	// A repeated COMMIT is looked for first. Its acknowledgements are stale because the first try took effect.
	repeated, err := b.isRepeated(c, sequence)
	if repeated {
		req.awaitTask(func(t *task) { t.abort(c, tx, false, "") }, func() *protocol.Error {
			req.confirmDuplicate(nil, record.Original{})
			return nil
		})
		return nil
	}
	if err != nil && tx.failure == nil {
		// The gap is an earlier request's fault. The transaction stays open, to be committed once that is mended.
		req.transaction = nil
		return err
	}
	tx.inHolders.Remove() // from here on, its memory is not taken away
	p, err := b.planTransaction(req, tx, sequence, maxWork)
	switch {
	case err == errNeedsSteps:
		b.commitLargeTransaction(req, tx, sequence)
	case err != nil:
		b.failCommit(req, tx, err)
	case len(p.evaluations) > 0:
		p.awaitEvaluations(req, b.commitAgain(req, tx, sequence, maxWork))
	case len(p.targets) > 0 && c.mustWait(p.price()):
		req.awaitLog(b.commitAgain(req, tx, sequence, maxWork))
	default:
		b.endTransaction(c, tx)
		for _, d := range tx.acked {
			if recorded := b.acknowledge(d); recorded {
				p.durable = true // what the transaction sends must not be seen while a crash could still bring its input back
			}
		}
		p.apply(req)
		b.recordSequence(req, sequence)
		req.confirmCommit(tx)
	}
	return nil
}

// commitAgain returns a function that calls tryCommit, for a COMMIT that has had to wait.
func (b *Broker) commitAgain(req *request, tx *transaction, sequence dedup.Sequence, maxWork int) func() *protocol.Error {
	return func() *protocol.Error {
		req.conn.noteLog()
		return b.tryCommit(req, tx, sequence, maxWork)
	}
}

func (b *Broker) commitLargeTransaction(req *request, tx *transaction, sequence dedup.Sequence) {
	retry := b.commitAgain(req, tx, sequence, b.maxStepWork())
	b.commitInSteps(req, tx, sequence, func(c *largeCommit, err *protocol.Error) *protocol.Error {
		switch err {
		case nil:
			req.confirmCommit(tx)
		case errNeedsJob:
			c.plan.awaitEvaluations(req, retry)
		case errThrottled:
			req.awaitLog(retry)
		case errSequenceUsed:
			return retry()
		case errNeedsOneStep:
			return b.tryCommit(req, tx, sequence, math.MaxInt)
		default:
			b.failCommit(req, tx, err)
		}
		return nil
	})
}

// confirmCommit applies the held NACKs of a transaction that has committed, and answers. The answer is OK unless
// a link was lost while a large commit was being published.
func (req *request) confirmCommit(tx *transaction) {
	if len(tx.heldNacks) == 0 && tx.failure == nil {
		req.ok()
		return
	}
	req.confirmAfterTask(func(t *task) *protocol.Error {
		t.applyHeldNacks(tx)
		return tx.failure
	})
}

// failCommit rolls a transaction back, and answers with the cause. Lack of disk or memory does not count as a failure of its deliveries.
func (b *Broker) failCommit(req *request, tx *transaction, cause *protocol.Error) {
	err := protocol.Errorf(cause.Code, "transaction %q was rolled back: %s", tx.id, cause.Text)
	req.confirmAfterTask(func(t *task) *protocol.Error {
		for len(tx.heldAcks) > 0 && !tx.ended {
			b.releaseHeldAcks(tx, entriesPerStep)
			t.pause()
		}
		t.abort(req.conn, tx, err.Code != protocol.StoreFull && !tx.displaced, err.Text)
		t.applyHeldNacks(tx)
		return err
	})
}

func (b *Broker) planTransaction(req *request, tx *transaction, sequence dedup.Sequence, maxWork int) (*plan, *protocol.Error) {
	if tx.failure != nil {
		return nil, tx.failure
	}
	p := b.newPlan(req.conn, maxWork)
	p.work = entryWork * (len(tx.acked) + len(tx.heldAcks))
	if err := p.checkWork(); err != nil {
		return nil, err
	}
	b.releaseHeldAcks(tx, len(tx.heldAcks))
	if tx.failure != nil {
		return nil, tx.failure
	}
	for _, d := range tx.acked {
		p.work += d.queue.messages.TrackingWork(false)
	}
	if err := p.checkWork(); err != nil {
		return nil, err
	}
	for _, m := range tx.messages {
		if p.work >= maxWork || b.isUndecided(m.duplicateKey) {
			return nil, errNeedsSteps
		}
		if _, found := b.duplicates.Find(m.duplicateKey); found {
			req.awaitAllRecords()
			p.spend(1)
		} else if err := p.addMessage(m, true); err != nil {
			return nil, err
		}
	}
	if len(p.evaluations) > 0 {
		return p, nil
	}
	return p, p.checkCommitPrice(tx, sequence.Price(req.conn.user.Name()))
}

// checkCommitPrice refuses a COMMIT that the disk cannot take. The sequence number of a COMMIT that only
// acknowledges is paid from the settlement room, and is never refused if the COMMIT removes a message from the log.
func (p *plan) checkCommitPrice(tx *transaction, sequencePrice int64) *protocol.Error {
	if len(tx.acked) == 0 || len(p.targets) > 0 {
		return p.checkPrice(sequencePrice)
	}
	if !slices.ContainsFunc(tx.acked, (*delivery).isStored) {
		if err := p.broker.journal.CheckPrice(journal.SettlementRoom, sequencePrice+p.valuePrice); err != nil {
			return err
		}
	}
	return p.checkPrice(0)
}
