package broker

import (
	"strconv"
	"time"

	"github.com/wompmq/womp/protocol"
)

// countDelay is how long a delivery's count may wait to be recorded. Most are
// settled by then, and need no record. With the log's own delay it stays under
// the 100 ms that a crash may forget.
const countDelay = 30 * time.Millisecond

// A delivery is one handing of an entry to a consumer. Deliveries are reused;
// the serial tells one use from the next.
type delivery struct {
	serial   uint64 // 0 when not in use
	handle   uint32
	size     uint32
	consumer *consumer
	queue    *queue
	entry    ref
	group    *group
	poll     *poll // the GET that it will answer

	emitted     bool // it is in the outbox, or past it
	written     bool
	counted     bool // against prefetch and group-prefetch
	named       bool // by the request at hand
	transaction *transaction
	ackTimeout  time.Duration
	timeout     timer
	place       link[delivery]
}

// A deliveryRef can be kept: it turns nil when the delivery ends.
type deliveryRef struct {
	delivery *delivery
	serial   uint64
}

func (d *delivery) ref() deliveryRef { return deliveryRef{d, d.serial} }

// isStored reports whether the log has the delivery's message.
func (d *delivery) isStored() bool {
	e := d.queue.find(d.entry)
	return e != nil && e.flags&stored != 0
}

func (r deliveryRef) get() *delivery {
	if r.delivery == nil || r.delivery.serial != r.serial {
		return nil
	}
	return r.delivery
}

type deliveries struct {
	all, free  []*delivery
	unrecorded []deliveryRef
	record     timer
}

func (ds *deliveries) take() *delivery {
	if n := len(ds.free); n > 0 {
		d := ds.free[n-1]
		ds.free = ds.free[:n-1]
		return d
	}
	d := &delivery{handle: uint32(len(ds.all))}
	ds.all = append(ds.all, d)
	return d
}

// An ack-id is the delivery's serial, which is never used again, and then its handle.
func appendAckID(dst []byte, serial uint64, handle uint32) []byte {
	return strconv.AppendUint(appendNumber(dst, serial), uint64(handle), 32)
}

func (ds *deliveries) find(ackID string) *delivery {
	if len(ackID) <= 13 {
		return nil
	}
	serial, ok := parseNumber(ackID[:13])
	handle, err := strconv.ParseUint(ackID[13:], 32, 32)
	if !ok || err != nil || serial == 0 || handle >= uint64(len(ds.all)) {
		return nil
	}
	return deliveryRef{ds.all[handle], serial}.get()
}

func (b *Broker) deliver(t *tap, e *entry) {
	c, q := t.consumer, t.queue
	d := b.deliveries.take()
	d.serial, d.consumer, d.queue, d.entry, d.size, d.counted = b.ids.take(), c, q, e.ref(), e.size, true
	c.counted++
	c.credit = max(c.credit-1, 0)
	b.setState(q, e, inFlight)
	if e.group != 0 {
		d.group = b.groupOf(e)
		b.claim(d.group, t, d.entry)
	}
	if d.poll = c.polls.front(); d.poll != nil {
		d.poll.place.unlink()
		if q.order.list != nil {
			b.queueOrder.push(&q.order, q) // the next GET with a wildcard tries the others first
		}
	}
	if c.rule != nil || e.body == 0 || c.staged.len > 0 {
		b.stage(d)
		return
	}
	l := b.likeness(q, e)
	b.emit(d, e, &l)
}

