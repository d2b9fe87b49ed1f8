package rest

import (
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/foreign"
)

// checkPath refuses a path that looks as if a shell variable in it were unset.
// Tidying it, as ServeMux would, could turn the delete of one message into a purge.
func checkPath(r *http.Request) error {
	written := r.URL.EscapedPath()
	if r.Method != http.MethodDelete && written != "/" {
		written = strings.TrimSuffix(written, "/")
	}
	if written != path.Clean(written) {
		return protocol.Errorf(protocol.NotFound, "a name or an id is missing from %.200q", r.URL.EscapedPath())
	}
	return nil
}

// scheme returns the prefix of the destinations under a request's path:
// "queue://" for /queues and /queue alike.
func scheme(r *http.Request) string {
	collection, _, _ := strings.Cut(r.Pattern[1:], "/")
	return strings.TrimSuffix(collection, "s") + "://"
}

// destination returns the destination that a request's path names. In a
// composite, a member without a prefix is of the path's kind.
func destination(r *http.Request) string {
	names, options := foreign.CutOptions(r.PathValue("name"))
	members := strings.Split(names, ",")
	for i, member := range members {
		if i == 0 || !strings.Contains(member, "://") {
			members[i] = scheme(r) + strings.TrimSpace(member)
		}
	}
	return strings.Join(members, ",") + options
}

// pathOf returns the path of a destination that the server wrote, or of a
// composite's first member.
func pathOf(destination string) string {
	first, _, _ := strings.Cut(destination, ",")
	kind, name, _ := strings.Cut(first, "://")
	return "/" + kind + "s/" + url.PathEscape(name)
}

func messagePath(collection, messageID string) string {
	return collection + "/messages/" + url.PathEscape(messageID)
}

// collectionPath returns the path of the queue or subscription that a request
// is about, in its one spelling.
func collectionPath(r *http.Request) string {
	if name := r.PathValue("subscription"); name != "" {
		return pathOf(destination(r)) + "/subscriptions/" + url.PathEscape(name)
	}
	return pathOf(destination(r))
}

func addLink(h http.Header, target, relation string) {
	h.Add("Link", "<"+target+`>; rel="`+relation+`"`)
}
