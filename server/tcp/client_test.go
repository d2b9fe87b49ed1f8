package tcp_test

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/tcp"
)

// fixture is a server behind one listener.
type fixture struct {
	t       *testing.T
	address string
	tls     *tls.Config // the client's; nil for plain TCP
	stop    func()
}

type setup struct {
	config string
	secure bool
	logger func(slog.Handler) slog.Handler
}

func start(t *testing.T, s setup) *fixture {
	t.Helper()
	cfg, err := config.Parse("config.xml", []byte("<config>"+s.config+"</config>"))
	check(t, err)
	cfg.Data, cfg.Rules = t.TempDir(), t.TempDir()
	var handler slog.Handler = slog.NewTextHandler(t.Output(), nil)
	if s.logger != nil {
		handler = s.logger(handler)
	}
	srv, err := server.New(server.Options{Config: cfg, Logger: slog.New(handler)})
	check(t, err)
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	f := &fixture{t: t, address: l.Addr().String()}
	if s.secure {
		l, f.tls = secure(t, l)
	}
	served := make(chan error, 1)
	go func() { served <- tcp.Serve(srv, l) }()
	f.stop = sync.OnceFunc(func() {
		check(t, l.Close())
		check(t, srv.Close())
		select {
		case err := <-served:
			check(t, err)
		case <-time.After(testwait.Timeout):
			t.Error("Serve did not return")
		}
	})
	t.Cleanup(f.stop)
	return f
}

// overPlainAndTLS runs a test on the event loops, and over TLS.
func overPlainAndTLS(t *testing.T, config string, test func(*testing.T, *fixture)) {
	t.Parallel()
	for _, name := range []string{"plain", "TLS"} {
		t.Run(name, func(t *testing.T) { test(t, start(t, setup{config: config, secure: name == "TLS"})) })
	}
}

func secure(t *testing.T, l net.Listener) (net.Listener, *tls.Config) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(t, err)
	certificate, err := x509.ParseCertificate(der)
	check(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(certificate)
	return tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}),
		&tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type client struct {
	t *testing.T
	net.Conn
	in *bufio.Reader
}

func (f *fixture) dial() *client {
	f.t.Helper()
	nc, err := net.Dial("tcp", f.address)
	check(f.t, err)
	f.t.Cleanup(func() { nc.Close() })
	check(f.t, nc.SetDeadline(time.Now().Add(testwait.Timeout)))
	c := &client{t: f.t, Conn: nc}
	if f.tls != nil {
		c.Conn = tls.Client(nc, f.tls)
	}
	c.in = bufio.NewReaderSize(c.Conn, 64)
	return c
}

func counted(xml string) string { return fmt.Sprintf("%d\n%s", len(xml), xml) }

func put(headers, body string) string {
	return counted("<message><headers><destination>q</destination>" + headers + "</headers><body>" + body + "</body></message>")
}

var (
	ping = counted("<ping/>")
	get  = counted("<get><destination>q</destination></get>")
)

func (c *client) send(s string) *client {
	c.t.Helper()
	_, err := io.WriteString(c, s)
	check(c.t, err)
	return c
}

// sendInBackground writes on another goroutine, for what the server may not read at once, or ever.
func (c *client) sendInBackground(s string) { go func() { _, _ = io.WriteString(c, s) }() }

func (c *client) halfClose() *client {
	c.t.Helper()
	check(c.t, c.Conn.(interface{ CloseWrite() error }).CloseWrite())
	return c
}

func (c *client) reply() (r protocol.Reply) {
	c.t.Helper()
	line, err := c.in.ReadString('\n')
	check(c.t, err)
	n, err := strconv.Atoi(strings.TrimSpace(line))
	check(c.t, err)
	xml := make([]byte, n)
	_, err = io.ReadFull(c.in, xml)
	check(c.t, err)
	check(c.t, protocol.ParseReply(string(xml), &r))
	return r
}

// expect reads a reply for each status or error code, and returns the last.
func (c *client) expect(outcomes ...string) (r protocol.Reply) {
	c.t.Helper()
	for _, want := range outcomes {
		r = c.reply()
		if r.Err != nil && string(r.Err.Code) != want || r.Err == nil && r.Status.String() != want {
			c.t.Fatalf("got %s %s %v, want %s", r.Command, r.Status, r.Err, want)
		}
	}
	return r
}

// rest reads until the server closes. A reset fails the test.
func (c *client) rest() string {
	c.t.Helper()
	rest, err := io.ReadAll(c.in)
	check(c.t, err)
	return string(rest)
}

func (c *client) expectEnd() {
	c.t.Helper()
	if rest := c.rest(); rest != "" {
		c.t.Fatalf("more follows: %.200q", rest)
	}
}

func (c *client) connections() []protocol.ConnectionStats {
	c.t.Helper()
	return c.send(counted("<stats><connections/></stats>")).expect("OK").Stats.Connections
}
