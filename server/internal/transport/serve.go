// Package transport is the connection handling that the protocol adapters share.
//
// It accepts connections, completes the TLS handshake, and opens a session at once,
// which starts the broker's login deadline. It then reads, charges unfinished
// frames to the server's budget, writes replies and heartbeats, and closes without losing the
// last replies. An adapter supplies a [Protocol], whose [Codec] turns bytes into
// requests and replies into bytes.
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/internal/wrongport"
)

// Protocol describes an adapter.
type Protocol struct {
	// Name identifies the protocol in STATS and in the log.
	Name string
	// NewCodec returns the codec of a new connection, whose session is not open yet.
	NewCodec func(*Conn) Codec
	// Linger is how long a client must be silent before a closed connection's socket is freed.
	Linger time.Duration
	// ReportsStall sends an error to a client that is disconnected for stalling inside a large frame.
	// Leave it false if clients would take the error as a refusal, and so would not resend the frame.
	ReportsStall bool
	// PlainTextRefusal is written to a client that sends plain text to a TLS listener.
	PlainTextRefusal []byte
	// Adopt, if it is set, may return a socket that an event loop reads. A goroutine
	// reads each connection for which Adopt returns nil.
	Adopt func(net.Conn) Socket
}

// A Codec translates for one connection. Decode and Discard are never called at the
// same time as each other, but Encode may be called at any time, also inside Decode.
//
// A codec that encodes WOMP frames also has the method Style of [server.Copier]. A codec whose server speaks first
// has the method Greet, which is called like Decode, once the session is open.
type Codec interface {
	// Decode takes the next bytes, which may be none, and submits the whole frames to
	// the session. It must not keep data. It may block unless an event loop reads the connection.
	Decode(data []byte, atEOF bool) Progress
	// Discard frees the undecoded input. Decode is not called afterwards.
	Discard()
	// Encode appends a reply or a delivery to out, under the rules of [server.Peer]'s Send.
	// It leaves large bodies to [Conn.Splices]. An error of the transport's own comes as a reply with the tag 0.
	Encode(out []byte, r *protocol.Reply) []byte
}

// Progress is the result of a call to Decode.
type Progress struct {
	Submitted   bool // at least one request went to the session
	SessionFull bool // Decode stopped early, and is to be called again once the session takes more requests
	Buffered    int  // the bytes that have arrived of an unfinished frame
}

// listener is what the connections of one net.Listener share.
type listener struct {
	Protocol
	srv    *server.Server
	logger *slog.Logger
	ports  *wrongport.Listener // nil if the listener does not know the server's ports
	conns  sync.WaitGroup
}

// Serve serves each connection that l accepts; l may be a TLS listener. Serve returns
// once l is closed and those connections have ended.
func Serve(srv *server.Server, l net.Listener, p Protocol) {
	shared := &listener{Protocol: p, srv: srv, logger: srv.Logger().With("transport", p.Name)}
	shared.ports, _ = l.(*wrongport.Listener)
	defer shared.conns.Wait()
	listening, stop := context.WithCancel(context.Background())
	defer stop()
	l = Retrying(l, shared.logger)
	for {
		nc, err := l.Accept()
		if err != nil {
			return
		}
		shared.conns.Go(func() { shared.serve(listening, nc) })
	}
}

func (l *listener) serve(listening context.Context, nc net.Conn) {
	remote := nc.RemoteAddr().String()
	watch := l.ports.Watch(remote)
	tlsConn, secure := nc.(*tls.Conn)
	if secure {
		if err := Handshake(listening, tlsConn, l.PlainTextRefusal); err != nil {
			watch.HandshakeFailed(err)
			l.logger.Debug("TLS handshake failed", "remote", remote, "error", err)
			return
		}
	}
	var socket Socket
	if l.Adopt != nil {
		socket = l.Adopt(nc)
	}
	if socket == nil {
		socket = newStream(nc)
	}
	c := newConn(l, socket, remote)
	c.in.watch = watch
	c.open(server.SessionInfo{Transport: l.Name, Remote: remote, Secure: secure})
	socket.ReadInto(c)
}

// Retrying returns a listener whose Accept fails only when l is closed. The usual
// other error is a lack of descriptors: new connections then wait in the kernel until old ones end.
func Retrying(l net.Listener, logger *slog.Logger) net.Listener {
	return &retryingListener{Listener: l, logger: logger}
}

type retryingListener struct {
	net.Listener
	logger   *slog.Logger
	loggedAt time.Time
}

func (l *retryingListener) Accept() (net.Conn, error) {
	const maxDelay = 250 * time.Millisecond
	for delay := time.Millisecond; ; delay = min(2*delay, maxDelay) {
		nc, err := l.Listener.Accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return nc, err
		}
		if time.Since(l.loggedAt) > time.Minute {
			l.loggedAt = time.Now()
			l.logger.Warn("cannot accept a connection; trying again", "error", err)
		}
		time.Sleep(delay)
	}
}
