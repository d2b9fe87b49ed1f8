package rest

import (
	"net/http"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

const defaultListed, maxListed = 1000, 100_000

// listDestinations answers with a page of the queues, or of the topics, by name.
func listDestinations(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	fields, err := web.Query(r)
	if err != nil {
		return err
	}
	limit, err := fields.Number("limit", defaultListed, 1, maxListed)
	if err != nil {
		return err
	}
	var page protocol.Request
	if err := fields.Apply(&page, "after", "limit"); err != nil {
		return err
	}
	all, err := session.Stats("")
	if err != nil {
		return err
	}

	prefix := scheme(r)
	after := prefix + strings.TrimPrefix(page.After, prefix)
	listed := []protocol.DestinationStats{}
	for _, d := range all {
		if strings.HasPrefix(d.Name, prefix) && d.Name > after {
			listed = append(listed, d)
		}
	}
	slices.SortFunc(listed, func(a, b protocol.DestinationStats) int { return strings.Compare(a.Name, b.Name) })
	answer := map[string]any{strings.TrimSuffix(prefix, "://") + "s": listed[:min(limit, len(listed))]}
	if len(listed) > limit {
		answer["next"] = listed[limit-1].Name
	}
	web.WriteJSON(w, http.StatusOK, answer)
	return nil
}

func showDestination(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	named, refusal := protocol.ParseDestinations(nil, destination(r), session.Limits())
	if refusal != nil {
		return refusal
	}
	notOne := protocol.Errorf(protocol.BadDestination, "%q is not one destination; leave the name out for a listing", destination(r))
	if len(named) != 1 || named[0].IsPattern() {
		return notOne
	}
	stats, err := session.Stats(destination(r))
	if err != nil {
		return err
	}
	if len(stats) != 1 { // options after the name hid a wildcard
		return notOne
	}
	web.WriteJSON(w, http.StatusOK, stats[0])
	return nil
}

func listMessages(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	browse, err := web.Parse(w, r, protocol.Browse, destination(r), "after", "key", "limit", "param.NAME", "rule", "selector")
	if err != nil {
		return err
	}
	reply, err := session.Do(browse)
	if err != nil {
		return err
	}
	web.WritePage(w, reply)
	return nil
}

func showMessage(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	browse, err := parseOne(w, r, protocol.Browse, "param.NAME", "rule")
	if err != nil {
		return err
	}
	m, err := session.Find(browse)
	if err != nil {
		return err
	}
	_ = writeMessage(w, r, &protocol.Reply{Command: protocol.Browse, Status: protocol.StatusOK, HasMessage: true, Message: *m})
	return nil
}

// parseOne returns a request about the one message that a path names.
func parseOne(w http.ResponseWriter, r *http.Request, command protocol.Command, allowed ...string) (protocol.Request, error) {
	request, err := web.Parse(w, r, command, destination(r), allowed...)
	request.MessageID = r.PathValue("id") // never empty, and not trimmed, so it cannot come to mean every message
	return request, err
}

func deleteMessage(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	del, err := parseOne(w, r, protocol.Del)
	if err != nil {
		return err
	}
	return answerDelete(w, session, del)
}

func purge(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	del, err := web.Parse(w, r, protocol.Del, destination(r), "key", "selector")
	if err != nil {
		return err
	}
	return answerDelete(w, session, del)
}

func removeQueue(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	del, err := web.Parse(w, r, protocol.Del, destination(r))
	if err != nil {
		return err
	}
	del.Flags = protocol.FlagRemove
	return answerDelete(w, session, del)
}

func answerDelete(w http.ResponseWriter, session *web.Session, del protocol.Request) error {
	reply, err := session.Do(del)
	if err != nil {
		return err
	}
	if del.MessageID != "" && reply.Count.Value == 0 {
		return web.NoSuchMessage(&del)
	}
	web.WriteJSON(w, http.StatusOK, map[string]int{"count": reply.Count.Value})
	return nil
}
