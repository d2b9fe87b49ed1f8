package broker_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/rules"
)

// take runs a GET for each of the bodies, which must come in that order.
func (c *client) take(from []string, bodies ...string) (taken []*protocol.Reply) {
	c.harness.t.Helper()
	for _, body := range bodies {
		taken = append(taken, c.ok("GET", from...))
		is(c.harness.t, "body", taken[len(taken)-1].Body, body)
	}
	return taken
}

func (c *client) takesNothing(from []string) {
	c.harness.t.Helper()
	reply := c.ask("GET", from...)
	is(c.harness.t, "the answer to GET", reply.Status.String()+reply.Body, "EMPTY")
}

func ackIDsOf(deliveries []*protocol.Reply) (words []string) {
	for _, d := range deliveries {
		words = append(words, "ack-id="+d.AckID)
	}
	return words
}

func (c *client) ackInTransaction(deliveries []*protocol.Reply) {
	c.harness.t.Helper()
	c.ok("BEGIN", "transaction=t")
	for _, id := range ackIDsOf(deliveries) {
		c.ok("ACK", "transaction=t", id)
	}
}

func (c *client) rollBack(deliveries []*protocol.Reply) {
	c.harness.t.Helper()
	c.ackInTransaction(deliveries)
	c.ok("ROLLBACK", "transaction=t")
}

// rollBackTwice makes the last of the messages wait, because a first failure has no delay.
func (c *client) rollBackTwice(from []string, bodies ...string) {
	c.harness.t.Helper()
	for range 2 {
		c.rollBack(c.take(from, bodies...))
	}
}

var (
	fromQueue        = []string{"destination=q", "ack=client"}
	fromSubscription = []string{"subscription=s"}
)

func TestARollbackWaitsOutTheRetryDelayAndKeepsTheOrder(t *testing.T) {
	failures := map[string]func(*client, []*protocol.Reply){
		"ROLLBACK": (*client).rollBack,
		"recover":  func(c *client, taken []*protocol.Reply) { c.ok("NACK", append(ackIDsOf(taken), "recover")...) },
		"a failed COMMIT": func(c *client, taken []*protocol.Reply) {
			c.ackInTransaction(taken)
			c.refused(protocol.BadDestination, "PUT", "transaction=t", "destination=no..name")
			c.refused(protocol.BadDestination, "COMMIT", "transaction=t")
		},
	}
	sources := map[string]struct {
		to             string
		subscribe, get []string
	}{
		"GET":                    {to: "q", get: fromQueue},
		"GET with a wildcard":    {to: "q.a", get: []string{"destination=q.*", "ack=client"}},
		"GET with a selector":    {to: "q", get: []string{"destination=q", "ack=client", "selector=JMSPriority = 4"}},
		"a queue's subscription": {"q", []string{}, fromSubscription},
		"a topic's subscription": {"topic://t", []string{}, fromSubscription},
		"a durable subscription": {"topic://t", []string{"durable", "name=d"}, fromSubscription},
	}
	for failure, fail := range failures {
		for name, source := range sources {
			t.Run(failure+" after "+name, func(t *testing.T) {
				r := newHarness(t, "")
				c := r.connect()
				if source.subscribe != nil {
					c.subscribe(source.to, append(source.subscribe, "subscription=s", "prefetch=0")...)
				}
				c.putMany(source.to, 3, nil)
				fail(c, c.take(source.get, "0", "1"))
				for _, delay := range []time.Duration{time.Second, 2 * time.Second} {
					fail(c, c.take(source.get, "0", "1"))
					r.pass(delay - time.Millisecond)
					c.takesNothing(source.get)
					r.pass(time.Millisecond)
				}
				c.take(source.get, "0", "1", "2")
			})
		}
	}
}

func TestAWaitingGetIsAnsweredWhenTheRetryDelayEnds(t *testing.T) {
	for _, source := range []string{"q.a", "q.*"} {
		r := newHarness(t, "")
		c, from := r.connect(), []string{"destination=" + source, "ack=client"}
		c.putMany("q.a", 2, nil)
		c.rollBackTwice(from, "0")
		c.send("GET", append(from, "wait=1m")...)
		r.connect().put("q.a", "later")
		is(t, "replies during the delay", len(c.replies), 0)
		r.pass(time.Second)
		is(t, "body", c.reply().Body, "0")
	}
}

func TestARollbackPausesOnlyTheSubscriptionsThatItsDeliveriesCameFrom(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.putMany("q", 2, nil)
	c.put("other", "a")
	c.subscribe("q", "subscription=s", "prefetch=0")
	c.subscribe("other", "subscription=o", "prefetch=0")
	for range 2 {
		c.rollBack(append(c.take([]string{"subscription=o"}, "a"), c.take(fromSubscription, "0")...))
	}
	c.takesNothing(fromSubscription)
	c.takesNothing([]string{"subscription=o"})
	c.subscribe("q", "subscription=another-session")
	c.gets("1")
	r.connect().take([]string{"destination=other"}, "a")
}

