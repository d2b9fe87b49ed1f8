//go:build !unix

package stomp

import "net"

// directWriter writes nothing here, which leaves all to a write that may wait.
type directWriter struct{}

func (*directWriter) attach(net.Conn) {}

func (*directWriter) write([]byte) (int, error) { return 0, nil }
