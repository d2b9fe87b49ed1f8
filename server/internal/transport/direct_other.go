//go:build !unix

package transport

import "net"

// directWriter writes nothing on this system, which leaves everything to a write that may wait.
type directWriter struct{}

func (*directWriter) attach(net.Conn) {}

func (*directWriter) write([]byte) (int, error) { return 0, nil }
