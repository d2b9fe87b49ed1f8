package client

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
)

// connection is one socket's life. A reader, a writer and a heartbeat serve it,
// and none of them ever waits for the application.
type connection struct {
	client *Client
	server server
	socket net.Conn
	stream net.Conn // socket, or TLS over it
	framer *protocol.Framer
	work   chan struct{} // wakes the writer
	failed chan struct{}

	// Guarded by the client's mu.
	err      error
	calls    []*call // to be written
	acks     quietAcks
	expected fifo[expectation] // written, and answered in this order
	gets     map[string]*call  // written, and answered in any order
	owed     int               // calls that Close should wait for
	heard    bool              // since the last beat
	wrote    bool
}

// call is a request other than a send. It does not outlive its connection.
type call struct {
	request protocol.Request
	then    func(*call) // runs under mu, once the call has ended
	done    condition

	sent     bool // the server may have run it
	ended    bool
	answered bool
	reply    protocol.Reply
	frame    string // the reply as it was written
	err      error  // the server's refusal, or why the connection was lost
}

func (c *call) refused() bool { return c.answered && c.err != nil }

// expectation is a call or a transmission that awaits its reply.
type expectation struct {
	call *call
	transmission
}

func newConnection(c *Client, s server, socket net.Conn) *connection {
	return &connection{
		client: c,
		server: s,
		socket: socket,
		stream: socket,
		framer: protocol.NewFramer(unlimited.MaxFrameBytes),
		work:   make(chan struct{}, 1),
		failed: make(chan struct{}),
		gets:   map[string]*call{},
	}
}

// serve returns once the connection has failed or life has ended.
func (conn *connection) serve(life context.Context) {
	var workers sync.WaitGroup
	workers.Go(conn.read)
	workers.Go(conn.write)
	defer workers.Wait()

	beat := time.NewTicker(conn.client.options.Heartbeat / 2)
	defer beat.Stop()
	for silentBeats := 0; ; {
		select {
		case <-beat.C:
			silentBeats = conn.beat(silentBeats)
		case <-life.Done():
			conn.fail(context.Cause(life))
			return
		case <-conn.failed:
			return
		}
	}
}

// The silence that ends a connection, in beats of half a heartbeat. Beats are
// counted rather than timed, so a process that was suspended blames nobody.
const (
	patienceBeats         = 6
	longWorkPatienceBeats = 120
)

// beat keeps both ends sure of each other, and returns the new count of beats
// that have passed in silence.
func (conn *connection) beat(silentBeats int) int {
	conn.client.mu.Lock()
	if silentBeats++; conn.heard {
		silentBeats = 0
	}
	if !conn.heard || !conn.wrote {
		conn.post(protocol.Request{Command: protocol.Ping}, nil)
	}
	conn.heard, conn.wrote = false, false
	dead := silentBeats >= patienceBeats && (silentBeats >= longWorkPatienceBeats || !conn.awaitsLongWork())
	conn.client.mu.Unlock()

	if dead {
		silence := time.Duration(silentBeats) * conn.client.options.Heartbeat / 2
		conn.fail(fmt.Errorf("the server has been silent for %v", silence))
	}
	return silentBeats
}

// awaitsLongWork reports whether a PING's reply may be held up by a request that
// goes through a whole backlog, or by a rule.
func (conn *connection) awaitsLongWork() bool {
	for _, e := range conn.expected.all() {
		if e.call == nil {
			continue
		}
		if command := e.call.request.Command; command == protocol.Del || command == protocol.Move || command == protocol.Browse {
			return true
		}
	}
	for _, get := range conn.gets {
		if get.request.Rule != "" || get.request.Selector != "" {
			return true
		}
	}
	return false
}

// fail ends the connection. The first cause is the one that is kept.
func (conn *connection) fail(cause error) {
	conn.client.mu.Lock()
	defer conn.client.mu.Unlock()
	if conn.err == nil {
		conn.err = cause
		close(conn.failed)
		conn.socket.Close()
	}
}

func (conn *connection) wake() {
	select {
	case conn.work <- struct{}{}:
	default:
	}
}

// post queues a request, under mu. then may be nil.
func (conn *connection) post(request protocol.Request, then func(*call)) *call {
	call := &call{request: request, then: then}
	if call.settles() {
		conn.owed++
	}
	conn.calls = append(conn.calls, call)
	conn.wake()
	return call
}

// settles reports whether the call settles deliveries, leads up to that or
// vouches for it, so that dropping it at Close would repeat a message or blame one.
func (c *call) settles() bool {
	switch c.request.Command {
	case protocol.Ack, protocol.Nack, protocol.Stop, protocol.Unsubscribe, protocol.Rollback, protocol.Ping:
		return true
	default:
		return false
	}
}

// endCall gives a call its outcome.
func (conn *connection) endCall(call *call, err error) {
	call.ended, call.err = true, err
	if call.then != nil {
		call.then(call)
	}
	call.done.broadcast()
	if call.settles() {
		if conn.owed--; conn.owed == 0 && conn.client.err != nil {
			conn.client.changed.broadcast()
		}
	}
}

// endCalls fails the calls of a connection that is lost.
func (conn *connection) endCalls() {
	calls := conn.calls
	for _, e := range conn.expected.drain() {
		if e.call != nil {
			calls = append(calls, e.call)
		}
	}
	for _, get := range conn.gets {
		calls = append(calls, get)
	}
	conn.calls, conn.acks, conn.gets = nil, quietAcks{}, nil
	for _, call := range calls {
		conn.endCall(call, conn.err)
	}
}
