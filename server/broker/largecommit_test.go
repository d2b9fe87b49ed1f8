package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store"
)

const (
	commitSubscribers = 7
	commitMessages    = 5
	commitAcks        = 20
)

// An openCommit is a transaction that takes many steps to commit, because the quantum is small. It publishes messages with
// duplicate ids to durable subscribers and to a queue, and acknowledges the messages of another queue.
type openCommit struct {
	*harness
	client *client
}

func newOpenCommit(t *testing.T, settings string) openCommit {
	r := newCommitHarness(t, settings)
	return openCommit{r, r.fillTransaction()}
}

func newCommitHarness(t *testing.T, settings string) *harness {
	r := newHarness(t, settings)
	c := r.connect()
	for i := range commitSubscribers {
		c.subscribe("topic://t.>", "durable", fmt.Sprint("name=s", i), "prefetch=0")
	}
	c.putMany("in", commitAcks, nil)
	r.setQuantum(32)
	return r
}

func (r *harness) fillTransaction() *client { return r.fillTransactionBegunBy("BEGIN") }

func (r *harness) fillTransactionBegunBy(command string, words ...string) *client {
	c := r.connect()
	c.subscribe("in")
	c.ok(command, append(words, "transaction=t")...)
	for _, d := range c.pushes {
		c.ok("ACK", "ack-id="+d.AckID, "transaction=t")
	}
	for _, n := range numbers(commitMessages) {
		c.put("topic://t.x, out", n, "transaction=t", "duplicate-id="+n, "group=g")
	}
	c.ok("UNSUBSCRIBE", "destination=in")
	return c
}

// start sends the COMMIT, and leaves its later steps to advance.
func (o openCommit) start() {
	o.manualTicks = true
	o.client.send("COMMIT", "transaction=t", "producer-id=p", "sequence=1")
}

// advance takes up to n steps, with syncs where the broker waits for one, and reports whether the commit goes on.
func (r *harness) advance(n int) bool {
	for ; n > 0 && r.broker.Busy(); n-- {
		if r.broker.Deadline() <= r.now.Steady {
			r.step(r.broker.Tick)
		} else {
			r.commit(len(r.disk.held))
		}
	}
	return r.broker.Busy()
}

// atEveryStep runs a test for each number of steps that a commit can have taken.
func atEveryStep(t *testing.T, settings string, test func(o openCommit)) {
	steps := 0
	for underWay := true; underWay; steps++ {
		t.Run(fmt.Sprint("after-", steps), func(t *testing.T) {
			underWay = false
			o := newOpenCommit(t, settings)
			o.start()
			goesOn := o.advance(steps)
			o.manualTicks = false
			test(o)
			underWay = goesOn
		})
	}
	if steps < 20 {
		t.Fatalf("the commit took only %d steps", steps)
	}
}

// committed reports whether the transaction has taken effect, and fails if it has done so in part.
func (r *harness) committed() bool {
	r.t.Helper()
	committed := len(r.browse("in")) == 0
	var sent, left []string
	if committed {
		sent = numbers(commitMessages)
	} else {
		left = numbers(commitAcks)
	}
	r.holds("in", left...)
	r.holds("out", sent...)
	for i := range commitSubscribers {
		r.holds(fmt.Sprint("subscription://s", i), sent...)
	}
	return committed
}

func (r *harness) checkNoCommitRecords() {
	r.t.Helper()
	r.commit(len(r.disk.held))
	is(r.t, "the error", r.disk.journal.Values(func(key, _ string) error {
		if strings.HasPrefix(key, "commit") {
			r.t.Errorf("the log still has %s", key)
		}
		return nil
	}), nil)
}

func TestALargeCommitIsAllOrNothingInACrashAtAnyStep(t *testing.T) {
	outcomes := map[bool]int{}
	atEveryStep(t, "", func(o openCommit) {
		confirmed := len(o.client.replies) > 0
		o.disk.store(len(o.disk.held))
		o.crash()
		committed := o.committed()
		outcomes[committed]++
		is(o.t, "lost after its OK", confirmed && !committed, false)
		o.checkNoCommitRecords()

		// Neither the duplicate ids nor the sequence number outlive an undone commit, and both outlive one that took effect.
		again := o.fillTransaction().ok("COMMIT", "transaction=t", "producer-id=p", "sequence=1")
		is(o.t, "duplicate", again.Duplicate, committed)
		is(o.t, "duplicate", o.connect().put("topic://t.x, out", "", "duplicate-id=0").Duplicate, true)
		o.crash()
		is(o.t, "committed", o.committed(), true)
	})
	if outcomes[true] < 5 || outcomes[false] < 5 {
		t.Errorf("the outcomes were %v", outcomes)
	}
}

