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

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/servertest"
)

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), testwait.Timeout)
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

func numbers(n int) []string {
	bodies := make([]string, n)
	for i := range bodies {
		bodies[i] = strconv.Itoa(i)
	}
	return bodies
}

// testClient is a client whose errors fail the test.
type testClient struct {
	*client.Client
	t   *testing.T
	ctx context.Context
}

func dial(t *testing.T, servers string, options *client.Options) testClient {
	t.Helper()
	ctx := testContext(t)
	c, err := client.Dial(ctx, servers, options)
	check(t, err)
	t.Cleanup(func() { c.Close() })
	return testClient{c, t, ctx}
}

// start runs a broker with the configuration, and connects to it.
func start(t *testing.T, config string) (*servertest.Server, testClient) {
	t.Helper()
	t.Parallel()
	srv := servertest.Start(t, servertest.Options{Config: config, Rules: "testdata/rules"})
	return srv, dial(t, srv.Addr(), nil)
}

func (c testClient) put(destination string, bodies ...string) {
	c.t.Helper()
	for _, body := range bodies {
		c.putAsync(destination, client.Message{Body: body})
	}
	check(c.t, c.Flush(c.ctx))
}

func (c testClient) putAsync(destination string, m client.Message) *client.Pending {
	c.t.Helper()
	pending, err := c.PutAsync(c.ctx, destination, m)
	check(c.t, err)
	return pending
}

func (c testClient) get(queue string) *client.Delivery {
	c.t.Helper()
	d, err := c.Get(c.ctx, queue, &client.GetOptions{Wait: testwait.Timeout})
	check(c.t, err)
	return d
}

func (c testClient) subscribe(destination string, options *client.SubscribeOptions) *client.Subscription {
	c.t.Helper()
	s, err := c.Subscribe(c.ctx, destination, options)
	check(c.t, err)
	return s
}

func (c testClient) next(s *client.Subscription) *client.Delivery {
	c.t.Helper()
	d, err := s.Next(c.ctx)
	check(c.t, err)
	return d
}

// bodies lists a queue.
func (c testClient) bodies(queue string) (bodies []string) {
	c.t.Helper()
	for m, err := range c.Browse(c.ctx, queue, nil) {
		check(c.t, err)
		bodies = append(bodies, m.Body)
	}
	return bodies
}

func (c testClient) stats(destination string) protocol.DestinationStats {
	c.t.Helper()
	stats, err := c.Stats(c.ctx, destination)
	check(c.t, err)
	if len(stats) == 0 {
		return protocol.DestinationStats{}
	}
	return stats[0]
}

// proxy stands between a client and a server, and misbehaves on request.
type proxy struct {
	listener       net.Listener
	accepted       atomic.Int64
	cutAfterBytes  atomic.Int64 // if set, each connection is cut after this many bytes from the client
	dropReplies    atomic.Bool  // the server's bytes are dropped
	down           atomic.Bool  // new connections are closed at once
	forwardedBytes atomic.Int64 // bytes from clients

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
	p.listener = listen(t, func(clientSide net.Conn) {
		if p.down.Load() {
			return
		}
		serverSide, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer serverSide.Close()
		p.mu.Lock()
		p.sockets = append(p.sockets, clientSide, serverSide)
		p.mu.Unlock()
		p.accepted.Add(1)

		go func() {
			defer clientSide.Close()
			_, _ = io.Copy(writerFunc(func(b []byte) (int, error) {
				if p.dropReplies.Load() {
					return len(b), nil
				}
				return clientSide.Write(b)
			}), serverSide)
		}()
		var requests io.Reader = clientSide
		if cutAfterBytes := p.cutAfterBytes.Load(); cutAfterBytes > 0 {
			requests = io.LimitReader(clientSide, cutAfterBytes)
		}
		_, _ = io.Copy(writerFunc(func(b []byte) (int, error) {
			defer p.forwardedBytes.Add(int64(len(b)))
			return serverSide.Write(b)
		}), requests)
	})
	t.Cleanup(p.cut)
	return p
}

func (p *proxy) addr() string { return p.listener.Addr().String() }

// cut breaks the current connections, and stops dropping replies.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, socket := range p.sockets {
		socket.Close()
	}
	p.sockets = nil
	p.dropReplies.Store(false)
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

// startScripted runs a fake server, for states that are hard to cause in a real server.
// If answer returns nil, the server does not reply.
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
