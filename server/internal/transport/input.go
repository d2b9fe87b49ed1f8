package transport

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/budget"
	"github.com/wompmq/womp/server/internal/wrongport"
)

const (
	// SmallFrameBytes is what any connection may hold of an unfinished frame outside the
	// budget, so large frames never crowd out ordinary ones. A larger frame needs a login.
	SmallFrameBytes = 16 << 10

	// largeFrameBytes is the most of a frame that an event loop reads. The slowest XML takes about 20 ns a byte to parse.
	largeFrameBytes = 64 << 10

	// pollInterval is no longer than the shortest heartbeat interval that a client can agree.
	pollInterval = 100 * time.Millisecond

	// resetCheckInterval is how often a socket that is not read is checked for a reset.
	resetCheckInterval = time.Second
)

// FramePrice is what the budget is charged for a frame of which so many bytes have arrived.
// Its buffer grows by doubling, and its body is copied once it is whole.
func FramePrice(bytes int) int64 { return 2 * int64(bytes) }

// tagBarrier marks the PING of awaitLogin. The codec never sees the reply.
const tagBarrier = math.MaxUint64

// pause is the reason why a connection is not read.
type pause uint8

const (
	notPaused  pause = iota
	forSession       // the session has enough requests to run
	forLogin         // a large frame is arriving, perhaps behind a login that has not run yet
	forBudget        // requests have used up their share of the budget
	forEarlier       // a large frame is arriving behind requests that wait, and half of that share is used
)

// input is the state of a connection's reading side.
type input struct {
	mu          sync.Mutex // held during Decode, and while the reader is paused
	pause       pause
	stopped     bool // what still arrives is discarded
	hasTasks    bool
	watch       *wrongport.Watch // nil once the first bytes have come
	large       atomic.Bool      // see InLargeFrame
	reservation *budget.Reservation
	reserved    bool            // spares the frames that arrive whole the budget's lock
	granted     <-chan struct{} // ends the pause forBudget
	barrier     chan struct{}   // closed by the reply to tagBarrier
	ended       chan struct{}   // closed by EndOfInput
}

// Receive takes the bytes of one read, and reports whether to read on. If not, the
// reader calls Await before it reads again.
func (c *Conn) Receive(p []byte) (more bool) {
	c.in.mu.Lock()
	defer c.in.mu.Unlock()
	if c.in.stopped || c.closed.Load() {
		c.stopDecoding()
		c.discarded.Store(true)
		return true
	}
	if c.in.watch != nil {
		if refused := c.checkProtocol(p); refused {
			return true
		}
	}
	c.decode(p, false)
	return c.in.pause == notPaused
}

// checkProtocol ends the connection if its first bytes are of a protocol that the server does not speak.
// The server's other protocols are left to the codec, which may be able to refuse a client in the client's own protocol.
func (c *Conn) checkProtocol(first []byte) (refused bool) {
	mismatch := c.in.watch.Check(first)
	c.in.watch = nil
	if mismatch == nil || mismatch.Served {
		return false
	}
	c.finishing.Store(true)
	c.finishInput(protocol.Errorf(protocol.BadFrame, "%s", mismatch.Refusal))
	return true
}

// decode runs the codec, and then decides whether the connection must pause.
func (c *Conn) decode(p []byte, atEOF bool) {
	defer c.recoverReader()
	c.in.pause = notPaused
	if c.in.reserved {
		c.in.reservation.Received()
	}
	progress := c.codec.Decode(p, atEOF)
	c.in.large.Store(progress.Buffered > largeFrameBytes && !progress.SessionFull)
	if progress.Submitted {
		c.ReleaseBudget() // the broker counts the requests that have not run
	} else {
		c.session.Heard()
	}
	switch {
	case atEOF || c.finishing.Load():
		c.finishInput(nil)
	case progress.SessionFull:
		c.in.pause = forSession
	case progress.Buffered <= SmallFrameBytes:
		c.ReleaseBudget()
	case !c.session.Trusted():
		c.in.pause = forLogin
	default:
		c.in.pause = c.reserve(FramePrice(progress.Buffered))
	}
}

// reserve charges the unfinished frame to the budget, and returns the pause that this takes.
func (c *Conn) reserve(price int64) pause {
	c.in.reserved = true
	if c.session.RequestsWait() {
		if granted := c.in.reservation.ResizeWithinHalf(price); !granted {
			return forEarlier
		}
		return notPaused
	}
	c.in.granted = c.in.reservation.Resize(price)
	if !budget.Granted(c.in.granted) {
		return forBudget
	}
	return notPaused
}

// InLargeFrame reports whether so much of a frame has arrived that parsing it would hold up an event loop.
func (c *Conn) InLargeFrame() bool { return c.in.large.Load() }

// ReleaseBudget stops counting the frame that was unfinished, which happens anyway when Decode returns. A Decode
// that has submitted the frame calls it before it blocks, or other clients' large frames would wait as well.
func (c *Conn) ReleaseBudget() {
	if c.in.reserved {
		c.in.reserved = false
		c.in.reservation.Release()
	}
}