// emit puts a delivery in its connection's outbox.
func (b *Broker) emit(d *delivery, e *entry, l *likeness) {
	c, q, p := d.consumer, d.queue, d.poll
	c.unsettled.push(&d.place, d)
	d.emitted, d.poll = true, nil
	if e.deliveries = l.deliveries; e.deliveries > 1 {
		q.totals.redelivered++
		b.totals.redelivered++
	}

	o := Output{command: protocol.Deliver, classic: c.classic, tag: c.tag}
	if p != nil {
		o = p.ask.output(protocol.StatusOK)
	}
	o.need = max(o.need, b.journal.need(e))
	o.likeness, o.subscription, o.delivery = *l, c.id, d.ref()
	switch {
	case c.conn.peer != nil && !b.prepareFrame(d, e, &o):
		return
	case c.acknowledges:
		o.acknowledges, o.handle = true, d.handle
		if d.ackTimeout = c.ackTimeout; p != nil && p.timeout > 0 {
			d.ackTimeout = p.timeout
		}
		b.restartTimeout(d)
		b.recordCountSoon(d, e)
	case p != nil:
		// A pipelined GET behind this one must find the message gone.
		b.markSent(&o, d)
	}
	if p != nil {
		b.answer(p, &o)
	} else {
		b.send(c.conn, &o)
	}
}

// markSent ends an automatically acknowledged delivery in all but the log. Its
// client may act on it the moment it is written, before the broker hears of that.
func (b *Broker) markSent(o *Output, d *delivery) {
	o.sentFrom, o.priority = d.queue, d.entry.priority
	b.setState(d.queue, d.queue.find(d.entry), sent)
	b.free(d)
}

func (b *Broker) restartTimeout(d *delivery) {
	if d.ackTimeout == 0 {
		return
	}
	if d.timeout.fire == nil {
		d.timeout.fire = func() { b.abandon(d, "ack-timeout ran out") }
	}
	b.after(d.ackTimeout, &d.timeout)
}

func (b *Broker) recordCountSoon(d *delivery, e *entry) {
	if e.flags&stored != 0 && d.consumer.pledges == nil {
		b.deliveries.unrecorded = append(b.deliveries.unrecorded, d.ref())
		if !b.deliveries.record.isSet() {
			b.after(countDelay, &b.deliveries.record)
		}
	}
}

func (b *Broker) recordCounts() {
	for _, r := range b.deliveries.unrecorded {
		if d := r.get(); d != nil {
			if e := d.queue.find(d.entry); e != nil {
				b.save(d.queue, e)
			}
		}
	}
	b.deliveries.unrecorded = b.deliveries.unrecorded[:0]
}

// uncount stops a delivery counting against prefetch and group-prefetch.
func (b *Broker) uncount(d *delivery) {
	if !d.counted {
		return
	}
	d.counted = false
	d.consumer.counted--
	b.wake(d.consumer)
	if d.group != nil {
		d.group.counted--
		b.promote(d.group)
	}
}

// free ends a delivery, whose entry has been dealt with. A GET that it was to answer waits again.
func (b *Broker) free(d *delivery) {
	c := d.consumer
	if !d.emitted {
		c.stagedBytes -= int(d.size)
	}
	if p := d.poll; p != nil {
		c.polls.push(&p.place, p)
		b.repolling.push(c)
	}
	if g := d.group; g != nil {
		g.unsettled--
		if !d.counted {
			b.promote(g)
		}
	}
	b.uncount(d)
	b.steady.stop(&d.timeout)
	d.place.unlink()
	c.dismiss()
	*d = delivery{handle: d.handle, timeout: d.timeout}
	b.deliveries.free = append(b.deliveries.free, d)
}

// settle removes a delivery's message for good, and reports whether the log must hear of it.
func (b *Broker) settle(d *delivery) (recorded bool) {
	if e := d.queue.find(d.entry); e != nil {
		recorded = e.flags&stored != 0
		if d.queue.loans != nil {
			b.settleLoan(d, e)
		}
		d.consumer.conn.countMoved()
		d.queue.totals.settled++
		b.totals.settled++
		b.remove(d.queue, e)
	}
	b.free(d)
	return recorded
}

// dropDeliveries ends the deliveries of entries that were deleted in flight.
// Those acknowledged in a transaction stay until it ends, and then do nothing.
func (b *Broker) dropDeliveries(q *queue) {
	for _, d := range b.deliveries.all {
		if d.serial != 0 && d.queue == q && d.transaction == nil && q.find(d.entry) == nil {
			b.free(d)
		}
	}
}
