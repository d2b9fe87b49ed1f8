package tcp_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/server/auth"
)

func TestHalfCloseAnswersEverythingSent(t *testing.T) {
	overPlainAndTLS(t, "", func(_ *testing.T, f *fixture) {
		c := f.dial().send(put("", "a") + get + counted("<get><destination>q</destination><wait>1h</wait></get>") + ping + "99\n<ping")
		c.halfClose().expect("OK", "OK", "EMPTY", "OK", "bad-frame")
		c.expectEnd()
	})
}

func TestRepliesKeepTheFirstFramesStyle(t *testing.T) {
	const ok = "<message><headers><status>OK</status><command>PING</command></headers></message>\n"
	overPlainAndTLS(t, "", func(t *testing.T, f *fixture) {
		for first, length := range map[string]string{"<ping/>": "", "7\r<ping/>": "81\r", "7\r\n<ping/>": "81\r\n"} {
			if got := f.dial().send(first + ping).halfClose().rest(); got != length+ok+length+ok {
				t.Errorf("after %q: %q", first, got)
			}
		}
	})
}

func TestHelpComesInItsTurnAndQuitCloses(t *testing.T) {
	overPlainAndTLS(t, "", func(t *testing.T, f *fixture) {
		c := f.dial().send(put("", "a") + "help\n" + get + "quit\n" + put("", "too late"))
		c.expect("OK")
		before, after, _ := strings.Cut(c.rest(), "closes the connection.\n")
		if !strings.HasPrefix(before, "This is WOMP") || strings.Count(after, "<status>") != 1 || !strings.Contains(after, "<body>a</body>") {
			t.Fatalf("%s then %s", before, after)
		}
		f.dial().send(get).expect("EMPTY")
	})
}

func TestTheExamplesInHelpWork(t *testing.T) {
	t.Parallel()
	f := start(t, setup{})
	examples := 0
	for line := range strings.Lines(f.dial().send("help").halfClose().rest()) {
		if strings.HasPrefix(line, "  <") {
			f.dial().send(counted(line)).expect("OK")
			examples++
		}
	}
	if examples < 3 {
		t.Fatalf("help has %d examples", examples)
	}
}

func TestOtherProtocolsAreToldSoAndNothingIsRun(t *testing.T) {
	t.Parallel()
	f := start(t, setup{})
	c := f.dial().send("POST / HTTP/1.1\r\nHost: localhost\r\n\r\n" + put("", "a"))
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	check(t, err)
	if body, err := io.ReadAll(response.Body); response.StatusCode != 400 || !strings.Contains(string(body), "not HTTP") || err != nil {
		t.Errorf("%s: %s, %v", response.Status, body, err)
	}
	if got := f.dial().send("STOMP\n\n\x00" + put("", "a")).rest(); !strings.HasPrefix(got, "ERROR\nmessage:this port speaks WOMP, not STOMP") {
		t.Errorf("%q", got)
	}
	if err := tls.Client(f.dial().Conn, &tls.Config{ServerName: "localhost"}).Handshake(); err == nil {
		t.Error("a TLS handshake succeeded")
	}
	f.dial().send(get).expect("EMPTY")
}

func TestPlainTextOnTheTLSPortIsToldSo(t *testing.T) {
	t.Parallel()
	f := start(t, setup{secure: true})
	plain := *f
	plain.tls = nil
	plain.dial() // never shakes hands, and must not hold up the stop
	if r := plain.dial().send(put("", "a")).expect("bad-frame"); !strings.Contains(r.Err.Text, "TLS") {
		t.Error(r.Err)
	}
	f.dial().send(get).expect("EMPTY")
}

func TestTheLastErrorReachesAClientThatIsStillSending(t *testing.T) {
	overPlainAndTLS(t, `<limits max-frame="1MiB"/>`, func(_ *testing.T, f *fixture) {
		c := f.dial()
		c.sendInBackground(put("", "a") + put("", strings.Repeat("x", 2<<20)))
		c.expect("OK", "too-large")
		c.expectEnd()
	})
}

func TestAClientThatReadsLateIsPausedAndLosesNothing(t *testing.T) {
	overPlainAndTLS(t, "", func(t *testing.T, f *fixture) {
		const requests = 500
		padding := strings.Repeat("r", 32<<10)
		c, other := f.dial(), f.dial()
		var stream strings.Builder
		for i := range requests {
			stream.WriteString(put("<delivery-mode>NONPERSISTENT</delivery-mode><request-id>"+padding+strconv.Itoa(i)+"</request-id>", ""))
		}
		c.sendInBackground(stream.String())
		// The replies are more than the sockets hold, so the server comes to a halt.
		stored, still := int64(0), 0
		testwait.Until(t, "the server to stop reading", func() bool {
			stats := other.send(counted("<stats/>")).expect("OK").Stats.Destinations
			still++
			if len(stats) > 0 && stats[0].Ready != stored {
				stored, still = stats[0].Ready, 0
			}
			return stored > 0 && still > 50
		})
		if stored == requests {
			t.Fatal("the server read everything, though nobody read its replies")
		}
		for i := range requests {
			if r := c.expect("OK"); r.RequestID != padding+strconv.Itoa(i) {
				t.Fatalf("reply %d is to request %s", i, r.RequestID[len(padding):])
			}
		}
	})
}

