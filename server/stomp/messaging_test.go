package stomp_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestAMessageKeepsItsHeadersAndOutlivesARestart(t *testing.T) {
	eachVersion(t, func(t *testing.T, b broker, version string) {
		headers := []string{
			"destination:/queue/a/b", "priority:7", "correlation-id:c:1", "reply-to:/topic/answers", "JMSXGroupID:g",
			"content-type:image/png", "type:order", `path:C:\new`,
		}
		b.connect(version).call("SEND", "\x00\xff", append(headers, "message-id:mine", "redelivered:true")...).
			call("SEND", "fleeting", "destination:/queue/a/b", "persistent:false")
		b.Restart()
		p := b.connect(version).subscribe("queue://a/b").send("/queue/a/b", "last")
		m := p.receive("\x00\xff", "last")[0]
		wantHeaders(t, m, append(headers, "persistent:true", "expires:0", "subscription:0", "redelivered:", "receipt:")...)
		if m.Get("message-id") == "mine" {
			t.Error("the client chose the message-id")
		}
	})
}

func TestClientAckIsCumulativeAndIndividualIsNot(t *testing.T) {
	eachVersion(t, func(t *testing.T, b broker, version string) {
		for mode, left := range map[string][]string{"client": {"3"}, "client-individual": {"1", "3"}} {
			p := b.connect(version).send(mode, "1", "2", "3").subscribe(mode, "ack:"+mode)
			p.settle("ACK", p.receive("1", "2", "3")[1]).call("DISCONNECT", "")
			b.wantRemaining(mode, left...)
		}
	})
}

func TestOneMessageOnTwoSubscriptionsIsSettledApart(t *testing.T) {
	eachVersion(t, func(t *testing.T, b broker, version string) {
		p := b.connect(version).subscribe("a", "ack:client", "id:a").subscribe("b", "ack:client", "id:b").send("a,b", "m")
		second := p.receive("m", "m")[1]
		p.settle("ACK", second).call("DISCONNECT", "")
		b.wantRemaining(second.Get("subscription"))
		b.wantRemaining(map[string]string{"a": "b", "b": "a"}[second.Get("subscription")], "m")
	})
}

func TestANackIsRetriedThenDeadLettered(t *testing.T) {
	b := start(t, `<queues><queue name="q" max-failures="2"/></queues>`)
	p := b.connect().send("q", "kept").call("SEND", "poison", "destination:q", "expires:4000000000000").subscribe("q", "ack:client")
	again := p.settle("NACK", p.receive("kept", "poison")[1]).receive("poison")[0]
	wantHeaders(t, again, "redelivered:true", "JMSXDeliveryCount:2")
	p.settle("NACK", again).call("DISCONNECT", "")
	expires, _ := strconv.ParseInt(again.Get("expires"), 10, 64)
	sent, _ := strconv.ParseInt(again.Get("timestamp"), 10, 64)
	wantHeaders(t, b.connect().subscribe("DLQ.q").receive("poison")[0],
		"original-destination:/queue/q", "expires:0", fmt.Sprint("original-time-to-live:", expires-sent))
	b.wantRemaining("q", "kept")
}

func TestDisconnectCountsNoFailureButALostConnectionDoes(t *testing.T) {
	b := start(t, `<queues><queue name="q" max-failures="1"/></queues>`)
	p := b.connect().send("q", "m").subscribe("q", "ack:client")
	p.receive("m")
	p.call("DISCONNECT", "")
	p = b.connect().subscribe("q", "ack:client")
	p.receive("m")
	p.socket.Close()
	b.connect().subscribe("DLQ.q").receive("m")
}

func TestAbortLeavesDeliveriesWithTheClientInTheirOrder(t *testing.T) {
	eachVersion(t, func(t *testing.T, b broker, version string) {
		p := b.connect(version).send("q", "1", "2", "3", "4").subscribe("q", "ack:client")
		m := p.receive("1", "2", "3", "4")
		p.call("BEGIN", "", "transaction:t").call("SEND", "dropped", "destination:out", "transaction:t")
		p.settle("ACK", m[1], "transaction:t").settle("ACK", m[0], "transaction:t").call("ABORT", "", "transaction:t")
		p.call("BEGIN", "", "transaction:t").call("SEND", "kept", "destination:out", "transaction:t")
		p.settle("ACK", m[2], "transaction:t").call("COMMIT", "", "transaction:t").call("DISCONNECT", "")
		if len(p.messages) > 0 {
			t.Errorf("%v came again", p.messages[0])
		}
		b.wantRemaining("q", "4")
		b.wantRemaining("out", "kept")
	})
}

func TestAnAckInATransactionMakesRoomAndOutlastsItsSubscription(t *testing.T) {
	b := start(t, "")
	p := b.connect().send("q", "1", "2", "3").subscribe("q", "ack:client-individual", "activemq.prefetchSize:1")
	p.call("BEGIN", "", "transaction:t")
	for _, body := range []string{"1", "2"} {
		p.settle("ACK", p.receive(body)[0], "transaction:t")
	}
	p.call("UNSUBSCRIBE", "", "id:0").call("COMMIT", "", "transaction:t")
	b.wantRemaining("q", "3")
}

func TestANackInATransactionWaitsForCommit(t *testing.T) {
	p := start(t, "").connect().send("q", "1").subscribe("q", "ack:client")
	p.call("BEGIN", "", "transaction:t").settle("NACK", p.receive("1")[0], "transaction:t").send("q", "2").receive("2")
	p.call("COMMIT", "", "transaction:t").receive("1")
}

