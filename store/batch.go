package store

import (
	"encoding/binary"
	"fmt"
	"math/bits"
)

// A batch that grew past this gives its memory back when it is reset.
const maxIdleBatchBytes = 16 << 20

// Batch is a list of changes that survive a crash together or not at all.
// The zero value is empty. Its methods only encode. They copy their arguments, except for a large body, which is immutable.
type Batch struct {
	encoding
	price int
}

// Put stores one body, and adds the entries id, id+1, …, one for each queue.
// Meta should be small: every start reads it.
func (b *Batch) Put(id uint64, meta []byte, body string, queues []uint32) {
	p := appendBodyHead(b.buf, kindPut, id, len(body), meta)
	targetBytes := 0
	for _, queue := range queues {
		targetBytes += (bits.Len32(queue|1) + 6) / 7
	}
	p = binary.AppendUvarint(p, uint64(targetBytes))
	for _, queue := range queues {
		p = binary.AppendUvarint(p, uint64(queue))
	}
	b.extend(p, len(body)+entryReserveBytes*len(queues))
	b.addBody(body)
}

// extend replaces the batch's buffer with buf, which has one more head, and adds that head and
// otherBytes to the price.
func (b *Batch) extend(buf []byte, otherBytes int) {
	b.price += len(buf) - len(b.buf) + otherBytes
	b.buf = buf
}

// copy adds a copy record, which stores a body again with its live entries. The targets are already encoded.
// The body comes either as bytes or, if it is large and must not be copied now, as a string.
func (b *Batch) copy(id uint64, meta, targets, body []byte, large string) {
	b.buf = appendText(appendBodyHead(b.buf, kindCopy, id, len(body)+len(large), meta), targets)
	switch {
	case large != "":
		b.addBody(large)
	case len(body) >= largeBodyBytes:
		b.addBody(string(body))
	default:
		b.buf = append(b.buf, body...)
	}
}

func appendBodyHead(p []byte, kind byte, id uint64, bodyBytes int, meta []byte) []byte {
	p = le.AppendUint64(append(p, kind, 0, 0, 0, 0), id)
	return appendText(binary.AppendUvarint(p, uint64(bodyBytes)), meta)
}

// Link adds an entry that shares the body and meta of the entry from, which
// must be live at this point of the batch. If it is not, the journal fails
// rather than confirm an entry that has no body.
func (b *Batch) Link(id, from uint64, queue uint32, state []byte) {
	p := le.AppendUint64(le.AppendUint64(append(b.buf, kindLink), id), from)
	b.extend(appendText(binary.AppendUvarint(p, uint64(queue)), state), entryReserveBytes+len(state))
}

// Mark replaces an entry's state. It does nothing to an absent entry.
func (b *Batch) Mark(id uint64, state []byte) {
	b.extend(appendText(le.AppendUint64(append(b.buf, kindMark), id), state), len(state))
}

// Remove removes an entry, if it is there. A body goes with its last entry.
func (b *Batch) Remove(id uint64) {
	b.buf = le.AppendUint64(append(b.buf, kindRemove), id)
}

// Set stores a value under a key. The empty key is kept for [Journal.Apply].
func (b *Batch) Set(key, value string) {
	p := appendText(appendText(append(b.buf, kindSet, 0, 0, 0, 0), key), value)
	b.extend(p, valueReserveBytes(len(p)-len(b.buf)))
}

// Unset removes a key, if it is there.
func (b *Batch) Unset(key string) {
	b.buf = appendText(append(b.buf, kindUnset), key)
}

// Len returns the size of the batch in bytes, which is 0 only when it is empty.
func (b *Batch) Len() int { return b.size() }

// Price returns what appending the batch takes from [Journal.Room].
func (b *Batch) Price() int64 { return int64(b.price) }

// Reset empties the batch.
func (b *Batch) Reset() {
	b.reset()
	b.price = 0
	if cap(b.buf) > maxIdleBatchBytes {
		b.buf = nil
	}
}

// Bytes returns the batch's encoding, valid until the batch next changes.
// It holds no checksum. Encodings may be concatenated. It copies a batch that has a large body.
func (b *Batch) Bytes() []byte { return b.whole() }

// AddBatch adds the changes of another batch. It copies no large body.
func (b *Batch) AddBatch(other *Batch) {
	b.add(&other.encoding)
	b.price += other.price
}

// AddBytes adds the changes that [Batch.Bytes] encoded. If p is malformed, it
// returns an error and adds nothing.
func (b *Batch) AddBytes(p []byte) error {
	if len(p) > maxBatchBytes-b.Len() {
		return errBatchSize(b.Len() + len(p))
	}
	var r record
	price := 0
	for at := 0; at < len(p); at += r.size() {
		ok := r.parse(p[at:]) && r.size() <= len(p)-at && r.kind != kindCopy
		if !ok || r.hasBody() && !r.eachTarget(func(uint64, uint32, []byte) {}) {
			return fmt.Errorf("not an encoded batch: the record at byte %d of %d is malformed", at, len(p))
		}
		price += r.price()
	}
	b.addWhole(p)
	b.price += price
	return nil
}

func errBatchSize(bytes int) error {
	return fmt.Errorf("a batch of %d bytes is too large for the journal: the limit is %d", bytes, maxBatchBytes)
}
