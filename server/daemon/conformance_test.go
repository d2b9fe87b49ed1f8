package daemon_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/daemon"
)

// fixture is a daemon that serves every adapter, in plain text and over TLS.
type fixture struct {
	config *config.Config
	trust  *tls.Config // the clients' settings
	daemon *daemon.Daemon
	stop   func() error
	log    log
}

func newFixture(t *testing.T, elements string) *fixture {
	dir := t.TempDir()
	certificateFile := filepath.Join(dir, "server.pem")
	f := &fixture{trust: writeCertificate(t, certificateFile)}
	var err error
	f.config, err = config.Parse("config.xml", fmt.Appendf(nil,
		`<config><tls cert="%s" key="%[1]s" listen="%[2]s" http="%[2]s" stomp="%[2]s" openwire="%[2]s"/>%s</config>`,
		certificateFile, "127.0.0.1:0", elements))
	check(t, err)
	f.config.Data, f.config.Rules = filepath.Join(dir, "data"), filepath.Join(dir, "rules")
	for _, address := range daemon.PlainAddresses(f.config) {
		*address = "127.0.0.1:0"
	}
	f.start(t)
	return f
}

// writeCertificate writes httptest's certificate and key, and returns the settings of a client that trusts them.
func writeCertificate(t *testing.T, file string) *tls.Config {
	source := httptest.NewTLSServer(nil)
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	check(t, err)
	check(t, os.WriteFile(file, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
	roots := x509.NewCertPool()
	roots.AddCert(source.Certificate())
	return &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}
}

func (f *fixture) start(t *testing.T) {
	logger := slog.New(slog.NewTextHandler(io.MultiWriter(t.Output(), &f.log), nil))
	d, err := daemon.Start(server.Options{Config: f.config, Logger: logger})
	check(t, err)
	stop := sync.OnceValue(d.Close)
	f.daemon, f.stop = d, stop
	t.Cleanup(func() { check(t, stop()) })
}

// An endpoint is one of the daemon's listeners.
type endpoint struct {
	name    string
	secure  bool
	dialect dialect
}

// allEndpoints follows the daemon's own table, so a new adapter cannot be left out.
func allEndpoints(t *testing.T) (all []endpoint) {
	for name := range daemon.PlainAddresses(config.Default()) {
		d, ok := dialects[name]
		if !ok {
			t.Fatalf("the adapter %s needs an entry in dialects", name)
		}
		all = append(all, endpoint{name, false, d}, endpoint{name + "s", true, d})
	}
	return all
}

// dialTCP connects without a TLS handshake, whatever the endpoint.
func (f *fixture) dialTCP(t *testing.T, e endpoint) *client {
	t.Helper()
	conn, err := net.Dial("tcp", f.daemon.Addr(e.name))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(testwait.Timeout)))
	return &client{t: t, dialect: e.dialect, conn: conn, in: bufio.NewReader(conn)}
}

func (f *fixture) dial(t *testing.T, e endpoint) *client {
	t.Helper()
	c := f.dialTCP(t, e)
	if e.secure {
		conn := tls.Client(c.conn, f.trust)
		check(t, conn.Handshake())
		c.conn, c.in = conn, bufio.NewReader(conn)
	}
	return c
}

// expectStored receives a queue's next message on a new connection.
func (f *fixture) expectStored(t *testing.T, e endpoint, queue, body string) {
	t.Helper()
	f.dial(t, e).open().write(e.dialect.receive(queue)).expectBody(body)
}

func onEveryEndpoint(t *testing.T, test func(*testing.T, *fixture, endpoint)) {
	t.Parallel()
	for _, e := range allEndpoints(t) {
		t.Run(e.name, func(t *testing.T) { test(t, newFixture(t, ""), e) })
	}
}

func TestAClientThatHalfClosesIsStillAnswered(t *testing.T) {
	onEveryEndpoint(t, func(t *testing.T, f *fixture, e endpoint) {
		c := f.dial(t, e).open()
		c.write(c.send("q", "last words")).closeWrite()
		c.reply()
		if rest := c.readToEnd(); rest != "" {
			t.Errorf("%q follows the confirmation", rest)
		}
		f.expectStored(t, e, "q", "last words")
	})
}

func TestAfterDISCONNECTTheClientClosesFirstOrElseTheServerDoes(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	for _, e := range []endpoint{plainSTOMP, {"stomps", true, plainSTOMP.dialect}} {
		c := f.dial(t, e).open()
		c.write("DISCONNECT\nreceipt:bye\n\n\x00").reply()
		f.dial(t, e).open().store("q", "meanwhile") // a server that closes at once has done so by now
		check(t, c.conn.SetReadDeadline(time.Now().Add(10*time.Millisecond)))
		if rest, err := io.ReadAll(c.in); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%s: the server closed first, after %q: %v", e.name, rest, err)
		}
		check(t, c.conn.SetReadDeadline(time.Now().Add(testwait.Timeout)))
		c.readToEnd()
	}
}

