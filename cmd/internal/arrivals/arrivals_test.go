package arrivals

import (
	"testing"
	"time"
)

func TestAQueuesConsumersShareEachMessage(t *testing.T) {
	tracker := NewTracker(2, 3, false)
	if !tracker.Record(0, 0, 130) || !tracker.Record(1, 1, 130) || !tracker.Record(2, 0, 2) {
		t.Error("a first arrival was taken for a duplicate")
	}
	if tracker.Record(2, 0, 130) {
		t.Error("a message arrived at a second consumer, and was not taken for a duplicate")
	}
	got := [...]int64{tracker.Total(), tracker.Average(), tracker.Least(), tracker.ReceivedBy(1), tracker.Missing(5)}
	if want := [...]int64{3, 3, 3, 3, 2}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEachOfATopicsConsumersNeedsEachMessage(t *testing.T) {
	tracker := NewTracker(1, 2, true)
	for number := range int64(3) {
		tracker.Record(0, 0, number)
	}
	if !tracker.Record(1, 0, 0) || tracker.Record(1, 0, 0) {
		t.Error("the second subscriber must receive a message once")
	}
	got := [...]int64{tracker.Total(), tracker.Average(), tracker.Least(), tracker.ReceivedBy(0), tracker.Missing(3)}
	if want := [...]int64{4, 2, 1, 3, 2}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNothingIsMissingWithoutConsumers(t *testing.T) {
	tracker := NewTracker(1, 0, false)
	if tracker.Missing(10) != 0 || tracker.Least() < 10 {
		t.Errorf("%d are missing, and the least is %d", tracker.Missing(10), tracker.Least())
	}
}

func TestLatencyPercentiles(t *testing.T) {
	tracker := NewTracker(1, 1, false)
	if median, p99 := tracker.Latency(); median != 0 || p99 != 0 {
		t.Errorf("got %v and %v from no latencies", median, p99)
	}
	for latency := range time.Duration(200) {
		tracker.RecordLatency(199 - latency)
	}
	if median, p99 := tracker.Latency(); median != 100 || p99 != 198 {
		t.Errorf("got %v and %v", median, p99)
	}
}
