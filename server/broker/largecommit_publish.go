package broker

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/record"
)

var errRemoteAckLost = protocol.Errorf(protocol.StoreFailed,
	"the transaction has committed, but the link to an acknowledged message's own broker was lost; that message may come again")

// publish lets other clients see a committed transaction. It deals first with the queues that somebody waits for.
func (c *largeCommit) publish() {
	for _, d := range c.transaction.acked {
		c.spend(1)
		s := c.share(d.queue)
		s.acknowledged = append(s.acknowledged, d)
	}
	c.lockQueues()
	for t, n := range c.published {
		c.spend(1)
		t.published += n
	}
	for _, q := range c.queues {
		for wanted, ok := c.wanted.Pop(); ok; wanted, ok = c.wanted.Pop() {
			c.publishShare(wanted)
		}
		c.publishShare(q)
	}
	c.forgetParts()
}

func (c *largeCommit) lockQueues() {
	for _, q := range c.queues {
		c.spend(1)
		c.lock(q)
	}
}

// leaveToNextStart takes the place of publish. A start finishes all that is in the log, but acknowledges nothing on another broker.
func (c *largeCommit) leaveToNextStart() {
	for _, d := range c.transaction.acked {
		c.spend(1)
		if d.queue.remote != nil {
			c.transaction.fail(errRemoteAckLost)
		}
	}
}

// publishShare does nothing the second time.
func (c *largeCommit) publishShare(q *queue) {
	b, s := c.broker, c.shares[q]
	if s == nil {
		return
	}
	delete(c.shares, q)
	q.noteLateEntries(s.added)
	if s.overrun {
		b.evictSubscribers(q)
	}
	for _, d := range s.acknowledged {
		c.spend(1)
		if d.queue.remote != nil && d.findEntry() == nil {
			c.transaction.fail(errRemoteAckLost)
		}
		b.acknowledge(d)
	}
	for _, added := range s.added {
		c.pause()
		e := q.messages.Find(added.Ref)
		if q.removed {
			q.remove(e)
			continue
		}
		q.totals.received++
		b.usage.totals.received++
		switch failure := s.failures[e.ID]; {
		case failure != nil:
			b.deadLetterUnselectable(q, e, failure, journal.Headroom)
		case e.Expired(b.wall.Now()):
			b.expire(q, e)
		default:
			q.enqueue(e, added.due)
		}
	}
	c.unlock(q)
}

// undo removes what the commit has added. The CommitKey goes last, so a crash meanwhile removes the rest.
func (c *largeCommit) undo() {
	b := c.broker
	for _, q := range c.queues {
		for _, added := range c.shares[q].added {
			c.pause()
			q.remove(q.messages.Find(added.Ref))
		}
	}
	for _, key := range c.addedKeys {
		c.spend(1)
		b.duplicates.Remove(key)
	}
	c.forgetParts()
	if c.opened {
		b.journal.Batch.Unset(record.CommitKey(c.id))
	}
}
