package web

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/wompmq/womp/protocol"
)

// Problem is a refusal with more to say than the wire's error does.
type Problem struct {
	Err       *protocol.Error
	Status    int    // 0 for the one that goes with the error's code
	MessageID string // the message that a rule failed on
}

func (p *Problem) Error() string { return p.Err.Error() }

// Unwrap returns the wire's error.
func (p *Problem) Unwrap() error { return p.Err }

// Problemf returns a refusal whose status is not the usual one of its code.
func Problemf(status int, code protocol.Code, format string, args ...any) *Problem {
	return &Problem{Status: status, Err: protocol.Errorf(code, format, args...)}
}

// StatusOf returns the HTTP status that stands for an error code.
func StatusOf(code protocol.Code) int {
	switch code {
	case protocol.Unauthenticated:
		return http.StatusUnauthorized
	case protocol.Forbidden:
		return http.StatusForbidden
	case protocol.NotFound, protocol.UnknownRule:
		return http.StatusNotFound
	case protocol.InUse, protocol.OutOfSequence:
		return http.StatusConflict
	case protocol.StaleAck:
		return http.StatusPreconditionFailed
	case protocol.TooLarge:
		return http.StatusRequestEntityTooLarge
	case protocol.RuleFailed:
		return http.StatusUnprocessableEntity
	case protocol.QueueFull:
		return http.StatusTooManyRequests
	case protocol.StoreFailed:
		return http.StatusInternalServerError
	case protocol.NotLeader, protocol.ShuttingDown:
		return http.StatusServiceUnavailable
	case protocol.StoreFull:
		return http.StatusInsufficientStorage
	}
	return http.StatusBadRequest
}

// WriteProblem answers with an error, as application/problem+json.
func WriteProblem(w http.ResponseWriter, err error) {
	var p *Problem
	if !errors.As(err, &p) {
		p = &Problem{}
		if !errors.As(err, &p.Err) {
			p.Err = protocol.Errorf(protocol.StoreFailed, "%v", err)
		}
	}
	status := p.Status
	if status == 0 {
		status = StatusOf(p.Err.Code)
	}
	SetStatusHeaders(w.Header(), status)
	writeJSON(w, status, "application/problem+json", struct {
		Title     string        `json:"title"`
		Status    int           `json:"status"`
		Code      protocol.Code `json:"code"`
		Detail    string        `json:"detail"`
		MessageID string        `json:"message-id,omitempty"`
		Leader    string        `json:"leader,omitempty"`
	}{http.StatusText(status), status, p.Err.Code, p.Err.Text, p.MessageID, p.Err.Leader})
}

// SetStatusHeaders sets the headers that tell a client what to do about a refusal.
func SetStatusHeaders(h http.Header, status int) {
	switch status {
	case http.StatusUnauthorized:
		h["WWW-Authenticate"] = []string{`Basic realm="WOMP", charset="UTF-8"`}
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		h.Set("Retry-After", "1")
	}
}

// WriteJSON answers with a value.
func WriteJSON(w http.ResponseWriter, status int, value any) {
	writeJSON(w, status, "application/json", value)
}

func writeJSON(w http.ResponseWriter, status int, contentType string, value any) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it fails only when the client has gone
}
