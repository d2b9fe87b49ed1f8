package tcp

import (
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
)

// socket is a connection's way to the network.
type socket interface {
	// read has c receive what arrives, until it calls c.endOfInput. It may return
	// sooner, and leave that to an event loop.
	read(c *conn)
	// write writes all of p, or without wait as much as it can at once.
	write(p []byte, wait bool) (int, error)
	// closeWrite tells the client that nothing follows, and aborts a waiting write.
	closeWrite()
	// closeRead ends the reading as if the client had.
	closeRead()
	// release frees the socket, once it is no longer read.
	release()
}

// conn joins a socket to a session. It is the session's server.Peer.
type conn struct {
	transport *transport
	socket    socket
	session   *server.Session
	remote    string
	input
	output

	style  atomic.Uint32 // a protocol.Style
	closed atomic.Bool
	gone   chan struct{} // closed by Close
	heard  atomic.Bool   // bytes came since the lingering last looked
	users  atomic.Int32  // of the socket: its reader and the session
}

func newConn(t *transport, s socket, remote string) *conn {
	c := &conn{transport: t, socket: s, remote: remote, gone: make(chan struct{})}
	c.framer = protocol.NewFramer(t.srv.Config().Limits.MaxFrameBytes)
	c.users.Store(2)
	t.conns.Add(1)
	return c
}

// A socket that is closed while the client still sends is reset, which destroys
// the last replies: just those that say why. So a closed connection is read on,
// until the client closes too, falls quiet, or has had long enough.
const (
	lingerQuiet = 100 * time.Millisecond
	lingerLimit = 2 * time.Second
)

// Close ends the connection without blocking.
func (c *conn) Close() {
	if c.closed.Swap(true) {
		return
	}
	close(c.gone)
	c.socket.closeWrite()
	if !c.leave() {
		c.linger(lingerLimit)
	}
}

func (c *conn) linger(left time.Duration) {
	time.AfterFunc(lingerQuiet, func() {
		if c.heard.Swap(false) && left > lingerQuiet {
			c.linger(left - lingerQuiet)
			return
		}
		c.socket.closeRead()
	})
}

func (c *conn) leave() (last bool) {
	if last = c.users.Add(-1) == 0; last {
		c.socket.release()
		c.transport.conns.Done()
	}
	return last
}

// contain, when deferred, lets a panic end only this connection.
func (c *conn) contain() {
	if cause := recover(); cause != nil {
		c.transport.srv.Logger().Error("panic while reading a connection; closing it",
			"transport", "womp", "remote", c.remote, "panic", cause, "stack", string(debug.Stack()))
		c.stopParsing()
		c.session.Close()
	}
}
