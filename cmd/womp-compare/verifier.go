package main

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/cmd/internal/arrivals"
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

// A verifier checks that each message arrives intact and once: at one consumer of a
// queue, or at every subscriber of a topic.
type verifier struct {
	arrivals  *arrivals.Tracker
	producers int
	sent      atomic.Int64
}

func newVerifier(w workload) *verifier {
	return &verifier{arrivals: arrivals.NewTracker(w.producers, w.consumers, w.topic), producers: w.producers}
}

// outstanding returns the number of messages that were sent and have not yet arrived.
func (v *verifier) outstanding() int64 { return v.sent.Load() - v.arrivals.Average() }

// record checks a body that a consumer received, and returns when the body was sent.
func (v *verifier) record(consumer int, body []byte) (sentAt time.Duration, err error) {
	var raw [stampBytes / 2]byte
	if len(body) != bodyBytes || !bytes.Equal(body[stampBytes:], filler[stampBytes:]) {
		return 0, fmt.Errorf("a body was damaged: %q", body)
	}
	_, err = hex.Decode(raw[:], body[:stampBytes])
	producer, n := int(binary.BigEndian.Uint32(raw[:])), int64(binary.BigEndian.Uint32(raw[4:]))
	if err != nil || producer >= v.producers || n >= v.sent.Load() {
		return 0, fmt.Errorf("a message was never sent: %q", body[:stampBytes])
	}
	first := v.arrivals.Record(consumer, producer, n)
	if !first {
		return 0, fmt.Errorf("message %d of producer %d arrived twice", n, producer)
	}
	return time.Duration(binary.BigEndian.Uint64(raw[8:])), nil
}
