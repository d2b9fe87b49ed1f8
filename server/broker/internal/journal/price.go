package journal

import (
	"math"
	"time"

	"github.com/wompmq/womp/protocol"
)

// Every record but a removal has a price, which package store defines. A request
// works out the price of all its records before it changes anything, and is
// refused if the disk cannot take them. What the broker writes of its own accord
// is deferred instead. So nothing takes the space that the log keeps for removals
// and compaction.

// A Fund is the space that a record is paid from.
type Fund uint8

// The funds.
const (
	Room           Fund = iota // for messages, and for whatever can wait without harm
	Headroom                   // for what consumers need in order to go on when there is no room
	SettlementRoom             // for what acknowledging a message takes: the record of a transfer, or the number of a COMMIT
	Prepaid                    // the price of the current request includes the record
)

// RetryDelay is how often whatever waits for disk space looks for it.
const RetryDelay = 100 * time.Millisecond

// These two keep the batch of a step within what the log takes.
const (
	maxRequestPrice = 1536 << 20
	maxStepPrice    = 1792 << 20
)

// Owe notes the price of a record that is added as the step ends.
func (w *Writer) Owe(price int64) { w.owedPrice += price }

// LogRoom returns the log's own figure for its room.
func (w *Writer) LogRoom() int64 { return w.log.Room() }

// available returns what is left of a fund after the records of this step.
func (w *Writer) available(f Fund) int64 {
	spent := w.Batch.Price() + w.owedPrice
	switch f {
	case Room:
		// The scratch log is on the same disk.
		return min(w.log.Room()-w.scratch.Unsynced()-w.Spill.Price(), maxStepPrice) - spent
	case Headroom:
		return min(w.headroom(), maxStepPrice) - spent
	case SettlementRoom:
		return min(w.settlementRoom(), maxStepPrice) - spent
	}
	return math.MaxInt64
}

// ScratchRoom returns the room for contents that go to the scratch log.
func (w *Writer) ScratchRoom() int64 {
	return min(w.available(Room), w.scratch.Room()-w.log.Unsynced()-w.Batch.Price()-w.Spill.Price())
}

// Affords reports whether a fund can pay a price.
func (w *Writer) Affords(f Fund, price int64) bool { return price == 0 || price <= w.available(f) }

// CheckPrice refuses a request that its fund cannot pay for.
func (w *Writer) CheckPrice(f Fund, price int64) *protocol.Error {
	if w.Affords(f, price) {
		return nil
	}
	return diskFull(price, w.available(f))
}

// CheckMessagePrice is CheckPrice for a request that stores messages. With spills, some may go to the scratch log.
func (w *Writer) CheckMessagePrice(price int64, spills bool) *protocol.Error {
	room := w.available(Room)
	if spills {
		room = w.ScratchRoom()
	}
	switch {
	case price > maxRequestPrice:
		return protocol.Errorf(protocol.TooLarge, "the request needs %d bytes of disk for its messages and every queue's copy; the limit is %d", price, maxRequestPrice)
	case price > room:
		return diskFull(price, room)
	}
	return nil
}

func diskFull(price, available int64) *protocol.Error {
	return protocol.Errorf(protocol.StoreFull, "the server's disk is nearly full: the request needs %d bytes, and there is room for %d; "+
		"consuming still works, and makes room", price, max(available, 0))
}
