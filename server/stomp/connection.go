package stomp

import (
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/stompwire"
)

const (
	// untrustedFrameBytes bounds what comes before CONNECTED.
	untrustedFrameBytes = 16 << 10
	// ownHeaders is the room for STOMP's own headers beside the x-headers.
	ownHeaders = 64

	handshakeTime = 10 * time.Second
	farewellTime  = 5 * time.Second
	// lingerTime is how long a client gets to read the last frames and close.
	// Closing over unread input would reset the connection, and could lose them.
	lingerTime = 500 * time.Millisecond
)

// connection is one client. Its goroutine reads and submits; the session calls
// it back, as a server.Peer, on any goroutine.
type connection struct {
	srv     *server.Server
	socket  net.Conn
	session *server.Session
	limits  config.Limits

	// These belong to the reading goroutine.
	decoder       stompwire.Decoder
	share         share
	frame         stompwire.Frame
	batch         *batch
	connected     bool
	subscriptions map[string]*subscription // by id
	browserCount  int
	lastSerial    uint64
	transactions  map[string]*transaction

	// Set before CONNECT is submitted, for its reply.
	version           stompwire.Version
	sendBeat, getBeat time.Duration

	// mu guards what both directions use. It is never held while the session is called.
	mu          sync.Mutex
	bySerial    map[uint64]*subscription
	outstanding outstanding
	temporaries temporaries
	farewell    []byte // the ERROR or RECEIPT that ends the connection

	out        output
	submitting sync.Mutex
	browsing   sync.WaitGroup
	awaited    chan answer
	stopping   atomic.Bool   // no more frames are read
	wake       sync.Once     // interrupts the read
	closed     chan struct{} // the session has ended
}

func newConnection(srv *server.Server, socket net.Conn, large *unfinished) *connection {
	c := &connection{
		srv:     srv,
		socket:  socket,
		share:   share{all: large},
		limits:  srv.Config().Limits,
		awaited: make(chan answer, 1),
		closed:  make(chan struct{}),

		subscriptions: map[string]*subscription{},
		transactions:  map[string]*transaction{},
		bySerial:      map[uint64]*subscription{},
		outstanding:   outstanding{},
	}
	c.decoder.MaxFrameBytes = min(untrustedFrameBytes, c.limits.MaxFrameBytes)
	c.decoder.MaxHeaders = c.limits.MaxXHeaders + ownHeaders
	c.out.attach(socket)
	return c
}

func (c *connection) run() {
	defer c.socket.Close()
	var refusal *protocol.Error
	_, secure := c.socket.(*tls.Conn)
	c.session, refusal = c.srv.Open(c, server.SessionInfo{Transport: "stomp", Remote: c.socket.RemoteAddr().String(), Secure: secure})
	if refusal != nil {
		c.fail(refusal, "")
		close(c.closed)
	} else if !c.read() {
		c.session.Close()
	}

	// The session may still have much to write. A client that writes on and on
	// before it reads would never take it, unless its input is drained.
	c.stop()
	_ = c.socket.SetReadDeadline(time.Time{})
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(io.Discard, c.socket)
	}()
	if refusal == nil {
		c.browsing.Wait()
		c.session.Finish()
	}
	<-c.closed

	c.mu.Lock()
	farewell := c.farewell
	c.mu.Unlock()
	_ = c.socket.SetReadDeadline(time.Now().Add(lingerTime))
	c.out.end(farewell)
	<-drained
}

// read runs frames until there are no more, and reports whether the connection
// can still carry their replies.
func (c *connection) read() (alive bool) {
	defer c.survivePanic(func() { alive = false })
	defer c.share.release()
	if secure, ok := c.socket.(*tls.Conn); ok {
		limit := time.AfterFunc(handshakeTime, c.stop)
		err := secure.Handshake()
		if limit.Stop(); err != nil {
			return false
		}
	}
	for !c.stopping.Load() {
		n, err := c.fill()
		if n > 0 {
			c.session.Heard()
			c.runFrames()
		}
		if errors.Is(err, io.EOF) && c.decoder.Buffered() > 0 && !c.stopping.Load() {
			c.submit([]protocol.Request{{
				Command: protocol.Ping,
				Err:     protocol.Errorf(protocol.BadFrame, "the connection ends inside a frame; a NUL must end each"),
			}})
		}
		if err != nil {
			return errors.Is(err, io.EOF) || c.stopping.Load()
		}
	}
	return true
}

// runFrames submits all the whole frames that have come, as one batch.
func (c *connection) runFrames() {
	c.batch = batches.Get().(*batch)
	for f := &c.frame; !c.stopping.Load(); {
		whole, err := c.decoder.Next(f)
		if whole {
			c.share.release()
			err = c.translate(f)
		}
		if err != nil {
			// It is answered in its turn, after the frames before it.
			c.answer(c.add(protocol.Ping, tagPlain), f).Err = err
			c.stop()
		} else if !whole {
			break
		}
	}
	c.submitBatch()
	batches.Put(c.batch)
	c.batch = nil
}

func (c *connection) translate(f *stompwire.Frame) *protocol.Error {
	if f.Command == "CONNECT" || f.Command == "STOMP" {
		return c.connect(f)
	}
	if !c.connected {
		return protocol.Errorf(protocol.BadFrame, "the first frame must be CONNECT, not %s", f.Command)
	}
	switch f.Command {
	case "SEND":
		return c.send(f)
	case "ACK":
		return c.settle(f, protocol.Ack)
	case "NACK":
		return c.settle(f, protocol.Nack)
	case "SUBSCRIBE":
		return c.subscribe(f)
	case "UNSUBSCRIBE":
		return c.unsubscribe(f)
	case "BEGIN":
		return c.begin(f)
	case "COMMIT":
		return c.commit(f)
	case "ABORT":
		return c.abort(f)
	case "DISCONNECT":
		c.disconnect(f)
		return nil
	default:
		return protocol.Errorf(protocol.UnknownCommand, "%s is no command of a STOMP client", f.Command)
	}
}

// stop ends the reading of frames. It may be called from any goroutine.
func (c *connection) stop() {
	c.stopping.Store(true)
	c.wake.Do(func() { _ = c.socket.SetReadDeadline(longAgo) })
}

// survivePanic is deferred, so that a panic costs only this connection.
func (c *connection) survivePanic(then func()) {
	if cause := recover(); cause != nil {
		c.logger().Error("panic in a connection", "cause", cause, "stack", string(debug.Stack()))
		then()
	}
}

func (c *connection) logger() *slog.Logger {
	return c.srv.Logger().With("transport", "stomp", "remote", c.socket.RemoteAddr().String())
}
