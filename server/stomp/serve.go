// Package stomp serves STOMP 1.0, 1.1 and 1.2, with the headers of ActiveMQ, Artemis and RabbitMQ.
//
// It only translates: each frame becomes requests on the connection's session,
// and each reply a frame. It keeps what STOMP has and WOMP's wire lacks: which
// deliveries an ACK names or covers, and the client's own names for temporary destinations.
//
// It is not a public API.
package stomp

import (
	"net"
	"time"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/internal/transport"
)

// Serve serves each connection that l accepts. It returns nil once l is closed
// and those connections have ended.
func Serve(srv *server.Server, l net.Listener) error {
	transport.Serve(srv, l, transport.Protocol{
		Name:         "stomp",
		NewCodec:     func(conn *transport.Conn) transport.Codec { return newConnection(conn, srv) },
		Linger:       500 * time.Millisecond,
		ReportsStall: true,
	})
	return nil
}
