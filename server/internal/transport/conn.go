package transport

import (
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
)

// A Socket is a connection's way to the network.
type Socket interface {
	// ReadInto passes what arrives to c.Receive, and finally calls c.EndOfInput.
	// It may return sooner, and leave that work to an event loop, but not while c.InLargeFrame is true.
	ReadInto(c *Conn)
	// Write writes all of p, or without wait as much as the socket takes at once.
	Write(p []byte, wait bool) (int, error)
	// Control calls use with the socket's descriptor, unless the socket is released or has none.
	Control(use func(fd uintptr))
	// CloseWrite tells the client that nothing follows, and aborts a waiting Write.
	CloseWrite()
	// CloseRead ends the input as if the client had ended it.
	CloseRead()
	// Release frees the socket, once it is no longer read.
	Release()
}

// Conn joins a socket, a codec and a session. It is the session's [server.Peer].
type Conn struct {
	listener *listener
	socket   Socket
	codec    Codec
	session  *server.Session
	remote   string
	in       input
	out      output

	tasks     sync.WaitGroup // the goroutines that Go has started
	finishing atomic.Bool    // no more frames are to be decoded
	closed    atomic.Bool
	done      chan struct{} // closed by Close
	discarded atomic.Bool   // input was discarded since linger last looked
	users     atomic.Int32  // the socket is released when both its reader and the session have left

	writeClosed       atomic.Bool
	clientClosesFirst atomic.Bool // see FinishAfterClient
}

func newConn(l *listener, socket Socket, remote string) *Conn {
	c := &Conn{listener: l, socket: socket, remote: remote, done: make(chan struct{})}
	c.in.reservation = l.srv.Budget().Requests.NewReservation(c.failStalled)
	c.in.ended = make(chan struct{})
	c.users.Store(2)
	c.codec = l.NewCodec(c)
	l.conns.Add(1)
	return c
}

// open opens the session, or tells the client why there is none and closes the connection.
func (c *Conn) open(info server.SessionInfo) {
	c.in.mu.Lock()
	defer c.in.mu.Unlock()
	var peer server.Peer = c
	if codec, ok := c.codec.(styled); ok {
		peer = copier{c, codec}
	}
	var refusal *protocol.Error
	c.session, refusal = c.listener.srv.Open(peer, info)
	if refusal != nil {
		c.stopDecoding()
		c.Send(&protocol.Reply{Status: protocol.StatusError, Err: refusal})
		_, _ = c.Flush(true) // a client that is gone needs no reason
		c.Close()
	} else if codec, ok := c.codec.(greeter); ok {
		codec.Greet()
	}
}

// greeter is the codec of a protocol in which the server speaks first.
type greeter interface{ Greet() }

// Session returns the connection's session. It is open before the first call to Decode.
func (c *Conn) Session() *server.Session { return c.session }

// Remote returns the client's address.
func (c *Conn) Remote() string { return c.remote }

// Done is closed when the session has ended.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Go runs a task that submits requests beside Decode, and may be called only from Decode.
// A connection that is finishing waits for its tasks, so a task must end when Done is closed.
func (c *Conn) Go(task func()) {
	c.in.hasTasks = true
	c.tasks.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				c.closeAfterPanic(cause)
			}
		}()
		task()
	})
}

func (c *Conn) closeAfterPanic(cause any) {
	c.listener.logger.Error("panic while reading a connection; closing it", "remote", c.remote, "panic", cause, "stack", string(debug.Stack()))
	c.session.Close()
}
