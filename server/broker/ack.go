package broker

import (
	"cmp"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/federation"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/internal/extension"
)

// maxAcksAtOnce is how many deliveries an ACK may name before it takes several steps.
const maxAcksAtOnce = 2 * entriesPerStep

// namedDeliveries returns the deliveries that a request names, each once, or an error if any
// is stale. The slice is valid until the next call.
func (b *Broker) namedDeliveries(c *Conn, r *protocol.Request) (named []*delivery, err *protocol.Error) {
	named = b.buffers.deliveries[:0]
	for _, id := range r.AckIDs {
		d := b.deliveries.find(c, id)
		if d == nil || !d.consumer.needsAcks || !d.emitted || d.transaction != nil {
			if c.skipsStale(r, id) {
				continue
			}
			err = protocol.Errorf(protocol.StaleAck,
				"ack-id %s is not an unsettled delivery of this connection: it was settled, timed out or returned", id)
			break
		}
		if !d.named {
			d.named = true
			named = append(named, d)
		}
	}
	for _, d := range named {
		d.named = false
	}
	b.buffers.deliveries = named
	return named, err
}

// skipsStale reports whether a request passes over a stale ack-id: see extension.FlagSkipStale.
func (c *Conn) skipsStale(r *protocol.Request, ackID string) bool {
	serial, _, _ := ids.ParseAckID(ackID)
	return r.Flags.Has(extension.FlagSkipStale) && (r.Transaction == "" || serial > c.lastDiscarded)
}

// ack runs ACK.
func (b *Broker) ack(req *request, r *protocol.Request) *protocol.Error {
	if r.Flags.Has(extension.FlagHold) {
		return b.hold(req, r)
	}
	tx, err := req.conn.transaction(r.Transaction)
	if err != nil {
		return err
	}
	named, err := b.namedDeliveries(req.conn, r)
	if err != nil {
		return err
	}
	if tx != nil {
		return b.ackInTransaction(req, tx, named)
	}
	if len(named) > maxAcksAtOnce {
		req.settleInSteps(named, func(_ *task, d *delivery, _ bool) *protocol.Error {
			b.acknowledge(d)
			return nil
		})
		return nil
	}
	for _, d := range named {
		if recorded := b.acknowledge(d); recorded {
			req.awaitRecords()
		}
	}
	req.ok()
	return nil
}

// settleInSteps ends a request by calling settle for each of its deliveries that has not ended meanwhile. None of them times out.
func (req *request) settleInSteps(named []*delivery, settle func(t *task, d *delivery, last bool) *protocol.Error) {
	refs := make([]deliveryRef, len(named))
	for i, d := range named {
		refs[i], d.named = d.ref(), true
	}
	req.confirmAfterTask(func(t *task) (err *protocol.Error) {
		for i, ref := range refs {
			t.pause()
			d := ref.resolve()
			if d != nil && err == nil {
				err = settle(t, d, i == len(refs)-1)
			}
			if d != nil && err != nil {
				d.named = false
				t.broker.restartAckTimeout(d)
			}
		}
		return err
	})
}

// acknowledge removes a delivery's message for good, and reports whether that made a record.
func (b *Broker) acknowledge(d *delivery) (recorded bool) {
	if e := d.findEntry(); e != nil {
		c, q := d.consumer.conn, d.queue
		recorded = e.Has(backlog.Stored)
		b.removeAcknowledged(c, q, e, d.transaction != nil)
		if q.remote != nil {
			// The reply waits until the message's home broker has synced the acknowledgement.
			if c.pendingAcks == nil {
				c.pendingAcks = federation.NewPendingAcks(c.markWritable)
			}
			c.pendingAcks.Add(q.remote)
		}
	}
	b.endDelivery(d)
	return recorded
}

// removeAcknowledged removes an entry that a consumer on c has acknowledged, by hand or automatically.
func (b *Broker) removeAcknowledged(c *Conn, q *queue, e *backlog.Entry, transacted bool) {
	if q.remote != nil {
		q.remote.Acknowledged(e, transacted)
	}
	c.link.CountMoved()
	q.totals.acknowledged++
	b.usage.totals.acknowledged++
	q.remove(e)
}

// nack runs NACK.
func (b *Broker) nack(req *request, r *protocol.Request) *protocol.Error {
	if r.Flags.Has(extension.FlagHold) {
		return b.hold(req, r)
	}
	named, err := b.namedDeliveries(req.conn, r)
	if err != nil {
		return err
	}
	o := backlog.Outcome{Failed: true, Delay: r.Delay, Reason: strings.Clone(r.Reason)}
	switch r.Flags & (protocol.FlagDead | protocol.FlagUnseen | protocol.FlagRecover) {
	case protocol.FlagRecover:
		recovered := rolledBack{failure: o}
		req.settleInSteps(named, func(t *task, d *delivery, last bool) *protocol.Error {
			recovered.requeue(t, d, last)
			return nil
		})
		return nil
	case protocol.FlagDead:
		o.Dead = true
		return b.reject(req, named, o)
	case protocol.FlagUnseen:
		o.Failed, o.Unseen = false, true
	case 0:
	default:
		return protocol.Errorf(protocol.BadHeader, "a NACK takes at most one of dead, unseen and recover")
	}
	req.settleInSteps(named, func(t *task, d *delivery, _ bool) *protocol.Error {
		t.requeue(d, o)
		return nil
	})
	return nil
}

// reject runs a NACK with the flag dead.
func (b *Broker) reject(req *request, named []*delivery, o backlog.Outcome) *protocol.Error {
	reason := cmp.Or(o.Reason, rejected)
	var price int64
	for _, d := range named {
		price += b.rejectionPrice(d, reason)
	}
	if err := b.journal.CheckPrice(journal.Headroom, price); err != nil {
		return err
	}
	req.settleInSteps(named, func(t *task, d *delivery, _ bool) *protocol.Error {
		if t.turns > 1 { // other requests may have taken the space meanwhile
			if err := b.journal.CheckPrice(journal.Headroom, b.rejectionPrice(d, reason)); err != nil {
				return err
			}
		}
		t.requeue(d, o)
		return nil
	})
	return nil
}

// touch runs TOUCH.
func (b *Broker) touch(req *request, r *protocol.Request) *protocol.Error {
	named, err := b.namedDeliveries(req.conn, r)
	if err != nil {
		return err
	}
	for _, d := range named {
		b.restartAckTimeout(d)
		if r.Flags.Has(protocol.FlagTaken) {
			d.markTaken()
		}
	}
	req.ok()
	return nil
}
