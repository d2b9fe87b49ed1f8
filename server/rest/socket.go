package rest

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// minHeaderBudget bounds the large headers in memory, unless two requests at the limit take more.
	minHeaderBudget = 8 << 20
	// spareSockets lets a broker that is at max-connections still say so, and answer probes.
	spareSockets = 64
)

// listener yields sockets whose headers are counted: net/http bounds those of
// one request, but reads any number at once, for clients that have not logged in.
type listener struct {
	net.Listener
	server *Server
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	s := &socket{
		Conn: conn, headers: account{shared: &l.server.headerBytes},
		budget: max(minHeaderBudget, 2*int64(l.server.http.MaxHeaderBytes)),
	}
	if secure, ok := conn.(*tls.Conn); ok {
		return secureSocket{s, secure}, nil
	}
	return s, nil
}

// follow bounds the sockets. The broker counts sessions, and an idle socket has none.
func (s *Server) follow(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		if s.sockets.Add(1) > int64(s.srv.Config().Limits.MaxConnections)+spareSockets {
			go conn.Close() // closing TLS writes, which must not hold up the accept loop
		}
	case http.StateIdle:
		socketOf(conn).rest()
	case http.StateClosed:
		socketOf(conn).rest()
		s.sockets.Add(-1)
	}
}

type socket struct {
	net.Conn
	headers account
	budget  int64
	active  atomic.Bool // the headers are in, and the request is being answered
}

func socketOf(conn net.Conn) *socket {
	if secure, ok := conn.(secureSocket); ok {
		return secure.socket
	}
	return conn.(*socket)
}

type socketKey struct{}

func withSocket(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, socketKey{}, socketOf(conn))
}

// endHeaders notes that what follows on a request's socket is its body.
// http.StateActive would not do: a pipelined request can skip it.
func endHeaders(r *http.Request) { r.Context().Value(socketKey{}).(*socket).active.Store(true) }

func (s *socket) rest() {
	s.active.Store(false)
	s.headers.clear()
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if s.active.Load() || s.headers.add(n, s.budget) {
		return n, err
	}
	refuseSocket(s.Conn, "429 Too Many Requests\r\nRetry-After: 1", "too many requests with large headers are arriving at once; send this one again")
	return 0, io.EOF
}

// CloseWrite lets net/http end a refused upload without losing the answer.
func (s *socket) CloseWrite() error {
	if conn, ok := s.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}

type secureSocket struct {
	*socket
	tls *tls.Conn
}

// ConnectionState is what net/http calls first, on the socket's own goroutine.
// After a failed handshake its first read fails too.
func (s secureSocket) ConnectionState() tls.ConnectionState {
	_ = s.SetDeadline(time.Now().Add(headerTimeout))
	if notTLS, ok := errors.AsType[tls.RecordHeaderError](s.tls.Handshake()); ok && notTLS.Conn != nil {
		refuseSocket(notTLS.Conn, "400 Bad Request", "this port speaks TLS; use https://")
	}
	_ = s.SetDeadline(time.Time{})
	return s.tls.ConnectionState()
}

// refuseSocket answers a request that never reached a handler, and ends its connection.
func refuseSocket(conn net.Conn, status, why string) {
	_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
	_, _ = io.WriteString(conn, "HTTP/1.1 "+status+"\r\nContent-Type: text/plain; charset=utf-8\r\nConnection: close\r\n\r\n"+why+"\n")
	_ = conn.Close()
}
