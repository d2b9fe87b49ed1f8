package broker

import (
	"encoding/binary"
	"math"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store"
)

// Every record but a removal has a price, which package store defines. A request
// works out the price of all its records before it changes anything, and is
// refused if the disk cannot take them. What the broker writes of its own accord
// is deferred instead; see deferred.go. So nothing takes the space that the log
// keeps for removals and compaction.
//
// The prices here are upper bounds.

// A fund is the space that a record is paid from.
type fund uint8

const (
	fromRoom           fund = iota // messages, and whatever can wait without harm
	fromHeadroom                   // what consumers need in order to go on when there is no room
	fromSettlementRoom             // what settling a message takes: a link's pledge, or the number of a COMMIT
	prepaid                        // the price of the current request includes it
)

const (
	// maxRequestPrice and maxStepPrice keep the batch of a step within what the log takes.
	maxRequestPrice = 1536 << 20
	maxStepPrice    = 1792 << 20

	numberFieldBytes = 1 + binary.MaxVarintLen64
	textFieldBytes   = 1 + binary.MaxVarintLen32 // without the text
	queueNumberBytes = len("4294967295")
)

// available returns what is left of a fund after the records of this step.
func (j *journal) available(f fund) int64 {
	spent := j.batch.Price() + j.owedPrice
	switch f {
	case fromRoom:
		// The scratch log is on the same disk.
		return min(j.log.Room()-j.scratch.Unsynced()-j.spill.Price(), maxStepPrice) - spent
	case fromHeadroom:
		return min(j.headroom(), maxStepPrice) - spent
	case fromSettlementRoom:
		return min(j.settlementRoom(), maxStepPrice) - spent
	}
	return math.MaxInt64
}

func (j *journal) headroom() int64 {
	if log, ok := j.log.(HeadroomLog); ok {
		return log.Headroom()
	}
	return j.log.Room()
}

func (j *journal) settlementRoom() int64 {
	if log, ok := j.log.(SettlementLog); ok {
		return log.SettlementRoom()
	}
	return j.headroom()
}

// scratchRoom is the room for contents that go to the scratch log.
func (j *journal) scratchRoom() int64 {
	return min(j.available(fromRoom), j.scratch.Room()-j.log.Unsynced()-j.batch.Price()-j.spill.Price())
}

func (j *journal) affords(f fund, price int64) bool { return price == 0 || price <= j.available(f) }

// checkPrice refuses a request that its fund cannot pay for.
func (j *journal) checkPrice(f fund, price int64) *protocol.Error {
	if j.affords(f, price) {
		return nil
	}
	return diskFull(price, j.available(f))
}

func diskFull(price, available int64) *protocol.Error {
	return protocol.Errorf(protocol.StoreFull, "the server's disk is nearly full: the request needs %d bytes, and there is room for %d; "+
		"consuming still works, and makes room", price, max(available, 0))
}

// contentPrice is the price of storing a message, without its entries.
func contentPrice(contentBytes int, key, group string) int64 {
	return store.PutPrice(5*numberFieldBytes+2*textFieldBytes+len(key)+len(group), contentBytes)
}

// statePrice is the price of an entry's state. textBytes is the length of its topic, origin, reason and pledge.
func statePrice(textBytes int) int64 {
	const counts, times, ids = 2 + 4 + 4 + 2, 2 * numberFieldBytes, 2 * numberFieldBytes
	return store.MarkPrice(counts + times + ids + 4*textFieldBytes + textBytes)
}

// textBytes is what a death adds to the texts of a state.
func (d *death) textBytes() int {
	if d == nil {
		return 0
	}
	return len(d.origin) + len(d.reason)
}

// stateTextBytes is the length of the texts in the present state of e.
func (b *Broker) stateTextBytes(q *queue, e *entry) int {
	bytes := q.extra(e).death.textBytes()
	if e.topic != 0 {
		bytes += len(b.topics.handles.items[e.topic].name)
	}
	return bytes
}

// copyPrice is the price of giving a queue a new entry for the message of e, with that much text in its state.
func (b *Broker) copyPrice(to protocol.Destination, from *queue, e *entry, textBytes int) int64 {
	if e.flags&persistent == 0 {
		return 0
	}
	price := b.definitionPrice(to) + statePrice(textBytes)
	if e.flags&stored != 0 {
		return price + store.LinkPrice
	}
	return price + contentPrice(int(e.size), from.extra(e).key, b.groupName(e)) + store.EntryPrice
}

// deadLetterPrice is the price of dead-lettering e. It includes the state of a stand-in.
func (b *Broker) deadLetterPrice(q *queue, e *entry, to protocol.Destination, d *death) int64 {
	price := b.copyPrice(to, q, e, d.textBytes())
	if d.standIn != 0 && e.flags&stored != 0 {
		price += statePrice(b.stateTextBytes(q, e))
	}
	return price
}

// definitionPrice is the price of recording that a queue exists. It is 0 once that is recorded.
func (b *Broker) definitionPrice(d protocol.Destination) int64 {
	if q := b.queues[d]; d.Kind != protocol.Queue || q != nil && !q.undefined {
		return 0
	}
	return queueNumberPrice() + store.SetPrice(len(keyQueue)+queueNumberBytes, len(d.Name))
}

func queueNumberPrice() int64 { return store.SetPrice(len(keyQueueNumber), queueNumberBytes) }

// subscriptionPrice is the price of recording a subscription, be it new or changed.
func subscriptionPrice(s *subscription) int64 {
	if !s.durable {
		return 0
	}
	return queueNumberPrice() + store.SetPrice(len(keySubscription)+queueNumberBytes, len(s.encode()))
}

// duplicateIDPrice is the price of remembering a message's duplicate-id.
func duplicateIDPrice(m *message) int64 {
	if m.mark == "" || !m.persistent {
		return 0
	}
	return store.SetPrice(len(keyMark)+len(m.mark), 2*binary.MaxVarintLen64)
}

// sequencePrice is the price of recording a producer's sequence number.
func sequencePrice(c *Conn, n numbering) int64 {
	if n.producer == "" {
		return 0
	}
	return store.SetPrice(len(keyProducer)+len(n.producer), 2*binary.MaxVarintLen64+len(c.user.Name()))
}

// channelPrice is the price of recording a channel with that ticket as its mark.
func channelPrice(p *peer, key, ticket string) int64 {
	return store.SetPrice(len(key), 3*textFieldBytes+len(ticket)+len(p.conn.user.Name())+len(p.name))
}
