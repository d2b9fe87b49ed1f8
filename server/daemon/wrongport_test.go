package daemon_test

import (
	"crypto/tls"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
)

// greetings holds what a client of each protocol sends first.
var greetings = map[string]string{
	"WOMP":         wompFrame("<connect/>"),
	"STOMP":        dialects["stomp"].opening,
	"HTTP":         httpPost("/queues/q", "x"),
	"AMQP":         "AMQP\x00\x00\x09\x01",
	"MQTT":         "\x10\x0e\x00\x04MQTT\x04\x02\x00\x3c\x00\x02id",
	"OpenWire":     openWireDialect.opening,
	"Artemis Core": "ARTEMIS",
}

func (e endpoint) protocol() string {
	return map[string]string{"womp": "WOMP", "stomp": "STOMP", "http": "HTTP", "openwire": "OpenWire"}[strings.TrimSuffix(e.name, "s")]
}

// expectClosed allows a reset, because the server need not read all of a foreign client's bytes.
func (c *client) expectClosed() {
	c.t.Helper()
	if _, err := io.ReadAll(c.in); errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatal("the server keeps the connection open")
	}
}

func (f *fixture) adviceFor(protocol string, secure bool) string {
	switch name := strings.ToLower(protocol); {
	case f.daemon.Addr(name) == "":
		return "no port speaks " + protocol + "; use a client for WOMP on " + f.daemon.Addr("womp")
	case secure:
		return protocol + " over TLS is on " + f.daemon.Addr(name+"s")
	default:
		return protocol + " is on " + f.daemon.Addr(name)
	}
}

func TestAClientOfAnotherProtocolIsClosedAndLoggedOnceWithTheRightPort(t *testing.T) {
	onEveryEndpoint(t, func(t *testing.T, f *fixture, e endpoint) {
		for protocol, greeting := range greetings {
			if protocol == e.protocol() {
				f.dial(t, e).write(greeting).reply()
				continue
			}
			f.dial(t, e).write(greeting).expectClosed()
			f.dial(t, e).write(greeting).expectClosed()
			f.log.expectOne(t, f.adviceFor(protocol, e.secure), "wrong port", protocol)
		}
		if lines := f.log.linesWith("wrong port"); len(lines) != len(greetings)-1 {
			t.Errorf("the log has %q", lines)
		}
	})
}

func TestTLSOnAPlainPortAndPlainTextOnATLSPortAreLoggedWithTheRightPort(t *testing.T) {
	onEveryEndpoint(t, func(t *testing.T, f *fixture, e endpoint) {
		if !e.secure {
			if err := tls.Client(f.dialTCP(t, e).conn, f.trust).Handshake(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatalf("the handshake ended with %v", err)
			}
			f.log.expectOne(t, "looks-like=TLS", f.adviceFor(e.protocol(), true))
			return
		}
		var clients []*client
		for _, greeting := range greetings {
			clients = append(clients, f.dialTCP(t, e).write(greeting))
		}
		for _, c := range clients {
			c.expectClosed()
		}
		for protocol := range greetings {
			f.log.expectOne(t, `looks-like="`+protocol+` without TLS"`, f.adviceFor(protocol, false))
		}
	})
}

func TestTheLogNamesTheSettingOfAPortThatIsOff(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	check(t, f.stop())
	f.config.STOMP = "off"
	f.start(t)
	f.dial(t, plainWOMP).write(greetings["STOMP"]).expectClosed()
	f.log.expectOne(t, "STOMP is turned off; --stomp gives it a port")
}

// The timeout follows the real clock, so all the connections wait at the same time.
func TestAClientThatWaitsForTheServerToSpeakIsLoggedAndMayStillSpeak(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	clients := map[string]*client{}
	for _, e := range allEndpoints(t) {
		if e.protocol() != "OpenWire" { // where the server does speak first
			clients[e.name] = f.dial(t, e)
		}
	}
	for name, c := range clients {
		f.log.expectOne(t, "sent nothing", "address="+f.daemon.Addr(name)+" ", "remote="+c.conn.LocalAddr().String())
		c.open().store("q", "at last")
	}
}
