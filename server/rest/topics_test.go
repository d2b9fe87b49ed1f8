package rest_test

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

func TestASubscriptionKeepsItsBacklogAndIsPolledLikeAQueue(t *testing.T) {
	const audit = "/topics/t/subscriptions/audit"
	c := start(t, "")
	c.do(404, "POST "+audit+"/poller", "").refused(protocol.NotFound, "audit")
	c.do(404, "DELETE "+audit, "")
	c.send("/topics/t", "too early")
	poller := "POST " + c.do(201, "PUT "+audit, "").link("poller")
	c.send("/topics/t", "1", "<price>2</price>")
	c.do(204, "PUT "+audit, "")
	c.srv.Restart()

	first := c.do(200, poller, "").is("1", "Womp-Destination: topic://t")
	second := c.do(200, poller+"?rule=total&ack-timeout=1ms", "").is("2")
	c.settle(204, first, "acknowledge=true")
	c.do(200, poller+"?wait=1m", "").is("<price>2</price>", "Womp-Delivery-Count: 2")
	c.settle(412, second, "acknowledge=true")

	c.do(204, "DELETE "+audit, "")
	c.do(404, poller, "")
}

func TestAnotherTopicsPathCannotTouchASubscription(t *testing.T) {
	c := start(t, "")
	c.do(201, "PUT /topics/t/subscriptions/s", "")
	c.send("/topics/t", "kept")
	for _, request := range []string{"PUT /topics/u/subscriptions/s", "DELETE /topics/u/subscriptions/s", "POST /topics/u/subscriptions/s/poller"} {
		c.do(409, request, "").refused(protocol.InUse, "")
	}
	c.do(200, "POST /topics/t/subscriptions/s/poller", "").is("kept")
}

func TestASubscriptionKeepsOnlyWhatItsSelectorMatches(t *testing.T) {
	const selector = "selector=region+%3D+'NL'"
	c := start(t, "")
	c.do(201, "PUT /topics/t/subscriptions/s", selector)
	c.send("/topics/t?x.region=BG", "BG")
	c.send("/topics/t?x.region=NL", "NL")
	c.do(409, "PUT /topics/t/subscriptions/s", "").refused(protocol.InUse, "region = 'NL'")
	c.do(200, "POST /topics/t/subscriptions/s/poller", "").is("NL")
	c.do(204, "DELETE /topics/t/subscriptions/s", "")
}

func (c caller) listen(path string) (events *bufio.Reader, hangUp func() error) {
	c.t.Helper()
	response, err := c.begin(c.t.Context(), "GET "+path, "")
	check(c.t, err)
	c.t.Cleanup(func() { _ = response.Body.Close() })
	equal(c.t, response.Header.Get("Content-Type"), "text/event-stream; charset=utf-8")
	return bufio.NewReader(response.Body), response.Body.Close
}

func TestNoBodyCanForgeAnEvent(t *testing.T) {
	c := start(t, "")
	events, hangUp := c.listen("/topics/t.*/events?selector=JMSPriority+%3D+4")
	for body, want := range map[string]string{
		"péars":                    "id: ID\ndata: péars\n\n",
		"":                         "id: ID\ndata: \n\n",
		" a\n\nevent: b\r\nc\rid:": "id: ID\ndata:  a\ndata: \ndata: event: b\ndata: c\ndata: id:\n\n",
		"\xff\x00":                 "event: base64\nid: ID\ndata: /wA=\n\n",
	} {
		c.send("/topics/t.a?priority=1", "not selected")
		id := c.do(201, "POST /topics/t.a", body).header.Get("Womp-Message-Id")
		var event string
		for !strings.HasSuffix(event, "\n\n") {
			line, err := events.ReadString('\n')
			check(t, err)
			event = strings.TrimPrefix(event+line, ":\n\n")
		}
		equal(t, event, strings.Replace(want, "ID", id, 1))
	}
	check(t, hangUp())
	c.pollers(c.wire(), 0)
}

func TestAViewerIsToldOfItsRulesFailureAndMakesNoDeadLetter(t *testing.T) {
	c := start(t, "")
	events, _ := c.listen("/topics/t/events?rule=total")
	id := c.do(201, "POST /topics/t", "not XML").header.Get("Womp-Message-Id")
	c.send("/topics/t", "<price>7</price>")
	stream := readEvents(t, events, 2)
	if !regexp.MustCompile(`^event: error\nid: ` + id + `\ndata: rule-failed: .*not XML.*\n\nid: .*\ndata: 7\n\n$`).MatchString(stream) {
		t.Errorf("the stream is %q", stream)
	}
	c.holds("DLQ.t")
}

func TestAViewerIsToldThatItsSelectorReachedALimitAndMakesNoDeadLetter(t *testing.T) {
	expanding := `<!DOCTYPE a [<!ENTITY e0 "x">`
	for i := range 9 {
		expanding += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	c := start(t, "")
	events, _ := c.listen("/topics/t/events?selector=XPATH+'/a'")
	id := c.do(201, "POST /topics/t", expanding+"]><a>&e9;</a>").header.Get("Womp-Message-Id")
	c.send("/topics/t", "<a/>")
	c.holds("DLQ.t")
	stream := readEvents(t, events, 2)
	if !regexp.MustCompile(`^event: error\nid: ` + id + `\ndata: .*XPATH.*\n\nid: .*\ndata: <a/>\n\n$`).MatchString(stream) {
		t.Errorf("the stream is %q", stream)
	}
}

func readEvents(t *testing.T, events *bufio.Reader, count int) (stream string) {
	t.Helper()
	for strings.Count(stream, "\n\n") < count {
		line, err := events.ReadString('\n')
		check(t, err)
		stream += line
	}
	return stream
}

func TestEventsNeverConsumeFromAQueue(t *testing.T) {
	c := start(t, "")
	c.send("/queues/q", "kept")
	c.do(400, "GET /topics/t,queue:%2F%2Fq/events", "").refused(protocol.BadDestination, "queue://q")
	c.do(200, "HEAD /topics/t/events", "")
	c.holds("q", "kept")
}

func TestAListenerThatFallsBehindHoldsUpNobodyAndIsCutOff(t *testing.T) {
	c := start(t, `<limits max-backlog="1MiB"/>`)
	events, _ := c.listen("/topics/t/events")
	const sent = 64
	for range sent {
		c.send("/topics/t?delivery-mode=NONPERSISTENT", strings.Repeat("x", 512<<10))
	}
	stream, _ := io.ReadAll(events)
	if got := strings.Count(string(stream), "id: "); got == 0 || got >= sent {
		t.Errorf("the stream held %d of %d events", got, sent)
	}
	if !regexp.MustCompile(`event: error\ndata: queue-full: .*\n\n$`).Match(stream[max(0, len(stream)-1000):]) {
		t.Errorf("the stream ends with %q", stream[max(0, len(stream)-100):])
	}
}

func TestAStopEndsAStream(t *testing.T) {
	c := start(t, "")
	events, _ := c.listen("/topics/t/events")
	c.srv.Restart()
	_, err := io.ReadAll(events)
	check(t, err)
}
