package broker

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/config"
)

// maxRetryDelay keeps a back-off without a failure limit from overflowing.
const maxRetryDelay = 365 * 24 * time.Hour

// rejected is the reason for a dead letter whose consumer gave none.
const rejected = "rejected by its consumer"

// requeueDelivery ends a delivery, and returns its message to its old place.
func (b *Broker) requeueDelivery(d *delivery, o backlog.Outcome) {
	if e := d.findEntry(); e != nil {
		if d.emitted && (o.Unseen || !d.written) {
			e.Deliveries--
		}
		b.requeue(d.queue, e, o)
	}
	b.endDelivery(d)
}

// requeue has an entry wait again, unless the outcome or the queue's policy ends it.
func (b *Broker) requeue(q *queue, e *backlog.Entry, o backlog.Outcome) {
	if q.remote != nil {
		q.returnHome(e, o)
		return
	}
	if e.Has(backlog.InDoubt) {
		// This record is never deferred. If the old state outlived a crash, the message could pass for a transfer that had arrived.
		b.writeState(q, e)
	}
	var delay time.Duration
	if o.Failed || o.Dead {
		e.Failures = backlog.Increment(e.Failures)
		delay = retryDelay(q.policy, e.Failures)
	}
	switch canDie := !q.isDeadLetterQueue(); {
	case canDie && o.Dead:
		b.deadLetter(q, e, cmp.Or(o.Reason, rejected), journal.Headroom)
	case canDie && o.Failed && int(e.Failures) >= min(q.policy.MaxFailures, math.MaxUint16):
		b.deadLetter(q, e, fmt.Sprintf("failed %s: %s", times(e.Failures), cmp.Or(o.Reason, "returned by its consumer")), journal.Headroom)
	case q.removed:
		q.remove(e)
	case e.Expired(b.wall.Now()):
		b.expire(q, e)
	default:
		var due int64
		if delay := o.Delay.Or(delay); delay > 0 {
			due = b.wall.Now() + delay.Milliseconds()
		}
		q.enqueue(e, due)
		b.saveState(q, e)
	}
}

// returnHome gives an entry of a remote queue back to its home broker.
func (q *queue) returnHome(e *backlog.Entry, o backlog.Outcome) {
	q.remote.Returned(e, o)
	q.remove(e)
}

func times(n uint16) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprint(n, " times")
}

func retryDelay(p config.Policy, failures uint16) time.Duration {
	if failures < 2 || p.RetryDelay == 0 {
		return 0
	}
	return time.Duration(min(float64(p.RetryDelay)*math.Pow(p.RetryBackoff, float64(failures-2)), float64(maxRetryDelay)))
}

// requeueAbandoned requeues a delivery that its consumer did not acknowledge in time. Only a
// consumer's oldest delivery counts a failure, because the others only waited behind that one.
func (b *Broker) requeueAbandoned(d *delivery, reason string) {
	c := d.consumer
	failed := d.written && c.needsAcks && c.unacknowledged.Front() == d && d.serial >= c.excusedBefore
	if failed {
		c.excusedBefore = b.ids.Next()
	}
	b.requeueDelivery(d, backlog.Outcome{Failed: failed, Reason: reason})
}

// requeueUnacknowledged requeues all of a consumer's deliveries. That does not count as a failure.
func (t *task) requeueUnacknowledged(c *consumer) {
	for t.pause(); c.unacknowledged.Len() > 0; t.pause() {
		t.requeue(c.unacknowledged.Front(), backlog.Outcome{})
	}
}

// requeue requeues one of many deliveries. It locks the queue, so that no newer message overtakes the rest.
func (t *task) requeue(d *delivery, o backlog.Outcome) {
	t.lock(d.queue)
	t.broker.requeueDelivery(d, o)
}

// expire ends an entry whose time-to-live has passed.
func (b *Broker) expire(q *queue, e *backlog.Entry) {
	if q.remote != nil {
		q.returnHome(e, backlog.Outcome{})
		return
	}
	q.totals.expired++
	b.usage.totals.expired++
	if q.policy.DeadLetterExpired && !q.isDeadLetterQueue() && !q.removed {
		b.deadLetter(q, e, "expired", journal.Room)
	} else {
		q.remove(e)
	}
}
