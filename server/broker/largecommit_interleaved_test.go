package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
)

// These tests have something else happen between two steps of a large commit.

// finish lets all work run to its end.
func (r *harness) finish() {
	r.manualTicks = false
	r.settle()
}

// eachPause runs a test for one number of steps after another, until the test reports that its commit had ended by then.
func eachPause(t *testing.T, test func(t *testing.T, steps int) (underWay bool)) {
	steps := 0
	for underWay := true; underWay; steps++ {
		underWay = false
		t.Run(fmt.Sprint("after-", steps), func(t *testing.T) { underWay = test(t, steps) })
	}
	if steps < 5 {
		t.Fatalf("the commit took only %d steps", steps)
	}
}

// startCommit sends the COMMIT of the transaction "t" with a small quantum, and takes that many of its steps.
func (c *client) startCommit(steps int) (underWay bool) {
	c.harness.setQuantum(32)
	c.harness.manualTicks = true
	c.send("COMMIT", "transaction=t")
	return c.harness.advance(steps)
}

func (r *harness) transactionOf(destination string, messages int, words ...string) *client {
	c := r.connect()
	c.ok("BEGIN", "transaction=t")
	c.putMany(destination, messages, func(int) []string { return append([]string{"transaction=t"}, words...) })
	return c
}

func TestRemovingAQueueTakesAllOfALargeCommitOrNone(t *testing.T) {
	atEveryStep(t, "", func(o openCommit) {
		o.manualTicks = true
		admin := o.connect()
		admin.send("DEL", "destination=out", "remove")
		o.finish()
		is(o.t, "error", o.client.reply().Err, nil)
		if deleted := admin.reply().Count.Value; deleted == 0 {
			o.holds("out", numbers(commitMessages)...)
		} else {
			is(o.t, "deleted", deleted, commitMessages)
			o.holds("out")
		}
	})
}

func TestAMoveTakesAllOfALargeCommitOrNone(t *testing.T) {
	const messages = 24
	eachPause(t, func(t *testing.T, steps int) bool {
		r := newHarness(t, "")
		producer, admin := r.transactionOf("q", messages), r.connect()
		admin.put("q", "earlier")
		underWay := producer.startCommit(steps)
		// The job that evaluates the selector keeps the MOVE under way until the commit has ended.
		admin.send("MOVE", "destination=q", "to=other", "selector=n IS NULL")
		r.advance(1000)
		r.finish()
		if moved := admin.reply().Count.Value - 1; moved != 0 && moved != messages {
			t.Errorf("MOVE took %d of the transaction's %d messages", moved, messages)
		}
		return underWay
	})
}

func TestAProducerThatReconnectsDoesNotOvertakeItsLargeCommit(t *testing.T) {
	atEveryStep(t, "", func(o openCommit) {
		o.manualTicks = true
		consumer, again := o.connect(), o.connect()
		consumer.send("SUBSCRIBE", "destination=out", "group-prefetch=10")
		// The PUT is refused unless the sequence number of the COMMIT is recorded.
		again.send("PUT", "destination=out", "body=next", "producer-id=p", "sequence=2")
		o.finish()
		want := numbers(commitMessages)
		if again.reply().Err == nil {
			want = append(want, "next")
		}
		consumer.gets(want...)
	})
}

func TestALargeCommitThatOnlyAcknowledgesSucceedsThoughTheDiskFills(t *testing.T) {
	eachPause(t, func(t *testing.T, steps int) bool {
		r := newHarness(t, "")
		c := r.connect()
		c.putMany("in", commitAcks, nil)
		c.subscribe("in")
		c.ok("BEGIN", "transaction=t")
		c.ok("ACK", withAckIDs(c.pushes, "transaction=t")...)
		underWay := c.startCommit(steps)
		r.disk.quota = &quota{}
		r.finish()
		is(t, "error", c.reply().Err, nil)
		r.crash()
		r.holds("in")
		return underWay
	})
}

