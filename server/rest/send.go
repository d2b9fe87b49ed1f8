package rest

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/bodytext"
	"github.com/wompmq/womp/server/internal/web"
)

var sendFields = []string{
	"content-type", "correlation-id", "delay", "delivery-mode", "duplicate-id", "group", "key", "priority",
	"producer-id", "reply-to", "sequence", "time-to-live", "x.NAME",
	"at", "every", "count", "cron", "time-zone",
}

// describeOnly are the headers of a delivery that the wire ignores on a PUT.
var describeOnly = []string{"timestamp", "redelivered", "delivery-count"}

func (s *Server) send(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	put, err := parseSend(w, r, session.Limits())
	if err != nil {
		return err
	}
	var answers *replyQueue
	if strings.EqualFold(put.ReplyTo, "auto") {
		answers, err = s.replyQueues.create(session)
		if err != nil {
			return err
		}
		put.ReplyTo = answers.destination
	}
	reply, scheduled, err := session.Send(put)
	if err != nil {
		if answers != nil {
			s.replyQueues.remove(answers)
		}
		return err
	}

	h := w.Header()
	if reply.MessageID != "" { // a resent sequence number has none
		location := messagePath(pathOf(destination(r)), reply.MessageID)
		if scheduled {
			location = schedulePath(reply.MessageID)
		}
		h.Set("Location", location)
		h.Set(headerPrefix+"Message-Id", reply.MessageID)
	}
	if reply.Timestamp != 0 {
		h.Set(headerPrefix+"Timestamp", strconv.FormatInt(reply.Timestamp, 10))
	}
	if reply.Duplicate {
		h.Set(headerPrefix+"Duplicate", "true")
	}
	if answers != nil {
		reply.ReplyTo = answers.destination
		h.Set(headerPrefix+"Reply-To", answers.destination)
		addLink(h, pathOf(answers.destination)+"/poller", "reply")
	}
	if isEnvelope(r.Header.Get("Content-Type")) {
		_ = writeEnvelope(w, http.StatusCreated, reply)
	} else {
		w.WriteHeader(http.StatusCreated)
	}
	return nil
}

func parseSend(w http.ResponseWriter, r *http.Request, limits *protocol.Limits) (protocol.Request, error) {
	put := web.Request(protocol.Put, destination(r))
	fields, err := web.Query(r)
	if err != nil {
		return put, err
	}
	fields = slices.DeleteFunc(append(fields, messageFields(r.Header)...), func(f web.Field) bool {
		return slices.Contains(describeOnly, f.Name)
	})
	body, err := web.ReadBody(w, r, limits.MaxFrameBytes, "max-frame")
	if err != nil {
		return put, err
	}
	contentType := r.Header.Get("Content-Type")
	if isEnvelope(contentType) {
		put, err = parseEnvelope(body, contentType, put.Destination, limits)
		if err == nil {
			err = fields.Apply(&put, sendFields...)
		}
		return put, err
	}
	put.ContentType = web.Text(contentType)
	web.SetBody(&put.Message, body)
	err = fields.Apply(&put, sendFields...)
	bodytext.MarkEncoded(&put.Message) // a field may have changed the content type
	return put, err
}
