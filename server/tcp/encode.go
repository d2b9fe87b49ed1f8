package tcp

import (
	_ "embed"
	"fmt"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/splice"
)

// Tags mark the requests whose replies are not WOMP frames. These requests go through
// the session all the same, so that their replies keep their place among the others.
const (
	tagHelp = iota + 1
	tagHTTP
	tagSTOMP
)

var foreignTags = map[string]uint64{"HTTP": tagHTTP, "STOMP": tagSTOMP}

//go:embed help.txt
var help string

// Style returns the style of the connection's frames. Connections of one style share encoded deliveries.
func (c *codec) Style() protocol.Style { return protocol.Style(c.style.Load()) }

// Encode implements transport.Codec.
func (c *codec) Encode(out []byte, r *protocol.Reply) []byte {
	switch r.Tag {
	case tagHelp:
		return append(out, help...)
	case tagHTTP:
		return fmt.Appendf(out, "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
			len(r.Err.Error())+1, r.Err)
	case tagSTOMP:
		return fmt.Appendf(out, "ERROR\nmessage:%s\n\n\x00", r.Err.Text)
	}
	if r.Command == protocol.Link && r.Err == nil {
		c.linkAccepted = true
	}
	if c.linkAccepted {
		return linkwire.AppendSpliced(out, r, c.conn.Splices())
	}
	if splice.Needed(r) {
		c.conn.Splices().Add(out, protocol.EncodeReply(c.Style(), r))
		return out
	}
	return protocol.AppendReply(out, c.Style(), r)
}
