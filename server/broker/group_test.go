package broker_test

import (
	"fmt"
	"testing"
	"time"
)

func TestGroupKeepsItsOrderWhateverThePriority(t *testing.T) {
	c := newHarness(t, "").connect()
	c.put("q", "first", "group=g", "priority=0")
	c.put("q", "second", "group=g", "priority=9")
	c.subscribe("q")
	c.ack(c.gets("first")...)
	c.gets("second")
}

func TestGroupOrderHoldsForThousandsOfGroupsAndADyingConsumer(t *testing.T) {
	const groups, parts = 3000, 3
	r := newHarness(t, "")
	dying, survivor := r.connect(), r.connect()
	dying.subscribe("q", "prefetch=2000")
	survivor.subscribe("q", "prefetch=2000")
	survivor.putMany("q", groups*parts, func(i int) []string { return []string{fmt.Sprint("group=", i%groups)} })

	handled, owners, total := map[string]int{}, map[string]*client{}, 0
	work := func(c *client) {
		pushes := c.pushes
		c.pushes = nil
		for _, p := range pushes {
			if owner := owners[p.Group]; owner != nil && owner != c && !owner.closed {
				t.Fatalf("group %s changed hands", p.Group)
			}
			var n int
			_, err := fmt.Sscan(p.Body, &n)
			is(t, "error", err, nil)
			is(t, "part of group "+p.Group, n/groups, handled[p.Group])
			handled[p.Group]++
			owners[p.Group] = c
			total++
			c.send("ACK", "ack-id="+p.AckID, "quiet")
		}
		r.settle()
	}
	work(dying)
	dying.hangUp()
	for len(survivor.pushes) > 0 {
		work(survivor)
	}
	is(t, "handled", total, groups*parts)
}

func TestGroupWaitsForItsDelayedOldestWhileOthersFlow(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.subscribe("q")
	c.put("q", "first", "group=g", "delay=1s")
	c.put("q", "second", "group=g")
	c.put("q", "other", "group=h")
	c.gets("other")
	r.pass(time.Second)
	c.gets("first")
}

func TestHeldGroupWaitsForItsDeadLetterAcrossARestart(t *testing.T) {
	for release, want := range map[string]string{"MOVE": "first", "DEL": "second"} {
		r := newHarness(t, `<queues><queue name="q" group-on-dead="hold"/></queues>`)
		c := r.connect()
		c.put("q", "first", "group=g")
		c.put("q", "second", "group=g")
		c.nack(c.ok("GET", "destination=q", "ack=client"), "dead")
		r.crash()
		c = r.connect()
		c.subscribe("q")
		c.gets()
		c.ok(release, "destination=DLQ.q")
		c.gets(want)
	}
}
