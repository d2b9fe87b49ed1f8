package forward

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
)

const (
	// missedBeats is how many heartbeats of silence end a connection.
	missedBeats = 3
	// maxKeptBytes keeps the buffer of one huge message from being kept for good.
	maxKeptBytes = 4 << 20
)

// connection joins a socket to a session. With a Send of its kind's own, it is the session's server.Peer.
type connection struct {
	*link
	passcode    string
	raw, socket net.Conn      // they differ under TLS
	patience    time.Duration // how long a read may wait; 0 for ever
	session     *server.Session
	closed      chan struct{} // the session has ended
	ended       chan struct{} // and so has the reading

	pending  []byte // the session never calls Send and Flush at once
	writing  sync.Mutex
	writeErr atomic.Pointer[error]
}

func (c *connection) open(peer server.Peer) error {
	session, err := c.srv.OpenLink(peer, c.LinkKey, c.addresses[0])
	if err != nil {
		return err
	}
	c.session = session
	return nil
}

func (c *connection) submit(requests ...protocol.Request) {
	if !c.session.Submit(requests) {
		c.session.Wait()
	}
}

// Read notices a silent peer.
func (c *connection) Read(p []byte) (int, error) {
	var deadline time.Time
	if c.patience > 0 {
		deadline = time.Now().Add(c.patience)
	}
	_ = c.socket.SetReadDeadline(deadline) // it fails only where Read does
	n, err := c.socket.Read(p)
	switch {
	case n > 0:
		return n, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return 0, fmt.Errorf("the other broker was silent for %v", c.patience)
	case errors.Is(err, io.EOF):
		return 0, errors.New("the other broker closed the connection")
	}
	return 0, err
}

func (c *connection) write(p []byte) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.socket.Write(p)
	return err
}

// Flush implements server.Peer.
func (c *connection) Flush(wait bool) (done bool, err error) {
	if len(c.pending) == 0 || !wait {
		return len(c.pending) == 0, nil
	}
	if err = c.write(c.pending); err != nil {
		c.writeErr.Store(&err)
	}
	if c.pending = c.pending[:0]; cap(c.pending) > maxKeptBytes {
		c.pending = nil
	}
	return true, err
}

// Close implements server.Peer.
func (c *connection) Close() {
	close(c.closed)
	c.hangUp()
}

// hangUp closes the socket beneath TLS, whose own Close would wait to write.
func (c *connection) hangUp() { _ = c.raw.Close() }

func (c *connection) end() {
	close(c.ended)
	if c.hangUp(); c.session != nil {
		c.session.Close()
	}
}

// cause returns what ended the connection, given what ended the reading. It is nil if that was the broker.
func (c *connection) cause(readErr error) error {
	if !errors.Is(readErr, net.ErrClosed) {
		return readErr
	}
	if err := c.writeErr.Load(); err != nil && !errors.Is(*err, net.ErrClosed) {
		return *err
	}
	return nil
}
