package tcp

import (
	"sync/atomic"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/transport"
)

// codec is the transport.Codec of one WOMP connection. It never blocks, because an event loop may run it.
type codec struct {
	srv   *server.Server
	conn  *transport.Conn
	style atomic.Uint32 // the protocol.Style of the client's frames, which the replies copy

	// Only Decode uses these.
	framer        *protocol.Framer
	linkRequested bool // LINK has come, so a link's frames may follow

	// Only Encode uses this.
	linkAccepted bool
}

func newCodec(srv *server.Server, conn *transport.Conn) *codec {
	return &codec{srv: srv, conn: conn, framer: protocol.NewFramer(srv.Config().Limits.MaxFrameBytes)}
}

// Decode implements transport.Codec.
func (c *codec) Decode(data []byte, atEOF bool) (progress transport.Progress) {
	if len(data) > 0 {
		c.framer.Feed(data)
	}
	if atEOF {
		c.framer.End()
	}
	batch := c.conn.NewBatch()
	for {
		last := c.fill(batch)
		full := batch.Full()
		if requests := batch.Requests(); len(requests) > 0 {
			c.style.Store(uint32(c.framer.Style()))
			more := c.conn.Session().Submit(requests)
			progress.Submitted, progress.SessionFull = true, !more
			batch.Clear()
		}
		if last {
			c.conn.Finish()
		}
		if last || !full || progress.SessionFull {
			break
		}
	}
	batch.Release()
	progress.Buffered = c.framer.Buffered()
	if progress.Buffered > transport.SmallFrameBytes {
		c.style.Store(uint32(c.framer.Style())) // the transport may refuse this frame before it is whole
	}
	return progress
}

// fill adds a request for each whole frame until the batch is full. It reports
// whether it came to the connection's last frame.
func (c *codec) fill(batch *transport.Batch) (last bool) {
	limits := &c.srv.Config().Limits.Limits
	for !batch.Full() {
		frame, ok := c.framer.Next()
		if !ok {
			return false
		}
		if frame.Err == nil && frame.Word == "quit" {
			return true
		}
		c.parse(&frame, limits, batch.Add())
		if frame.Fatal {
			return true
		}
	}
	return false
}

func (c *codec) parse(frame *protocol.Frame, limits *protocol.Limits, r *protocol.Request) {
	switch {
	case frame.Err != nil:
		r.Err, r.Tag = frame.Err, foreignTags[frame.Foreign]
	case frame.Word == "help":
		r.Command, r.Tag = protocol.Ping, tagHelp
	case c.linkRequested && linkwire.IsFrame(frame.XML):
		linkwire.Parse(frame.XML, limits, r)
	default:
		protocol.ParseRequest(frame.XML, limits, r)
		c.linkRequested = c.linkRequested || r.Command == protocol.Link
	}
}

// Discard implements transport.Codec.
func (c *codec) Discard() { c.framer = nil }
