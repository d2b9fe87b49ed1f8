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
	count := max(min(runtime.GOMAXPROCS(0), runtime.NumCPU())/2, 1)
	l.client, err = gnet.NewClient(l, gnet.WithNumEventLoop(count), gnet.WithLogger(gnetLogger{logger}))
	if err != nil {
		return nil, err
	}
	return l, l.client.Start()
}

func (l *loops) stop() error { return l.client.Stop() }

// adopt returns a socket that the loops will read, or nil if they cannot.
func (l *loops) adopt(nc net.Conn) socket {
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
	if raw.Control(func(fd uintptr) { d.fd, err = duplicate(int(fd)) }) != nil || err != nil {
		return nil
	}
	if uint64(d.fd) >= l.scarceFrom {
		d.release()
		return nil
	}
	return d
}

// enrolment is one spell of a connection on a loop. A pause ends it.
type enrolment struct {
	conn   *conn
	opened bool
}

// enrol hands nc, which it closes, to a loop.
func (l *loops) enrol(nc net.Conn, c *conn) (ok bool) {
	e := &enrolment{conn: c}
	_, err := l.client.EnrollContext(nc, e)
	return err == nil && e.opened
}

func (l *loops) OnOpen(g gnet.Conn) ([]byte, gnet.Action) {
	g.Context().(*enrolment).opened = true
	return nil, gnet.None
}

func (l *loops) OnTraffic(g gnet.Conn) gnet.Action {
	p, _ := g.Next(-1) // asking for all that there is cannot fail
	if g.Context().(*enrolment).conn.receive(p) {
		return gnet.None
	}
	return gnet.Close
}

func (l *loops) OnClose(g gnet.Conn, err error) gnet.Action {
	if c := g.Context().(*enrolment).conn; c.pause != reading {
		go func() {
			c.await()
			c.socket.read(c)
		}()
	} else {
		c.endOfInput(errors.Is(err, io.EOF))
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
