package broker_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
)

// In these tests the quantum is small, so that a loop over longLoop things needs many steps.
const (
	smallQuantum = 256
	longLoop     = 600
)

// inSteps checks that an action visits at least longLoop things, and that no step of it does more than a small quantum.
func (r *harness) inSteps(what string, action func()) {
	r.t.Helper()
	r.broker.SetQuantum(smallQuantum)
	total, largest := r.workOf(action)
	r.broker.SetQuantum(0)
	if total < longLoop || largest > smallQuantum {
		r.t.Fatalf("%s did %d units of work, and %d in one step", what, total, largest)
	}
}

func TestStatisticsAreCollectedInSteps(t *testing.T) {
	r := newHarness(t, "")
	c, other := r.connect(), r.connect()
	c.each(longLoop, "SUBSCRIBE", "destination=q.#, topic://t.#", "name=#", "durable")
	for range longLoop {
		r.connect()
	}
	r.inSteps("two STATS at once", func() {
		r.step(func() {
			r.submit(c, envelope("STATS", []string{"connections"}))
			r.submit(other, envelope("STATS", []string{"destination=q.>, topic://t.*, q.1"}))
		})
	})
	all := c.reply().Stats
	is(t, "destinations", len(all.Destinations), 3*longLoop)
	is(t, "connections", len(all.Connections), longLoop+2)
	is(t, "holdings", len(all.Connections[0].Holdings), longLoop)
	is(t, "matching destinations", len(other.reply().Stats.Destinations), 2*longLoop)

	var report *broker.Report
	r.inSteps("CollectStatistics", func() {
		r.step(func() { r.broker.CollectStatistics(func(done *broker.Report) { report = done }) })
	})
	is(t, "destinations", len(report.Statistics().Destinations), 3*longLoop)
}

// submit gives the broker a request within a step that is open.
func (r *harness) submit(c *client, xml string) {
	requests := make([]protocol.Request, 1)
	protocol.ParseRequest(xml, &r.config.Limits.Limits, &requests[0])
	r.broker.Submit(c.conn, requests, []string{broker.Prepare(&requests[0], r.config)})
}

func TestAReloadGoesInSteps(t *testing.T) {
	r := newHarness(t, users{"ann": `receive="q.>"`}.String())
	root, ann := r.login("root"), r.login("ann")
	filledQueues(root, longLoop)
	ann.subscribe("q.*", "prefetch=0")
	for range longLoop {
		r.login("root")
	}
	r.inSteps("the reload", func() {
		r.reload(users{"ann": `receive="q.0"`}.String() +
			`<queues><queue name="q.>" max-messages="2"/></queues><virtual-topic topic="all" queues="q.*"/>`)
	})
	is(t, "ann is closed", ann.closed, true)
	root.put("topic://all", "second")
	last := fmt.Sprint("q.", longLoop-1)
	is(t, "messages", r.stats("queue://"+last).Ready, 2)
	root.refused(protocol.QueueFull, "PUT", "destination="+last)
}

func TestAWildcardOfManyFilledQueuesStartsAndEndsInSteps(t *testing.T) {
	for _, words := range [][]string{{"subscription=s"}, {"subscription=s", "exclusive"}} {
		r := newHarness(t, "")
		c := r.connect()
		filledQueues(c, longLoop)
		r.inSteps("a GET by key", func() { c.findsNothing("destination=q.*", "key=absent") })
		confirmed, delivered := false, 0
		c.observe = func(reply *protocol.Reply) {
			if reply.Command == protocol.Deliver && confirmed {
				delivered++
			}
			confirmed = confirmed || reply.Status == protocol.StatusOK
		}
		r.inSteps("SUBSCRIBE", func() { c.send("SUBSCRIBE", append(words, "destination=q.*", "ack=client", "prefetch=1000")...) })
		is(t, "deliveries after the OK", delivered, longLoop)
		c.observe = nil
		r.inSteps("UNSUBSCRIBE", func() { c.ok("UNSUBSCRIBE", "subscription=s") })
		last := r.stats(fmt.Sprint("queue://q.", longLoop-1))
		is(t, "consumers", last.Consumers, 0)
		is(t, "ready", last.Ready, 1)
	}
}

