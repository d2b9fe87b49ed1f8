// Package stomp serves STOMP 1.0, 1.1 and 1.2, with ActiveMQ's headers.
//
// It only translates: each frame becomes requests on the connection's session,
// and each reply a frame. It keeps what STOMP has and the wire lacks: which
// deliveries a cumulative ACK covers, the ACKs of a transaction (which ABORT
// must leave outstanding), and the client's own names for temporary destinations.
//
// It is not a public API.
package stomp

import (
	"errors"
	"net"
	"sync"
	"time"

	"github.com/wompmq/womp/server"
)

const maxAcceptPause = time.Second

// Serve serves each connection that l accepts. It returns nil once l is closed
// and those connections have ended.
func Serve(srv *server.Server, l net.Listener) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	large := newUnfinished(srv.Config().Limits.MaxFrameBytes)
	var pause time.Duration
	for {
		socket, err := l.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case err != nil:
			// Most likely the descriptors have run out, which passes.
			if pause == 0 {
				srv.Logger().Warn("cannot accept connections", "transport", "stomp", "error", err)
			}
			pause = min(2*pause+5*time.Millisecond, maxAcceptPause)
			time.Sleep(pause)
		default:
			pause = 0
			connections.Go(newConnection(srv, socket, large).run)
		}
	}
}
