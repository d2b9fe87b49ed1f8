// Package web is what the HTTP interface, the console and the metrics share:
// a session that is called like a function, Basic logins, and the translation
// of fields, bodies and errors.
package web

import (
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/wompmq/womp/internal/formfeed"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/internal/extension"
)

// Session is a broker session whose requests are calls. It is safe for
// concurrent use, and lives until the last of its holders releases it.
type Session struct {
	srv     *server.Server
	session *server.Session
	peer    *peer
	user    string

	submitting sync.Mutex

	mu      sync.Mutex
	holders int
}

// Handler answers a request in a session that is logged in. An error that it
// returns is the answer, so it returns none once it has written.
type Handler func(w http.ResponseWriter, r *http.Request, s *Session) error

// Open starts a session for a request, and logs in with its Basic credentials
// if the server has users.
func Open(srv *server.Server, r *http.Request) (*Session, error) { return open(srv, r, 0) }

// Identify checks a request's Basic credentials as Open does, and returns the user's name.
// It keeps no session, so it also works for a user who has reached max-connections.
func Identify(srv *server.Server, r *http.Request) (user string, err error) {
	s, err := open(srv, r, extension.FlagVerifyLogin)
	if err != nil {
		return "", err
	}
	s.Release()
	return s.user, nil
}

func open(srv *server.Server, r *http.Request, loginFlags protocol.Flags) (*Session, error) {
	info := server.SessionInfo{Transport: "http", Remote: r.RemoteAddr}
	if r.TLS != nil {
		info.Transport = "https"
	}
	s := &Session{srv: srv, peer: newPeer(srv.Budget()), holders: 1}
	var refusal *protocol.Error
	s.session, refusal = srv.Open(s.peer, info)
	if refusal != nil {
		return nil, &Problem{Status: http.StatusServiceUnavailable, Err: refusal}
	}
	if !s.session.Trusted() {
		if err := s.login(r, loginFlags); err != nil {
			s.Release()
			return nil, err
		}
	}
	return s, nil
}

func (s *Session) login(r *http.Request, flags protocol.Flags) error {
	login, passcode, ok := r.BasicAuth()
	if !ok {
		return protocol.Errorf(protocol.Unauthenticated, "this server has users; log in with HTTP Basic authentication")
	}
	s.user = Text(login)
	connect := protocol.Request{Command: protocol.Connect, Login: s.user, Passcode: Text(passcode), Flags: flags}
	if connect.Validate(s.Limits()) != nil {
		return protocol.Errorf(protocol.Unauthenticated, "the login or the password is too long, or holds a control character")
	}
	reply, err := s.Do(connect)
	if errors.Is(err, protocol.TooLarge) {
		return &Problem{Status: http.StatusTooManyRequests, Err: reply.Err} // the user has reached max-connections
	}
	return err
}

// User returns the name that the session logged in with, or "" on a server without users.
func (s *Session) User() string { return s.user }

// Limits returns the limits now in force.
func (s *Session) Limits() *protocol.Limits { return &s.srv.Config().Limits.Limits }

// Hold keeps the session open until one more Release.
func (s *Session) Hold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holders++
}

// Release undoes Open or Hold. The last one closes the session.
func (s *Session) Release() {
	s.mu.Lock()
	s.holders--
	last := s.holders == 0
	s.mu.Unlock()
	if last {
		s.session.Close()
	}
}

// Drop gives a reply's memory back to the budget. A handler needs it before another call that may wait for the
// budget, and in a session that outlives its request.
func (s *Session) Drop(reply *protocol.Reply) { s.peer.drop(reply) }

// Closed is closed once the session has ended, for whatever reason.
func (s *Session) Closed() <-chan struct{} { return s.peer.closed }

// Ended reports whether the session has ended.
func (s *Session) Ended() bool {
	select {
	case <-s.peer.closed:
		return true
	default:
		return false
	}
}

// Do runs a request and waits for its reply. A refusal is a *protocol.Error,
// and comes with its reply.
func (s *Session) Do(r protocol.Request) (*protocol.Reply, error) {
	return s.Await(s.Start(r))
}

// Send is Do for a PUT. It also reports whether the PUT made a schedule, which ActiveMQ's x-headers can ask for too.
func (s *Session) Send(put protocol.Request) (reply *protocol.Reply, scheduled bool, err error) {
	call, submitted := s.submit(put)
	reply, err = s.Await(call)
	return reply, submitted.Schedule != nil, err
}

