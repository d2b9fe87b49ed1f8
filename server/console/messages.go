package console

import (
	"io"
	"mime"
	"net/http"
	"strconv"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

const (
	previewBytes = 240
	shownBytes   = 256 << 10 // a browser lays out no more without stalling
)

func listMessages(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	browse, err := web.Parse(w, r, protocol.Browse, "", "after", "destination", "limit", "selector")
	if err != nil {
		return err
	}
	reply, err := session.Do(browse)
	if err != nil {
		return err
	}
	web.WriteJSON(w, http.StatusOK, web.DescribePage(reply, previewBytes))
	return nil
}

func findMessage(w http.ResponseWriter, r *http.Request, session *web.Session) (*protocol.Message, error) {
	browse, err := web.Parse(w, r, protocol.Browse, "", "destination", "message-id", "param.NAME", "rule")
	if err != nil {
		return nil, err
	}
	browse.Limit = 1
	return session.Find(browse)
}

// showMessage answers with a message, transformed by a rule if one is named. Browsing consumes nothing and counts
// no failure, so a rule can be tried on real messages.
func showMessage(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	m, err := findMessage(w, r, session)
	if err != nil {
		return err
	}
	web.WriteJSON(w, http.StatusOK, web.Describe(m, shownBytes))
	return nil
}

func downloadBody(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	m, err := findMessage(w, r, session)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": m.MessageID}))
	w.Header().Set("Content-Length", strconv.Itoa(len(m.Body)))
	_, _ = io.WriteString(w, m.Body)
	return nil
}
