package tcp

import (
	_ "embed"
	"fmt"
	"sync"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// Tags mark the requests whose replies are not frames. They go through the
// session all the same, to keep their place among the other replies.
const (
	tagHelp = iota + 1
	tagBarrier
	tagHTTP
	tagSTOMP
)

var foreignTags = map[string]uint64{"HTTP": tagHTTP, "STOMP": tagSTOMP}

//go:embed help.txt
var help string

// output belongs to the session, which never calls Send and Flush at once.
type output struct {
	buffer  *[]byte // nil while there is nothing to write
	written int
	linked  bool // LINK has been accepted
}

// maxPooledBytes keeps the buffer of one huge message from being kept for good.
const maxPooledBytes = 4 << 20

var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *conn) buffered() []byte {
	if c.buffer == nil {
		c.buffer = buffers.Get().(*[]byte)
	}
	return *c.buffer
}

// Style is that of the connection's frames.
func (c *conn) Style() protocol.Style { return protocol.Style(c.style.Load()) }

// SendFrame buffers a reply that is already encoded.
func (c *conn) SendFrame(frame []byte) {
	out := append(c.buffered(), frame...)
	*c.buffer = out
}

// Send buffers a reply.
func (c *conn) Send(r *protocol.Reply) {
	out := c.buffered()
	switch r.Tag {
	case tagHelp:
		out = append(out, help...)
	case tagBarrier:
		close(c.barrier)
	case tagHTTP:
		out = fmt.Appendf(out, "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
			len(r.Err.Error())+1, r.Err)
	case tagSTOMP:
		out = fmt.Appendf(out, "ERROR\nmessage:%s\n\n\x00", r.Err.Text)
	default:
		if c.linked = c.linked || r.Command == protocol.Link && r.Err == nil; c.linked {
			out = linkwire.Append(out, r)
		} else {
			out = protocol.AppendReply(out, c.Style(), r)
		}
	}
	*c.buffer = out
}

// Flush writes what is buffered.
func (c *conn) Flush(wait bool) (done bool, err error) {
	if c.buffer == nil {
		return true, nil
	}
	out := *c.buffer
	if c.written < len(out) {
		var n int
		n, err = c.socket.write(out[c.written:], wait)
		if c.written += n; c.written < len(out) && err == nil {
			return false, nil
		}
	}
	if cap(out) <= maxPooledBytes {
		*c.buffer = out[:0]
		buffers.Put(c.buffer)
	}
	c.buffer, c.written = nil, 0
	return err == nil, err
}
