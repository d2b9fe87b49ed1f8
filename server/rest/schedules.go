package rest

import (
	"net/http"
	"net/url"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

func schedulePath(id string) string { return "/schedules/" + url.PathEscape(id) }

// listSchedules answers with a page of the schedules, oldest first.
func listSchedules(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	list, err := web.Parse(w, r, protocol.Schedules, "", "after", "limit")
	if err != nil {
		return err
	}
	reply, err := session.Do(list)
	if err != nil {
		return err
	}
	web.WriteJSON(w, http.StatusOK, struct {
		Schedules []protocol.ScheduleStats `json:"schedules"`
		Next      string                   `json:"next,omitempty"`
	}{append([]protocol.ScheduleStats{}, reply.Stats.Schedules...), reply.Next})
	return nil
}

func showSchedule(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	reply, err := doOnSchedule(w, r, session, protocol.Schedules)
	if err == nil {
		web.WriteJSON(w, http.StatusOK, reply.Stats.Schedules[0])
	}
	return err
}

func removeSchedule(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	_, err := doOnSchedule(w, r, session, protocol.Unschedule)
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

// doOnSchedule runs a command on the one schedule that a path names.
func doOnSchedule(w http.ResponseWriter, r *http.Request, session *web.Session, command protocol.Command) (*protocol.Reply, error) {
	request, err := web.Parse(w, r, command, "")
	if err != nil {
		return nil, err
	}
	request.MessageID = r.PathValue("id")
	return session.Do(request)
}
