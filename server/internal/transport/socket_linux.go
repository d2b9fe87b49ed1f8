package transport

import (
	"errors"

	"golang.org/x/sys/unix"
)

// unsentBytes returns what a socket has taken and its peer has not acknowledged. Linux wakes a writer only when
// a third of the socket's buffer is free, so a slow reader's progress shows here long before a write returns.
func unsentBytes(fd uintptr) int {
	n, _ := unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) // a socket that has failed makes no progress
	return n
}

// isReset reports whether the connection has ended, though there may still be input to read.
func isReset(fd uintptr) bool {
	_, err := unix.Getpeername(int(fd))
	return errors.Is(err, unix.ENOTCONN)
}
