package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const smallCacheBytes = 64 << 10

var largeBody = strings.Repeat("x", 20_000)

func paddedBody(i int) string { return fmt.Sprint(i, strings.Repeat(" ", 1000), i) }

// fillStalled has four destinations, whose consumers take nothing, fill the cache. It returns the bodies that each has.
func fillStalled(c *client, prefix string, words ...string) (bodies []string) {
	c.harness.config.MemoryBytes = smallCacheBytes
	for i := range 15 {
		bodies = append(bodies, paddedBody(i))
	}
	for n := range 4 {
		c.subscribe(fmt.Sprint(prefix, n), "prefetch=0", fmt.Sprint("subscription=", n))
		for _, body := range bodies {
			c.put(fmt.Sprint(prefix, n), body, words...)
		}
	}
	if cached := c.harness.broker.CachedBytes(); cached < smallCacheBytes*9/10 {
		c.harness.t.Fatalf("the stalled queues hold only %d bytes", cached)
	}
	return bodies
}

func (r *harness) sweepCache() {
	for range 3 {
		r.pass(200 * time.Millisecond)
	}
}

func (c *client) drains(subscription string, bodies []string) {
	c.harness.t.Helper()
	for _, body := range bodies {
		d := c.ok("GET", "subscription="+subscription)
		is(c.harness.t, "the body", d.Body, body)
		c.ack(d)
	}
}

func TestStalledQueuesGiveTheCacheUpAndLoseNothing(t *testing.T) {
	for _, prefix := range []string{"q", "topic://t"} {
		for _, mode := range []string{"PERSISTENT", "NONPERSISTENT"} {
			r := newHarness(t, "")
			c := r.connect()
			bodies := fillStalled(c, prefix, "delivery-mode="+mode)
			r.sweepCache()
			if cached := r.broker.CachedBytes(); cached > smallCacheBytes/2 {
				t.Errorf("%s, %s: the cache still holds %d bytes", prefix, mode, cached)
			}
			c.subscribe("flowing")
			c.put("flowing", largeBody[:10_000])
			c.ack(c.gets(largeBody[:10_000])...)
			is(t, "reads for a queue that flows", r.reads, 0)
			for n := range 4 {
				c.drains(fmt.Sprint(n), bodies)
			}
			is(t, "cached in the end", r.broker.CachedBytes(), 0)
		}
	}
}

func TestAnEvictedPersistentMessageOfANonDurableSubscriptionCanStillBecomeADeadLetter(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	bodies := fillStalled(c, "topic://t")
	r.sweepCache()
	c.nack(c.ok("GET", "subscription=0"), "dead")
	is(t, "reads", r.reads, 1)
	r.crash()
	r.holds("DLQ.t0", bodies[0])
}

func TestEvictionWaitsForRoomOnDisk(t *testing.T) {
	r := newHarness(t, "")
	fillStalled(r.connect(), "q", "delivery-mode=NONPERSISTENT")
	before := r.broker.CachedBytes()
	r.disk.full = true
	r.sweepCache()
	is(t, "cached while the disk is full", r.broker.CachedBytes(), before)
	r.disk.full = false
	r.sweepCache()
	is(t, "half empty", r.broker.CachedBytes() <= smallCacheBytes/2, true)
}

func TestABodyThatManySubscriptionsShareIsEvictedToDiskOnce(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	for n := range 4 {
		for i := range 20 {
			c.subscribe(fmt.Sprint("topic://t", n), "prefetch=0", fmt.Sprint("subscription=", n, "-", i))
		}
	}
	bodies := fillStalled(c, "topic://t")
	r.disk.quota = &quota{room: 200 << 10, headroom: 1 << 20}
	r.sweepCache()
	is(t, "half empty", r.broker.CachedBytes() <= smallCacheBytes/2, true)
	c.drains("0-0", bodies)
	c.drains("0-7", bodies)
}

func TestAQueueThatFlowsKeepsItsBodies(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	bodies := fillStalled(c, "q")
	for _, body := range bodies {
		c.drains("0", []string{body})
		c.put("q0", body)
		r.pass(101 * time.Millisecond)
	}
	is(t, "reads", r.reads, 0)
	is(t, "others evicted", r.broker.CachedBytes() <= smallCacheBytes/2, true)
}
