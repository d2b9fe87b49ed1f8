package broker

import "github.com/wompmq/womp/server/broker/internal/backlog"

const connectionClosed = "its consumer's connection closed"

// release gives up everything that a connection holds. With countFailures, each consumer's oldest delivery counts a failure.
//
// The consumers end first, so that a client which reconnects finds its subscriptions free. Their
// queues stay locked until the deliveries are back, so that no newer message overtakes those.
func (b *Broker) release(c *Conn, countFailures bool) {
	c.released = true
	c.inAdvised.Remove()
	if c.link != nil {
		c.link.Release(c.closed)
		countFailures = false // a bad network must not make dead letters
	}
	transactions := c.transactions
	c.transactions = nil // or each removal would search them all
	for _, tx := range transactions {
		if tx.branch != nil {
			b.abandonBranch(tx.branch, errMemberClosed)
		} else {
			b.endTransaction(c, tx)
		}
	}
	var unsent []Output
	if c.closed {
		unsent, c.outbox.bytes = c.outbox.outputs.Drain(), 0
	}
	b.startTask(func(t *task) {
		c.releasing = t
		defer func() { c.releasing = nil }()
		for consumer := range c.consumers.Walk {
			t.endLostConsumer(consumer, countFailures && !consumer.clientRedelivers)
		}
		for _, tx := range transactions {
			t.requeueAcked(tx, countFailures, connectionClosed)
		}
		for consumer := range paced(t, 1, c.consumers.Walk) { // those that have deliveries
			t.requeueUnacknowledged(consumer)
		}
		t.requeueUnsent(unsent)
		t.unlockAll()
		for d := range paced(t, 1, c.temporaries.All) {
			b.removeTemporary(c, d)
		}
	})
}

func (t *task) endLostConsumer(c *consumer, countFailure bool) {
	t.spend(1)
	b := t.broker
	t.lockSources(c)
	if d := c.unacknowledged.Front(); d != nil && countFailure {
		t.lock(d.queue)
		b.requeueAbandoned(d, connectionClosed)
	}
	b.endConsumer(c)
}

// lockSources locks the queues of a consumer that is about to end, if it may have deliveries to requeue.
// Otherwise the successor of an exclusive consumer could be given newer messages first.
func (t *task) lockSources(c *consumer) {
	for bound := range paced(t, 1, c.bindings.Walk) {
		if bound.queue.messages.Count(backlog.InFlight) > 0 {
			t.lock(bound.queue)
		}
	}
}

// requeueUnsent requeues the automatically acknowledged messages among outputs that were never written.
func (t *task) requeueUnsent(outputs []Output) {
	for i := range outputs {
		t.pause()
		if q, e := outputs[i].sentEntry(); e != nil {
			t.lock(q)
			t.broker.requeueUnseen(q, e)
		}
	}
}
