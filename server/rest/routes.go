package rest

import (
	_ "embed"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

//go:embed openapi.json
var openAPI string

// methods are a path's handlers.
type methods map[string]http.HandlerFunc

// routes is the public interface. A test holds openapi.json against it.
func (s *Server) routes() map[string]methods {
	const get, put, post, del = http.MethodGet, http.MethodPut, http.MethodPost, http.MethodDelete
	in := s.inSession
	return map[string]methods{
		"/queues":                            {get: in(listDestinations)},
		"/queues/{name}":                     {get: in(showDestination), post: in(s.send), del: in(removeQueue)},
		"/queues/{name}/messages":            {get: in(listMessages), post: in(s.send), del: in(purge)},
		"/queues/{name}/messages/{id}":       {get: in(showMessage), del: in(deleteMessage)},
		"/queues/{name}/messages/{id}/state": {post: s.settle},
		"/queues/{name}/poller":              {post: in(s.pollQueue)},

		"/topics":                 {get: in(listDestinations)},
		"/topics/{name}":          {get: in(showDestination), post: in(s.send)},
		"/topics/{name}/messages": {post: in(s.send)},
		"/topics/{name}/events":   {get: in(streamEvents)},

		"/topics/{name}/subscriptions/{subscription}":                     {put: in(s.createSubscription), del: in(s.removeSubscription)},
		"/topics/{name}/subscriptions/{subscription}/poller":              {post: in(s.pollSubscription)},
		"/topics/{name}/subscriptions/{subscription}/messages/{id}/state": {post: s.settle},

		"/temp-queues/{name}":                     {post: in(s.send)},
		"/temp-queues/{name}/poller":              {post: in(s.pollReplyQueue)},
		"/temp-queues/{name}/messages/{id}/state": {post: s.settle},
		"/temp-topics/{name}":                     {post: in(s.send)},

		"/schedules":      {get: in(listSchedules)},
		"/schedules/{id}": {get: in(showSchedule), del: in(removeSchedule)},

		"/transactions":                {get: in(listTransactions)},
		"/transactions/{xid}":          {del: in(resolveTransaction(protocol.ActionForget))},
		"/transactions/{xid}/commit":   {post: in(resolveTransaction(protocol.ActionForceCommit))},
		"/transactions/{xid}/rollback": {post: in(resolveTransaction(protocol.ActionForceRollback))},

		"/":             {get: in(s.console.Page)},
		"/metrics":      {get: in(s.metrics.Serve)},
		"/healthz":      {get: healthy},
		"/readyz":       {get: s.ready},
		"/openapi.json": {get: describeAPI},
	}
}

func (s *Server) newMux() *http.ServeMux {
	routes := s.routes()
	for pattern, handler := range s.console.Routes() {
		method, path, _ := strings.Cut(pattern, " ")
		if routes[path] == nil {
			routes[path] = methods{}
		}
		routes[path][method] = s.inSession(handler)
	}

	mux := http.NewServeMux()
	for path, handlers := range routes {
		for _, spelling := range spellings(path) {
			mux.Handle(strings.TrimSuffix(spelling, "/")+"/{$}", handlers)
			if path != "/" {
				mux.Handle(spelling, handlers)
			}
		}
	}
	mux.HandleFunc("/", notFound)
	return mux
}

func notFound(w http.ResponseWriter, r *http.Request) {
	web.WriteProblem(w, protocol.Errorf(protocol.NotFound,
		"there is no %.200q; /openapi.json lists the paths, and a slash in a name is written %%2F", r.URL.EscapedPath()))
}

// spellings returns a path, and its singular if it has one: /queue/ for /queues/.
func spellings(path string) []string {
	for _, singular := range []string{"/queue", "/topic", "/temp-queue", "/temp-topic"} {
		if rest, ok := strings.CutPrefix(path, singular+"s"); ok {
			return []string{path, singular + rest}
		}
	}
	return []string{path}
}

func (m methods) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	if handler := m[method]; handler != nil {
		handler(w, r)
		return
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(m)), ", ")
	w.Header().Set("Allow", allowed)
	web.WriteProblem(w, web.Problemf(http.StatusMethodNotAllowed, protocol.UnknownCommand, "this path takes %s, not %.20s", allowed, r.Method))
}

// inSession runs a handler in a session of its own, logged in as the request's user.
func (s *Server) inSession(handler web.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.sendToLeader(w, r) {
			return
		}
		session, err := web.Open(s.srv, r)
		if err == nil {
			defer session.Release()
			err = handler(w, r, session)
		}
		if err != nil {
			web.WriteProblem(w, err)
		}
	}
}

func healthy(w http.ResponseWriter, _ *http.Request) { writeWord(w, "ok") }

func writeWord(w http.ResponseWriter, word string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, word+"\n")
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	if refusal := s.readiness(r); refusal != nil {
		web.WriteProblem(w, &web.Problem{Status: http.StatusServiceUnavailable, Err: refusal})
		return
	}
	if s.srv.Clustered() {
		writeWord(w, "leader")
		return
	}
	healthy(w, r)
}

func describeAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, openAPI)
}
