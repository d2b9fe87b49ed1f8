package broker_test

import (
	"fmt"
	"testing"
	"time"
)

func TestSelectorFindsAMatchHoweverDeep(t *testing.T) {
	for _, selector := range []string{"n = 2999", "XPATH '/order[@n = 2999]'"} {
		r := newHarness(t, "")
		r.config.MemoryBytes = 64 << 10
		c := r.connect()
		for i := range 3000 {
			c.send("PUT", "destination=q", "quiet", fmt.Sprint("@n=", i), fmt.Sprintf("body=<order n='%d'/>", i))
		}
		is(t, selector, len(r.browse("q", "selector="+selector)), 1)
		is(t, selector, c.ok("GET", "destination=q", "selector="+selector).Body, "<order n='2999'/>")
	}
}

func TestSelectorConsumerReadsTheBacklogOnce(t *testing.T) {
	r := newHarness(t, "")
	r.config.MemoryBytes = 0
	c := r.connect()
	c.putMany("q", 10_000, nil)
	c.subscribe("q", "selector=rare LIKE 'yes'")
	for range 20 {
		c.put("q", "common")
		c.put("q", "rare", "@rare=yes")
		c.ack(c.gets("rare")...)
	}
	is(t, "reads: one to evaluate each message, and one to deliver each match", r.reads, 10_040+20)
}

func TestSelectorConsumerIsOfferedReturnedAndNewlyDueMessages(t *testing.T) {
	r := newHarness(t, "")
	picky, other := r.connect(), r.connect()
	other.put("q", "returned", "@n=1")
	other.put("q", "due", "@n=1", "delay=5s")
	other.put("q", "unwanted", "@n=2")
	held := other.ok("GET", "destination=q", "ack=client")
	picky.subscribe("q", "selector=n = 1")
	picky.gets()
	other.nack(held)
	picky.gets("returned")
	r.pass(5 * time.Second)
	picky.gets("due")
}

func TestTopicSubscriptionSelectsOnceAsAMessageArrives(t *testing.T) {
	r := newHarness(t, "")
	r.config.MemoryBytes = 0
	c := r.connect()
	c.subscribe("topic://t", "durable", "name=s", "selector=JMSXDeliveryCount = 1 AND n = 1")
	c.put("topic://t", "wanted", "@n=1")
	c.put("topic://t", "unwanted", "@n=2")
	is(t, "reads", r.reads, 1)
	c.nack(c.gets("wanted")[0])
	c.ack(c.gets("wanted")...)
	c.put("q", "moved in")
	c.ok("MOVE", "destination=q", "to=subscription://s")
	c.gets("moved in")
}

func TestGetThatWaitsForAKeyEvaluatesAReturnedMessageAgain(t *testing.T) {
	r := newHarness(t, "")
	waiter, other := r.connect(), r.connect()
	other.put("q", "retried", "key=k")
	waiter.send("GET", "destination=q", "key=k", "selector=JMSXDeliveryCount > 1", "wait=1m")
	r.settle()
	other.nack(other.ok("GET", "destination=q", "ack=client"))
	is(t, "body", waiter.reply().Body, "retried")
}
