package rest

import (
	"io"
	"net/http"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/transport"
	"github.com/wompmq/womp/server/internal/web"
)

// minBodyBudget bounds the large bodies in memory, unless twice max-frame is more.
const minBodyBudget = 32 << 20

// bodyReader disconnects a client that stalls inside a body, and refuses a body that
// does not fit beside the others.
type bodyReader struct {
	io.ReadCloser
	control     *http.ResponseController
	server      *Server
	reservation *transport.Reservation
	due         int // the bytes that must come before the deadline
}

// maxBodyBytes is the limit of the budget for bodies.
func (s *Server) maxBodyBytes() int { return max(minBodyBudget, 2*s.srv.Config().Limits.MaxFrameBytes) }

func (s *Server) newBodyReader(body io.ReadCloser, control *http.ResponseController) *bodyReader {
	b := &bodyReader{ReadCloser: body, control: control, server: s, reservation: s.bodyBudget.NewReservation(nil)}
	b.extend() // this also bounds the discarding of a body that no handler reads
	return b
}

func (b *bodyReader) extend() {
	b.due = progressBytes
	_ = b.control.SetReadDeadline(time.Now().Add(stallTimeout))
}

func (b *bodyReader) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if fits := b.reservation.Grow(n); !fits {
		b.reservation.Release() // at once, or the other requests would be refused too
		return n, web.Problemf(http.StatusTooManyRequests, protocol.TooLarge,
			"the large bodies now arriving take more than %d bytes together; send this one again", b.server.maxBodyBytes())
	}
	b.due -= n
	if err == io.EOF {
		_ = b.control.SetReadDeadline(time.Time{}) // it would end a long poll
	} else if b.due <= 0 {
		b.extend()
	}
	return n, err
}
