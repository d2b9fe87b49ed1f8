package federation

import (
	"maps"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/config"
)

// The states that STATS shows.
const (
	stateConnecting = "connecting"
	stateUp         = "up"
	stateDown       = "down"
	stateStandby    = "standby"
	stateInDoubt    = "in-doubt"
)

// A status is a configured link, connected or not.
type status struct {
	config  *config.Link
	link    *Link
	target  string // the name of the broker that the link last reached
	state   string
	since   int64
	problem string
	moved   int64
}

// Failed records why a configured link could not be made, or was lost.
func (ls *Links) Failed(key config.LinkKey, why error) {
	if s := ls.status(key); s != nil {
		ls.setState(s, stateDown, why.Error())
	}
}

// Key returns the key of a home link.
func (l *Link) Key() config.LinkKey { return l.status.config.LinkKey }

// CountMoved counts a message that has crossed the link, if this is its home broker. l may be nil.
func (l *Link) CountMoved() {
	if l.IsHome() {
		l.status.moved++
	}
}

func (ls *Links) setState(s *status, state, problem string) {
	// The text may come from the other broker, and must be fit for XML.
	problem = strings.Map(func(r rune) rune {
		if r < ' ' || r == 0xfffe || r == 0xffff {
			return ' '
		}
		return r
	}, backlog.ShortenReason(problem))
	switch {
	case state == stateUp && s.state == stateUp:
		if problem != "" && s.problem == "" {
			ls.logger.Warn("a bridge cannot move some messages", "target", s.config.URL(), "mode", s.config.Mode, "cause", problem)
		}
	case state == stateUp:
		s.target = s.link.name
		ls.logger.Info("a link is up", "target", s.config.URL(), "mode", s.config.Mode)
	case state != s.state || s.problem == "":
		ls.logger.Warn("a link is "+state, "target", s.config.URL(), "mode", s.config.Mode, "cause", problem)
	}
	if state != s.state {
		s.state, s.since = state, ls.wall.Now()
	}
	s.problem = problem
}

// Describe lists the configured links, and the transfers in doubt with each broker that no link reaches.
func (ls *Links) Describe() (all []protocol.LinkStats) {
	for _, s := range ls.statuses {
		all = append(all, ls.describe(s))
	}
	for _, label := range slices.Sorted(maps.Keys(ls.inDoubt)) {
		t := ls.inDoubt[label]
		if n := t.count(); t.link == nil && n > 0 {
			mode, name, _ := strings.Cut(label, " ")
			all = append(all, protocol.LinkStats{
				Target: "broker " + name, Broker: name, Mode: mode, State: stateInDoubt, Since: t.since, Connection: t.id, InFlight: int64(n),
			})
		}
	}
	return all
}

func (ls *Links) describe(s *status) protocol.LinkStats {
	stats := protocol.LinkStats{
		Target: s.config.URL(), Broker: s.target, Mode: string(s.config.Mode), State: s.state, Since: s.since, Error: s.problem, Moved: s.moved,
	}
	l := s.link
	for _, q := range ls.queuesOf(s) {
		d := q.Stats()
		if l != nil && l.sending.proxy != nil && l.sending.proxy.PassesOver(q) {
			d.Ready = 0 // what the link leaves there came from its target
		}
		waiting := d.Ready + d.InFlight
		stats.Waiting += waiting
		if waiting > 0 && (stats.Oldest == 0 || d.Oldest < stats.Oldest) {
			stats.Oldest = d.Oldest
		}
	}
	if l != nil {
		stats.Connection, stats.InFlight = l.conn.ID(), l.conn.InFlight()
		if l.sending.inDoubt != nil {
			stats.InFlight += int64(l.sending.inDoubt.count())
		}
		if len(l.sending.backoffs) > 0 {
			stats.Error = l.sending.refusal
		}
	}
	return stats
}

// queuesOf returns the queues whose messages a link has to move.
func (ls *Links) queuesOf(s *status) (queues []Queue) {
	switch s.config.Mode {
	case config.Store:
		queues = ls.outlets(s.config)
		for q := range ls.host.Queues() {
			if dest.MatchesAny(s.config.Destinations, q.Destination()) {
				queues = append(queues, q)
			}
		}
	case config.Demand:
		if kept := ls.relays[RelayID{keptClientID, s.target}]; kept != nil {
			queues = append(queues, kept.queue)
		}
		if s.link != nil && s.link.outflow != nil {
			queues = append(queues, s.link.outflow)
		}
	case config.Import:
	}
	return queues
}