func TestNobodySeesPartOfALargeCommit(t *testing.T) {
	atEveryStep(t, "", func(o openCommit) {
		o.manualTicks = true
		reader, seen := o.connect(), false
		ask := func(command, destination string) *protocol.Reply {
			reader.send(command, "destination="+destination)
			for o.flow(); len(reader.replies) == 0; o.flow() {
				if !o.advance(1) {
					o.settle()
				}
			}
			return reader.reply()
		}
		for _, name := range []string{"subscription://s0", "out", "subscription://s6"} {
			s := ask("STATS", name).Stats.Destinations[0]
			all := s.Ready == commitMessages
			if !all && (seen || s.Ready+s.Received > 0) {
				o.t.Fatalf("STATS showed %+v, and the transaction had been seen: %v", s, seen)
			}
			seen = all
		}
		if listed := len(ask("BROWSE", "subscription://s5").Messages); listed != commitMessages && (seen || listed > 0) {
			o.t.Fatalf("BROWSE listed %d messages, and the transaction had been seen: %v", listed, seen)
		}
		if got := ask("GET", "in"); seen && got.HasMessage {
			o.t.Fatalf("after STATS showed the transaction, a GET got %q, which it had acknowledged", got.Body)
		}
		if got := ask("GET", "out"); seen && got.Body != "0" {
			o.t.Fatalf("after STATS showed the transaction, a GET got %v %q", got.Status, got.Body)
		}
	})
}

func TestALargeCommitDeliversNothingBeforeItsLastSync(t *testing.T) {
	o := newOpenCommit(t, "")
	consumer := o.connect()
	consumer.subscribe("out", "group-prefetch=10")
	o.client.send("COMMIT", "transaction=t")
	o.commit(len(o.disk.held) - 1)
	o.flow()
	consumer.gets()
	is(t, "replies", len(o.client.replies), 0)
	o.settle()
	consumer.gets(numbers(commitMessages)...)
	is(t, "status", o.client.reply().Status, protocol.StatusOK)
	o.checkNoCommitRecords()
}

func TestALargeCommitWhoseConnectionClosesIsAllOrNothing(t *testing.T) {
	atEveryStep(t, "", func(o openCommit) {
		o.client.hangUp()
		committed := o.committed()
		o.checkNoCommitRecords()
		is(o.t, "duplicate", o.connect().put("topic://t.x, out", "", "duplicate-id=0").Duplicate, committed)
	})
}

func TestALargeCommitThatFindsAQueueFullIsUndone(t *testing.T) {
	refusals := 0
	atEveryStep(t, `<queues><queue name="out" max-messages="5"/></queues>`, func(o openCommit) {
		o.manualTicks = true
		other := o.connect()
		other.send("PUT", "destination=out", "body=other")
		o.manualTicks = false
		o.settle()
		if other.reply().Err != nil {
			is(o.t, "committed", o.committed(), true)
			return
		}
		refusals++
		is(o.t, "code", o.client.reply().Err.Code, protocol.QueueFull)
		is(o.t, "body", other.ok("GET", "destination=out").Body, "other")
		is(o.t, "committed", o.committed(), false)
		o.restart()
		is(o.t, "committed", o.committed(), false)
	})
	is(t, "some refusals", refusals > 5, true)
}

func TestAResendDuringALargeCommitIsStoredOnceWhateverBecomesOfTheCommit(t *testing.T) {
	for _, hangUp := range []bool{false, true} {
		atEveryStep(t, "", func(o openCommit) {
			o.manualTicks = true
			other := o.connect()
			other.send("PUT", "destination=topic://t.x, out", "body=0", "duplicate-id=0")
			if hangUp {
				o.step(func() { o.broker.Close(o.client.conn) })
			}
			o.manualTicks = false
			o.settle()
			is(o.t, "error", other.reply().Err, nil)
			o.crash()
			copies := 0
			for _, m := range o.browse("subscription://s6") {
				if m.Body == "0" {
					copies++
				}
			}
			is(o.t, "copies", copies, 1)
		})
	}
}

