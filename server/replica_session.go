package server

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/store"
)

var errOutcomeUnknown = protocol.Errorf(protocol.StoreFailed, "this node has lost the lead of its cluster, and the outcome of this request is unknown")

// replicaSession is what a session has in a cluster and not on a single node.
type replicaSession struct {
	term     Term // nil if the session began while the server stood by
	endpoint string
}

func (i SessionInfo) endpoint() string {
	if i.Secure {
		return i.Transport + "s"
	}
	return i.Transport
}

// replicaSession is called under the lock.
func (s *Server) replicaSession(info SessionInfo) *replicaSession {
	if s.cluster == nil {
		return nil
	}
	return &replicaSession{term: s.term, endpoint: info.endpoint()}
}

func (s *Session) refuseUnlessLeading(requests []protocol.Request) {
	r := s.replica
	why := s.server.ReadyOn(r.endpoint)
	if why == nil && r.term != nil {
		return
	}
	if why == nil {
		why = errChangingRole
	}
	for i := range requests {
		if request := &requests[i]; request.Err == nil && !r.anyNodeAnswers(request) {
			request.Err = why
		}
	}
}

// anyNodeAnswers lets an operator see a follower's view of the cluster. Only
// HTTP may log in for that: other clients find the leader by CONNECT's refusal.
func (r *replicaSession) anyNodeAnswers(request *protocol.Request) bool {
	return request.Command == protocol.Cluster && request.Action <= protocol.ActionStatus ||
		request.Command == protocol.Connect && strings.HasPrefix(r.endpoint, "http")
}

// mayWrite is false for a leader that was cut off or paused. Its broker may be
// offering a message that the next leader has since settled.
func (r *replicaSession) mayWrite() bool { return r.term == nil || r.term.Leased() }

// writeWhenSure holds outputs back until it is known whether the server still
// leads. If it does not, only errors leave.
func (s *Session) writeWhenSure(outputs []broker.Output) {
	leads := s.replica.term.AwaitLease(s.ctx)
	var renderer broker.Renderer
	done, ok := s.send(func() {
		for i := range outputs {
			r := renderer.Render(&outputs[i], s.name)
			if leads || r.Err != nil {
				s.peer.Send(r)
			} else if r.Command != protocol.Deliver {
				s.peer.Send(&protocol.Reply{
					Command: r.Command, Classic: r.Classic, RequestID: r.RequestID, Tag: r.Tag,
					Status: protocol.StatusError, Err: errOutcomeUnknown,
				})
			}
		}
	})
	if ok && !done {
		s.finishWrite()
		return
	}
	s.server.step(func(b *broker.Broker) { b.Written(s.conn, ok) })
}

// readCommitted looks again for a body that was not in the journal, which gets
// a batch only when the cluster has committed it.
func (r *replicaSession) readCommitted(reader *store.Reader, id uint64) (string, error) {
	if err := r.term.Flush(); err != nil {
		return "", err
	}
	content, err := reader.Read(id)
	if err != nil {
		// Unless the term still lasts, it may be the next leader that removed it.
		if deposed := r.term.Flush(); deposed != nil {
			return "", deposed
		}
	}
	return content, err
}
