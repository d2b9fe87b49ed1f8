//go:build unix

package transport

import (
	"errors"
	"net"
	"syscall"
)

// directWriter writes what a TCP socket takes at once, and never waits.
type directWriter struct {
	raw  syscall.RawConn // nil for any other connection: TLS cannot resume a record that it wrote in part
	once func(fd uintptr) bool

	// The argument and the results of once, which is made a single time to spare each write an allocation.
	data []byte
	n    int
	err  error
}

func (w *directWriter) attach(socket net.Conn) {
	if tcp, ok := socket.(*net.TCPConn); ok {
		w.raw, _ = tcp.SyscallConn()
	}
	w.once = func(fd uintptr) bool {
		w.n, w.err = syscall.Write(int(fd), w.data)
		return true
	}
}

func (w *directWriter) write(data []byte) (int, error) {
	if w.raw == nil {
		return 0, nil
	}
	w.data = data
	err := w.raw.Write(w.once)
	w.data = nil
	switch {
	case err != nil:
		return 0, err
	case errors.Is(w.err, syscall.EAGAIN), errors.Is(w.err, syscall.EINTR):
		return 0, nil
	default:
		return max(w.n, 0), w.err
	}
}
