package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/quantum"
)

// The harness fails any step that does more than its quantum. These tests give it more work than that at once.

const manyMessages = quantum.Size + 1000

// fill sends the bodies "0", "1", … in large reads.
func (c *client) fill(destination string, n int, words ...string) {
	c.harness.t.Helper()
	var envelopes []string
	for _, body := range numbers(n) {
		envelopes = append(envelopes, envelope("PUT", append([]string{"destination=" + destination, "body=" + body, "quiet"}, words...)))
	}
	c.pipeline(envelopes...)
	c.ok("PING")
}

func holdingMany(t *testing.T, words ...string) (r *harness, consumer *client, held []*protocol.Reply) {
	r = newHarness(t, `<limits max-header-bytes="1MiB"/>`)
	consumer = r.connect()
	consumer.fill("q", manyMessages+1)
	consumer.subscribe("q", append(words, fmt.Sprint("prefetch=", manyMessages))...)
	return r, consumer, consumer.gets(numbers(manyMessages)...)
}

// withAckIDs adds the ack-id of each delivery to some words.
func withAckIDs(deliveries []*protocol.Reply, words ...string) []string {
	for _, d := range deliveries {
		words = append(words, "ack-id="+d.AckID)
	}
	return words
}

func TestManyRequeuedMessagesKeepTheirOrder(t *testing.T) {
	for name, requeue := range map[string]func(*client, []*protocol.Reply){
		"a lost connection": func(c *client, _ []*protocol.Reply) { c.hangUp() },
		"UNSUBSCRIBE":       func(c *client, _ []*protocol.Reply) { c.ok("UNSUBSCRIBE", "destination=q") },
		"NACK": func(c *client, held []*protocol.Reply) {
			c.pipeline(envelope("STOP", []string{"quiet"}), envelope("NACK", withAckIDs(held, "recover", "quiet")))
			c.ok("UNSUBSCRIBE", "destination=q")
		},
		"a lost transaction": func(c *client, held []*protocol.Reply) {
			c.ok("STOP")
			c.ok("BEGIN", "transaction=t")
			c.ok("ACK", withAckIDs(held, "transaction=t")...)
			c.hangUp()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, consumer, held := holdingMany(t, "exclusive")
			successor := r.connect()
			successor.subscribe("q", "exclusive", "prefetch=100000")
			requeue(consumer, held)
			successor.gets(numbers(manyMessages + 1)...)
		})
	}
}

func TestManyDeliveriesEndInSteps(t *testing.T) {
	for name, end := range map[string]func(*client, []*protocol.Reply){
		"ACK": func(c *client, held []*protocol.Reply) { c.ok("ACK", withAckIDs(held)...) },
		"COMMIT": func(c *client, held []*protocol.Reply) {
			c.ok("BEGIN", "transaction=t")
			c.ok("ACK", withAckIDs(held, "transaction=t")...)
			c.ok("COMMIT", "transaction=t")
		},
		"NACK": func(c *client, held []*protocol.Reply) { c.ok("NACK", withAckIDs(held, "dead")...) },
		"DEL": func(c *client, _ []*protocol.Reply) {
			is(c.harness.t, "count", c.ok("DEL", "destination=q").Count.Value, manyMessages+1)
			c.put("q", fmt.Sprint(manyMessages))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, consumer, held := holdingMany(t)
			r.pass(time.Second) // which records the delivery counts
			end(consumer, held)
			consumer.gets(fmt.Sprint(manyMessages))
			r.crash()
			r.holds("q", fmt.Sprint(manyMessages))
		})
	}
}

func TestARequestIsServedAheadOfAMassExpiry(t *testing.T) {
	t.Parallel()
	r := newHarness(t, `<queues><queue name="q" expired="dead-letter"/></queues>`)
	c, consumer := r.connect(), r.connect()
	consumer.subscribe("other")
	c.fill("q", manyMessages, "time-to-live=1s")

	r.manualTicks = true
	r.setWall(time.Second)
	c.send("PUT", "destination=other", "body=x")
	r.commit(len(r.disk.held))
	consumer.gets("x")
	is(t, "the expiry goes on", r.broker.Busy(), true)

	r.manualTicks = false
	r.settle()
	is(t, "dead letters", r.stats("queue://DLQ.q").Ready, manyMessages)
}

func TestACommitWaitsForTheDiskRatherThanRunAheadOfIt(t *testing.T) {
	t.Parallel()
	r := newHarness(t, "")
	c := r.connect()
	c.ok("BEGIN", "transaction=t")
	for range 100 {
		c.put("q", strings.Repeat("x", 50_000), "transaction=t")
	}
	c.send("COMMIT", "transaction=t")
	if unsynced := r.disk.Unsynced(); unsynced == 0 || unsynced > 3<<20 {
		t.Errorf("%d bytes wait for a sync", unsynced)
	}
	r.settle()
	is(t, "error", c.reply().Err, nil)
}
