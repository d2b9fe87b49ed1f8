package transport

import "golang.org/x/sys/unix"

// UnsentBytes returns what a socket has taken and its peer has not acknowledged. Linux wakes a writer only when
// a third of the socket's buffer is free, so a slow reader's progress shows here long before a write returns.
func UnsentBytes(fd uintptr) int {
	n, _ := unix.IoctlGetInt(int(fd), unix.SIOCOUTQ) // a socket that has failed makes no progress
	return n
}
