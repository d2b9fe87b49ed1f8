//go:build unix

package cluster_test

import (
	"bytes"
	"io"
	"net"
	"sync"
	"testing"
)

// A network puts a proxy between each node and each other, and loses what it is told to.
type network struct {
	mu      sync.Mutex
	changed sync.Cond
	stalled map[route]bool // no bytes flow this way, on anybody's connections
	blocked map[route]bool // calls that go this way are cut off
	calls   map[net.Conn]route
	trap    *trap
}

// A trap is an action that waits for one kind of Raft's calls.
type trap struct {
	call   byte
	action func(route)
}

// Each of Raft's calls begins with a byte that gives its kind.
const (
	callRequestVote     = 1
	callInstallSnapshot = 2
	callTimeoutNow      = 3
)

// before runs the action once, when the next call of this kind has been sent and has yet to arrive.
func (w *network) before(call byte, action func(route)) {
	w.change(func() { w.trap = &trap{call, action} })
}

func (w *network) runTrap(sent []byte, r route) {
	sent = bytes.TrimPrefix(sent, []byte("R")) // the byte that hands a new connection to Raft
	var due *trap
	w.change(func() {
		if w.trap != nil && bytes.Contains(sent, []byte("ProtocolVersion")) && sent[0] == w.trap.call {
			due, w.trap = w.trap, nil
		}
	})
	if due != nil {
		due.action(r)
	}
}

type route struct{ from, to *node }

func (r route) back() route { return route{r.to, r.from} }

func newNetwork(t testing.TB) *network {
	w := &network{stalled: map[route]bool{}, blocked: map[route]bool{}, calls: map[net.Conn]route{}}
	w.changed.L = &w.mu
	t.Cleanup(w.heal)
	return w
}

// routeThroughProxies rewrites the nodes' --peers, so that they meet only through the network.
func routeThroughProxies(c cluster) *network {
	w := newNetwork(c[0].t)
	for _, from := range c {
		from.peers = c.peers(func(to *node) string {
			if to == from {
				return to.replication
			}
			return w.proxy(route{from, to})
		})
	}
	return w
}

// proxy returns an address that leads along the route.
func (w *network) proxy(r route) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(r.from.t, err)
	r.from.t.Cleanup(func() { l.Close() })
	go w.accept(l, r)
	return l.Addr().String()
}

func (w *network) accept(l net.Listener, r route) {
	for {
		caller, err := l.Accept()
		if err != nil {
			return
		}
		go w.connect(caller, r)
	}
}

func (w *network) connect(caller net.Conn, r route) {
	defer caller.Close()
	called, err := net.Dial("tcp", r.to.replication)
	if err != nil {
		return
	}
	defer called.Close()
	w.change(func() {
		w.calls[caller] = r
		if w.blocked[r] {
			caller.Close()
		}
	})
	defer w.change(func() { delete(w.calls, caller) })
	done := make(chan struct{}, 2)
	go w.carry(called, caller, r, done)
	go w.carry(caller, called, r.back(), done)
	<-done
}

// carry copies one direction of a connection. Like a real partition, a stall holds back the end of the connection
// as well as its bytes.
func (w *network) carry(to io.Writer, from io.Reader, r route, done chan<- struct{}) {
	buffer := make([]byte, 32<<10)
	for err := error(nil); err == nil; {
		var n int
		n, err = from.Read(buffer)
		w.runTrap(buffer[:n], r)
		w.mu.Lock()
		for w.stalled[r] {
			w.changed.Wait()
		}
		w.mu.Unlock()
		if _, writeErr := to.Write(buffer[:n]); writeErr != nil {
			break
		}
	}
	done <- struct{}{}
}

func (w *network) change(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.changed.Broadcast()
}

// stall holds back what one side sends to the other. It arrives, late, after heal.
func (w *network) stall(from, to cluster) {
	w.change(func() { mark(w.stalled, from, to) })
}

// block keeps one side from calling the other, though it still answers calls.
func (w *network) block(from, to cluster) {
	w.change(func() {
		mark(w.blocked, from, to)
		for caller, r := range w.calls {
			if w.blocked[r] {
				caller.Close()
			}
		}
	})
}

func mark(routes map[route]bool, from, to cluster) {
	for _, a := range from {
		for _, b := range to {
			routes[route{a, b}] = true
		}
	}
}

func (w *network) heal() {
	w.change(func() {
		clear(w.stalled)
		clear(w.blocked)
	})
}
