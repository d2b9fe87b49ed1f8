package web

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/internal/largecopy"
	"github.com/wompmq/womp/protocol"
)

// ReadBody returns a request's body, which may be as long as the limit that is named.
func ReadBody(w http.ResponseWriter, r *http.Request, maxBytes int, limit string) (string, error) {
	if coding := r.Header.Get("Content-Encoding"); coding != "" && !strings.EqualFold(coding, "identity") {
		return "", Problemf(http.StatusUnsupportedMediaType, protocol.BadHeader,
			"Content-Encoding is %.40q; send the body uncompressed, or name its encoding in Content-Type or an x-header", coding)
	}
	tooLarge := func() error {
		return protocol.Errorf(protocol.TooLarge, "the body is longer than %s, %d bytes", limit, maxBytes)
	}
	if r.ContentLength > int64(maxBytes) {
		return "", tooLarge()
	}
	var body strings.Builder
	// A declared length alone must not reserve much memory.
	body.Grow(int(min(max(r.ContentLength, 0), 64<<10)))
	buffer := make([]byte, bufferBytes(r.ContentLength))
	if _, err := io.CopyBuffer(doubling{&body}, http.MaxBytesReader(w, r.Body, int64(maxBytes)), buffer); err != nil {
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return "", tooLarge()
		}
		if refusal, ok := errors.AsType[*Problem](err); ok {
			return "", refusal
		}
		return "", protocol.Errorf(protocol.BadFrame, "the body broke off after %d bytes: %v", body.Len(), err)
	}
	return body.String(), nil
}

// doubling grows a body by doubling. A builder's own Write grows it by a quarter, and so copies it five times over.
type doubling struct{ body *strings.Builder }

func (d doubling) Write(p []byte) (int, error) {
	largecopy.Grow(d.body, len(p))
	return d.body.Write(p)
}

func bufferBytes(contentLength int64) int64 {
	if contentLength < 0 {
		return 32 << 10
	}
	return min(contentLength+1, 32<<10)
}

// SetBody gives a message a body as it came: as text if it is UTF-8, else as bytes.
func SetBody(m *protocol.Message, body string) {
	m.Body, m.BodyKind = body, protocol.BodyText
	if !utf8.ValidString(body) {
		m.BodyKind = protocol.BodyBytes
	}
}
