package broker

import (
	"crypto/sha256"
	"encoding/binary"
	"strconv"
	"strings"
)

// ids is the one counter behind message ids, places in a queue, ack-ids and
// connection ids. None is used twice: a restart begins at a ceiling that was
// stored long before the counter came near it.
type ids struct {
	prefix        string
	next, ceiling uint64
}

const (
	idsPerCeiling = 1 << 32
	// idsPerMillisecond ties the counter to the clock as well, so that a broker
	// restored from a backup does not repeat the ids that it gave out after it.
	idsPerMillisecond = 1 << 20
	// foreignID marks the number of a message that another broker named.
	foreignID = 1 << 63
)

func (i *ids) take() uint64 {
	i.next++
	return i.next - 1
}

func (b *Broker) renewIDs() {
	if b.ids.next+idsPerCeiling/2 > b.ids.ceiling {
		b.ids.ceiling = b.ids.next + idsPerCeiling
		b.journal.batch.Set(keyIDCeiling, strconv.FormatUint(b.ids.ceiling, 10))
		b.journal.promise()
	}
}

// appendNumber writes an id in 13 digits of base 32, so that ids sort as text.
func appendNumber(dst []byte, n uint64) []byte {
	var text [13]byte
	for i := len(text) - 1; i >= 0; i-- {
		text[i] = "0123456789abcdefghijklmnopqrstuv"[n&31]
		n >>= 5
	}
	return append(dst, text[:]...)
}

func formatNumber(n uint64) string { return string(appendNumber(nil, n)) }

func parseNumber(s string) (uint64, bool) {
	n, err := strconv.ParseUint(s, 32, 64)
	return n, err == nil && len(s) == 13
}

func appendMessageID(dst []byte, prefix string, n uint64) []byte {
	return appendNumber(append(append(dst, prefix...), '-'), n)
}

func messageID(prefix string, n uint64) string { return string(appendMessageID(nil, prefix, n)) }

// messageNumber is what an entry holds of a message id. Another broker's id
// stays in the message's content, and the entry has its hash.
func (i *ids) messageNumber(id string) uint64 {
	if prefix, number, _ := strings.Cut(id, "-"); prefix == i.prefix {
		if n, ok := parseNumber(number); ok {
			return n
		}
	}
	sum := sha256.Sum256([]byte(id))
	return binary.LittleEndian.Uint64(sum[:]) | foreignID
}

// randomName returns a name of n characters, with five bits of chance in each.
func (b *Broker) randomName(n int) string {
	var name []byte
	for len(name) < n {
		name = append(name, appendNumber(nil, b.random.Uint64())[1:]...)
	}
	return string(name[:n])
}
