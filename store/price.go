package store

import "encoding/binary"

// The price of a record is what appending it takes from [Journal.Room]: the
// record's own bytes, and the bytes that the journal must keep in reserve from
// then on, to remove or to copy what the record adds. A removal has no price,
// because the record that it undoes has paid for it.

const (
	// removalBytes is a removal in a frame of its own, without the key of a value.
	removalBytes = frameHeaderBytes + 1 + 8
	// copyTargetBytes is what an entry adds to a copy of its record, without its state.
	copyTargetBytes = 11

	entryReserveBytes = removalBytes + copyTargetBytes
	lengthBytes       = binary.MaxVarintLen32 // the most that a length or a queue's number takes
)

// The functions below give the most that the Batch method of that name adds to [Batch.Price].

// PutPrice is the price of storing a body with its meta, without the price of the entries.
func PutPrice(metaBytes, bodyBytes int) int64 {
	return int64(checkedFrom + 8 + 3*lengthBytes + metaBytes + bodyBytes)
}

// EntryPrice is what each queue of a Put adds to its price.
const EntryPrice = lengthBytes + entryReserveBytes

// LinkPrice is the price of a Link without a state.
const LinkPrice = 1 + 8 + 8 + 1 + EntryPrice

// MarkPrice is the price of recording a state.
func MarkPrice(stateBytes int) int64 { return int64(1 + 8 + lengthBytes + 2*stateBytes) }

// SetPrice is the price of storing a value.
func SetPrice(keyBytes, valueBytes int) int64 {
	size := checkedFrom + 2*lengthBytes + keyBytes + valueBytes
	return int64(size + valueReserveBytes(size))
}

// valueReserveBytes is enough to unset the value of a record of that size.
func valueReserveBytes(recordBytes int) int { return removalBytes + recordBytes }

// price returns the price of a parsed record. A copy is paid from the reserve.
func (r *record) price() int {
	switch r.kind {
	case kindPut:
		price := r.size()
		r.eachTarget(func(uint64, uint32, []byte) { price += entryReserveBytes })
		return price
	case kindLink:
		return r.size() + entryReserveBytes + len(r.state)
	case kindMark:
		return r.size() + len(r.state)
	case kindSet:
		return r.size() + valueReserveBytes(r.size())
	}
	return 0
}
