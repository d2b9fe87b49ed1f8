package broker

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
)

const (
	maxOpenTransactions = 1000 // on one connection
	// All open transactions together may hold this many times max-transaction-bytes.
	transactionBytesFactor = 4
	// heldMessageBytes is what a PUT in a transaction costs beyond its content. It counts towards that total alone.
	heldMessageBytes = 256
)

// A transaction lives in memory until COMMIT writes it as one batch.
type transaction struct {
	id       string
	messages []*message
	marks    map[string]*mark
	acked    []*delivery
	bytes    int64
	failure  *protocol.Error // the first
	ended    bool
}

func (tx *transaction) overhead() int64 { return int64(len(tx.messages)) * heldMessageBytes }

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

// doubtTransactions fails every transaction that an unreadable frame may have been part of.
func (c *Conn) doubtTransactions(r *protocol.Request) {
	code := r.Err.Code
	if code == protocol.BadXML || code == protocol.BadFrame || code == protocol.TooLarge && r.Transaction == "" {
		for _, tx := range c.transactions {
			tx.fail(r.Err)
		}
	}
}

func (b *Broker) begin(c *Conn, r *protocol.Request) *protocol.Error {
	if tx, _ := c.transaction(r.Transaction); tx != nil {
		return protocol.Errorf(protocol.InUse, "transaction %q is already open", r.Transaction)
	}
	if len(c.transactions) >= maxOpenTransactions {
		return protocol.Errorf(protocol.TooLarge, "a connection may have %d open transactions", maxOpenTransactions)
	}
	c.transactions = append(c.transactions, &transaction{id: strings.Clone(r.Transaction)})
	b.ok(c)
	return nil
}

func (b *Broker) roomIn(tx *transaction, operations int, bytes int64) *protocol.Error {
	switch limits := &b.config.Limits; {
	case tx.ended:
		return notOpen(tx.id)
	case len(tx.messages)+len(tx.acked)+operations > limits.MaxTransactionOps:
		return protocol.Errorf(protocol.TooLarge, "transaction %q would pass max-transaction-ops, %d", tx.id, limits.MaxTransactionOps)
	case tx.bytes+bytes > limits.MaxTransactionBytes:
		return protocol.Errorf(protocol.TooLarge, "transaction %q would pass max-transaction-bytes, %d", tx.id, limits.MaxTransactionBytes)
	case (b.transactionBytes-tx.overhead()+bytes)/transactionBytesFactor > limits.MaxTransactionBytes:
		return protocol.Errorf(protocol.TooLarge, "the server's open transactions would together pass %d times max-transaction-bytes, %d",
			transactionBytesFactor, limits.MaxTransactionBytes)
	}
	return nil
}

func (b *Broker) putIn(c *Conn, tx *transaction, m *message) *protocol.Error {
	first, found := b.findMark(m.mark)
	if !found {
		first, found = tx.marks[m.mark]
	}
	if found {
		b.confirmDuplicate(c, m, first)
		return nil
	}
	var bytes int64
	for _, p := range m.parcels {
		bytes += int64(len(p.content))
		for _, d := range p.to {
			if d.Kind == protocol.Queue && b.queues[d] == nil {
				if err := b.mayCreate(c, d, 0); err != nil {
					return err
				}
			}
		}
	}
	if err := b.roomIn(tx, 1, bytes); err != nil {
		return err
	}
	tx.messages = append(tx.messages, m.keep())
	tx.bytes += bytes
	b.transactionBytes += bytes + heldMessageBytes
	if m.mark != "" {
		if tx.marks == nil {
			tx.marks = map[string]*mark{}
		}
		tx.marks[m.mark] = newMark(m)
	}
	b.confirmPut(c, m)
	return nil
}

func (b *Broker) ackIn(c *Conn, tx *transaction, named []*delivery) *protocol.Error {
	if err := b.roomIn(tx, len(named), 0); err != nil {
		return err
	}
	for _, d := range named {
		d.transaction = tx
		d.place.unlink()
		d.consumer.dismiss()
		b.steady.stop(&d.timeout)
		b.noteTaken(d)
		b.uncount(d)
	}
	tx.acked = append(tx.acked, named...)
	b.ok(c)
	return nil
}

func (b *Broker) commit(c *Conn, r *protocol.Request) *protocol.Error {
	tx, err := c.transaction(r.Transaction)
	if err != nil {
		return err
	}
	return b.conclude(c, tx, numbering{r.ProducerID, r.Sequence}.keep())
}

// checkCommitPrice refuses a planned COMMIT that the disk cannot take. The number of a COMMIT that only
// acknowledges comes from the settlement room, and is never refused if it removes a message from the log.
func (b *Broker) checkCommitPrice(tx *transaction, numberPrice int64) *protocol.Error {
	switch {
	case len(tx.acked) == 0 || len(b.plan.targets) > 0:
		b.plan.valuePrice += numberPrice
	case !slices.ContainsFunc(tx.acked, (*delivery).isStored):
		if err := b.journal.checkPrice(fromSettlementRoom, numberPrice+b.plan.valuePrice); err != nil {
			return err
		}
	}
	return b.checkPlanPrice()
}

// conclude commits a transaction, or else rolls it back.
func (b *Broker) conclude(c *Conn, tx *transaction, n numbering) *protocol.Error {
	if tx.ended {
		return notOpen(tx.id)
	}
	// A repeat comes first: its acknowledgements are stale because the first try took effect.
	repeated, err := b.checkNumber(c, n)
	if repeated {
		b.rollBack(c, tx, false, "")
		return nil
	}
	if err != nil && tx.failure == nil {
		// The gap is an earlier request's fault. The transaction stays open, to be committed once that is mended.
		c.ask.transaction = nil
		return err
	}
	err = tx.failure
	b.plan.reset()
	for i := 0; i < len(tx.messages) && err == nil; i++ {
		if _, found := b.findMark(tx.messages[i].mark); found {
			c.ask.need = b.journal.barrier()
		} else {
			err = b.planMessage(c, tx.messages[i], true)
		}
	}
	if err == nil && len(b.plan.questions) == 0 {
		err = b.checkCommitPrice(tx, sequencePrice(c, n))
	}
	if err != nil {
		err = protocol.Errorf(err.Code, "transaction %q was rolled back: %s", tx.id, err.Text)
		b.rollBack(c, tx, err.Code != protocol.StoreFull, err.Text)
		return err
	}
	if len(b.plan.questions) > 0 {
		b.awaitVerdicts(c, func() *protocol.Error { return b.conclude(c, tx, n) })
		return nil
	}
	b.endTransaction(c, tx)
	for _, d := range tx.acked {
		// What it sends must not be seen while a crash could still bring its input back.
		b.plan.durable = b.settle(d) || b.plan.durable
	}
	b.enact(c)
	b.takeNumber(c, n)
	b.ok(c)
	return nil
}

func (b *Broker) rollback(c *Conn, r *protocol.Request) *protocol.Error {
	tx, err := c.transaction(r.Transaction)
	if err != nil {
		return err
	}
	before := b.journal.batch.Len()
	b.rollBack(c, tx, true, "its transaction was rolled back")
	if b.journal.batch.Len() > before {
		b.confirmRecords(c)
	}
	b.ok(c)
	return nil
}

func (b *Broker) rollBack(c *Conn, tx *transaction, blame bool, reason string) {
	b.endTransaction(c, tx)
	b.recover(tx.acked, blame, reason)
}

func (b *Broker) endTransaction(c *Conn, tx *transaction) {
	tx.ended = true
	c.transactions = without(c.transactions, tx)
	b.transactionBytes -= tx.bytes + tx.overhead()
}