func TestKickAbortsAWriteThatWaits(t *testing.T) {
	overPlainAndTLS(t, "", func(t *testing.T, f *fixture) {
		notReading, admin := f.dial(), f.dial()
		id := notReading.send(counted("<connect/>")).expect("OK").Connection
		admin.send(put("<delivery-mode>NONPERSISTENT</delivery-mode>", strings.Repeat("x", 12<<20))).expect("OK")
		_, err := notReading.send(get).in.Peek(1)
		check(t, err)
		admin.send(counted("<kick><connection>" + id + "</connection></kick>")).expect("OK")
		r := admin.send(counted("<get><destination>q</destination><wait>1m</wait></get>")).expect("OK")
		if len(r.Body) != 12<<20 {
			t.Fatalf("%d bytes came back", len(r.Body))
		}
	})
}

func TestAResetReturnsWhatTheConnectionHeld(t *testing.T) {
	t.Parallel()
	f := start(t, setup{})
	lost := f.dial()
	lost.send(put("", "a")+counted("<get><destination>q</destination><ack>client</ack></get>")).expect("OK", "OK")
	check(t, lost.Conn.(*net.TCPConn).SetLinger(0))
	check(t, lost.Close())
	if r := f.dial().send(counted("<get><destination>q</destination><wait>1m</wait></get>")).expect("OK"); r.DeliveryCount != 2 {
		t.Fatalf("%+v", r)
	}
}

func TestALargeFrameNeedsALoginButMayFollowItAtOnce(t *testing.T) {
	hash, err := auth.Hash("secret")
	check(t, err)
	overPlainAndTLS(t, `<user name="ann" hash="`+hash+`"><allow send=">"/></user>`, func(t *testing.T, f *fixture) {
		large := put("", strings.Repeat("x", 1<<20))
		for login, want := range map[string][]string{
			"": {"unauthenticated"},
			counted("<connect><login>ann</login><passcode>wrong</passcode></connect>"):          {"unauthenticated", "unauthenticated"},
			counted("<connect><login>ann</login><passcode>secret</passcode></connect>"):         {"OK", "OK"},
			counted("<connect><login>ann</login><passcode>secret</passcode><quiet/></connect>"): {"OK"},
		} {
			c := f.dial()
			c.sendInBackground(login + large)
			if r := c.expect(want...); r.Err != nil {
				if c.expectEnd(); !strings.Contains(r.Err.Text, "16384 bytes") {
					t.Error(r.Err)
				}
			}
		}
	})
}

func TestLargeFramesBeyondTheBoundAllFinish(t *testing.T) {
	t.Parallel()
	f := start(t, setup{})
	frame := counted("<ping/>" + strings.Repeat(" ", 10<<20))
	var clients []*client
	for range 6 {
		clients = append(clients, f.dial())
	}
	for _, c := range clients {
		c.sendInBackground(frame)
	}
	for _, c := range clients {
		c.expect("OK")
	}
}

func TestAConnectionBeyondTheLimitIsToldSo(t *testing.T) {
	overPlainAndTLS(t, `<limits max-connections="1"/>`, func(t *testing.T, f *fixture) {
		f.dial().send(ping).expect("OK")
		c := f.dial().send(ping)
		if r := c.expect("too-large"); !strings.Contains(r.Err.Text, "max-connections") {
			t.Error(r.Err)
		}
		c.expectEnd()
	})
}

func TestAStopAnswersAndClosesEveryConnection(t *testing.T) {
	overPlainAndTLS(t, "", func(t *testing.T, f *fixture) {
		idle, waiting := f.dial(), f.dial()
		idle.send(ping).expect("OK")
		waiting.send(counted("<get><destination>q</destination><wait>1h</wait><request-id>r</request-id></get>") + ping).expect("OK")
		f.stop()
		if rest := waiting.rest(); !strings.Contains(rest, "<request-id>r</request-id>") {
			t.Errorf("the waiting GET got %q", rest)
		}
		idle.rest()
	})
}

// panickingHandler is a log that panics on a PUT, and so inside the reading of its connection.
type panickingHandler struct{ slog.Handler }

func (p panickingHandler) Handle(ctx context.Context, r slog.Record) error {
	r.Attrs(func(a slog.Attr) bool {
		if a.Value.String() == "PUT" {
			panic("a fault")
		}
		return true
	})
	return p.Handler.Handle(ctx, r)
}

func TestAPanicEndsOnlyItsConnection(t *testing.T) {
	t.Parallel()
	for _, secure := range []bool{false, true} {
		f := start(t, setup{config: "<logging>on</logging>", secure: secure, logger: func(h slog.Handler) slog.Handler { return panickingHandler{h} }})
		bystander := f.dial()
		bystander.send(ping).expect("OK")
		f.dial().send(put("", "a")).expectEnd()
		bystander.send(get).expect("EMPTY")
		if n := len(bystander.connections()); n != 1 {
			t.Errorf("%d connections are left", n)
		}
	}
}

// Not parallel: it counts the process's goroutines.
func TestIdleConnectionsHoldNoGoroutine(t *testing.T) {
	f := start(t, setup{})
	first := f.dial()
	first.send(ping).expect("OK")
	before := runtime.NumGoroutine()
	var clients []*client
	for range 100 {
		clients = append(clients, f.dial().send(ping))
	}
	for _, c := range clients {
		c.expect("OK")
	}
	testwait.Until(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() < before+10 })
	for _, c := range clients {
		check(t, c.Close())
	}
	testwait.Until(t, "the sessions to end", func() bool { return len(first.connections()) == 1 })
}
