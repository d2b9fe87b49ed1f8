package broker

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dedup"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/record"
)

const (
	maxOpenTransactions = 1000 // on one connection
	// All open transactions together may hold this many times max-transaction-bytes.
	transactionBytesFactor = 4
	// heldMessageBytes is what a PUT in a transaction costs beyond its content. It counts only towards that total.
	heldMessageBytes = 256
)

// A transaction lives in memory until COMMIT writes it as one batch.
type transaction struct {
	id         string
	messages   []*message
	duplicates map[string]record.Original // by the duplicate keys of its messages
	acked      []*delivery
	heldAcks   []deliveryRef // see held.go
	heldNacks  []deliveryRef
	bytes      int64
	failure    *protocol.Error // the first
	ended      bool
}

// operations returns the number of PUTs and ACKs, which max-transaction-ops limits.
func (tx *transaction) operations() int { return len(tx.messages) + len(tx.acked) + len(tx.heldAcks) }

func (tx *transaction) overhead() int64 { return int64(len(tx.messages)) * heldMessageBytes }

// fail makes the transaction's COMMIT fail.
func (tx *transaction) fail(err *protocol.Error) {
	if tx.failure == nil {
		tx.failure = err
	}
}

// transaction returns nil for a request that names none.
func (c *Conn) transaction(id string) (*transaction, *protocol.Error) {
	if id == "" {
		return nil, nil
	}
	for _, tx := range c.transactions {
		if tx.id == id {
			return tx, nil
		}
	}
	return nil, notOpen(id)
}

func notOpen(id string) *protocol.Error {
	return protocol.Errorf(protocol.NotFound, "transaction %q is not open on this connection", id)
}

// failTransactionsIfUnreadable fails every transaction that a frame which could not be read may have been part of.
func (c *Conn) failTransactionsIfUnreadable(r *protocol.Request) {
	code := r.Err.Code
	if code == protocol.BadXML || code == protocol.BadFrame || code == protocol.TooLarge && r.Transaction == "" {
		for _, tx := range c.transactions {
			tx.fail(r.Err)
		}
	}
}

// begin runs BEGIN.
func begin(req *request, r *protocol.Request) *protocol.Error {
	c := req.conn
	if tx, _ := c.transaction(r.Transaction); tx != nil {
		return protocol.Errorf(protocol.InUse, "transaction %q is already open", r.Transaction)
	}
	if len(c.transactions) >= maxOpenTransactions {
		return protocol.Errorf(protocol.TooLarge, "a connection may have %d open transactions", maxOpenTransactions)
	}
	c.transactions = append(c.transactions, &transaction{id: strings.Clone(r.Transaction)})
	req.ok()
	return nil
}

func (b *Broker) checkTransactionLimits(tx *transaction, operations int, bytes int64) *protocol.Error {
	switch limits := &b.config.Limits; {
	case tx.ended:
		return notOpen(tx.id)
	case tx.operations()+operations > limits.MaxTransactionOps:
		return protocol.Errorf(protocol.TooLarge, "transaction %q would pass max-transaction-ops, %d", tx.id, limits.MaxTransactionOps)
	case tx.bytes+bytes > limits.MaxTransactionBytes:
		return protocol.Errorf(protocol.TooLarge, "transaction %q would pass max-transaction-bytes, %d", tx.id, limits.MaxTransactionBytes)
	case (b.usage.transactionBytes-tx.overhead()+bytes)/transactionBytesFactor > limits.MaxTransactionBytes:
		return protocol.Errorf(protocol.TooLarge, "the server's open transactions would together pass %d times max-transaction-bytes, %d",
			transactionBytesFactor, limits.MaxTransactionBytes)
	}
	return nil
}

func (b *Broker) putInTransaction(req *request, tx *transaction, m *message) *protocol.Error {
	original, found := b.duplicates.Find(m.duplicateKey)
	if !found {
		original, found = tx.duplicates[m.duplicateKey]
	}
	if found {
		req.confirmDuplicate(m, original)
		return nil
	}
	var bytes int64
	for _, routed := range m.copies {
		bytes += int64(len(routed.Content))
		for _, d := range routed.To {
			if d.Kind == protocol.Queue && b.queues.byName[d] == nil {
				if err := b.checkCreate(req.conn, d, 0); err != nil {
					return err
				}
			}
		}
	}
	if err := b.checkTransactionLimits(tx, 1, bytes); err != nil {
		return err
	}
	tx.messages = append(tx.messages, m.retain())
	tx.bytes += bytes
	b.usage.transactionBytes += bytes + heldMessageBytes
	if m.duplicateKey != "" {
		if tx.duplicates == nil {
			tx.duplicates = map[string]record.Original{}
		}
		tx.duplicates[m.duplicateKey] = m.original()
	}
	req.confirmPut(m)
	return nil
}

