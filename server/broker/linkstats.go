package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// describeLinks adds the counts of messages to what the links say of themselves.
func (b *Broker) describeLinks(t *task) (all []protocol.LinkStats) {
	for _, d := range b.links.Describe() {
		stats, sender := d.LinkStats, consumerOf(d.Sender)
		for _, q := range d.Queues {
			countWaiting(&stats, queueOf(q), sender)
		}
		for i, pattern := range d.Sources {
			for q := range paced(t, rowUnits, b.queues.names.Candidates(pattern)) {
				if pattern.Matches(q.destination) && !dest.MatchesAny(d.Sources[:i], q.destination) {
					countWaiting(&stats, q, sender)
				}
			}
		}
		if c := connOf(d.Conn); c != nil {
			stats.InFlight += c.describe(t).InFlight
		}
		all = append(all, stats)
	}
	return all
}

// countWaiting counts the messages of q that a link has yet to move. sender is the link's proxy, or nil.
func countWaiting(stats *protocol.LinkStats, q *queue, sender *consumer) {
	d := q.describe()
	if sender != nil && sender.passesOver(q) {
		d.Ready = 0 // what the link leaves there came from its target
	}
	waiting := d.Ready + d.InFlight
	stats.Waiting += waiting
	if waiting > 0 && (stats.Oldest == 0 || d.Oldest < stats.Oldest) {
		stats.Oldest = d.Oldest
	}
}

// passesOver reports whether a consumer could take more from q, and has left the ready messages that q has.
func (c *consumer) passesOver(q *queue) bool {
	bound := c.bindingOn(q)
	return bound != nil && bound.inTurn.List() == &q.rotation && !bound.evaluating && q.messages.Count(backlog.Ready) > 0 && q.exclusives.Len() == 0
}
