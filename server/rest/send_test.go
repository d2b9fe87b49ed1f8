package rest_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

func TestEverySpellingOfAPathReachesTheQueue(t *testing.T) {
	c := start(t, "")
	paths := []string{"/queues/a%2Fp%C3%A9", "/queue/a%2Fp%C3%A9/", "/queues/a%2fp%c3%a9/messages", "/queue/a%2Fp%C3%A9/messages/"}
	for _, path := range paths {
		sent := c.do(201, "POST "+path, path)
		sent.is("", "Location: /queues/a%2Fp%C3%A9/messages/"+sent.header.Get("Womp-Message-Id"))
		c.do(200, "GET "+sent.header.Get("Location"), "").is(path, "Womp-State: ready")
	}
	c.holds("a%2Fp%C3%A9", paths...)
}

func TestABodyTravelsByteForByte(t *testing.T) {
	c := start(t, "")
	for _, sample := range []struct{ sentAs, body, servedAs string }{
		{"", "péars\r\n", "text/plain; charset=utf-8"},
		{"", "\x00\xff\xfe", "application/octet-stream"},
		{"text/plain", "", "text/plain"},
		{"text/plain", "a\x00b", "text/plain"},
		{"application/xml", "\xef\xbb\xbf<not>well&formed", "application/xml"},
		{"text/xml; charset=utf-16", "\xff\xfe<\x00a\x00/\x00>\x00", "text/xml; charset=utf-16"},
		{"application/x-www-form-urlencoded", "priority=12&a=%zz", "application/x-www-form-urlencoded"},
		{"text/html", strings.Repeat("<p>", 500_000), "text/html"},
	} {
		c.do(201, "POST /queues/q", sample.body, "Content-Type: "+sample.sentAs)
		delivery := c.do(200, "POST /queues/q/poller", "").is(sample.body, "Content-Type: "+sample.servedAs, "X-Content-Type-Options: nosniff")
		if policy := delivery.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "sandbox;") {
			t.Errorf("%s is served with the policy %q", sample.servedAs, policy)
		}
	}
}

func TestHeadersReachTheWire(t *testing.T) {
	c := start(t, "")
	c.do(201, "POST /queues/q?x.orderId=7&Group=g", "x", "womp-priority: 7", "Womp-Key: A-17", "Womp-Time-To-Live: 2h", "Womp-Timestamp: 1",
		"Womp-X-Region: NL", "Womp-X-Latin: p\xe9ars", "Womp-X-Word: =?iso-8859-1?Q?p=E9ars?=", "Womp-X-Two%20Words: péars", "User-Agent: no header of the message")
	m, err := c.wire().Get(t.Context(), "q", nil)
	check(t, err)
	equal(t, fmt.Sprint(*m.Priority, m.Key, m.Group, m.TimeToLive), fmt.Sprint(7, "A-17", "g", 2*time.Hour))
	want := []client.Header{{Name: "orderId", Value: "7"}, {Name: "latin", Value: "péars"}, {Name: "region", Value: "NL"},
		{Name: "two words", Value: "péars"}, {Name: "word", Value: "péars"}}
	if !slices.Equal(m.Headers, want) {
		t.Errorf("x-headers are %q, want %q", m.Headers, want)
	}
}

