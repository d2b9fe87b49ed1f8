package broker_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

const xpathSelector = "selector=XPATH '/a'"

// diedAtTheLimit checks that a dead-letter queue has one message from each origin, with a reason that names the limit.
func (r *harness) diedAtTheLimit(queue string, origins ...string) {
	r.t.Helper()
	var got []string
	for _, m := range r.browse(queue) {
		got = append(got, m.OriginalDestination)
		if !strings.Contains(m.DeadReason, "XPATH") || !strings.Contains(m.DeadReason, "entities") {
			r.t.Errorf("the reason is %q", m.DeadReason)
		}
	}
	equal(r.t, "the origins of the dead letters", got, origins)
}

func TestAPublicationThatASelectorCannotEvaluateIsDeadLetteredForThatSubscription(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.subscribe("topic://t", "durable", "name=selecting", xpathSelector, "prefetch=0")
	c.subscribe("topic://t", xpathSelector)
	c.subscribe("topic://t", "durable", "name=all", "prefetch=0")
	c.put("topic://t", entityBomb())
	c.gets()
	r.crash()
	r.holds("subscription://all", entityBomb())
	r.holds("subscription://selecting")
	r.diedAtTheLimit("DLQ.t", "subscription://selecting", "topic://t")
}

func TestAQueuedMessageThatAConsumersSelectorCannotEvaluateIsDeadLettered(t *testing.T) {
	for _, key := range []string{"key=", "key=k"} {
		r := newHarness(t, "")
		c := r.connect()
		c.put("q", entityBomb(), key)
		c.put("q", "<a/>", key)
		is(t, "the body", c.ok("GET", "destination=q", xpathSelector, key).Body, "<a/>")
		r.diedAtTheLimit("DLQ.q", "queue://q")
		is(t, "a GET of the dead letter", c.ask("GET", "destination=DLQ.q", xpathSelector).Status, protocol.StatusEmpty)
	}
}

func TestASendThatARouteCannotEvaluateIsRefused(t *testing.T) {
	r := newHarness(t, `<route from="q" when="XPATH '/a'" to="chosen"/>`)
	r.connect().refused(protocol.TooLarge, "PUT", "destination=q", "body="+entityBomb())
	r.holds("q")
}

func TestACommandStopsAtAMessageThatItsSelectorCannotEvaluate(t *testing.T) {
	for _, request := range [][]string{{"BROWSE"}, {"DEL"}, {"MOVE", "to=other"}} {
		r := newHarness(t, "")
		c := r.connect()
		id := c.put("q", entityBomb()).MessageID
		c.put("q", "<a/>")
		reply := c.ask(request[0], append(request[1:], "destination=q", xpathSelector)...)
		if reply.Err == nil || reply.Err.Code != protocol.TooLarge || !strings.Contains(reply.Err.Text, id) {
			t.Errorf("%s got %v", request[0], reply.Err)
		}
		r.holds("q", entityBomb(), "<a/>")
	}
}
