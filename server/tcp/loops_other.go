//go:build !unix

package tcp

import (
	"log/slog"
	"net"

	"github.com/wompmq/womp/server/internal/transport"
)

// loops adopts nothing where sockets cannot be duplicated: a goroutine reads each connection.
type loops struct{}

func startLoops(*slog.Logger) (*loops, error)  { return new(loops), nil }
func (*loops) stop() error                     { return nil }
func (*loops) adopt(net.Conn) transport.Socket { return nil }
