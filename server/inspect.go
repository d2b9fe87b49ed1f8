package server

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
)

// The methods in this file use no session, so they check no permissions.

// Statistics describes every destination, in no order.
func (s *Server) Statistics() *protocol.Statistics {
	var serving bool
	done := make(chan *broker.Report, 1)
	s.step(func(b *broker.Broker) {
		serving = s.cluster == nil || s.term != nil
		if serving {
			b.CollectStatistics(func(r *broker.Report) { done <- r })
		}
	})
	if !serving {
		return &protocol.Statistics{}
	}
	return (<-done).Statistics()
}

// Totals counts what has happened to all messages since the start.
func (s *Server) Totals() (totals protocol.DestinationStats) {
	s.step(func(b *broker.Broker) { totals = b.Totals() })
	return totals
}

// Room returns the bytes of the messages that are held, and how many more fit
// before the disk or --max-store refuses sends.
func (s *Server) Room() (heldBytes, freeBytes int64) {
	s.step(func(b *broker.Broker) { heldBytes, freeBytes = b.Totals().Bytes, b.Room() })
	if limit := s.Config().MaxStoreBytes; limit > 0 {
		freeBytes = min(freeBytes, max(0, limit-heldBytes))
	}
	return heldBytes, freeBytes
}

// DurableSelector returns the selector of the durable subscription with this
// name and no client-id.
func (s *Server) DurableSelector(name string) (selector string, found bool) {
	s.step(func(b *broker.Broker) { selector, found = b.DurableSelector(name) })
	return selector, found
}