func TestAFrameThatIsCutShortStoresNothing(t *testing.T) {
	onEveryEndpoint(t, func(t *testing.T, f *fixture, e endpoint) {
		c := f.dial(t, e).open()
		frame := c.send("q", "cut short")
		c.write(frame[:len(frame)-3]).closeWrite()
		if _, err := c.readReply(c.in); err == nil {
			t.Error("the frame was confirmed")
		}
		c.readToEnd()
		f.dial(t, e).open().store("q", "whole")
		f.expectStored(t, e, "q", "whole")
	})
}

func TestASlowReaderLosesNothingAndDelaysNobody(t *testing.T) {
	large := strings.Repeat("0123456789ab", 1<<20) // more than the sockets' buffers hold
	onEveryEndpoint(t, func(t *testing.T, f *fixture, e endpoint) {
		slow := f.dial(t, e).open().store("large", large)
		_, err := slow.write(slow.receive("large")).in.Peek(1)
		check(t, err)

		f.dial(t, e).open().store("q", "meanwhile")
		f.expectStored(t, e, "q", "meanwhile")

		slow.expectBody(large)
		slow.store("q", "afterwards")
	})
}

func TestADribbledFrameArrivesWholeAndDelaysNobody(t *testing.T) {
	onEveryEndpoint(t, func(t *testing.T, f *fixture, e endpoint) {
		slow, other := f.dial(t, e).open(), f.dial(t, e).open()
		frame := slow.send("q", "péars")
		for i := range len(frame) {
			slow.write(frame[i : i+1])
			other.store("other", "meanwhile") // which also gives the server time to read the byte alone
		}
		slow.reply()
		f.expectStored(t, e, "q", "péars")
	})
}

// The deadlines follow the real clock, so all the connections wait at the same time.
func TestAClientThatNeverLogsInIsDisconnected(t *testing.T) {
	t.Parallel()
	hash, err := auth.Hash("secret")
	check(t, err)
	f := newFixture(t, `<user name="ann" hash="`+hash+`"><allow send=">"/></user>`)
	clients := map[string]*client{}
	for _, e := range allEndpoints(t) {
		clients[e.name+" silent"] = f.dial(t, e)
		clients[e.name+" inside a frame"] = f.dial(t, e).write((e.dialect.opening + e.dialect.send("q", ""))[:5])
		if e.secure {
			clients[e.name+" without a handshake"] = f.dialTCP(t, e)
		}
	}
	for name, c := range clients {
		t.Run(name, func(t *testing.T) {
			c.t = t
			c.readToEnd()
		})
	}
}

// WOMP's clients take an error without a request-id as the refusal of their oldest request,
// whereas they resend that request after a lost connection.
func TestAClientThatStallsInsideALargeFrameIsToldWhyOnlyInSTOMP(t *testing.T) {
	t.Parallel()
	const clients = 3 // each frame is larger than the budget, so some clients must wait
	body := strings.Repeat("x", 1<<20)
	for name, wantError := range map[string]bool{"womp": false, "stomp": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, e := newFixture(t, `<limits max-transit-bytes="1MiB"/>`), endpoint{name: name, dialect: dialects[name]}
			frame := []byte(e.dialect.send("q", body))
			lastBytes := make(chan string, clients)
			for range clients {
				c := f.dial(t, e).open()
				go func() { _, _ = c.conn.Write(frame[:len(frame)-3]) }() // the end of the test aborts a write that still waits
				go func() {
					rest, err := io.ReadAll(c.in)
					if err != nil {
						rest = []byte(err.Error())
					}
					lastBytes <- string(rest)
				}()
			}
			got := <-lastBytes
			if wantError && !strings.Contains(got, "a large frame came too slowly") || !wantError && got != "" {
				t.Errorf("the first connection to be closed ended with %q", got)
			}
		})
	}
}

func TestShutdownClosesEveryConnectionAndKeepsWhatWasConfirmed(t *testing.T) {
	onEveryEndpoint(t, func(t *testing.T, f *fixture, e endpoint) {
		idle := f.dial(t, e).open().store("q", "confirmed")
		waiting := f.dial(t, e).open().store("other", "first")
		waiting.write(waiting.receive("empty"))
		dribbling := f.dial(t, e).open().store("other", "second")
		dribbling.write(dribbling.send("q", "unfinished")[:5])
		f.dial(t, e).open().store("other", "third") // by now the server has read what the others wrote

		check(t, f.stop())
		for _, c := range []*client{idle, waiting, dribbling} {
			c.readToEnd()
		}
		f.start(t)
		f.expectStored(t, e, "q", "confirmed")
	})
}
