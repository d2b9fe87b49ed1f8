package rest

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

const defaultAckTimeout = 30 * time.Second

var (
	subscriptionPollFields = []string{"ack", "ack-timeout", "param.NAME", "rule", "wait"}
	queuePollFields        = append([]string{"key", "message-id", "selector"}, subscriptionPollFields...)
)

// poll is one request to a poller.
type poll struct {
	session *web.Session
	get     protocol.Request
	// Deliveries are always taken with ack client, so that one that never
	// reached its client can go back. With auto, the adapter acknowledges it.
	auto bool
}

func parsePoll(w http.ResponseWriter, r *http.Request, session *web.Session, allowed []string) (*poll, error) {
	get, err := web.Parse(w, r, protocol.Get, destination(r), allowed...)
	if err != nil {
		return nil, err
	}
	if seconds := r.Header.Get("Accept-Wait"); seconds != "" && get.Wait == 0 {
		n, err := strconv.ParseFloat(seconds, 64)
		if err != nil || !(n >= 0 && n < 1e9) {
			return nil, protocol.Errorf(protocol.BadHeader, "Accept-Wait is %.40q; it must be a number of seconds", seconds)
		}
		get.Wait = time.Duration(n * float64(time.Second))
	}
	p := &poll{session: session, get: get, auto: get.AckMode == protocol.AckAuto}
	p.get.AckMode = protocol.AckClient
	if get.AckTimeout == 0 {
		p.get.AckTimeout = defaultAckTimeout
	}
	// With a request-id, a waiting GET does not hold up the request that cancels it.
	p.get.RequestID = "poll"
	return p, nil
}

func (s *Server) pollQueue(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	p, err := parsePoll(w, r, session, queuePollFields)
	if err != nil {
		return err
	}
	return s.answerPoll(w, r, p)
}

func (s *Server) pollReplyQueue(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	p, err := parsePoll(w, r, session, queuePollFields)
	if err != nil {
		return err
	}
	queue, err := s.replyQueues.use(p.get.Destination, session.User())
	if err != nil {
		return err
	}
	defer s.replyQueues.done(queue)
	p.session = queue.owner.session
	return s.answerPoll(w, r, p)
}

func (s *Server) answerPoll(w http.ResponseWriter, r *http.Request, p *poll) error {
	if err := s.deliveries.admit(s.srv.Config().Limits.MaxConnections); err != nil {
		return err
	}
	reply, err := p.take(r.Context())
	defer p.session.Drop(reply)
	if err != nil {
		if reply != nil && reply.MessageID != "" {
			return &web.Problem{Err: reply.Err, MessageID: reply.MessageID}
		}
		return err
	}
	if !reply.HasMessage {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}

	collection := pathOf(reply.Destination)
	if p.get.Subscription != "" {
		collection = collectionPath(r)
	}
	d := s.deliveries.hold(p.session, messagePath(collection, reply.MessageID), reply.AckID, p.get.AckTimeout)
	if !p.auto {
		w.Header()["ETag"] = []string{`"` + d.etag + `"`}
		addLink(w.Header(), d.path+"/state", "acknowledgement")
	}
	reply.RequestID, reply.Subscription, reply.AckID = "", "", ""
	// If these fail the delivery has timed out, and is back in its queue already.
	if writeMessage(w, r, reply) != nil {
		_ = s.deliveries.settle(d, protocol.Request{Command: protocol.Nack, Flags: protocol.FlagUnseen})
	} else if p.auto {
		_ = s.deliveries.settle(d, protocol.Request{Command: protocol.Ack})
	}
	return nil
}

// take runs the GET. If its client hangs up while it waits, it ends empty, and
// a message that came at that very moment goes back as if never delivered.
func (p *poll) take(client context.Context) (*protocol.Reply, error) {
	call := p.session.Start(p.get)
	if p.get.Wait == 0 {
		// The hang-up is ignored, because the client may only have closed its sending side, as netcat does.
		client = context.Background()
	}
	var reply *protocol.Reply
	select {
	case reply = <-call:
		if p.get.Subscription != "" {
			p.detach()
		}
	case <-client.Done():
		p.detach()
		reply = <-call
	}
	if reply != nil && reply.HasMessage && client.Err() != nil {
		p.session.Drop(reply)
		_, err := p.session.Do(protocol.Request{Command: protocol.Nack, Flags: protocol.FlagUnseen, AckIDs: []string{reply.AckID}})
		return &protocol.Reply{Status: protocol.StatusEmpty}, err
	}
	return p.session.Result(reply)
}

// detach ends the poll's wait and its subscription, and keeps what was delivered.
func (p *poll) detach() {
	leave := web.Request(protocol.Unsubscribe, p.get.Destination)
	leave.Subscription, leave.Flags = p.get.Subscription, protocol.FlagKeep
	_, _ = p.session.Do(leave) // it fails only if there is nothing left to end
}

// writeMessage answers with a message, and reports whether the socket took all of it.
func writeMessage(w http.ResponseWriter, r *http.Request, reply *protocol.Reply) error {
	var err error
	if strings.Contains(reply.ReplyTo, "://") && !strings.Contains(reply.ReplyTo, ",") {
		addLink(w.Header(), pathOf(reply.ReplyTo), "reply-to")
	}
	if acceptsEnvelope(r) {
		err = writeEnvelope(w, http.StatusOK, reply)
	} else {
		describe(w.Header(), &reply.Message)
		w.Header().Set("Content-Length", strconv.Itoa(len(reply.Body)))
		w.WriteHeader(http.StatusOK)
		_, err = io.WriteString(w, reply.Body)
	}
	if err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}
