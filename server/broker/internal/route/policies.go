package route

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

// Policies answers as Config.Policy and Config.Allows do, in time that does not grow with the number of <queue> elements.
type Policies struct {
	config  *config.Config
	entries Trie[int] // the positions in config.Queues, from 1
}

// NewPolicies indexes the <queue> elements of a configuration.
func NewPolicies(cfg *config.Config) *Policies {
	p := &Policies{config: cfg}
	for i, entry := range cfg.Queues {
		p.entries.Add(entry.Pattern, i+1)
	}
	return p
}

// Of returns the policy of a queue or a topic.
func (p *Policies) Of(d protocol.Destination) config.Policy {
	narrowed := p.narrow(d)
	return narrowed.Policy(d)
}

// Allows reports whether a queue may be created.
func (p *Policies) Allows(queue protocol.Destination) bool {
	narrowed := p.narrow(queue)
	return narrowed.Allows(queue)
}

// narrow returns the configuration with only those <queue> elements that may match d, in their order.
func (p *Policies) narrow(d protocol.Destination) config.Config {
	positions := p.entries.Candidates(nil, d.Name)
	slices.Sort(positions)
	narrowed := *p.config
	narrowed.Queues = nil
	for _, position := range slices.Compact(positions) {
		narrowed.Queues = append(narrowed.Queues, p.config.Queues[position-1])
	}
	return narrowed
}