func TestAValueCannotSplitAHeaderAndSurvivesBeingSentOn(t *testing.T) {
	c := start(t, "")
	wire := c.wire()
	headers := []client.Header{{Name: "a: b\r\nforged", Value: "x"}, {Name: "empty"}, {Name: "looks-encoded", Value: "=?UTF-8?B?eA==?="},
		{Name: "padded", Value: " x "}, {Name: "split", Value: "a\r\nForged: yes"}}
	_, err := wire.Put(t.Context(), "q", client.Message{Headers: headers, CorrelationID: "é\nForged: yes", ContentType: "text/html\r\nForged: yes"})
	check(t, err)
	delivery := c.do(200, "POST /queues/q/poller", "").is("", "Forged: ", "Content-Type: application/octet-stream", "Womp-X-Padded: =?UTF-8?B?IHgg?=")

	var sentOn []string
	for name, values := range delivery.header {
		if strings.HasPrefix(name, "Womp-X-") || name == "Womp-Correlation-Id" || name == "Womp-Content-Type" {
			sentOn = append(sentOn, name+": "+values[0])
		}
	}
	c.do(201, "POST /queues/onward", "", sentOn...)
	m, err := wire.Get(t.Context(), "onward", nil)
	check(t, err)
	equal(t, m.CorrelationID+m.ContentType, "é\nForged: yestext/html\r\nForged: yes")
	if !slices.Equal(m.Headers, headers) {
		t.Errorf("x-headers are %q, want %q", m.Headers, headers)
	}
}

func TestABadSendNamesItsCauseAndStoresNothing(t *testing.T) {
	c := start(t, `<limits max-frame="64KiB"/>`)
	for _, bad := range []struct {
		status       int
		path, header string
		code         protocol.Code
		cause        string
	}{
		{400, "/queues/q", "Womp-Priority: 12", protocol.BadHeader, "0 to 9"},
		{400, "/queues/q", "Womp-Priorty: 1", protocol.BadHeader, "priorty"},
		{400, "/queues/q", "Womp-Message-Id: 1", protocol.BadHeader, "message-id"},
		{400, "/queues/q?priority=1", "Womp-Priority: 2", protocol.BadHeader, "twice"},
		{400, "/queues/q?destination=other", "A: b", protocol.BadHeader, "destination"},
		{400, "/queues/q?quiet", "A: b", protocol.BadHeader, "quiet"},
		{400, "/queues/q?key=100%", "A: b", protocol.BadHeader, "%25"},
		{400, "/queues/q?x.a=%00", "A: b", protocol.BadHeader, "control character"},
		{400, "/queues/q,a..b", "A: b", protocol.BadDestination, "empty part"},
		{400, "/queues/q.*", "A: b", protocol.BadDestination, "q.*"},
		{404, "/queues/q/slash", "A: b", protocol.NotFound, "%2F"},
		{404, "/temp-queues/gone", "A: b", protocol.NotFound, "gone"},
		{405, "/queues", "A: b", protocol.UnknownCommand, "GET"},
		{415, "/queues/q", "Content-Encoding: gzip", protocol.BadHeader, "gzip"},
	} {
		c.do(bad.status, "POST "+bad.path, "x", bad.header).refused(bad.code, bad.cause)
	}
	c.do(413, "POST /queues/q", strings.Repeat("x", 64<<10+1)).refused(protocol.TooLarge, "max-frame")
	c.raw("POST /queues/q HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n10001\r\n"+strings.Repeat("x", 64<<10+1)+"\r\n0\r\n\r\n", 413)
	c.raw("POST /queues/q HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\nhalf", 400)
	c.holds("q")
}

// raw sends a request and closes the sending side, as netcat does.
func (c caller) raw(request string, status int) {
	c.t.Helper()
	conn, err := net.Dial("tcp", c.addr)
	check(c.t, err)
	defer conn.Close()
	_, err = conn.Write([]byte(request))
	check(c.t, err)
	check(c.t, conn.(*net.TCPConn).CloseWrite())
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	check(c.t, err)
	equal(c.t, response.StatusCode, status)
}

func TestNetcatCanSendAndTake(t *testing.T) {
	c := start(t, "")
	c.raw("POST /queues/q HTTP/1.0\r\nContent-Length: 1\r\n\r\nx", 201)
	c.raw("POST /queues/q/poller HTTP/1.0\r\n\r\n", 200)
	equal(t, c.stats("q").InFlight, 1)
}

