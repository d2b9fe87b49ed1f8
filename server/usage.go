package server

import "github.com/wompmq/womp/server/broker"

// UserUsage lists the users who have a limit, as far as the user with the name viewer may see them.
func (s *Server) UserUsage(viewer string) (usage []broker.UserUsage) {
	s.step(func(b *broker.Broker) { usage = b.UserUsage(viewer) })
	return usage
}