func TestASubscriptionThatChangesDuringALargeCommitGetsAllOfItOrNone(t *testing.T) {
	atEveryStep(t, "", func(o openCommit) {
		o.manualTicks = true
		o.connect().send("SUBSCRIBE", "destination=topic://t.>", "durable", "name=late", "prefetch=0")
		o.connect().send("DEL", "destination=out", "remove")
		o.manualTicks = false
		o.settle()
		is(o.t, "error", o.client.reply().Err, nil)
		o.holds("subscription://late")
		o.restart()
		o.holds("subscription://s6", numbers(commitMessages)...)
	})
}

func TestAPutToVeryManySubscribersStoresItsBodyOnce(t *testing.T) {
	for _, mode := range []string{"PERSISTENT", "NONPERSISTENT"} {
		r := newHarness(t, "<memory>1</memory>")
		c, body := r.connect(), strings.Repeat("x", 20_000)
		for i := range 40 {
			c.subscribe("topic://t.>", "durable", fmt.Sprint("name=s", i), "prefetch=0")
		}
		r.setQuantum(32)
		price := r.atItsPrice(func() *protocol.Reply {
			return c.ask("PUT", "destination=topic://t.x", "body="+body, "delivery-mode="+mode, "delay=1h")
		})
		if price > 2*int64(len(body)) {
			t.Errorf("%s: the price is %d", mode, price)
		}
		r.disk.quota = nil
		if mode == "PERSISTENT" {
			r.restart()
		}
		for _, name := range []string{"subscription://s0", "subscription://s39"} {
			r.holds(name, body)
			is(t, "delayed", r.stats(name).Delayed, 1)
		}
		r.pass(time.Hour)
		is(t, "ready", r.stats("subscription://s39").Ready, 1)
	}
}

func TestALargeCommitThatOnlyAcknowledgesNeedsNoSpace(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.putMany("in", commitAcks, nil)
	r.setQuantum(32)
	c.subscribe("in")
	c.ok("BEGIN", "transaction=t")
	for _, d := range c.pushes {
		c.ok("ACK", "ack-id="+d.AckID, "transaction=t")
	}
	r.disk.quota = &quota{}
	c.ok("COMMIT", "transaction=t")
	r.crash()
	r.holds("in")
}

func TestOnlyALargeCommitRaisesTheFormat(t *testing.T) {
	format := func(r *harness) (format string) {
		is(t, "the error", r.disk.journal.Values(func(key, value string) error {
			if key == store.FormatKey {
				format = strings.Clone(value)
			}
			return nil
		}), nil)
		return format
	}
	r := newHarness(t, "")
	c := r.connect()
	for _, size := range []struct {
		messages int
		format   string
	}{{1000, ""}, {2000, "2"}} {
		c.ok("BEGIN", "transaction=t")
		c.putMany("q", size.messages, func(int) []string { return []string{"transaction=t"} })
		c.ok("COMMIT", "transaction=t")
		is(t, "format", format(r), size.format)
	}
}

func TestAClusterWithAnOlderNodeCommitsInOneStep(t *testing.T) {
	r := newHarness(t, "")
	is(t, "the error", r.load(&mixedCluster{}, func(*store.Batch) {}), nil)
	r.overQuantum = true
	c := r.connect()
	c.ok("BEGIN", "transaction=t")
	c.putMany("q", 2000, func(int) []string { return []string{"transaction=t"} })
	before := r.disk.sequence()
	c.ok("COMMIT", "transaction=t")
	is(t, "batches", r.disk.sequence()-before, 1)
	is(t, "messages", r.stats("queue://q").Ready, 2000)
}

func TestASmallTransactionTakesTheMemoryOfLargeOrIdleOnes(t *testing.T) {
	r := newHarness(t, `<limits max-transaction-bytes="8192"/>`)
	begin := func(bytes int) (*client, *protocol.Reply) {
		c := r.connect()
		c.ok("BEGIN", "transaction=t")
		return c, c.ask("PUT", "destination=q", "transaction=t", "body="+strings.Repeat("x", bytes))
	}
	var large []*client
	for range 4 {
		c, reply := begin(7950)
		is(t, "error", reply.Err, nil)
		large = append(large, c)
	}
	_, equalSize := begin(7950)
	is(t, "the code for one more of that size", equalSize.Err.Code, protocol.TooLarge)

	small, _ := begin(10)
	small.ok("COMMIT", "transaction=t")
	large[0].tooLarge("max-transaction-bytes", "needed the memory", "COMMIT", "transaction=t")

	begin(7950)
	r.pass(time.Minute)
	later, _ := begin(7950)
	later.ok("COMMIT", "transaction=t")
	is(t, "messages", r.stats("queue://q").Ready, 2)
}
