package adapter

import (
	"maps"
	"slices"
	"strconv"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/openwire"
)

// A transaction is one that the client has begun. It remembers its acknowledgements, because after
// a rollback their deliveries are still with the client, which delivers them to its program again.
type transaction struct {
	acknowledged []acknowledged
	repetition   *repetition // nil unless the client may have begun the transaction on an earlier socket

	// Of an XA branch:
	xa           bool
	name         string
	associations int             // the sessions that have begun it and not yet ended it
	refusal      *protocol.Error // of its last begin
}

type acknowledged struct {
	consumer *consumer
	sequence int64
}

// transactionName returns the broker's name for a transaction, or "" for nil.
func transactionName(id *openwire.TransactionID) string {
	switch {
	case id == nil:
		return ""
	case id.XA:
		return branchName(id)
	}
	return strconv.FormatInt(id.Value, 10)
}

func (c *connection) transact(info *openwire.TransactionInfo) *protocol.Error {
	switch {
	case info.Operation == openwire.Recover:
		c.recoverBranches(info.Header)
		return nil
	case info.Transaction == nil:
		return missingField(info, "a transaction id")
	case info.Transaction.XA:
		return c.transactXA(info)
	}
	name := transactionName(info.Transaction)
	switch info.Operation {
	case openwire.Begin:
		c.begin(name, info.Header)
	case openwire.CommitOnePhase:
		c.commit(name, info.Header)
	case openwire.Rollback:
		c.rollBack(name)
		c.answer(info.Header)
	default:
		return protocol.Errorf(protocol.BadHeader, "a local transaction can only begin, commit or roll back, and the operation is %d", info.Operation)
	}
	return nil
}

func (c *connection) begin(name string, command openwire.Header) {
	c.mu.Lock()
	repeated := c.transactions[name] != nil
	if !repeated {
		c.transactions[name] = &transaction{repetition: c.replay.newRepetition(command)}
	}
	c.mu.Unlock()
	if repeated {
		c.answer(command)
		return
	}
	r := c.add(protocol.Begin)
	r.Transaction = name
	c.onReply(r, func(reply *protocol.Reply) {
		if reply.Err != nil {
			c.endTransaction(name, false)
		}
		c.writeAnswer(command, reply.Err)
	})
}

// acknowledgeInTransaction leaves it to the commit to report a failure. The consumer may be nil.
func (c *connection) acknowledgeInTransaction(from *consumer, ack *openwire.MessageAck) {
	name := transactionName(ack.Transaction)
	ackIDs, err := c.addToTransaction(name, from, ack)
	if err != nil {
		c.failTransaction(name, err) // because another consumer may be given the message
	}
	c.addSettlement(protocol.Request{Command: protocol.Ack, Transaction: name, Tag: tagIgnoreFailure}, ackIDs)
}

// failTransaction makes a transaction's commit fail with err.
func (c *connection) failTransaction(name string, err *protocol.Error) {
	r := c.add(protocol.Ack)
	r.Transaction, r.Err, r.Tag = name, err, tagIgnoreFailure
}

func (c *connection) addToTransaction(name string, from *consumer, ack *openwire.MessageAck) (ackIDs []string, err *protocol.Error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tx := c.transactions[name]
	if tx == nil {
		return nil, protocol.Errorf(protocol.OutOfSequence, "the client acknowledged a message in a transaction that it had not begun")
	}
	named, err := c.namedDeliveries(from, ack)
	for _, d := range named {
		d.transaction = tx
		tx.acknowledged = append(tx.acknowledged, acknowledged{from, d.sequence})
		ackIDs = append(ackIDs, d.ackID)
	}
	return ackIDs, err
}

func (c *connection) commit(name string, command openwire.Header) {
	c.mu.Lock()
	incomplete := c.mayHaveLostAcks(c.transactions[name], command)
	c.mu.Unlock()
	if incomplete {
		c.failTransaction(name, protocol.Errorf(protocol.OutOfSequence, lostAcksReason))
	}
	r := c.add(protocol.Commit)
	r.Transaction = name
	c.onReply(r, func(reply *protocol.Reply) {
		c.endTransaction(name, reply.Err == nil)
		if reply.Err == nil || reply.Err.Code == protocol.StoreFailed { // after which the outcome is unknown
			c.writeAnswer(command, reply.Err)
			return
		}
		c.writeException(command, classRolledBack, reply.Err)
		if reply.Err.Code == protocol.StaleAck {
			// The client holds messages that went back to a linked broker. Only a lost socket makes it drop them.
			c.conn.Finish()
		}
	})
}

// rollBack passes over a transaction that is not open, as one is that began before the client reconnected.
func (c *connection) rollBack(name string) {
	c.mu.Lock()
	c.endTransaction(name, false)
	c.mu.Unlock()
	r := c.add(protocol.Rollback)
	r.Transaction, r.Tag = name, tagIgnoreFailure
}

// rollBackAll leaves XA branches alone, because they may be prepared. The others end with the socket.
func (c *connection) rollBackAll() {
	c.mu.Lock()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.transactions)), func(name string) bool { return c.transactions[name].xa })
	c.mu.Unlock()
	for _, name := range names {
		c.rollBack(name)
	}
}

// endTransaction settles a committed transaction's deliveries, or else opens them again. It is called with mu held.
func (c *connection) endTransaction(name string, committed bool) {
	tx := c.transactions[name]
	if tx == nil {
		return
	}
	delete(c.transactions, name)
	for _, a := range tx.acknowledged {
		ds := &a.consumer.deliveries
		i, _ := ds.search(a.sequence)
		ds.list[i].transaction = nil
		if committed {
			ds.settle(&ds.list[i])
			ds.compact()
		}
	}
}
