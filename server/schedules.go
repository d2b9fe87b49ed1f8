package server

import (
	"context"

	"github.com/wompmq/womp/server/broker"
)

// ScheduleTotals counts the broker's schedules and their firings.
func (s *Server) ScheduleTotals() (totals broker.ScheduleTotals) {
	s.step(func(b *broker.Broker) { totals = b.ScheduleTotals() })
	return totals
}

// openSchedulerSessions gives a session to each connection on which the broker fires schedules, so that their
// jobs run and are charged to the budget as a client's are. It is called under the lock, as the broker is put in service.
func (s *Server) openSchedulerSessions() {
	for _, conn := range s.broker.SchedulerConns() {
		session := &Session{server: s, conn: conn, account: s.budget.NewAccount(nil), replica: s.replicaSession(SessionInfo{})}
		session.ctx, session.cancel = context.WithCancel(context.Background())
		conn.Owner = session
		conn.SetAccount(session.account)
	}
}

// closeSchedulerSessions ends the jobs of those sessions. It is called under the lock, as the broker is taken out of service.
func (s *Server) closeSchedulerSessions() {
	if s.broker == nil {
		return // another caller has stopped it
	}
	for _, conn := range s.broker.SchedulerConns() {
		sessionOf(conn).cancel()
		sessionOf(conn).account.Close()
	}
}
