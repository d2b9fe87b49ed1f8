package rest_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

func TestAWaitingPollerGetsWhatComesLater(t *testing.T) {
	c := start(t, "")
	wire := c.wire()
	c.do(204, "POST /queues/q/poller", "")
	c.do(204, "POST /queues/q/poller", "wait=1ms")
	for _, way := range []struct{ query, header string }{{"?wait=1m", "A: b"}, {"", "Accept-Wait: 60"}} {
		waiting := c.later("POST /queues/q/poller"+way.query, way.header)
		c.pollers(wire, 1)
		c.send("/queues/q", "late")
		c.settle(204, (<-waiting).is("late", "Womp-Redelivered: false"), "acknowledge=true")
	}
	c.do(400, "POST /queues/q/poller", "", "Accept-Wait: NaN").refused(protocol.BadHeader, "Accept-Wait")
}

func TestAnAcknowledgementIsFinalAndMayBeRepeated(t *testing.T) {
	c := start(t, "")
	c.send("/queues/q", "job")
	delivery := c.do(200, "POST /queues/q/poller", "")
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			equal(t, c.try("POST "+delivery.link("acknowledgement"), "acknowledge=true", "If-Match: "+delivery.header.Get("ETag")).status, 204)
		})
	}
	all.Wait()
	c.settle(412, delivery, "acknowledge=false").refused(protocol.StaleAck, "")
	c.settle(204, delivery, "acknowledge=true")
	c.pollers(c.wire(), 0)
	c.srv.Restart()
	c.holds("q")
}

func TestAnAcknowledgementNeedsItsOwnETag(t *testing.T) {
	c := start(t, "")
	c.send("/queues/a,b", "one id in two queues")
	a, b := c.do(200, "POST /queues/a/poller", ""), c.do(200, "POST /queues/b/poller", "")
	state := "POST " + a.link("acknowledgement")
	c.do(428, state, "acknowledge=true").refused(protocol.BadHeader, "If-Match")
	for _, etag := range []string{"*", `"made-up"`, b.header.Get("ETag")} {
		c.do(412, state, "acknowledge=true", "If-Match: "+etag).refused(protocol.StaleAck, "")
	}
	c.settle(400, a, "acknowledge=maybe").refused(protocol.BadHeader, "true or false")
	c.settle(400, a, "").refused(protocol.BadHeader, "true or false")
	c.settle(400, a, "acknowledge=false&reason=%00").refused(protocol.BadHeader, "reason")
	equal(t, c.stats("a").InFlight+c.stats("b").InFlight, 2)
	c.settle(204, a, "acknowledge=true")
}

func TestAnAcknowledgementIsReadAsPeopleWriteIt(t *testing.T) {
	c := start(t, "")
	multipart := "--b\r\nContent-Disposition: form-data; name=\"acknowledge\"\r\n\r\ntrue\r\n--b--\r\n"
	for _, way := range []struct{ etag, query, body, contentType string }{
		{`W/"%s"`, "", "Acknowledge=TRUE\r\n", "application/x-www-form-urlencoded; charset=UTF-8"},
		{`%s`, "?acknowledge=true", "", ""},
		{`"other", "%s"`, "", "\xef\xbb\xbfacknowledge=true", "text/plain"},
		{`"%s"`, "", multipart, "multipart/form-data; boundary=b"},
	} {
		c.send("/queues/q", "job")
		delivery := c.do(200, "POST /queues/q/poller", "")
		c.do(204, "POST "+strings.Replace(delivery.link("acknowledgement"), "/queues/", "/queue/", 1)+way.query, way.body,
			"If-Match: "+fmt.Sprintf(way.etag, strings.Trim(delivery.header.Get("ETag"), `"`)), "Content-Type: "+way.contentType)
		c.holds("q")
	}
}

func TestARefusalCanDeadLetterWithAReason(t *testing.T) {
	c := start(t, "")
	c.send("/queues/q?time-to-live=1h", "job")
	c.settle(204, c.do(200, "POST /queues/q/poller", ""), "acknowledge=false&dead=true&reason=no+stock")
	dead := c.do(200, "POST /queues/DLQ.q/poller?wait=1m", "").
		is("job", "Womp-Original-Destination: queue://q", "Womp-Original-Time-To-Live: 3600000", "Womp-Time-To-Live: ")
	if reason := dead.header.Get("Womp-Dead-Reason"); !strings.Contains(reason, "no stock") {
		t.Errorf("the reason is %q", reason)
	}
}

