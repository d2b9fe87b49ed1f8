//go:build !unix

package descriptors

import "net"

// hasWaitingConnection is not needed where sockets and files share no small limit.
func hasWaitingConnection(net.Listener) bool { return false }
