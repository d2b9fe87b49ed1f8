package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/route"
	"github.com/wompmq/womp/server/config"
)

// Settings is a configuration that is ready to be put in force.
type Settings struct {
	config   *config.Config
	users    *auth.Users
	router   *route.Router
	policies *route.Policies
}

// NewSettings does the part of a reload that can fail. It needs no lock.
func NewSettings(cfg *config.Config, users *auth.Users) (*Settings, error) {
	router, err := route.New(cfg)
	if err != nil {
		return nil, err
	}
	return &Settings{config: cfg, users: users, router: router, policies: route.NewPolicies(cfg)}, nil
}

// Configure puts settings in force in one step, however long that takes. It is for a broker that does not serve yet.
func (b *Broker) Configure(cfg *config.Config, users *auth.Users) error {
	s, err := NewSettings(cfg, users)
	if err == nil {
		b.applySettings(nil, s, func() {})
	}
	return err
}

// Reload changes the settings of a running broker in bounded steps. It closes the connections whose user is gone, or may
// no longer receive what they are subscribed to. It calls switched in the step in which requests begin to follow
// the settings, and done once every queue and connection does too. Another Reload must not begin before that.
func (b *Broker) Reload(s *Settings, switched, done func()) {
	b.startForDriver(func(t *task) {
		b.applySettings(t, s, switched)
		done()
	})
}

func (b *Broker) applySettings(t *task, s *Settings, switched func()) {
	cfg := s.config
	for pattern := range paced(t, 4, slices.Values(b.queues.fed.Prepare(cfg.VirtualTopics))) {
		for q := range paced(t, 2, b.queues.names.Candidates(pattern)) {
			b.queues.fed.Add(q.destination, q)
		}
	}

	b.config, b.users, b.router, b.policies = cfg, s.users, s.router, s.policies
	b.queues.fed.Configure(cfg.VirtualTopics)
	b.topics.version++
	b.wildcards.version++
	b.duplicates.SetLimits(cfg.Limits.DuplicateWindow, cfg.Limits.MaxDuplicateIDs)
	b.producers.SetLimit(cfg.Limits.MaxProducers)
	b.quotas.Configure(cfg.Users)
	b.links.Configure(cfg, s.users.Required())
	switched()
	for _, flaw := range s.router.Flaws() {
		b.logger.Warn("a route's selector has a mistake", "cause", flaw.Text)
	}

	for c := range paced(t, 1, b.conns.order.Walk) {
		b.reauthorize(t, c)
	}
	for q := range paced(t, 2, b.queues.order.Walk) {
		q.policy = s.policies.Of(q.destination)
	}
	for q := range paced(t, 2, b.topics.named.Walk) {
		q.policy = s.policies.Of(q.subscription.topics[0])
	}
	for entry := range paced(t, 1, slices.Values(cfg.Queues)) {
		if d := entry.Pattern; d.Kind == protocol.Queue && !d.IsPattern() {
			b.ensureQueue(d, nil)
		}
	}
	for w := range paced(t, 1, b.wildcards.order.Walk) {
		w.scan(t) // its user may receive from more queues now
	}
}