func TestAfterTheAckTimeoutOnlyTheNewETagSettles(t *testing.T) {
	c := start(t, "")
	c.send("/queues/q", "job")
	first := c.do(200, "POST /queues/q/poller?ack-timeout=1ms", "")
	second := c.do(200, "POST /queues/q/poller?wait=1m", "").is("job", "Womp-Delivery-Count: 2", "Womp-Redelivered: true")
	c.settle(412, first, "acknowledge=true")
	c.settle(204, second, "acknowledge=true")
	c.settle(412, first, "acknowledge=true")
}

func TestWithAckAutoAMessageIsSettledOnceWritten(t *testing.T) {
	c := start(t, "")
	c.send("/queues/q", "job")
	c.do(200, "POST /queues/q/poller?ack=auto", "").is("job", "ETag: ", "Link: ")
	testwait.Until(t, "it to be settled", func() bool { return c.stats("q").Settled == 1 })
}

func TestAWildcardPollerLinksToTheQueueThatTheMessageCameFrom(t *testing.T) {
	c := start(t, "")
	c.send("/queues/NL.a", "job")
	delivery := c.do(200, "POST /queues/NL.*/poller", "").is("job", "Womp-Destination: queue://NL.a")
	equal(t, delivery.link("acknowledgement"), "/queues/NL.a/messages/"+delivery.header.Get("Womp-Message-Id")+"/state")
	c.settle(204, delivery, "acknowledge=true")
}

func TestFieldsPickAndTransformAMessage(t *testing.T) {
	c := start(t, "")
	for n := range 3 {
		c.send(fmt.Sprintf("/queues/q?key=k%d&x.n=%d", n, n), fmt.Sprintf("<a><price>%d</price><price>40</price></a>", n))
	}
	c.do(200, "POST /queues/q/poller?key=k2&rule=total", "").is("42")
	c.do(200, "POST /queues/q/poller", "selector=n+%3D+1&rule=total&param.unit=%E2%82%AC").is("41€")
	c.do(404, "POST /queues/q/poller?rule=absent", "").refused(protocol.UnknownRule, "absent")

	id := c.do(201, "POST /queues/text", "not XML").header.Get("Womp-Message-Id")
	var problem map[string]any
	c.do(422, "POST /queues/text/poller?rule=total", "").decode(&problem)
	equal(t, fmt.Sprint(problem["code"], " ", problem["message-id"]), "rule-failed "+id)
	c.holds("text", "not XML")
}

// With max-failures 1, any counted failure would show as a dead letter.
const unforgiving = `<queues><queue name="q" max-failures="1"/></queues>`

func TestAClientThatHangsUpWhileWaitingLosesNothing(t *testing.T) {
	c := start(t, unforgiving)
	wire := c.wire()
	c.do(201, "PUT /topics/t/subscriptions/s", "")
	reply := c.do(201, "POST /queues/requests", "", "Womp-Reply-To: auto").link("reply")
	for poller, source := range map[string]string{
		"/queues/q/poller": "/queues/q", "/topics/t/subscriptions/s/poller": "/topics/t", reply: strings.TrimSuffix(reply, "/poller"),
	} {
		ctx, hangUp := context.WithCancel(t.Context())
		go func() { _, _ = c.begin(ctx, "POST "+poller, "wait=10m") }()
		c.pollers(wire, 1)
		hangUp()
		c.pollers(wire, 0)
		c.send(source, "kept")
		c.settle(204, c.do(200, "POST "+poller, "").is("kept", "Womp-Delivery-Count: 1"), "acknowledge=true")
	}
}

func TestAClientThatHangsUpJustAsItsMessageComesLosesNothing(t *testing.T) {
	c := start(t, "")
	wire := c.wire()
	for n := range 40 {
		poller := c.dial("POST /queues/q/poller?wait=10m&ack-timeout=20ms HTTP/1.1\r\nHost: localhost\r\n\r\n")
		testwait.Until(t, "the poll to wait", func() bool { return c.stats("q").Consumers == 1 })
		// Which of the two the server hears of first is left to chance.
		_, err := wire.PutAsync(t.Context(), "q", client.Message{Body: fmt.Sprint(n), DeliveryMode: protocol.NonPersistent})
		check(t, err)
		check(t, poller.Close())
		c.settle(204, c.do(200, "POST /queues/q/poller?wait=1m&ack-timeout=1h", "").is(fmt.Sprint(n)), "acknowledge=true")
	}
	c.holds("q")
}

