package jolokia

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/internal/charset"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

const maxBodyBytes = 256 << 10

// A request is one Jolokia request, as a POST spells it and as a response repeats it.
type request struct {
	Type      string         `json:"type"`
	MBean     string         `json:"mbean,omitempty"`
	Attribute any            `json:"attribute,omitempty"` // a name, an array of names, or nil for all
	Path      string         `json:"path,omitempty"`
	Config    map[string]any `json:"config,omitempty"`
	Target    any            `json:"target,omitempty"`

	query url.Values
}

// readRequests returns the requests of an HTTP request, and whether they came as an array.
func readRequests(w http.ResponseWriter, r *http.Request) (requests []request, bulk bool, err error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, false, illegalArgument("the query is malformed: %v", err)
	}
	switch r.Method {
	case http.MethodGet, http.MethodHead:
		path := strings.TrimLeft(strings.TrimPrefix(r.URL.Path, basePath), "/")
		if path == "" {
			path = strings.TrimLeft(query.Get("p"), "/")
			query.Del("p")
		}
		requests = []request{parsePath(path)}
	case http.MethodPost:
		requests, bulk, err = readBody(w, r)
	default:
		w.Header().Set("Allow", "GET, POST")
		err = web.Problemf(http.StatusMethodNotAllowed, protocol.UnknownCommand, "Jolokia takes GET and POST, not %.20s", r.Method)
	}
	for i := range requests {
		requests[i].query = query
	}
	return requests, bulk, err
}

// parsePath reads TYPE/MBEAN/ATTRIBUTES/PATH, in which "!" escapes the next character.
func parsePath(path string) request {
	var segments [4][]byte
	current := 0
	for i := 0; i < len(path); i++ {
		if path[i] == '/' && current < len(segments)-1 {
			current++
			continue
		}
		if path[i] == '!' && i+1 < len(path) {
			i++
		}
		segments[current] = append(segments[current], path[i])
	}
	r := request{Type: string(segments[0]), MBean: string(segments[1]), Path: string(segments[3])}
	if r.Type == "" {
		r.Type = "version" // Jolokia's default
	}
	switch names := string(segments[2]); {
	case strings.Contains(names, ","):
		var list []any
		for name := range strings.SplitSeq(names, ",") {
			list = append(list, name)
		}
		r.Attribute = list
	case names != "":
		r.Attribute = names
	}
	return r
}

func readBody(w http.ResponseWriter, r *http.Request) (requests []request, bulk bool, err error) {
	body, err := web.ReadBody(w, r, maxBodyBytes, "the limit for Jolokia")
	if err != nil {
		return nil, false, err
	}
	body, err = charset.Decode(body, charset.Of(body, r.Header.Get("Content-Type")))
	if err != nil {
		return nil, false, illegalArgument("%v", err)
	}
	body = strings.TrimSpace(strings.TrimPrefix(body, "\uFEFF"))
	bulk = strings.HasPrefix(body, "[")
	if bulk {
		err = json.Unmarshal([]byte(body), &requests)
	} else {
		requests = make([]request, 1)
		err = json.Unmarshal([]byte(body), &requests[0])
	}
	if err != nil {
		return nil, false, illegalArgument(`the body must be a JSON object with "type", "mbean" and "attribute", or an array of them: %v`, err)
	}
	return requests, bulk, nil
}

// attributeNames returns the attributes that a read asks for, or none if it asks for all.
func (r *request) attributeNames() ([]string, error) {
	list, isList := r.Attribute.([]any)
	if !isList && r.Attribute != nil {
		list = []any{r.Attribute}
	}
	var names []string
	for _, member := range list {
		name, ok := member.(string)
		if !ok {
			return nil, illegalArgument(`"attribute" must be a name or an array of names`)
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// options are Jolokia's processing parameters.
type options struct {
	ignoreErrors    bool // an unknown attribute in a list gets the error as its value
	canonicalNaming bool // the keys of an MBean's name are sorted
}

// options reads the parameters of the query, and then those of the request's own "config".
func (r *request) options() (options, error) {
	given := map[string]string{}
	for name := range r.query {
		given[name] = r.query.Get(name)
	}
	for name, value := range r.Config {
		given[name] = fmt.Sprint(value)
	}
	o := options{canonicalNaming: true}
	switches := map[string]*bool{"ignoreErrors": &o.ignoreErrors, "canonicalNaming": &o.canonicalNaming}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		value := given[name]
		on, err := strconv.ParseBool(value)
		switch {
		case name == "mimeType" && value == "application/json", name == "includeStackTrace" && err == nil && !on:
			// Every response is already so.
		case switches[name] == nil:
			return o, unsupported("WOMP does not take the parameter %.40q; it takes ignoreErrors and canonicalNaming", name)
		case err != nil:
			return o, illegalArgument("%s is %.40q; it must be true or false", name, value)
		default:
			*switches[name] = on
		}
	}
	return o, nil
}
