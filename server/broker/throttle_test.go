package broker_test

import (
	"strings"
	"testing"
	"time"
)

// fallBehind has the log hold more unsynced bytes than producers may run ahead by.
func (r *harness) fallBehind() (heavy *client) {
	heavy = r.connect()
	heavy.send("PUT", "destination=heavy", "body="+strings.Repeat("x", 9<<20))
	return heavy
}

// received is the number of messages that a queue has taken, whether or not they are synced.
func (r *harness) received(queue string) int { return int(r.stats("queue://" + queue).Received) }

func TestALightProducerGoesOnWhileAHeavyOneWaitsForTheDisk(t *testing.T) {
	r := newHarness(t, "")
	light, large := r.connect(), r.connect()
	heavy := r.fallBehind()
	heavy.send("PUT", "destination=heavy", "body=x")
	large.send("PUT", "destination=large", "body="+strings.Repeat("x", 1<<20))
	light.send("PUT", "destination=light", "body=x")
	is(t, "the heavy producer's messages", r.received("heavy"), 1)
	is(t, "the large messages", r.received("large"), 0)
	is(t, "the light producer's messages", r.received("light"), 1)
	r.flow()
	is(t, "the replies before the sync", len(light.replies), 0)

	r.settle()
	is(t, "the heavy producer's messages after the sync", r.received("heavy"), 2)
	is(t, "the large messages after the sync", r.received("large"), 1)
	is(t, "the light producer's error", light.reply().Err, nil)
}

func TestAProducerIsLightOnlyWhileItStoresLittle(t *testing.T) {
	r := newHarness(t, "")
	busy, rested, body := r.connect(), r.connect(), "body="+strings.Repeat("x", 400<<10)
	rested.put("rested", strings.Repeat("x", 2<<20))
	r.pass(time.Second)
	r.fallBehind()
	for range 4 {
		busy.send("PUT", "destination=busy", body)
	}
	rested.send("PUT", "destination=rested", body)
	is(t, "the busy producer's messages", r.received("busy"), 2)
	is(t, "the rested producer's messages", r.received("rested"), 2)
}

func TestALargeTransactionWaitsForTheDiskThoughItsCommitIsSmall(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.ok("BEGIN", "transaction=t")
	c.put("q", strings.Repeat("x", 1<<20), "transaction=t")
	r.fallBehind()
	c.send("COMMIT", "transaction=t")
	is(t, "the messages", r.received("q"), 0)
	r.settle()
	is(t, "the messages after the sync", r.received("q"), 1)
}

func TestLightProducersShareOneAllowanceUntilTheLogCatchesUp(t *testing.T) {
	r := newHarness(t, "")
	for round := range 2 {
		var producers []*client
		for range 12 {
			producers = append(producers, r.connect())
		}
		r.fallBehind()
		for _, c := range producers {
			c.send("PUT", "destination=q", "body="+strings.Repeat("x", 500<<10))
		}
		is(t, "the messages that passed", r.received("q"), 12*round+8)
		r.settle()
		is(t, "the messages after the sync", r.received("q"), 12*round+12)
	}
}
