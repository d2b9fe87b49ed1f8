package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/servertest"
)

// patience is long enough for anything on a loaded machine.
const patience = time.Minute

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v; want %v", err, want)
	}
}

func wantBodies(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %d: %.20q\nwant %d: %.20q", len(got), got[:min(len(got), 50)], len(want), want[:min(len(want), 50)])
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func numbers(n int) []string {
	bodies := make([]string, n)
	for i := range bodies {
		bodies[i] = strconv.Itoa(i)
	}
	return bodies
}

// user is a client whose errors fail the test.
type user struct {
	*client.Client
	t   *testing.T
	ctx context.Context
}

func dial(t *testing.T, servers string, options *client.Options) user {
	t.Helper()
	ctx := testContext(t)
	c, err := client.Dial(ctx, servers, options)
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return user{c, t, ctx}
}

// start runs a broker with the configuration, and connects to it.
func start(t *testing.T, config string) (*servertest.Server, user) {
	t.Helper()
	t.Parallel()
	srv := servertest.Start(t, servertest.Options{Config: config, Rules: "testdata/rules"})
	return srv, dial(t, srv.Addr(), nil)
}

func (u user) put(destination string, bodies ...string) {
	u.t.Helper()
	for _, body := range bodies {
		u.putAsync(destination, client.Message{Body: body})
	}
	check(u.t, u.Flush(u.ctx))
}

func (u user) putAsync(destination string, m client.Message) *client.Pending {
	u.t.Helper()
	pending, err := u.PutAsync(u.ctx, destination, m)
	check(u.t, err)
	return pending
}

func (u user) get(queue string) *client.Delivery {
	u.t.Helper()
	d, err := u.Get(u.ctx, queue, &client.GetOptions{Wait: patience})
	check(u.t, err)
	return d
}

func (u user) subscribe(destination string, options *client.SubscribeOptions) *client.Subscription {
	u.t.Helper()
	s, err := u.Subscribe(u.ctx, destination, options)
	check(u.t, err)
	return s
}

func (u user) next(s *client.Subscription) *client.Delivery {
	u.t.Helper()
	d, err := s.Next(u.ctx)
	check(u.t, err)
	return d
}

// bodies lists a queue.
func (u user) bodies(queue string) (bodies []string) {
	u.t.Helper()
	for m, err := range u.Browse(u.ctx, queue, nil) {
		check(u.t, err)
		bodies = append(bodies, m.Body)
	}
	return bodies
}

func (u user) stats(destination string) protocol.DestinationStats {
	u.t.Helper()
	stats, err := u.Stats(u.ctx, destination)
	check(u.t, err)
	if len(stats) == 0 {
		return protocol.DestinationStats{}
	}
	return stats[0]
}

// proxy stands between a client and a server, and misbehaves on request.
type proxy struct {
	listener net.Listener
	accepted atomic.Int64
	budget   atomic.Int64 // if set, each connection is cut after this many bytes from the client
	deaf     atomic.Bool  // the server's bytes are dropped
	down     atomic.Bool  // new connections are closed at once
	relayed  atomic.Int64 // bytes from clients

	mu      sync.Mutex
	sockets []net.Conn
}

func listen(t *testing.T, serve func(net.Conn)) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer socket.Close()
				serve(socket)
			}()
		}
	}()
	return listener
}

func startProxy(t *testing.T, target string) *proxy {
	p := new(proxy)
	p.listener = listen(t, func(near net.Conn) {
		if p.down.Load() {
			return
		}
		far, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer far.Close()
		p.mu.Lock()
		p.sockets = append(p.sockets, near, far)
		p.mu.Unlock()
		p.accepted.Add(1)

		go func() {
			defer near.Close()
			_, _ = io.Copy(writerFunc(func(b []byte) (int, error) {
				if p.deaf.Load() {
					return len(b), nil
				}
				return near.Write(b)
			}), far)
		}()
		var requests io.Reader = near
		if budget := p.budget.Load(); budget > 0 {
			requests = io.LimitReader(near, budget)
		}
		_, _ = io.Copy(writerFunc(func(b []byte) (int, error) {
			defer p.relayed.Add(int64(len(b)))
			return far.Write(b)
		}), requests)
	})
	t.Cleanup(p.cut)
	return p
}

func (p *proxy) addr() string { return p.listener.Addr().String() }

// cut breaks the present connections, and ends deafness.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, socket := range p.sockets {
		socket.Close()
	}
	p.sockets = nil
	p.deaf.Store(false)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

// startScripted runs a stand-in for a server in a state that is hard to bring
// about. A nil reply is silence.
func startScripted(t *testing.T, answer func(*protocol.Request) *protocol.Reply) string {
	limits := protocol.DefaultLimits()
	return listen(t, func(socket net.Conn) {
		framer, buffer := protocol.NewFramer(limits.MaxFrameBytes), make([]byte, 4096)
		for {
			n, err := socket.Read(buffer)
			if err != nil {
				return
			}
			framer.Feed(buffer[:n])
			for frame, ok := framer.Next(); ok; frame, ok = framer.Next() {
				var request protocol.Request
				protocol.ParseRequest(frame.XML, &limits, &request)
				if reply := answer(&request); reply != nil {
					reply.Command, reply.RequestID = request.Command, request.RequestID
					_, _ = socket.Write(protocol.AppendReply(nil, protocol.Counted, reply))
				}
			}
		}
	}).Addr().String()
}

func accept() *protocol.Reply { return &protocol.Reply{Status: protocol.StatusOK} }

func refuse(code protocol.Code, leader string) *protocol.Reply {
	return &protocol.Reply{Status: protocol.StatusError, Err: &protocol.Error{Code: code, Text: "scripted", Leader: leader}}
}

// deadAddress is a port of ours that closes every connection at once.
func deadAddress(t *testing.T) string { return listen(t, func(net.Conn) {}).Addr().String() }
