// Package tcp serves WOMP over TCP and TLS.
//
// A plain connection is read and parsed on one of gnet's event loops, and holds
// no goroutine and no buffer while it is idle. A TLS connection, which gnet
// cannot read, has a goroutine, and so has a plain one when descriptors are scarce.
// Both feed the same conn, which turns bytes into requests for its session and
// replies back into bytes.
//
// It is not a public API.
package tcp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
)

// transport is what one listener's connections share.
type transport struct {
	srv      *server.Server
	loops    *loops
	partials *partials
	conns    sync.WaitGroup
}

// Serve accepts connections on l, which may be a TLS listener. It returns nil
// once l is closed and its connections have ended.
func Serve(srv *server.Server, l net.Listener) error {
	loops, err := startLoops(srv.Logger())
	if err != nil {
		return fmt.Errorf("cannot start the event loops: %w", err)
	}
	t := &transport{srv: srv, loops: loops, partials: newPartials(max(minPartialBytes, srv.Config().Limits.MaxFrameBytes))}
	listening, stop := context.WithCancel(context.Background())
	t.accept(listening, l)
	stop()
	t.conns.Wait()
	return loops.stop()
}

// accept outlasts every error but a closed listener. The usual one is a lack of
// descriptors: new connections then wait in the kernel until old ones end.
func (t *transport) accept(listening context.Context, l net.Listener) {
	var delay time.Duration
	var logged time.Time
	for {
		nc, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			if time.Since(logged) > time.Minute {
				logged = time.Now()
				t.srv.Logger().Warn("cannot accept a connection; trying again", "transport", "womp", "error", err)
			}
			delay = min(2*delay+time.Millisecond, 250*time.Millisecond)
			time.Sleep(delay)
			continue
		}
		delay = 0
		t.conns.Go(func() { t.serve(listening, nc) })
	}
}

func (t *transport) serve(listening context.Context, nc net.Conn) {
	remote := nc.RemoteAddr().String()
	if err := handshake(listening, nc); err != nil {
		t.srv.Logger().Debug("TLS handshake failed", "transport", "womp", "remote", remote, "error", err)
		return
	}
	socket := t.loops.adopt(nc)
	if socket == nil {
		socket = &stream{conn: nc}
	}
	c := newConn(t, socket, remote)
	_, secure := nc.(*tls.Conn)
	session, refusal := t.srv.Open(c, server.SessionInfo{Transport: "womp", Remote: remote, Secure: secure})
	if refusal != nil {
		c.refuse(refusal)
	}
	c.session = session
	socket.read(c)
}

// refuse answers a connection that gets no session.
func (c *conn) refuse(err *protocol.Error) {
	c.finished = true
	c.Send(&protocol.Reply{Status: protocol.StatusError, Err: err})
	_, _ = c.Flush(true) // a client that is gone needs no reason
	c.Close()
}
