// Package ids gives out the broker's identifiers.
//
// One counter is behind message ids, positions in a queue, ack-ids and connection
// ids. No number is used twice: a restart begins at a ceiling that was stored long
// before the counter came near it.
package ids

import (
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
	"strconv"
	"strings"
)

const (
	// Digits is the length of a formatted number.
	Digits = 13

	brokerNameLength = 10
	secretLength     = 26 // 130 random bits

	perCeiling = 1 << 32
	// perMillisecond ties the counter to the clock as well, so that a broker
	// restored from a backup does not repeat the ids that it gave out after the backup.
	perMillisecond = 1 << 20
	// foreign is set in the number of a message whose id another broker gave.
	foreign = 1 << 63
)

// Generator is the counter, the broker's name, and a source of random names.
type Generator struct {
	broker        string
	next, ceiling uint64
	random        *rand.ChaCha8
}

// New returns a generator whose random names follow from the seed. Start must come before any other call.
func New(seed [32]byte) *Generator { return &Generator{random: rand.NewChaCha8(seed)} }

// Start resumes from the stored name and ceiling, at that time in milliseconds. With no name, it chooses one.
func (g *Generator) Start(broker string, ceiling uint64, now int64) {
	if broker == "" {
		broker = g.randomName(brokerNameLength)
	}
	g.broker, g.ceiling = broker, ceiling
	g.next = max(ceiling, uint64(max(now, 1))*perMillisecond)
}

// Broker returns the broker's name, with which its message ids begin.
func (g *Generator) Broker() string { return g.broker }

// Next returns the number that Take will return next.
func (g *Generator) Next() uint64 { return g.next }

// Take returns a new number, which is higher than all before it.
func (g *Generator) Take() uint64 {
	g.next++
	return g.next - 1
}

// Skip makes sure that Take never returns n, which is in use.
func (g *Generator) Skip(n uint64) { g.next = max(g.next, n+1) }

// RaiseCeiling returns a new ceiling for the caller to store, if the counter is halfway to the present one.
func (g *Generator) RaiseCeiling() (ceiling uint64, raised bool) {
	if g.next+perCeiling/2 <= g.ceiling {
		return 0, false
	}
	g.ceiling = g.next + perCeiling
	return g.ceiling, true
}

// MessageNumber returns what a queue entry holds of a message id. For another
// broker's id, which stays in the message's content, that is a hash.
// The result is never 0, which a backlog.Filter would take for any message.
func (g *Generator) MessageNumber(id string) uint64 {
	if broker, number, _ := strings.Cut(id, "-"); broker == g.broker {
		if n, ok := Parse(number); ok && n != 0 {
			return n
		}
	}
	sum := sha256.Sum256([]byte(id))
	return binary.LittleEndian.Uint64(sum[:]) | foreign
}

// IsForeign reports whether a message number is the hash of another broker's id.
func IsForeign(number uint64) bool { return number&foreign != 0 }

// Secret returns a name that nobody can guess.
func (g *Generator) Secret() string { return g.randomName(secretLength) }

func (g *Generator) randomName(length int) string {
	var name []byte
	for len(name) < length {
		name = append(name, Append(nil, g.random.Uint64())[1:]...) // the first digit has only four bits
	}
	return string(name[:length])
}

// Append writes a number in base 32 with leading zeros, so that ids sort as text.
func Append(dst []byte, n uint64) []byte {
	var text [Digits]byte
	for i := len(text) - 1; i >= 0; i-- {
		text[i] = "0123456789abcdefghijklmnopqrstuv"[n&31]
		n >>= 5
	}
	return append(dst, text[:]...)
}

// Format is Append as a string.
func Format(n uint64) string { return string(Append(nil, n)) }

// Parse is the inverse of Format.
func Parse(s string) (uint64, bool) {
	n, err := strconv.ParseUint(s, 32, 64)
	return n, err == nil && len(s) == Digits
}

// AppendMessageID writes the id of a message that this broker numbered.
func AppendMessageID(dst []byte, broker string, number uint64) []byte {
	return Append(append(append(dst, broker...), '-'), number)
}

// MessageID is AppendMessageID as a string.
func MessageID(broker string, number uint64) string {
	return string(AppendMessageID(nil, broker, number))
}

// AppendAckID writes a delivery's serial number, which is never used again, and then its handle.
func AppendAckID(dst []byte, serial uint64, handle uint32) []byte {
	return strconv.AppendUint(Append(dst, serial), uint64(handle), 32)
}

// ParseAckID is the inverse of AppendAckID.
func ParseAckID(id string) (serial uint64, handle uint32, ok bool) {
	if len(id) <= Digits {
		return 0, 0, false
	}
	serial, ok = Parse(id[:Digits])
	n, err := strconv.ParseUint(id[Digits:], 32, 32)
	return serial, uint32(n), ok && err == nil
}
