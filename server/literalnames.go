package server

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/foreign"
)

// warnOfLiteralNames logs each name in the settings that a client would write as an instruction for another broker.
// The settings take such a name as it is, because a stored queue or subscription may have that name.
func (s *Server) warnOfLiteralNames(cfg *config.Config) {
	check := func(element string, names ...protocol.Destination) {
		for _, name := range names {
			if foreign.IsInstruction(name, &cfg.Limits.Limits) {
				s.logger.Warn("a name in the settings is taken as it is, although a client's request would be read as another broker's instruction",
					"element", element, "name", name.String(), "advice", "write the name without options or ::, and write the wildcard # as >")
			}
		}
	}
	for _, queue := range cfg.Queues {
		check("<queue>", queue.Pattern)
	}
	for _, composite := range cfg.Composites {
		check("<composite>", composite.Name)
		check("<composite>", composite.To...)
	}
	for _, virtual := range cfg.VirtualTopics {
		check("<virtual-topic>", virtual.Topic)
		check("<virtual-topic>", virtual.Queues...)
	}
	for _, route := range cfg.Routes {
		check("<route>", route.From)
		check("<route>", route.To...)
	}
	for _, validation := range cfg.Validations {
		check("<validate>", validation.From)
	}
	for _, link := range cfg.Links {
		if link.Mode == config.Import {
			check("<import>", link.Destinations...)
		} else {
			check("<forward>", link.Destinations...)
		}
	}
	for _, user := range cfg.Users {
		check("<allow>", slices.Concat(user.Send, user.Receive, user.Admin)...)
	}
}
