package rest_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

func TestQueuesArePagedByName(t *testing.T) {
	c := start(t, "")
	c.do(200, "GET /queues", "").is(`{"queues":[]}` + "\n")
	c.send("/queues/c,a,e,b,d", "x")
	c.do(201, "PUT /topics/t/subscriptions/s", "")
	var pages []string
	for after := ""; len(pages) == 0 || after != ""; {
		var page struct {
			Queues []protocol.DestinationStats
			Next   string
		}
		c.do(200, "GET /queues?limit=2&after="+url.QueryEscape(after), "").decode(&page)
		names := ""
		for _, q := range page.Queues {
			names += fmt.Sprint(q.Name[len("queue://"):], q.Ready)
		}
		pages, after = append(pages, names), page.Next
	}
	equal(t, fmt.Sprint(pages), "[a1b1 c1d1 e1]")
	c.do(400, "GET /queues?limit=0", "").refused(protocol.BadHeader, "limit")
	c.do(400, "GET /queues/*", "").refused(protocol.BadDestination, "listing")
	equal(t, c.stats("absent"), protocol.DestinationStats{Name: "queue://absent"})
}

func TestMessagesArePagedAndNotTaken(t *testing.T) {
	c := start(t, "")
	c.send("/queues/q", "<price>1</price>", "b", "\xff")
	var first, second listing
	c.do(200, "GET /queues/q/messages?limit=2", "").decode(&first)
	c.do(200, "GET /queues/q/messages?after="+url.QueryEscape(first.Next), "").decode(&second)
	equal(t, fmt.Sprint(len(first.Messages), len(second.Messages), second.Next == ""), "2 1 true")
	equal(t, second.Messages[0].Encoding+" "+second.Messages[0].Body, "base64 /w==")
	c.do(200, "GET /queues/q/messages/"+first.Messages[0].ID+"?rule=total", "").is("1")
	c.do(404, "GET /queues/other/messages/"+first.Messages[0].ID, "").refused(protocol.NotFound, "queue://other")
	equal(t, c.stats("q").Ready, 3)
}

func TestDeletingOneSomeAllAndTheQueue(t *testing.T) {
	c := start(t, "")
	one := c.do(201, "POST /queues/q", "one").header.Get("Location")
	c.send("/queues/q?x.n=1", "some", "more")
	c.send("/queues/q", "rest")
	c.do(200, "DELETE "+one, "").is(`{"count":1}` + "\n")
	c.do(404, "DELETE "+one, "").refused(protocol.NotFound, "")
	c.do(200, "DELETE /queues/q/messages", "selector=n%0C%3D+1").is(`{"count":2}` + "\n")
	c.holds("q", "rest")
	c.do(200, "DELETE /queues/q/messages", "").is(`{"count":1}` + "\n")
	c.do(200, "DELETE /queues/q", "")
	c.do(200, "GET /queues", "").is(`{"queues":[]}` + "\n")
}

func TestAMistakeInADeleteNeverPurges(t *testing.T) {
	c := start(t, "")
	c.send("/queues/q", "kept")
	for _, tail := range []string{
		"/messages/", "/messages//", "/messages/.", "/messages/x/..", "/messages/%20", "/", "?selector=a+%3D+1",
		"/messages?selector=", "/messages?key=", "/messages?key=%20", "/messages?selectr=a", "/messages?selector=a+LIKE+'%'", "/messages?a;key=b",
	} {
		if a := c.try("DELETE /queues/q"+tail, ""); a.status/100 != 4 {
			t.Errorf("DELETE /queues/q%s: status %d", tail, a.status)
		}
		c.holds("q", "kept")
	}
	c.do(415, "DELETE /queues/q/messages", `{"key": "k"}`, "Content-Type: application/json").refused(protocol.BadHeader, "form")
	c.holds("q", "kept")
}

func TestOneMessageAsAnEnvelopeEndsWithItsBody(t *testing.T) {
	c := start(t, "")
	location := c.do(201, "POST /queues/q", "pears").header.Get("Location")
	envelope := c.do(200, "GET "+location, "", "Accept: application/womp+xml").body
	_, rest, _ := strings.Cut(envelope, "</headers>")
	equal(t, rest, "<body>pears</body></message>\n")
}