func TestADuplicateIsAnsweredWithTheFirstId(t *testing.T) {
	c := start(t, "")
	first := c.do(201, "POST /queues/q", "a", "Womp-Duplicate-Id: d").is("", "Womp-Duplicate: ")
	c.do(201, "POST /queues/q", "b", "Womp-Duplicate-Id: d").is("", "Womp-Duplicate: true", "Location: "+first.header.Get("Location"))
	c.holds("q", "a")
}

func TestMembersOfACompositeAreOfThePathsKind(t *testing.T) {
	c := start(t, "")
	c.do(201, "PUT /topics/b/subscriptions/s", "")
	c.send("/topics/a,%20b,queue:%2F%2Fc", "x")
	c.do(200, "POST /topics/b/subscriptions/s/poller", "").is("x")
	c.holds("b")
	c.holds("c", "x")
}

func TestEnvelopesGoBothWays(t *testing.T) {
	const envelope = "Content-Type: Application/WOMP+XML; charset=utf-8"
	c := start(t, "")
	for _, xml := range []string{
		`<message><headers><destination>/queue/q</destination><x-header id="N" type="int">7</x-header></headers><body>a</body></message>`,
		"\xef\xbb\xbf<message><headers><x-header id='N' type='int'>7</x-header></headers>\r\n<body>a</body></message>",
		`<message><header><N type="int">7</N></header><payload>a</payload></message>`,
		inUTF16(t, `<message><headers><x-header id="N" type="int">7</x-header></headers><body>a</body></message>`),
	} {
		var sent, got protocol.Reply
		check(t, protocol.ParseReply(c.do(201, "POST /queues/q", xml, envelope).body, &sent))
		check(t, protocol.ParseReply(c.do(200, "POST /queues/q/poller", "", "Accept: text/plain, application/womp+xml").body, &got))
		equal(t, sent.Status, protocol.StatusOK)
		equal(t, got.MessageID+got.Body, sent.MessageID+"a")
		equal(t, fmt.Sprint(got.XHeaders), "[{N int 7}]")
	}
	c.do(400, "POST /queues/a", `<message><headers><destination>b</destination></headers></message>`, envelope).refused(protocol.BadDestination, `"b"`)
	c.do(400, "POST /queues/q", `<del><destination>q</destination></del>`, envelope).refused(protocol.BadHeader, "must be PUT")
	c.do(400, "POST /queues/a", `<message>`, envelope).refused(protocol.BadXML, "")
	c.holds("a")
	c.holds("b")
	equal(t, c.stats("q").InFlight, 4)
}

func TestARequestIsAnsweredThroughItsLinks(t *testing.T) {
	c := start(t, "")
	first := c.do(201, "POST /queues/q", "1", "Womp-Reply-To: auto").link("reply")
	second := c.do(201, "POST /queues/q?reply-to=AUTO", "2").link("reply")
	waiting := c.later("POST " + first + "?wait=1m")

	one, two := c.do(200, "POST /queues/q/poller", ""), c.do(200, "POST /queues/q/poller", "")
	c.send(two.link("reply-to"), "answer 2")
	c.settle(204, c.do(200, "POST "+second, "").is("answer 2"), "acknowledge=true")
	c.send(one.link("reply-to"), "answer 1")
	c.settle(204, (<-waiting).is("answer 1"), "acknowledge=false")
	c.do(200, "POST "+first+"?wait=1m", "").is("answer 1", "Womp-Delivery-Count: 2")
}

func TestARefusedRequestLeavesNoReplyQueue(t *testing.T) {
	c := start(t, "")
	wire := c.wire()
	c.do(201, "POST /queues/q", "", "Womp-Reply-To: auto")
	c.do(400, "POST /queues/a..b", "", "Womp-Reply-To: auto")
	testwait.Until(t, "one queue and one reply queue", func() bool {
		stats, err := wire.Stats(t.Context(), "")
		return err == nil && len(stats) == 2
	})
}