// Start submits a request, for Await.
func (s *Session) Start(r protocol.Request) <-chan *protocol.Reply {
	call, _ := s.submit(r)
	return call
}

// submit also returns the request as the server has completed it.
func (s *Session) submit(r protocol.Request) (call <-chan *protocol.Reply, submitted *protocol.Request) {
	r.Selector = formfeed.ToSpace(r.Selector)
	if r.Err == nil {
		r.Err = r.Validate(s.Limits())
	}
	r.Flags &^= protocol.FlagQuiet
	r.Tag, call = s.peer.expect()

	s.submitting.Lock()
	defer s.submitting.Unlock()
	requests := []protocol.Request{r}
	if more := s.session.Submit(requests); !more {
		s.session.Wait()
	}
	return call, &requests[0]
}

// Await waits for the reply to a request that was started.
func (s *Session) Await(call <-chan *protocol.Reply) (*protocol.Reply, error) {
	return s.Result(<-call)
}

// Result interprets what a call yielded: nil means that the session ended first.
func (s *Session) Result(reply *protocol.Reply) (*protocol.Reply, error) {
	switch {
	case reply == nil && s.srv.Clustered():
		// The code is not not-leader, because that would invite the client to send the request again.
		return nil, protocol.Errorf(protocol.StoreFailed, "this request's connection ended before it was answered, as when the leader changes, and its outcome is unknown")
	case reply == nil:
		if refusal := s.srv.Ready(); refusal != nil {
			return nil, refusal
		}
		return nil, protocol.Errorf(protocol.ShuttingDown, "the server closed this request's connection before it was answered")
	case reply.Err != nil:
		return reply, reply.Err
	}
	return reply, nil
}

// Stats returns the counts of the destinations that match, or with "" of all,
// as far as the session's user may see them.
func (s *Session) Stats(destination string) ([]protocol.DestinationStats, error) {
	reply, err := s.Do(Request(protocol.Stats, destination))
	if err != nil || reply.Stats == nil {
		return nil, err
	}
	return reply.Stats.Destinations, nil
}

// Nodes returns the members of the server's cluster, or none on a single node.
func (s *Session) Nodes() ([]protocol.NodeStats, error) {
	if !s.srv.Clustered() {
		return nil, nil
	}
	reply, err := s.Do(protocol.Request{Command: protocol.Cluster})
	if err != nil {
		return nil, err
	}
	return reply.Stats.Nodes, nil
}

// Find returns a message without taking it. The request is a BROWSE with a MessageID.
func (s *Session) Find(browse protocol.Request) (*protocol.Message, error) {
	reply, err := s.Do(browse)
	if err != nil {
		return nil, err
	}
	if len(reply.Messages) == 0 {
		return nil, NoSuchMessage(&browse)
	}
	return &reply.Messages[0], nil
}

// NoSuchMessage is the error for a request whose MessageID found nothing.
func NoSuchMessage(r *protocol.Request) error {
	return protocol.Errorf(protocol.NotFound, "%s holds no message %q", r.Destination, r.MessageID)
}

// Subscribe makes a subscription and yields what it pushes. Deliveries count as
// written only when their batch's Done is called.
func (s *Session) Subscribe(r protocol.Request) (<-chan Batch, error) {
	s.peer.streaming.Store(true)
	_, err := s.Do(r)
	return s.peer.batches, err
}

// Request returns a request with only a command and a destination.
func Request(command protocol.Command, destination string) protocol.Request {
	return protocol.Request{Command: command, Message: protocol.Message{Destination: destination}}
}

// cloneReply copies a reply, whose slices the server reuses.
func cloneReply(r *protocol.Reply) *protocol.Reply {
	own := *r
	own.XHeaders = slices.Clone(r.XHeaders)
	own.Messages = slices.Clone(r.Messages)
	for i := range own.Messages {
		own.Messages[i].XHeaders = slices.Clone(own.Messages[i].XHeaders)
	}
	if r.Stats != nil {
		own.Stats = &protocol.Statistics{
			Destinations: slices.Clone(r.Stats.Destinations),
			Connections:  slices.Clone(r.Stats.Connections),
			Links:        slices.Clone(r.Stats.Links),
			Nodes:        slices.Clone(r.Stats.Nodes),
			Transactions: slices.Clone(r.Stats.Transactions),
			Schedules:    slices.Clone(r.Stats.Schedules),
		}
		for i := range own.Stats.Connections {
			c := &own.Stats.Connections[i]
			c.Holdings = slices.Clone(c.Holdings)
		}
	}
	return &own
}
