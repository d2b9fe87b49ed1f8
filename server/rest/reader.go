package rest

import (
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/budget"
	"github.com/wompmq/womp/server/internal/transport"
	"github.com/wompmq/womp/server/internal/web"
)

var errStalled = web.Problemf(http.StatusRequestTimeout, protocol.BadFrame,
	"a large body came too slowly while the server was short of room for unfinished ones")

// bodyReader disconnects a client that stalls inside a body, and waits while a body does not fit in the budget.
type bodyReader struct {
	io.ReadCloser
	request     *http.Request
	control     *http.ResponseController
	reservation *budget.Reservation
	received    int
	due         int         // the bytes that must come before the deadline
	stalled     atomic.Bool // the budget has ended the body
}

func (s *Server) newBodyReader(r *http.Request, control *http.ResponseController) *bodyReader {
	b := &bodyReader{ReadCloser: r.Body, request: r, control: control}
	socket := socketOfRequest(r)
	b.reservation = s.srv.Budget().Requests.NewReservation(func() {
		b.stalled.Store(true)
		_ = socket.SetReadDeadline(time.Now())
	})
	b.extend() // this also bounds the discarding of a body that no handler reads
	return b
}

func (b *bodyReader) extend() {
	b.due = progressBytes
	_ = b.control.SetReadDeadline(time.Now().Add(stallTimeout))
}

func (b *bodyReader) Read(p []byte) (int, error) {
	if b.stalled.Load() {
		return 0, errStalled
	}
	if err := b.reserve(); err != nil {
		return 0, err
	}
	n, err := b.ReadCloser.Read(p)
	b.received += n
	b.due -= n
	switch {
	case err == io.EOF:
		if b.received > transport.SmallFrameBytes {
			b.reservation.Received()
		}
		_ = b.control.SetReadDeadline(time.Time{}) // it would end a long poll
	case err != nil && b.stalled.Load():
		err = errStalled
	case b.due <= 0:
		b.extend()
	}
	return n, err
}

// reserve waits until the budget has room for what has arrived. The wait does not count against the client.
func (b *bodyReader) reserve() error {
	if b.received <= transport.SmallFrameBytes {
		return nil
	}
	granted := b.reservation.Resize(transport.FramePrice(b.received))
	if budget.Granted(granted) {
		return nil
	}
	select {
	case <-granted:
		b.extend()
		return nil
	case <-b.request.Context().Done():
		b.reservation.Release()
		return b.request.Context().Err()
	}
}

// Close gives the body's memory back to the budget. Package net/http closes the body itself.
func (b *bodyReader) Close() error {
	if b.received > transport.SmallFrameBytes {
		b.reservation.Release()
	}
	return nil
}
