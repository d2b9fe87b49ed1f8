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
	"github.com/wompmq/womp/server/internal/splice"
)

const (
	// missedHeartbeats is how many heartbeats of silence end a connection.
	missedHeartbeats = 3
	// maxKeptBytes keeps the buffer of one huge message from being kept for good.
	maxKeptBytes = 4 << 20
)

// connection joins a socket to a session. Each kind of link embeds it and adds a Send, which makes it the
// session's server.Peer.
type connection struct {
	*link
	passcode    string
	raw, socket net.Conn      // the same connection, unless socket adds TLS to raw
	readTimeout time.Duration // how long a read may wait; 0 for ever
	session     *server.Session
	closed      chan struct{} // the session has ended
	ended       chan struct{} // the reading has ended

	pending  []byte      // needs no lock, because the session never calls Send and Flush at once
	splices  splice.List // the large bodies that belong in pending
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

// Read reads from the socket, and fails if the other broker is silent for longer than readTimeout.
func (c *connection) Read(p []byte) (int, error) {
	var deadline time.Time
	if c.readTimeout > 0 {
		deadline = time.Now().Add(c.readTimeout)
	}
	_ = c.socket.SetReadDeadline(deadline) // if this fails, Read fails too
	n, err := c.socket.Read(p)
	switch {
	case n > 0:
		return n, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return 0, fmt.Errorf("the other broker was silent for %v", c.readTimeout)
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

// sendHeartbeats writes a frame at each interval, until the connection ends.
func (c *connection) sendHeartbeats(interval time.Duration, heartbeat []byte) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if c.write(heartbeat) != nil {
				return
			}
		case <-c.ended:
			return
		}
	}
}

// Flush implements server.Peer.
func (c *connection) Flush(wait bool) (done bool, err error) {
	if len(c.pending) == 0 || !wait {
		return len(c.pending) == 0, nil
	}
	c.writing.Lock()
	err = c.splices.Write(c.socket, c.pending)
	c.writing.Unlock()
	if err != nil {
		c.writeErr.Store(&err)
	}
	c.pending, c.splices = c.pending[:0], nil
	if cap(c.pending) > maxKeptBytes {
		c.pending = nil
	}
	return true, err
}

// Close implements server.Peer.
func (c *connection) Close() {
	close(c.closed)
	c.closeSocket()
}

// closeSocket closes the socket beneath TLS, because closing the TLS connection would wait to write.
func (c *connection) closeSocket() { _ = c.raw.Close() }

func (c *connection) end() {
	close(c.ended)
	c.closeSocket()
	if c.session != nil {
		c.session.Close()
	}
}

// cause returns the error that ended the connection, given the error that ended the reading. It is nil if this
// broker closed the connection.
func (c *connection) cause(readErr error) error {
	if !errors.Is(readErr, net.ErrClosed) {
		return readErr
	}
	if err := c.writeErr.Load(); err != nil && !errors.Is(*err, net.ErrClosed) {
		return *err
	}
	return nil
}
