package broker_test

import (
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

func TestVirtualTopicQueueMissesNothingWhileItsConsumerIsAway(t *testing.T) {
	const queue, topic = "Billing.VirtualTopic.Order", "topic://VirtualTopic.Order"
	r := newHarness(t, "")
	c := r.connect()
	c.subscribe(queue)
	c.hangUp()
	r.connect().put(topic, "while away")
	r.crash()
	r.connect().put(topic, "after a restart")
	r.holds(queue, "while away", "after a restart")
}

func TestDurableSubscriptionSurvivesATypingMistake(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.subscribe("topic://prices", "durable", "name=d")
	c.put("topic://prices", "kept")
	r.crash()
	c = r.connect()
	c.refused(protocol.InUse, "SUBSCRIBE", "destination=topic://pirces", "durable", "name=d")
	r.holds("subscription://d", "kept")
	c.subscribe("topic://rates", "durable", "name=d", "replace")
	c.gets()
}

func TestDurableAndNonDurableSubscriptionsHaveSeparateNames(t *testing.T) {
	r := newHarness(t, "")
	durable, nonDurable := r.connect(), r.connect()
	durable.subscribe("topic://prices", "durable", "shared", "name=d")
	durable.hangUp()
	nonDurable.subscribe("topic://prices", "shared", "name=d", "replace")
	r.connect().put("topic://prices", "both")
	nonDurable.gets("both")
	nonDurable.hangUp()
	r.holds("subscription://d", "both")
	r.crash()
	r.connect().subscribe("topic://rates", "shared", "name=d")
	durable = r.connect()
	durable.subscribe("topic://prices", "durable", "shared", "name=d")
	durable.gets("both")
}

func TestOnlyReplaceTakesAnotherNoLocalForAChange(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.subscribe("topic://prices", "durable", "name=d")
	c.put("topic://prices", "kept")
	r.crash()
	r.connect().subscribe("topic://prices", "durable", "name=d", "no-local")
	r.crash()
	r.holds("subscription://d", "kept")
	r.connect().subscribe("topic://prices", "durable", "name=d", "replace")
	r.holds("subscription://d")
}

func TestSharedSubscriptionSplitsItsMessages(t *testing.T) {
	r := newHarness(t, "")
	one, two, alone := r.connect(), r.connect(), r.connect()
	one.subscribe("topic://t", "shared", "name=s")
	two.subscribe("topic://t", "shared", "name=s")
	alone.subscribe("topic://t", "no-local")
	one.putMany("topic://t", 2, nil)
	alone.put("topic://t", "own")
	one.gets("0", "own")
	two.gets("1")
	alone.gets("0", "1")
}

func TestSubscriberThatNeverReadsIsClosedAndHoldsNobodyUp(t *testing.T) {
	r := newHarness(t, `<limits max-backlog="1MiB"/>`)
	slow, quick := r.connect(), r.connect()
	slow.ok("SUBSCRIBE", "destination=topic://t")
	quick.ok("SUBSCRIBE", "destination=topic://t")
	slow.notReading = true
	body := strings.Repeat("x", 100<<10)
	for range 30 {
		quick.put("topic://t", body)
		quick.gets(body)
	}
	slow.notReading = false
	r.settle()
	is(t, "told", slow.reply().Err.Code, protocol.QueueFull)
	is(t, "closed", slow.closed, true)
}

func TestFeaturesCompose(t *testing.T) {
	const to, copied = "destination=direct,topic://VirtualTopic.T", "A.VirtualTopic.T"
	r := newHarness(t, "")
	c := r.connect()
	c.ok("CREATE", "destination="+copied)
	c.put("direct,"+copied, "plain")
	c.ok("BEGIN", "transaction=x")
	c.ok("PUT", to, "transaction=x", "group=g", "priority=8", "time-to-live=1s", "body=brief")
	c.ok("PUT", to, "transaction=x", "group=g", "priority=9", "time-to-live=1h", "body=lasting")
	r.holds(copied, "plain")
	c.ok("COMMIT", "transaction=x")
	r.crash()
	c = r.connect()
	c.subscribe("direct", "prefetch=1")
	c.gets("brief")
	r.pass(time.Second)
	c.subscribe(copied)
	c.gets("lasting", "plain")
}

func TestPersistentMessageOutlivesACrashOnceItLeavesAQueueThatWouldNot(t *testing.T) {
	for _, memory := range []int64{0, 1 << 20} {
		r := newHarness(t, "")
		r.config.MemoryBytes = memory
		c := r.connect()
		c.subscribe("topic://t")
		c.put("topic://t", "dead")
		c.put("topic://t", "unsettled")
		c.nack(c.gets("dead", "unsettled")[0], "dead")
		temporary := c.ok("CREATE", "destination=temp-queue://").Destination
		c.put(temporary, "moved")
		c.ok("MOVE", "destination="+temporary, "to=q")
		r.crash()
		r.holds("DLQ.t", "dead")
		r.holds("q", "moved")
		is(t, "bytes", r.broker.Totals().Bytes, r.stats("queue://DLQ.t").Bytes+r.stats("queue://q").Bytes)
	}
}
