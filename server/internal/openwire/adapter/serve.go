// Package adapter serves OpenWire, the protocol of ActiveMQ's own clients.
//
// It only translates: each command becomes requests on the connection's session, and each reply becomes a
// frame. It keeps what OpenWire has and WOMP's wire lacks: the order of each consumer's deliveries, by which
// a client acknowledges a range, and each browser's place in its queue.
package adapter

import (
	"net"
	"runtime"
	"time"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/internal/openwire/convert"
	"github.com/wompmq/womp/server/internal/transport"
)

// listener is what the connections of one net.Listener share.
type listener struct {
	server    *server.Server
	converter convert.Shared
	// inflating has a place for each message that may be inflated at one time. A compressed body can grow a
	// thousandfold, and the budget counts the result only once the session has it.
	inflating chan struct{}
}

// Serve serves each connection that l accepts. It returns nil once l is closed
// and those connections have ended.
func Serve(srv *server.Server, l net.Listener) error {
	shared := &listener{server: srv, inflating: make(chan struct{}, runtime.GOMAXPROCS(0))}
	transport.Serve(srv, l, transport.Protocol{
		Name:     "openwire",
		NewCodec: func(conn *transport.Conn) transport.Codec { return newConnection(shared, conn, srv.Config().Limits) },
		Linger:   500 * time.Millisecond,
	})
	return nil
}
