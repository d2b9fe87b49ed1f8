package daemon_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

// A dialect is as much of a protocol as the conformance tests need.
type dialect struct {
	// opening is what a client sends first, if anything. It gets one reply.
	opening string
	// send stores a message, and gets one reply.
	send func(queue, body string) string
	// receive waits for a message, which is its one reply.
	receive func(queue string) string
	// readReply returns the body of the next reply. A refusal is an error.
	readReply func(*bufio.Reader) (string, error)
	// pipelines is true if a client may send many requests before it reads a reply.
	pipelines bool
}

// dialects has an entry for each adapter, by the name of the plain endpoint.
var dialects = map[string]dialect{
	"womp": {
		send: func(queue, body string) string {
			return wompFrame("<message><headers><destination>" + queue + "</destination></headers><body>" + body + "</body></message>")
		},
		receive: func(queue string) string {
			return wompFrame("<get><destination>" + queue + "</destination><wait>1m</wait></get>")
		},
		readReply: readWOMP,
		pipelines: true,
	},
	"stomp": {
		opening: "CONNECT\naccept-version:1.2\n\n\x00",
		send: func(queue, body string) string {
			return "SEND\nreceipt:r\ndestination:" + queue + "\n\n" + body + "\x00"
		},
		receive:   func(queue string) string { return "SUBSCRIBE\nid:" + queue + "\ndestination:" + queue + "\n\n\x00" },
		readReply: readSTOMP,
		pipelines: true,
	},
	"openwire": openWireDialect,
	"http": {
		send:      func(queue, body string) string { return httpPost("/queues/"+queue, body) },
		receive:   func(queue string) string { return httpPost("/queues/"+queue+"/poller?wait=1m", "") },
		readReply: readHTTP,
	},
}

var (
	plainWOMP  = endpoint{name: "womp", dialect: dialects["womp"]}
	plainSTOMP = endpoint{name: "stomp", dialect: dialects["stomp"]}
)

func wompFrame(xml string) string { return fmt.Sprintf("%d\n%s", len(xml), xml) }

func readWOMP(in *bufio.Reader) (string, error) {
	line, err := in.ReadString('\n')
	if err != nil {
		return "", err
	}
	length, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil {
		return "", err
	}
	xml := make([]byte, length)
	if _, err := io.ReadFull(in, xml); err != nil {
		return "", err
	}
	var r protocol.Reply
	if err := protocol.ParseReply(string(xml), &r); err != nil {
		return "", err
	}
	if r.Status != protocol.StatusOK && r.Command != protocol.Deliver {
		return "", fmt.Errorf("the reply is %.500s", xml)
	}
	return r.Body, nil
}

func readSTOMP(in *bufio.Reader) (string, error) {
	frame, err := in.ReadString(0)
	if err != nil {
		return "", err
	}
	head, body, _ := strings.Cut(strings.TrimSuffix(frame, "\x00"), "\n\n")
	if strings.HasPrefix(strings.TrimSpace(head), "ERROR") {
		return "", fmt.Errorf("the reply is %q", frame)
	}
	return body, nil
}

func httpPost(path, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body)
}

func readHTTP(in *bufio.Reader) (string, error) {
	response, err := http.ReadResponse(in, nil)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= 300 {
		err = fmt.Errorf("the response is %s: %s", response.Status, body)
	}
	return string(body), err
}

// client speaks a dialect on one connection.
type client struct {
	t *testing.T
	dialect
	conn net.Conn
	in   *bufio.Reader
}

func (c *client) write(s string) *client {
	c.t.Helper()
	_, err := io.WriteString(c.conn, s)
	check(c.t, err)
	return c
}

func (c *client) reply() string {
	c.t.Helper()
	body, err := c.readReply(c.in)
	check(c.t, err)
	return body
}

// open sends the dialect's opening.
func (c *client) open() *client {
	c.t.Helper()
	if c.opening != "" {
		c.write(c.opening).reply()
	}
	return c
}

// store sends a message, and waits for its confirmation.
func (c *client) store(queue, body string) *client {
	c.t.Helper()
	c.write(c.send(queue, body)).reply()
	return c
}

func (c *client) expectBody(want string) {
	c.t.Helper()
	if got := c.reply(); got != want {
		c.t.Fatalf("got %d bytes, %.40q; want %d bytes, %.40q", len(got), got, len(want), want)
	}
}

func (c *client) closeWrite() {
	c.t.Helper()
	if secure, ok := c.conn.(*tls.Conn); ok {
		check(c.t, secure.CloseWrite())
	} else {
		check(c.t, c.conn.(*net.TCPConn).CloseWrite())
	}
}

// readToEnd reads until the server closes the connection. A reset or a timeout fails the test.
func (c *client) readToEnd() string {
	c.t.Helper()
	rest, err := io.ReadAll(c.in)
	check(c.t, err)
	return string(rest)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
