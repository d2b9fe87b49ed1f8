package adapter

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/openwire"
)

// A replay follows a failover: client that has reconnected. Such a client first repeats its login, its temporary
// destinations, its producers, its consumers and its open transactions. Nothing marks a command as repeated, and nothing
// in the client waits for the answer. The replay is certainly over at the first command of a kind that is no part of it.
type replay struct {
	reconnected bool
	over        bool
}

// mayBeRunning reports whether the current command may be a repeated one.
func (r *replay) mayBeRunning() bool { return r.reconnected && !r.over }

func (r *replay) noteCommand(command openwire.Command) {
	switch command := command.(type) {
	case *openwire.MessageAck, *openwire.MessagePull, *openwire.ConsumerControl:
		r.over = true
	case *openwire.Message:
		r.over = r.over || command.Transaction == nil
	case *openwire.TransactionInfo:
		r.over = r.over || command.Operation == openwire.CommitOnePhase
	}
}

// lostAcksReason is why a transaction for which mayHaveLostAcks holds is rolled back.
const lostAcksReason = "the client repeated the transaction after it had reconnected, but does not repeat acknowledgements"

// A repetition describes a transaction that began during a replay. The client repeats a transaction's sends, but not its
// acknowledgements. If such a transaction committed, the messages that it had received would be processed twice.
type repetition struct {
	// A client numbers its commands without gaps, and repeats them under their old numbers. So no command of
	// the transaction is missing if the command that ends it has the number nextCommand, or a lower one.
	nextCommand int32
	session     *int64 // of a local transaction's producers; nil until one has sent
}

// newRepetition returns nil for a transaction that certainly began on this socket.
func (r *replay) newRepetition(begin openwire.Header) *repetition {
	if !r.mayBeRunning() {
		return nil
	}
	return &repetition{nextCommand: begin.CommandID + 1}
}

// noteTransactedSend counts a send as one of its transaction's commands.
func (c *connection) noteTransactedSend(m *openwire.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	tx := c.transactions[transactionName(m.Transaction)]
	if tx == nil || tx.repetition == nil {
		return
	}
	tx.repetition.nextCommand++
	if !tx.xa && m.Producer != nil {
		tx.repetition.session = new(m.Producer.Session)
	}
}

// mayHaveLostAcks is for the command that commits a local transaction, or ends a branch. It is called with mu held.
// A client sends all its acknowledgements just before that command, so either all of them are lost or none is.
func (c *connection) mayHaveLostAcks(tx *transaction, end openwire.Header) bool {
	if tx == nil || tx.repetition == nil || len(tx.acknowledged) > 0 || end.CommandID-tx.repetition.nextCommand <= 0 {
		return false
	}
	for id := range c.consumers {
		if session := tx.repetition.session; session == nil || *session == id.Session {
			return true
		}
	}
	return false
}

// writeAnswerToRepeatable is writeAnswer for a command that a replay may hold. The ExceptionListener is told
// of a failure too, because a program would otherwise wait for ever on a consumer that no longer exists.
func (c *connection) writeAnswerToRepeatable(command openwire.Header, mayBeRepeated bool, err *protocol.Error) {
	c.writeAnswer(command, err)
	if mayBeRepeated && command.ResponseRequired {
		c.writeAnswer(openwire.Header{}, err)
	}
}
