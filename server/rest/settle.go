package rest

import (
	"net/http"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

// settle answers a POST to an acknowledgement link. It uses the session that holds the delivery and
// needs none of its own, so a user whose deliveries hold all of the user's connections can settle them.
func (s *Server) settle(w http.ResponseWriter, r *http.Request) {
	if s.sendToLeader(w, r) {
		return
	}
	user, err := web.Identify(s.srv, r)
	if err == nil {
		err = s.settleAs(w, r, user)
	}
	if err != nil {
		web.WriteProblem(w, err)
	}
}

func (s *Server) settleAs(w http.ResponseWriter, r *http.Request, user string) error {
	settlement, err := parseSettlement(w, r)
	if err != nil {
		return err
	}
	ifMatch := strings.Join(r.Header.Values("If-Match"), ",")
	if ifMatch == "" {
		return web.Problemf(http.StatusPreconditionRequired, protocol.BadHeader, "If-Match is missing; it must hold the ETag that came with the message")
	}
	path := messagePath(collectionPath(r), r.PathValue("id"))
	for etag := range strings.SplitSeq(ifMatch, ",") {
		// A proxy that compresses makes an ETag weak, and a shell eats its quotes.
		etag = strings.Trim(strings.TrimPrefix(strings.TrimSpace(etag), "W/"), `"`)
		d := s.deliveries.find(etag)
		if d == nil || d.user != user || d.path != path {
			continue
		}
		if err := s.deliveries.settle(d, settlement); err != nil {
			return err
		}
		s.replyQueues.settled(destination(r), settlement.Command == protocol.Ack)
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	return errStale()
}

// parseSettlement returns the ACK or NACK that a form asks for, without its ack-id.
func parseSettlement(w http.ResponseWriter, r *http.Request) (protocol.Request, error) {
	var settlement protocol.Request
	fields, err := web.Form(w, r)
	if err != nil {
		return settlement, err
	}
	switch value, _ := fields.Take("acknowledge"); strings.ToLower(strings.TrimSpace(value)) {
	case "true":
		settlement.Command = protocol.Ack
		err = fields.Apply(&settlement)
	case "false":
		settlement.Command = protocol.Nack
		err = fields.Apply(&settlement, "dead", "delay", "reason", "unseen")
	default:
		err = protocol.Errorf(protocol.BadHeader, "acknowledge is %.40q; it must be true or false", value)
	}
	return settlement, err
}
