package main

import (
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/cmd/internal/arrivals"
)

// benchVerifier checks each delivery of a benchmark, and counts the faults.
type benchVerifier struct {
	body     string // what every body must be
	arrivals *arrivals.Tracker

	doubled, changed, redelivered atomic.Int64
}

func newBenchVerifier(plan benchPlan, body string) *benchVerifier {
	// The producers draw their numbers from one counter, so they count as one producer.
	return &benchVerifier{body: body, arrivals: arrivals.NewTracker(1, plan.Consumers, plan.Topic)}
}

// stamp returns a message's correlation-id. It holds the message's number and, if the
// message is timed, when the message was sent.
func stamp(number int64, sentAt time.Duration) string {
	var buffer [40]byte
	text := strconv.AppendInt(buffer[:0], number, 10)
	if sentAt > 0 {
		text = strconv.AppendInt(append(text, '@'), int64(sentAt), 10)
	}
	return string(text)
}

// record checks a message that a consumer received. Only the numbers below issued can
// have been sent.
func (v *benchVerifier) record(consumer int, m *client.Message, issued int64, began time.Time) {
	numberText, sentText, timed := strings.Cut(m.CorrelationID, "@")
	number, err := strconv.ParseInt(numberText, 10, 64)
	if err != nil || number < 0 || number >= issued {
		v.changed.Add(1)
		return
	}
	if m.Body != v.body {
		v.changed.Add(1)
	}
	first := v.arrivals.Record(consumer, 0, number)
	switch {
	case first:
	case m.DeliveryCount > 1: // the acknowledgement was lost with a connection
		v.redelivered.Add(1)
	default:
		v.doubled.Add(1)
	}
	if timed {
		if sentAt, err := strconv.ParseInt(sentText, 10, 64); err == nil {
			v.arrivals.RecordLatency(time.Since(began) - time.Duration(sentAt))
		}
	}
}

// report fills in the result's counts and latencies, once nothing more is recorded.
func (v *benchVerifier) report(result *benchResult) {
	result.Received, result.Lost = v.arrivals.Total(), v.arrivals.Missing(result.Sent)
	result.Doubled, result.Changed, result.Redelivered = v.doubled.Load(), v.changed.Load(), v.redelivered.Load()
	median, p99 := v.arrivals.Latency()
	result.Median = float64(median) / float64(time.Microsecond)
	result.P99 = float64(p99) / float64(time.Microsecond)
}
