package stomp

import (
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/protocol"
)

const (
	// An unfinished frame of up to uncountedBytes is never held back.
	uncountedBytes = 32 << 10
	// minUnfinishedBytes is the bound on the larger ones, unless max-frame is higher.
	minUnfinishedBytes = 32 << 20

	// The holder of the pass may be silent for passSilence, and take passTime in all.
	passSilence = 5 * time.Second
	passTime    = time.Minute
)

// unfinished bounds the large unfinished frames of all of a listener's
// connections. Past the bound only the holder of the pass is read, so that one
// frame can always finish.
type unfinished struct {
	limit int64
	bytes atomic.Int64
	pass  chan struct{}
}

func newUnfinished(maxFrameBytes int) *unfinished {
	return &unfinished{limit: int64(max(minUnfinishedBytes, maxFrameBytes)), pass: make(chan struct{}, 1)}
}

// share is one connection's part in an unfinished.
type share struct {
	all      *unfinished
	bytes    int64
	deadline time.Time // set while it holds the pass
}

// claim counts a frame that has reached size, and waits until more of it may be
// read, calling waiting now and then. It returns how long that read may take, or
// 0 for any time.
func (s *share) claim(size int, cancel <-chan struct{}, waiting func()) time.Duration {
	if size <= uncountedBytes {
		return 0
	}
	s.all.bytes.Add(int64(size) - s.bytes)
	s.bytes = int64(size)
	for s.all.bytes.Load() > s.all.limit {
		if !s.deadline.IsZero() {
			return max(min(time.Until(s.deadline), passSilence), time.Nanosecond)
		}
		select {
		case s.all.pass <- struct{}{}:
			s.deadline = time.Now().Add(passTime)
		case <-time.After(minBeat):
			waiting()
		case <-cancel:
			return 0
		}
	}
	s.returnPass()
	return 0
}

// release is for a frame that is whole, or never will be.
func (s *share) release() {
	if s.bytes > 0 {
		s.all.bytes.Add(-s.bytes)
		s.bytes = 0
		s.returnPass()
	}
}

func (s *share) returnPass() {
	if !s.deadline.IsZero() {
		s.deadline = time.Time{}
		<-s.all.pass
	}
}

// fill reads from the socket once there is room. The wait is no silence of the client's.
func (c *connection) fill() (int, error) {
	if limit := c.share.claim(c.decoder.Buffered(), c.closed, c.session.Heard); limit > 0 {
		defer time.AfterFunc(limit, c.failStalled).Stop()
	}
	return c.decoder.Fill(c.socket)
}

func (c *connection) failStalled() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fail(protocol.Errorf(protocol.BadFrame, "a large frame came too slowly while the server was short of room for unfinished ones"), "")
}
