package client

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
)

// connection is one socket to a server. It has a reader, a writer and a heartbeat
// goroutine, and none of them ever waits for the application.
type connection struct {
	client *Client
	server server
	socket net.Conn
	stream net.Conn // socket, or TLS over it
	framer *protocol.Framer
	work   chan struct{} // wakes the writer
	failed chan struct{}

	// Guarded by the client's mu.
	err           error
	calls         []*call // to be written
	acks          quietAcks
	expected      container.FIFO[outgoingRequest] // written requests that the server answers in this order
	gets          map[string]*call                // written GETs, which the server answers in any order
	closeWaitsFor int                             // calls that Close should wait for
	serverActive  bool                            // whether the server showed activity since the last heartbeat tick
	wrote         bool
}

// call is a request other than a send. It does not outlive its connection.
type call struct {
	request protocol.Request
	onEnd   func(*call) // runs with mu held, once the call has ended
	done    condition

	sent     bool // the server may have run the request
	ended    bool
	answered bool
	reply    protocol.Reply
	frame    string // the reply as it was written
	err      error  // the server's refusal, or why the connection was lost
}

func (c *call) refused() bool { return c.answered && c.err != nil }

// outgoingRequest is a call or a transmission that is being written or awaits its
// reply.
type outgoingRequest struct {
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

// serve returns once the connection has failed or the client's lifetime has ended.
func (conn *connection) serve(lifetime context.Context) {
	var workers sync.WaitGroup
	workers.Go(conn.read)
	workers.Go(conn.write)
	defer workers.Wait()

	ticker := time.NewTicker(conn.client.options.Heartbeat / 2)
	defer ticker.Stop()
	for silentTicks := 0; ; {
		select {
		case <-ticker.C:
			silentTicks = conn.heartbeatTick(silentTicks)
		case <-lifetime.Done():
			conn.fail(context.Cause(lifetime))
			return
		case <-conn.failed:
			return
		}
	}
}

// These constants say after how many silent ticks a connection is dead. A tick is half
// of the heartbeat interval. Ticks are counted rather than timed, so that a process
// that was suspended does not take its server for dead.
const (
	maxSilentTicks         = 6
	maxSilentTicksWhenSlow = 120
)

// heartbeatTick sends a PING unless there was traffic in both directions, and fails the
// connection if the server has been silent for too long. It returns the new count of
// silent ticks.
func (conn *connection) heartbeatTick(silentTicks int) int {
	conn.client.mu.Lock()
	silentTicks++
	if conn.serverActive {
		silentTicks = 0
	}
	if !conn.serverActive || !conn.wrote {
		conn.post(protocol.Request{Command: protocol.Ping}, nil)
	}
	conn.serverActive, conn.wrote = false, false
	dead := silentTicks >= maxSilentTicks && (silentTicks >= maxSilentTicksWhenSlow || !conn.hasSlowRequest())
	conn.client.mu.Unlock()

	if dead {
		silence := time.Duration(silentTicks) * conn.client.options.Heartbeat / 2
		conn.fail(fmt.Errorf("the server has been silent for %v", silence))
	}
	return silentTicks
}

// hasSlowRequest reports whether the reply to a PING may be delayed by a request that
// scans a whole backlog, or by a rule.
func (conn *connection) hasSlowRequest() bool {
	for _, e := range conn.expected.Items() {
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

// post queues a request for the writer. The caller holds mu. onEnd may be nil.
func (conn *connection) post(request protocol.Request, onEnd func(*call)) *call {
	call := &call{request: request, onEnd: onEnd}
	if call.delaysClose() {
		conn.closeWaitsFor++
	}
	conn.calls = append(conn.calls, call)
	conn.wake()
	return call
}

// delaysClose reports whether Close must wait for the call. Close waits for the calls
// that settle deliveries, prepare a settlement or confirm one, because dropping such a
// call would redeliver a message or count a failure against it.
func (c *call) delaysClose() bool {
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
	if call.onEnd != nil {
		call.onEnd(call)
	}
	call.done.broadcast()
	if call.delaysClose() {
		conn.closeWaitsFor--
		if conn.closeWaitsFor == 0 && conn.client.err != nil {
			conn.client.changed.broadcast()
		}
	}
}

// endCalls fails the calls of a connection that is lost.
func (conn *connection) endCalls() {
	calls := conn.calls
	for _, e := range conn.expected.Drain() {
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
