package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// A viewer is a subscriber that only watches a topic. It makes no dead letters: if its rule or its
// selector fails on a message, the viewer is sent the error, and its copy of the message is dropped.

// viewer returns the consumer of a viewer's queue, and nil for any other queue.
func (q *queue) viewer() *consumer {
	if bound := q.bindings.Front(); bound != nil && bound.consumer.viewsOnly && bound.consumer.topicQueue == q {
		return bound.consumer
	}
	return nil
}

// reportFailure sends a viewer an error in place of the entry e, and removes that entry. The error names the
// message only if the view has its content, which holds the id of a message that another broker numbered.
func (c *consumer) reportFailure(q *queue, e *backlog.Entry, view *messageView, failure *protocol.Error) {
	b := c.conn.broker
	var m protocol.Message
	if view.content != "" {
		view.showWithID(&m, b.Name())
	}
	o := Output{status: protocol.StatusError, tag: c.tag, subscription: c.id, bytes: len(failure.Text)}
	o.reply = &protocol.Reply{Err: failure, Message: protocol.Message{MessageID: m.MessageID}}
	if e.Has(backlog.Fenced) {
		o.requiredSequence = b.journal.Barrier() // the error may quote the message
	}
	q.remove(e)
	c.conn.send(&o)
}

// reportUnselectable is reportFailure for a selector. A selector runs when a message is published, and not when the
// viewer has room. The errors of a viewer that has stopped reading go to the log instead, so that they do not pile up.
func (c *consumer) reportUnselectable(q *queue, e *backlog.Entry, failure *protocol.Error) {
	if c.conn.congested() {
		q.broker.logger.Warn("a viewer misses a message on which its selector cannot be evaluated", "connection", c.conn.id, "cause", failure.Text)
		q.remove(e)
		return
	}
	view := q.view(e)
	c.reportFailure(q, e, &view, failure)
}
