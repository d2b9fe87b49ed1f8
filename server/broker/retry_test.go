package broker_test

import (
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

func TestExpiredMessageBehindALongerOneIsDropped(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.put("q", "long", "time-to-live=1h")
	c.put("q", "short", "time-to-live=1s")
	r.pass(time.Second)
	s := r.stats("queue://q")
	is(t, "ready", s.Ready, 1)
	is(t, "expired", s.Expired, 1)
}

func TestDeadLetterNoLongerExpires(t *testing.T) {
	r := newHarness(t, `<queues><queue name="q" expired="dead-letter"/></queues>`)
	c := r.connect()
	c.put("q", "rejected", "time-to-live=1s")
	c.put("q", "expired", "time-to-live=1s")
	c.nack(c.ok("GET", "destination=q", "ack=client"), "dead")
	r.pass(time.Hour)
	r.restart()
	r.pass(time.Hour)
	r.holds("DLQ.q", "rejected", "expired")
	for _, m := range r.browse("DLQ.q") {
		is(t, "time-to-live", m.TimeToLive, 0)
		is(t, "original-time-to-live", m.OriginalTimeToLive, time.Second)
	}
	r.connect().ok("MOVE", "destination=DLQ.q")
	m := r.browse("q")[0]
	is(t, "either header, once moved back", m.TimeToLive+m.OriginalTimeToLive, 0)
}

func TestAMoveThatLeavesMessagesBehindSaysWhy(t *testing.T) {
	r := newHarness(t, `<queues><queue name="small.*" max-messages="2"/></queues>`)
	c := r.connect()
	c.putMany("q", 5, nil)
	reply := c.ok("MOVE", "destination=q", "to=small.a")
	is(t, "count", reply.Count.Value, 2)
	is(t, "cause", reply.Incomplete.Code, protocol.QueueFull)
	c.refused(protocol.QueueFull, "MOVE", "destination=q", "to=small.b", "quiet")
	r.holds("small.b", "2", "3")
	is(t, "cause after a whole move", c.ok("MOVE", "destination=q", "to=small.c").Incomplete, nil)
}

func TestRetriesBackOffWhileOthersFlowAndEndInTheDeadLetterQueue(t *testing.T) {
	r := newHarness(t, `<queues><queue name="q" max-failures="4"/></queues>`)
	c := r.connect()
	c.subscribe("q", "prefetch=1")
	c.put("q", "poison")
	c.nack(c.gets("poison")[0])
	for _, delay := range []time.Duration{time.Second, 2 * time.Second} {
		c.nack(c.gets("poison")[0])
		c.put("q", "sound")
		c.ack(c.gets("sound")...)
		r.pass(delay - time.Millisecond)
		c.gets()
		r.pass(time.Millisecond)
	}
	last := c.gets("poison")[0]
	is(t, "delivery-count", last.DeliveryCount, 4)
	c.nack(last, "reason=no such customer")
	letter := r.browse("DLQ.q")[0]
	is(t, "origin", letter.OriginalDestination, "queue://q")
	is(t, "has the reason", strings.Contains(letter.DeadReason, "no such customer"), true)
	c.ok("MOVE", "destination=DLQ.q")
	is(t, "delivery-count once moved back", c.gets("poison")[0].DeliveryCount, 1)
}

func TestOnlyTheOldestDeliveryCountsAsFailed(t *testing.T) {
	ends := map[string]func(*harness, *client){
		"a lost connection": func(_ *harness, c *client) { c.hangUp() },
		"a timeout":         func(r *harness, c *client) { c.ok("STOP"); r.pass(6 * time.Second) },
	}
	for name, end := range ends {
		t.Run(name, func(t *testing.T) {
			r := newHarness(t, `<queues><queue name="q" max-failures="1"/></queues>`)
			c := r.connect()
			c.putMany("q", 3, nil)
			c.subscribe("q", "ack-timeout=5s")
			end(r, c)
			r.holds("DLQ.q", "0")
			r.holds("q", "1", "2")
		})
	}
}

func TestUnsubscribingAndStoppingTheServerCountAsNoFailure(t *testing.T) {
	r := newHarness(t, `<queues><queue name="q" max-failures="1"/></queues>`)
	c := r.connect()
	c.put("q", "sound")
	c.subscribe("q")
	c.ok("UNSUBSCRIBE", "destination=q")
	c.subscribe("q")
	r.restart()
	r.holds("q", "sound")
}

func TestTouchRestartsTheTimeout(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.put("q", "slow")
	held := c.ok("GET", "destination=q", "ack=client", "ack-timeout=5s")
	for range 3 {
		r.pass(4 * time.Second)
		c.ok("TOUCH", "ack-id="+held.AckID)
	}
	r.pass(6 * time.Second)
	c.refused(protocol.StaleAck, "ACK", "ack-id="+held.AckID)
}

func TestAckIDIsStaleAfterARestart(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.put("q", "once")
	old := c.ok("GET", "destination=q", "ack=client")
	r.setWall(-time.Hour)
	r.crash()
	c = r.connect()
	again := c.ok("GET", "destination=q", "ack=client")
	c.refused(protocol.StaleAck, "ACK", "ack-id="+old.AckID)
	c.ack(again)
}

func TestSilentConnectionIsClosedAfterTwoHeartbeats(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.ok("CONNECT", "heartbeat=1s")
	r.setWall(time.Hour)
	r.pass(1900 * time.Millisecond)
	c.ok("PING")
	r.pass(1900 * time.Millisecond)
	is(t, "closed", c.closed, false)
	r.pass(200 * time.Millisecond)
	is(t, "closed", c.closed, true)
}

func TestGetFromASubscriptionHasItsOwnTimeoutOrElseThatOnes(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.putMany("q", 2, nil)
	c.subscribe("q", "subscription=s", "prefetch=0", "ack-timeout=1m")
	brief := c.ok("GET", "subscription=s", "ack-timeout=5s")
	usual := c.ok("GET", "subscription=s")
	r.pass(6 * time.Second)
	c.refused(protocol.StaleAck, "ACK", "ack-id="+brief.AckID)
	c.ok("TOUCH", "ack-id="+usual.AckID)
	r.pass(61 * time.Second)
	c.refused(protocol.StaleAck, "ACK", "ack-id="+usual.AckID)
}