func TestAQueueOfManyConsumersIsBoundAndRemovedInSteps(t *testing.T) {
	r := newHarness(t, "")
	c, admin := r.connect(), r.connect()
	c.each(longLoop, "SUBSCRIBE", "destination=q.*", "prefetch=0", "subscription=#")
	r.inSteps("the first PUT", func() { admin.put("q.a", "first") })
	is(t, "consumers", r.stats("queue://q.a").Consumers, longLoop)
	r.inSteps("DEL", func() { admin.ok("DEL", "destination=q.a", "remove") })
	admin.put("q.a", "second")
	is(t, "body", c.ok("GET", fmt.Sprint("subscription=", longLoop-1)).Body, "second")
	r.inSteps("STOP", func() { c.ok("STOP") })
	r.inSteps("UNSUBSCRIBE", func() { c.ok("UNSUBSCRIBE", "destination=q.*") })
	is(t, "consumers", r.stats("queue://q.a").Consumers, 0)
}

func TestARemovedSubscriptionIsClearedInSteps(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.each(longLoop, "SUBSCRIBE", "destination=topic://other", "name=#", "durable")
	r.inSteps("removing many", func() { c.ok("UNSUBSCRIBE", "destination=topic://other", "remove") })
	c.subscribe("topic://t", "name=s", "durable", "prefetch=0")
	c.each(longLoop, "PUT", "destination=topic://t")
	r.inSteps("removing one with many messages", func() { c.ok("UNSUBSCRIBE", "destination=topic://t", "remove") })
	is(t, "stored bytes", r.broker.Totals().Bytes, 0)
	r.crash()
	is(t, "destinations", len(r.broker.Statistics().Destinations), 0)
}

func TestAShutdownAnswersManyGetsAndClosesManyConnectionsInSteps(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.subscribe("q", "subscription=s", "prefetch=0")
	c.each(longLoop, "GET", "subscription=s", "wait=1h", "request-id=#")
	c.each(longLoop, "GET", "destination=q", "wait=1h", "request-id=#")
	c.each(longLoop, "CREATE", "destination=temp-queue://")
	for range longLoop {
		r.connect()
	}
	r.inSteps("the shutdown", func() { r.step(r.broker.Shutdown) })
	is(t, "answers", len(c.replies), 2*longLoop)
	is(t, "connections", r.broker.Connections(), 0)
	is(t, "busy", r.broker.Busy(), false)
}

func TestManyGroupsChangeHandsAndAreForgottenInSteps(t *testing.T) {
	r := newHarness(t, "")
	c, other := r.connect(), r.connect()
	c.ok("SUBSCRIBE", "destination=q", "subscription=s")
	other.each(longLoop, "PUT", "destination=q", "group=#")
	r.inSteps("an exclusive SUBSCRIBE", func() { other.ok("SUBSCRIBE", "destination=q", "subscription=s", "exclusive") })
	c.each(longLoop, "PUT", "destination=q", "group=#")
	r.inSteps("UNSUBSCRIBE", func() { other.ok("UNSUBSCRIBE", "subscription=s") })
	other.each(longLoop, "PUT", "destination=q", "group=#")
	is(t, "deliveries", len(c.pushes), 2*longLoop)
	r.inSteps("forgetting", func() { r.pass(2 * time.Minute) })
}

func TestIdleTopicsAreForgottenInSteps(t *testing.T) {
	r := newHarness(t, "")
	c := r.connect()
	c.subscribe("topic://kept")
	c.each(1001, "CREATE", "destination=topic://0.#, topic://1.#, topic://2.#, topic://3.#, topic://4.#, topic://5.#, topic://6.#, topic://7.#, topic://8.#, topic://9.#")
	r.inSteps("the sweep", func() { r.pass(time.Second) })
	is(t, "topics", len(r.broker.Statistics().Destinations), 1)
}

func TestALinkAnnouncesAndForgetsManySubscribersInSteps(t *testing.T) {
	n, home, target := linked(t, `<forward to="b:1" destinations="q.>, topic://t.>"/>`, "")
	c := target.connect()
	c.each(longLoop, "SUBSCRIBE", "destination=q.#")
	c.each(longLoop, "SUBSCRIBE", "destination=topic://t.brief.#")
	c.each(longLoop, "SUBSCRIBE", "destination=topic://t.kept.#", "name=#", "durable")
	n.settle()
	home.inSteps("losing the link", n.cut)
	last := fmt.Sprint(longLoop - 1)
	is(t, "subscribers", home.stats("topic://t.brief."+last).Consumers, 0)
	n.put(home, "topic://t.kept."+last, "while the link is down")
	target.inSteps("making the link", n.connectAll)
	c.gets("while the link is down")
	for _, destination := range []string{"q.", "topic://t.brief.", "topic://t.kept."} {
		n.put(home, destination+last, destination)
		c.gets(destination)
	}
}
