package forward_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/daemon"
)

const (
	password = "pears & äpples"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// users returns the administrator whom a broker's client logs in as, and the user "link".
func users(t testing.TB, linkMay string) string {
	hash, err := auth.Hash(password)
	check(t, err)
	return fmt.Sprintf(`<user name="root" hash=%q><allow send=">" receive=">" admin=">"/></user><user name="link" hash=%[1]q><allow %s/></user>`, hash, linkMay)
}

func writeFile(t testing.TB, content string) string {
	name := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

// A broker is a whole server, and a client of it.
type broker struct {
	*client.Client
	t      testing.TB
	daemon *daemon.Daemon
	data   string
	stop   func()
}

func (b *broker) settings(elements string) *config.Config {
	cfg, err := config.Parse("config.xml", []byte("<config>"+elements+"</config>"))
	check(b.t, err)
	cfg.Listen, cfg.HTTP, cfg.STOMP, cfg.Data = "127.0.0.1:0", "127.0.0.1:0", "127.0.0.1:0", b.data
	cfg.OpenWire = "127.0.0.1:0"
	return cfg
}

// serve starts a broker without a client.
func serve(t testing.TB, elements string) *broker {
	b := &broker{t: t, data: t.TempDir()}
	b.startDaemon(elements)
	return b
}

func (b *broker) startDaemon(elements string) {
	t := b.t
	var err error
	b.daemon, err = daemon.Start(server.Options{
		Config: b.settings(elements), Logger: slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
	})
	check(t, err)
	b.stop = sync.OnceFunc(func() { check(t, b.daemon.Close()) })
	t.Cleanup(b.stop)
}

// restart starts a broker that has stopped on the same data, with a new client.
func (b *broker) restart(elements string) {
	_ = b.Close()
	b.startDaemon(elements)
	b.dial(b.address())
}

func start(t testing.TB, format string, args ...any) *broker {
	b := serve(t, fmt.Sprintf(format, args...))
	b.dial(b.address())
	return b
}

func (b *broker) dial(servers string) {
	testwait.UntilState(b.t, "a client to connect", func() (bool, any) {
		var err error
		b.Client, err = client.Dial(context.Background(), servers, &client.Options{Login: "root", Passcode: password})
		return err == nil, err
	})
	b.t.Cleanup(func() { _ = b.Close() })
}

func (b *broker) address() string { return b.daemon.Addr("womp") }

func numbers(from, to int) (bodies []string) {
	for n := from; n < to; n++ {
		bodies = append(bodies, strconv.Itoa(n))
	}
	return bodies
}

func (b *broker) put(destination string, bodies ...string) {
	b.t.Helper()
	for _, body := range bodies {
		_, err := b.PutAsync(b.t.Context(), destination, client.Message{Body: body})
		check(b.t, err)
	}
	check(b.t, b.Flush(b.t.Context()))
}

func (b *broker) take(queue string) *client.Delivery {
	b.t.Helper()
	d, err := b.Get(b.t.Context(), queue, &client.GetOptions{Wait: testwait.Timeout})
	check(b.t, err)
	check(b.t, d.Ack(b.t.Context()))
	return d
}

// holds waits until a queue has just these messages.
func (b *broker) holds(queue string, want ...string) {
	b.t.Helper()
	testwait.UntilState(b.t, fmt.Sprintf("%s to hold %.200q", queue, want), func() (bool, any) {
		var got []string
		for m, err := range b.Browse(b.t.Context(), queue, nil) {
			if err != nil {
				return false, err
			}
			got = append(got, m.Body)
		}
		return slices.Equal(got, want), got
	})
}

// link waits for a link with that state, and that text in its error.
func (b *broker) link(state, cause string) (found protocol.LinkStats) {
	b.t.Helper()
	testwait.UntilState(b.t, "a link to be "+state+" "+cause, func() (bool, any) {
		links, err := b.Links(b.t.Context())
		for _, found = range links {
			if found.State == state && strings.Contains(found.Error, cause) {
				return true, nil
			}
		}
		return false, []any{links, err}
	})
	return found
}

func listen(t testing.TB) net.Listener {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func freeAddress(t testing.TB) string {
	l := listen(t)
	check(t, l.Close())
	return l.Addr().String()
}

// A proxy is a network that can be slow, discard what it carries, or break.
type proxy struct {
	address string
	delay   time.Duration // each way
	// Requests go to the target, and replies come from it.
	discardRequests, discardReplies atomic.Bool
	requests, replies               atomic.Int64 // how many reads it has carried

	mu      sync.Mutex
	sockets []net.Conn
}

func newProxy(t testing.TB, target string, delay time.Duration) *proxy {
	l := listen(t)
	p := &proxy{address: l.Addr().String(), delay: delay}
	t.Cleanup(p.cut)
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			far, err := net.Dial("tcp", target)
			if err != nil {
				_ = near.Close()
				continue
			}
			p.mu.Lock()
			p.sockets = append(p.sockets, near, far)
			p.mu.Unlock()
			go p.carry(near, far, &p.discardRequests, &p.requests)
			go p.carry(far, near, &p.discardReplies, &p.replies)
		}
	}()
	return p
}

func (p *proxy) carry(from io.Reader, to io.WriteCloser, discard *atomic.Bool, carried *atomic.Int64) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 4096)
	defer close(packets)
	go func() {
		defer to.Close()
		for packet := range packets {
			time.Sleep(time.Until(packet.due))
			_, _ = to.Write(packet.data) // the reader of that socket meets its error too
		}
	}()
	buffer := make([]byte, 256<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		if !discard.Load() {
			carried.Add(1)
			packets <- packet{slices.Clone(buffer[:n]), time.Now().Add(p.delay)}
		}
	}
}

func (p *proxy) discard(all bool) {
	p.discardRequests.Store(all)
	p.discardReplies.Store(all)
}

func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sockets {
		_ = s.Close()
	}
	p.sockets = nil
}
