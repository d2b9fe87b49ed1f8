package adapter

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/openwire"
)

// A transaction manager may finish a branch on any connection. These functions let the
// connection that has the branch's deliveries find out, so that it reopens or forgets those.

// maxEndedBranches is how many ended branches a connection has before it asks the broker about the oldest.
const maxEndedBranches = 64

// reopenIfAcknowledgedAgain takes a second acknowledgement of a delivery to
// mean that the branch of the first was rolled back. It is called with mu held.
func (c *connection) reopenIfAcknowledgedAgain(from *consumer, ack *openwire.MessageAck) {
	if c.endedBranches.Len() == 0 {
		return
	}
	for _, id := range []*openwire.MessageID{ack.First, ack.Last} {
		i := c.findDelivery(from, id)
		if i < 0 {
			continue
		}
		if tx := from.deliveries.list[i].transaction; tx != nil && tx.isEndedBranch() && tx.name != transactionName(ack.Transaction) {
			c.endTransaction(tx.name, false)
		}
	}
}

func (tx *transaction) isEndedBranch() bool { return tx.xa && tx.associations == 0 }

// checkOldestEndedBranch sends an end, which changes nothing now but says whether the branch
// is over. If it is, a TOUCH says whether its deliveries are gone or back with their consumer.
func (c *connection) checkOldestEndedBranch() {
	tx, ackID := c.takeOldestEndedBranch()
	if tx == nil {
		return
	}
	var over bool
	c.onReply(c.addXA(protocol.ActionEnd, tx.name), func(reply *protocol.Reply) {
		over = reply.Err != nil && reply.Err.Code == protocol.NotFound || isHeuristic(reply.State)
	})
	touch := c.add(protocol.Touch)
	touch.AckIDs = append(touch.AckIDs, ackID)
	c.onReply(touch, func(reply *protocol.Reply) {
		switch {
		case c.transactions[tx.name] != tx || !tx.isEndedBranch():
		case over:
			c.endTransaction(tx.name, reply.Err != nil)
		default:
			c.endedBranches.Push(tx.name)
		}
	})
}

// takeOldestEndedBranch returns nil while there are few. Otherwise it also returns the ack-id of one of the branch's deliveries.
func (c *connection) takeOldestEndedBranch() (tx *transaction, ackID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.endedBranches.Len() > 0 {
		tx = c.transactions[c.endedBranches.Items()[0]]
		current := tx != nil && tx.isEndedBranch()
		if current && c.endedBranches.Len() <= maxEndedBranches {
			break
		}
		c.endedBranches.Drop(1)
		if current {
			first := tx.acknowledged[0]
			i, _ := first.consumer.deliveries.search(first.sequence)
			return tx, first.consumer.deliveries.list[i].ackID
		}
	}
	return nil, ""
}