func (b *Broker) ackInTransaction(req *request, tx *transaction, named []*delivery) *protocol.Error {
	if err := b.checkTransactionLimits(tx, len(named), 0); err != nil {
		return err
	}
	for _, d := range named {
		b.addAck(tx, d)
	}
	req.ok()
	return nil
}

// addAck moves a delivery from its consumer to the transaction that acknowledges it.
func (b *Broker) addAck(tx *transaction, d *delivery) {
	d.transaction = tx
	d.inConsumer.Remove()
	d.consumer.forgetIfDone()
	b.steady.Stop(&d.timeout)
	d.markTaken()
	tx.acked = append(tx.acked, d)
}

// commit runs COMMIT.
func (b *Broker) commit(req *request, r *protocol.Request) *protocol.Error {
	tx, err := req.conn.transaction(r.Transaction)
	if err != nil {
		return err
	}
	return b.tryCommit(req, tx, dedup.Sequence{Producer: r.ProducerID, Number: r.Sequence}.Clone())
}

// tryCommit commits a transaction, or else aborts it. It starts again after a job has evaluated slow selectors.
func (b *Broker) tryCommit(req *request, tx *transaction, sequence dedup.Sequence) *protocol.Error {
	c := req.conn
	if tx.ended {
		return notOpen(tx.id)
	}
	// A repeated COMMIT is looked for first. Its acknowledgements are stale because the first try took effect.
	repeated, err := b.checkSequence(req, sequence)
	if repeated {
		req.awaitTask(func(t *task) { t.abort(c, tx, false, "") }, func() *protocol.Error { return nil })
		return nil
	}
	if err != nil && tx.failure == nil {
		// The gap is an earlier request's fault. The transaction stays open, to be committed once that is mended.
		req.transaction = nil
		return err
	}
	b.releaseHeldAcks(tx)
	p, err := b.planTransaction(req, tx, sequence)
	if err != nil {
		err = protocol.Errorf(err.Code, "transaction %q was rolled back: %s", tx.id, err.Text)
		req.confirmAfterTask(func(t *task) *protocol.Error {
			t.abort(c, tx, err.Code != protocol.StoreFull, err.Text)
			b.applyHeldNacks(req, tx)
			return err
		})
		return nil
	}
	if len(p.evaluations) > 0 {
		p.awaitEvaluations(req, func() *protocol.Error { return b.tryCommit(req, tx, sequence) })
		return nil
	}
	b.endTransaction(c, tx)
	for _, d := range tx.acked {
		if recorded := b.acknowledge(d); recorded {
			p.durable = true // what the transaction sends must not be seen while a crash could still bring its input back
		}
	}
	p.apply(req)
	b.recordSequence(req, sequence)
	b.applyHeldNacks(req, tx)
	req.ok()
	return nil
}

func (b *Broker) planTransaction(req *request, tx *transaction, sequence dedup.Sequence) (*plan, *protocol.Error) {
	if tx.failure != nil {
		return nil, tx.failure
	}
	p := b.newPlan(req.conn)
	for _, m := range tx.messages {
		if _, found := b.duplicates.Find(m.duplicateKey); found {
			req.awaitAllRecords()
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

// rollback runs ROLLBACK.
func (b *Broker) rollback(req *request, r *protocol.Request) *protocol.Error {
	tx, err := req.conn.transaction(r.Transaction)
	if err != nil {
		return err
	}
	req.confirmAfterTask(func(t *task) *protocol.Error {
		t.abort(req.conn, tx, true, "its transaction was rolled back")
		return nil
	})
	return nil
}

// abort ends a transaction without effect, and requeues the messages that it acknowledged.
func (t *task) abort(c *Conn, tx *transaction, countFailure bool, reason string) {
	t.broker.endTransaction(c, tx)
	t.requeueAtOnce(tx.acked, countFailure, reason)
}

func (b *Broker) endTransaction(c *Conn, tx *transaction) {
	tx.ended = true
	c.transactions = container.Without(c.transactions, tx)
	b.usage.transactionBytes -= tx.bytes + tx.overhead()
}
