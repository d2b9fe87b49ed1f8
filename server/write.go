package server

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
)

// slowEncodingBytes is the size from which writes take turns to be encoded, so that processors remain for other work.
const slowEncodingBytes = 1 << 20

// A Progresser is a Peer that can tell a client that reads slowly from one that has stopped.
type Progresser interface {
	// Progress returns a number that changes when the client reads. It may be called at any time.
	Progress() int64
}

// writeAside is write for a goroutine of its own. It takes large outputs, and those of a leader that must first learn
// whether it still leads. If the server does not, only errors are sent.
func (s *Session) writeAside(outputs []broker.Output) {
	endTurn := s.awaitEncodingTurn(broker.LargeBytes(outputs))
	leads := s.replica == nil || s.replica.mayWrite() || s.replica.term.AwaitLease(s.ctx)
	done, err := s.send(func() {
		var renderer broker.Renderer
		for i := range outputs {
			r := renderer.Render(&outputs[i], s.name)
			if leads || r.Err != nil {
				s.peer.Send(r)
			} else if r.Command != protocol.Deliver {
				s.peer.Send(&protocol.Reply{
					Command: r.Command, Classic: r.Classic, RequestID: r.RequestID, Tag: r.Tag,
					Status: protocol.StatusError, Err: errOutcomeUnknown,
				})
			}
		}
	})
	endTurn()
	if err == nil && !done {
		s.finishWrite()
		return
	}
	s.server.step(written{s.conn, err}.report)
}

// awaitEncodingTurn also returns when the session ends.
func (s *Session) awaitEncodingTurn(bytes int) (endTurn func()) {
	if encoders := s.server.workers.encoders; bytes >= slowEncodingBytes {
		select {
		case encoders <- struct{}{}:
			return func() { <-encoders }
		case <-s.ctx.Done():
		}
	}
	return func() {}
}

// budgetClient is a session as a budget.Client.
type budgetClient Session

// Progress leaves a peer that is no Progresser to end a stalled write by itself.
func (c *budgetClient) Progress() (position int64, writing bool) {
	if peer, ok := c.peer.(Progresser); ok && c.flushing.Load() {
		return peer.Progress(), true
	}
	return 0, false
}

func (c *budgetClient) Disconnect() {
	c.server.logger.Warn("closing a connection that has stopped reading while others wait for its memory; see max-transit-bytes",
		"connection", c.conn.ID(), "remote", c.conn.Remote())
	(*Session)(c).Close()
}
