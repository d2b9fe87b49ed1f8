package broker_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

// eachEvaluation runs a test with a selector's suffix for each way in which the broker evaluates one.
func eachEvaluation(t *testing.T, test func(t *testing.T, suffix string)) {
	for name, suffix := range map[string]string{
		"under the lock": "", "behind an index": " AND JMSPriority = 4", "in a job": " AND REGEX('4', JMSPriority)",
	} {
		t.Run(name, func(t *testing.T) { test(t, suffix) })
	}
}

func TestEveryRequestSelectsByTheStandardHeadersWithoutReadingABody(t *testing.T) {
	eachEvaluation(t, func(t *testing.T, suffix string) {
		for _, condition := range []string{
			"JMSExpiration = JMSTimestamp + 3600000", "JMSReplyTo = '/queue/answers'", "JMS_WOMP_Key = 'k'",
			fmt.Sprint("AMQSize = ", len(largeBody)), "JMSDestination IN ('q', 'moved') AND NOT JMSRedelivered AND AMQExpiration > 0",
		} {
			r, selector := newHarness(t, ""), "selector="+condition+suffix
			r.config.MemoryBytes = 0
			c := r.connect()
			put := func() { c.put("q", largeBody, "time-to-live=1h", "reply-to=answers", "key=k") }
			c.put("q", largeBody+"!")
			put()
			is(t, selector, c.ok("MOVE", "destination=q", "to=moved", selector).Count.Value, 1)
			is(t, selector, c.ok("DEL", "destination=moved", selector).Count.Value, 1)
			is(t, "whole reads", r.reads, 0)
			put()
			r.restart()
			c = r.connect()
			is(t, selector, len(r.browse("q", selector)), 1)
			is(t, selector, c.ok("GET", "destination=q", selector).Key, "k")
			c.subscribe("q", selector)
			put()
			c.gets(largeBody)
		}
	})
}

func TestAReturnedMessagePassesToTheConsumerOfRedeliveries(t *testing.T) {
	eachEvaluation(t, func(t *testing.T, suffix string) {
		r := newHarness(t, "")
		fresh, again := r.connect(), r.connect()
		again.subscribe("q", "selector=JMSRedelivered = TRUE"+suffix)
		fresh.subscribe("q", "selector=JMSRedelivered = FALSE"+suffix)
		fresh.put("q", "m")
		first := fresh.gets("m")[0]
		again.gets()
		is(t, "in its first delivery", len(r.browse("q", "selector=NOT JMSRedelivered AND JMSXDeliveryCount = 1"+suffix)), 1)
		is(t, "deleted", fresh.ok("DEL", "destination=q", "selector=JMSRedelivered"+suffix).Count.Value, 0)
		fresh.nack(first, "delay=0")
		again.gets("m")
		fresh.gets()
	})
}

func TestADeadLetterIsSelectedAsItIsShown(t *testing.T) {
	eachEvaluation(t, func(t *testing.T, suffix string) {
		r := newHarness(t, "")
		c, operator := r.connect(), r.connect()
		operator.subscribe("DLQ.q", "selector=JMSExpiration = 0 AND JMSDestination = 'DLQ.q' AND "+
			"JMS_WOMP_OriginalDestination = 'q' AND JMS_WOMP_DeadReason LIKE '%mould%'"+suffix)
		c.put("q", "m", "time-to-live=1h")
		c.nack(c.ok("GET", "destination=q", "ack=client", "selector=JMSExpiration > 0 AND JMSDestination = 'q'"+suffix), "dead", "reason=mould")
		operator.gets("m")
	})
}

func TestEachCopyOfAMessageHasItsOwnDestination(t *testing.T) {
	eachEvaluation(t, func(t *testing.T, suffix string) {
		for _, kind := range []string{"queue://", "topic://"} {
			r := newHarness(t, "")
			c := r.connect()
			c.subscribe(kind+"a.*", "selector=AMQAddress = 'a.2' AND NOT JMSRedelivered"+suffix)
			c.subscribe(kind+"b.*", "selector=JMSDestination LIKE '%b.1'"+suffix)
			for _, name := range []string{"a.2", "b.1"} {
				c.put(strings.NewReplacer("K", kind, "N", name[:1]).Replace("KN.1, KN.2, KN.3"), "m")
				is(t, "destination", c.gets("m")[0].Destination, kind+name)
			}
		}
	})
}

func TestARouteSeesTheDestinationThatMatchedIt(t *testing.T) {
	eachEvaluation(t, func(t *testing.T, suffix string) {
		r := newHarness(t, `<route from="door" to="in.2"/><route from="in.*" when="JMSDestination = 'in.2' AND JMSExpiration > 0`+suffix+`" to="out"/>`)
		c := r.connect()
		c.put("in.1, door", "expiring", "time-to-live=1h")
		c.put("door", "lasting")
		r.holds("in.1", "expiring")
		r.holds("in.2", "lasting")
		r.holds("out", "expiring")
	})
}

func TestASelectorOnTheStandardHeadersCrossesALink(t *testing.T) {
	eachEvaluation(t, func(t *testing.T, suffix string) {
		for _, kind := range []string{"queue://", "topic://"} {
			n, a, b := linked(t, onDemand, "")
			c := n.subscriber(b, kind+"a.*", "selector=AMQAddress = 'a.2' AND JMSExpiration = JMSTimestamp + 3600000 AND "+
				"JMSReplyTo = 'answers' AND NOT JMSRedelivered AND AMQSize = 6"+suffix)
			producer := a.connect()
			producer.put(kind+"a.2", "always", "reply-to=answers")
			producer.put(kind+"a.1,"+kind+"a.2", "wanted", "reply-to=answers", "time-to-live=1h")
			n.settle()
			is(t, "destination", c.gets("wanted")[0].Destination, kind+"a.2")
		}
	})
}

func TestASelectorThatAnOlderVersionAcceptedStillServesItsSubscriptionAndRoute(t *testing.T) {
	r := newHarness(t, `<route from="q" when="TRUE = 0" to="elsewhere"/>`)
	c := r.connect()
	c.put("q", "stays")
	r.holds("q", "stays")
	c.subscribe("topic://t", "durable", "name=never", "selector=1234 = 0")
	c.subscribe("topic://t", "durable", "name=s", "selector=n +- 1 = 2\nOR FALSE")
	r.storedEdits = []string{"1234 = 0", "TRUE = 0", "n +- 1", "n -- 1"}
	r.restart()
	c = r.connect()
	c.put("topic://t", "kept", "@n=1")
	c.subscribe("topic://t", "durable", "name=never", "selector=TRUE = 0")
	c.subscribe("topic://t", "durable", "name=s", "selector=n -- 1 = 2\nOR FALSE")
	c.gets("kept")
	c.refused(protocol.BadSelector, "SUBSCRIBE", "destination=topic://t", "durable", "name=new", "selector=TRUE = 0")
}