func TestALargeCommitEvaluatesSelectorsOnAMessageThatIsNoLongerADuplicate(t *testing.T) {
	outcomes := map[int]int{}
	eachPause(t, func(t *testing.T, steps int) bool {
		r := newHarness(t, `<limits duplicate-window="1m"/>`)
		c := r.transactionOf("q", 20)
		c.put("topic://t", "<a/>", "transaction=t", "duplicate-id=d")
		other := r.connect()
		other.put("topic://t", "<a/>", "duplicate-id=d")
		other.subscribe("topic://t", "durable", "name=all", "prefetch=0")
		other.subscribe("topic://t", "durable", "name=some", "prefetch=0", "selector=XPATH '/a'")
		underWay := c.startCommit(steps)
		r.now.Wall += time.Hour.Milliseconds()
		r.finish()
		is(t, "error", c.reply().Err, nil)
		stored := len(r.browse("subscription://all"))
		outcomes[stored]++
		is(t, "the messages that the selector matches", len(r.browse("subscription://some")), stored)
		r.holds("q", numbers(20)...)
		return underWay
	})
	is(t, "the number of different outcomes", len(outcomes), 2)
}

func TestHeldAcksReturnIfTheirCommitLosesItsConnectionWhileItWaits(t *testing.T) {
	const messages = 200
	r := newHarness(t, "")
	c := r.connect()
	c.putMany("in", messages, nil)
	c.subscribe("in", fmt.Sprint("prefetch=", messages))
	c.ok("BEGIN", "transaction=t")
	c.put("out", "", "transaction=t", "duplicate-id=second")
	for _, d := range c.pushes {
		is(t, "error", c.submit(protocol.Request{Command: protocol.Ack, Flags: extension.FlagHold, Transaction: "t", AckIDs: []string{d.AckID}}).Err, nil)
	}
	first := r.transactionOf("out", 10)
	first.put("out", "", "transaction=t", "duplicate-id=first")
	first.startCommit(0)
	c.send("COMMIT", "transaction=t")
	// The first commit ends while the connection of the second is still being released.
	r.step(func() { r.broker.Close(c.conn) })
	r.step(func() { r.broker.Close(first.conn) })
	r.finish()
	is(t, "ready", r.stats("queue://in").Ready, messages)
}

func TestALargeCommitReachesARemoteSubscriberWhileOthersComeThere(t *testing.T) {
	const messages = 3
	for _, kind := range [][]string{{"durable", "name=old"}, nil} {
		t.Run(strings.Join(kind, ","), func(t *testing.T) {
			eachPause(t, func(t *testing.T, steps int) bool {
				n, a, b := linked(t, onDemand, "")
				local := a.connect()
				for range 7 {
					local.subscribe("topic://t", "prefetch=0")
				}
				old := n.subscriber(b, "topic://t", kind...)
				b.connect().subscribe("topic://>", "durable", "name=new", "prefetch=0")
				b.settle()
				underWay := a.transactionOf("topic://t", messages).startCommit(steps)
				n.links[0].home.pass(allFrames)
				a.finish()
				n.settle()
				got := map[string]bool{}
				for _, d := range old.pushes {
					got[d.Body] = true
				}
				is(t, "different messages", len(got), messages)
				is(t, "deliveries", len(old.pushes), messages)
				return underWay
			})
		})
	}
}

func TestAStoppingBrokerConfirmsNoRemoteAckThatHomeNeverHeardOf(t *testing.T) {
	eachPause(t, func(t *testing.T, steps int) bool {
		n, a, b := linked(t, onDemand, "")
		n.put(a, "in", "1")
		c := b.transactionOf("out", 20)
		n.ok(c, "SUBSCRIBE", "destination=in", "ack=client")
		c.ok("ACK", withAckIDs(c.gets("1"), "transaction=t")...)
		underWay := c.startCommit(steps)
		b.step(b.broker.Shutdown)
		b.manualTicks = false
		b.flow()
		n.settle()
		if c.reply().Err == nil {
			a.holds("in")
		}
		return underWay
	})
}

func TestAMoveCountsALargeCommitAgainstMaxMessages(t *testing.T) {
	atEveryStep(t, `<queues><queue name="out" max-messages="5"/></queues>`, func(o openCommit) {
		o.manualTicks = true
		o.connect().pipeline(envelope("PUT", []string{"destination=other"}), envelope("MOVE", []string{"destination=other", "to=out"}))
		o.finish()
		if n := len(o.browse("out")); n > 5 {
			o.t.Errorf("the queue holds %d messages", n)
		}
	})
}
