package rest

import (
	"net/http"

	"github.com/wompmq/womp/server/internal/web"
	"github.com/wompmq/womp/server/rest/internal/jolokia"
)

// serveJolokia stands outside the mux, because Jolokia has its own escapes in paths and its own shape of errors.
func (s *Server) serveJolokia(w http.ResponseWriter, r *http.Request) {
	if !fromBrowser(r) {
		// ActiveMQ refuses a Jolokia request without an Origin, so programs make one up.
		r = r.Clone(r.Context())
		r.Header.Del("Origin")
	}
	if err := guard(s.srv.Config(), r); err != nil {
		jolokia.WriteError(w, err)
		return
	}
	if s.sendToLeader(w, r) {
		return
	}
	session, err := web.Open(s.srv, r)
	if err == nil {
		defer session.Release()
		err = jolokia.Serve(w, r, session)
	}
	if err != nil {
		jolokia.WriteError(w, err)
	}
}
