package server

import (
	"cmp"
	"context"
	"errors"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/internal/budget"
)

// Peer is a transport's end of a session. Send and Flush are never called at the
// same time, but may be called inside any method of a Session: a transport holds
// no lock that they need while it calls one.
type Peer interface {
	// Send buffers a reply or a delivery, in the order it must be written. It must
	// not block or call the session. r and its slices are good only during the
	// call; its strings may be kept.
	Send(r *protocol.Reply)
	// Flush writes what is buffered. With wait false it must not block, and reports
	// whether all is written; if not, it is called again with wait true, on a
	// goroutine of its own. An error other than ErrOutputLost closes the session.
	Flush(wait bool) (done bool, err error)
	// Close ends the connection. It is called once: after the last Flush, or during
	// a Flush that waits, which it must abort.
	Close()
}

// ErrOutputLost, from Flush, says that nothing more can reach the client. The session stays open for the
// requests that have arrived, and the transport calls Finish once it has submitted the last of them.
var ErrOutputLost = errors.New("the client can no longer be written to")

var errPanic = errors.New("a panic ended the connection")

// SessionInfo is what STATS shows of a connection.
type SessionInfo struct {
	Transport, Remote string
	Secure            bool // it came to a TLS listener, so a follower names the leader's TLS address
}

// Session is one client's connection to the broker.
type Session struct {
	server  *Server
	peer    Peer
	conn    *broker.Conn
	name    string          // of the broker
	replica *replicaSession // nil on a single node
	resumed chan struct{}   // holds a signal once a paused session takes requests again
	ctx     context.Context
	cancel  context.CancelFunc
	account *budget.Account

	flushing atomic.Bool // the peer is in a Flush that waits

	mu      sync.Mutex
	sending bool // the peer is in Send, or in a Flush that does not wait
	ended   bool

	backup backup
}

func sessionOf(c *broker.Conn) *Session { return c.Owner.(*Session) }

// Open starts a session.
func (s *Server) Open(peer Peer, info SessionInfo) (*Session, *protocol.Error) {
	return s.open(peer, info, func(b *broker.Broker) (*broker.Conn, *protocol.Error) { return b.Open(info.Transport, info.Remote) })
}

func (s *Server) open(peer Peer, info SessionInfo, admit func(*broker.Broker) (*broker.Conn, *protocol.Error)) (*Session, *protocol.Error) {
	session := &Session{server: s, peer: peer, resumed: make(chan struct{}, 1)}
	session.ctx, session.cancel = context.WithCancel(context.Background())
	session.account = s.budget.NewAccount((*budgetClient)(session))
	var err *protocol.Error
	running := s.step(func(b *broker.Broker) {
		session.conn, err = admit(b)
		if err == nil {
			session.conn.Owner, session.name = session, b.Name()
			session.conn.SetAccount(session.account)
			session.replica = s.replicaSession(info)
		}
	})
	if !running {
		err = cmp.Or(s.ReadyOn(info.endpoint()), errChangingRole)
	}
	if err != nil {
		session.cancel()
		return nil, err
	}
	return session, nil
}

const (
	// requestsPerStep bounds one hold of the lock.
	requestsPerStep = 512
	// stepsPerSubmit bounds how long costly requests keep the goroutine that read them, which may be an
	// event loop. The broker runs the rest of them in later steps.
	stepsPerSubmit = 4
)

var contentBuffers = sync.Pool{New: func() any { return new([requestsPerStep]string) }}

// Submit runs requests in order, and may change them. A request with an Err is answered
// with that error in its turn. When more is false, the transport stops reading until Wait returns.
func (s *Session) Submit(requests []protocol.Request) (more bool) {
	cfg, buffer := s.server.Config(), contentBuffers.Get().(*[requestsPerStep]string)
	if s.replica != nil {
		s.refuseUnlessLeading(requests)
	}
	more = true
	for extraSteps := stepsPerSubmit - 1; len(requests) > 0; {
		n := min(len(requests), requestsPerStep)
		part, contents := requests[:n], buffer[:n]
		for i := range part {
			if r := &part[i]; len(r.XHeaders) > 0 && r.Command == protocol.Put && r.Err == nil {
				s.server.readForeignHeaders(r)
			}
			contents[i] = broker.Prepare(&part[i], cfg)
			if cfg.Logging {
				s.log(&part[i])
			}
		}
		var taken int
		taken, more = s.submitStep(part, contents, extraSteps == 0)
		for ; taken < n; extraSteps-- {
			var next int
			next, more = s.submitStep(part[taken:], contents[taken:], extraSteps == 1)
			taken += next
		}
		clear(contents)
		requests = requests[n:]
	}
	contentBuffers.Put(buffer)
	return more
}

