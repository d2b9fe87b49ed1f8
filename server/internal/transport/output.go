package transport

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/internal/splice"
)

const (
	// maxPooledBytes keeps the buffer of one huge reply from being kept for good.
	maxPooledBytes = 1 << 20
	// chunkBytes is the most that one waiting write takes, so that Progress follows a slow client.
	chunkBytes = 256 << 10
)

// Connections share output buffers, so that an idle connection holds none.
var outputBuffers = sync.Pool{New: func() any { return new([]byte) }}

// output is the state of a connection's writing side.
type output struct {
	// The session never calls Send and Flush at the same time, so these need no lock.
	buffer     *[]byte     // nil while there is nothing to write
	splices    splice.List // the large bodies that belong in buffer
	finalFrame []byte

	unflushed atomic.Bool  // the last Flush did not write everything
	sent      atomic.Int64 // the bytes of all waiting writes
	failed    atomic.Bool  // a write has failed, so nothing more may be written
	heartbeat atomic.Pointer[time.Timer]

	mu      sync.Mutex // held during a write
	written int        // how much of buffer is written; above 0, the socket may be inside a frame
	active  bool       // something was written since the heartbeat timer last fired
}

func (o *output) pending() *[]byte {
	if o.buffer == nil {
		o.buffer = outputBuffers.Get().(*[]byte)
	}
	return o.buffer
}

// Send implements [server.Peer].
func (c *Conn) Send(r *protocol.Reply) {
	if r.Tag == tagBarrier {
		close(c.in.barrier)
		return
	}
	buffer := c.out.pending()
	*buffer = c.codec.Encode(*buffer, r)
}

// Splices returns the list of the large bodies that Encode leaves out of its buffer. Only Encode may use it.
func (c *Conn) Splices() *splice.List { return &c.out.splices }

// Progress implements [server.Progresser].
func (c *Conn) Progress() int64 {
	unsent := 0
	c.socket.Control(func(fd uintptr) { unsent = unsentBytes(fd) })
	return c.out.sent.Load() - int64(unsent)
}

// styled is a codec that encodes WOMP frames.
type styled interface{ Style() protocol.Style }

// copier is the [server.Copier] of a connection whose codec is styled.
type copier struct {
	*Conn
	styled
}

func (c copier) SendFrame(frame []byte) {
	buffer := c.out.pending()
	*buffer = append(*buffer, frame...)
}

// Flush implements [server.Peer].
func (c *Conn) Flush(wait bool) (done bool, err error) {
	if c.out.buffer == nil {
		return true, nil
	}
	done, err = c.writeBuffer(wait)
	c.out.unflushed.Store(!done)
	return done, err
}

// OutputLost reports whether a write has failed. Encode is still given the replies, and what it encodes is discarded.
func (c *Conn) OutputLost() bool { return c.out.failed.Load() }

func (c *Conn) writeBuffer(wait bool) (done bool, err error) {
	o := &c.out
	if wait {
		o.mu.Lock()
	} else if len(o.splices) > 0 {
		return false, nil
	} else if locked := o.mu.TryLock(); !locked {
		return false, nil // a heartbeat is being written
	}
	defer o.mu.Unlock()
	if rest := (*o.buffer)[o.written:]; wait {
		// Nothing of a buffer with splices has been written yet, so their offsets hold for the rest.
		err = o.splices.Write(waitingWriter{c}, rest)
		o.splices, o.active = nil, true
	} else if len(rest) > 0 {
		var n int
		n, err = c.write(rest, false)
		o.written += n
		o.active = true
		if err == nil && n < len(rest) {
			return false, nil
		}
	}
	if cap(*o.buffer) <= maxPooledBytes {
		*o.buffer = (*o.buffer)[:0]
		outputBuffers.Put(o.buffer)
	}
	o.buffer, o.written = nil, 0
	return err == nil, err
}

// waitingWriter is used with out.mu held.
type waitingWriter struct{ conn *Conn }

func (w waitingWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = w.conn.write(p[written:min(len(p), written+chunkBytes)], true)
		written += n
		w.conn.out.sent.Add(int64(n))
	}
	return written, err
}

// write is called with out.mu held. A failure leaves the input open, because frames that have arrived must still run.
func (c *Conn) write(p []byte, wait bool) (int, error) {
	if c.OutputLost() {
		return 0, server.ErrOutputLost
	}
	n, err := c.socket.Write(p, wait)
	if err != nil {
		c.out.failed.Store(true)
		c.closeWrite() // in case the client is still there, and waits for a reply
		return n, server.ErrOutputLost
	}
	return n, nil
}

// StartHeartbeat writes frame whenever nothing else would be written for a whole interval.
// Call it at most once. The broker watches for the client's heartbeats.
func (c *Conn) StartHeartbeat(interval time.Duration, frame []byte) {
	// A write just after one tick makes the next tick skip its heartbeat, so two ticks must fit in the interval.
	tick := interval * 2 / 5
	o := &c.out
	o.mu.Lock()
	defer o.mu.Unlock()
	o.heartbeat.Store(time.AfterFunc(tick, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if !o.active && o.written == 0 && !c.closed.Load() {
			_, _ = c.write(frame, true) // the next Flush reports a failure
		}
		o.active = false
		o.heartbeat.Load().Reset(tick)
		c.stopHeartbeatIfClosed()
	}))
	c.stopHeartbeatIfClosed()
}

// stopHeartbeatIfClosed also follows each setting of the timer, which may have raced with Close.
func (c *Conn) stopHeartbeatIfClosed() {
	if timer := c.out.heartbeat.Load(); timer != nil && c.closed.Load() {
		timer.Stop()
	}
}
