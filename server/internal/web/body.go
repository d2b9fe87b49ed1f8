package web

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol"
)

// StallTimeout is how long a client may make no progress with a body, in
// either direction. A slow one is given all the time it needs.
const StallTimeout = 30 * time.Second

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
	body.Grow(int(min(max(r.ContentLength, 0), 1<<20)))
	buffer := make([]byte, bufferBytes(r.ContentLength))
	reader := patientReader{http.MaxBytesReader(w, r.Body, int64(maxBytes)), http.NewResponseController(w)}
	if _, err := io.CopyBuffer(&body, reader, buffer); err != nil {
		if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
			return "", tooLarge()
		}
		return "", protocol.Errorf(protocol.BadFrame, "the body broke off after %d bytes: %v", body.Len(), err)
	}
	// A deadline left in place would end a long poll.
	_ = reader.control.SetReadDeadline(time.Time{})
	return body.String(), nil
}

func bufferBytes(contentLength int64) int64 {
	if contentLength < 0 {
		return 32 << 10
	}
	return min(contentLength+1, 32<<10)
}

type patientReader struct {
	body    io.Reader
	control *http.ResponseController
}

func (p patientReader) Read(b []byte) (int, error) {
	_ = p.control.SetReadDeadline(time.Now().Add(StallTimeout))
	return p.body.Read(b)
}

// SetBody gives a message a body as it came: as text if it is UTF-8, else as bytes.
func SetBody(m *protocol.Message, body string) {
	m.Body, m.BodyKind = body, protocol.BodyText
	if !utf8.ValidString(body) {
		m.BodyKind = protocol.BodyBytes
	}
}
