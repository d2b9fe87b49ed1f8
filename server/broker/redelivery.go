package broker

import (
	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
)

// A rollback counts a failure for its last delivery, whose message then waits out the queue's retry delay. The
// consumers of the rolled-back deliveries are paused for as long, so that no later message reaches them first.
// The queue's other consumers go on. Pauses are not stored, because they end with their connections.

// A redelivery is a rolled-back message that waits out its retry delay. It ends early if the message leaves its queue.
type redelivery struct {
	pauses container.OrderedSet[*pause]
	ended  bool
}

// A pause keeps messages from a consumer. If that consumer ends, as a GET does at once, the pause
// passes to the consumers with the same pauseKey that its connection starts afterwards.
type pause struct {
	conn         *Conn
	key          pauseKey
	consumers    container.List[consumer]
	redeliveries int // that it waits for
}

// A pauseKey is equal for two consumers of one connection if they ask for the same messages.
type pauseKey struct {
	sources, selector string
	filter            backlog.Filter
	topicQueue        *queue
	party             uint64
}

func (c *consumer) pauseKey() pauseKey {
	key := pauseKey{sources: dest.Join(c.sources), filter: c.filter, topicQueue: c.topicQueue, party: c.party}
	if c.selector != nil {
		key.selector = c.selector.Source()
	}
	return key
}

// A rolledBack is the deliveries that one rollback, or one NACK with recover, requeues.
type rolledBack struct {
	failure   backlog.Outcome // of the last delivery
	consumers container.OrderedSet[*consumer]
}

// requeue requeues the next of the deliveries. Their queues stay locked, so no consumer gets a message before it is paused.
func (r *rolledBack) requeue(t *task, d *delivery, last bool) {
	r.consumers.Add(d.consumer)
	if !last || !r.failure.Failed {
		t.requeue(d, backlog.Outcome{})
		return
	}
	t.lock(d.queue)
	if waiting := t.broker.requeueRolledBack(d, r.failure); waiting != nil {
		for c := range paced(t, 1, r.consumers.All) {
			waiting.pauseConsumer(c)
		}
	}
}

// requeueAcked requeues the deliveries that an ended transaction acknowledged. With countFailure, the last of them counts a failure.
func (t *task) requeueAcked(tx *transaction, countFailure bool, reason string) {
	r := rolledBack{failure: backlog.Outcome{Failed: countFailure, Reason: reason}}
	acked := t.returnToClients(tx.acked)
	for i, d := range acked {
		t.pause()
		r.requeue(t, d, i == len(acked)-1)
	}
}

// requeueRolledBack requeues the delivery for which a rollback counts a failure. If the
// message must wait, it pauses the delivery's consumer. Otherwise it returns nil.
func (b *Broker) requeueRolledBack(d *delivery, failure backlog.Outcome) *redelivery {
	c, q, ref := d.consumer, d.queue, d.entry
	failure.RolledBack = true
	b.requeueDelivery(d, failure)
	if e := q.messages.Find(ref); e == nil || e.State() != backlog.Delayed {
		return nil
	}
	r := &redelivery{}
	q.redeliveries.Set(ref.ID, r)
	r.pauseConsumer(c)
	return r
}

func (r *redelivery) pauseConsumer(c *consumer) {
	if r.ended || c.conn.released {
		return
	}
	c.conn.broker.meter.Charge(len(c.sources))
	p := c.pause
	if c.ended {
		p = c.conn.pauses.Get(c.pauseKey())
	}
	if p == nil {
		p = &pause{conn: c.conn, key: c.pauseKey()}
		if c.ended {
			c.conn.pauses.Set(p.key, p)
		} else {
			p.add(c)
			c.conn.broker.requeueStaged(c) // or those later messages would be sent during the pause
		}
	}
	if !r.pauses.Contains(p) {
		r.pauses.Add(p)
		p.redeliveries++
	}
}

func (p *pause) add(c *consumer) {
	c.pause = p
	p.consumers.PushBack(&c.inPause, c)
}

func (p *pause) remove(c *consumer) {
	c.pause = nil
	c.inPause.Remove()
}

// inheritPause pauses a new consumer that takes the place of a paused one.
func (c *consumer) inheritPause() {
	if c.conn.pauses.Len() == 0 {
		return
	}
	if p := c.conn.pauses.Get(c.pauseKey()); p != nil {
		p.add(c)
	}
}

// leavePause leaves the pause of an ending consumer to its connection.
func (c *consumer) leavePause() {
	if p := c.pause; p != nil {
		p.remove(c)
		c.conn.pauses.Set(p.key, p)
	}
}

// endRedelivery follows the end of an entry's delay, or its removal. It resumes the consumers that waited only for that entry.
func (q *queue) endRedelivery(id uint64) {
	if q.redeliveries.Len() == 0 {
		return
	}
	r := q.redeliveries.Get(id)
	if r == nil {
		return
	}
	q.redeliveries.Delete(id)
	r.ended = true
	q.broker.startTask(func(t *task) {
		for p := range paced(t, 1, r.pauses.All) {
			p.redeliveries--
			t.resumeConsumers(p)
		}
	})
}

// resumeConsumers ends a pause, unless the pause waits for a redelivery, or comes to do so between two steps.
func (t *task) resumeConsumers(p *pause) {
	for t.spend(1); p.redeliveries == 0 && p.consumers.Len() > 0; t.spend(1) {
		c := p.consumers.Front()
		p.remove(c)
		c.markCredited()
	}
	if p.redeliveries == 0 && p.conn.pauses.Get(p.key) == p {
		p.conn.pauses.Delete(p.key)
	}
}
