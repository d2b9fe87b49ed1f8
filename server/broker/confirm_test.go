package broker_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

func TestNothingIsConfirmedOrDeliveredBeforeItsSync(t *testing.T) {
	r := newHarness(t, "")
	producer, consumer, repeater := r.connect(), r.connect(), r.connect()
	consumer.subscribe("q")
	producer.send("PUT", "destination=q", "body=persistent", "duplicate-id=1")
	producer.send("PUT", "destination=q", "body=behind it", "delivery-mode=NONPERSISTENT")
	repeater.send("PUT", "destination=q", "body=persistent", "duplicate-id=1")
	r.flow()
	is(t, "replies", len(producer.replies)+len(repeater.replies), 0)
	consumer.gets()
	r.settle()
	is(t, "replies", len(producer.replies), 2)
	is(t, "duplicate", repeater.reply().Duplicate, true)
	consumer.gets("persistent", "behind it")
}

func TestSyncedDeliveryDoesNotWaitOutAStalledSync(t *testing.T) {
	r := newHarness(t, "")
	producer, consumer := r.connect(), r.connect()
	consumer.subscribe("q")
	producer.send("PUT", "destination=q", "body=synced")
	producer.send("PUT", "destination=q", "body=stalled")
	r.commit(1)
	r.now.Steady += 11
	r.step(r.broker.Tick)
	consumer.gets("synced")
}

func TestPingConfirmsQuietRequests(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.put("q", "settled")
	c.send("ACK", "quiet", "ack-id="+c.ok("GET", "destination=q", "ack=client").AckID)
	c.ok("PING")
	r.crash()
	r.holds("q")
}

func TestPingConfirmsASequenceNumberInTheSameRead(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.ok("CREATE", "destination=q")
	c.pipeline(envelope("PUT", []string{"destination=q", "quiet", "delivery-mode=NONPERSISTENT", "producer-id=p", "sequence=1"}), "<ping/>")
	r.settle()
	c.reply()
	r.crash()
	r.connect().put("q", "next", "producer-id=p", "sequence=2")
}

func TestFailedLogConfirmsNothing(t *testing.T) {
	r := newHarness(t, "")
	producer, consumer := r.connect(), r.connect()
	consumer.subscribe("q")
	producer.send("PUT", "destination=q", "body=in doubt")
	r.step(func() { r.broker.Fail(protocol.Errorf(protocol.StoreFailed, "the disk is gone")) })
	r.flow()
	is(t, "code", producer.reply().Err.Code, protocol.StoreFailed)
	consumer.gets()
	is(t, "closed", producer.closed && consumer.closed, true)
}

func TestProducerThatOutrunsTheDiskWaits(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	body := "body=" + strings.Repeat("x", 1<<20)
	for range 12 {
		c.send("PUT", "destination=q", body)
	}
	is(t, "taken before a sync", r.stats("queue://q").Ready, 8)
	r.settle()
	is(t, "replies", len(c.replies), 12)
	is(t, "taken", r.stats("queue://q").Ready, 12)
}

func TestFullDiskRefusesSendsAndLetsConsumersDrain(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.put("q", "stored")
	r.disk.full = true
	c.refused(protocol.StoreFull, "PUT", "destination=q", "body=refused")
	c.ack(c.ok("GET", "destination=q", "ack=client"))
	r.holds("q")
}

func TestProducerSequenceOutlivesACrash(t *testing.T) {
	r := newHarness(t, "")
	r.connect().put("q", "one", "producer-id=p", "sequence=1")
	r.crash()
	c := r.connect()
	is(t, "duplicate", c.put("q", "one", "producer-id=p", "sequence=1").Duplicate, true)
	c.refused(protocol.OutOfSequence, "PUT", "destination=q", "producer-id=p", "sequence=3")
	c.put("q", "two", "producer-id=p", "sequence=2")
	r.holds("q", "one", "two")
}

func TestTransactionWithAFailedRequestRollsBack(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.put("in", "input")
	c.ok("BEGIN", "transaction=x")
	c.ok("ACK", "transaction=x", "ack-id="+c.ok("GET", "destination=in", "ack=client").AckID)
	c.put("out", "output", "transaction=x")
	c.refused(protocol.BadHeader, "PUT", "transaction=x", "destination=out", "priority=12")
	c.refused(protocol.BadHeader, "COMMIT", "transaction=x")
	r.holds("in", "input")
	r.holds("out")
}

func TestAResendThatOvertakesARouteOrASelectorIsStoredOnce(t *testing.T) {
	r := newHarness(t, `<route from="in" when="XPATH '/order'" to="out"/>`)
	old, resent := r.connect(), r.connect()
	old.subscribe("topic://t", "durable", "name=s", "prefetch=0", "selector=XPATH '/order'")
	for to, stored := range map[string]string{"in": "out", "topic://t": "subscription://s"} {
		for _, c := range []*client{old, resent} {
			c.send("PUT", "destination="+to, "body=<order/>", "producer-id="+to, "sequence=1")
		}
		r.settle()
		is(t, "the first is a duplicate", old.reply().Duplicate, false)
		is(t, "the second is a duplicate", resent.reply().Duplicate, true)
		r.holds(stored, "<order/>")
	}
}
