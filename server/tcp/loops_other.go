//go:build !unix

package tcp

import (
	"log/slog"
	"net"
)

// loops adopts nothing where sockets cannot be duplicated: a goroutine reads each.
type loops struct{}

func startLoops(*slog.Logger) (*loops, error) { return new(loops), nil }
func (*loops) stop() error                    { return nil }
func (*loops) adopt(net.Conn) socket          { return nil }
