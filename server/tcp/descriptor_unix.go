//go:build unix

package tcp

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// descriptor is a socket that an event loop reads. It is kept out of the Go
// runtime's poller, which would otherwise wake a second thread for each packet.
type descriptor struct {
	loops    *loops
	accepted net.Conn // until its first enrolment

	mu      sync.Mutex
	fd      int      // -1 once released: the number may be another file's by then
	waiting *os.File // what a write waits on
}

// scarceDelay is the pace of a connection that has to poll, because the process
// has no descriptor to spare for waiting properly.
const scarceDelay = 10 * time.Millisecond

func duplicate(fd int) (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) }

func wouldBlock(err error) bool { return errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) }

// file returns a duplicate that the runtime's poller watches, or nil.
func (d *descriptor) file() *os.File {
	fd, err := duplicate(d.fd)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), "socket")
}

// The descriptor is not released before endOfInput, so read needs no lock.
func (d *descriptor) read(c *conn) {
	var buffer []byte
	for !d.enrol(c) {
		if buffer == nil {
			buffer = make([]byte, smallFrameBytes)
		}
		switch n, err := unix.Read(d.fd, buffer); {
		case wouldBlock(err):
			time.Sleep(scarceDelay)
		case n <= 0:
			c.endOfInput(err == nil)
			return
		case !c.receive(buffer[:n]):
			c.await()
		}
	}
}

func (d *descriptor) enrol(c *conn) (ok bool) {
	nc := d.accepted
	if d.accepted = nil; nc == nil {
		file := d.file()
		if file == nil {
			return false
		}
		var err error
		nc, err = net.FileConn(file)
		file.Close()
		if err != nil {
			return false
		}
		if remote, ok := nc.RemoteAddr().(*net.TCPAddr); !ok || remote == nil { // the client is gone, and gnet needs its address
			nc.Close()
			return false
		}
	}
	return d.loops.enrol(nc, c)
}

func (d *descriptor) write(p []byte, wait bool) (written int, err error) {
	for {
		n, file, err := d.writeAtOnce(p[written:], wait)
		if written += n; written == len(p) || err != nil || !wait {
			return written, err
		}
		if file != nil {
			defer file.Close()
			n, err = file.Write(p[written:])
			return written + n, err
		}
		time.Sleep(scarceDelay)
	}
}

// writeAtOnce writes what fits. With wait, it returns a file for the rest.
func (d *descriptor) writeAtOnce(p []byte, wait bool) (n int, rest *os.File, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fd < 0 {
		return 0, nil, net.ErrClosed
	}
	if n, err = unix.Write(d.fd, p); wouldBlock(err) {
		n = 0
	} else if err != nil {
		return 0, nil, os.NewSyscallError("write", err)
	}
	if n < len(p) && wait {
		rest = d.file()
		d.waiting = rest
	}
	return n, rest, nil
}

// Shutting down fails only when the client has reset the connection already.
func (d *descriptor) shutdown(how int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fd >= 0 {
		_ = unix.Shutdown(d.fd, how)
	}
	if d.waiting != nil {
		_ = d.waiting.SetWriteDeadline(time.Unix(1, 0))
	}
}

func (d *descriptor) closeWrite() { d.shutdown(unix.SHUT_WR) }
func (d *descriptor) closeRead()  { d.shutdown(unix.SHUT_RD) }

func (d *descriptor) release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = unix.Close(d.fd)
	d.fd = -1
}
