package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/record"
)

// readForeignNames obeys what a request's destinations say in the words of another broker, such as ActiveMQ's options.
func (b *Broker) readForeignNames(c *Conn, r *protocol.Request) *protocol.Error {
	written := r.Destination
	return foreign.Names{
		Limits: &b.config.Limits.Limits,
		Exists: func(d protocol.Destination) bool { return b.hasName(c, d) },
		Warn:   func(instruction, instead string) { b.foreignLog.Warn(b.steady.Now(), written, instruction, instead) },
	}.ReadDestinations(r)
}

// hasName reports whether a queue, an alias, or the topic of a subscription has exactly the name d.
func (b *Broker) hasName(c *Conn, d protocol.Destination) bool {
	if b.router.IsAlias(d) || b.queues.byName.Get(d) != nil {
		return true
	}
	key := subscriberKey{topics: d.String()}
	if d.IsPattern() {
		key.owner = c.user.Name()
	}
	return b.topics.sets.Get(key) != nil
}

// putToForeignName runs a PUT that has extension.FlagForeignName.
func (b *Broker) putToForeignName(req *request, r *protocol.Request, content string) *protocol.Error {
	replyTo := r.ReplyTo
	if err := b.readForeignNames(req.conn, r); err != nil {
		return err
	}
	if r.ReplyTo != replyTo {
		content = record.EditContent(content, func(m *protocol.Message) { m.ReplyTo = r.ReplyTo })
	}
	return b.put(req, r, content)
}
