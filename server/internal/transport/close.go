package transport

import "time"

const (
	finalFrameTimeout = 5 * time.Second
	// maxLinger is how long a closed connection is read while its client keeps sending.
	maxLinger = 2 * time.Second
	// clientCloseTimeout is how long a client that is expected to close first has to do so.
	clientCloseTimeout = time.Second
)

// FinishWith is Finish with a final frame, which is written after the session has ended
// and so follows every reply and delivery. Only Encode may call it.
func (c *Conn) FinishWith(finalFrame []byte) {
	c.out.finalFrame = finalFrame
	c.Finish()
}

// FinishAfterClient is Finish for a client that has announced its leaving. The socket stays open until the client closes
// it, or for a second, because some libraries report an error if the server closes first.
func (c *Conn) FinishAfterClient() {
	c.clientClosesFirst.Store(true)
	c.Finish()
}

// Close implements [server.Peer]. It does not block.
func (c *Conn) Close() {
	if already := c.closed.Swap(true); already {
		return
	}
	c.finishing.Store(true)
	close(c.done)
	c.stopHeartbeatIfClosed()
	// After an unfinished Flush the socket may be inside a frame, where no other frame can follow.
	if c.out.unflushed.Load() || c.out.finalFrame == nil && !c.clientClosesFirst.Load() {
		c.closeOutput()
		return
	}
	go func() {
		if c.out.finalFrame != nil {
			c.writeFinalFrame()
		}
		if c.clientClosesFirst.Load() {
			c.awaitClientClose()
		}
		c.closeOutput()
	}()
}

func (c *Conn) writeFinalFrame() {
	timeout := time.AfterFunc(finalFrameTimeout, c.closeWrite)
	defer timeout.Stop()
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	_, _ = c.write(c.out.finalFrame, true) // the connection ends either way
}

func (c *Conn) awaitClientClose() {
	select {
	case <-c.in.ended:
	case <-time.After(clientCloseTimeout):
	}
}

// closeWrite calls the socket's CloseWrite once. A second call could take the first for a write, and abort the input too.
func (c *Conn) closeWrite() {
	if already := c.writeClosed.Swap(true); !already {
		c.socket.CloseWrite()
	}
}

func (c *Conn) closeOutput() {
	c.closeWrite()
	if released := c.leave(); !released {
		c.linger(maxLinger)
	}
}

// linger lets the reader go on until the client closes too, falls silent, or has had long enough.
// Closing a socket while the client still sends would reset it, which destroys the last
// replies, and those are the ones that say why the connection ended.
func (c *Conn) linger(left time.Duration) {
	silence := c.listener.Linger
	time.AfterFunc(silence, func() {
		stillSending := c.discarded.Swap(false)
		if stillSending && left > silence {
			c.linger(left - silence)
			return
		}
		c.socket.CloseRead()
	})
}

// leave is called once by the reader and once for the session. The second call releases the socket.
func (c *Conn) leave() (released bool) {
	if users := c.users.Add(-1); users > 0 {
		return false
	}
	c.socket.Release()
	c.listener.conns.Done()
	return true
}
