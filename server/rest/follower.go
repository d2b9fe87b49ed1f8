package rest

import (
	"net/http"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

// readiness returns why the server takes no requests. A follower names the
// leader's address for the request's own scheme.
func (s *Server) readiness(r *http.Request) *protocol.Error { return s.srv.ReadyOn(httpScheme(r)) }

func httpScheme(r *http.Request) string {
	if r.TLS != nil {
		return "https"
	}
	return "http"
}

// sendToLeader answers for a follower, and reports whether it has. It comes
// before anything is run, so a client that follows the 307 does nothing twice.
//
// The metrics are each node's own. So is the console while there is no leader to
// send a browser to, and a page that is open cannot follow to another origin.
func (s *Server) sendToLeader(w http.ResponseWriter, r *http.Request) bool {
	why, path := s.readiness(r), r.URL.Path
	switch {
	case why == nil || why.Code != protocol.NotLeader:
		return false
	case path == "/metrics" || strings.HasPrefix(path, "/console/") || path == "/" && why.Leader == "":
		return false
	case why.Leader == "":
		web.WriteProblem(w, why)
	default:
		w.Header().Set("Location", httpScheme(r)+"://"+why.Leader+r.URL.RequestURI())
		web.WriteProblem(w, &web.Problem{Status: http.StatusTemporaryRedirect, Err: why})
	}
	return true
}
