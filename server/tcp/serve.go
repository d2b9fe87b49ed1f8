// Package tcp serves WOMP over TCP and TLS.
//
// A plain connection is read and parsed on one of gnet's event loops, and holds
// no goroutine and no buffer while it is idle. A goroutine takes over for a large frame. A TLS connection, which gnet
// cannot read, has a goroutine, and so has a plain one when descriptors are scarce.
// Package transport handles both kinds, with the same codec.
//
// It is not a public API.
package tcp

import (
	"fmt"
	"net"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/internal/transport"
)

// Serve accepts connections on l, which may be a TLS listener. It returns nil
// once l is closed and its connections have ended.
func Serve(srv *server.Server, l net.Listener) error {
	loops, err := startLoops(srv.Logger())
	if err != nil {
		return fmt.Errorf("cannot start the event loops: %w", err)
	}
	notTLS := protocol.Errorf(protocol.BadFrame, "this port speaks WOMP over TLS, not in plain text; connect with womps://")
	transport.Serve(srv, l, transport.Protocol{
		Name:             "womp",
		NewCodec:         func(conn *transport.Conn) transport.Codec { return newCodec(srv, conn) },
		Linger:           100 * time.Millisecond,
		PlainTextRefusal: protocol.AppendReply(nil, protocol.Counted, &protocol.Reply{Status: protocol.StatusError, Err: notTLS}),
		Adopt:            loops.adopt,
	})
	return loops.stop()
}
