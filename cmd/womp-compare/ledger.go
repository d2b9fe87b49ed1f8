package main

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A body starts with its producer, its number and its time of sending, in hexadecimal.
const stampBytes = 2 * 16

var (
	filler = bytes.Repeat([]byte("x"), bodyBytes)
	epoch  = time.Now()
)

func stamp(body []byte, producer int, n int64, at time.Duration) {
	var raw [stampBytes / 2]byte
	binary.BigEndian.PutUint64(raw[:], uint64(producer)<<32|uint64(n))
	binary.BigEndian.PutUint64(raw[8:], uint64(at))
	hex.Encode(body, raw[:])
}

// A ledger checks that each message arrives once: at one consumer of a queue, or at every subscriber of a topic.
type ledger struct {
	audiences []audience
	producers int
	sent      atomic.Int64
	received  atomic.Int64
	starved   atomic.Bool
	room      chan struct{} // has a token when a starved producer may go on
}

type audience struct {
	sync.Mutex
	seen [][]uint64 // a bit for each number of each producer
}

func newLedger(w workload) *ledger {
	l := &ledger{audiences: make([]audience, 1), producers: w.producers, room: make(chan struct{}, 1)}
	if w.topic {
		l.audiences = make([]audience, w.consumers)
	}
	for i := range l.audiences {
		l.audiences[i].seen = make([][]uint64, w.producers)
	}
	return l
}

// outstanding is the number of messages that are on their way.
func (l *ledger) outstanding() int64 {
	return l.sent.Load() - l.received.Load()/int64(len(l.audiences))
}

// record returns when a body was sent.
func (l *ledger) record(consumer int, body []byte) (sentAt time.Duration, err error) {
	var raw [stampBytes / 2]byte
	if len(body) != bodyBytes || !bytes.Equal(body[stampBytes:], filler[stampBytes:]) {
		return 0, fmt.Errorf("a body was damaged: %q", body)
	}
	_, err = hex.Decode(raw[:], body[:stampBytes])
	producer, n := int(binary.BigEndian.Uint32(raw[:])), int(binary.BigEndian.Uint32(raw[4:]))
	if err != nil || producer >= l.producers || int64(n) >= l.sent.Load() {
		return 0, fmt.Errorf("a message was never sent: %q", body[:stampBytes])
	}
	a := &l.audiences[consumer%len(l.audiences)]
	a.Lock()
	defer a.Unlock()
	for len(a.seen[producer]) <= n/64 {
		a.seen[producer] = append(a.seen[producer], 0)
	}
	word, bit := &a.seen[producer][n/64], uint64(1)<<(n%64)
	if *word&bit != 0 {
		return 0, fmt.Errorf("message %d of producer %d arrived twice", n, producer)
	}
	*word |= bit
	l.received.Add(1)
	return time.Duration(binary.BigEndian.Uint64(raw[8:])), nil
}

// feed wakes a starved producer once half of its allowance is free again.
func (l *ledger) feed(ahead int64) {
	if l.starved.Load() && l.outstanding() <= ahead/2 {
		l.starved.Store(false)
		select {
		case l.room <- struct{}{}:
		default:
		}
	}
}
