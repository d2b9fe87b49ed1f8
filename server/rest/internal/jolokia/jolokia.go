// Package jolokia answers the Jolokia requests with which autoscalers and monitoring scripts read the counters of
// ActiveMQ's queues and topics. Each read is a STATS in the caller's session.
package jolokia

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

// basePath is where ActiveMQ serves Jolokia.
const basePath = "/api/jolokia"

// Handles reports whether a request is for Jolokia.
func Handles(r *http.Request) bool {
	return r.URL.Path == basePath || strings.HasPrefix(r.URL.Path, basePath+"/")
}

// A response is the answer to one request. Jolokia gives its status here, and sends it with the HTTP status 200.
type response struct {
	Request   *request `json:"request,omitempty"`
	Value     any      `json:"value,omitempty"`
	Timestamp int64    `json:"timestamp,omitempty"` // in seconds
	ErrorType string   `json:"error_type,omitempty"`
	Error     string   `json:"error,omitempty"`
	Status    int      `json:"status"`
}

// An exception is an error under the name of the Java class by which Jolokia's clients know it.
type exception struct {
	status int
	class  string
	text   string
}

func (e *exception) Error() string { return e.class + " : " + e.text }

func illegalArgument(format string, args ...any) error {
	return &exception{http.StatusBadRequest, "java.lang.IllegalArgumentException", fmt.Sprintf(format, args...)}
}

func unsupported(format string, args ...any) error {
	return &exception{http.StatusInternalServerError, "java.lang.UnsupportedOperationException", fmt.Sprintf(format, args...)}
}

func instanceNotFound(format string, args ...any) error {
	return &exception{http.StatusNotFound, "javax.management.InstanceNotFoundException", fmt.Sprintf(format, args...)}
}

// exceptionOf also translates the broker's refusals.
func exceptionOf(err error) *exception {
	if e, ok := errors.AsType[*exception](err); ok {
		return e
	}
	e := &exception{http.StatusInternalServerError, "java.lang.IllegalStateException", err.Error()}
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		e.status, e.text = web.StatusOf(refusal.Code), refusal.Text
	}
	if problem, ok := errors.AsType[*web.Problem](err); ok && problem.Status != 0 {
		e.status = problem.Status
	}
	if e.status == http.StatusUnauthorized || e.status == http.StatusForbidden {
		e.class = "java.lang.SecurityException"
	}
	return e
}

func failure(r *request, err error) response {
	e := exceptionOf(err)
	return response{Request: r, ErrorType: e.class, Error: e.Error(), Status: e.status}
}

// WriteError refuses a whole HTTP request, with the error's status as the HTTP status too.
func WriteError(w http.ResponseWriter, err error) {
	refusal := failure(nil, err)
	web.SetStatusHeaders(w.Header(), refusal.Status)
	web.WriteJSON(w, refusal.Status, refusal)
}

// Serve answers a GET, or a POST with one request or an array of them. It is a [web.Handler].
func Serve(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	requests, bulk, err := readRequests(w, r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	if !bulk {
		_ = answer(w, session, &requests[0]) // it fails only when the client has gone
		return nil
	}
	_, _ = io.WriteString(w, "[")
	for i := range requests {
		if i > 0 {
			_, _ = io.WriteString(w, ",")
		}
		if answer(w, session, &requests[i]) != nil {
			break
		}
	}
	_, _ = io.WriteString(w, "]\n")
	return nil
}

// answer writes the response to one request, and returns the error of the write.
func answer(w io.Writer, session *web.Session, r *request) error {
	server := mbeanServer{session: session}
	defer server.release()
	value, err := server.run(r)
	result := response{Request: r, Value: value, Timestamp: time.Now().Unix(), Status: http.StatusOK}
	if err != nil {
		result = failure(r, err)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(result)
}
