package cluster

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/server/cluster/internal/descriptors"
)

// Nodes talk on one port, inside TLS if they have a key. The caller sends the
// greeting, and then single bytes:
//
//	askReport   answered with | length 4 | a report, as JSON |
//	askRaft     the rest of the connection is Raft's
const (
	greeting       = "WOMP-CLUSTER 1\n"
	askReport      = 'S'
	askRaft        = 'R'
	maxReportBytes = 64 << 10
	// idleTimeout closes a silent connection. That also ends a snapshot whose sender has gone silent, which would
	// hold up all of Raft.
	idleTimeout = callTimeout
)

// network is a node's port, and its connections in both directions.
type network struct {
	listener net.Listener
	tls      *tls.Config // nil without a key
	report   func() report
	reserve  *descriptors.Reserve

	ctx     context.Context // ends every connection
	cancel  context.CancelFunc
	forRaft chan net.Conn
	serving sync.WaitGroup
}

func listen(address string, secure *tls.Config, report func() report) (*network, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w (--peers sets this address)", err)
	}
	w := &network{listener: listener, tls: secure, report: report, forRaft: make(chan net.Conn)}
	w.reserve = descriptors.NewReserve(reservedDescriptors)
	w.ctx, w.cancel = context.WithCancel(context.Background())
	w.serving.Go(w.accept)
	return w, nil
}

func (w *network) close() {
	w.cancel()
	w.listener.Close()
	w.serving.Wait()
	w.reserve.Close()
}

func (w *network) accept() {
	for {
		socket, err := w.reserve.Accept(w.listener)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(50 * time.Millisecond) // for descriptors to come free
			continue
		}
		w.serving.Go(func() {
			var c net.Conn = idleConn{w.track(socket)}
			if w.tls != nil {
				c = tls.Server(c, w.tls)
			}
			if !w.serve(c) {
				c.Close()
			}
		})
	}
}

// serve reports whether it has given the connection to Raft.
func (w *network) serve(c net.Conn) bool {
	p := make([]byte, len(greeting))
	if _, err := io.ReadFull(c, p); err != nil || string(p) != greeting {
		return false
	}
	for {
		if _, err := io.ReadFull(c, p[:1]); err != nil {
			return false
		}
		if p[0] != askReport {
			break
		}
		text, _ := json.Marshal(w.report()) // texts, numbers and booleans cannot fail
		if _, err := c.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(text))), text...)); err != nil {
			return false
		}
	}
	if p[0] != askRaft {
		return false
	}
	select {
	case w.forRaft <- c:
		return true
	case <-w.ctx.Done():
		return false
	}
}

// dial connects to a node, and returns its report.
func (w *network) dial(address string, timeout time.Duration) (net.Conn, report, error) {
	socket, err := w.reserve.Connect(func() (net.Conn, error) {
		return (&net.Dialer{Timeout: timeout}).DialContext(w.ctx, "tcp", address)
	})
	if err != nil {
		return nil, report{}, err
	}
	c := w.track(socket)
	if w.tls != nil {
		c = tls.Client(c, w.tls)
	}
	r, err := requestReport(c, greeting, timeout)
	if err != nil {
		c.Close()
		if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, errOtherKey) {
			err = fmt.Errorf("%s does not answer as a node; is it a port for replication, with the same --cluster-key? (%w)", address, withoutAddresses(err))
		}
		return nil, r, err
	}
	return c, r, nil
}

// requestReport sends the text first, and then requests a report and reads it.
func requestReport(c net.Conn, first string, timeout time.Duration) (r report, err error) {
	if err := c.SetDeadline(time.Now().Add(timeout)); err != nil {
		return r, err
	}
	if _, err := io.WriteString(c, first+string(askReport)); err != nil {
		return r, err
	}
	var length uint32
	if err := binary.Read(c, binary.LittleEndian, &length); err != nil {
		return r, err
	}
	if length > maxReportBytes {
		return r, errors.New("it speaks another protocol")
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(c, text); err != nil {
		return r, err
	}
	err = json.Unmarshal(text, &r)
	return r, err
}

// withoutAddresses strips the addresses from a network error, because the changing local port would make a
// repeated failure look new.
func withoutAddresses(err error) error {
	if op := (*net.OpError)(nil); errors.As(err, &op) && op.Source != nil {
		return op.Err
	}
	return err
}

// track returns a connection that is closed when the network closes.
func (w *network) track(socket net.Conn) net.Conn {
	return trackedConn{socket, context.AfterFunc(w.ctx, func() { socket.Close() })}
}

type trackedConn struct {
	net.Conn
	forget func() bool
}

func (c trackedConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

// idleConn ends when its caller has been silent for idleTimeout.
type idleConn struct{ net.Conn }

func (c idleConn) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(idleTimeout)) // if it is closed, Read says so
	n, err := c.Conn.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed) {
		err = io.EOF
	}
	return n, err
}

// raftStream is the network as a raft.StreamLayer.
type raftStream struct{ *Node }

func (s raftStream) Accept() (net.Conn, error) {
	select {
	case c := <-s.network.forRaft:
		return c, nil
	case <-s.network.ctx.Done():
		return nil, net.ErrClosed
	}
}

// Dial connects to a member, and fails if another incarnation answers at its address.
func (s raftStream) Dial(member raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	id, address := s.locate(member)
	c, r, err := s.network.dial(address, s.monitor.timeout)
	if err != nil {
		return nil, err
	}
	if r.ID != id {
		err = fmt.Errorf("%s is now %s, not %s", address, r.ID, id)
	} else if _, err = c.Write([]byte{askRaft}); err == nil {
		return closeWhenSilent(c, callTimeout, func() bool { return s.monitor.latest(address).is(id) }), nil
	}
	c.Close()
	return nil, err
}

func (s raftStream) Close() error {
	s.network.close()
	return nil
}

func (s raftStream) Addr() net.Addr {
	return memberAddr(raftAddress(s.id, s.settings.Address(s.settings.Node)))
}

type memberAddr raft.ServerAddress

func (memberAddr) Network() string  { return "tcp" }
func (a memberAddr) String() string { return string(a) }
