package broker

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/config"
)

// maxRetryDelay keeps a back-off without a failure limit from overflowing.
const maxRetryDelay = 365 * 24 * time.Hour

// rejected is the reason for a dead letter whose consumer gave none.
const rejected = "rejected by its consumer"

// An outcome is how a delivery came back.
type outcome struct {
	unseen bool // it does not count as a delivery
	failed bool
	dead   bool
	delay  protocol.Optional[time.Duration] // in place of the queue's
	reason string
}

// giveBack ends a delivery and returns its message to its old place.
func (b *Broker) giveBack(d *delivery, o outcome) {
	if e := d.queue.find(d.entry); e != nil {
		if d.emitted && (o.unseen || !d.written) {
			e.deliveries--
		}
		b.requeue(d.queue, e, o)
	}
	b.free(d)
}

func (b *Broker) requeue(q *queue, e *entry, o outcome) {
	if q.loans != nil {
		b.returnLoan(q, e, o)
		return
	}
	if e.flags&pledged != 0 {
		// This is never deferred. A pledge that outlived a crash could pass for a transfer that had arrived.
		b.writeState(q, e)
	}
	var delay time.Duration
	if o.failed || o.dead {
		e.failures = saturate(e.failures)
		delay = retryDelay(q.policy, e.failures)
	}
	mortal := !q.isDeadLetterQueue()
	switch {
	case mortal && o.dead:
		b.bury(q, e, cmp.Or(o.reason, rejected), fromHeadroom)
	case mortal && o.failed && int(e.failures) >= min(q.policy.MaxFailures, math.MaxUint16):
		b.bury(q, e, fmt.Sprintf("failed %s: %s", times(e.failures), cmp.Or(o.reason, "returned by its consumer")), fromHeadroom)
	case q.retired:
		b.remove(q, e)
	case e.expired(b.now.Wall):
		b.expire(q, e)
	default:
		var due int64
		if delay = o.delay.Or(delay); delay > 0 {
			due = b.now.Wall + delay.Milliseconds()
		}
		b.enter(q, e, due)
		b.save(q, e)
	}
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

// abandon returns a delivery that its consumer did not settle in time. Only a
// consumer's oldest is to blame: the others only waited behind it.
func (b *Broker) abandon(d *delivery, reason string) {
	c := d.consumer
	blamed := d.written && c.acknowledges && c.unsettled.front() == d && d.serial >= c.excused
	if blamed {
		c.excused = b.ids.next
	}
	b.giveBack(d, outcome{failed: blamed, reason: reason})
}

// recover returns deliveries at once, as a rollback does. Only the last can be to blame.
func (b *Broker) recover(ds []*delivery, blame bool, reason string) {
	for i, d := range ds {
		b.giveBack(d, outcome{failed: blame && i == len(ds)-1, delay: protocol.Some[time.Duration](0), reason: reason})
	}
}