func TestAStaleAckFailsOnlyItsOwnTransaction(t *testing.T) {
	b := start(t, "")
	p := b.connect().call("BEGIN", "", "transaction:good").call("BEGIN", "", "transaction:bad")
	for _, id := range []string{"good", "bad"} {
		p.call("SEND", id, "destination:q", "transaction:"+id)
	}
	wantHeaders(t, p.attempt("ACK", "", "id:gone"), "code:stale-ack")
	wantHeaders(t, p.attempt("ACK", "", "id:gone", "transaction:bad"), "code:stale-ack")
	p.call("COMMIT", "", "transaction:good").wantEnd(p.attempt("COMMIT", "", "transaction:bad"), "stale-ack")
	b.wantRemaining("q", "good")
}

func TestNothingIsLostWhenASubscriptionEndsInMidFlow(t *testing.T) {
	for name, last := range map[string]string{"unsubscribe": "UNSUBSCRIBE\nid:0\n\n\x00DISCONNECT\n\n\x00", "error": "COMMIT\ntransaction:x\n\n\x00"} {
		b, sends := start(t, ""), ""
		p := b.connect()
		for n := range 2000 {
			sends += p.encode("SEND", strconv.Itoa(n), "destination:q", "persistent:false")
		}
		p.raw(sends)
		p.send("q", "2000").subscribe("q", "activemq.prefetchSize:10").raw(last)
		count := len(p.messages)
		for f := p.read(); f != nil; f = p.read() {
			if f.Command == "MESSAGE" {
				count++
			}
		}
		count += len(b.remaining("q"))
		if count != 2001 {
			t.Errorf("%s: %d of 2001 messages arrived", name, count)
		}
	}
}

func TestADurableSubscriptionLastsUntilItIsUnsubscribedByName(t *testing.T) {
	const name = "activemq.subscriptionName:audit"
	b := start(t, "")
	b.connect("client-id:c").subscribe("/topic/t", name).call("DISCONNECT", "")
	producer := b.connect().send("/topic/t", "kept")
	p := b.connect("client-id:c").subscribe("/topic/t", name)
	p.receive("kept")
	p.call("UNSUBSCRIBE", "", "id:0", name)
	producer.send("/topic/t", "dropped")
	p.subscribe("/topic/t", name).send("/topic/t", "new").receive("new")
}

func TestActiveMQsSubscriptionHeaders(t *testing.T) {
	b := start(t, "")
	both := []string{"activemq.noLocal:true", "activemq.exclusive:true"}
	p := b.connect().subscribe("/topic/b", append(both, "selector:n\f> 9")...).call("SEND", "own", "destination:/topic/b", "n:10")
	b.connect().call("SEND", "small", "destination:/topic/b", "n:9").call("SEND", "other", "destination:/topic/a,b", "n:10")
	p.receive("other")

	first, second := b.connect().subscribe("q", both...), b.connect().subscribe("q", both...)
	first.send("q", "1", "2", "3").receive("1", "2", "3")
	first.call("UNSUBSCRIBE", "", "destination:q").send("q", "4")
	second.receive("4")
}

func TestAMessageThatHasAlreadyExpiredIsNeverDelivered(t *testing.T) {
	b := start(t, `<queues><queue name="q" expired="dead-letter"/></queues>`)
	p := b.connect().subscribe("q, DLQ.q")
	p.call("SEND", "late", "destination:q", "persistent:false", fmt.Sprint("expires:", time.Now().Add(-time.Hour).UnixMilli()))
	wantHeaders(t, p.receive("late")[0], "destination:/queue/DLQ.q")
}

func TestTemporaryNamesBelongToTheirConnection(t *testing.T) {
	b := start(t, "")
	service, callers := b.connect().subscribe("q"), []*peer{b.connect(), b.connect()}
	var replyTo string
	for i, caller := range callers {
		caller.call("SEND", "request", "destination:q", "reply-to:/temp-queue/answers").subscribe("/temp-queue/answers")
		replyTo = service.message().Get("reply-to")
		service.send(replyTo, strconv.Itoa(i))
		wantHeaders(t, caller.receive(strconv.Itoa(i))[0], "destination:/temp-queue/answers")
	}
	callers[1].call("DISCONNECT", "")
	wantHeaders(t, service.attempt("SEND", "too late", "destination:"+replyTo), "code:not-found")
	service.send("q", "still open").receive("still open")
}

func TestABrowserSeesEveryPageAndTakesNothing(t *testing.T) {
	b := start(t, "")
	p := b.connect()
	var bodies []string
	var sends strings.Builder
	for n := range 450 {
		bodies = append(bodies, strconv.Itoa(n))
		sends.WriteString(p.encode("SEND", bodies[n], "destination:q"))
	}
	p.raw(sends.String())
	p.call("SEND", "hidden", "destination:q", "AMQ_SCHEDULED_DELAY:3600000").subscribe("q", "browser:true", "ack:client")
	p.settle("ACK", p.receive(bodies...)[0])
	wantHeaders(t, p.message(), "browser:end", "subscription:0")
	p.call("UNSUBSCRIBE", "", "id:0")

	p.raw(p.encode("SUBSCRIBE", "", "destination:q", "id:1", "browser:true") + p.encode("UNSUBSCRIBE", "", "id:1"))
	p.call("DISCONNECT", "")
	b.wantRemaining("q", bodies...)
}

func TestLargeMessagesPassASlowReaderWhole(t *testing.T) {
	b, body := start(t, ""), strings.Repeat("0123456789abcdef", 200_000)
	consumer := b.connect("heart-beat:0,1").subscribe("q")
	b.connect().send("q", body, body, body, "end")
	consumer.receive(body, body, body, "end")
}