func TestAMessageThatCannotBeWrittenIsRequeuedWithoutAFailure(t *testing.T) {
	c := start(t, unforgiving)
	body := strings.Repeat("more than sockets buffer ", 1<<20)
	c.send("/queues/q?delivery-mode=NONPERSISTENT", body)
	conn, err := net.Dial("tcp", c.addr)
	check(t, err)
	_, err = fmt.Fprint(conn, "POST /queues/q/poller?ack-timeout=1h HTTP/1.1\r\nHost: localhost\r\n\r\n")
	check(t, err)
	_, err = conn.Read(make([]byte, 1))
	check(t, err)
	check(t, conn.Close())
	c.do(200, "POST /queues/q/poller?wait=1m", "").is(body, "Womp-Delivery-Count: 1")
}

func TestAStopAnswersWaitingPollersAndCountsNoFailure(t *testing.T) {
	c := start(t, unforgiving)
	c.send("/queues/q", "job")
	held := c.do(200, "POST /queues/q/poller", "")
	waiting := c.later("POST /queues/other/poller?wait=10m")
	c.pollers(c.wire(), 2)
	c.srv.Restart()
	if status := (<-waiting).status; status != 204 && status != 503 {
		t.Errorf("the waiting poller got status %d", status)
	}
	c.settle(412, held, "acknowledge=true")
	c.holds("q", "job")
}

func TestAKickedHoldersETagIsStale(t *testing.T) {
	c := start(t, "")
	wire := c.wire()
	c.send("/queues/q", "job")
	held := c.do(200, "POST /queues/q/poller", "")
	connections, err := wire.Connections(t.Context())
	check(t, err)
	for _, connection := range connections {
		if connection.InFlight == 1 {
			check(t, wire.Kick(t.Context(), connection.ID))
		}
	}
	c.do(200, "POST /queues/q/poller?wait=1m", "").is("job")
	// An acknowledgement that meets the session while it closes gets 503, because its outcome is unknown.
	testwait.Until(t, "the kicked session to close", func() bool {
		return c.try("POST "+held.link("acknowledgement"), "acknowledge=true", "If-Match: "+held.header.Get("ETag")).status != 503
	})
	c.settle(412, held, "acknowledge=true")
}

func TestPollersThatNeverSettleCannotUseUpTheConnections(t *testing.T) {
	c := start(t, `<limits max-connections="20"/>`)
	var last answer
	for range 10 {
		c.send("/queues/q", "job")
		last = c.do(200, "POST /queues/q/poller?ack-timeout=1h", "")
	}
	c.send("/queues/q", "one more")
	c.do(429, "POST /queues/q/poller", "").refused(protocol.TooLarge, "max-connections")
	c.settle(204, last, "acknowledge=true")
	c.do(200, "POST /queues/q/poller", "").is("one more")
}

func TestCompetingPollersTakeEachMessageOnce(t *testing.T) {
	const pollers, each = 6, 20
	c := start(t, "")
	var taken sync.Map
	var all sync.WaitGroup
	for range pollers {
		all.Go(func() {
			for range each {
				delivery := c.try("POST /queues/q/poller?wait=1m&ack-timeout=1h", "")
				if _, again := taken.LoadOrStore(delivery.body, true); again || delivery.status != 200 {
					t.Errorf("status %d with %q, taken before: %v", delivery.status, delivery.body, again)
					return
				}
				equal(t, c.try("POST "+delivery.link("acknowledgement"), "acknowledge=true", "If-Match: "+delivery.header.Get("ETag")).status, 204)
			}
		})
	}
	for n := range pollers * each {
		c.send("/queues/q?delivery-mode=NONPERSISTENT", fmt.Sprint(n))
	}
	all.Wait()
	c.holds("q")
}

func inUTF16(t *testing.T, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	check(t, err)
	return encoded
}

func TestARuleReadsXMLInAnySpelling(t *testing.T) {
	c := start(t, "")
	const order = "<a n='é'>\r\n<price>42</price></a>"
	for _, body := range []string{order, "\uFEFF" + order, inUTF16(t, order), `<?xml version="1.0" encoding="iso-8859-1"?>` + strings.Replace(order, "é", "\xe9", 1)} {
		c.do(201, "POST /queues/q", body, "Content-Type: application/xml")
		c.do(200, "POST /queues/q/poller?rule=total", "selector=XPATH+'//price+%3D+42'").is("42")
	}
}
