package broker

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

// The states that STATS shows.
const (
	linkConnecting = "connecting"
	linkUp         = "up"
	linkDown       = "down"
	linkStandby    = "standby"
	linkInDoubt    = "in-doubt"
)

// A linkStatus is a configured link, connected or not.
type linkStatus struct {
	config  *config.Link
	peer    *peer
	target  string // the name of the broker that it last reached
	state   string
	since   int64
	problem string
	moved   int64
}

func (b *Broker) linkStatus(key config.LinkKey) *linkStatus {
	if i := slices.IndexFunc(b.links.statuses, func(s *linkStatus) bool { return s.config.LinkKey == key }); i >= 0 {
		return b.links.statuses[i]
	}
	return nil
}

// configureLinks closes the links whose settings have changed.
func (b *Broker) configureLinks() {
	var statuses []*linkStatus
	for _, s := range b.links.statuses {
		if s.peer != nil && !reflect.DeepEqual(s.config, b.config.Link(s.config.LinkKey)) {
			b.Close(s.peer.conn)
		}
	}
	for i := range b.config.Links {
		l := &b.config.Links[i]
		s := b.linkStatus(l.LinkKey)
		if s == nil {
			s = &linkStatus{state: linkConnecting, since: b.now.Wall}
		}
		s.config = l
		statuses = append(statuses, s)
	}
	b.links.statuses = statuses
	b.configureRelays()
}

// LinkFailed records why a link could not be made, or was lost.
func (b *Broker) LinkFailed(key config.LinkKey, why error) {
	if s := b.linkStatus(key); s != nil && !b.stopping {
		b.setLinkState(s, linkDown, why.Error())
	}
}

func (b *Broker) setLinkState(s *linkStatus, state, problem string) {
	// The text may be the other broker's, and must fit in XML.
	problem = strings.Map(func(r rune) rune {
		if r < ' ' || r == 0xfffe || r == 0xffff {
			return ' '
		}
		return r
	}, abridge(problem, maxReasonBytes))
	switch {
	case state == linkUp && s.state == linkUp:
		if problem != "" && s.problem == "" {
			b.logger.Warn("a bridge cannot move some messages", "target", s.config.URL(), "mode", s.config.Mode, "cause", problem)
		}
	case state == linkUp:
		s.target = s.peer.name
		b.logger.Info("a link is up", "target", s.config.URL(), "mode", s.config.Mode)
	case state != s.state || s.problem == "":
		b.logger.Warn("a link is "+state, "target", s.config.URL(), "mode", s.config.Mode, "cause", problem)
	}
	if state != s.state {
		s.state, s.since = state, b.now.Wall
	}
	s.problem = problem
}

// countMoved counts a message that has crossed c, if that is a link of this broker's.
func (c *Conn) countMoved() {
	if c.isHome() {
		c.peer.status.moved++
	}
}

// describeLinks also lists the transfers in doubt with each broker that no link reaches.
func (b *Broker) describeLinks() (all []protocol.LinkStats) {
	for _, s := range b.links.statuses {
		all = append(all, b.describeLink(s))
	}
	for _, label := range slices.Sorted(maps.Keys(b.links.pledges)) {
		ps := b.links.pledges[label]
		if n := ps.count(); ps.peer == nil && n > 0 {
			mode, name, _ := strings.Cut(label, " ")
			all = append(all, protocol.LinkStats{
				Target: "broker " + name, Broker: name, Mode: mode, State: linkInDoubt, Since: ps.since, Connection: ps.id, InFlight: int64(n),
			})
		}
	}
	return all
}

func (b *Broker) describeLink(s *linkStatus) protocol.LinkStats {
	l := protocol.LinkStats{
		Target: s.config.URL(), Broker: s.target, Mode: string(s.config.Mode), State: s.state, Since: s.since, Error: s.problem, Moved: s.moved,
	}
	for _, q := range b.backlogOf(s) {
		d := q.describe()
		if s.peer != nil && s.peer.passesOver(q) {
			d.Ready = 0
		}
		if l.Waiting += d.Ready + d.InFlight; d.Ready+d.InFlight > 0 && (l.Oldest == 0 || d.Oldest < l.Oldest) {
			l.Oldest = d.Oldest
		}
	}
	if p := s.peer; p != nil {
		l.Connection, l.InFlight = p.conn.id, describeConn(p.conn).InFlight
		if p.pledges != nil {
			l.InFlight += int64(p.pledges.count())
		}
		if len(p.stalls) > 0 {
			l.Error = p.refusal
		}
	}
	return l
}

// passesOver reports whether the link could take more from q, and so has left what is ready: that came from its target.
func (p *peer) passesOver(q *queue) bool {
	t := p.consumer.tapOn(q)
	return t != nil && t.turn.list == &q.hungry && !t.scanning && q.counts[ready] > 0 && len(q.exclusives) == 0
}

// backlogOf returns the queues whose messages are a link's to move.
func (b *Broker) backlogOf(s *linkStatus) (queues []*queue) {
	switch s.config.Mode {
	case config.Store:
		queues = b.outletsOf(s.config)
		for q := range b.queueOrder.all {
			if matchesAny(s.config.Destinations, q.destination) {
				queues = append(queues, q)
			}
		}
	case config.Demand:
		if q := b.subscriptions[identity{keptClientID, s.target}]; q != nil {
			queues = append(queues, q)
		}
		if s.peer != nil && s.peer.outflow != nil {
			queues = append(queues, s.peer.outflow)
		}
	case config.Import:
	}
	return queues
}
