package broker_test

import (
	"testing"
	"time"
)

// brokerBytes is the memory that the harness's broker and its only client hold. Neither can be used afterwards.
func (r *harness) brokerBytes(c *client) int64 {
	c.pushes = nil
	r.disk.losePower(0) // so that the store frees nothing meanwhile
	liveBytes()         // which empties the pools
	with := liveBytes()
	r.broker, r.jobs, r.writing, c.conn = nil, nil, nil, nil
	return with - liveBytes()
}

func TestTheMemoryOfABurstComesBack(t *testing.T) {
	// A table may keep a few thousand slots, so the bound is not zero.
	const burst, bytesForEach = 3000, 32
	for name, run := range map[string]func(c *client, n int){
		"queues": func(c *client, n int) {
			c.each(n, "PUT", "destination=A.VirtualTopic.#")
			c.ok("GET", "destination=>")
			c.each(n, "DEL", "destination=A.VirtualTopic.#", "remove")
		},
		"subscriptions": func(c *client, n int) {
			c.each(n, "SUBSCRIBE", "destination=topic://t.#.*, q.#.*", "name=#", "subscription=#", "durable")
			c.each(n, "UNSUBSCRIBE", "subscription=#", "remove")
		},
		"groups": func(c *client, n int) {
			c.ok("SUBSCRIBE", "destination=q")
			c.each(n, "PUT", "destination=q", "group=#")
		},
		"duplicate ids": func(c *client, n int) { c.each(n, "PUT", "destination=topic://t", "duplicate-id=#") },
	} {
		keptAfter := func(n int) int64 {
			r := newHarness(t, "")
			c := r.connect()
			run(c, n)
			for range 3 {
				r.pass(24 * time.Hour)
			}
			return r.brokerBytes(c)
		}
		if small, large := keptAfter(burst/10), keptAfter(burst); large-small > burst*bytesForEach {
			t.Errorf("%s: the broker keeps %d bytes after %d of them, and %d after %d", name, small, burst/10, large, burst)
		}
	}
}
