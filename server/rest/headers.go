package rest

import (
	"encoding/base64"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/bodytext"
	"github.com/wompmq/womp/server/internal/web"
)

const (
	headerPrefix  = "Womp-"
	xHeaderPrefix = "Womp-X-"
)

// messageFields returns the Womp- headers of a request as the fields that mean the same.
func messageFields(h http.Header) web.Fields {
	var fields web.Fields
	// net/http forgets the order; sorting at least makes it the same every time.
	for _, header := range slices.Sorted(maps.Keys(h)) {
		name, ok := strings.CutPrefix(header, headerPrefix)
		if !ok {
			continue
		}
		name = strings.ToLower(name)
		if id, ok := strings.CutPrefix(name, "x-"); ok {
			name = "x." + decodeName(id)
		}
		for _, value := range h[header] {
			fields = append(fields, web.Field{Name: name, Value: decodeValue(value)})
		}
	}
	return fields
}

// describe sets the response headers that stand for a message's own.
func describe(h http.Header, m *protocol.Message) {
	set := func(name, value string) {
		if value != "" {
			h.Set(headerPrefix+name, encodeValue(value))
		}
	}
	set("Message-Id", m.MessageID)
	set("Destination", m.Destination)
	set("Timestamp", strconv.FormatInt(m.Timestamp, 10))
	set("Priority", strconv.Itoa(m.Priority.Or(protocol.DefaultPriority)))
	set("Delivery-Count", strconv.Itoa(m.DeliveryCount))
	set("Redelivered", strconv.FormatBool(m.DeliveryCount > 1))
	set("Correlation-Id", m.CorrelationID)
	set("Reply-To", m.ReplyTo)
	set("Key", m.Key)
	set("Group", m.Group)
	set("Duplicate-Id", m.DuplicateID)
	set("Original-Destination", m.OriginalDestination)
	set("Dead-Reason", m.DeadReason)
	set("State", string(m.State))
	if m.DeliveryMode != 0 {
		set("Delivery-Mode", m.DeliveryMode.String())
	}
	if m.TimeToLive != 0 {
		set("Time-To-Live", strconv.FormatInt(m.TimeToLive.Milliseconds(), 10))
	}
	if m.OriginalTimeToLive != 0 {
		set("Original-Time-To-Live", strconv.FormatInt(m.OriginalTimeToLive.Milliseconds(), 10))
	}
	if m.Delay.Set {
		set("Delay", strconv.FormatInt(m.Delay.Value.Milliseconds(), 10))
	}
	for _, x := range m.XHeaders {
		name := xHeaderPrefix + encodeName(x.Name) // not through Add, which would change its case
		h[name] = append(h[name], encodeValue(x.Value))
	}

	switch {
	case m.ContentType != "" && isSafeHeaderValue(m.ContentType):
		h.Set("Content-Type", bodytext.ContentType(m))
	case m.ContentType != "" || !web.IsText(m):
		set("Content-Type", m.ContentType)
		h.Set("Content-Type", "application/octet-stream")
	case m.BodyKind == protocol.BodyXML:
		h.Set("Content-Type", "application/xml")
	default:
		h.Set("Content-Type", "text/plain; charset=utf-8")
	}
}

const wordStart, wordEnd = "=?UTF-8?B?", "?="

// isSafeHeaderValue reports whether every HTTP library reads a header value as it was written.
func isSafeHeaderValue(value string) bool {
	return strings.TrimSpace(value) == value && !strings.HasPrefix(value, "=?") &&
		!strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' })
}

// encodeValue writes what HTTP cannot carry as one RFC 2047 encoded word.
func encodeValue(value string) string {
	if isSafeHeaderValue(value) {
		return value
	}
	return wordStart + base64.StdEncoding.EncodeToString([]byte(value)) + wordEnd
}

func decodeValue(value string) string {
	if strings.HasPrefix(value, "=?") && strings.HasSuffix(value, wordEnd) {
		if decoded, err := new(mime.WordDecoder).DecodeHeader(value); err == nil {
			value = decoded
		}
	}
	return web.Text(value)
}

// encodeName percent-encodes what may not stand in a header's name.
func encodeName(name string) string {
	var encoded strings.Builder
	for _, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("!#$&'*+-.^_`|~", c) >= 0 {
			encoded.WriteByte(c)
		} else {
			fmt.Fprintf(&encoded, "%%%02X", c)
		}
	}
	return encoded.String()
}

func decodeName(name string) string {
	if decoded, err := url.PathUnescape(name); err == nil {
		return web.Text(decoded)
	}
	return name
}
