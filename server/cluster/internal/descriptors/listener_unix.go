//go:build unix

package descriptors

import (
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

func hasWaitingConnection(listener net.Listener) bool {
	socket, ok := listener.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	ready := 0
	err = raw.Control(func(fd uintptr) {
		ready, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0) // a failure counts as not ready
	})
	return err == nil && ready > 0
}
