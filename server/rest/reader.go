package rest

import (
	"io"
	"net/http"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

// minBodyBudget bounds the large bodies in memory, unless twice max-frame is more.
const minBodyBudget = 32 << 20

// bodyReader cuts a client that stalls inside a body, and refuses a body that
// does not fit beside the others.
type bodyReader struct {
	io.ReadCloser
	control *http.ResponseController
	account account
	budget  int64
	due     int // the bytes that must come before the deadline
}

func (s *Server) newBodyReader(body io.ReadCloser, control *http.ResponseController) *bodyReader {
	b := &bodyReader{
		ReadCloser: body, control: control, account: account{shared: &s.bodyBytes},
		budget: max(minBodyBudget, 2*int64(s.srv.Config().Limits.MaxFrameBytes)),
	}
	b.extend() // this also bounds the discarding of a body that no handler reads
	return b
}

func (b *bodyReader) extend() {
	b.due = progressBytes
	_ = b.control.SetReadDeadline(time.Now().Add(stallTimeout))
}

func (b *bodyReader) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if !b.account.add(n, b.budget) {
		b.account.clear() // at once, or the others would be refused too
		return n, web.Problemf(http.StatusTooManyRequests, protocol.TooLarge,
			"the large bodies now arriving take more than %d bytes together; send this one again", b.budget)
	}
	if b.due -= n; err == io.EOF {
		_ = b.control.SetReadDeadline(time.Time{}) // it would end a long poll
	} else if b.due <= 0 {
		b.extend()
	}
	return n, err
}
