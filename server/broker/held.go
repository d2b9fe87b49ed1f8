package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// A held ACK or NACK (extension.FlagHold) only notes its deliveries in the transaction. They remain their
// consumers' unacknowledged deliveries, so they can time out, and a rollback has nothing to undo.

// hold runs an ACK or a NACK that has extension.FlagHold.
func (b *Broker) hold(req *request, r *protocol.Request) *protocol.Error {
	tx, err := req.conn.transaction(r.Transaction)
	if err != nil {
		return err
	}
	if tx == nil {
		return protocol.Errorf(protocol.BadHeader, "a held %s needs a transaction", r.Command)
	}
	named, err := b.namedDeliveries(req.conn, r)
	if err != nil {
		if r.Command == protocol.Nack {
			req.transaction = nil // the message is already requeued, as the NACK asks, so the COMMIT need not fail
		}
		return err
	}
	if err := b.checkHoldLimits(tx, r.Command, len(named)); err != nil {
		return err
	}
	for _, d := range named {
		b.restartAckTimeout(d)
		d.markTaken()
		if r.Command == protocol.Ack {
			tx.heldAcks = append(tx.heldAcks, d.ref())
		} else {
			tx.heldNacks = append(tx.heldNacks, d.ref())
		}
	}
	req.ok()
	return nil
}

// checkHoldLimits applies max-transaction-ops to the held ACKs and NACKs together.
// Only an ACK also counts together with the transaction's PUTs.
func (b *Broker) checkHoldLimits(tx *transaction, command protocol.Command, deliveries int) *protocol.Error {
	if limit := b.config.Limits.MaxTransactionOps; len(tx.heldAcks)+len(tx.heldNacks)+deliveries > limit {
		return protocol.Errorf(protocol.TooLarge, "the transaction has too many acknowledgements; max-transaction-ops is %d", limit)
	}
	if command == protocol.Nack {
		return nil
	}
	return b.checkTransactionLimits(tx, deliveries, 0)
}

// releaseHeldAcks makes ordinary transactional ACKs of up to n of the held ones, just before a COMMIT.
// The transaction fails if any of the deliveries has ended meanwhile.
func (b *Broker) releaseHeldAcks(tx *transaction, n int) {
	n = min(n, len(tx.heldAcks))
	for _, ref := range tx.heldAcks[:n] {
		if d := ref.resolve(); d != nil && d.transaction == nil {
			b.addAck(tx, d)
		} else {
			tx.fail(protocol.Errorf(protocol.StaleAck, "a delivery that it acknowledged was settled, timed out or returned before the COMMIT"))
		}
	}
	tx.heldAcks = tx.heldAcks[n:]
}

// keepHeldAcks makes ordinary transactional ACKs of those held for a consumer that is ending, so that they can still be committed.
func (b *Broker) keepHeldAcks(c *consumer) {
	for _, tx := range c.conn.transactions {
		tx.heldAcks = slices.DeleteFunc(tx.heldAcks, func(ref deliveryRef) bool {
			d := ref.resolve()
			if d == nil || d.consumer != c || d.transaction != nil {
				return false
			}
			b.addAck(tx, d)
			return true
		})
	}
}

// applyHeldNacks requeues the deliveries that a transaction's held NACKs name.
func (t *task) applyHeldNacks(tx *transaction) {
	for _, ref := range tx.heldNacks {
		t.pause()
		if d := ref.resolve(); d != nil && d.transaction == nil {
			t.requeue(d, backlog.Outcome{Failed: true})
		}
	}
}
