package adapter

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/wompmq/womp/server/internal/openwire"
)

// A delivery is a message that a consumer has been sent.
type delivery struct {
	sequence    int64  // the BrokerSequence of the dispatch
	messageHash uint64 // of the rest of the message's id, whose text would keep the message in memory
	ackID       string
	taken       bool         // the client has said that its program has this delivery and all before it
	heldBefore  bool         // the client has set this delivery aside, because its program has the message from an earlier socket
	settled     bool         // the delivery only waits to be removed from the list
	transaction *transaction // that has acknowledged the delivery
}

// isOpen reports whether an acknowledgement can still apply to the delivery.
func (d *delivery) isOpen() bool { return !d.settled && d.transaction == nil }

// deliveries lists one consumer's deliveries in the order of their dispatch, by which a client names a range.
type deliveries struct {
	list          []delivery
	settled       int
	bytesSinceAck int64 // of the bodies that were dispatched since the client last acknowledged, or was asked to
}

var hashSeed = maphash.MakeSeed()

// hashID covers the parts of an id that a client compares.
func hashID(id *openwire.MessageID) uint64 {
	key := struct {
		producer openwire.ProducerID
		sequence int64
	}{sequence: id.ProducerSequence}
	if id.Producer != nil {
		key.producer = *id.Producer
	}
	return maphash.Comparable(hashSeed, key)
}

func (ds *deliveries) add(id *openwire.MessageID, ackID string) {
	ds.list = append(ds.list, delivery{sequence: id.BrokerSequence, messageHash: hashID(id), ackID: ackID})
}

// search returns the index of the delivery with a sequence, or else of the first with a higher one.
func (ds *deliveries) search(sequence int64) (index int, found bool) {
	return slices.BinarySearchFunc(ds.list, sequence, func(d delivery, sequence int64) int { return cmp.Compare(d.sequence, sequence) })
}

// find returns the index of the delivery that an id names, or -1. An id from an earlier connection
// has a sequence that means nothing here, and names the new delivery of the same message.
func (ds *deliveries) find(id *openwire.MessageID, fromEarlierConnection bool) int {
	hash := hashID(id)
	if fromEarlierConnection {
		return slices.IndexFunc(ds.list, func(d delivery) bool { return d.messageHash == hash && !d.settled })
	}
	if i, found := ds.search(id.BrokerSequence); found && ds.list[i].messageHash == hash && !ds.list[i].settled {
		return i
	}
	return -1
}

// between returns the unsettled deliveries from one index to another, in the order in which the client's program has them.
// The program had those that are heldBefore ahead of all the others, wherever they stand in the list.
func (ds *deliveries) between(first, last int) (found []*delivery) {
	collect := func(list []delivery, wanted func(*delivery) bool) {
		for i := range list {
			if d := &list[i]; !d.settled && wanted(d) {
				found = append(found, d)
			}
		}
	}
	heldBefore := func(d *delivery) bool { return d.heldBefore }
	other := func(d *delivery) bool { return !d.heldBefore }
	switch span := ds.list[min(first, last) : max(first, last)+1]; {
	case ds.list[last].heldBefore:
		collect(span, heldBefore)
	case ds.list[first].heldBefore:
		collect(ds.list[first:], heldBefore)
		collect(ds.list[:last+1], other)
	default:
		collect(span, other)
	}
	return found
}

// lastAckIDUpTo returns the ack-id of the newest delivery whose sequence is not higher than the given one, or "".
func (ds *deliveries) lastAckIDUpTo(sequence int64) string {
	end, found := ds.search(sequence)
	if found {
		end++
	}
	if end == 0 {
		return ""
	}
	return ds.list[end-1].ackID
}

// take marks the deliveries up to an index as taken, and returns the ack-ids that this concerns. A client that
// orders by priority has taken count deliveries, of which some may come after that index.
func (ds *deliveries) take(last, count int) (ackIDs []string) {
	end := 0
	for ; end < len(ds.list) && count > 0; end++ {
		if !ds.list[end].settled {
			count--
		}
	}
	for i := max(last, end-1); i >= 0 && !ds.list[i].taken; i-- {
		ds.list[i].taken = true
		if ds.list[i].isOpen() {
			ackIDs = append(ackIDs, ds.list[i].ackID)
		}
	}
	return ackIDs
}

// settle must be followed by compact, once no index or pointer into the list is in use.
func (ds *deliveries) settle(d *delivery) {
	d.settled, d.transaction = true, nil
	ds.settled++
	ds.bytesSinceAck = 0
}

// compact removes the settled deliveries, at a cost in proportion to their number.
func (ds *deliveries) compact() {
	for len(ds.list) > 0 && ds.list[0].settled {
		ds.list[0] = delivery{}
		ds.list, ds.settled = ds.list[1:], ds.settled-1
	}
	if ds.settled > len(ds.list)/2 {
		ds.list, ds.settled = slices.DeleteFunc(ds.list, func(d delivery) bool { return d.settled }), 0
	}
}
