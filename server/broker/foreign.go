package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/record"
)

// readForeignNames obeys what a request's destinations say in the words of another broker, such as ActiveMQ's options.
func (b *Broker) readForeignNames(r *protocol.Request) *protocol.Error {
	written := r.Destination
	return foreign.Names{
		Limits: &b.config.Limits.Limits,
		Exists: b.hasName,
		Warn:   func(instruction, instead string) { b.foreignLog.Warn(b.steady.Now(), written, instruction, instead) },
	}.ReadDestinations(r)
}

// hasName reports whether a queue, an alias, or a topic of a subscription has exactly the name d.
func (b *Broker) hasName(d protocol.Destination) bool {
	if d.IsPattern() {
		sets := b.topics.patterns.Candidates(nil, d.Name)
		b.meter.Charge(len(sets))
		return slices.ContainsFunc(sets, func(set *subscriberSet) bool { return slices.Contains(set.topics, d) })
	}
	if t := b.topics.byName.Get(d); t != nil && t.subscriptions > 0 {
		return true
	}
	return b.router.IsAlias(d) || b.queues.byName.Get(d) != nil
}

// putToForeignName runs a PUT that has extension.FlagForeignName.
func (b *Broker) putToForeignName(req *request, r *protocol.Request, content string) *protocol.Error {
	replyTo := r.ReplyTo
	if err := b.readForeignNames(r); err != nil {
		return err
	}
	if r.ReplyTo != replyTo {
		content = record.EditContent(content, func(m *protocol.Message) { m.ReplyTo = r.ReplyTo })
	}
	return b.put(req, r, content)
}