// Await blocks until the connection may be read again.
func (c *Conn) Await() {
	c.in.mu.Lock()
	defer c.in.mu.Unlock()
	defer c.recoverReader()
	for c.in.pause != notPaused {
		switch c.in.pause {
		case forSession:
			c.awaitSession()
		case forLogin:
			c.awaitLogin()
		case forBudget:
			c.awaitBudget()
		case forEarlier:
			c.sleep(nil)
		}
		if c.in.stopped || c.closed.Load() {
			c.stopDecoding()
			return
		}
		c.decode(nil, false)
	}
}

// awaitSession blocks until the session takes more requests. Meanwhile it watches for a reset, which no read
// would report, because the requests of a client that is gone may be waiting behind a GET.
func (c *Conn) awaitSession() {
	for {
		if resumed := c.session.WaitFor(resetCheckInterval); resumed {
			return
		}
		reset := false
		c.socket.Control(func(fd uintptr) { reset = isReset(fd) })
		if reset {
			c.session.LoseOutput()
		}
	}
}

func (c *Conn) awaitBudget() {
	for !budget.Granted(c.in.granted) && !c.closed.Load() {
		c.sleep(c.in.granted)
	}
}

// sleep waits for a moment, or until wake is closed. The silence does not count as missed heartbeats.
func (c *Conn) sleep(wake <-chan struct{}) {
	select {
	case <-wake:
	case <-c.done:
	case <-time.After(pollInterval):
		c.session.Heard()
	}
}

// awaitLogin lets the requests so far run, and ends the connection if none of them
// logged it in. Requests run in order, so the reply to a PING shows that they have run.
func (c *Conn) awaitLogin() {
	c.in.barrier = make(chan struct{})
	c.session.Submit([]protocol.Request{{Command: protocol.Ping, Tag: tagBarrier}})
	select {
	case <-c.in.barrier:
	case <-c.done:
		return
	}
	if !c.session.Trusted() {
		c.finishInput(protocol.Errorf(protocol.Unauthenticated, "log in with CONNECT before sending a frame of more than %d bytes", SmallFrameBytes))
	}
}

// EndOfInput is the reader's last call. The end is clean when the client closed its
// sending side, and so may still be waiting for replies. The whole frames are run either way.
func (c *Conn) EndOfInput(clean bool) {
	defer c.leave()
	close(c.in.ended)
	c.in.mu.Lock()
	defer c.in.mu.Unlock()
	defer c.recoverReader()
	if !clean && !c.closed.Load() {
		c.session.LoseOutput()
	}
	if !c.in.stopped && !c.closed.Load() {
		c.decode(nil, true)
	}
	c.stopDecoding()
}

// Finish ends the connection in good order: the session answers the requests that it has, including
// those of a Decode in progress, and then closes. Finish never blocks, so Encode may call it.
func (c *Conn) Finish() { c.finishSoon(nil) }

// Finishing reports whether Finish or Close has been called. Decode then decodes no more frames.
func (c *Conn) Finishing() bool { return c.finishing.Load() }

// failStalled ends a connection that keeps others waiting for the budget.
func (c *Conn) failStalled() {
	c.listener.logger.Warn("closing a connection that stalled inside a large frame while others wait for its memory", "remote", c.remote)
	if !c.listener.ReportsStall {
		c.session.Close()
		return
	}
	c.finishSoon(protocol.Errorf(protocol.BadFrame, "a large frame came too slowly while the server was short of room for unfinished ones"))
}

func (c *Conn) finishSoon(cause *protocol.Error) {
	if already := c.finishing.Swap(true); already {
		return
	}
	go func() {
		c.in.mu.Lock()
		defer c.in.mu.Unlock()
		defer c.recoverReader()
		c.finishInput(cause)
	}()
}

// finishInput has the session answer its requests, send cause unless that is nil, and close.
func (c *Conn) finishInput(cause *protocol.Error) {
	if c.in.stopped {
		return
	}
	c.stopDecoding()
	if cause != nil {
		c.session.Submit([]protocol.Request{{Err: cause}})
	}
	if !c.in.hasTasks {
		c.session.Finish()
		return
	}
	// The reader must not wait here. A client may write on before it reads what the tasks wait to send.
	go func() {
		c.tasks.Wait()
		c.session.Finish()
	}()
}

func (c *Conn) stopDecoding() {
	if !c.in.stopped {
		c.in.stopped, c.in.pause = true, notPaused
		c.in.large.Store(false)
		c.in.watch.Stop()
		c.codec.Discard()
		c.ReleaseBudget()
	}
}

// recoverReader is deferred with in.mu held, so that a panic ends only this connection.
func (c *Conn) recoverReader() {
	if cause := recover(); cause != nil {
		c.stopDecoding()
		c.closeAfterPanic(cause)
	}
}
