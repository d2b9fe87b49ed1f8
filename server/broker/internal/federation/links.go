package federation

import (
	"log/slog"
	"reflect"
	"slices"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// Options is what Links shares with the rest of the broker.
type Options struct {
	Host         Host
	Journal      *journal.Writer
	IDs          *ids.Generator
	Wall, Steady *container.Timers
	Logger       *slog.Logger
}

// Links is all the links of one broker, and what it remembers of other brokers.
//
// At most one connection at a time carries the transfers to one broker in one
// mode, and at most one moves the mark of a channel.
type Links struct {
	host         Host
	journal      *journal.Writer
	ids          *ids.Generator
	wall, steady *container.Timers
	logger       *slog.Logger

	config   *config.Config
	hasUsers bool
	targets  dest.TargetCache

	statuses   []*status // of the configured links
	replyLinks []*Link   // that a reply can be sent over
	demanding  []*Link   // whose home wants to hear of this broker's consumers
	dirty      container.FIFO[*Link]

	relays     map[RelayID]*Relay    // the durable ones
	inDoubt    map[string]*transfers // by label
	secret     string
	channels   map[string]*channel // by name
	nameOwners map[string]*channel // by the name of a broker
}

// New returns a broker's links. The Restore methods come first, and then Configure.
func New(o Options) *Links {
	return &Links{
		host: o.Host, journal: o.Journal, ids: o.IDs, wall: o.Wall, steady: o.Steady, logger: o.Logger,
		relays: map[RelayID]*Relay{}, inDoubt: map[string]*transfers{}, channels: map[string]*channel{}, nameOwners: map[string]*channel{},
	}
}

// Configure takes new settings, and closes the links whose settings have changed.
func (ls *Links) Configure(cfg *config.Config, hasUsers bool) {
	ls.config, ls.hasUsers = cfg, hasUsers
	for _, s := range ls.statuses {
		if s.link != nil && !reflect.DeepEqual(s.config, cfg.Link(s.config.LinkKey)) {
			s.link.close()
		}
	}
	var statuses []*status
	for i := range cfg.Links {
		s := ls.status(cfg.Links[i].LinkKey)
		if s == nil {
			s = &status{state: stateConnecting, since: ls.wall.Now()}
		}
		s.config = &cfg.Links[i]
		statuses = append(statuses, s)
	}
	ls.statuses = statuses
	ls.configureRelays()
}

func (ls *Links) status(key config.LinkKey) *status {
	if i := slices.IndexFunc(ls.statuses, func(s *status) bool { return s.config.LinkKey == key }); i >= 0 {
		return ls.statuses[i]
	}
	return nil
}

// CheckOpen reports why a configured link cannot take a new connection.
func (ls *Links) CheckOpen(key config.LinkKey) *protocol.Error {
	if s := ls.status(key); s == nil || s.link != nil {
		return protocol.Errorf(protocol.InUse, "the link to %s is connected already, or no longer configured", key.URL())
	}
	return nil
}

// Open starts the home side of a link that has passed CheckOpen. The link sends nothing before it has received the target's Hello.
func (ls *Links) Open(key config.LinkKey, conn Conn) *Link {
	s := ls.status(key)
	s.link = &Link{links: ls, conn: conn, status: s, scope: s.config.Destinations}
	return s.link
}

// Accept starts the target side of a link whose home knows the versions up to this one. The caller answers LINK, and then calls Greet.
func (ls *Links) Accept(conn Conn, user *auth.User, version int) *Link {
	return &Link{links: ls, conn: conn, user: user, version: min(version, linkwire.NewestVersion)}
}

// FlushOne has one link send what the step has gathered for it, and reports whether there was such a link.
func (ls *Links) FlushOne() bool {
	l, ok := ls.dirty.Pop()
	if ok {
		l.flush()
	}
	return ok
}
