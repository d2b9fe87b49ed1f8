package broker

import (
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
)

const (
	// All open transactions together may hold this many times max-transaction-bytes.
	transactionBytesFactor = 4
	// heldMessageBytes is what a PUT in a transaction costs beyond its content. It counts only towards that total.
	heldMessageBytes = 256
	// idleTransactionTime is how long a transaction may go without a PUT before any other may take its memory.
	idleTransactionTime = 10 * time.Second
)

// transactionTable is what the transactions of all connections share.
//
// When their budget is used up, a PUT displaces other connections' transactions that are idle, or hold over twice as much as
// its own would. So no client keeps the others from their transactions, and transactions of one size do not displace each other.
type transactionTable struct {
	bytes         int64
	holders       container.List[transaction] // have messages and are not committing; the longest idle first
	committing    container.List[largeCommit]
	deduplicating *largeCommit // the one that has duplicate ids
}

func (tx *transaction) overhead() int64 { return int64(len(tx.messages)) * heldMessageBytes }

// reserve charges a transaction for one more message. The limit is max-transaction-bytes.
func (ts *transactionTable) reserve(tx *transaction, bytes, limit, now int64) *protocol.Error {
	fits := func() bool { return (ts.bytes-tx.overhead()+bytes)/transactionBytesFactor <= limit }
	// A transaction that is passed over goes to the back, so that the search is short however many there are.
	for tries := min(ts.holders.Len(), entriesPerStep); tries > 0 && !fits(); tries-- {
		other := ts.holders.Front()
		idle := now-other.usedAt >= idleTransactionTime.Milliseconds()
		if other.conn != tx.conn && (idle || other.bytes+other.overhead() > 2*(tx.bytes+tx.overhead()+bytes+heldMessageBytes)) {
			ts.displace(other, limit)
		} else {
			ts.holders.PushBack(&other.inHolders, other)
		}
	}
	if !fits() {
		return protocol.Errorf(protocol.TooLarge, "the server's open transactions would together pass %d times max-transaction-bytes, %d",
			transactionBytesFactor, limit)
	}
	tx.bytes, tx.usedAt = tx.bytes+bytes, now
	ts.bytes += bytes + heldMessageBytes
	ts.holders.PushBack(&tx.inHolders, tx)
	return nil
}

func (ts *transactionTable) displace(tx *transaction, limit int64) {
	tx.fail(protocol.Errorf(protocol.TooLarge, "the server's open transactions together reached %d times max-transaction-bytes, %d, "+
		"and this one was idle or much larger than another that needed the memory", transactionBytesFactor, limit))
	ts.release(tx)
	tx.displaced, tx.messages, tx.duplicates, tx.bytes = true, nil, nil, 0
}

func (ts *transactionTable) release(tx *transaction) {
	tx.inHolders.Remove()
	ts.bytes -= tx.bytes + tx.overhead()
}
