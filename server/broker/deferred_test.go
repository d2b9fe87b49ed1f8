package broker_test

import (
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

// expiredOnAFullDisk returns a broker whose queue q had three messages, and no space to record that they expired.
func expiredOnAFullDisk(t *testing.T, words ...string) (*harness, *client) {
	r := newHarness(t, `<queues><queue name="q" expired="dead-letter" group-on-dead="hold"/></queues>`)
	r.config.MemoryBytes = 0
	c := r.connect()
	c.putMany("q", 3, func(int) []string { return append(words, "time-to-live=1s") })
	r.disk.quota = &quota{}
	r.pass(time.Second)
	r.holds("q")
	r.holds("DLQ.q", numbers(3)...)
	return r, c
}

func TestADeferredDeadLetterCanBeConsumed(t *testing.T) {
	for _, group := range []string{"group=", "group=g"} {
		r, c := expiredOnAFullDisk(t, group)
		c.ack(c.ok("GET", "destination=DLQ.q", "ack=client"))
		r.crash()
		r.holds("DLQ.q", "1", "2")
	}
}

func TestADeferredDeadLetterIsRecordedOnceThereIsRoom(t *testing.T) {
	r, _ := expiredOnAFullDisk(t, "group=g")
	r.disk.quota = nil
	r.pass(time.Second)
	r.setWall(-time.Hour) // so that the messages would not expire again
	r.crash()
	r.holds("q")
	r.holds("DLQ.q", numbers(3)...)

	c := r.connect()
	c.put("q", "held up", "group=g")
	is(t, "a GET behind the dead letters", c.ask("GET", "destination=q").Status, protocol.StatusEmpty)
}

func TestExpiryLeavesTheHeadroomToConsumers(t *testing.T) {
	r := newHarness(t, `<queues><queue name="q" expired="dead-letter"/><queue name="DLQ.q"/></queues>`)
	r.connect().putMany("q", 100, func(int) []string { return []string{"time-to-live=1s"} })
	r.disk.quota = &quota{headroom: 10_000}
	r.pass(time.Second)
	r.pass(time.Second)
	is(t, "the headroom", r.disk.quota.headroom, 10_000)
}

func TestABodyIsFoundThoughItsDeadLetterIsRecordedDuringTheRead(t *testing.T) {
	r, c := expiredOnAFullDisk(t)
	c.send("GET", "destination=DLQ.q")
	r.disk.quota = nil
	r.now.Steady += 1000
	r.setWall(time.Second)
	r.settle()
	is(t, "the body", c.reply().Body, "0")
}

func TestAQueueThatTheLogHasDeadLettersInCannotBeRemoved(t *testing.T) {
	r, c := expiredOnAFullDisk(t)
	c.refused(protocol.StoreFull, "DEL", "destination=q", "remove")
	c.ok("DEL", "destination=DLQ.q")
	c.ok("DEL", "destination=q", "remove")
	r.crash()
	r.holds("DLQ.q")
}

func TestMovingADeferredDeadLetterBackKeepsItsMessage(t *testing.T) {
	for _, group := range []string{"group=", "group=g"} {
		r, c := expiredOnAFullDisk(t, group)
		r.disk.quota = &quota{headroom: 1 << 20}
		is(t, "moved", c.ok("MOVE", "destination=DLQ.q").Count.Value, 3)
		r.crash()
		r.holds("q", numbers(3)...)
		r.holds("DLQ.q")
	}
}

func TestADeferredStateIsRecordedOnceThereIsRoom(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.put("q", "later")
	r.disk.quota = &quota{}
	c.nack(c.ok("GET", "destination=q", "ack=client"), "delay=1h")
	r.disk.quota = nil
	r.pass(time.Second)
	r.crash()
	is(t, "delayed", r.stats("queue://q").Delayed, 1)
}

func TestALinkDrainsABrokerThatHasNoHeadroom(t *testing.T) {
	n := newNetwork(t, `<queues><queue name="expiring" expired="dead-letter"/></queues><forward to="b" mode="store" destinations="q, DLQ.expiring"/>`, "")
	a, b := n.brokers[0], n.brokers[1]
	c := a.connect()
	c.put("q", "waiting")
	c.put("expiring", "expired", "time-to-live=1s")
	c.put("local", "poison")
	a.disk.quota = &quota{settlement: 10_000}
	a.pass(time.Second)
	c.refused(protocol.StoreFull, "NACK", "dead", "ack-id="+c.ok("GET", "destination=local", "ack=client").AckID)
	n.connectAll()
	b.holds("q", "waiting")
	b.holds("DLQ.expiring", "expired")
	a.restart()
	a.holds("q")
	a.holds("expiring")
	a.holds("DLQ.expiring")
}

func TestALinksRefusalIsForgottenOnceItsMessageIsADeferredDeadLetter(t *testing.T) {
	n, a, _ := linked(t, storing+`<queues><queue name="q" expired="dead-letter"/></queues>`, `<queues><queue name="q" max-messages="1"/></queues>`)
	n.put(a, "q", "fills the target")
	a.connect().put("q", "refused", "time-to-live=1s")
	n.settle()
	is(t, "whether the link shows an error", a.links()[0].Error != "", true)
	a.disk.quota = &quota{}
	a.setWall(time.Second)
	a.pass(time.Minute)
	a.holds("DLQ.q", "refused")
	is(t, "the link's error", a.links()[0].Error, "")
}
