package broker_test

import (
	"slices"
	"testing"
	"time"
)

func (c *client) loseOutput() { c.harness.step(func() { c.harness.broker.LoseOutput(c.conn) }) }
func (c *client) finish()     { c.harness.step(func() { c.harness.broker.Finish(c.conn) }) }

func TestAClientThatCannotBeWrittenToHasItsRequestsRunAndTakesNoMessage(t *testing.T) {
	r := newHarness(t, "")
	producer, c := r.connect(), r.connect()
	producer.put("held", "done")
	producer.put("ready", "untouched")
	held := c.ok("GET", "destination=held", "ack=client")
	c.subscribe("pushed")
	c.send("GET", "destination=empty", "wait=1h")
	c.send("ACK", "ack-id="+held.AckID)
	c.send("GET", "destination=ready", "wait=1h")
	c.send("PUT", "destination=pushed", "body=first")
	c.loseOutput()
	r.settle()
	c.send("PUT", "destination=pushed", "body=from the kernel's buffer")
	r.settle()
	c.gets()
	is(t, "closed before the end of the input", c.closed, false)

	c.finish()
	r.settle()
	is(t, "closed", c.closed, true)
	r.holds("held")
	r.holds("pushed", "first", "from the kernel's buffer")
	is(t, "delivery count", producer.ok("GET", "destination=ready").DeliveryCount, 1)
}

func TestMessagesBehindAFailedWriteReturnAsTheyWere(t *testing.T) {
	for _, ack := range []string{"ack=auto", "ack=client"} {
		r := newHarness(t, "")
		producer, c := r.connect(), r.connect()
		producer.putMany("q", 2, nil)
		c.notReading = true
		c.send("PING")
		c.send("GET", "destination=q", ack)
		c.send("SUBSCRIBE", "destination=q", ack)
		r.settle()
		c.loseOutput()
		r.endWrite(slices.Index(r.writing, c), false)
		r.settle()
		for _, body := range numbers(2) {
			m := producer.ok("GET", "destination=q")
			is(t, "body", m.Body, body)
			is(t, "delivery count", m.DeliveryCount, 1)
		}
		c.gets()
	}
}

func TestRequestsThatWaitForTheServerOutlastTheCloseTimeout(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.send("BROWSE", "destination=q", "rule=missing") // it waits for a job
	c.send("PUT", "destination=q", "body=behind it")
	c.loseOutput()
	c.finish()
	r.now.Steady += time.Hour.Milliseconds()
	r.step(r.broker.Tick)
	r.settle()
	is(t, "closed", c.closed, true)
	r.holds("q", "behind it")
}
