package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

const storing = `<forward to="b" mode="store"/>`

func TestATransferKeepsItsIDAndEveryHeader(t *testing.T) {
	n := newNetwork(t, `<forward to="b" mode="store" destinations="DLQ.q"/>`, "")
	a, b := n.brokers[0], n.brokers[1]
	p := a.connect()
	p.put("q", "1", "priority=7", "key=k", "group=g", "correlation-id=c", "reply-to=r", "duplicate-id=d", "content-type=text/x", "@n=1")
	p.nack(p.ok("GET", "destination=q", "ack=client"), "dead", "reason=why")
	want := fmt.Sprintf("%+v", a.browse("DLQ.q"))
	n.connectAll()
	b.crash()
	got := b.browse("DLQ.q")
	got[0].Via = ""
	is(t, "the message", fmt.Sprintf("%+v", got), want)
}

func TestNoTransferLeavesBeforeItIsStoredAsInDoubt(t *testing.T) {
	n, a, _ := linked(t, storing, "")
	a.connect().send("PUT", "destination=q", "body=1", "delivery-mode=NONPERSISTENT")
	a.flow()
	is(t, "frames", len(n.links[0].target.inbound), 0)
}

// inDoubt has b store "1" and not "2", and a onReply of neither.
func inDoubt(t *testing.T, forward string) *network {
	n := newNetwork(t, forward, "", "")
	a, b := n.brokers[0], n.brokers[1]
	c := n.connect(a, a.config.Links[0].LinkKey)
	n.settle()
	p := a.connect()
	p.put("q", "1", "group=g")
	p.put("q", "2", "group=g")
	c.target.pass(1)
	b.settle()
	n.cut()
	a.crash()
	return n
}

func TestATransferInDoubtWaitsForItsOwnTargetAndHoldsItsGroup(t *testing.T) {
	n := inDoubt(t, `<forward to="b, c" mode="store"/>`)
	a, b, c := n.brokers[0], n.brokers[1], n.brokers[2]
	n.connect(a, a.config.Links[1].LinkKey)
	a.connect().put("q", "3", "group=g")
	n.put(a, "q", "free")
	c.holds("q", "free")
	is(t, "a local GET", a.connect().ask("GET", "destination=q").Status, protocol.StatusEmpty)
	n.connectAll()
	a.holds("q")
	b.holds("q", "1")
	c.holds("q", "free", "2", "3")
}

func TestKickReturnsTheTransfersToABrokerThatIsGone(t *testing.T) {
	a := inDoubt(t, storing).brokers[0]
	doubt := a.links()[1]
	is(t, "the second row", fmt.Sprint(doubt.State, " ", doubt.InFlight), "in-doubt 2")
	a.connect().ok("KICK", "connection="+doubt.Connection)
	a.crash()
	is(t, "body", a.connect().ok("GET", "destination=q").Body, "1")
}

func TestAnOldConnectionStoresNothingOnceANewOneHasResynced(t *testing.T) {
	n, a, b := linked(t, storing, "")
	old := n.links[0]
	a.connect().put("q", "1")
	old.hold = true
	old.home.disconnect()
	n.connectAll()
	old.target.pass(allFrames)
	n.settle()
	b.holds("q", "1")
}

func TestAFullQueueThereHoldsUpOnlyItselfAndKeepsItsOrder(t *testing.T) {
	n, a, b := linked(t, storing, `<queues><queue name="full" max-messages="2"/></queues>`)
	a.connect().putMany("full", 5, nil)
	n.put(a, "other", "flows")
	b.holds("other", "flows")
	link := a.links()[0]
	is(t, "lag, and whether the error says why", fmt.Sprint(link.Waiting, strings.Contains(link.Error, "queue-full")), "3 true")
	c := b.connect()
	for _, body := range numbers(5) {
		is(t, "body", c.ok("GET", "destination=full").Body, body)
		a.pass(10 * time.Second)
		n.settle()
	}
	is(t, "error", a.links()[0].Error, "")
	is(t, "moved", a.links()[0].Moved, 6)
}

