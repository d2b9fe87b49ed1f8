package broker_test

import (
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

const onDemand = `<forward to="b"/>`

func TestARemoteAckIsConfirmedOnlyOnceHomeHasSynced(t *testing.T) {
	n, a, b := linked(t, onDemand, "")
	n.put(a, "q", "1")
	c := n.subscriber(b, "q")
	c.send("ACK", "ack-id="+c.gets("1")[0].AckID)
	b.settle()
	n.links[0].home.pass(allFrames)
	a.flow()
	n.links[0].target.pass(allFrames)
	b.settle()
	is(t, "replies before the sync", len(c.replies), 0)
	n.settle()
	is(t, "status", c.reply().Status, protocol.StatusOK)
	a.crash()
	a.holds("q")
}

func TestAnAckThatHomeNeverHeardOfIsNotConfirmed(t *testing.T) {
	for _, last := range []string{"ACK", "PING"} {
		n, a, b := linked(t, onDemand, "")
		n.put(a, "q", "1", "2")
		c := n.subscriber(b, "q")
		got := c.gets("1", "2")
		if last == "PING" {
			c.send("ACK", "quiet", "ack-id="+got[0].AckID)
			c.send("PING")
		} else {
			c.send("ACK", "ack-id="+got[0].AckID)
		}
		n.cut()
		is(t, last, c.reply().Err.Code, protocol.StoreFailed)
		c.refused(protocol.StaleAck, "ACK", "ack-id="+got[1].AckID)
		n.connectAll()
		is(t, "delivery-count", c.gets("1", "2")[0].DeliveryCount, 2)
	}
}

func TestDemandTravelsOneHop(t *testing.T) {
	n := newNetwork(t, onDemand, `<forward to="c"/>`, "")
	n.connectAll()
	far := n.subscriber(n.brokers[2], "q")
	n.put(n.brokers[0], "q", "two hops")
	n.put(n.brokers[1], "q", "one hop")
	far.gets("one hop")
	n.subscriber(n.brokers[1], "q").gets("two hops")
}

func TestALostLinkCountsAsNoFailure(t *testing.T) {
	n, a, b := linked(t, onDemand+`<queues><queue name="q" max-failures="1"/></queues>`, "")
	n.put(a, "q", "1")
	n.subscriber(b, "q").gets("1")
	n.cut()
	a.holds("q", "1")
}

func TestARemoteFailureCountsAtHome(t *testing.T) {
	n, a, b := linked(t, onDemand+`<queues><queue name="q" max-failures="3" retry-delay="1m"/></queues>`, "")
	n.put(a, "q", "1")
	c := n.subscriber(b, "q", "ack-timeout=1s")
	n.ok(c, "NACK", "ack-id="+c.gets("1")[0].AckID)
	c.gets("1")
	b.pass(2 * time.Second)
	n.settle()
	c.gets()
	a.pass(time.Minute)
	n.settle()
	n.ok(c, "NACK", "ack-id="+c.gets("1")[0].AckID, "reason=no stock")
	is(t, "dead-reason", a.browse("DLQ.q")[0].DeadReason, "failed 3 times: no stock")
	b.holds("DLQ.q")
}

func TestHomeKeepsATransactionsInputUntilItsOutputIsSynced(t *testing.T) {
	n, a, b := linked(t, onDemand, "")
	n.put(a, "in", "1", "2")
	c := n.subscriber(b, "in", "prefetch=1")
	n.ok(c, "BEGIN", "transaction=t")
	n.ok(c, "ACK", "transaction=t", "ack-id="+c.gets("1")[0].AckID)
	c.gets("2")
	n.ok(c, "PUT", "transaction=t", "destination=out", "body=done")
	c.send("COMMIT", "transaction=t")
	b.flow()
	is(t, "frames to home before the sync", len(n.links[0].home.inbound), 0)
	n.settle()
	is(t, "status", c.reply().Status, protocol.StatusOK)
	a.holds("in", "2")
	b.holds("out", "done")
}

func TestALostLinkFailsATransactionThatAcknowledgedARemoteDelivery(t *testing.T) {
	n, a, b := linked(t, onDemand, "")
	n.put(a, "in", "1")
	c := n.subscriber(b, "in")
	n.ok(c, "BEGIN", "transaction=t")
	n.ok(c, "ACK", "transaction=t", "ack-id="+c.gets("1")[0].AckID)
	n.ok(c, "PUT", "transaction=t", "destination=out", "body=done")
	n.cut()
	c.refused(protocol.StaleAck, "COMMIT", "transaction=t")
	a.holds("in", "1")
	b.holds("out")
}

func TestARemotePollerIsSentOnlyWhatItWaitsFor(t *testing.T) {
	n, a, b := linked(t, onDemand, "")
	n.put(a, "q", "1", "2", "3")
	c := n.subscriber(b, "q", "prefetch=0", "subscription=s")
	is(t, "status with no wait", n.ask(c, "GET", "subscription=s").Status, protocol.StatusEmpty)
	for _, body := range []string{"1", "2"} {
		is(t, "body", n.ok(c, "GET", "subscription=s", "wait=1m").Body, body)
	}
	is(t, "ready at home", a.stats("queue://q").Ready, 1)
}

func TestARemoteDeliveryThatComesTooLateGoesBackUnseen(t *testing.T) {
	for _, source := range []string{"destination=q", "subscription=s"} {
		n, a, b := linked(t, onDemand, "")
		c := n.subscriber(b, "q", "prefetch=0", "subscription=s")
		c.send("GET", source, "wait=1s")
		n.settle()
		a.connect().put("q", "1")
		b.pass(2 * time.Second)
		n.settle()
		is(t, "status", c.reply().Status, protocol.StatusEmpty)
		is(t, "delivery-count at home", a.connect().ok("GET", "destination=q").DeliveryCount, 1)
	}
}

func TestARemoteGetFindsAMessageByKeyOrID(t *testing.T) {
	n, a, b := linked(t, onDemand, "")
	p := a.connect()
	p.put("q", "other")
	p.put("q", "by key", "key=k")
	id := p.put("q", "by id").MessageID
	is(t, "body", n.ok(b.connect(), "GET", "destination=q", "key=k", "wait=1m").Body, "by key")
	is(t, "body", n.ok(b.connect(), "GET", "destination=q", "message-id="+id, "wait=1m").Body, "by id")
	a.holds("q", "other")
}

func TestARemoteDeliveryThatHasExpiredByTheTargetsClockIsNotDelivered(t *testing.T) {
	n, a, b := linked(t, onDemand, "")
	c := n.subscriber(b, "q")
	b.setWall(time.Hour)
	a.connect().put("q", "1", "time-to-live=1m")
	n.settle()
	c.gets()
	is(t, "delayed at home", a.stats("queue://q").Delayed, 1)
}

func TestAStoppedRemoteConsumerIsSentNothing(t *testing.T) {
	n, a, b := linked(t, onDemand, "")
	c := n.subscriber(b, "q")
	n.ok(c, "STOP")
	n.put(a, "q", "1")
	is(t, "ready at home", a.stats("queue://q").Ready, 1)
	n.ok(c, "START")
	c.gets("1")
}

func TestARemoteWildcardGetsOnlyWhatIsForwarded(t *testing.T) {
	n, a, b := linked(t, `<forward to="b" destinations="*.Order"/>`, `<memory>1</memory>`)
	c := n.subscriber(b, "NL.>")
	for _, queue := range []string{"NL.Order", "NL.Secret", "BG.Order"} {
		n.put(a, queue, queue)
	}
	is(t, "destination", c.gets("NL.Order")[0].Destination, "queue://NL.Order")
}

func TestAGroupHeldByOneRemoteClientGoesToNoOther(t *testing.T) {
	n, a, b := linked(t, onDemand, "")
	p, first := a.connect(), b.connect()
	p.put("q", "1", "group=g")
	p.put("q", "2", "group=g")
	taken := n.ok(first, "GET", "destination=q", "wait=1m", "ack=client")
	n.ok(first, "TOUCH", "taken", "ack-id="+taken.AckID)
	second := n.subscriber(b, "q")
	second.gets()
	n.ok(first, "ACK", "ack-id="+taken.AckID)
	second.gets("2")
}

func TestAMessageTooLargeForTheTargetFailsWithThatReason(t *testing.T) {
	n, a, b := linked(t, onDemand+`<queues><queue name="q" max-failures="1"/></queues>`, `<limits max-frame="1KiB"/>`)
	c := n.subscriber(b, "q")
	n.put(a, "q", strings.Repeat("x", 2000), "small")
	c.gets("small")
	is(t, "the reason names the limit", strings.Contains(a.browse("DLQ.q")[0].DeadReason, "max-frame"), true)
}

func TestAPublicationCrossesOnceAndOnlyIfItIsWanted(t *testing.T) {
	n, a, b := linked(t, onDemand, "")
	dutch, all := n.subscriber(b, "topic://News.>", "selector=region = 'NL'"), n.subscriber(b, "topic://News.a")
	p := a.connect()
	p.put("topic://News.a", "both", "@region=NL")
	p.put("topic://News.b", "neither", "@region=BG")
	is(t, "frames", len(n.links[0].target.inbound), 1)
	n.settle()
	dutch.gets("both")
	all.gets("both")
}

func TestARemoteDurableSubscriptionMissesNothingWhileTheLinkIsDown(t *testing.T) {
	n, a, b := linked(t, onDemand, "")
	n.subscriber(b, "topic://News.>", "durable", "name=d").hangUp()
	plain := n.subscriber(b, "topic://News.a")
	n.put(a, "topic://News.a", "1")
	plain.gets("1")
	n.cut()
	n.put(a, "topic://News.b", "2")
	a.crash()
	b.crash()
	n.put(a, "topic://News.a", "3")
	n.connectAll()
	c := n.subscriber(b, "topic://News.>", "durable", "name=d", "subscription=s")
	is(t, "destination", c.gets("1", "2", "3")[1].Destination, "topic://News.b")

	n.ok(c, "UNSUBSCRIBE", "subscription=s", "remove")
	is(t, "what home keeps", a.stats("subscription://@demand/"+b.broker.Name()), protocol.DestinationStats{})
}

func TestWhatHomeKeepsFollowsTheDurableSubscriptionsThere(t *testing.T) {
	n, a, b := linked(t, onDemand, "")
	first, second := n.subscriber(b, "topic://one", "durable", "name=1"), n.subscriber(b, "topic://one", "durable", "name=2")
	n.links[0].hold = true
	n.put(a, "topic://one", "1")
	other := n.subscriber(b, "topic://two", "durable", "name=3")
	n.ok(first, "UNSUBSCRIBE", "destination=topic://one", "name=1", "remove")
	n.links[0].hold = false
	n.settle()
	n.cut()
	n.put(a, "topic://one, topic://two, topic://three", "2")
	is(t, "kept", a.links()[0].Waiting, 2)
	n.connectAll()
	second.gets("1", "2")
	other.gets("2")
}

func TestAVirtualTopicFeedsARemoteQueueOnce(t *testing.T) {
	const topic, queue = "topic://VirtualTopic.X", "Team.VirtualTopic.X"
	for _, forward := range []string{onDemand, `<forward to="b" mode="store"/>`} {
		n, a, b := linked(t, forward, "")
		a.connect().ok("CREATE", "destination="+queue)
		worker, listener := n.subscriber(b, queue), n.subscriber(b, topic)
		n.put(a, topic, "1")
		worker.gets("1")
		listener.gets("1")
	}
}

func TestNoRingLoopsOrDoublesAPublication(t *testing.T) {
	for _, mode := range []string{"demand", "store"} {
		forward := func(to string) string { return `<forward to="` + to + `" mode="` + mode + `"/>` }
		n := newNetwork(t, forward("b")+forward("c"), forward("c")+forward("a"), forward("a"))
		n.connectAll()
		var subscribers []*client
		for _, r := range n.brokers {
			subscribers = append(subscribers, n.subscriber(r, "topic://t"))
		}
		n.put(n.brokers[0], "topic://t", "1")
		for _, c := range subscribers {
			c.gets("1")
		}
	}
}

func TestAReplyGoesBackOverAnyLinkAndNowhereElse(t *testing.T) {
	for _, forward := range []string{onDemand, `<forward to="b" mode="store"/>`} {
		n, a, b := linked(t, forward, "")
		caller, service := a.connect(), n.subscriber(b, "q")
		n.ok(caller, "PUT", "destination=q", "reply-to=auto", "body=question")
		replyTo := service.gets("question")[0].ReplyTo
		n.put(b, replyTo, "answer")
		caller.gets("answer")
		n.cut()
		service.refused(protocol.NotFound, "PUT", "destination="+replyTo, "body=late")
	}
}

func TestAGetWhoseRemoteDeliveryIsStagedAsksForNoMore(t *testing.T) {
	n, a, b := linked(t, onDemand, `<memory>1</memory>`)
	c, link := n.subscriber(b, "q", "prefetch=0", "subscription=s"), n.links[0]
	c.send("GET", "subscription=s", "wait=1m")
	n.settle()
	link.hold = true
	n.put(a, "q", "1", "2")
	link.target.pass(allFrames)
	is(t, "jobs that read the body back", len(b.jobs), 1)
	for len(b.writing) > 0 {
		b.endWrite(0, true)
	}
	link.home.pass(allFrames)
	is(t, "ready at home", a.stats("queue://q").Ready, 1)
}