func TestAPausePassesToTheConnectionsNextSubscription(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.putMany("q", 3, func(i int) []string { return []string{fmt.Sprint("key=k", i)} })
	c.put("other", "a")
	c.subscribe("q", "subscription=s", "prefetch=0")
	c.rollBackTwice(fromSubscription, "0")
	c.ok("UNSUBSCRIBE", "subscription=s")
	c.subscribe("q")
	c.gets()
	c.take([]string{"destination=other"}, "a")
	c.take([]string{"destination=q", "key=k2"}, "2")
	r.pass(time.Second)
	c.gets("0", "1")
}

func TestAMessageThatIsStillInItsRuleWaitsBehindARolledBackOne(t *testing.T) {
	r := newHarness(t, "")
	r.rules = rules.Open("../../testdata/rules")
	c, producer := r.connect(), r.connect()
	c.subscribe("q", "rule=sortinvoice")
	producer.put("q", "<orders/>", "key=first")
	first := c.pushes[0]
	c.pushes = nil
	producer.send("PUT", "destination=q", "key=second", "body=<orders/>")
	is(t, "running jobs", len(r.jobs), 1)
	c.nack(first, "recover", "delay=1s")
	c.gets()
	r.pass(time.Second)
	var keys []string
	for _, push := range c.pushes {
		keys = append(keys, push.Key)
	}
	equal(t, "keys", keys, []string{"first", "second"})
}

func TestAPauseEndsWhenItsMessageLeavesTheQueue(t *testing.T) {
	departures := map[string]func(*harness){
		"DEL":    func(r *harness) { r.connect().ok("DEL", "destination=q", "key=poison") },
		"MOVE":   func(r *harness) { r.connect().ok("MOVE", "destination=q", "to=held", "selector=JMSPriority = 9") },
		"expiry": func(r *harness) { r.pass(time.Minute) },
	}
	for name, depart := range departures {
		t.Run(name, func(t *testing.T) {
			r := newHarness(t, `<queues><queue name="q" retry-delay="1h" expired="dead-letter" group-on-dead="hold"/></queues>`)
			c := r.connect()
			c.put("q", "poison", "key=poison", "priority=9", "time-to-live=1m", "group=g")
			c.put("q", "sound")
			c.rollBackTwice(fromQueue, "poison")
			c.subscribe("q")
			c.gets()
			depart(r)
			c.gets("sound")
		})
	}
}

func TestAConsumerWaitsForTheLastOfItsRolledBackMessages(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.putMany("q", 3, nil)
	c.subscribe("q", "prefetch=2")
	taken := c.gets("0", "1")
	c.nack(taken[0], "recover", "delay=1s")
	c.nack(taken[1], "recover", "delay=1m")
	r.pass(time.Second)
	c.gets()
	r.pass(time.Minute)
	c.gets("0", "1")
}

func TestWithoutARetryDelayARollbackRedeliversAtOnce(t *testing.T) {
	r := newHarness(t, `<queues><queue name="q" retry-delay="0" max-failures="3"/></queues>`)
	c := r.connect()
	c.putMany("q", 3, nil)
	c.rollBackTwice(fromQueue, "0", "1")
	c.ackInTransaction(c.take(fromQueue, "0", "1"))
	c.ok("ROLLBACK", "transaction=t", "reason=no stock")
	c.take(fromQueue, "0", "2")
	is(t, "dead-reason", r.browse("DLQ.q")[0].DeadReason, "failed 3 times: no stock")
}

func TestATransactionThatEndsWithItsConnectionWaitsAndTheDelayOutlivesACrash(t *testing.T) {
	r := newHarness(t, `<queues><queue name="q" retry-delay="1m"/></queues>`)
	r.connect().putMany("q", 2, func(int) []string { return []string{"group=g"} })
	for range 2 {
		c := r.connect()
		c.ackInTransaction(c.take(fromQueue, "0"))
		c.hangUp()
	}
	r.pass(time.Second)
	r.crash()
	c := r.connect()
	c.takesNothing(fromQueue)
	r.pass(time.Minute)
	c.take(fromQueue, "0")
}

func TestARollbackOfManyConsumersDeliveriesKeepsToTheQuantum(t *testing.T) {
	const consumers = 3000
	r := newHarness(t, "")
	c := r.connect()
	c.putMany("q", consumers, nil)
	for range consumers {
		c.subscribe("q", "prefetch=1")
	}
	c.ok("NACK", append(ackIDsOf(c.gets(numbers(consumers)...)), "recover", "delay=1s")...)
	c.gets()
	r.pass(time.Second)
	c.gets(numbers(consumers)...)
}

func TestARemoteRollbackWaitsOutHomesRetryDelayAndKeepsTheOrder(t *testing.T) {
	for _, from := range [][]string{fromQueue, fromSubscription} {
		n, a, b := linked(t, onDemand+`<queues><queue name="q" retry-delay="1m"/></queues>`, "")
		n.put(a, "q", "1", "2")
		c, get := n.subscriber(b, "q", "subscription=s", "prefetch=0"), append([]string{"wait=1h"}, from...)
		for range 2 {
			d := n.ok(c, "GET", get...)
			is(t, "body", d.Body, "1")
			n.ok(c, "NACK", "ack-id="+d.AckID, "recover")
		}
		c.send("GET", get...)
		n.settle()
		is(t, "replies during the delay", len(c.replies), 0)
		a.pass(time.Minute)
		n.settle()
		is(t, "body", c.reply().Body, "1")
	}
}
