// Package arrivals records which of a benchmark's messages have arrived, so that the
// benchmark can tell whether each message arrived exactly once.
package arrivals

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Tracker records arrivals and their latencies. Each producer numbers its messages
// from 0. A Tracker is safe for concurrent use.
type Tracker struct {
	subscriptions []subscription
	total         atomic.Int64

	mu        sync.Mutex
	latencies []time.Duration
}

// A subscription must receive each message once. The consumers of a queue share one
// subscription, and each subscriber of a topic has its own.
type subscription struct {
	mu       sync.Mutex
	seen     [][]uint64 // for each producer, a bit for each message number
	received atomic.Int64
}

// NewTracker returns a Tracker for a queue, whose consumers share the messages, or
// for a topic, where every consumer must receive every message.
func NewTracker(producers, consumers int, topic bool) *Tracker {
	count := min(consumers, 1)
	if topic {
		count = consumers
	}
	t := &Tracker{subscriptions: make([]subscription, count)}
	for i := range t.subscriptions {
		t.subscriptions[i].seen = make([][]uint64, producers)
	}
	return t
}

func (t *Tracker) subscriptionOf(consumer int) *subscription {
	return &t.subscriptions[consumer%len(t.subscriptions)]
}

// Record notes that a consumer received a message. It returns false for a duplicate.
// The caller has checked that the producer has sent a message with this number.
func (t *Tracker) Record(consumer, producer int, number int64) (first bool) {
	s := t.subscriptionOf(consumer)
	word, bit := int(number/64), uint64(1)<<(number%64)
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.seen[producer]) <= word {
		s.seen[producer] = append(s.seen[producer], 0)
	}
	if s.seen[producer][word]&bit != 0 {
		return false
	}
	s.seen[producer][word] |= bit
	s.received.Add(1)
	t.total.Add(1)
	return true
}

// Total returns the number of arrivals, without duplicates. A topic's message counts
// once for each consumer that has received it.
func (t *Tracker) Total() int64 { return t.total.Load() }

// Average returns how many messages a subscription has received on average. There
// must be a consumer.
func (t *Tracker) Average() int64 { return t.Total() / int64(len(t.subscriptions)) }

// ReceivedBy returns how many messages a consumer's subscription has received.
func (t *Tracker) ReceivedBy(consumer int) int64 { return t.subscriptionOf(consumer).received.Load() }

// Least returns how many messages the slowest subscription has received. Without
// consumers it returns math.MaxInt64, because there is nothing to wait for.
func (t *Tracker) Least() int64 {
	least := int64(math.MaxInt64)
	for i := range t.subscriptions {
		least = min(least, t.subscriptions[i].received.Load())
	}
	return least
}

// Missing returns how many arrivals are still due after this many messages were sent.
func (t *Tracker) Missing(sent int64) (missing int64) {
	for i := range t.subscriptions {
		missing += max(sent-t.subscriptions[i].received.Load(), 0)
	}
	return missing
}

// RecordLatency notes how long one message took to arrive.
func (t *Tracker) RecordLatency(latency time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.latencies = append(t.latencies, latency)
}

// Latency returns the median and the 99th percentile of the recorded latencies, or
// zeros if none was recorded.
func (t *Tracker) Latency() (median, p99 time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.latencies) == 0 {
		return 0, 0
	}
	slices.Sort(t.latencies)
	return t.latencies[len(t.latencies)/2], t.latencies[len(t.latencies)*99/100]
}
