package cluster

import (
	"net"
	"sync/atomic"
	"time"
)

// closeWhenSilent closes a connection that has carried nothing for a whole interval while answers reports false.
//
// Raft allows a snapshot time in proportion to its size, which comes to hours. A receiver that froze, or was
// removed meanwhile, would keep the journal's segments on the leader's disk for that long.
func closeWhenSilent(c net.Conn, interval time.Duration, answers func() bool) net.Conn {
	w := &watchedConn{Conn: c}
	var check func()
	check = func() {
		active := w.active.Swap(false)
		switch {
		case w.closed.Load():
		case active || answers():
			time.AfterFunc(interval, check)
		default:
			w.Close()
		}
	}
	time.AfterFunc(interval, check)
	return w
}

// watchedConn notes whether it has been used or closed.
type watchedConn struct {
	net.Conn
	active, closed atomic.Bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	defer c.active.Store(true)
	return c.Conn.Read(p)
}

func (c *watchedConn) Write(p []byte) (int, error) {
	defer c.active.Store(true)
	return c.Conn.Write(p)
}

func (c *watchedConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}
