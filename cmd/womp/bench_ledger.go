package main

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/wompmq/womp/client"
)

// ledger records which messages have arrived. The consumers of a queue share
// one, and each subscriber of a topic has its own.
type ledger struct {
	body string // what every body must be

	mu                            sync.Mutex
	seen                          []uint64 // a bit for each message's number
	received                      int64
	doubled, changed, redelivered int64
	latencies                     []time.Duration
}

// stamp returns a message's correlation-id: its number, and for the messages
// that are timed, when it was sent.
func stamp(number int64, sentAt time.Duration) string {
	var buffer [40]byte
	text := strconv.AppendInt(buffer[:0], number, 10)
	if sentAt > 0 {
		text = strconv.AppendInt(append(text, '@'), int64(sentAt), 10)
	}
	return string(text)
}

// record books a delivery. Numbers below issued are all that can have been sent.
func (l *ledger) record(m *client.Message, issued int64, began time.Time) {
	numberText, sentText, timed := strings.Cut(m.CorrelationID, "@")
	number, err := strconv.ParseInt(numberText, 10, 64)

	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil || number < 0 || number >= issued {
		l.changed++
		return
	}
	if m.Body != l.body {
		l.changed++
	}
	word, bit := int(number/64), uint64(1)<<(number%64)
	for len(l.seen) <= word {
		l.seen = append(l.seen, 0)
	}
	switch {
	case l.seen[word]&bit == 0:
		l.seen[word] |= bit
		l.received++
	case m.DeliveryCount > 1: // its acknowledgement went with a connection
		l.redelivered++
	default:
		l.doubled++
	}
	if timed {
		if sentAt, err := strconv.ParseInt(sentText, 10, 64); err == nil {
			l.latencies = append(l.latencies, time.Since(began)-time.Duration(sentAt))
		}
	}
}

func (l *ledger) arrived() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.received
}

// audit adds the ledgers up, once nothing more is recorded.
func audit(result *benchResult, ledgers []*ledger) {
	var latencies []time.Duration
	for _, l := range ledgers {
		result.Received += l.received
		result.Lost += max(result.Sent-l.received, 0)
		result.Doubled += l.doubled
		result.Changed += l.changed
		result.Redelivered += l.redelivered
		latencies = append(latencies, l.latencies...)
	}
	if slices.Sort(latencies); len(latencies) > 0 {
		result.Median = float64(latencies[len(latencies)/2]) / float64(time.Microsecond)
		result.P99 = float64(latencies[len(latencies)*99/100]) / float64(time.Microsecond)
	}
}
