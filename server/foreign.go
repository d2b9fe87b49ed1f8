package server

import (
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/foreign"
)

// readForeignHeaders obeys the x-headers of a PUT that are instructions for another broker, or fails the request.
func (s *Server) readForeignHeaders(r *protocol.Request) {
	now := func() int64 { return s.timeAt(time.Now()).Wall }
	r.Err = foreign.ReadMessage(r, now, func(instruction, instead string) {
		s.WarnOfInstruction(r.Destination, instruction, instead)
	})
}

// WarnOfInstruction logs, at a limited rate, that an instruction for another broker is not obeyed, and what happens instead.
func (s *Server) WarnOfInstruction(destination, instruction, instead string) {
	s.foreignLog.Warn(s.timeAt(time.Now()).Steady, destination, instruction, instead)
}
