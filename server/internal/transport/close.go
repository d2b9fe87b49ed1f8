package transport

import "time"

const (
	finalFrameTimeout = 5 * time.Second
	// maxLinger is how long a closed connection is read while its client keeps sending.
	maxLinger = 2 * time.Second
)

// FinishWith is Finish with a final frame, which is written after the session has ended
// and so follows every reply and delivery. Only Encode may call it.
func (c *Conn) FinishWith(finalFrame []byte) {
	c.out.finalFrame = finalFrame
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
	if c.out.finalFrame == nil || c.out.unflushed.Load() {
		c.closeOutput()
		return
	}
	go func() {
		c.writeFinalFrame()
		c.closeOutput()
	}()
}

func (c *Conn) writeFinalFrame() {
	timeout := time.AfterFunc(finalFrameTimeout, c.socket.CloseWrite)
	defer timeout.Stop()
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	_, _ = c.write(c.out.finalFrame, true) // the connection ends either way
}

func (c *Conn) closeOutput() {
	c.socket.CloseWrite()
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
