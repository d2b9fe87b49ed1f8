package server

import "github.com/wompmq/womp/server/broker"

// BranchTotals counts the XA transactions that wait for their transaction managers.
func (s *Server) BranchTotals() (totals broker.BranchTotals) {
	s.step(func(b *broker.Broker) { totals = b.BranchTotals() })
	return totals
}
