// Package console is the operator's web page: its embedded files, the history
// that it charts, and the JSON that it reads. That JSON is the page's own and
// changes with it; programs use package rest's interface.
//
// Whatever the page shows or does runs in its user's session, so permissions hold.
//
// It is not a public API.
package console

import (
	"bytes"
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/internal/web"
)

//go:embed assets
var assets embed.FS

// policy lets the page load only its own files, and makes the browser refuse
// any string that a script would turn into markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes replaces the system's MIME table, in which a wrong entry would stop the page from loading.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

const sampleInterval = 2 * time.Second

// Console serves the page for one broker.
type Console struct {
	srv     *server.Server
	history *history
}

// New returns a broker's console, whose history starts now.
func New(srv *server.Server) *Console {
	c := &Console{srv: srv, history: newHistory()}
	c.sample()
	return c
}

// Run samples the history until ctx ends.
func (c *Console) Run(ctx context.Context) {
	timer := time.NewTimer(sampleInterval)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
			began := time.Now()
			c.sample()
			// With very many destinations, sample less often rather than load the broker.
			timer.Reset(min(max(sampleInterval, 100*time.Since(began)), 30*time.Second))
		case <-ctx.Done():
			return
		}
	}
}

func (c *Console) sample() {
	c.history.record(time.Now(), c.srv.Statistics().Destinations)
}

// Routes returns the handlers of all but the page itself, by method and path.
func (c *Console) Routes() map[string]web.Handler {
	return map[string]web.Handler{
		"GET /console/{file}":           serveAsset,
		"GET /console/views/{file}":     serveAsset,
		"GET /console/api/about":        c.about,
		"GET /console/api/destinations": c.listDestinations,
		"GET /console/api/destination":  c.showDestination,
		"GET /console/api/connections":  listConnections,
		"GET /console/api/nodes":        listNodes,
		"GET /console/api/messages":     listMessages,
		"GET /console/api/message":      showMessage,
		"GET /console/api/body":         downloadBody,
		"GET /console/api/reasons":      listReasons,
		"POST /console/api/delete":      command(protocol.Del, "destination", "message-id", "remove", "selector"),
		"POST /console/api/move":        command(protocol.Move, "destination", "message-id", "selector", "to"),
		"POST /console/api/move-reason": moveByReason,
		"POST /console/api/kick":        command(protocol.Kick, "connection"),
	}
}

// Page answers with the console's one page.
func (c *Console) Page(w http.ResponseWriter, r *http.Request, _ *web.Session) error {
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
	return serveFile(w, r, "index.html")
}

func serveAsset(w http.ResponseWriter, r *http.Request, _ *web.Session) error {
	return serveFile(w, r, path.Clean(r.URL.Path[len("/console/"):]))
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) error {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		return protocol.Errorf(protocol.NotFound, "the console has no file %.100q", name)
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%.12x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	return nil
}

func (c *Console) about(w http.ResponseWriter, _ *http.Request, session *web.Session) error {
	web.WriteJSON(w, http.StatusOK, struct {
		User      string   `json:"user"`
		Rules     []string `json:"rules"`
		Clustered bool     `json:"clustered"`
	}{session.User(), append([]string{}, c.srv.Rules().Names()...), c.srv.Clustered()})
	return nil
}

func listNodes(w http.ResponseWriter, _ *http.Request, session *web.Session) error {
	nodes, err := session.Nodes()
	if err == nil {
		web.WriteJSON(w, http.StatusOK, append([]protocol.NodeStats{}, nodes...))
	}
	return err
}

// command returns a handler that runs one command with a form's fields, and
// answers with the number of messages that it touched, and with the reason if it left others behind.
func command(verb protocol.Command, allowed ...string) web.Handler {
	return func(w http.ResponseWriter, r *http.Request, session *web.Session) error {
		request, err := web.Parse(w, r, verb, "", allowed...)
		if err != nil {
			return err
		}
		reply, err := session.Do(request)
		if err != nil {
			return err
		}
		answer := map[string]any{"count": reply.Count.Value}
		if cause := reply.Incomplete; cause != nil {
			answer["incomplete"] = map[string]string{"code": string(cause.Code), "text": cause.Text}
		}
		web.WriteJSON(w, http.StatusOK, answer)
		return nil
	}
}
