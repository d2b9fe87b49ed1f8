package tcp

import (
	"sync"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// smallFrameBytes is what any connection may hold of an unfinished frame. More
// takes a login, and counts against the bound on all connections together.
const smallFrameBytes = 16 << 10

// pause is why a connection is not read.
type pause uint8

const (
	reading    pause = iota
	forSession       // it has enough requests to run
	forLogin         // a large frame is arriving, perhaps behind a CONNECT
	forMemory        // unfinished frames fill their bound
)

// input belongs to whoever reads the socket: an event loop, or a goroutine.
type input struct {
	framer   *protocol.Framer
	pause    pause
	finished bool          // what still arrives is dropped
	linking  bool          // LINK has come, so a link's frames may follow
	charged  int           // bytes counted in the transport's partials
	barrier  chan struct{} // closed by the reply to tagBarrier
}

// batch holds the requests of one read. Taking the broker's lock once for many
// is what makes pipelining fast; the bound keeps them in the processor's cache.
type batch struct {
	requests [256]protocol.Request
	n        int
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) empty() {
	const keep = 1024
	for i := range b.n {
		r := &b.requests[i]
		if r.Reset(); cap(r.AckIDs)+cap(r.XHeaders)+cap(r.Params) > keep {
			*r = protocol.Request{}
		}
	}
	b.n = 0
}

// receive takes the bytes of one read, and reports whether to read on. If not,
// the reader calls await before it does.
func (c *conn) receive(p []byte) (more bool) {
	if c.finished || c.closed.Load() {
		c.stopParsing()
		c.heard.Store(true)
		return true
	}
	c.framer.Feed(p)
	c.parse()
	return c.pause == reading
}

// parse submits the whole frames that have arrived, or stops and sets c.pause.
func (c *conn) parse() {
	defer c.contain()
	c.pause = reading
	limits := &c.transport.srv.Config().Limits.Limits
	b := batches.Get().(*batch)
	more, last, framed := true, false, false
	for full := true; full && more && !last; b.empty() {
		for b.n < len(b.requests) && !last {
			frame, ok := c.framer.Next()
			if !ok {
				break
			}
			last = c.add(b, &frame, limits)
		}
		if full = b.n == len(b.requests); b.n > 0 {
			c.style.Store(uint32(c.framer.Style()))
			more, framed = c.session.Submit(b.requests[:b.n]), true
		}
	}
	batches.Put(b)
	if !framed {
		c.session.Heard()
	}
	switch {
	case last:
		c.finish()
	case !more:
		c.pause = forSession
		if c.charged > 0 {
			c.transport.partials.forget(c)
		}
	case c.framer.Buffered() <= smallFrameBytes:
		if c.charged > 0 {
			c.transport.partials.forget(c)
		}
	case !c.session.Trusted():
		c.pause = forLogin
	case !c.transport.partials.charge(c, framed):
		c.pause = forMemory
	}
}

// add turns a frame into a request, and reports whether it is the connection's last.
func (c *conn) add(b *batch, frame *protocol.Frame, limits *protocol.Limits) (last bool) {
	r := &b.requests[b.n]
	switch {
	case frame.Err != nil:
		r.Err, r.Tag = frame.Err, foreignTags[frame.Foreign]
	case frame.Word == "quit":
		return true
	case frame.Word == "help":
		r.Command, r.Tag = protocol.Ping, tagHelp
	case c.linking && linkwire.IsFrame(frame.XML):
		linkwire.Parse(frame.XML, limits, r)
	default:
		protocol.ParseRequest(frame.XML, limits, r)
		c.linking = c.linking || r.Command == protocol.Link
	}
	b.n++
	return frame.Fatal
}

// await blocks until the connection may be read again.
func (c *conn) await() {
	defer c.contain()
	for c.pause != reading {
		switch c.pause {
		case forSession:
			c.session.Wait()
		case forLogin:
			c.awaitLogin()
		case forMemory:
			c.transport.partials.await(c)
		}
		if c.finished || c.closed.Load() {
			c.stopParsing()
			return
		}
		c.parse()
	}
}

// awaitLogin lets the requests so far run, and ends the connection if none of
// them logged it in. Requests run in order, so a PING tells when that is.
func (c *conn) awaitLogin() {
	c.barrier = make(chan struct{})
	c.session.Submit([]protocol.Request{{Command: protocol.Ping, Tag: tagBarrier}})
	select {
	case <-c.barrier:
	case <-c.gone:
		return
	}
	if !c.session.Trusted() {
		c.style.Store(uint32(c.framer.Style()))
		c.session.Submit([]protocol.Request{{Err: protocol.Errorf(protocol.Unauthenticated,
			"log in with CONNECT before sending a frame of more than %d bytes", smallFrameBytes)}})
		c.finish()
	}
}

// finish has the session answer what it was sent, and close.
func (c *conn) finish() {
	c.stopParsing()
	c.session.Finish()
}

func (c *conn) stopParsing() {
	c.finished, c.pause, c.framer = true, reading, nil
	if c.charged > 0 {
		c.transport.partials.forget(c)
	}
}

// endOfInput is the reader's last call. It is clean when the client closed its
// sending side, and so may still be waiting for replies.
func (c *conn) endOfInput(clean bool) {
	defer c.leave()
	defer c.contain()
	switch {
	case c.closed.Load():
	case !clean:
		c.session.Close()
	case !c.finished:
		c.framer.End()
		if c.parse(); !c.finished {
			c.finish()
		}
	}
	c.stopParsing()
}
