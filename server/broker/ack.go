package broker

import (
	"cmp"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// namedDeliveries returns the deliveries that a request names, each once, or an error if any is stale.
func (b *Broker) namedDeliveries(c *Conn, ackIDs []string) (named []*delivery, err *protocol.Error) {
	named = b.named[:0]
	for _, id := range ackIDs {
		d := b.deliveries.find(id)
		if d == nil || d.consumer.conn != c || !d.consumer.acknowledges || !d.emitted || d.transaction != nil {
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
	b.named = named
	return named, err
}

func (b *Broker) ack(c *Conn, r *protocol.Request) *protocol.Error {
	tx, err := c.transaction(r.Transaction)
	if err != nil {
		return err
	}
	named, err := b.namedDeliveries(c, r.AckIDs)
	if err != nil {
		return err
	}
	if tx != nil {
		return b.ackIn(c, tx, named)
	}
	for _, d := range named {
		if b.settle(d) {
			b.confirmRecords(c)
		}
	}
	b.ok(c)
	return nil
}

func (b *Broker) nack(c *Conn, r *protocol.Request) *protocol.Error {
	named, err := b.namedDeliveries(c, r.AckIDs)
	if err != nil {
		return err
	}
	o := outcome{failed: true, delay: r.Delay, reason: strings.Clone(r.Reason)}
	before := b.journal.batch.Len()
	switch r.Flags & (protocol.FlagDead | protocol.FlagUnseen | protocol.FlagRecover) {
	case protocol.FlagRecover:
		b.recover(named, true, o.reason)
		named = nil
	case protocol.FlagDead:
		o.dead = true
		if err := b.journal.checkPrice(fromHeadroom, b.rejectionPrice(named, cmp.Or(o.reason, rejected))); err != nil {
			return err
		}
	case protocol.FlagUnseen:
		o.failed, o.unseen = false, true
	case 0:
	default:
		return protocol.Errorf(protocol.BadHeader, "a NACK takes at most one of dead, unseen and recover")
	}
	for _, d := range named {
		b.giveBack(d, o)
	}
	if b.journal.batch.Len() > before {
		b.confirmRecords(c)
	}
	b.ok(c)
	return nil
}

// rejectionPrice is the price of dead-lettering deliveries. A consumer that asks for
// that is told OK only once it is recorded, so those records cannot be deferred.
func (b *Broker) rejectionPrice(named []*delivery, reason string) (price int64) {
	for _, d := range named {
		q := d.queue
		if e := q.find(d.entry); e != nil && q.loans == nil && !q.isDeadLetterQueue() {
			to, death := b.planDeath(q, e, reason)
			price += b.deadLetterPrice(q, e, to, death)
		}
	}
	return price
}

func (b *Broker) touch(c *Conn, r *protocol.Request) *protocol.Error {
	named, err := b.namedDeliveries(c, r.AckIDs)
	if err != nil {
		return err
	}
	for _, d := range named {
		b.restartTimeout(d)
		if r.Flags.Has(protocol.FlagTaken) {
			b.noteTaken(d)
			b.uncount(d)
		}
	}
	b.ok(c)
	return nil
}