// submitStep gives the broker as many requests as one step runs, or else all of them.
func (s *Session) submitStep(requests []protocol.Request, contents []string, all bool) (taken int, more bool) {
	taken, more = len(requests), true
	s.server.step(func(b *broker.Broker) {
		if all {
			more = b.Submit(s.conn, requests, contents)
		} else {
			taken, more = b.SubmitSome(s.conn, requests, contents)
		}
		if !more && len(s.resumed) > 0 {
			s.dropStaleSignal()
		}
	})
	return taken, more
}

func (s *Session) dropStaleSignal() {
	select {
	case <-s.resumed:
	default:
	}
}

func (s *Session) log(r *protocol.Request) {
	attributes := []any{"command", r.Command.String(), "connection", s.conn.ID(), "remote", s.conn.Remote()}
	if r.Destination != "" {
		attributes = append(attributes, "destination", r.Destination)
	}
	if r.Err != nil {
		attributes = append(attributes, "error", r.Err.Code)
	}
	s.server.logger.Info("request", attributes...)
}

// Wait blocks until the session takes more requests, or has closed.
func (s *Session) Wait() {
	select {
	case <-s.resumed:
	case <-s.ctx.Done():
	}
}

// WaitFor is Wait with a timeout. It reports false if the timeout passed first.
func (s *Session) WaitFor(timeout time.Duration) (ended bool) {
	select {
	case <-s.resumed:
	case <-s.ctx.Done():
	case <-time.After(timeout):
		return false
	}
	return true
}

func (s *Session) signal() {
	select {
	case s.resumed <- struct{}{}:
	default:
	}
}

// Heard notes that bytes have arrived, which counts as a heartbeat. Submit does that too.
func (s *Session) Heard() { s.server.step(func(b *broker.Broker) { b.Heard(s.conn) }) }

// Trusted reports whether the client has logged in, or the server has no users.
func (s *Session) Trusted() bool { return s.conn.Trusted() }

// RequestsWait reports whether a new request would wait behind others, which may take long.
func (s *Session) RequestsWait() bool { return s.conn.RequestsWait() }

// Finish notes that the client has closed its sending side. What it sent is run
// and answered, and then the peer is closed.
func (s *Session) Finish() { s.server.step(func(b *broker.Broker) { b.Finish(s.conn) }) }

// LoseOutput tells the session what ErrOutputLost does, when the transport learns that outside Flush.
func (s *Session) LoseOutput() { s.server.step(func(b *broker.Broker) { b.LoseOutput(s.conn) }) }

// Close ends the session at once, and drops the requests that have not run. It is safe to call twice, from any goroutine.
func (s *Session) Close() { s.server.step(func(b *broker.Broker) { b.Close(s.conn) }) }

// write sends outputs without blocking, and leaves to a goroutine what the socket does not take at once.
func (s *Session) write(t *turn, outputs []broker.Output) {
	if s.replica != nil && !s.replica.mayWrite() || broker.LargeBytes(outputs) > 0 {
		go s.writeAside(outputs)
		return
	}
	done, err := s.send(func() {
		copier, _ := s.peer.(Copier)
		for i := range outputs {
			if copier != nil && len(t.Writes) > 1 {
				if frame := t.frame(&outputs[i], copier.Style(), s.name); frame != nil {
					copier.SendFrame(frame)
					continue
				}
			}
			s.peer.Send(t.renderer.Render(&outputs[i], s.name))
		}
	})
	if err == nil && !done {
		go s.finishWrite()
		return
	}
	t.written = append(t.written, written{s.conn, err})
}

// send calls fill, which gives the peer its replies, and then flushes the peer without waiting.
func (s *Session) send(fill func()) (done bool, err error) {
	if open := s.beginSending(); !open {
		return false, net.ErrClosed
	}
	err = s.guard(func() (err error) {
		fill()
		done, err = s.peer.Flush(false)
		return err
	})
	s.endSending()
	return done, err
}

func (s *Session) finishWrite() {
	err := s.guard(func() error {
		s.flushing.Store(true)
		defer s.flushing.Store(false)
		_, err := s.peer.Flush(true)
		return err
	})
	s.server.step(written{s.conn, err}.report)
}

// guard turns a panic in work into an error, so that it ends only this connection.
func (s *Session) guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.server.logger.Error("closing a connection after a panic", "connection", s.conn.ID(), "cause", cause, "stack", string(debug.Stack()))
			err = errPanic
		}
	}()
	return work()
}

func (s *Session) beginSending() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sending = !s.ended
	return s.sending
}

func (s *Session) endSending() {
	s.mu.Lock()
	s.sending = false
	ended := s.ended
	s.mu.Unlock()
	if ended {
		s.peer.Close()
	}
}

// closed is called after the broker has closed the connection.
func (s *Session) closed() {
	s.cancel()
	s.account.Close()
	s.mu.Lock()
	s.ended = true
	sending := s.sending
	s.mu.Unlock()
	if !sending {
		s.peer.Close()
	}
}

// BrokerName returns the name with which the broker's message ids and temporary destinations begin.
func (s *Session) BrokerName() string { return s.name }
