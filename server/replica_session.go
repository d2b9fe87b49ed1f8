package server

import (
	"strings"

	"github.com/wompmq/womp/protocol"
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

// anyNodeAnswers reports whether a follower answers the request, so that an operator can see its view of the
// cluster. Only HTTP clients may log in to a follower, because other clients find the leader through the refusal
// of CONNECT.
func (r *replicaSession) anyNodeAnswers(request *protocol.Request) bool {
	return request.Command == protocol.Cluster && request.Action <= protocol.ActionStatus ||
		request.Command == protocol.Connect && strings.HasPrefix(r.endpoint, "http")
}

// mayWrite is false for a leader whose lease has run out, because it was cut off or paused. Its broker may be
// about to deliver a message that has been acknowledged on the next leader.
func (r *replicaSession) mayWrite() bool { return r.term == nil || r.term.Leased() }

// term returns nil on a single node.
func (s *Session) term() Term {
	if s.replica == nil {
		return nil
	}
	return s.replica.term
}

// readCommitted waits for pending batches and then retries a read that found nothing. In a cluster, the journal
// gets a batch only after the cluster has committed it.
func (r *replicaSession) readCommitted(read func() (string, error)) (string, error) {
	if err := r.term.Flush(); err != nil {
		return "", err
	}
	content, err := read()
	if err != nil {
		// If the term has ended, the next leader may have removed the entry.
		if deposed := r.term.Flush(); deposed != nil {
			return "", deposed
		}
	}
	return content, err
}
