package transport

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"time"
)

// An idle connection waits on a small buffer of its own. A busy one borrows a large buffer.
const smallReadBytes = 2 << 10

var (
	plainReadBuffers = bufferPool(64 << 10)
	tlsReadBuffers   = bufferPool(16 << 10) // a read returns at most one TLS record
)

func bufferPool(bytes int) *sync.Pool {
	return &sync.Pool{New: func() any { return new(make([]byte, bytes)) }}
}

// stream is the Socket of any net.Conn. A goroutine reads it.
type stream struct {
	conn   net.Conn
	direct directWriter
	// writing is held during a write that may wait, and from CloseWrite until the client is told.
	writing sync.Mutex
}

func newStream(conn net.Conn) *stream {
	s := &stream{conn: conn}
	s.direct.attach(conn)
	return s
}

func (s *stream) ReadInto(c *Conn) {
	small, largeBuffers := make([]byte, smallReadBytes), plainReadBuffers
	if _, secure := s.conn.(*tls.Conn); secure {
		largeBuffers = tlsReadBuffers
	}
	var n int
	var err error
	for err == nil {
		if n < smallReadBytes {
			n, err = s.readOnce(c, small)
			continue
		}
		large := largeBuffers.Get().(*[]byte)
		n, err = s.readOnce(c, *large)
		largeBuffers.Put(large)
	}
	c.EndOfInput(errors.Is(err, io.EOF))
}

func (s *stream) readOnce(c *Conn, buffer []byte) (int, error) {
	n, err := s.conn.Read(buffer)
	if n > 0 {
		if more := c.Receive(buffer[:n]); !more {
			c.Await()
		}
	}
	return n, err
}

func (s *stream) Write(p []byte, wait bool) (int, error) {
	if !wait {
		return s.direct.write(p)
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.conn.Write(p)
}

func (s *stream) Control(use func(fd uintptr)) {
	if socket, ok := s.beneathTLS().(syscall.Conn); ok {
		if raw, err := socket.SyscallConn(); err == nil {
			_ = raw.Control(use) // it fails only on a closed socket
		}
	}
}

func (s *stream) beneathTLS() net.Conn {
	if secure, ok := s.conn.(*tls.Conn); ok {
		return secure.NetConn()
	}
	return s.conn
}

func (s *stream) CloseWrite() {
	if idle := s.writing.TryLock(); !idle {
		s.CloseRead() // which aborts the waiting write
		return
	}
	go func() {
		defer s.writing.Unlock()
		if half, ok := s.conn.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite() // fails only if the client is gone
		}
	}()
}

// CloseRead closes the socket beneath TLS, because closing a TLS connection would wait to write.
func (s *stream) CloseRead() {
	_ = s.beneathTLS().Close() // it may be closed already
}

// Release gives CloseWrite a moment to tell the client.
func (s *stream) Release() {
	timeout := time.AfterFunc(maxLinger, s.CloseRead)
	go func() {
		s.writing.Lock()
		defer s.writing.Unlock()
		timeout.Stop()
		s.CloseRead()
	}()
}
