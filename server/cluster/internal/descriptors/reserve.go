// Package descriptors keeps some file descriptors back, so that the files and
// sockets that matter most can be opened when clients have taken all others.
package descriptors

import (
	"net"
	"os"
	"sync"

	"github.com/wompmq/womp/store/vfs"
)

// A Reserve holds descriptors open until they are needed. It is safe for concurrent use.
//
// Whatever else opens a descriptor at the same moment may get one that the
// reserve has let go. So a reserve makes a shortage rare, and does not rule it out.
type Reserve struct {
	mu   sync.Mutex
	size int
	held []*os.File
}

// NewReserve returns a reserve of so many descriptors, or of as many as there are.
func NewReserve(size int) *Reserve {
	r := &Reserve{size: size}
	r.Refill()
	return r
}

// Refill takes free descriptors until the reserve has its size.
func (r *Reserve) Refill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.held) < r.size {
		file, err := os.Open(os.DevNull)
		if err != nil {
			return
		}
		r.held = append(r.held, file)
	}
}

// release closes one descriptor, and reports whether there was one.
func (r *Reserve) release() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := len(r.held) - 1
	if last < 0 {
		return false
	}
	r.held[last].Close()
	r.held = r.held[:last]
	return true
}

// Close gives all descriptors back for good.
func (r *Reserve) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, file := range r.held {
		file.Close()
	}
	r.held, r.size = nil, 0
}

// open repeats a call for as long as it lacks a descriptor and the reserve has one.
func open[T any](r *Reserve, call func() (T, error)) (T, error) {
	defer r.Refill() // the call may have failed, or have closed the descriptor again
	for {
		opened, err := call()
		if !vfs.IsOutOfDescriptors(err) || !r.release() {
			return opened, err
		}
	}
}

// Accept uses the reserve only for a connection that is waiting. An accept fails for lack of a
// descriptor even if none is, and would then leave the reserve's descriptor for others to take.
func (r *Reserve) Accept(listener net.Listener) (net.Conn, error) {
	c, err := listener.Accept()
	if err == nil {
		return conn{c, r}, nil
	}
	if vfs.IsOutOfDescriptors(err) && hasWaitingConnection(listener) {
		return r.Connect(listener.Accept)
	}
	return nil, err
}

// Connect runs a dial that may use the reserve. Closing the connection refills the reserve.
func (r *Reserve) Connect(connect func() (net.Conn, error)) (net.Conn, error) {
	c, err := open(r, connect)
	if err != nil {
		return nil, err
	}
	return conn{c, r}, nil
}

type conn struct {
	net.Conn
	reserve *Reserve
}

func (c conn) Close() error {
	defer c.reserve.Refill()
	return c.Conn.Close()
}
