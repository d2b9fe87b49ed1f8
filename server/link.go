package server

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/config"
)

// OpenLink starts the session of a configured link, which needs no login here.
func (s *Server) OpenLink(peer Peer, key config.LinkKey, remote string) (*Session, *protocol.Error) {
	return s.open(peer, SessionInfo{Transport: "womp"}, func(b *broker.Broker) (*broker.Conn, *protocol.Error) { return b.OpenLink(key, remote) })
}

// LinkFailed records why a link could not be made, or was lost.
func (s *Server) LinkFailed(key config.LinkKey, why error) {
	s.step(func(b *broker.Broker) { b.LinkFailed(key, why) })
}

// Broker returns the name of the session's broker, which the nodes of a cluster share.
func (s *Session) Broker() string { return s.name }
