package tcp

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
)

const handshakeTimeout = 10 * time.Second

// handshake completes a TLS connection's handshake, or closes it.
func handshake(listening context.Context, nc net.Conn) error {
	secure, ok := nc.(*tls.Conn)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(listening, handshakeTimeout)
	defer cancel()
	err := secure.HandshakeContext(ctx)
	if err == nil {
		return nil
	}
	// Nothing more can be done for a client that fails to take the reason.
	if plain := (tls.RecordHeaderError{}); errors.As(err, &plain) && plain.Conn != nil {
		refusal := protocol.Errorf(protocol.BadFrame, "this port speaks WOMP over TLS, not in plain text; connect with womps://")
		_ = plain.Conn.SetDeadline(time.Now().Add(lingerQuiet))
		_, _ = plain.Conn.Write(protocol.AppendReply(nil, protocol.Counted, &protocol.Reply{Status: protocol.StatusError, Err: refusal}))
		_, _ = io.Copy(io.Discard, plain.Conn)
	}
	_ = nc.Close()
	return err
}

// stream is a socket that a goroutine reads.
type stream struct {
	conn net.Conn
	// writing is held during a write, and from closeWrite until the client is told.
	writing sync.Mutex
}

func (s *stream) read(c *conn) {
	const idleBytes, busyBytes = 1 << 10, 16 << 10 // the most that one TLS record holds
	buffer := make([]byte, idleBytes)
	for {
		n, err := s.conn.Read(buffer)
		if n > 0 && !c.receive(buffer[:n]) {
			c.await()
		}
		if err != nil {
			c.endOfInput(errors.Is(err, io.EOF))
			return
		}
		if n == idleBytes && len(buffer) == idleBytes {
			buffer = make([]byte, busyBytes)
		}
	}
}

func (s *stream) write(p []byte, wait bool) (int, error) {
	if !wait {
		return 0, nil // TLS cannot resume a record that it wrote in part
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.conn.Write(p)
}

func (s *stream) closeWrite() {
	if !s.writing.TryLock() {
		s.closeRead()
		return
	}
	go func() {
		defer s.writing.Unlock()
		if half, ok := s.conn.(interface{ CloseWrite() error }); ok {
			_ = half.CloseWrite() // fails only if the client is gone
		}
	}()
}

// closeRead closes the socket beneath TLS, whose own Close would wait to write.
func (s *stream) closeRead() {
	nc := s.conn
	if secure, ok := nc.(*tls.Conn); ok {
		nc = secure.NetConn()
	}
	_ = nc.Close() // it may be closed already
}

// release gives closeWrite a moment to tell the client.
func (s *stream) release() {
	limit := time.AfterFunc(lingerLimit, s.closeRead)
	go func() {
		s.writing.Lock()
		defer s.writing.Unlock()
		limit.Stop()
		s.closeRead()
	}()
}
