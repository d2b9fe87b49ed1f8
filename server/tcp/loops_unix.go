//go:build unix

package tcp

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"runtime"

	"github.com/panjf2000/gnet/v2"
	"golang.org/x/sys/unix"

	"github.com/wompmq/womp/server/internal/transport"
)

// loops are gnet's event loops. They only read: gnet closes a socket at EOF,
// cannot pause, and buffers writes without bound. So each loop gets a duplicate
// of a socket, and replies are written to a descriptor that outlives it.
type loops struct {
	gnet.BuiltinEventEngine
	client *gnet.Client
	// A socket on a loop takes two descriptors, and one that a goroutine reads takes
	// one. Descriptors are given out lowest first; from this one on they are scarce.
	scarceFrom uint64
}

func startLoops(logger *slog.Logger) (*loops, error) {
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NOFILE, &limit); err != nil {
		return nil, err
	}
	l := &loops{scarceFrom: uint64(limit.Cur) / 3 * 2} //nolint:unconvert // its type differs between systems
	var err error
	// The other half of the cores sync, encode and write. Fewer loops also wake less often.
	count := max(runtime.GOMAXPROCS(0)/2, 1)
	l.client, err = gnet.NewClient(l, gnet.WithNumEventLoop(count), gnet.WithLogger(gnetLogger{logger}))
	if err != nil {
		return nil, err
	}
	return l, l.client.Start()
}

func (l *loops) stop() error { return l.client.Stop() }

// adopt returns a socket that the loops will read, or nil if they cannot.
func (l *loops) adopt(nc net.Conn) transport.Socket {
	plain, ok := nc.(*net.TCPConn)
	if !ok {
		return nil
	}
	// gnet would put an IPv6 zone's name, which package net shares, in its buffer pool.
	if remote, ok := nc.RemoteAddr().(*net.TCPAddr); !ok || remote.Zone != "" {
		return nil
	}
	raw, err := plain.SyscallConn()
	if err != nil {
		return nil
	}
	d := &descriptor{loops: l, accepted: plain}
	controlErr := raw.Control(func(fd uintptr) { d.fd, err = duplicate(int(fd)) })
	if controlErr != nil || err != nil {
		return nil
	}
	if uint64(d.fd) >= l.scarceFrom {
		d.Release()
		return nil
	}
	return d
}

// A registration is one period in which a loop reads a connection. A pause or a large frame ends it.
type registration struct {
	socket *descriptor
	conn   *transport.Conn
	opened bool
	paused bool
}

// register hands nc, which it closes, to a loop.
func (l *loops) register(nc net.Conn, r *registration) (ok bool) {
	_, err := l.client.EnrollContext(nc, r)
	return err == nil && r.opened
}

func (l *loops) OnOpen(g gnet.Conn) ([]byte, gnet.Action) {
	g.Context().(*registration).opened = true
	return nil, gnet.None
}

func (l *loops) OnTraffic(g gnet.Conn) gnet.Action {
	r := g.Context().(*registration)
	p, _ := g.Next(-1) // asking for all that there is cannot fail
	more := r.conn.Receive(p)
	r.paused = !more || r.conn.InLargeFrame()
	if r.paused {
		return gnet.Close
	}
	return gnet.None
}

func (l *loops) OnClose(g gnet.Conn, err error) gnet.Action {
	r := g.Context().(*registration)
	if r.paused {
		go func() {
			r.conn.Await()
			r.socket.ReadInto(r.conn)
		}()
	} else {
		r.conn.EndOfInput(errors.Is(err, io.EOF))
	}
	return gnet.None
}

// gnetLogger keeps gnet off standard output.
type gnetLogger struct{ logger *slog.Logger }

func (g gnetLogger) Debugf(string, ...any) {}
func (g gnetLogger) Infof(string, ...any)  {}

func (g gnetLogger) Warnf(format string, args ...any) {
	g.logger.Warn("event loop: " + fmt.Sprintf(format, args...))
}

func (g gnetLogger) Errorf(format string, args ...any) {
	g.logger.Error("event loop: " + fmt.Sprintf(format, args...))
}

func (g gnetLogger) Fatalf(format string, args ...any) { g.Errorf(format, args...) }
