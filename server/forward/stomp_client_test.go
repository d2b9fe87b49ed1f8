package forward_test

import (
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// requireInstalled skips a test whose broker is missing, unless every test must run.
func requireInstalled(t *testing.T, what string, err error) {
	if err != nil && os.Getenv("WOMP_TEST_ALL") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(what + " is not installed")
	}
}

// linkIsClear waits until the broker's only link is up without an error.
func (b *broker) linkIsClear() (found protocol.LinkStats) {
	b.t.Helper()
	testwait.UntilState(b.t, "the link to be up without an error", func() (bool, any) {
		links, err := b.Links(b.t.Context())
		if len(links) != 1 {
			return false, []any{links, err}
		}
		found = links[0]
		return found.State == "up" && found.Error == "", found
	})
	return found
}

// A stompClient is a program that uses the other broker. Its headers are written "name:value".
type stompClient struct {
	t       *testing.T
	socket  net.Conn
	decoder stompwire.Decoder
	early   []stompwire.Frame // messages that came before an awaited receipt
}

func dialSTOMP(t *testing.T, address string, headers ...string) *stompClient {
	socket, err := net.Dial("tcp", address)
	check(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	c := &stompClient{t: t, socket: socket, decoder: stompwire.Decoder{MaxFrameBytes: 8 << 20, MaxHeaders: 1000}}
	c.write("CONNECT", "", append(headers, "accept-version:1.2")...)
	c.read("CONNECTED")
	c.decoder.Version = stompwire.V12
	return c
}

func (c *stompClient) write(command, body string, headers ...string) {
	e := stompwire.Encoder{Version: c.decoder.Version}
	e.Begin(command)
	for _, h := range headers {
		name, value, _ := strings.Cut(h, ":")
		e.Header(name, value)
	}
	e.End(body)
	_, err := c.socket.Write(e.Bytes)
	check(c.t, err)
}

func (c *stompClient) read(command string) stompwire.Frame {
	c.t.Helper()
	if command == "MESSAGE" && len(c.early) > 0 {
		f := c.early[0]
		c.early = c.early[1:]
		return f
	}
	check(c.t, c.socket.SetDeadline(time.Now().Add(testwait.Timeout)))
	for {
		var f stompwire.Frame
		switch whole, refusal := c.decoder.Next(&f); {
		case whole && f.Command == command:
			return f
		case whole && f.Command == "MESSAGE":
			c.early = append(c.early, f)
		case whole || refusal != nil:
			c.t.Fatalf("got %v, %v; want %s", f, refusal, command)
		default:
			_, err := c.decoder.Fill(c.socket)
			check(c.t, err)
		}
	}
}

func (c *stompClient) send(destination, body string, headers ...string) {
	c.write("SEND", body, append(headers, "destination:"+destination, "persistent:true", "receipt:1")...)
	c.read("RECEIPT")
}

func (c *stompClient) subscribe(destination string, headers ...string) *stompClient {
	c.write("SUBSCRIBE", "", append(headers, "id:0", "destination:"+destination, "receipt:1")...)
	c.read("RECEIPT")
	return c
}
