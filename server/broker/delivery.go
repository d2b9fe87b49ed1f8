package broker

import (
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
)

// countDelay is how long a delivery's count may wait to be recorded. Most deliveries are
// acknowledged by then, and need no record. With the log's own delay, it stays under
// the 100 ms that a crash may forget.
const countDelay = 30 * time.Millisecond

// A delivery is one handing of an entry to a consumer. Its memory is reused, and the serial tells one use from the next.
type delivery struct {
	serial   uint64 // 0 when not in use
	handle   uint32
	size     uint32
	consumer *consumer
	queue    *queue
	entry    backlog.Ref
	group    *group
	get      *pendingGet // that it will answer

	emitted     bool // it is in the outbox, or past it
	written     bool
	prefetched  bool // it counts against prefetch and group-prefetch
	named       bool // by a request that is running
	transaction *transaction
	ackTimeout  time.Duration
	timeout     container.Timer
	inConsumer  container.Node[delivery] // among its consumer's staged or unacknowledged deliveries
}

// findEntry returns nil if the delivery's message has been deleted.
func (d *delivery) findEntry() *backlog.Entry { return d.queue.messages.Find(d.entry) }

// isStored reports whether the log has the delivery's message.
func (d *delivery) isStored() bool {
	e := d.findEntry()
	return e != nil && e.Has(backlog.Stored)
}

// A deliveryRef can be kept after its delivery has ended.
type deliveryRef struct {
	delivery *delivery
	serial   uint64
}

func (d *delivery) ref() deliveryRef { return deliveryRef{d, d.serial} }

// resolve returns nil once the delivery has ended.
func (r deliveryRef) resolve() *delivery {
	if r.delivery == nil || r.delivery.serial != r.serial {
		return nil
	}
	return r.delivery
}

func (b *Broker) deliver(bound *binding, e *backlog.Entry) {
	c, q := bound.consumer, bound.queue
	d := b.deliveries.allocate()
	d.serial, d.consumer, d.queue, d.entry, d.size, d.prefetched = b.ids.Take(), c, q, e.Ref(), e.Size, true
	c.prefetched++
	c.remoteGets = max(c.remoteGets-1, 0)
	q.messages.SetState(e, backlog.InFlight)
	d.group = q.groupOf(e)
	if d.group != nil {
		d.group.claim(bound, d.entry)
	}
	d.get = c.gets.Front()
	if d.get != nil {
		d.get.inConsumer.Remove()
		b.wildcards.sendToBack(q)
	}
	if c.rule != nil || e.Body == 0 || c.staged.Len() > 0 {
		b.stage(d)
		if d.get != nil {
			c.announce() // one GET fewer waits
		}
		return
	}
	var o Output
	o.set(q, e)
	b.emit(d, e, &o)
}

// emit puts a delivery in its connection's outbox. The output has only its view so far.
func (b *Broker) emit(d *delivery, e *backlog.Entry, o *Output) {
	c, q, get := d.consumer, d.queue, d.get
	c.unacknowledged.PushBack(&d.inConsumer, d)
	d.emitted, d.get = true, nil
	e.Deliveries = o.deliveries
	if e.Deliveries > 1 {
		q.totals.redelivered++
		b.usage.totals.redelivered++
	}

	if get == nil {
		o.command, o.classic, o.tag = protocol.Deliver, c.classic, c.tag
	} else {
		view := o.messageView
		*o = get.request.output(protocol.StatusOK)
		o.messageView = view
	}
	if e.Has(backlog.Fenced) {
		o.requiredSequence = max(o.requiredSequence, b.journal.RequiredSequence(e.ID))
	}
	o.subscription, o.delivery = c.id, d.ref()
	if c.conn.link != nil {
		prepared := b.prepareForLink(d, e, o)
		if !prepared {
			return
		}
	}
	switch {
	case c.needsAcks:
		o.needsAck, o.handle = true, d.handle
		d.ackTimeout = c.ackTimeout
		if get != nil && get.ackTimeout > 0 {
			d.ackTimeout = get.ackTimeout
		}
		b.restartAckTimeout(d)
		if e.Has(backlog.Stored) && !c.transfers {
			b.recordCountSoon(d)
		}
	case get != nil:
		b.markSent(o, d) // a pipelined GET behind this one must find the message gone
	}
	if get != nil {
		b.answerGet(get, o)
	} else {
		c.conn.send(o)
	}
}

// markSent ends an automatically acknowledged delivery everywhere but in the log. Its
// client may act on the message the moment it is written, before the broker hears of that.
func (b *Broker) markSent(o *Output, d *delivery) {
	o.sentFrom, o.priority = d.queue, d.entry.Priority
	d.queue.messages.SetState(d.findEntry(), backlog.Sent)
	b.endDelivery(d)
}

func (b *Broker) restartAckTimeout(d *delivery) {
	if d.ackTimeout == 0 {
		return
	}
	if d.timeout.Fire == nil {
		d.timeout.Fire = func() {
			if !d.named {
				b.requeueAbandoned(d, "ack-timeout ran out")
			}
		}
	}
	b.steady.After(d.ackTimeout, &d.timeout)
}

func (b *Broker) recordCountSoon(d *delivery) {
	ds := &b.deliveries
	ds.uncounted.Push(d.ref())
	if !ds.countTimer.IsSet() {
		b.steady.After(countDelay, &ds.countTimer)
	}
}

func (b *Broker) recordDeliveryCounts() {
	ds := &b.deliveries
	for ds.uncounted.Len() > 0 {
		if b.meter.Exhausted() {
			b.steady.Set(&ds.countTimer, b.steady.Now())
			return
		}
		ref, _ := ds.uncounted.Pop()
		if d := ref.resolve(); d != nil {
			if e := d.findEntry(); e != nil {
				b.saveState(d.queue, e)
			}
		}
	}
}

// markTaken stops a delivery counting against prefetch and group-prefetch, here and on its message's home broker.
func (d *delivery) markTaken() {
	if d.queue.remote != nil && d.prefetched {
		d.queue.remote.Taken(d.entry.ID)
	}
	d.releasePrefetch()
}

func (d *delivery) releasePrefetch() {
	if !d.prefetched {
		return
	}
	d.prefetched = false
	d.consumer.prefetched--
	d.consumer.markCredited()
	if d.group != nil {
		d.group.prefetched--
		d.group.update()
	}
}

// endDelivery ends a delivery whose entry has been dealt with. A GET that it was to answer waits again.
func (b *Broker) endDelivery(d *delivery) {
	c := d.consumer
	if !d.emitted {
		c.stagedBytes -= int(d.size)
	}
	if d.get != nil {
		c.addGet(d.get)
		b.work.retries.Push(c)
	}
	if g := d.group; g != nil {
		g.unacknowledged--
		if !d.prefetched {
			g.update()
		}
	}
	d.releasePrefetch()
	b.steady.Stop(&d.timeout)
	d.inConsumer.Remove()
	c.forgetIfDone()
	b.deliveries.recycle(d)
}
