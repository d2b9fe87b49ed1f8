package federation

import (
	"maps"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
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

// A Description is a link's part of STATS. The broker completes it, by counting the
// messages that wait for the link and the deliveries that the link's connection holds.
type Description struct {
	protocol.LinkStats
	Conn Conn // zero while the link is down

	// The link has to move the messages of Queues, and of the queues that Sources match, except those that Sender leaves there.
	Queues  []Queue
	Sources []protocol.Destination
	Sender  Consumer
}

// Describe lists the configured links, and the transfers in doubt with each broker that no link reaches.
func (ls *Links) Describe() (all []Description) {
	for _, s := range ls.statuses {
		all = append(all, ls.describe(s))
	}
	for _, label := range slices.Sorted(maps.Keys(ls.inDoubt)) {
		t := ls.inDoubt[label]
		if n := ls.countInDoubt(t); t.link == nil && n > 0 {
			mode, name, _ := strings.Cut(label, " ")
			all = append(all, Description{LinkStats: protocol.LinkStats{
				Target: "broker " + name, Broker: name, Mode: mode, State: stateInDoubt, Since: t.since, Connection: t.id, InFlight: int64(n),
			}})
		}
	}
	return all
}

func (ls *Links) describe(s *status) Description {
	d := Description{LinkStats: protocol.LinkStats{
		Target: s.config.URL(), Broker: s.target, Mode: string(s.config.Mode), State: s.state, Since: s.since, Error: s.problem, Moved: s.moved,
	}}
	l := s.link
	switch s.config.Mode {
	case config.Store:
		d.Queues, d.Sources = ls.outlets(s.config), s.config.Destinations
	case config.Demand:
		if kept := ls.relays[RelayID{keptClientID, s.target}]; kept != nil {
			d.Queues = append(d.Queues, kept.queue)
		}
		if l != nil && l.outflow != (Queue{}) {
			d.Queues = append(d.Queues, l.outflow)
		}
	case config.Import:
	}
	if l != nil {
		d.Conn, d.Connection, d.Sender = l.conn, l.conn.ID, l.sending.proxy
		if l.sending.inDoubt != nil {
			d.InFlight = int64(ls.countInDoubt(l.sending.inDoubt))
		}
		if len(l.sending.backoffs) > 0 {
			d.Error = l.sending.refusal
		}
	}
	return d
}
