package stomp_test

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/server/internal/stompwire"
	"github.com/wompmq/womp/server/servertest"
)

type frame = stompwire.Frame

// peer is a STOMP client. Headers are written "name:value".
type peer struct {
	t        testing.TB
	socket   net.Conn
	decoder  stompwire.Decoder
	receipts int
	messages []*frame // those that came while a receipt was awaited
}

type broker struct {
	*servertest.Server
	t testing.TB
}

func start(t testing.TB, config string) broker {
	return broker{servertest.Start(t, servertest.Options{Config: "<config>" + config + "</config>"}), t}
}

func (b broker) dial() *peer {
	b.t.Helper()
	socket, err := net.Dial("tcp", b.STOMPAddr())
	if err != nil {
		b.t.Fatal(err)
	}
	return newPeer(b.t, socket)
}

func newPeer(t testing.TB, socket net.Conn) *peer {
	t.Cleanup(func() { socket.Close() })
	return &peer{t: t, socket: socket, decoder: stompwire.Decoder{MaxFrameBytes: 1 << 30, MaxHeaders: 2000}}
}

// connect speaks 1.2, unless a header says otherwise.
func (b broker) connect(headers ...string) *peer {
	b.t.Helper()
	p := b.dial()
	p.hello(headers...)
	return p
}

// remaining takes what is ready on a queue, up to a marker that it sends.
func (b broker) remaining(queue string) []string {
	b.t.Helper()
	p := b.connect().subscribe(queue).send(queue, "marker")
	defer p.call("DISCONNECT", "")
	var bodies []string
	for m := p.message(); m.Body != "marker"; m = p.message() {
		bodies = append(bodies, m.Body)
	}
	return bodies
}

func (b broker) wantRemaining(queue string, want ...string) {
	b.t.Helper()
	if got := b.remaining(queue); !slices.Equal(got, want) {
		b.t.Errorf("%s holds %q, want %q", queue, got, want)
	}
}

func (p *peer) hello(headers ...string) *frame {
	p.t.Helper()
	p.write("CONNECT", "", append(headers, "accept-version:1.2")...)
	connected := p.expect("CONNECTED")
	p.decoder.Version, _ = stompwire.Negotiate(connected.Get("version"))
	return connected
}

func (p *peer) encode(command, body string, headers ...string) string {
	e := stompwire.Encoder{Version: p.decoder.Version}
	e.Begin(command)
	for _, h := range headers {
		name, value, _ := strings.Cut(h, ":")
		e.Header(name, value)
	}
	e.EndBytes(body)
	return string(e.Bytes)
}

func (p *peer) raw(bytes string) {
	p.t.Helper()
	_ = p.socket.SetWriteDeadline(time.Now().Add(testwait.Timeout))
	if _, err := io.WriteString(p.socket, bytes); err != nil {
		p.t.Fatal(err)
	}
}

func (p *peer) write(command, body string, headers ...string) {
	p.t.Helper()
	p.raw(p.encode(command, body, headers...))
}

// read returns nil once the server has closed the connection.
func (p *peer) read() *frame {
	p.t.Helper()
	_ = p.socket.SetReadDeadline(time.Now().Add(testwait.Timeout))
	for {
		var f frame
		if whole, err := p.decoder.Next(&f); err != nil {
			p.t.Fatal(err)
		} else if whole {
			return &f
		}
		if n, err := p.decoder.Fill(p.socket); errors.Is(err, os.ErrDeadlineExceeded) {
			p.t.Fatal(err)
		} else if n == 0 && err != nil {
			return nil
		}
	}
}

func (p *peer) expect(command string) *frame {
	p.t.Helper()
	f := p.read()
	if f == nil || f.Command != command {
		p.t.Fatalf("got %.300v, want %s", f, command)
	}
	return f
}

// attempt sends a frame with a receipt, and returns its RECEIPT or ERROR.
func (p *peer) attempt(command, body string, headers ...string) *frame {
	p.t.Helper()
	p.receipts++
	receipt := strconv.Itoa(p.receipts)
	p.write(command, body, append(headers, "receipt:"+receipt)...)
	f := p.read()
	for ; f != nil && f.Command == "MESSAGE"; f = p.read() {
		p.messages = append(p.messages, f)
	}
	if f == nil || f.Get("receipt-id") != receipt {
		p.t.Fatalf("%s is answered with %v", command, f)
	}
	return f
}

func (p *peer) call(command, body string, headers ...string) *peer {
	p.t.Helper()
	if f := p.attempt(command, body, headers...); f.Command != "RECEIPT" {
		p.t.Fatalf("%s is answered with %v", command, f)
	}
	return p
}

func (p *peer) send(destination string, bodies ...string) *peer {
	p.t.Helper()
	for _, body := range bodies {
		p.call("SEND", body, "destination:"+destination)
	}
	return p
}

func (p *peer) subscribe(destination string, headers ...string) *peer {
	p.t.Helper()
	return p.call("SUBSCRIBE", "", append(headers, "destination:"+destination, "id:0")...)
}

// settle names a message as the connection's version does.
func (p *peer) settle(command string, m *frame, headers ...string) *peer {
	p.t.Helper()
	if p.decoder.Version == stompwire.V12 {
		return p.call(command, "", append(headers, "id:"+m.Get("ack"))...)
	}
	return p.call(command, "", append(headers, "message-id:"+m.Get("message-id"), "subscription:"+m.Get("subscription"))...)
}

func (p *peer) message() *frame {
	p.t.Helper()
	if len(p.messages) == 0 {
		return p.expect("MESSAGE")
	}
	m := p.messages[0]
	p.messages = p.messages[1:]
	return m
}

// receive expects messages with these bodies.
func (p *peer) receive(bodies ...string) (messages []*frame) {
	p.t.Helper()
	for _, body := range bodies {
		m := p.message()
		messages = append(messages, m)
		if m.Body != body {
			p.t.Fatalf("got %.300v, want the body %.100q", m, body)
		}
	}
	return messages
}

// wantEnd checks that f is an ERROR with that code, and the connection's last frame.
func (p *peer) wantEnd(f *frame, code string) {
	p.t.Helper()
	if f == nil || f.Command != "ERROR" || f.Get("code") != code || f.Get("message") == "" || strings.Contains(f.Get("message"), "\n") {
		p.t.Errorf("got %v, want the error %s", f, code)
	}
	if f := p.read(); f != nil {
		p.t.Errorf("%v follows the error", f)
	}
}

func wantHeaders(t *testing.T, f *frame, headers ...string) {
	t.Helper()
	for _, h := range headers {
		if name, want, _ := strings.Cut(h, ":"); f.Get(name) != want {
			t.Errorf("%s is %q, want %q", name, f.Get(name), want)
		}
	}
}

func eachVersion(t *testing.T, test func(t *testing.T, b broker, version string)) {
	for _, version := range []string{"1.0", "1.1", "1.2"} {
		t.Run(version, func(t *testing.T) { test(t, start(t, ""), "accept-version:"+version) })
	}
}
