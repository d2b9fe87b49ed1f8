//go:build unix

package tcp

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wompmq/womp/server/internal/transport"
)

// descriptor is a transport.Socket that an event loop reads. It is kept out of the Go
// runtime's poller, which would otherwise wake a second thread for each packet.
type descriptor struct {
	loops    *loops
	accepted net.Conn // until the socket is first registered with a loop

	mu      sync.Mutex
	fd      int      // -1 once released: another file may have the number by then
	waiting *os.File // what a write waits on
}

// pollDelay is the pace of a connection that has to poll, because the process
// has no descriptor to spare for waiting properly.
const pollDelay = 10 * time.Millisecond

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

// ReadInto hands the socket to a loop. It reads the socket itself inside a large frame, and for as long as no
// loop takes it. The descriptor is not released before EndOfInput, so reading needs no lock.
func (d *descriptor) ReadInto(c *transport.Conn) {
	for {
		if !c.InLargeFrame() {
			if registered := d.register(c); registered {
				return
			}
		}
		if err := d.readFrame(c); err != nil {
			c.EndOfInput(errors.Is(err, io.EOF))
			return
		}
	}
}

var readBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// readFrame reads once, and then to the end of a large frame.
func (d *descriptor) readFrame(c *transport.Conn) error {
	read := d.poll
	if c.InLargeFrame() {
		if file := d.file(); file != nil {
			defer file.Close()
			read = file.Read
		}
	}
	for {
		buffer := readBuffers.Get().(*[64 << 10]byte)
		n, err := read(buffer[:])
		more := n == 0 || c.Receive(buffer[:n])
		readBuffers.Put(buffer)
		if !more {
			c.Await()
		}
		if err != nil || !c.InLargeFrame() {
			return err
		}
	}
}

// poll reads what has arrived, or else sleeps for a moment and returns nothing.
func (d *descriptor) poll(p []byte) (int, error) {
	switch n, err := unix.Read(d.fd, p); {
	case wouldBlock(err):
		time.Sleep(pollDelay)
		return 0, nil
	case err != nil:
		return 0, os.NewSyscallError("read", err)
	case n == 0:
		return 0, io.EOF
	default:
		return n, nil
	}
}

func (d *descriptor) register(c *transport.Conn) (ok bool) {
	nc := d.accepted
	d.accepted = nil
	if nc == nil {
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
	return d.loops.register(nc, &registration{socket: d, conn: c})
}

func (d *descriptor) Write(p []byte, wait bool) (written int, err error) {
	for {
		n, file, err := d.writeAtOnce(p[written:], wait)
		written += n
		if written == len(p) || err != nil || !wait {
			return written, err
		}
		if file != nil {
			defer file.Close()
			n, err = file.Write(p[written:])
			return written + n, err
		}
		time.Sleep(pollDelay)
	}
}

// writeAtOnce writes what fits. With wait, it returns a file for the rest.
func (d *descriptor) writeAtOnce(p []byte, wait bool) (n int, rest *os.File, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fd < 0 {
		return 0, nil, net.ErrClosed
	}
	n, err = unix.Write(d.fd, p)
	if wouldBlock(err) {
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

func (d *descriptor) Control(use func(fd uintptr)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.fd >= 0 {
		use(uintptr(d.fd))
	}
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

func (d *descriptor) CloseWrite() { d.shutdown(unix.SHUT_WR) }
func (d *descriptor) CloseRead()  { d.shutdown(unix.SHUT_RD) }

func (d *descriptor) Release() {
	d.mu.Lock()
	defer d.mu.Unlock()
	_ = unix.Close(d.fd)
	d.fd = -1
}
