package rest

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/internal/charset"
	"github.com/wompmq/womp/protocol"
)

const envelopeType = "application/womp+xml"

func isEnvelope(mediaType string) bool {
	kind, _, _ := strings.Cut(mediaType, ";")
	return strings.EqualFold(strings.TrimSpace(kind), envelopeType)
}

func acceptsEnvelope(r *http.Request) bool {
	return slices.ContainsFunc(strings.Split(r.Header.Get("Accept"), ","), isEnvelope)
}

// parseEnvelope reads a PUT to the given destination. The envelope may leave
// its own out, but may not name another.
func parseEnvelope(xml, contentType, destination string, limits *protocol.Limits) (protocol.Request, error) {
	var put protocol.Request
	if name := charset.Of(xml, contentType); name != "" {
		text, err := charset.Decode(xml, name)
		if err != nil {
			return put, protocol.Errorf(protocol.BadXML, "the envelope cannot be read in the charset of its Content-Type: %v", err)
		}
		xml = "\uFEFF" + text // the BOM overrides the encoding in the declaration
	}
	protocol.ParseRequest(xml, limits, &put)
	if e := put.Err; e != nil && put.Destination == "" && e.Code == protocol.BadHeader && strings.HasPrefix(e.Text, "PUT needs ") {
		put.Destination, put.Err = destination, nil // the session validates the rest
	}
	if put.Err != nil {
		return put, put.Err
	}
	if put.Command != protocol.Put {
		return put, protocol.Errorf(protocol.BadHeader, "the envelope's command is %s; over HTTP it must be PUT", put.Command)
	}
	inEnvelope, err := protocol.ParseDestinations(nil, put.Destination, limits)
	if err != nil {
		return put, err
	}
	inPath, err := protocol.ParseDestinations(nil, destination, limits)
	if err != nil {
		return put, err
	}
	if !slices.Equal(inEnvelope, inPath) {
		return put, protocol.Errorf(protocol.BadDestination, "the envelope is for %q, but it was sent to %q", put.Destination, destination)
	}
	return put, nil
}

func writeEnvelope(w http.ResponseWriter, status int, reply *protocol.Reply) error {
	xml := protocol.EncodeReply(protocol.Typed, reply)
	w.Header().Set("Content-Type", envelopeType)
	w.Header().Set("Content-Length", strconv.Itoa(xml.Len()))
	w.WriteHeader(status)
	_, err := xml.WriteTo(w)
	return err
}
