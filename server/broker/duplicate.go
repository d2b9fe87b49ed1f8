package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/dedup"
)

// scopeDuplicateKey keeps a message's duplicate-id apart from other users' if one of these destinations asks for that.
// It is called with the destinations that a PUT names, and again with those that composites and routes lead to.
func (b *Broker) scopeDuplicateKey(m *message, sender *Conn, to []protocol.Destination) {
	if m.duplicateKey != "" && sender.user != nil && slices.ContainsFunc(to, b.hasPerUserDuplicates) {
		m.duplicateKey = dedup.ForUser(m.duplicateKey, sender.user.Name())
	}
}

func (b *Broker) hasPerUserDuplicates(d protocol.Destination) bool {
	if q := b.queues.byName.Get(d); q != nil {
		return q.policy.PerUserDuplicates
	}
	return b.policies.Of(d).PerUserDuplicates
}
