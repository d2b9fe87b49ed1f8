package broker_test

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
)

// A client is a harness's connection. Its requests are written as a command and
// "header=value" words: "body" is the body, and "@name" is an x-header.
type client struct {
	harness         *harness
	conn            *broker.Conn
	replies, pushes []*protocol.Reply
	observe         func(*protocol.Reply) // takes them in their place
	notReading      bool                  // its writes never end
	closed          bool
}

func (r *harness) connect() *client {
	c := &client{harness: r}
	r.step(func() {
		var err *protocol.Error
		if c.conn, err = r.broker.Open("test", "127.0.0.1:1"); err != nil {
			r.t.Fatal(err)
		}
		c.conn.Owner = c
	})
	return c
}

func (c *client) receive(r *protocol.Reply) {
	switch {
	case c.observe != nil:
		c.observe(r)
	case r.Command == protocol.Deliver:
		c.pushes = append(c.pushes, r)
	default:
		c.replies = append(c.replies, r)
	}
}

func envelope(command string, words []string) string {
	var headers, body string
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		switch value = html.EscapeString(value); {
		case name == "body":
			body = "<body>" + value + "</body>"
		case name[0] == '@':
			headers += fmt.Sprintf(`<x-header id="%s">%s</x-header>`, name[1:], value)
		default:
			headers += fmt.Sprintf("<%s>%s</%[1]s>", name, value)
		}
	}
	return "<message><headers><command>" + command + "</command>" + headers + "</headers>" + body + "</message>"
}

// send submits a request, and drives nothing else.
func (c *client) send(command string, words ...string) { c.pipeline(envelope(command, words)) }

// pipeline submits requests in one step, as if they came in one read.
func (c *client) pipeline(envelopes ...string) {
	r := c.harness
	requests, contents := make([]protocol.Request, len(envelopes)), make([]string, len(envelopes))
	for i, xml := range envelopes {
		protocol.ParseRequest(xml, &r.config.Limits.Limits, &requests[i])
		contents[i] = broker.Prepare(&requests[i], r.config)
	}
	r.step(func() { r.broker.Submit(c.conn, requests, contents) })
}

func (c *client) ask(command string, words ...string) *protocol.Reply {
	c.harness.t.Helper()
	c.send(command, words...)
	c.harness.settle()
	return c.reply()
}

func (c *client) reply() *protocol.Reply {
	c.harness.t.Helper()
	if len(c.replies) != 1 {
		c.harness.t.Fatalf("got %d replies, want one", len(c.replies))
	}
	r := c.replies[0]
	c.replies = nil
	return r
}

func (c *client) ok(command string, words ...string) *protocol.Reply {
	c.harness.t.Helper()
	r := c.ask(command, words...)
	if r.Status != protocol.StatusOK {
		c.harness.t.Fatalf("%s %q: status %v, error %v", command, words, r.Status, r.Err)
	}
	return r
}

func (c *client) refused(code protocol.Code, command string, words ...string) {
	c.harness.t.Helper()
	if r := c.ask(command, words...); r.Err == nil || r.Err.Code != code {
		c.harness.t.Fatalf("%s %q: status %v, error %v; want %s", command, words, r.Status, r.Err, code)
	}
}

func (c *client) put(destination, body string, words ...string) *protocol.Reply {
	c.harness.t.Helper()
	return c.ok("PUT", append(words, "destination="+destination, "body="+body)...)
}

// putMany sends the bodies "0", "1", … under one sync. more gives each its other headers.
func (c *client) putMany(destination string, n int, more func(i int) []string) {
	c.harness.t.Helper()
	for i := range n {
		words := []string{"destination=" + destination, fmt.Sprint("body=", i), "quiet"}
		if more != nil {
			words = append(words, more(i)...)
		}
		c.send("PUT", words...)
	}
	c.ok("PING")
}

func (c *client) subscribe(destination string, words ...string) {
	c.harness.t.Helper()
	c.ok("SUBSCRIBE", append(words, "destination="+destination, "ack=client")...)
}

func (c *client) ack(deliveries ...*protocol.Reply) {
	c.harness.t.Helper()
	for _, d := range deliveries {
		c.ok("ACK", "ack-id="+d.AckID)
	}
}

func (c *client) nack(d *protocol.Reply, words ...string) {
	c.harness.t.Helper()
	c.ok("NACK", append(words, "ack-id="+d.AckID)...)
}

// gets checks what has been pushed since it was last called.
func (c *client) gets(want ...string) []*protocol.Reply {
	c.harness.t.Helper()
	pushes := c.pushes
	c.pushes = nil
	var got []string
	for _, p := range pushes {
		got = append(got, p.Body)
	}
	equal(c.harness.t, "deliveries", got, want)
	return pushes
}

func (c *client) hangUp() {
	c.harness.step(func() { c.harness.broker.Close(c.conn) })
	c.harness.settle()
}

// browse lists a whole queue, page by page, on a connection of its own.
func (r *harness) browse(destination string, words ...string) (messages []protocol.Message) {
	r.t.Helper()
	c := r.connect()
	defer c.hangUp()
	for after := ""; ; {
		page := c.ok("BROWSE", append(words, "destination="+destination, "after="+after)...)
		if messages, after = append(messages, page.Messages...), page.Next; after == "" {
			return messages
		}
	}
}

// holds checks a queue's messages, in delivery order.
func (r *harness) holds(destination string, want ...string) {
	r.t.Helper()
	var got []string
	for _, m := range r.browse(destination) {
		got = append(got, m.Body)
	}
	equal(r.t, destination, got, want)
}

func (r *harness) stats(name string) protocol.DestinationStats {
	for _, d := range r.broker.Statistics().Destinations {
		if d.Name == name {
			return d
		}
	}
	return protocol.DestinationStats{}
}

func equal[T comparable](t testing.TB, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func is[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func numbers(n int) (bodies []string) {
	for i := range n {
		bodies = append(bodies, fmt.Sprint(i))
	}
	return bodies
}
