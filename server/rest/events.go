package rest

import (
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/extension"
	"github.com/wompmq/womp/server/internal/web"
)

// keepAliveInterval keeps proxies from closing a quiet stream, and reveals a client that has vanished.
const keepAliveInterval = 15 * time.Second

// streamEvents subscribes to a topic for as long as its client listens.
func streamEvents(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	subscribe, err := web.Parse(w, r, protocol.Subscribe, destination(r), "param.NAME", "rule", "selector")
	if err != nil {
		return err
	}
	// A GET must not consume, as it would from a queue named in a composite.
	members, refusal := protocol.ParseDestinations(nil, subscribe.Destination, session.Limits())
	if refusal != nil {
		return refusal
	}
	for _, member := range members {
		if member.Kind != protocol.Topic {
			return protocol.Errorf(protocol.BadDestination, "%s is not a topic; only topics have events", member)
		}
	}
	subscribe.Flags |= extension.FlagViewOnly
	batches, err := session.Subscribe(subscribe)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	w.WriteHeader(http.StatusOK)
	if r.Method == http.MethodHead {
		return nil
	}

	control := http.NewResponseController(w)
	keepAlive := time.NewTicker(keepAliveInterval)
	defer keepAlive.Stop()
	for err = control.Flush(); err == nil; {
		select {
		case batch := <-batches:
			for _, reply := range batch.Replies {
				writeEvent(w, reply)
			}
			err = control.Flush() // it repeats the error of a write
			batch.Done(err)
		case <-keepAlive.C:
			_, _ = io.WriteString(w, ":\n\n")
			err = control.Flush()
		case <-session.Closed():
			return nil
		case <-r.Context().Done():
			return nil
		}
	}
	return nil
}

// writeEvent writes a delivery, the failure of a rule or a selector on a message, or the error that ends a subscription.
func writeEvent(w io.Writer, reply *protocol.Reply) {
	write := func(parts ...string) {
		for _, part := range parts {
			_, _ = io.WriteString(w, part)
		}
	}
	data := reply.Body
	switch {
	case reply.Err != nil:
		write("event: error\n")
		if reply.MessageID != "" {
			write("id: ", reply.MessageID, "\n")
		}
		data = reply.Err.Error()
	case !reply.HasMessage:
		return
	case !web.IsText(&reply.Message):
		write("event: base64\nid: ", reply.MessageID, "\ndata: ")
		web.WriteBase64(w, data)
		write("\n\n")
		return
	default:
		write("id: ", reply.MessageID, "\n")
	}
	// In an event stream CR, LF and CRLF all end a line, so each must start a new data field.
	for {
		end := strings.IndexAny(data, "\r\n")
		if end < 0 {
			write("data: ", data, "\n\n")
			return
		}
		write("data: ", data[:end], "\n")
		if strings.HasPrefix(data[end:], "\r\n") {
			end++
		}
		data = data[end+1:]
	}
}
