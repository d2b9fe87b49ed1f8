package broker_test

import (
	"fmt"
	"testing"

	"github.com/wompmq/womp/protocol"
)

// workAndReadsOf returns the work of the steps that action causes, with each read from disk as one unit.
func (r *harness) workAndReadsOf(action func()) int {
	before := r.work + r.reads
	action()
	r.settle()
	return r.work + r.reads - before
}

// expectFlat fails if an action takes much more work at the size 2,000 than at the size 20. It is measured the second time it runs.
func expectFlat(t *testing.T, prepare func(r *harness, c *client, size int) (action func())) {
	t.Helper()
	var work []int
	for _, size := range []int{20, 2000} {
		r := newHarness(t, "")
		action := prepare(r, r.connect(), size)
		action()
		work = append(work, r.workAndReadsOf(action))
	}
	if work[1] > work[0]+50 {
		t.Errorf("the work grew from %d to %d units", work[0], work[1])
	}
}

func TestFindingAMessageByEqualityTakesNoLongerBehindMany(t *testing.T) {
	expectFlat(t, func(r *harness, c *client, size int) func() {
		r.config.MemoryBytes = 64 << 10
		c.putMany("q", size, numbered)
		return func() {
			const selector = "selector=kind = 'job' AND (n = -1 OR n = -2)"
			for _, request := range [][]string{{"GET"}, {"DEL"}, {"MOVE", "to=other"}} {
				c.put("q", "wanted", numbered(-1)...)
				is(t, "listed", len(r.browse("q", selector)), 1)
				c.ok(request[0], append(request[1:], "destination=q", selector)...)
			}
			is(t, "a GET of nothing", c.ask("GET", "destination=q", selector).Status, protocol.StatusEmpty)
		}
	})
}

func TestFindingAConsumerByEqualityTakesNoLongerAmongMany(t *testing.T) {
	for name, request := range map[string]func(i int) []string{
		"subscribers": func(i int) []string { return []string{"SUBSCRIBE", fmt.Sprint("selector=kind = 'job' AND n = ", i)} },
		"waiting GETs": func(i int) []string {
			return []string{"GET", "wait=1h", "request-id=r", fmt.Sprint("selector=n = ", i)}
		},
		"one selector": func(int) []string { return []string{"GET", "wait=1h", "request-id=r", "selector=kind = 'job'"} },
	} {
		t.Run(name, func(t *testing.T) {
			expectFlat(t, func(r *harness, c *client, size int) func() {
				c.put("q", "unwanted")
				waiters, n := r.connect(), 0
				for i := range size {
					waiters.send(request(i)[0], append(request(i)[1:], "destination=q")...)
					r.settle()
				}
				return func() {
					n++
					c.put("q", "wanted", numbered(n)...)
					is(t, "left", r.stats("queue://q").Ready, 1)
				}
			})
		})
	}
}

func TestAGetByKeyOrIDTakesNoLongerBehindMany(t *testing.T) {
	expectFlat(t, func(_ *harness, c *client, size int) func() {
		c.putMany("q", size, func(i int) []string { return []string{"key=k", "delay=1h", fmt.Sprint("priority=", i%2*5+4)} })
		return func() {
			c.put("q", "by key", "key=k")
			id := c.put("q", "by id").MessageID
			is(t, "body", c.ok("GET", "destination=q", "key=k").Body, "by key")
			is(t, "body", c.ok("GET", "destination=q", "message-id="+id).Body, "by id")
		}
	})
}

func TestASearchPassesManyDelayedMessagesInSteps(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.putMany("q", 3000, func(int) []string { return []string{"delay=1h"} })
	c.put("q", "a", "@n=1")
	c.put("q", "b", "@n=1")
	c.put("q", "c", "@n=1")
	const size = 128
	r.broker.SetQuantum(size)
	r.mostWork = 0
	for _, get := range [][2]string{{"", "a"}, {"n > 0", "b"}, {"n = 1", "c"}} {
		is(t, get[0], c.ok("GET", "destination=q", "selector="+get[0]).Body, get[1])
	}
	is(t, "deleted", c.ok("DEL", "destination=q", "selector=JMSPriority = 4").Count.Value, 3000)
	if r.mostWork > size {
		t.Errorf("a step did %d units of work", r.mostWork)
	}
}

func TestPublishingTakesNoLongerBesideManySubscriptionsWithEqualities(t *testing.T) {
	expectFlat(t, func(r *harness, c *client, size int) func() {
		subscribers := r.connect()
		for i := range size {
			subscribers.subscribe("topic://t", fmt.Sprint("selector=kind = 'job' AND n = ", i))
		}
		return func() {
			c.put("topic://t", "wanted", numbered(7)...)
			subscribers.gets("wanted")
		}
	})
}

func TestALargeTransactionOnAnIndexedQueueStaysWithinTheQuantum(t *testing.T) {
	for _, size := range []int{700, 1400, 3000} {
		r := newHarness(t, "")
		c, idle := r.connect(), r.connect()
		for _, selector := range []string{"n = -1", "kind = 'none'", "JMSPriority = 1", "n = -1 AND kind = 'job'"} {
			idle.subscribe("q", "selector="+selector)
		}
		c.subscribe("q", "selector=kind = 'job'", "prefetch=5000")
		c.ok("BEGIN", "transaction=in")
		c.putMany("q", size, func(i int) []string { return append(numbered(i), "transaction=in", fmt.Sprint("key=", i)) })
		c.ok("COMMIT", "transaction=in")
		c.ok("BEGIN", "transaction=out")
		for _, d := range c.gets(numbers(size)...) {
			c.send("ACK", "ack-id="+d.AckID, "transaction=out", "quiet")
		}
		c.ok("COMMIT", "transaction=out")
		r.holds("q")
	}
}