func TestAMessageThatTheTargetCanNeverTakeIsDeadLetteredHere(t *testing.T) {
	n, a, b := linked(t, storing, `<limits max-x-headers="1" max-frame="1KiB"/>`)
	p := a.connect()
	p.put("q", "1")
	p.put("q", "headers", "@a=1", "@b=2")
	p.put("q", "2")
	n.put(a, "q", strings.Repeat("x", 2000), "3")
	b.holds("q", "1", "2", "3")
	var reasons []bool
	for _, m := range a.browse("DLQ.q") {
		reasons = append(reasons, strings.Contains(m.DeadReason, "too-large"))
	}
	equal(t, "reasons that name the limit", reasons, []bool{true, true})
}

func TestADeadLetterThatCannotCrossWaitsBetweenTries(t *testing.T) {
	n, a, b := linked(t, `<forward to="b" mode="store" destinations="DLQ.q"/><queues><queue name="DLQ.q" retry-delay="0"/></queues>`,
		`<limits max-frame="1KiB"/>`)
	n.put(a, "DLQ.q", strings.Repeat("x", 2000), "small")
	b.holds("DLQ.q", "small")
	is(t, "delayed", a.stats("queue://DLQ.q").Delayed, 1)
}

func TestADeadLetterKeepsItsOriginalTimeToLiveOverALinkAndDoesNotExpire(t *testing.T) {
	n, a, b := linked(t, `<forward to="b" mode="store" destinations="DLQ.q"/><queues><queue name="q" expired="dead-letter"/></queues>`, "")
	a.connect().put("q", "late", "time-to-live=1s")
	a.pass(time.Second)
	n.settle()
	b.pass(time.Hour)
	b.restart()
	letter := b.browse("DLQ.q")[0]
	is(t, "time-to-live", letter.TimeToLive, 0)
	is(t, "original-time-to-live", letter.OriginalTimeToLive, time.Second)
}

func TestAStoredMessageGoesRoundARingOnceAtMost(t *testing.T) {
	forward := func(to string) string { return `<memory>1</memory><forward to="` + to + `" mode="store"/>` }
	n := newNetwork(t, forward("b"), forward("c"), forward("a"))
	n.connectAll()
	n.put(n.brokers[0], "q", "1")
	n.brokers[2].crash()
	n.settle()
	n.connectAll()
	n.brokers[2].holds("q", "1")
	n.brokers[0].holds("q")
	link := n.brokers[2].links()[0]
	is(t, "the lag of the link that leaves it there", fmt.Sprint(link.Waiting, link.Oldest), "0 0")
}

func TestATransferTakesTheTargetsRoutes(t *testing.T) {
	n, a, b := linked(t, storing, `<route from="q" when="XPATH '/a'" to="routed"/>`)
	n.put(a, "q", "<a/>", "<b/>")
	b.holds("routed", "<a/>")
	b.holds("q", "<b/>")
	a.holds("q")
}

func TestAnOutboundSubscriptionKeepsPublicationsUntilATargetHasThem(t *testing.T) {
	const outbound = "subscription://@store/b:9667"
	n := newNetwork(t, `<forward to="b" mode="store" destinations="topic://t"/>`, "", "")
	a, b, c := n.brokers[0], n.brokers[1], n.brokers[2]
	there, elsewhere := n.subscriber(b, "topic://t"), n.subscriber(c, "topic://t")
	n.put(a, "topic://t", "1")
	a.connect().refused(protocol.InUse, "DEL", "destination="+outbound, "remove")
	a.connect().refused(protocol.Forbidden, "SUBSCRIBE", "destination=topic://t", "durable", "client-id=@store", "name=b:9667")
	a.crash()
	n.connectAll()
	there.gets("1")

	n.cut()
	n.put(a, "topic://t", "2")
	a.reload(`<forward to="c" mode="store" destinations="topic://t"/>`)
	n.put(a, "topic://t", "3")
	a.holds(outbound, "2")
	a.connect().ok("MOVE", "destination="+outbound, "to=subscription://@store/c:9667")
	n.connectAll()
	elsewhere.gets("3", "2")
}

func TestASecondLinkToOneBrokerStandsByAndOneToItselfIsRefused(t *testing.T) {
	n, a, b := linked(t, `<forward to="b:1, b:2, a" mode="store"/>`, "")
	n.put(a, "q", "1")
	b.holds("q", "1")
	var states []string
	for _, l := range a.links() {
		states = append(states, l.State)
	}
	equal(t, "states", states, []string{"up", "standby", "down"})
}
