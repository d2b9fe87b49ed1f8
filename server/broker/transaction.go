package broker

import (
	"cmp"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/record"
)

const maxOpenTransactions = 1000 // on one connection

// rolledBackReason is the reason for a rollback whose client gave none.
const rolledBackReason = "its transaction was rolled back"

// A transaction lives in memory until COMMIT writes it.
type transaction struct {
	conn       *Conn
	id         string
	branch     *branch // nil unless it is an XA transaction
	messages   []*message
	duplicates map[string]record.Original // by the duplicate keys of its messages
	acked      []*delivery
	heldAcks   []deliveryRef // see held.go
	heldNacks  []deliveryRef
	bytes      int64
	failure    *protocol.Error // the first
	ended      bool

	inHolders container.Node[transaction]
	usedAt    int64 // on the steady clock, when it was last given a message
	displaced bool  // its messages were dropped, through no fault of its deliveries
}

func (tx *transaction) addMessage(m *message) {
	tx.messages = append(tx.messages, m)
	if m.duplicateKey != "" {
		if tx.duplicates == nil {
			tx.duplicates = map[string]record.Original{}
		}
		tx.duplicates[m.duplicateKey] = m.original()
	}
}

// operations returns the number of PUTs and ACKs, which max-transaction-ops limits.
func (tx *transaction) operations() int { return len(tx.messages) + len(tx.acked) + len(tx.heldAcks) }

// fail makes the transaction's COMMIT fail.
func (tx *transaction) fail(err *protocol.Error) {
	if tx.failure == nil {
		tx.failure = err
	}
}

// transaction returns nil for a request that names none. It returns a branch that the connection has stopped working in with an error.
func (c *Conn) transaction(id string) (*transaction, *protocol.Error) {
	if id == "" {
		return nil, nil
	}
	for _, tx := range c.transactions {
		if tx.id == id && tx.branch != nil {
			return tx, tx.branch.checkAssociated(c)
		} else if tx.id == id {
			return tx, nil
		}
	}
	return nil, notOpen(id)
}

// localTransaction returns the transaction that a COMMIT or a ROLLBACK names.
func (c *Conn) localTransaction(r *protocol.Request) (*transaction, *protocol.Error) {
	tx, err := c.transaction(r.Transaction)
	if tx != nil && tx.branch != nil {
		return nil, protocol.Errorf(protocol.OutOfSequence, "%q is an XA transaction, which %s cannot end; use the command XA", tx.id, r.Command)
	}
	return tx, err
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
	if err := c.checkNewTransaction(r.Transaction); err != nil {
		return err
	}
	c.transactions = append(c.transactions, &transaction{conn: c, id: strings.Clone(r.Transaction)})
	req.ok()
	return nil
}

func (c *Conn) checkNewTransaction(id string) *protocol.Error {
	if tx, _ := c.transaction(id); tx != nil {
		return protocol.Errorf(protocol.InUse, "transaction %q is already open", id)
	}
	if len(c.transactions) >= maxOpenTransactions {
		return protocol.Errorf(protocol.TooLarge, "a connection may have %d open transactions", maxOpenTransactions)
	}
	return nil
}

func (b *Broker) checkTransactionLimits(tx *transaction, operations int, bytes int64) *protocol.Error {
	switch limits := &b.config.Limits; {
	case tx.ended:
		return notOpen(tx.id)
	case tx.displaced:
		return tx.failure
	case tx.operations()+operations > limits.MaxTransactionOps:
		return protocol.Errorf(protocol.TooLarge, "transaction %q would pass max-transaction-ops, %d", tx.id, limits.MaxTransactionOps)
	case tx.bytes+bytes > limits.MaxTransactionBytes:
		return protocol.Errorf(protocol.TooLarge, "transaction %q would pass max-transaction-bytes, %d", tx.id, limits.MaxTransactionBytes)
	}
	return nil
}

func (b *Broker) putInTransaction(req *request, tx *transaction, m *message) *protocol.Error {
	original, found := b.duplicates.Find(m.duplicateKey)
	if !found || b.isUndecided(m.duplicateKey) { // the COMMIT looks again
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
			if d.Kind == protocol.Queue && b.queues.byName.Get(d) == nil {
				if err := b.checkCreate(req.conn, d, 0); err != nil {
					return err
				}
			}
		}
	}
	if err := b.checkTransactionLimits(tx, 1, bytes); err != nil {
		return err
	}
	if err := b.transactions.reserve(tx, bytes, b.config.Limits.MaxTransactionBytes, b.steady.Now()); err != nil {
		return err
	}
	retained := m.retain()
	retained.sentOn = req.conn
	tx.addMessage(retained)
	req.confirmPut(m)
	return nil
}

func (b *Broker) ackInTransaction(req *request, tx *transaction, named []*delivery) *protocol.Error {
	if err := b.checkTransactionLimits(tx, len(named), 0); err != nil {
		return err
	}
	if len(named) > maxAcksAtOnce {
		req.settleInSteps(named, func(_ *task, d *delivery, _ bool) *protocol.Error {
			if tx.ended {
				return notOpen(tx.id)
			}
			b.addAck(tx, d)
			return nil
		})
		return nil
	}
	for _, d := range named {
		b.addAck(tx, d)
	}
	req.ok()
	return nil
}

// addAck moves a delivery from its consumer to the transaction that acknowledges it.
func (b *Broker) addAck(tx *transaction, d *delivery) {
	b.meter.Charge(1)
	d.transaction = tx
	d.inConsumer.Remove()
	d.consumer.forgetIfDone()
	b.steady.Stop(&d.timeout)
	d.markTaken()
	tx.acked = append(tx.acked, d)
	if tx.branch != nil && d.queue.remote != nil {
		tx.fail(errRemoteAckInBranch)
	}
}

// rollback runs ROLLBACK.
func (b *Broker) rollback(req *request, r *protocol.Request) *protocol.Error {
	tx, err := req.conn.localTransaction(r)
	if err != nil {
		return err
	}
	b.rollbackTransaction(req, tx, r.Reason)
	return nil
}

func (b *Broker) rollbackTransaction(req *request, tx *transaction, reason string) {
	reason = cmp.Or(strings.Clone(reason), rolledBackReason)
	req.confirmAfterTask(func(t *task) *protocol.Error {
		t.abort(req.conn, tx, true, reason)
		return nil
	})
}

// abort ends a transaction without effect, and requeues the messages that it acknowledged.
func (t *task) abort(c *Conn, tx *transaction, countFailure bool, reason string) {
	if tx.ended {
		return // its connection is closing, and has seen to that
	}
	t.broker.endTransaction(c, tx)
	t.requeueAcked(tx, countFailure, reason)
}

func (b *Broker) endTransaction(c *Conn, tx *transaction) {
	tx.ended = true
	c.transactions = container.Without(c.transactions, tx)
	b.transactions.release(tx)
	if tx.branch != nil {
		b.closeBranch(tx.branch)
	}
}
