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

	"github.com/wompmq/womp/server/internal/transport"
	"github.com/wompmq/womp/server/internal/wrongport"
)

// spareSockets lets a broker that is at max-connections still say so, and answer probes.
const spareSockets = 64

// listener yields sockets whose headers are counted: net/http bounds those of
// one request, but reads any number at once, for clients that have not logged in.
type listener struct {
	net.Listener
	server *Server
	ports  *wrongport.Listener // nil if the listener does not know the server's ports
}

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	s := &socket{Conn: conn, headers: headerCount{budget: &l.server.headerBudget}, watch: l.ports.Watch(conn.RemoteAddr().String())}
	if secure, ok := conn.(*tls.Conn); ok {
		return secureSocket{s, secure}, nil
	}
	return s, nil
}

// trackSocket bounds the number of sockets. The broker counts only sessions, and an idle socket has none.
func (s *Server) trackSocket(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		if open := s.sockets.Add(1); open > int64(s.srv.Config().Limits.MaxConnections)+spareSockets {
			go conn.Close() // closing TLS writes, which must not hold up the accept loop
		}
	case http.StateIdle:
		socketOf(conn).endRequest()
	case http.StateClosed:
		socketOf(conn).endRequest()
		s.sockets.Add(-1)
	}
}

type socket struct {
	net.Conn
	headers headerCount
	active  atomic.Bool      // the headers are in, and the request is being answered
	watch   *wrongport.Watch // nil once the first read has ended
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

func socketOfRequest(r *http.Request) *socket { return r.Context().Value(socketKey{}).(*socket) }

// endHeaders notes that what follows on a request's socket is its body.
// http.StateActive would not do: a pipelined request can skip it.
func endHeaders(r *http.Request) { socketOfRequest(r).active.Store(true) }

func (s *socket) endRequest() {
	s.active.Store(false)
	s.headers.release()
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if s.active.Load() {
		return n, err
	}
	if s.watch != nil {
		mismatch := s.watch.Check(p[:n])
		s.watch = nil
		if mismatch != nil {
			return s.refuse("400 Bad Request", mismatch.Refusal)
		}
	}
	if fits := s.headers.grow(n); fits {
		return n, err
	}
	return s.refuse("429 Too Many Requests\r\nRetry-After: 1", "too many requests with large headers are arriving at once; send this one again")
}

// refuse answers and closes the connection, and returns the result of a Read at the end of the input.
func (s *socket) refuse(status, reason string) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(time.Second))
	_, _ = s.Write(refusal(status, reason))
	_ = s.Close()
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
func (s secureSocket) ConnectionState() tls.ConnectionState {
	// After a failed handshake, net/http's first read fails too.
	if err := transport.Handshake(context.Background(), s.tls, refusal("400 Bad Request", "this port speaks TLS; use https://")); err != nil {
		s.watch.HandshakeFailed(err)
	}
	return s.tls.ConnectionState()
}

// refusal returns the response to a request that never reached a handler.
func refusal(status, reason string) []byte {
	return []byte("HTTP/1.1 " + status + "\r\nContent-Type: text/plain; charset=utf-8\r\nConnection: close\r\n\r\n" + reason + "\n")
}
